"""Plots of the points that an experiment's own figures leave out. Without any, that is all of them.

A point counts as drawn once its goals are. Its other numbers, such as counts of bytes, stay in the
tables, unless the experiment has no figures of its own to say which of them matter.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from analysis.run import Run, describe
from analysis.tables import words
from figures.kit import axes_of, text
from figures.kit.items import Item, Panel, Plot, Table, Words, X, Y
from figures.kit.points import matching

_MOST_PANELS = 6
_MOST_SERIES = 6
_CPU = {"cpu_load_server": "The server's CPU", "cpu_load_nic": "The NIC's CPU"}
#: What the trial loop and a search add to any experiment's own numbers.
_ADDED = re.compile(r"cpu_(time|load)_.*|capacity_at_least|loss_bound|latency_bound|light_load")


def plots(run: Run, experiment: str, own: Sequence[Item]) -> Iterator[Plot]:
    rows = _left_out(run, experiment, own)
    if rows.empty:
        return
    wording = _wording(run, experiment, own)
    ys = {
        panel.y.metrics[0]: panel.y.label
        for item in own
        if isinstance(item, Plot)
        for panel in item.panels
        if len(panel.y.metrics) == 1
    }
    figures: dict[str, list[Panel]] = defaultdict(list)
    goals = [goal.metric for goal in describe(experiment).goals]
    order = dict.fromkeys([*goals, *sorted(set(rows["metric"]) - set(_CPU)), *_CPU])
    for metric in (each for each in order if each in set(rows["metric"])):
        of_metric = rows[rows["metric"] == metric]
        panels = list(_panels(experiment, of_metric, ys.get(metric), wording, whole=not own))
        figures["cpu" if metric in _CPU else metric] += panels
    taken = {item.name for item in own}
    for what, panels in figures.items():
        stem = "-".join([experiment, *["more"] * bool(own), re.sub(r"[\W_]+", "-", what.lower())])
        for start in range(0, len(panels), _MOST_PANELS):
            names = (f"{stem}-{number}" if number > 1 else stem for number in range(1, 10**6))
            taken.add(name := next(each for each in names if each not in taken))
            yield _plot(name, experiment, panels[start : start + _MOST_PANELS], wording, bool(own))


def _left_out(run: Run, experiment: str, own: Sequence[Item]) -> pd.DataFrame:
    """The tidy rows to draw. One that has no value stands under each metric that it should give."""
    description = describe(experiment)
    rows = matching(run.tidy(experiment), {})
    valid = rows[rows["status"] == "ok"]
    if not own:
        found = [each for each in valid["metric"].unique() if not _ADDED.fullmatch(each)]
        wanted = found or [goal.metric for goal in description.goals]
        lost = rows[rows["status"] != "ok"]
        shown = valid[valid["metric"].isin([*wanted, *_CPU])]
        return pd.concat([shown, *(lost.assign(metric=each, unit="") for each in wanted)])

    drawn = pd.Series(False, index=valid.index)
    for item in own:
        for panel in item.panels if isinstance(item, Plot) else ():
            of_metric = valid[valid["metric"].isin(panel.y.metrics)]
            drawn[matching(of_metric, panel.where).index] = True
        if isinstance(item, Table):
            drawn |= valid["trial"].isin({trial for row in item.trials for trial in row})
    wanted_rows = valid["metric"] == "capacity"
    for goal in description.goals:
        wanted_rows[matching(valid[valid["metric"] == goal.metric], goal.where).index] = True
    # An import may give a point none of the goals. What it does give is then drawn.
    points = [valid[column] for column in ("device", "placement", *description.factors)]
    seen = (drawn | wanted_rows).groupby(points, dropna=False).transform("any")
    wanted_rows |= ~seen & ~valid["metric"].str.fullmatch(_ADDED.pattern)
    return valid[wanted_rows & ~drawn]


def _panels(
    experiment: str,
    rows: pd.DataFrame,
    label: str | None,
    wording: Mapping[str, Words],
    whole: bool,
) -> Iterator[Panel]:
    """Rows that have different factors, such as a cipher's and a signature's, share no axes."""
    factors = list(describe(experiment).factors)
    metric = rows["metric"].iloc[0]
    points = [
        {name: None if pd.isna(row[name]) else row[name] for name in factors} | {"row": row}
        for row in rows.drop_duplicates(
            [*factors, "device", "placement", "status", "unit"]
        ).to_dict("records")
    ]
    kinds: dict[tuple[bool, ...], list[dict[str, Any]]] = defaultdict(list)
    for point in points:
        kinds[tuple(point[name] in (None, "") for name in factors)].append(point)
    measured = [kind for kind in kinds.values() if any(p["row"]["status"] == "ok" for p in kind)]
    for kind in measured or kinds.values():
        x, free = _axis_and_series(experiment, kind)
        fixed = [name for name in factors if name not in (x, *free)]
        groups: dict[tuple[Any, ...], list[dict[str, Any]]] = defaultdict(list)
        for point in kind:
            groups[tuple(point[name] for name in fixed)].append(point)
        for levels, group in groups.items():
            where = dict(zip(fixed, levels, strict=True))
            valid = matching(rows[rows["status"] == "ok"], where)
            along = list(dict.fromkeys(point[x] for point in group)) if x else []
            shape, across = axes_of.horizontal(x, along)
            if x and shape == "bars" and not whole:
                where[x] = tuple(sorted(along))
            y = (
                Y(metric, "Load", "cores")
                if metric in _CPU
                else axes_of.vertical(metric, valid, label)
            )
            title = [_CPU.get(metric, ""), *_named(experiment, rows, where, x, wording)]
            yield Panel(shape, across, y, where, ", ".join(filter(None, title)), caveat=_at_least)


def _axis_and_series(experiment: str, points: Sequence[Mapping[str, Any]]) -> tuple[str, list[str]]:
    """The factor along x, and those that part the series. Each other one parts the panels."""
    description = describe(experiment)
    levels = {name: {point[name] for point in points} for name in description.factors}
    varying = [name for name in levels if len(levels[name]) > 1]
    ways = [each.factor for each in (description.modes, description.mask) if each]

    def fitness(name: str) -> tuple[bool, bool, int, bool]:
        is_line = description.factors[name] is not str and len(levels[name]) > 2
        return name not in ways, is_line, len(levels[name]), name == description.axis

    x = max(varying, key=fitness, default="")
    free: list[str] = []
    for name in sorted((each for each in varying if each != x), key=lambda it: it not in ways):
        series = {
            (
                point["row"]["device"],
                point["row"]["placement"],
                *(point[it] for it in (*free, name)),
            )
            for point in points
        }
        most_of_one = max(Counter(each[0] for each in series).values())
        if len(series) <= _MOST_SERIES and most_of_one <= 3:
            free.append(name)
    return x, free


def _named(
    experiment: str,
    rows: pd.DataFrame,
    where: Mapping[str, Any],
    x: str,
    wording: Mapping[str, Words],
) -> Iterator[str]:
    """The levels that a panel holds fixed, but for those that a released run held so unsaid."""
    earlier = describe(experiment).earlier
    for name, level in where.items():
        usual = name in earlier and level == earlier[name] and rows[name].nunique() == 1
        if name != x and level not in (None, "", "none") and not usual:
            yield text.named_level(wording, name, level)


def _wording(run: Run, experiment: str, own: Sequence[Item]) -> dict[str, Words]:
    """The module's words. Other names keep the order that the sweep gave them."""
    launch = run.launch(experiment)
    sweep = launch.config.get("sweep", []) if launch else []
    wording: dict[str, Words] = {
        name: {point[name]: point[name] for point in sweep if isinstance(point.get(name), str)}
        for name, kind in describe(experiment).factors.items()
        if kind is str
    }
    for item in reversed(own):
        given = item.words if isinstance(item, Plot) else {}
        wording |= {column: each for column, each in given.items() if column != "device"}
    return wording | {"metric": lambda _: ""}


def _plot(
    name: str, experiment: str, panels: list[Panel], wording: Mapping[str, Words], more: bool
) -> Plot:
    first = panels[0]
    what = "cores kept busy" if first.y.metrics[0] in _CPU else words.lower(first.y.label)
    across = dict.fromkeys(words.setting(each.x.column) for each in panels if each.x != X("metric"))
    caption = f"{words.plain(describe(experiment).title)}: {what}"
    caption += f" by {' or '.join(across)}" * bool(across) + ", at further points" * more
    alike = len({(each.y.label, each.y.unit, each.y.log) for each in panels}) == 1
    logs = ["Log scale."] * all(each.y.log for each in panels)
    plot = Plot(name, words.sentence(caption), panels, words=wording, notes=logs)
    return replace(plot, same_scale=alike and what == "cores kept busy")


def _at_least(means: Mapping[str, float]) -> str:
    return "The search did not reach the device's limit." if means.get("capacity_at_least") else ""
