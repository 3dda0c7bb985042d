"""The ranges and ticks of a panel's axes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.ticker import LogLocator, MaxNLocator

from analysis import words
from figures.kit.page import text_width, wrap
from figures.kit.points import STEP, Point
from figures.kit.series import PanelData
from figures.kit.style import Limits

#: The ticks within a decade, by the widest ratio of the axis's ends that they suit.
_LOG_SUBS = [(8, (1, 2, 3, 5, 7)), (60, (1, 2, 5)), (600, (1, 3)), (math.inf, (1,))]
#: A whisker is cut off where it would fall below this share of its mean.
_DEEPEST_SHARE = 0.25


@dataclass(frozen=True)
class Scale:
    """An axis, in the unit that it shows. A y axis with nothing to show has no ticks."""

    low: float
    high: float
    log: bool
    ticks: Sequence[float]
    labels: Sequence[str]
    #: The labels are too wide to lie flat.
    rotated: bool = False

    def holds(self, value: float) -> bool:
        return bool(self.ticks) and self.low <= value <= self.high

    def clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)

    def reaches(self, mean: float, end: float) -> bool:
        """Tell whether a whisker is drawn to this end of its interval. If not, it ends in an arrow."""
        is_on_floor = not self.log and mean < 0.06 * self.high
        plunges = self.low >= 0 and end < _DEEPEST_SHARE * mean and not is_on_floor
        return self.holds(end) and not plunges


def y_scale(data: PanelData, points: Sequence[Point]) -> Scale:
    """Return an axis for these points: from zero, or on a log scale from below the least mean.

    Two repetitions can give an interval many times the mean. The axis follows one only so far,
    so that the means stay readable. Arrows, and the labels of bars and marks, get room.
    """
    y, has_labels = data.panel.y, data.form != "lines"
    points = [point for point in points if point.has_value and (point.mean > 0 or not y.log)]
    if not points:
        return Scale(0, 1, False, [], [])
    means = [point.mean / y.scale for point in points]
    least, most = min(means), max([*means, (data.panel.bound or -math.inf) / y.scale])
    highs = [point.high / y.scale for point in points if not math.isnan(point.high)]
    followed = [end for end in highs if end <= most * (3 if y.log else 1.5)]
    room = 0.14 * (len(followed) < len(highs)) + 0.3 * has_labels
    high = max([most, *followed])
    if y.log:
        low = min([least, *(p.low / y.scale for p in points if p.low / y.scale >= least / 2)])
        span = max(high / low, 3)
        low, high = (
            min(low, least / span**0.1) / span**0.08,
            max(high * span**0.08, most * span**room),
        )
        high = max(high, low * 3)
        if min(_round_ticks(low, high, True)) > most:  # No value could be read off the axis.
            low = max(tick for tick in _round_ticks(low / 3, low, True) if tick <= least)
    else:
        low = min(0, least * 1.2)
        high = max(0, high * (1.15 if has_labels else 1.06), most * (1 + room)) or 1
        if y.unit == "%" and 80 < high < 104:
            high = 104
    low, high = _apply_limits(low, high, y.limits, y.log)
    ticks = _round_ticks(low, high, y.log)
    return Scale(low, high, y.log, ticks, [words.tick(tick) for tick in ticks])


def x_scale(data: PanelData, width_pt: float, size_pt: float) -> Scale:
    """Return an axis with a tick at each level. Labels that would touch are broken or thinned."""
    if data.form != "lines":
        count = len(data.levels)
        room = width_pt / count - size_pt / 2
        labels = [_break_label(data.tick_label(level), room, size_pt) for level in data.levels]
        rotated = text_width("\n".join(labels), size_pt) > width_pt / count - 1
        return Scale(-0.5, count - 0.5, False, range(count), labels, rotated)

    ticks = [level for level in data.levels if level is not None] or [1]
    log = data.panel.x.log and ticks[0] > 0
    first, last = ticks[0], ticks[-1]
    if log:
        factor = (last / first) ** 0.06 if last > first else 2
        low, high = first / factor, last * factor
    else:
        margin = (last - first) * 0.06 or 1
        low, high = first - margin, last + margin
    low, high = _apply_limits(low, high, data.panel.x.limits, log)
    if data.panel.where.get("variant") == STEP:  # A search's loads are no round numbers.
        ticks = _round_ticks(low, high, log)

    def fits(ticks: Sequence[float], labels: Sequence[str]) -> bool:
        ems = [text_width(label, 1) for label in labels]
        for n in range(1, len(ticks)):
            if log:
                share = math.log(ticks[n] / ticks[n - 1]) / math.log(high / low)
            else:
                share = (ticks[n] - ticks[n - 1]) / (high - low)
            if share * width_pt < ((ems[n] + ems[n - 1]) / 2 + 0.4) * size_pt:
                return False
        return True

    flat = [data.tick_label(tick) for tick in ticks]
    stacked = [label.replace(" ", "\n", 1) for label in flat]
    return next(
        Scale(low, high, log, ticks[::stride], labels[::stride])
        for stride in range(1, len(ticks) + 1)
        for labels in (flat, stacked)
        if fits(ticks[::stride], labels[::stride])
    )


def _apply_limits(low: float, high: float, limits: Limits, log: bool) -> tuple[float, float]:
    """Return the range with the chosen ends. An end that is left to the data gives way to them."""
    first, last = (None if log and (end or 0) <= 0 else end for end in limits)
    if first is not None:
        low, high = first, high if high > first else first + (abs(first) or 1)
    if last is not None:
        low, high = low if low < last else last - (abs(last) / 2 or 1), last
    return low, high


def _round_ticks(low: float, high: float, log: bool) -> list[float]:
    subs = next(subs for widest, subs in _LOG_SUBS if not log or high / low < widest)
    locator = LogLocator(subs=subs, numticks=8) if log else MaxNLocator(6, steps=[1, 2, 5, 10])
    slack = 1e-9 * (abs(low) or high)  # Rounding must not cost the tick at the lower end.
    return [float(tick) for tick in locator.tick_values(low, high) if low - slack <= tick <= high]


def _break_label(label: str, room_pt: float, size_pt: float) -> str:
    """Break a label at spaces, and failing that after hyphens too."""
    broken = "\n".join(wrap(label, room_pt, size_pt))
    if text_width(broken, size_pt) > room_pt:
        return "\n".join(wrap(label.replace("-", "- "), room_pt, size_pt)).replace("- ", "-")
    return broken
