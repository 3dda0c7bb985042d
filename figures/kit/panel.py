"""One pair of axes: its ranges and ticks, its lines or bars, and the marks for missing values."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import Transform, offset_copy

from analysis import words
from figures.kit.items import Panel
from figures.kit.notes import Footnotes
from figures.kit.page import text_width, wrap
from figures.kit.points import STEP, Point
from figures.kit.series import PanelData, Series
from figures.kit.style import Limits
from figures.kit.theme import FINE, INK, MUTED, Look

#: The ticks within a decade, by the widest ratio of the axis's ends that they suit.
_LOG_SUBS = [(8, (1, 2, 3, 5, 7)), (60, (1, 2, 5)), (600, (1, 3)), (math.inf, (1,))]
#: The markers at an interval's ends. The arrowheads are open, so as not to pass for a triangle.
_CAP = ((-4, 0), (4, 0))
_ARROW_UP = ((-4, -7), (0, 0), (4, -7))
_ARROW_DOWN = ((-4, 7), (0, 0), (4, 7))
#: A point with its series, and its position in display coordinates.
Placed = tuple[Series, Point, Any]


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


def y_scale(panel: Panel, points: Sequence[Point]) -> Scale:
    """Return an axis for these points: from zero, or on a log scale from below the least mean.

    Two repetitions can give an interval many times the mean. The axis follows one only so far,
    so that the means stay readable. Bars get room for their labels.
    """
    y, has_bars = panel.y, panel.kind == "bars"
    points = [point for point in points if point.has_value and (point.mean > 0 or not y.log)]
    if not points:
        return Scale(0, 1, False, [], [])
    means = [point.mean / y.scale for point in points]
    ends = [end / y.scale for p in points for end in (p.low, p.high) if not math.isnan(end)]
    least, most = min(means), max([*means, (panel.bound or -math.inf) / y.scale])
    if y.log:
        low = min([least, *(end for end in ends if end > least / 3)])
        high = min(max([most, *ends]), most * 3)
        low = 10 ** math.floor(math.log10(low / 1.5)) if has_bars else low / 1.4
        high = max(high * 1.4, low * 5) * (high / low) ** (0.24 if has_bars else 0)
    else:
        low = min(0, least * 1.2)
        high = max(0, min(max([most, *ends]), most * 1.5)) * (1.24 if has_bars else 1.06) or 1
        if y.unit == "%" and 80 < high < 104:
            high = 104
    low, high = _apply_limits(low, high, y.limits, y.log)
    ticks = _round_ticks(low, high, y.log)
    return Scale(low, high, y.log, ticks, [words.tick(tick) for tick in ticks])


def x_scale(data: PanelData, width_pt: float, size_pt: float) -> Scale:
    """Return an axis with a tick at each level. Labels that would touch are broken or thinned."""
    if data.panel.kind == "bars":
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


def legend_handle(look: Look, kind: str) -> Artist:
    return Patch(**_bar_style(look)) if kind == "bars" else Line2D([], [], **_line_style(look))


def _bar_style(look: Look) -> dict[str, Any]:
    return {"facecolor": look.bar_colour, "edgecolor": INK, "hatch": look.hatch, "linewidth": 0.5}


def _line_style(look: Look) -> dict[str, Any]:
    return {
        "color": look.colour,
        "linestyle": (0, look.dashes) if look.dashes else "-",
        "marker": look.marker,
        # A hollow marker is the larger, so that it rings a filled one at the same place.
        "markersize": mpl.rcParams["lines.markersize"] * (1.4 if look.hollow else 0.85),
        "markerfacecolor": "none" if look.hollow else look.colour,
        "markeredgecolor": look.colour,
        "markeredgewidth": 0.8,
    }


class PanelAxes:
    """A panel on matplotlib's axes. Its marks are drawn once the figure has been laid out."""

    def __init__(self, axes: Axes, data: PanelData, x: Scale, y: Scale, notes: Footnotes) -> None:
        self.axes, self.data, self._x, self._y, self._footnotes = axes, data, x, y, notes
        self._size_pt = mpl.rcParams["font.size"]
        self._divisor = data.panel.y.scale
        for axis, scale, set_scale in (
            (axes.xaxis, x, axes.set_xscale),
            (axes.yaxis, y, axes.set_yscale),
        ):
            if scale.log:
                set_scale("log")
            axis.set_minor_locator(NullLocator())
            axis.set_ticks(list(scale.ticks), scale.labels, rotation=90 if scale.rotated else 0)
        axes.set(xlim=(x.low, x.high), ylim=(y.low, y.high))

    def draw(self) -> list[Placed]:
        """Draw all marks, and return where each point or the mark of its absence lies."""
        placed = list(self._bars() if self.data.panel.kind == "bars" else self._lines())
        self._guides()
        if not any(point.has_value for point in self.data.points):
            at = self.axes.transAxes
            self._write(0.5, 0.7, "No valid trial", at, size=self._size_pt, color=MUTED)
        return placed

    def _value(self, point: Point) -> float:
        return point.mean / self._divisor

    def _is_shown(self, point: Point) -> bool:
        return self._y.holds(self._value(point))

    def _offset(self, transform: Transform, x_pt: float, y_pt: float) -> Transform:
        return offset_copy(transform, self.axes.get_figure(root=True), x_pt, y_pt, "points")

    def _write(self, x: float, y: float, text: str, transform: Transform, **options: Any) -> None:
        options = {"ha": "center", "va": "bottom", "size": self._size_pt * FINE, **options}
        self.axes.text(x, y, text, transform=transform, **options)

    def _lines(self) -> Iterator[Placed]:
        """A line breaks at a point with no value, which is marked above the axes, far from zero."""
        levels = sorted(self.data.levels, key=lambda level: level is None)
        crosses: Counter[Any] = Counter()
        for number, series in enumerate(self.data.series):
            line, shown = [], []
            for level in (level for level in levels if level in series.points):
                point = series.points[level]
                if level is not None and self._is_shown(point):
                    line.append((level, self._value(point)))
                    shown.append((level, point))
                    if symbols := self._footnotes.symbols(point):
                        self._write(*line[-1], symbols, self._offset(self.axes.transData, 4, 2))
                    yield series, point, self.axes.transData.transform(line[-1])
                else:
                    line.append((math.nan, math.nan))
                    yield series, point, self._cross(level, point, series.look, crosses[level])
                    crosses[level] += 1
            if shown:
                # The server's circle is the smallest marker, and goes on top.
                self._add_line(line, zorder=3 - number / 100, **_line_style(series.look))
                self._intervals(shown, series.look.colour)

    def _cross(self, level: Any, point: Point, look: Look, earlier: int) -> Any:
        """Write a cross, or a value that is off the axis, beside `earlier` ones at this level."""
        x, size = self._x.low if level is None else level, self._size_pt
        steps_aside = (earlier + 1) // 2 * (-1) ** earlier  # 0, -1, 1, -2, 2, ...
        at = self._offset(self.axes.get_xaxis_transform(), steps_aside * size * 0.6, size * 0.4)
        text = words.number(self._value(point)) if point.has_value else "×"
        self._write(x, 1, text, at, va="center", size=size, color=look.colour)
        return at.transform((x, 1))

    def _bars(self) -> Iterator[Placed]:
        """An empty slot says why it is empty, so that it cannot be read as zero."""
        levels, count = self.data.levels, len(self.data.series)
        width = min(0.84 / count, 0.28, 0.14 * len(levels))
        width_pt = self._to_points(self.axes.bbox.width) * width / len(levels)
        size = min(self._size_pt * FINE, width_pt)
        labels = [self._bar_text(point) for point in self.data.points if self._is_shown(point)]
        flat_size = min(size, (width_pt - 0.5) / text_width("\n".join(["0", *labels]), 1))
        label_size, rotation = (flat_size, 0) if flat_size >= 0.85 * size else (size, 90)
        along_x = self.axes.get_xaxis_transform()
        for number, series in enumerate(self.data.series):
            # A publication need not print all that it ran.
            is_published = any(point.source for point in series.points.values())
            shown = []
            for index, level in enumerate(levels):
                x = index + (number - (count - 1) / 2) * width
                point = series.points.get(level)
                if point and self._is_shown(point):
                    shown.append((x, point))
                    self._label_bar(x, point, label_size, rotation)
                    yield series, point, self.axes.transData.transform((x, self._value(point)))
                elif point:
                    self._write(x, 0.02, self._bar_text(point), along_x, rotation=90, size=size)
                    yield series, point, along_x.transform((x, 0.1))
                elif not is_published:
                    self._write(x, 0.02, "not run", along_x, rotation=90, size=size, color=MUTED)
            if shown:
                heights = [self._value(point) for _, point in shown]
                self.axes.bar([x for x, _ in shown], heights, width, **_bar_style(series.look))
                self._intervals(shown, INK)

    def _to_points(self, pixels: float) -> float:
        return pixels * 72 / self.axes.figure.dpi

    def _bar_text(self, point: Point) -> str:
        if not point.has_value:
            return point.status
        return words.number(self._value(point)) + self._footnotes.symbols(point)

    def _label_bar(self, x: float, point: Point, size: float, rotation: float) -> None:
        """Write the value above the interval, or across one that leaves no room above it."""
        text = self._bar_text(point)
        top = self._value(point) if math.isnan(point.high) else point.high / self._divisor
        room_pt = self._to_points(self.axes.bbox.y1 - self.axes.transData.transform((x, top))[1])
        height_pt = text_width(text, size) if rotation else size
        box = None
        if height_pt + 1.5 > room_pt + 0.8 * self._size_pt:
            top, box = self._value(point), {"facecolor": "white", "edgecolor": "none", "pad": 0.4}
        above = self._offset(self.axes.transData, 0, 1.5)
        self._write(x, top, text, above, rotation=rotation, size=size, bbox=box)

    def _intervals(self, shown: Sequence[tuple[float, Point]], colour: str) -> None:
        """Draw whiskers. One that leaves the axes ends in an arrowhead, and not in a cap."""
        whiskers: list[tuple[float, float]] = []
        ends: dict[Any, list[tuple[float, float]]] = defaultdict(list)
        for x, point in shown:
            if not math.isnan(point.low):
                low, high = point.low / self._divisor, point.high / self._divisor
                bottom, top = (x, max(low, self._y.low)), (x, min(high, self._y.high))
                whiskers += [bottom, top, (math.nan, math.nan)]
                ends[_ARROW_DOWN if low < self._y.low else _CAP].append(bottom)
                ends[_ARROW_UP if high > self._y.high else _CAP].append(top)
        self._add_line(whiskers, color=colour, linewidth=0.7)
        for marker, places in ends.items():
            size = self._size_pt * (0.4 if marker == _CAP else 0.7)
            style = {"marker": Path(marker), "ms": size, "mew": 0.7, "mfc": "none"}
            self._add_line(places, color=colour, linestyle="", **style)

    def _add_line(self, places: Sequence[tuple[float, float]], **style: Any) -> None:
        if places:
            xs, ys = zip(*places, strict=True)
            self.axes.add_artist(Line2D(xs, ys, clip_on=False, **style))

    def _guides(self) -> None:
        """Draw the panel's bound, and each device's knee."""
        panel = self.data.panel
        style: dict[str, Any] = {"linewidth": 0.7, "zorder": 1.5}
        if panel.bound and self._y.holds(bound := panel.bound / self._divisor):
            self.axes.axhline(bound, color=MUTED, dashes=(4, 2), **style)
            above = self._offset(self.axes.get_yaxis_transform(), 0, 1)
            self._write(0.01, bound, "bound", above, ha="left", color=MUTED)
        colours = {
            point.levels.get("device"): series.look.colour
            for series in self.data.series
            for point in series.points.values()
        }
        for device, knee in panel.knees.items():
            if device in colours and self._x.holds(knee):
                self.axes.axvline(knee, color=colours[device], dashes=(1, 2), **style)
