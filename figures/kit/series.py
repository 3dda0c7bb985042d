"""Points into series. No two points that differ in any key share a place in one series."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from analysis.run import Run, describe
from figures.kit import text, theme
from figures.kit.chosen import is_shown
from figures.kit.items import UNITS, Panel, Plot, Words
from figures.kit.points import NOT_RECORDED, Key, Point, select
from figures.kit.style import Style

#: Levels that go without saying in a series' name.
_PLAIN = ("", "none", None)


@dataclass(frozen=True)
class Series:
    label: str
    look: theme.Look
    #: By level of the x axis.
    points: Mapping[Any, Point]


@dataclass(frozen=True)
class Filled:
    """A panel with its data."""

    panel: Panel
    series: Sequence[Series]
    words: Mapping[str, Words]
    #: Other panels' points that the vertical scale must hold too.
    beside: Sequence[Point] = ()
    #: Of the whole plot: how many values the style hides, and notes on levels that no legend names.
    hidden: int = 0
    held: Sequence[str] = ()

    @property
    def points(self) -> list[Point]:
        return [point for series in self.series for point in series.points.values()]

    @property
    def levels(self) -> list[Any]:
        found = {level for series in self.series for level in series.points}
        return sorted(found, key=lambda x: _rank(self.panel, self.words, self.panel.x.column, x))

    def word(self, level: Any) -> str:
        return text.plain(text.level(self.words, self.panel.x.column, level))


def fill(run: Run, experiment: str, plot: Plot, style: Style) -> list[Filled]:
    """The panels for which the run has a value, or a trial that gave none."""
    chosen = [(panel, select(run, experiment, panel)) for panel in plot.panels]
    hidden = sum(p.has_value and not is_shown(plot, it, p) for it, found in chosen for p in found)
    chosen = [(it, [p for p in found if is_shown(plot, it, p)]) for it, found in chosen]
    chosen = [(panel, _tried(panel, points)) for panel, points in chosen if _worth_showing(points)]
    columns = _parting(experiment, chosen)
    held = _held(run, experiment, plot, chosen, columns)
    numbers = theme.numbers(run)
    devices = style.ordered(numbers)

    def identity(point: Point) -> tuple[str, Key]:
        rest = tuple(point.levels[column] for column in columns)
        return point.levels["device"], (point.levels["placement"] == "split", *rest)

    def order(series: tuple[str, Key]) -> tuple[int, bool, list[Any]]:
        device, (split, *rest) = series
        pairs = zip(columns, rest, strict=True)
        return devices.index(device), split, [_rank(chosen[0][0], plot.words, *p) for p in pairs]

    found = sorted({identity(point) for _, points in chosen for point in points}, key=order)
    kinds = sorted({kind for _, kind in found}, key=lambda kind: order((devices[0], kind)))
    filled = []
    published = list(dict.fromkeys(each.label for panel, _ in chosen for each in panel.published))
    for panel, points in chosen:
        grouped: dict[tuple[str, Key], dict[Any, Point]] = defaultdict(dict)
        for point in points:
            grouped[identity(point)][point.levels[panel.x.column]] = point
        series = []
        for device, kind in (each for each in found if each in grouped):
            # With few kinds, each looks alike on all devices. With many, the looks would run out.
            own = kinds if len(kinds) <= 3 else [k for d, k in found if d == device]
            label = _label(style.label(device), kind, columns, plot.words)
            look = theme.look(numbers[device], own.index(kind))
            series.append(Series(label, look, grouped[device, kind]))
        series += _published(panel, published)
        filled.append(Filled(panel, series, plot.words, hidden=hidden, held=held))
    if plot.same_scale:
        everything = [point for each in filled for point in each.points]
        return [replace(each, beside=everything) for each in filled]
    return filled


def folded(filled: Filled, most_bars: int) -> list[Filled]:
    """Too many bars for one pair of axes go on several, with one scale."""
    levels = filled.levels
    parts = math.ceil(len(levels) / max(1, most_bars // len(filled.series)))
    if filled.panel.kind != "bars" or parts == 1:
        return [filled]
    step = math.ceil(len(levels) / parts)
    return [
        replace(
            filled,
            series=[
                replace(each, points={x: p for x, p in each.points.items() if x in part})
                for each in filled.series
            ],
            beside=[*filled.beside, *filled.points],
        )
        for part in (levels[start : start + step] for start in range(0, len(levels), step))
    ]


def _worth_showing(points: list[Point]) -> bool:
    statuses = {point.status for point in points}
    return "ok" in statuses or (bool(statuses) and NOT_RECORDED not in statuses)


def _tried(panel: Panel, points: list[Point]) -> list[Point]:
    """Without the levels at which no trial set out to give the metric."""
    x = panel.x.column
    tried = {p.levels[x] for p in points if p.status != NOT_RECORDED or p.left_out}
    return [point for point in points if point.levels[x] in tried]


def _parting(experiment: str, chosen: list[tuple[Panel, list[Point]]]) -> list[str]:
    """The columns, besides device and placement, that tell series apart."""
    description = describe(experiment)
    columns = []
    for column in [*description.factors, "variant", "metric"]:
        free = [
            (panel, {point.levels[column] for point in points})
            for panel, points in chosen
            if column != panel.x.column and not _follows_x(panel, points, column)
        ]
        # A lone level is named too, unless the panel fixes it: the caption cannot know it.
        named = column in description.factors and column not in description.earlier
        if any(len(seen) > 1 or (named and _open(panel, column)) for panel, seen in free):
            columns.append(column)
    for label in description.labels:
        # One bar may differ from the next in a label, as the notes then say. A line may not.
        values: dict[Key, set[str]] = defaultdict(set)
        for place, (panel, points) in enumerate(chosen):
            slot = ["device", "placement", *columns, *[panel.x.column] * (panel.kind == "bars")]
            for point in points:
                if point.levels[label] or point.has_value:
                    values[place, *(point.levels[c] for c in slot)].add(point.levels[label])
        if any(len(seen) > 1 for seen in values.values()):
            columns.append(label)
    return columns


def _follows_x(panel: Panel, points: list[Point], column: str) -> bool:
    """The module says that it does, and a user's sweep has not made that untrue."""
    if column not in panel.implied:
        return False
    pairs = {(point.levels[panel.x.column], point.levels[column]) for point in points}
    return len(pairs) == len({x for x, _ in pairs})


def _held(
    run: Run,
    experiment: str,
    plot: Plot,
    chosen: list[tuple[Panel, list[Point]]],
    parting: list[str],
) -> list[str]:
    """A factor that the experiment has gained is named, in the notes, only where it is news."""
    description = describe(experiment)
    titles = " ".join(panel.title for panel, _ in chosen)
    said = []
    for column in (each for each in description.factors if each in description.earlier):
        seen = {point.levels[column] for _, points in chosen for point in points}
        if len(seen) != 1 or column in (*parting, *(panel.x.column for panel, _ in chosen)):
            continue
        level = seen.pop()
        unusual = description.earlier[column] not in (None, level)
        word = text.named_level(plot.words, column, level) if level not in _PLAIN else ""
        if word not in titles and (unusual or run.summary(experiment)[column].nunique() > 1):
            said.append(word)
    return [f"With {text.plain(', '.join(said))}."] if said else []


def _open(panel: Panel, column: str) -> bool:
    return isinstance(panel.where.get(column, ()), tuple)


def _rank(panel: Panel, words: Mapping[str, Words], column: str, level: Any) -> tuple[Any, ...]:
    """Plain levels first, then those that the module lists, then the others by value."""
    listed = panel.y.metrics if column == "metric" else panel.where.get(column)
    if not isinstance(listed, tuple):
        wording = words.get(column, {})
        listed = () if callable(wording) else tuple(wording)
    place = listed.index(level) if level in listed else len(listed)
    return (level not in _PLAIN, place, isinstance(level, str), 0 if level is None else level)


def _label(device: str, kind: Key, columns: list[str], words: Mapping[str, Words]) -> str:
    split, *rest = kind
    parts = [text.level(words, "device", device), "split" if split else ""]
    for column, level in zip(columns, rest, strict=True):
        if level not in _PLAIN:
            parts.append(text.named_level(words, column, level))
    return text.plain(", ".join(part for part in parts if part).replace(", + ", " + "))


def _published(panel: Panel, labels: list[str]) -> list[Series]:
    unit = UNITS[panel.y.unit][0] if panel.y.unit else ""
    series = []
    for each in panel.published:
        points = {
            level: Point(
                {"metric": panel.y.metrics[0], panel.x.column: level},
                "published",
                unit,
                mean=value,
                source=each.source,
            )
            for level, value in each.values.items()
        }
        look = theme.published_look(labels.index(each.label))
        series.append(Series(f"{each.label} (published)", look, points))
    return series
