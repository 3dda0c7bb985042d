"""What one run of `openssl speed` on several cores shows."""

from dataclasses import replace

from experiments import instructions
from experiments.reading import Description, Goal, Mask, Reading, failed
from experiments.speed import read as speed
from store.records import Record

DESCRIPTION = Description(
    title="Scaling with cores",
    method=(
        "Each trial runs openssl speed with one process for each core in use, and adds up their "
        "rates. AES runs with the CPU’s crypto instructions (native) and with them hidden from "
        "OpenSSL (masked). Accelerators run synchronously and with several asynchronous jobs in "
        "each process. A card’s capacity is its best mean over all of these, divided by the mean "
        "of one software process on the host; the interval allows for having picked the best."
    ),
    factors={
        **{"algorithm": str, "operation": str, "size": int, "instructions": str},
        **{"accelerator": str, "async_jobs": int, "processes": int},
    },
    goals=(Goal("throughput", "throughput"), Goal("throughput", "rate")),
    axis="processes",
    mask=Mask("instructions", "masked"),
    group="companion",
    position=5,
)
#: By level, the outcomes of `mask.inspect` that prove it.
_PROVING = {"native": ("slower",), "masked": ("slower", "nothing to mask")}


def read(record: Record) -> Reading:
    reading = speed.read(record)
    level = record.factors["instructions"]
    return replace(
        reading, problems=reading.problems + (_mask_problems(record, str(level)) if level else ())
    )


def _mask_problems(record: Record, level: str) -> tuple[str, ...]:
    seen = instructions.seen(record.steps["cpuinfo"].stdout)
    if seen is None:
        proven = record.evidence["mask_control"] in _PROVING[level]
        return failed((proven, "it is unproven which CPU instructions OpenSSL used"))
    if level == "masked":
        return failed((not seen, "OpenSSL still saw the CPU's crypto instructions under the mask"))
    needed = {"aes", "multiply"} if str(record.factors["algorithm"]).endswith("gcm") else {"aes"}
    return failed((needed <= seen, "OpenSSL did not see the CPU's crypto instructions"))
