"""Reads the three tests of `dpdk-test-crypto-perf` in a trial."""

import statistics
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from experiments.reading import Gap, Reading, failed
from experiments.tools import grades
from experiments.tools.openssl import read as openssl
from parsers import Value, dpdk_crypto_perf
from store.caveat import Caveat
from store.records import Record, Row, Step

#: How each metric of the latency test is gathered from its repetitions.
_LATENCIES: dict[str, Callable[[list[float]], float]] = {
    "latency_mean": statistics.fmean,
    "latency_min": min,
    "latency_max": max,
}
#: It does the work as it takes an operation, so nothing ever waits in its queue.
_SYNCHRONOUS_DRIVER = "crypto_openssl"
_QUEUED = (
    "the test kept the driver's queue full, and so timed the wait in it. Measure again with "
    "redo=cryptodev"
)
#: By the flag in the evidence `cpus`.
_CPU_CAVEATS = {
    "siblings": Caveat(
        "cpu-choice",
        "DPDK's main thread spun on the same physical core as the measured one.",
        remedy="Give the host CPUs of two cores under `cpus`.",
    ),
    "remote": Caveat(
        "cpu-choice",
        "The measured CPU is on another NUMA node than the accelerator.",
        remedy="Give the host a CPU of the accelerator's node under `cpus`.",
    ),
}

#: The values of one run of a test, by metric.
_Run = dict[str, Value]


def read(record: Record) -> Reading:
    """Return the driver's throughput and latency. Those of hardware carry a grade of proof."""
    throughput, bursts = _runs(record.steps["throughput"])[0], _runs(record.steps["latency"])
    problems = (
        *answer_problems(record.steps["verify"]),
        *_test_problems(record, "throughput", throughput),
        *dict.fromkeys(each for run in bursts for each in _test_problems(record, "latency", run)),
        *openssl.profile_mask_problems(record),
    )
    rows = [
        Row(name, throughput[name].value, throughput[name].unit)
        for name in ("throughput", "operation_rate")
    ]
    gaps = []
    warm = bursts[1:] or bursts
    for name, gather in _LATENCIES.items():
        if _timed_a_full_queue(record):
            gaps.append(Gap(name, "s", "invalid", _QUEUED))
        else:
            rows.append(Row(name, gather([run[name].value for run in warm]), "s"))
    if not record.evidence["software"]:
        # The device's own queue gives each operation back, and a driver has no way round it.
        returned = throughput["dequeued"].value / record.evidence["operations"]["throughput"]
        rows = [replace(row, proof=grades.grade(returned)) for row in rows]
    cpus = record.evidence.get("cpus", {})
    caveats = tuple(caveat for flag, caveat in _CPU_CAVEATS.items() if cpus.get(flag))
    return Reading(tuple(rows), problems, gaps=tuple(gaps), warnings=caveats)


def review(record: Record) -> Reading:
    """Return an imported trial's rows. Its sheet does not say how full the driver's queue was."""
    rows = record.source.rows if record.source else ()
    latencies = tuple(row.metric for row in rows if row.metric.startswith("latency"))
    if not latencies or record.factors["accelerator"] == "none":
        return Reading(rows)
    caveat = Caveat(
        "queue-wait",
        "DPDK's latency test keeps an accelerator's queue full, so this may be the wait in it.",
        latencies,
        "Measure the card with nicbench's cryptodev, which sends one burst at a time.",
    )
    return Reading(rows, warnings=(caveat,))


def _timed_a_full_queue(record: Record) -> bool:
    """Return whether the latency test could send a burst before the last one had come back."""
    several_bursts: bool = record.evidence["operations"]["latency"] > record.factors["burst"]
    return several_bursts and record.evidence["driver"].split()[0] != _SYNCHRONOUS_DRIVER


def answer_problems(verify: Step) -> tuple[str, ...]:
    """Check that every operation of the test `verify` gave the known answer."""
    values = _runs(verify)[0]
    wrong, done = values["failed_operations"].value, values["dequeued"].value
    return failed(
        (done and not wrong, f"{wrong:.0f} of {done:.0f} operations failed or gave a wrong result")
    )


def _runs(step: Step) -> list[_Run]:
    runs: dict[object, _Run] = defaultdict(dict)
    for value in dpdk_crypto_perf.parse(f"{step.stderr}\n{step.stdout}"):
        runs[value.labels.get("run")][value.metric] = value
    return list(runs.values())


def _test_problems(record: Record, test: str, values: _Run) -> tuple[str, ...]:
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
