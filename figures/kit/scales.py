"""Where a panel's axes start and end, and their ticks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.ticker import MaxNLocator

from figures.kit import text
from figures.kit.series import Filled

#: The ticks within a decade, by the widest ratio of the axis's ends that they suit.
_LOG_STEPS = [(8, (1, 2, 3, 5, 7)), (60, (1, 2, 5)), (600, (1, 3)), (math.inf, (1,))]


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    log: bool
    ticks: Sequence[float]
    labels: Sequence[str]

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)


def vertical(filled: Filled) -> Scale:
    """From zero, or on a log axis from below the least mean.

    Two repetitions can give an interval many times the mean. The axis follows one only so far,
    so that the means stay readable.
    """
    y = filled.panel.y
    points = [
        p for p in (*filled.points, *filled.beside) if p.has_value and (p.mean > 0 or not y.log)
    ]
    if not points:
        return Scale(0, 1, False, [], [])
    means = [point.mean / y.scale for point in points]
    ends = [end / y.scale for p in points for end in (p.low, p.high) if not math.isnan(end)]
    least, most = min(means), max([*means, (filled.panel.bound or -math.inf) / y.scale])
    bars = filled.panel.kind == "bars"
    if y.log:
        low = min([least, *(end for end in ends if end > least / 3)])
        high = min(max([most, *ends]), most * 3)
        low = 10 ** math.floor(math.log10(low / 1.5)) if bars else low / 1.4
        high = max(high * 1.4, low * 5) * (high / low) ** (0.24 if bars else 0)
    else:
        low = min(0, least * 1.2)
        high = max(0, min(max([most, *ends]), most * 1.5)) * (1.24 if bars else 1.06) or 1
        if y.unit == "%" and 80 < high < 104:
            high = 104
    low, high = _limited(low, high, y.limits, y.log)
    ticks = _decades(low, high) if y.log else _even(low, high)
    return Scale(low, high, y.log, ticks, [text.tick(tick) for tick in ticks])


def _limited(
    low: float, high: float, limits: tuple[float | None, float | None], log: bool
) -> tuple[float, float]:
    """An end that is left to the data gives way to one that was chosen."""
    first, last = (None if log and (end or 0) <= 0 else end for end in limits)
    if first is not None:
        low, high = first, high if high > first else first + (abs(first) or 1)
    if last is not None:
        low, high = low if low < last else last - (abs(last) / 2 or 1), last
    return low, high


def _even(low: float, high: float) -> list[float]:
    found = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [float(tick) for tick in found if low <= tick <= high]


def _decades(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = next(steps for widest, steps in _LOG_STEPS if high / low < widest)
    ticks = [step * 10.0**power for power in powers for step in steps]
    ticks = [tick for tick in ticks if low * 0.999 <= tick <= high]
    return ticks[:: math.ceil(len(ticks) / 8)] if ticks else _even(low, high)


def horizontal(filled: Filled, room_pt: float, size_pt: float) -> Scale:
    """A tick at each level. Labels that would touch are broken, or on lines thinned out."""
    if filled.panel.kind == "bars":
        count = len(filled.levels)
        slot = room_pt / count - size_pt / 2
        labels = [_broken(filled.word(level), slot, size_pt) for level in filled.levels]
        return Scale(-0.5, count - 0.5, False, range(count), labels)
    levels = [level for level in filled.levels if level is not None] or [1]
    first, last = levels[0], levels[-1]
    log = filled.panel.x.log and first > 0
    if log:
        pad = (last / first) ** 0.06 if last > first else 2
        ends = first / pad, last * pad
    else:
        pad = (last - first) * 0.06 or 1
        ends = first - pad, last + pad
    axis = Scale(*_limited(*ends, filled.panel.x.limits, log), log, levels, [])
    if filled.panel.where.get("variant") == "step":  # A search's loads are no round numbers.
        levels = (_decades if log else _even)(axis.low, axis.high)
    places = [axis.share(level) * room_pt for level in levels]
    words = [filled.word(level) for level in levels]
    stacked = [word.replace(" ", "\n", 1) for word in words]
    for stride in range(1, len(levels) + 1):
        for labels in (words, stacked):
            if _apart(places[::stride], labels[::stride], size_pt):
                return Scale(axis.low, axis.high, log, levels[::stride], labels[::stride])
    raise AssertionError("a single label always fits")


def _apart(places: Sequence[float], labels: Sequence[str], size_pt: float) -> bool:
    halves = [text.width_pt(label, size_pt) / 2 for label in labels]
    return all(
        places[n] - places[n - 1] >= halves[n] + halves[n - 1] + size_pt * 0.4
        for n in range(1, len(places))
    )


def _broken(label: str, room_pt: float, size_pt: float) -> str:
    """Break at spaces, and failing that after hyphens too."""
    lines = text.wrap(label, room_pt, size_pt, cut=False)
    if text.width_pt("\n".join(lines), size_pt) > room_pt:
        parts = text.wrap(label.replace("-", "- "), room_pt, size_pt, cut=False)
        lines = [line.replace("- ", "-") for line in parts]
    return "\n".join(lines)
