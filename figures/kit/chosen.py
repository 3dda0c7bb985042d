"""A plot as `style.yaml` wants it: its points, its axes and its width."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from analysis.run import Run, describe
from figures.kit import text
from figures.kit.choice import Choice
from figures.kit.items import Item, Panel, Plot
from figures.kit.points import Point
from figures.kit.style import Style
from store.errors import UserError, unknown

_BYTES = re.compile(r"(\d+) ?([kmg])(?:i?b)?", re.I)


def check(style: Style, experiment: str, items: Sequence[Item], others: Iterable[str]) -> None:
    """A name is this experiment's if it starts as one of its figures does, or with its own name."""
    names = [item.name for item in items]
    starts = {name.partition("-")[0] for name in names if re.match(r"(fig|table)\d", name)}
    longer = tuple(f"{other}-" for other in others if other.startswith(f"{experiment}-"))
    for name in style.figures:
        ours = name.startswith(f"{experiment}-") or name.partition("-")[0] in starts
        if ours and name not in names and not f"{name}-".startswith(longer):
            raise UserError(f"style.yaml, figures: {unknown('figure', name, names)}")


def of(style: Style, experiment: str, item: Item) -> Choice:
    """A figure's own entry, or else its experiment's."""
    return style.figures.get(item.name) or style.figures.get(experiment) or Choice()


def applied(run: Run, experiment: str, plot: Plot, choice: Choice) -> Plot:
    columns = ["device", "placement", *describe(experiment).factors, "metric"]
    only = {}
    for column, written in choice.points.items():
        place = f"style.yaml, figures: {plot.name}"
        if column not in columns:
            raise UserError(f"{place}: {unknown('factor', column, columns)}")
        tried = [
            each for each in run.tidy(experiment)[column].dropna().unique().tolist() if each != ""
        ]
        only[column] = tuple(level for level in tried if any(_is(level, it) for it in written))
        # A level that this effort leaves out is no mistake, as long as one is there.
        if not only[column]:
            raise UserError(f"{place}: {unknown(column, written[0], sorted(tried))}")
    return replace(plot, panels=[_with_axes(each, choice) for each in plot.panels], only=only)


def _is(level: Any, written: str) -> bool:
    if isinstance(level, str):
        return level.lower() == written.lower()
    if size := _BYTES.fullmatch(written):
        return bool(level == int(size[1]) * 1024 ** (1 + "kmg".index(size[2].lower())))
    try:
        return bool(level == float(written))
    except ValueError:
        return False


def _with_axes(panel: Panel, choice: Choice) -> Panel:
    log = panel.y.log if choice.log is None else choice.log
    positive = all(end is None or end > 0 for end in choice.y)
    x = replace(panel.x, label=choice.x_label or panel.x.label, limits=choice.x)
    y = replace(panel.y, label=choice.y_label or panel.y.label, limits=choice.y)
    return replace(panel, x=x, y=replace(y, log=log and positive))


def is_shown(plot: Plot, panel: Panel, point: Point) -> bool:
    low, high = panel.x.limits
    x = point.levels[panel.x.column]
    if isinstance(x, int | float) and not (low is None or x >= low) & (high is None or x <= high):
        return False
    return all(point.levels[column] in levels for column, levels in plot.only.items())


def note(hidden: int) -> list[str]:
    return [f"Not shown: {text.counted(hidden, 'further measured point')}."] if hidden else []
