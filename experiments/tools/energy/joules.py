"""The energy in the samples that a trial records. Nothing is estimated."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from experiments.reading import Gap
from store.records import Record, Row

#: No RAPL zone draws more, so none can go all the way round in less than its range over this.
MOST_WATTS = 2000
#: The samples enclose the load. Beyond this multiple of its length, they hold too much idle time.
LONGEST_WINDOW = 1.25

Samples = Sequence[Sequence[float]]


class NoEnergy(Exception):
    def __init__(self, reason: str, status: Literal["unsupported", "invalid"] = "invalid") -> None:
        super().__init__(reason)
        self.status = status


def rows(record: Record) -> tuple[tuple[Row, ...], tuple[Gap, ...]]:
    """The energy and mean power of each host that was metered, or why its readings give none."""
    found: list[Row] = []
    gaps: list[Gap] = []
    for role, source in record.evidence.get("power", {}).items():
        units = {f"energy_{role}": "J", f"power_{role}": "W"}
        try:
            joules, window_s = _used(record, source, f"energy-{role}")
            _check_window(window_s, source["load_s"])
            found += map(Row, units, (joules, joules / window_s), units.values())
        except NoEnergy as why:
            gaps += (Gap(metric, unit, why.status, str(why)) for metric, unit in units.items())
    return tuple(found), tuple(gaps)


def sampled(record: Record) -> tuple[float, float]:
    """The joules between the first sample and the last, and the seconds."""
    return _used(record, record.evidence["energy"], "energy")


def _used(record: Record, source: Mapping[str, Any], step: str) -> tuple[float, float]:
    if "missing" in source:
        raise NoEnergy(source["missing"], "unsupported")
    if "fault" in source:
        raise NoEnergy(source["fault"])
    samples = _samples(record.steps[step].stdout, len(source["ranges_uj"]) or 1)
    if source["unit"] == "uJ":
        joules = _rapl(samples, source["ranges_uj"])
    else:
        joules = _integral(samples) if source["unit"] == "W" else _growth(samples)
    if joules <= 0:
        raise NoEnergy("the readings show no energy used")
    return joules, samples[-1][0] - samples[0][0]


def during(record: Record, load_s: float) -> tuple[float, float]:
    joules, window_s = sampled(record)
    _check_window(window_s, load_s)
    return joules, window_s


def _check_window(window_s: float, load_s: float) -> None:
    if not 0 < load_s / LONGEST_WINDOW <= window_s <= load_s * LONGEST_WINDOW:
        raise NoEnergy(
            f"energy was sampled over {window_s:.2f} s for a load of {load_s:.2f} s. Raise duration_s"
        )


def _samples(text: str, readings: int) -> Samples:
    samples = []
    for line in text.splitlines():
        try:
            numbers = [float(word) for word in line.split()]
        except ValueError:
            numbers = []
        if len(numbers) != 1 + readings or not all(0 <= each < math.inf for each in numbers):
            raise NoEnergy(f"expected {readings} reading(s), not {line.partition(' ')[2][:60]!r}")
        samples.append(numbers)
    return samples


def _rapl(samples: Samples, ranges_uj: Sequence[int]) -> float:
    total_uj = 0.0
    for (start_s, *earlier), (end_s, *later) in itertools.pairwise(samples):
        for before, after, top in zip(earlier, later, ranges_uj, strict=True):
            if (end_s - start_s) * MOST_WATTS * 1e6 >= top:
                raise NoEnergy(
                    f"RAPL was not read for {end_s - start_s:.1f} s, so a wrap may be lost"
                )
            used_uj = (after - before) % top
            # A counter that was reset looks like one that wrapped. Uptime is exact to 10 ms.
            if used_uj > (end_s - start_s + 0.1) * MOST_WATTS * 1e6:
                raise NoEnergy(f"RAPL jumped from {before:.0f} to {after:.0f} µJ")
            total_uj += used_uj
    return total_uj / 1e6


def _integral(samples: Samples) -> float:
    return sum((t1 - t0) * (w0 + w1) / 2 for (t0, w0), (t1, w1) in itertools.pairwise(samples))


def _growth(samples: Samples) -> float:
    counts = [count for _, count in samples]
    if counts != sorted(counts):
        raise NoEnergy("the meter's count of joules fell")
    return counts[-1] - counts[0] if counts else 0
