"""The loads at which whole cards save as much as they cost.

What offloading is worth rises steadily with the load, but its cost jumps with each further card. So
the saving is a sawtooth, which can cross zero many times. Two of those crossings matter.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from analysis.sizing.costs import Curve
from analysis.statistics.intervals import Estimate


@dataclass(frozen=True)
class BreakEven:
    """Two loads of one workload. Each is infinite where there is no such load."""

    #: The lowest load at which the saving is not negative.
    first: Estimate
    #: The load above which it is never negative again.
    lasting: Estimate
    #: Whether any load breaks even, or None if the interval leaves that open.
    exists: bool | None


class _Segment(NamedTuple):
    """A range of loads over which offloading is worth `base + slope * load`."""

    start: float
    end: float
    base: float
    slope: float

    def worth(self, load: float) -> float:
        return self.base + self.slope * load


def break_even(worth: Curve, card_cost: Estimate, cards_per_unit: Estimate) -> BreakEven:
    """Return where `worth` meets the cost of whole cards, of which a unit of load takes a share."""

    def crossings(worth_end: str, cost_end: str) -> tuple[float, float]:
        values = [getattr(each, worth_end) for each in worth.costs]
        cost, per_unit = getattr(card_cost, cost_end), getattr(cards_per_unit, cost_end)
        if not math.isfinite(sum(values) + cost + per_unit):
            return math.nan, math.nan
        segments = _segments(worth.loads, values)
        return _first(segments, cost, per_unit), _lasting(segments, cost, per_unit)

    usual = crossings("value", "value")
    best, worst = crossings("high", "low"), crossings("low", "high")
    if math.isnan(best[0] + worst[0]):
        best = worst = (math.nan, math.nan)
    first, lasting = (Estimate(*ends) for ends in zip(usual, best, worst, strict=True))
    if math.isfinite(first.high):
        return BreakEven(first, lasting, exists=True)
    return BreakEven(first, lasting, exists=False if first.low == math.inf else None)


def _segments(loads: Sequence[float], values: Sequence[float]) -> list[_Segment]:
    segments = []
    for (start, at_start), (end, at_end) in itertools.pairwise(zip(loads, values, strict=True)):
        slope = (at_end - at_start) / (end - start)
        segments.append(_Segment(start, end, at_start - slope * start, slope))
    return [*segments, _Segment(loads[-1], math.inf, 0.0, values[-1] / loads[-1])]


def _first(segments: Sequence[_Segment], cost: float, per_unit: float) -> float:
    """Return the lowest load that is worth the cards it takes."""
    if segments[0].base >= cost:
        return 0.0
    for segment in (each for each in segments if each.slope > 0):
        cards = math.floor(segment.start * per_unit) + 1
        # Where a full card gains something, enough of them make up for a poor start.
        if (gain := segment.slope - cost * per_unit) > 0:
            cards = max(cards, math.ceil(-segment.base * per_unit / gain))
        load = max(segment.start, (cards * cost - segment.base) / segment.slope)
        if load <= segment.end and load * per_unit <= cards:
            return load
    return math.inf


def _lasting(segments: Sequence[_Segment], cost: float, per_unit: float) -> float:
    """Return the load above which every load is worth the cards it takes."""
    if segments[-1].slope <= cost * per_unit:
        return math.inf
    for segment in reversed(segments):
        # The saving is least just after a card is added. Find the last card at which it may be negative.
        cards = segment.end * per_unit if per_unit else 1.0
        if (gain := segment.slope - cost * per_unit) > 0:
            cards = min(cards, (segment.slope - segment.base * per_unit) / gain - 1)
        cards = max(1, math.ceil(cards))
        added_at = max(segment.start, (cards - 1) / per_unit if cards > 1 else 0)
        if cards > segment.start * per_unit and segment.worth(added_at) < cards * cost:
            if segment.slope <= 0:
                return segment.end
            return min(segment.end, (cards * cost - segment.base) / segment.slope)
    return 0.0
