"""What the three runs of `dpdk-test-crypto-perf` in a trial show."""

from dataclasses import replace

from experiments.reading import Description, Goal, Reading, failed
from experiments.tools import grades
from experiments.tools.openssl import instructions
from parsers import Value, dpdk_crypto_perf
from store.records import Record, Row, Step

DESCRIPTION = Description(
    title="DPDK crypto drivers",
    method=(
        "Each trial runs dpdk-test-crypto-perf on one core of the device, with one queue. It first "
        "checks the driver’s results against a known answer, and then times its throughput and the "
        "latency of an operation within its burst. Without an accelerator, the driver is DPDK’s "
        "OpenSSL driver, which is software."
    ),
    factors={"algorithm": str, "size": int, "burst": int, "accelerator": str},
    goals=(Goal("throughput", "throughput"), Goal("latency", "latency_mean")),
    labels=("driver",),
    axis="size",
    phrases={"burst": "in bursts of {}"},
    group="extra",
    position=40,
    settings=("accelerator",),
)
#: The level of `accelerator` for DPDK's OpenSSL driver.
SOFTWARE = "none"
_METRICS = ("throughput", "operation_rate", "latency_mean", "latency_min", "latency_max")


def read(record: Record) -> Reading:
    tests = {name: _values(record.steps[name]) for name in ("throughput", "latency")}
    problems = verified(record.steps["verify"])
    for name, values in tests.items():
        problems += _as_asked(record, name, values)
    if record.evidence.get("masked_by_profile"):
        problems += instructions.problems(record, "masked")
    found = tests["throughput"] | tests["latency"]
    rows = [Row(name, found[name].value, found[name].unit) for name in _METRICS]
    if not record.evidence["software"]:
        # The device's own queue gives each operation back, and a driver has no way round it.
        returned = (
            tests["throughput"]["dequeued"].value / record.evidence["operations"]["throughput"]
        )
        rows = [replace(row, proof=grades.grade(returned)) for row in rows]
    return Reading(tuple(rows), problems)


def verified(step: Step) -> tuple[str, ...]:
    values = _values(step)
    wrong, done = values["failed_operations"].value, values["dequeued"].value
    return failed(
        (done and not wrong, f"{wrong:.0f} of {done:.0f} operations failed or gave a wrong result")
    )


def _values(step: Step) -> dict[str, Value]:
    return {
        value.metric: value for value in dpdk_crypto_perf.parse(f"{step.stderr}\n{step.stdout}")
    }


def _as_asked(record: Record, test: str, values: dict[str, Value]) -> tuple[str, ...]:
    asked, done = record.evidence["operations"][test], values["dequeued"]
    wanted = {name: record.factors[name] for name in ("size", "burst")}
    wanted["driver"] = record.evidence["driver"].split()[0]
    refused = values.get("short_enqueues")
    return failed(
        (
            wanted.items() <= done.labels.items(),
            f"the {test} test is not of the driver, size and burst asked",
        ),
        (
            done.value == asked,
            f"{done.value:.0f} of {asked} operations came back in the {test} test",
        ),
        # Hardware's queue fills under load. Software does the work at once, and refuses what fails.
        (
            not (record.evidence["software"] and refused and refused.value),
            "the driver refused operations in the throughput test",
        ),
    )
