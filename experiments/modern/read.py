"""What one run of `openssl speed`, or one read of a hardware random generator, shows."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from experiments.reading import Description, Goal, Reading, failed
from experiments.tools.openssl import timed
from store.records import Record, Row

DESCRIPTION = Description(
    title="Modern algorithms",
    method=(
        "Each trial runs openssl speed in one process on the device itself, timed by the wall "
        "clock. An algorithm that the device’s OpenSSL lacks is unsupported. Random bytes come "
        "from OpenSSL’s software generator and, where the device has one, from a hardware "
        "generator (hwrng), whose device is read for the length of the trial."
    ),
    factors={"algorithm": str, "operation": str, "size": int, "accelerator": str},
    goals=(Goal("throughput", "throughput"), Goal("throughput", "rate")),
    axis="size",
    group="companion",
    position=6,
    settings=("accelerator",),
)
#: The level of `accelerator` for the profile's hardware random generator.
HWRNG = "hwrng"
SAMPLE_B = 256
#: Random bytes take 162 values in such a sample, give or take 5.
_FEWEST_VALUES = 120
#: The read that is cut off at the end is lost, so this many keep the error under 5%.
_FEWEST_READS = 20
#: A shell's status for a process that SIGTERM ended.
_STOPPED = "143"
#: Major number 1 is /dev/zero, /dev/urandom and their like.
_HARDWARE = re.compile(r"c\S+(?: +\d+){3} +(?!1,)\d+,")


def read(record: Record) -> Reading:
    return _generator(record) if record.factors["accelerator"] == HWRNG else timed.read(record)


def is_named(source: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(source, pattern) for pattern in patterns)


def _generator(record: Record) -> Reading:
    steps, names = record.steps, record.evidence["generator_names"]
    said = dict(re.findall(r"([a-z]+) (\d+(?:\.\d+)?)", steps["read"].stdout))
    count, seconds = float(said["bytes"]), round(float(said["ended"]) - float(said["began"]), 2)
    sources = [steps[f"source-{when}"].stdout.strip() for when in ("before", "after")]
    other = next((source[:60] for source in sources if not is_named(source, names)), None)
    values = len(set(steps["sample"].stdout.split()))
    reads = count / int(record.factors["size"] or 1)
    problems = failed(
        (
            _HARDWARE.match(steps["device"].stdout),
            "the device is a file or one of the kernel's own",
        ),
        (other is None, f"the generator behind the device was {other!r}, not {' or '.join(names)}"),
        (
            values >= _FEWEST_VALUES,
            f"its bytes are not random: {SAMPLE_B} of them took {values} values",
        ),
        (said["status"] == _STOPPED, f"the read ended early: {steps['read'].stderr.strip()[:100]}"),
        (
            reads >= _FEWEST_READS,
            f"only {reads:.0f} reads were completed; lower size or raise duration_s",
        ),
    )
    return Reading((Row("throughput", count / seconds, "B/s"),) if seconds > 0 else (), problems)
