"""A plot's points, grouped into named series. Points that differ in any key are never pooled."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from analysis import naming, words
from analysis.run import Run, describe
from figures.kit import theme
from figures.kit.items import UNITS, Panel, Plot, Words
from figures.kit.points import NOT_RECORDED, Key, Point, select
from figures.kit.style import Style
from store.placements import qualifier

#: The levels that a legend or a title does not name.
UNNAMED = ("", "none", None)
#: Each panel that has something to show, with its points.
_Selection = Sequence[tuple[Panel, list[Point]]]
#: How a panel is drawn. Marks stand side by side at each level, as bars do.
Form = Literal["lines", "bars", "marks"]


@dataclass(frozen=True)
class Wording:
    """A plot's own words for levels. All other levels get their proper names."""

    experiment: str
    own: Mapping[str, Words]

    def _own_text(self, column: str, level: Any) -> str | None:
        names = self.own.get(column, {})
        return "" if level is None else names(level) if callable(names) else names.get(level)

    def text(self, column: str, level: Any) -> str:
        """Return a level for a tick."""
        if (own := self._own_text(column, level)) is not None:
            return own
        if column == "metric":
            return naming.metric(self.experiment, level)
        return naming.level(self.experiment, column, level)

    def phrase(self, column: str, level: Any) -> str:
        """Return a level for a legend or a title, where a bare number needs its column's name."""
        if self._own_text(column, level) is None and column != "metric":
            return naming.phrase(self.experiment, column, level)
        text = self.text(column, level)
        return f"{naming.factor(self.experiment, column)} {text}" if words.is_bare(text) else text

    def order(self, column: str) -> tuple[Any, ...]:
        names = self.own.get(column) or naming.known_levels(self.experiment, column)
        return () if callable(names) else tuple(names)


@dataclass(frozen=True)
class Series:
    label: str
    look: theme.Look
    #: By level of the x axis.
    points: Mapping[Any, Point]


@dataclass(frozen=True)
class PanelData:
    panel: Panel
    series: Sequence[Series]
    wording: Wording
    form: Form

    @property
    def points(self) -> list[Point]:
        return [point for series in self.series for point in series.points.values()]

    @property
    def levels(self) -> list[Any]:
        """The levels along the x axis, in order."""
        levels = {level for series in self.series for level in series.points}
        return sorted(levels, key=lambda x: _rank(self.panel, self.wording, self.panel.x.column, x))

    def tick_label(self, level: Any) -> str:
        return words.plain(self.wording.text(self.panel.x.column, level))


@dataclass(frozen=True)
class PlotData:
    panels: Sequence[PanelData]
    #: How many values the style hides.
    hidden: int
    #: In words, the levels that all points share and that the notes should name.
    shared_levels: Sequence[str]

    @property
    def points(self) -> list[Point]:
        return [point for panel in self.panels for point in panel.points]


def gather(run: Run, experiment: str, plot: Plot, style: Style) -> PlotData:
    """Return the data of the panels for which the run has a value, or a trial that gave none."""
    selection, hidden = [], 0
    for panel in plot.panels:
        points = []
        for point in select(run, experiment, panel):
            if _is_chosen(plot, panel, point):
                points.append(point)
            elif point.has_value:
                hidden += 1
        statuses = {point.status for point in points}
        if "ok" in statuses or (statuses and NOT_RECORDED not in statuses):
            selection.append((panel, _at_attempted_levels(panel, points)))
    columns = _series_columns(experiment, selection)
    wording = Wording(experiment, plot.words)
    groups = _group(wording, selection, columns, theme.Palette(run, style), style)
    forms = [_form(panel, series) for panel, series in groups]
    # One legend serves all panels, so bars never stand beside lines or marks.
    if set(forms) != {"bars"}:
        forms = ["marks" if form == "bars" else form for form in forms]
    panels = [PanelData(*group, wording, form) for group, form in zip(groups, forms, strict=True)]
    return PlotData(panels, hidden, _shared_levels(run, wording, selection, columns))


def _form(panel: Panel, series: Sequence[Series]) -> Form:
    """Choose how to draw. A line needs two values, and a bar's length needs an axis from zero."""
    longest = max(sum(point.has_value for point in each.points.values()) for each in series)
    if panel.kind == "lines" and longest > 1:
        return "lines"
    return "marks" if panel.y.log or (panel.y.limits[0] or 0) > 0 else "bars"


def _is_chosen(plot: Plot, panel: Panel, point: Point) -> bool:
    """Tell whether the point is within the x limits and the levels that the style keeps."""
    (low, high), x = panel.x.limits, point.levels[panel.x.column]
    if isinstance(x, int | float) and (
        (low is not None and x < low) or (high is not None and x > high)
    ):
        return False
    return all(point.levels[column] in levels for column, levels in plot.only.items())


def _at_attempted_levels(panel: Panel, points: list[Point]) -> list[Point]:
    """Drop the x levels at which no trial set out to give the metric."""
    x = panel.x.column
    levels = {point.levels[x] for point in points if point.status != NOT_RECORDED or point.left_out}
    return [point for point in points if point.levels[x] in levels]


def _series_columns(experiment: str, selection: _Selection) -> list[str]:
    """Return the columns, besides device and placement, that tell series apart."""
    description = describe(experiment)
    columns = []
    for column in [*description.factors, "variant", "metric"]:
        # The caption cannot know a factor's only level, unless it is usual or the panel fixes it.
        must_name = column in description.factors and column not in description.earlier
        for panel, points in selection:
            varies = len({point.levels[column] for point in points}) > 1
            is_free = isinstance(panel.where.get(column, ()), tuple)
            if (varies or (must_name and is_free)) and not _follows_x(panel, points, column):
                columns.append(column)
                break
    for label in description.labels:
        if any(_label_varies(panel, points, label, columns) for panel, points in selection):
            columns.append(label)
    return columns


def _follows_x(panel: Panel, points: list[Point], column: str) -> bool:
    """Tell whether x gives the column's level. A user's sweep may contradict `Panel.implied`."""
    if column not in (panel.x.column, *panel.implied):
        return False
    pairs = {(point.levels[panel.x.column], point.levels[column]) for point in points}
    return len(pairs) == len({x for x, _ in pairs})


def _label_varies(panel: Panel, points: list[Point], label: str, columns: list[str]) -> bool:
    """Tell whether a label differs along a line or within a bar. Between bars, the notes say so."""
    mark = ["device", "placement", *columns]
    if panel.kind == "bars":
        mark.append(panel.x.column)
    values = defaultdict(set)
    for point in points:
        if point.levels[label] or point.has_value:
            values[tuple(point.levels[column] for column in mark)].add(point.levels[label])
    return any(len(seen) > 1 for seen in values.values())


def _group(
    wording: Wording,
    selection: _Selection,
    columns: list[str],
    palette: theme.Palette,
    style: Style,
) -> list[tuple[Panel, list[Series]]]:
    """Make a series for each device and case. A case is a placement and the columns' levels."""

    def case_of(point: Point) -> Key:
        return qualifier(point.levels["placement"]), *(point.levels[name] for name in columns)

    def case_order(case: Key) -> tuple[str, list[Key]]:
        levels = zip(columns, case[1:], strict=True)
        return case[0], [_rank(selection[0][0], wording, *level) for level in levels]

    present = {(p.levels["device"], case_of(p)) for _, points in selection for p in points}
    cases = sorted({case for _, case in present}, key=case_order)
    looks = {}
    for device in style.ordered(palette.numbers):
        own_cases = [case for case in cases if (device, case) in present]
        for case in own_cases:
            # A case looks alike on all devices, unless there are so many that looks would run out.
            number = (cases if len(cases) <= 3 else own_cases).index(case)
            looks[device, case] = palette.look(palette.numbers[device], number)

    published = [source.label for panel, _ in selection for source in panel.published]
    panels = []
    for panel, points in selection:
        groups: dict[tuple[str, Key], dict[Any, Point]] = defaultdict(dict)
        for point in points:
            groups[point.levels["device"], case_of(point)][point.levels[panel.x.column]] = point
        series = [
            Series(_label(style.label(device), case, columns, wording), look, by_x)
            for (device, case), look in looks.items()
            if (by_x := groups.get((device, case)))
        ]
        series += _published_series(panel, list(dict.fromkeys(published)))
        panels.append((panel, series))
    return panels


def _rank(panel: Panel, wording: Wording, column: str, level: Any) -> Key:
    """Return a sort key: unnamed levels, then those that the plot lists, then the rest by value."""
    listed = panel.y.metrics if column == "metric" else panel.where.get(column)
    if not isinstance(listed, tuple):
        listed = wording.order(column)
    place = listed.index(level) if level in listed else len(listed)
    return level not in UNNAMED, place, isinstance(level, str), 0 if level is None else level


def _label(device: str, case: Key, columns: list[str], wording: Wording) -> str:
    """Return a series' name, such as `bf2 + PKA, 4 processes`."""
    placement, *levels = case
    label = ", ".join(filter(None, [wording.text("device", device), placement]))
    for column, level in zip(columns, levels, strict=True):
        if level not in UNNAMED and (phrase := wording.phrase(column, level)):
            joint = " + " if column == "accelerator" else ", "
            label += joint + phrase.removeprefix("+ ") if label else phrase
    return words.plain(label)


def _published_series(panel: Panel, all_labels: list[str]) -> list[Series]:
    unit = UNITS[panel.y.unit][0] if panel.y.unit else ""
    series = []
    for published in panel.published:
        points = {}
        for x, value in published.values.items():
            levels = {"metric": panel.y.metrics[0], panel.x.column: x}
            points[x] = Point(levels, "published", unit, mean=value, source=published.source)
        look = theme.published_look(all_labels.index(published.label))
        series.append(Series(f"{published.label} (published)", look, points))
    return series


def _shared_levels(
    run: Run, wording: Wording, selection: _Selection, columns: list[str]
) -> list[str]:
    """Return in words the levels that all points share, of the factors that have a usual level.

    One is given only if it is unusual or the run has others, and if no title names it.
    """
    description, summary = describe(wording.experiment), run.summary(wording.experiment)
    titles = " ".join(panel.title for panel, _ in selection)
    shown = {*columns, *(panel.x.column for panel, _ in selection)}
    phrases = []
    for factor in description.factors:
        if factor not in description.earlier or factor in shown:
            continue
        levels = {point.levels[factor] for _, points in selection for point in points}
        if len(levels) != 1 or (level := levels.pop()) in UNNAMED:
            continue
        phrase = wording.phrase(factor, level)
        is_unusual = description.earlier[factor] not in (None, level)
        if phrase not in titles and (is_unusual or summary[factor].nunique() > 1):
            phrases.append(phrase)
    return phrases
