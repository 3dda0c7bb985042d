"""Reads the three tests of `dpdk-test-crypto-perf` in a trial."""

from dataclasses import replace

from experiments.reading import Reading, failed
from experiments.tools import grades
from experiments.tools.openssl import read as openssl
from parsers import Value, dpdk_crypto_perf
from store.records import Record, Row, Step

_METRICS = ("throughput", "operation_rate", "latency_mean", "latency_min", "latency_max")


def read(record: Record) -> Reading:
    """Return the driver's throughput and latency. Those of hardware carry a grade of proof."""
    throughput, latency = _values(record.steps["throughput"]), _values(record.steps["latency"])
    problems = (
        *answer_problems(record.steps["verify"]),
        *_test_problems(record, "throughput", throughput),
        *_test_problems(record, "latency", latency),
        *openssl.profile_mask_problems(record),
    )
    values = throughput | latency
    rows = [Row(name, values[name].value, values[name].unit) for name in _METRICS]
    if not record.evidence["software"]:
        # The device's own queue gives each operation back, and a driver has no way round it.
        returned = throughput["dequeued"].value / record.evidence["operations"]["throughput"]
        rows = [replace(row, proof=grades.grade(returned)) for row in rows]
    return Reading(tuple(rows), problems)


def answer_problems(verify: Step) -> tuple[str, ...]:
    """Check that every operation of the test `verify` gave the known answer."""
    values = _values(verify)
    wrong, done = values["failed_operations"].value, values["dequeued"].value
    return failed(
        (done and not wrong, f"{wrong:.0f} of {done:.0f} operations failed or gave a wrong result")
    )


def _values(step: Step) -> dict[str, Value]:
    values = dpdk_crypto_perf.parse(f"{step.stderr}\n{step.stdout}")
    return {value.metric: value for value in values}


def _test_problems(record: Record, test: str, values: dict[str, Value]) -> tuple[str, ...]:
    """Check that a test was the one asked for, and that all of its operations came back."""
    asked, done = record.evidence["operations"][test], values["dequeued"]
    labels = {name: record.factors[name] for name in ("size", "burst")}
    labels["driver"] = record.evidence["driver"].split()[0]
    refused = values.get("short_enqueues")
    return failed(
        (
            labels.items() <= done.labels.items(),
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
