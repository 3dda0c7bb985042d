"""The energy in the samples that `energy.metered` records. Nothing is estimated."""

import itertools
import math
from collections.abc import Sequence
from typing import Literal

from store.records import Record

#: No RAPL zone draws more, so none can go all the way round in less than its range over this.
MOST_WATTS = 2000
#: The samples enclose the load. Beyond this multiple of its length, they hold too much idle time.
LONGEST_WINDOW = 1.25

Samples = Sequence[Sequence[float]]


class NoEnergy(Exception):
    def __init__(self, reason: str, status: Literal["unsupported", "invalid"] = "invalid") -> None:
        super().__init__(reason)
        self.status = status


def sampled(record: Record) -> tuple[float, float]:
    """The joules between the first sample and the last, and the seconds."""
    source = record.evidence["energy"]
    if "missing" in source:
        raise NoEnergy(source["missing"], "unsupported")
    samples = _samples(record.steps["energy"].stdout, len(source["ranges_uj"]) or 1)
    if source["unit"] == "uJ":
        joules = _rapl(samples, source["ranges_uj"])
    else:
        joules = _integral(samples) if source["unit"] == "W" else _growth(samples)
    if joules <= 0:
        raise NoEnergy("the readings show no energy used")
    return joules, samples[-1][0] - samples[0][0]


def during(record: Record, load_s: float) -> tuple[float, float]:
    joules, window_s = sampled(record)
    if not load_s / LONGEST_WINDOW <= window_s <= load_s * LONGEST_WINDOW:
        raise NoEnergy(
            f"energy was sampled over {window_s:.2f} s for a load of {load_s:.2f} s. Raise duration_s"
        )
    return joules, window_s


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
