"""Merging what several clients measured of one load: their steps, counts and histograms."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from store.records import Step

K = TypeVar("K")


def steps(all_steps: Mapping[str, Step], name: str) -> list[Step]:
    """Return a load's step on each client that sent a part of it. The first client's is first."""
    others = [step for key, step in all_steps.items() if key.startswith(f"{name}@")]
    return [all_steps[name], *others]


def add_counts(parts: Iterable[Mapping[K, float]]) -> dict[K, float]:
    """Add up counts by their keys. Histograms, which count by value, are merged in this way too."""
    totals: dict[K, float] = {}
    for part in parts:
        for key, count in part.items():
            totals[key] = totals.get(key, 0) + count
    return totals


def percentile(histogram: Mapping[float, float], rank: float) -> float:
    """Return the least value that at least `rank` percent of a histogram's samples do not exceed."""
    total, so_far = sum(histogram.values()), 0.0
    for value in sorted(histogram):
        so_far += histogram[value]
        if so_far and 100 * so_far >= rank * total:
            return value
    raise ValueError("a histogram without samples has no percentile")
