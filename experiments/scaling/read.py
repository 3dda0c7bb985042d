"""What one run of `openssl speed` on several cores shows."""

from dataclasses import replace

from experiments.reading import CoreCount, Description, Goal, Mask, Reading
from experiments.tools.openssl import instructions, timed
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
    settings=("instructions", "accelerator", "async_jobs", "processes"),
    cross_checks=(CoreCount(but={"operation": "verify"}),),
)


def read(record: Record) -> Reading:
    reading = timed.read(record)
    level = record.factors["instructions"]
    return replace(
        reading,
        problems=reading.problems + (instructions.problems(record, str(level)) if level else ()),
    )
