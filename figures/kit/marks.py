"""The marks inside one pair of axes: lines or bars, their intervals, and what has no value."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from figures.kit import sns, text
from figures.kit.points import Point
from figures.kit.scales import Scale
from figures.kit.series import Filled, Series
from figures.kit.theme import FINE, INK, MUTED, Look

_GROUP = 0.84
_WIDEST_BAR = 0.28


@dataclass(frozen=True)
class Placed:
    """A point, and where it is as shares of the axes. One with no value lies at its mark."""

    series: Series
    point: Point
    x: float
    y: float


@dataclass(frozen=True)
class Frame:
    axes: Axes
    filled: Filled
    x: Scale
    y: Scale
    width_pt: float
    height_pt: float
    size_pt: float
    #: A point's footnote marks.
    signs: Callable[[Point], str]

    def shown(self, point: Point) -> bool:
        return on_axis(point, self.y, self.filled.panel.y.scale)

    def value(self, point: Point) -> float:
        return point.mean / self.filled.panel.y.scale

    def write(self, x: float, y: float, words: str, **how: Any) -> None:
        """Small text at shares of the axes."""
        how = {"ha": "center", "va": "bottom", "size": self.size_pt * FINE, **how}
        self.axes.text(x, y, words, transform=self.axes.transAxes, **how)


def on_axis(point: Point, y: Scale, scale: float | None = None) -> bool:
    """With `scale`, a value beyond the axis's ends is not on it."""
    within = scale is None or y.low <= point.mean / scale <= y.high
    return point.has_value and within and (point.mean > 0 or (not y.log and bool(y.ticks)))


def key(look: Look, kind: str) -> Artist:
    """A series' sample in the legend."""
    if kind == "bars":
        return Patch(
            facecolor=look.bar or look.fill, edgecolor=INK, hatch=look.hatch, linewidth=0.5
        )
    return Line2D([], [], **_line(look))


def _line(look: Look) -> dict[str, Any]:
    """A hollow marker is the larger, so that it rings a filled one at the same place."""
    solid = look.fill == look.colour
    return {
        "markersize": mpl.rcParams["lines.markersize"] * (0.85 if solid else 1.4),
        "color": look.colour,
        "linestyle": (0, look.dashes) if look.dashes else "-",
        "marker": look.marker,
        "markerfacecolor": look.colour if solid else "none",
        "markeredgecolor": look.colour,
        "markeredgewidth": 0.8,
    }


def lines(frame: Frame) -> Iterator[Placed]:
    """A line breaks at a point with no value, which gets a cross above the axes, far from zero."""
    levels = [level for level in frame.filled.levels if level is not None]
    crosses: dict[Any, int] = {}
    for number, series in enumerate(frame.filled.series):
        stretch, rows = 0, []
        for level in (level for level in [*levels, None] if level in series.points):
            point = series.points[level]
            x = 0.0 if level is None else frame.x.share(level)
            if level is not None and frame.shown(point):
                y = frame.y.share(frame.value(point))
                rows.append((level, frame.value(point), stretch))
                if frame.signs(point):
                    frame.write(x + 4 / frame.width_pt, y + 2 / frame.height_pt, frame.signs(point))
            else:
                stretch += 1
                beside = crosses[level] = crosses.get(level, -1) + 1
                x += (beside + 1) // 2 * (-1) ** beside * frame.size_pt * 0.6 / frame.width_pt
                y = 1 + frame.size_pt * 0.4 / frame.height_pt
                sign = text.number(frame.value(point)) if point.has_value else "×"
                frame.write(x, y, sign, va="center", size=frame.size_pt, color=series.look.colour)
            yield Placed(series, point, x, y)
        if rows:
            data = pd.DataFrame(rows, columns=["x", "y", "stretch"])
            units = {"units": "stretch"} if stretch else {}
            how: dict[str, Any] = {"estimator": None, "legend": False, "clip_on": False, **units}
            # The server's circle is the smallest marker, and goes on top.
            how["zorder"] = 3 - number / 100
            sns.lineplot(data, x="x", y="y", ax=frame.axes, **how, **_line(series.look))


def bars(frame: Frame) -> Iterator[Placed]:
    """An empty slot says why it is empty, so that it cannot be read as zero."""
    levels, count = frame.filled.levels, len(frame.filled.series)
    width = min(_GROUP / count, _WIDEST_BAR, 0.14 * len(levels))
    width_pt = width * frame.width_pt / len(levels)
    labels = [_figure(frame, point) for point in frame.filled.points if frame.shown(point)]
    size = min(frame.size_pt * FINE, width_pt)
    fitting = (width_pt - 0.5) / max(text.width_pt(label, 1) for label in ["0", *labels])
    flat = fitting >= 0.85 * size
    rows = []
    for number, series in enumerate(frame.filled.series):
        for place, level in enumerate(levels):
            x = frame.x.share(place + (number - (count - 1) / 2) * width)
            point = series.points.get(level)
            if point and frame.shown(point):
                rows.append((place, frame.value(point), number))
                yield Placed(series, point, x, frame.y.share(frame.value(point)))
                _label_bar(frame, point, x, flat, min(size, fitting) if flat else size)
                continue
            if not point and any(each.source for each in series.points.values()):
                continue  # A publication need not print what it ran.
            words = _figure(frame, point) if point else "not run"
            frame.write(x, 0.02, words, rotation=90, size=size, color=INK if point else MUTED)
            if point:
                yield Placed(series, point, x, 0.1)
    if not rows:
        return
    sns.barplot(
        pd.DataFrame(rows, columns=["x", "y", "series"]),
        x="x",
        y="y",
        hue="series",
        order=range(len(levels)),
        hue_order=range(count),
        palette=[series.look.bar or series.look.fill for series in frame.filled.series],
        **{"width": width * count, "dodge": True, "saturation": 1, "errorbar": None},
        **{"edgecolor": INK, "linewidth": 0.5, "legend": False, "ax": frame.axes},
    )
    # seaborn draws the bars series by series, in the order of `rows`.
    for bar, (_, _, number) in zip(frame.axes.patches, rows, strict=True):
        bar.set_hatch(frame.filled.series[number].look.hatch)


def _figure(frame: Frame, point: Point) -> str:
    return text.number(frame.value(point)) + frame.signs(point) if point.has_value else point.status


def _label_bar(frame: Frame, point: Point, x: float, flat: bool, size: float) -> None:
    """The value above the interval, or across one that leaves no room above it."""
    words = _figure(frame, point)
    top = frame.value(point) if math.isnan(point.high) else point.high / frame.filled.panel.y.scale
    gap = 1.5 / frame.height_pt
    needs = (size if flat else text.width_pt(words, size)) / frame.height_pt
    y = frame.y.share(top) + gap
    how: dict[str, Any] = {"rotation": 0 if flat else 90, "size": size}
    if y + needs > 1 + 0.8 * frame.size_pt / frame.height_pt:
        y = frame.y.share(frame.value(point)) + gap
        how["bbox"] = {"facecolor": "white", "edgecolor": "none", "pad": 0.4}
    frame.write(x, y, words, **how)


def guides(frame: Frame) -> None:
    """The panel's bound, and each device's knee."""
    panel = frame.filled.panel
    how: dict[str, Any] = {"linewidth": 0.7, "transform": frame.axes.transAxes, "zorder": 1.5}
    if panel.bound and frame.y.ticks:
        y = frame.y.share(panel.bound / panel.y.scale)
        if 0 <= y <= 1:
            frame.axes.add_artist(Line2D([0, 1], [y, y], color=MUTED, dashes=(4, 2), **how))
            frame.write(0.01, y + 1 / frame.height_pt, "bound", ha="left", color=MUTED)
    colours = {
        point.levels.get("device"): series.look.colour
        for series in frame.filled.series
        for point in series.points.values()
    }
    for device, knee in panel.knees.items():
        if device in colours and frame.x.low <= knee <= frame.x.high:
            x = frame.x.share(knee)
            frame.axes.add_artist(
                Line2D([x, x], [0, 1], color=colours[device], dashes=(1, 2), **how)
            )


def runs_off(point: Point, y: Scale, scale: float) -> tuple[bool, bool]:
    """Whether the interval goes below the axis, and above it."""
    return point.low / scale < y.low, point.high / scale > y.high


def intervals(frame: Frame, placed: list[Placed]) -> None:
    """An interval that leaves the axes ends in an arrowhead, not in a cap."""
    scale, cap = frame.filled.panel.y.scale, frame.size_pt * 0.2 / frame.width_pt
    head = frame.size_pt * 0.35 / frame.height_pt
    strokes: dict[str, list[tuple[float, float]]] = {}
    lift = (math.nan, math.nan)
    for each in placed:
        point, x = each.point, each.x
        if not frame.shown(point) or math.isnan(point.low):
            continue
        below, above = runs_off(point, frame.y, scale)
        low = 0 if below else frame.y.share(point.low / scale)
        high = 1 if above else frame.y.share(point.high / scale)
        colour = INK if frame.filled.panel.kind == "bars" else each.series.look.colour
        stroke = strokes.setdefault(colour, [])
        stroke += [(x, low), (x, high), lift]
        for end, back in ((low, head * below), (high, -head * above)):
            stroke += [(x - cap, end + back), (x, end), (x + cap, end + back), lift]
    for colour, stroke in strokes.items():
        xs, ys = zip(*stroke, strict=True)
        line = Line2D(xs, ys, color=colour, linewidth=0.7, transform=frame.axes.transAxes)
        frame.axes.add_artist(line).set_clip_on(False)
