"""One pair of axes: its lines, bars or marks, their whiskers, and the signs for missing values."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.ticker import NullLocator
from matplotlib.transforms import Transform, offset_copy

from analysis import words
from figures.kit.notes import Footnotes
from figures.kit.page import text_width
from figures.kit.points import Point
from figures.kit.scales import Scale
from figures.kit.series import Form, PanelData, Series
from figures.kit.theme import FINE, INK, MUTED, Look

#: The markers at an interval's ends. The arrowheads are open, so as not to pass for a triangle.
_CAP = ((-4, 0), (4, 0))
_ARROW_UP = ((-4, -7), (0, 0), (4, -7))
_ARROW_DOWN = ((-4, 7), (0, 0), (4, 7))
#: The greatest length of a whisker that is cut off, in ems.
_STUB_EMS = 1.8
#: A point with its series, and its position in display coordinates.
Placed = tuple[Series, Point, Any]


def legend_handle(series: Series, form: Form) -> Artist:
    if form == "bars":
        return Patch(**_bar_style(series.look))
    return Line2D([], [], **_line_style(series, form))


def _bar_style(look: Look) -> dict[str, Any]:
    return {"facecolor": look.bar_colour, "edgecolor": INK, "hatch": look.hatch, "linewidth": 0.5}


def _line_style(series: Series, form: Form) -> dict[str, Any]:
    look = series.look
    # The steps of several searches interleave, so a line through them would only zigzag.
    is_joined = form == "lines" and not any(point.is_step for point in series.points.values())
    return {
        "color": look.colour,
        "linestyle": (0, look.dashes) if is_joined else "",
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
        placed = list(self._lines() if self.data.form == "lines" else self._slots())
        self._guides()
        if not any(point.has_value for point in self.data.points):
            is_possible = any(point.status != "unsupported" for point in self.data.points)
            text = "No valid trial" if is_possible else "Not supported"
            self._write(0.5, 0.7, text, self.axes.transAxes, size=self._size_pt, color=MUTED)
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
                    if symbols := "≥" * point.at_least + self._footnotes.symbols(point):
                        # Series take turns at the marker's corners, since their points may meet.
                        aside = self._offset(self.axes.transData, 3 * (-1) ** number, 1.5)
                        side, colour = ("left", "right")[number % 2], series.look.colour
                        self._write(*line[-1], symbols, aside, ha=side, color=colour)
                    yield series, point, self.axes.transData.transform(line[-1])
                else:
                    line.append((math.nan, math.nan))
                    yield series, point, self._cross(level, point, series.look, crosses[level])
                    crosses[level] += 1
            if shown:
                # The server's circle is the smallest marker, and goes on top.
                self._add_line(line, zorder=3 - number / 100, **_line_style(series, "lines"))
                self._intervals(shown, series.look.colour)

    def _cross(self, level: Any, point: Point, look: Look, earlier: int) -> Any:
        """Write a cross, or a sign for a value off the axis, beside `earlier` ones at this level."""
        x, size = self._x.low if level is None else level, self._size_pt
        steps_aside = (earlier + 1) // 2 * (-1) ** earlier  # 0, -1, 1, -2, 2, ...
        at = self._offset(self.axes.get_xaxis_transform(), steps_aside * size * 0.6, size * 0.4)
        text = "×" if not point.has_value else "↑" if self._value(point) > self._y.high else "↓"
        self._write(x, 1, text, at, va="center", size=size, color=look.colour)
        return at.transform((x, 1))

    def _slots(self) -> Iterator[Placed]:
        """Draw bars or marks. An empty slot says why it is empty, so that it cannot be read as zero."""
        levels, count = self.data.levels, len(self.data.series)
        width = min(0.84 / count, 0.5, 0.2 * len(levels))
        width_pt = self._to_points(self.axes.bbox.width) * width / len(levels)
        size = min(self._size_pt * FINE, width_pt)
        labels = [self._bar_text(point) for point in self.data.points if self._is_shown(point)]
        flat_size = min(size, (width_pt - 2) / text_width("\n".join(["0", *labels]), 1))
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
            places = [(x, self._value(point)) for x, point in shown]
            if self.data.form == "marks":
                self._add_line(places, zorder=3, **_line_style(series, "marks"))
            elif places:
                xs, heights = zip(*places, strict=True)
                self.axes.bar(xs, heights, width, **_bar_style(series.look))
            self._intervals(shown, INK if self.data.form == "bars" else series.look.colour)
        if self.data.form == "marks":
            for index in range(1, len(levels)):
                self.axes.axvline(index - 0.5, color=mpl.rcParams["grid.color"], lw=0.5, zorder=0)

    def _to_points(self, pixels: float) -> float:
        return pixels * 72 / self.axes.figure.dpi

    def _bar_text(self, point: Point) -> str:
        if not point.has_value:
            return point.status
        return (
            "≥" * point.at_least + words.number(self._value(point)) + self._footnotes.symbols(point)
        )

    def _label_bar(self, x: float, point: Point, size: float, rotation: float) -> None:
        """Write the value above its whisker or, where that leaves no room, below it."""
        text = self._bar_text(point)
        (bottom, _), (top, _) = self._whisker(point)
        room_pt = self._to_points(self.axes.bbox.y1 - self.axes.transData.transform((x, top))[1])
        options: dict[str, Any] = {"rotation": rotation, "size": size}
        gap_pt = 0.55 * self._size_pt if self.data.form == "marks" else 1.5
        needed_pt = (text_width(text, size) if rotation else size) + gap_pt
        if needed_pt > room_pt + 0.6 * self._size_pt:
            below = self.axes.transData.transform((x, bottom))[1] - self.axes.bbox.y0
            # It may hide the whisker's end, but must not run into the axis.
            top, gap_pt = bottom, max(0, needed_pt + 1 - self._to_points(below)) - gap_pt
            options |= {"va": "top", "bbox": {"facecolor": "white", "linewidth": 0, "pad": 0.4}}
        self._write(x, top, text, self._offset(self.axes.transData, 0, gap_pt), **options)

    def _whisker(self, point: Point) -> list[tuple[float, Any]]:
        """Return the lower and the upper end, each with its marker.

        An end that is cut off is an arrowhead on a short stub, and never a cap.
        """
        mean = self._value(point)
        ends: list[tuple[float, Any]] = []
        for limit, arrow, sign in ((point.low, _ARROW_DOWN, -1), (point.high, _ARROW_UP, 1)):
            end = mean if math.isnan(limit) else limit / self._divisor
            if self._y.reaches(mean, end):
                ends.append((end, _CAP))
                continue
            # The stub stays within the axis and the interval, and well clear of the floor.
            to_pixels, x = self.axes.transData, self._x.low
            start, edge = (to_pixels.transform((x, y))[1] for y in (mean, self._y.clip(end)))
            longest = _STUB_EMS * self._size_pt / self._to_points(1)
            length = min(longest, abs(edge - start) * (0.6 if sign < 0 else 1))
            ends.append((to_pixels.inverted().transform((0, start + sign * length))[1], arrow))
        return ends

    def _intervals(self, shown: Sequence[tuple[float, Point]], colour: str) -> None:
        # What is cut off is dotted, lest its length be taken for the interval's.
        whiskers: dict[str, list[tuple[float, float]]] = {"solid": [], "dotted": []}
        ends: dict[Any, list[tuple[float, float]]] = defaultdict(list)
        for x, point in shown:
            if not math.isnan(point.low):
                for y, marker in self._whisker(point):
                    half = [(x, self._value(point)), (x, y), (math.nan, math.nan)]
                    whiskers["solid" if marker == _CAP else "dotted"] += half
                    ends[marker].append((x, y))
        for dashes, halves in whiskers.items():
            self._add_line(halves, color=colour, linewidth=0.7, linestyle=dashes)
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
            if device in colours and self.data.form == "lines" and self._x.holds(knee):
                self.axes.axvline(knee, color=colours[device], dashes=(1, 2), **style)
