"""Reads the energy in the samples that a trial records. Nothing is estimated."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from experiments.reading import Gap
from store.records import Record, Row

#: No RAPL zone draws more, so none can go all the way round in less than its range over this.
MAX_WATTS = 2000
#: The samples enclose the load. Beyond this multiple of its length, they hold too much idle time.
MAX_WINDOW_RATIO = 1.25

#: Each sample is the uptime, followed by the readings.
Samples = Sequence[Sequence[float]]


class NoEnergy(Exception):
    """The samples give no energy. The trial's other metrics stand."""

    def __init__(self, reason: str, status: Literal["unsupported", "invalid"] = "invalid") -> None:
        super().__init__(reason)
        self.status = status

    def gaps(self, units: Mapping[str, str]) -> tuple[Gap, ...]:
        """Return a gap for each of the metrics, given with their units, that are therefore missing."""
        return tuple(Gap(metric, unit, self.status, str(self)) for metric, unit in units.items())


def read(record: Record) -> tuple[tuple[Row, ...], tuple[Gap, ...]]:
    """Return the energy and mean power of each metered host, and gaps where its samples give none."""
    found: list[Row] = []
    gaps: list[Gap] = []
    for role, source in record.evidence.get("power", {}).items():
        energy, power = f"energy_{role}", f"power_{role}"
        try:
            joules, window_s = _energy(record, source, f"energy-{role}")
            require_window(window_s, source["load_s"])
        except NoEnergy as error:
            gaps += error.gaps({energy: "J", power: "W"})
        else:
            found += [Row(energy, joules, "J"), Row(power, joules / window_s, "W")]
    return tuple(found), tuple(gaps)


def device_energy(record: Record) -> tuple[float, float]:
    """Return the joules and the seconds from the first sample of the step `energy` to the last."""
    return _energy(record, record.evidence["energy"], "energy")


def _energy(record: Record, source: Mapping[str, Any], step: str) -> tuple[float, float]:
    if "missing" in source:
        raise NoEnergy(source["missing"], "unsupported")
    if "fault" in source:
        raise NoEnergy(source["fault"])
    samples = _samples(record.steps[step].stdout, len(source["ranges_uj"]) or 1)
    if source["unit"] == "uJ":
        joules = _joules_from_rapl(samples, source["ranges_uj"])
    elif source["unit"] == "W":
        joules = _joules_from_watts(samples)
    else:
        joules = _joules_from_counter(samples)
    if joules <= 0:
        raise NoEnergy("the readings show no energy used")
    return joules, samples[-1][0] - samples[0][0]


def require_window(window_s: float, load_s: float) -> None:
    """Raise `NoEnergy` unless the samples span about as long as the load lasted."""
    if not 0 < load_s / MAX_WINDOW_RATIO <= window_s <= load_s * MAX_WINDOW_RATIO:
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
            wanted = "one reading" if readings == 1 else f"{readings} readings"
            raise NoEnergy(f"expected {wanted}, not {line.partition(' ')[2][:60]!r}")
        samples.append(numbers)
    return samples


def _joules_from_rapl(samples: Samples, ranges_uj: Sequence[int]) -> float:
    total_uj = 0.0
    for (start_s, *earlier), (end_s, *later) in itertools.pairwise(samples):
        for before, after, range_uj in zip(earlier, later, ranges_uj, strict=True):
            if (end_s - start_s) * MAX_WATTS * 1e6 >= range_uj:
                raise NoEnergy(
                    f"RAPL was not read for {end_s - start_s:.1f} s, so a wrap may be lost"
                )
            used_uj = (after - before) % range_uj
            # A counter that was reset looks like one that wrapped. Uptime is exact to 10 ms.
            if used_uj > (end_s - start_s + 0.1) * MAX_WATTS * 1e6:
                raise NoEnergy(f"RAPL jumped from {before:.0f} to {after:.0f} µJ")
            total_uj += used_uj
    return total_uj / 1e6


def _joules_from_watts(samples: Samples) -> float:
    return sum((t1 - t0) * (w0 + w1) / 2 for (t0, w0), (t1, w1) in itertools.pairwise(samples))


def _joules_from_counter(samples: Samples) -> float:
    counts = [count for _, count in samples]
    if counts != sorted(counts):
        raise NoEnergy("the meter's count of joules fell")
    return counts[-1] - counts[0] if counts else 0
