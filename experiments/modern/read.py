"""Reads a run of `openssl speed`, or a timed read of a hardware random generator."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from experiments.reading import Description, Goal, Reading, failed
from experiments.tools.factors import describe_factors
from experiments.tools.openssl import read as openssl
from store.records import Record, Row

Factors = openssl.SpeedFactors

DESCRIPTION = Description(
    title="Modern algorithms",
    method=(
        "Each trial runs openssl speed in one process on the device itself, timed by the wall "
        "clock."
    ),
    method_where={
        "accelerator == 'hwrng'": (
            "The hardware generator of random bytes (hwrng) is timed by reading its device for "
            "the length of the trial."
        ),
    },
    **describe_factors(Factors),
    one_core={},
    goals=(Goal("throughput", "throughput"), Goal("throughput", "rate")),
    labels=("setup",),
    axis="size",
    group="companion",
    position=6,
)
#: The level of `accelerator` for the profile's hardware random generator.
HWRNG = "hwrng"
SAMPLE_B = 256
#: Random bytes take 162 values in such a sample, give or take 5.
_MIN_DISTINCT_BYTES = 120
#: The read that is cut off at the end is lost, so this many keep the error under 5%.
_MIN_READS = 20
#: A shell's status for a process that SIGTERM ended.
_TERMINATED = "143"
#: A character device in `ls -l`, but not of major number 1: /dev/zero, /dev/urandom and their like.
_HARDWARE_DEVICE = re.compile(r"c\S+(?: +\d+){3} +(?!1,)\d+,")


def read(record: Record) -> Reading:
    return _read_hwrng(record) if record.factors["accelerator"] == HWRNG else openssl.read(record)


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _read_hwrng(record: Record) -> Reading:
    steps, names = record.steps, record.evidence["generator_names"]
    report = dict(re.findall(r"([a-z]+) (\d+(?:\.\d+)?)", steps["read"].stdout))
    total_b = float(report["bytes"])
    duration_s = round(float(report["ended"]) - float(report["began"]), 2)
    sources = [steps[f"source-{when}"].stdout.strip() for when in ("before", "after")]
    other = next((source[:60] for source in sources if not matches_any(source, names)), None)
    distinct = len(set(steps["sample"].stdout.split()))
    reads = total_b / int(record.factors["size"] or 1)
    problems = failed(
        (
            _HARDWARE_DEVICE.match(steps["device"].stdout),
            "the device is a file or one of the kernel's own",
        ),
        (other is None, f"the generator behind the device was {other!r}, not {' or '.join(names)}"),
        (
            distinct >= _MIN_DISTINCT_BYTES,
            f"its bytes are not random: {SAMPLE_B} of them took {distinct} values",
        ),
        (
            report["status"] == _TERMINATED,
            f"the read ended early: {steps['read'].stderr.strip()[:100]}",
        ),
        (
            reads >= _MIN_READS,
            f"only {reads:.0f} reads were completed; lower size or raise duration_s",
        ),
    )
    rows = (Row("throughput", total_b / duration_s, "B/s"),) if duration_s > 0 else ()
    return Reading(rows, problems)
