"""The plots that any experiment gets without declaring them: of its metrics, and of its searches."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from analysis import naming, results, words
from analysis.loading import load_results
from analysis.run import Run, describe
from figures.kit.items import UNITS, Item, Panel, Plot, Table, Words, X, Y
from figures.kit.points import STEP, Key, filter_rows, tried_levels
from figures.kit.series import UNNAMED, Wording
from figures.kit.shared import CPU_TITLES
from store.placements import qualifier

_MAX_PANELS = 6
_MAX_SERIES = 6
_MAX_SERIES_PER_DEVICE = 3
#: Past these ratios of the largest value to the least, a linear axis hides the least.
_MAX_LINEAR_X = 8
_MAX_LINEAR_Y = 30
#: The metrics that the trial loop and a search add to an experiment's own.
_ADDED = re.compile(
    r"cpu_(time|load)_.*|cpu_window(_light)?|capacity_(at_least|resolution)|loss_bound"
    r"|latency_bound|light_load|power_server_light"
)
#: A tidy row's factors, `device`, `placement` and `status`, with None for a missing number.
_Levels = Mapping[str, Any]


def metric_plots(run: Run, experiment: str, declared: Sequence[Item]) -> Iterator[Plot]:
    """Yield plots of the points that the declared items leave out.

    A point counts as drawn once its goals are. Its other numbers, such as counts of bytes, stay in
    the tables, unless the experiment declares no items to say which of them matter.
    """
    rows = _undrawn_rows(run, experiment, declared) if declared else _all_rows(run, experiment)
    if rows.empty:
        return
    plots = [item for item in declared if isinstance(item, Plot)]
    wording = _wording(run, experiment, plots)
    ys = [panel.y for plot in plots for panel in plot.panels]
    y_labels = {y.metrics[0]: y.label for y in ys if len(y.metrics) == 1}
    goals = [goal.metric for goal in describe(experiment).goals]
    present = set(rows["metric"])
    panels_by_topic: dict[str, list[Panel]] = defaultdict(list)
    for metric in dict.fromkeys([*goals, *sorted(present - set(CPU_TITLES)), *CPU_TITLES]):
        if metric in present:
            own_rows = rows[rows["metric"] == metric]
            panels = list(_panels(wording, own_rows, y_labels.get(metric), bool(declared)))
            panels_by_topic["cpu" if metric in CPU_TITLES else metric] += panels
    prefix = f"{experiment}-more" if declared else experiment
    taken = {item.name for item in declared}
    for topic, panels in panels_by_topic.items():
        stem = prefix + "-" + re.sub(r"[\W_]+", "-", topic.lower())
        for start in range(0, len(panels), _MAX_PANELS):
            names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
            name = next(name for name in names if name not in taken)
            taken.add(name)
            part = panels[start : start + _MAX_PANELS]
            yield _metric_plot(name, part, wording, bool(declared))


def _all_rows(run: Run, experiment: str) -> pd.DataFrame:
    """Return all tidy rows to draw. One with no value is repeated for each metric that it lacks."""
    rows = filter_rows(run.tidy(experiment), {})
    valid, lost = rows[rows["status"] == "ok"], rows[rows["status"] != "ok"]
    metrics = [metric for metric in valid["metric"].unique() if not _ADDED.fullmatch(metric)]
    metrics = metrics or [goal.metric for goal in describe(experiment).goals]
    shown = valid[valid["metric"].isin([*metrics, *CPU_TITLES])]
    return pd.concat([shown, *(lost.assign(metric=metric, unit="") for metric in metrics)])


def _undrawn_rows(run: Run, experiment: str, declared: Sequence[Item]) -> pd.DataFrame:
    """Return the valid tidy rows of the experiment's goals that no declared item shows."""
    description = describe(experiment)
    valid = filter_rows(run.tidy(experiment), {"status": "ok"})
    drawn = pd.Series(False, index=valid.index)
    for item in declared:
        if isinstance(item, Plot):
            for panel in item.panels:
                drawn[filter_rows(valid, {**panel.where, "metric": panel.y.metrics}).index] = True
        elif isinstance(item, Table):
            drawn |= valid["trial"].isin({trial for row in item.trials for trial in row})
    drawn |= _restated(valid, drawn)
    wanted = valid["metric"] == "capacity"
    for goal in description.goals:
        wanted[filter_rows(valid, {**goal.where, "metric": goal.metric}).index] = True
    # An import may give a point none of the goals. What it does give is then drawn.
    point = [valid[column] for column in ("device", "placement", *description.factors)]
    is_covered = (drawn | wanted).groupby(point, dropna=False).transform("any")
    wanted |= ~is_covered & ~valid["metric"].str.fullmatch(_ADDED.pattern)
    return valid[wanted & ~drawn]


def _restated(valid: pd.DataFrame, drawn: "pd.Series[bool]") -> "pd.Series[bool]":
    """Select the rows that repeat a drawn rate of their trial, or give it as a share of the offer."""
    rates = valid[drawn & valid["unit"].str.endswith("/s")]
    is_share = (valid["metric"] == "throughput_ratio") & valid["trial"].isin(rates["trial"])
    key = ["trial", "unit", "value"]
    return is_share | valid.set_index(key).index.isin(rates.set_index(key).index)


def _wording(run: Run, experiment: str, plots: Sequence[Plot]) -> Wording:
    """Return the declared plots' words. A user's levels keep the order that the sweep gave them."""
    launch = run.launch(experiment)
    sweep = launch.config.get("sweep", []) if launch else []
    wording: dict[str, Words] = {
        name: {point[name]: point[name] for point in sweep if isinstance(point.get(name), str)}
        for name, kind in describe(experiment).factors.items()
        if kind is str and not naming.known_levels(experiment, name)
    }
    for plot in reversed(plots):
        wording |= {column: names for column, names in plot.words.items() if column != "device"}
    return Wording(experiment, wording | {"metric": lambda _: ""})


def _panels(
    wording: Wording, rows: pd.DataFrame, y_label: str | None, is_extra: bool
) -> Iterator[Panel]:
    """Yield the panels for one metric's tidy rows. `is_extra` says that they add to other plots."""
    experiment = wording.experiment
    description = describe(experiment)
    factors, metric = list(description.factors), rows["metric"].iloc[0]
    # Points that have different factors, such as a cipher's and a signature's, share no axes.
    families: dict[Key, list[_Levels]] = defaultdict(list)
    distinct = rows[[*factors, "device", "placement", "status"]].drop_duplicates()
    for row in distinct.to_dict("records"):
        point = {str(name): None if pd.isna(level) else level for name, level in row.items()}
        families[tuple(point[name] in (None, "") for name in factors)].append(point)
    measured = [family for family in families.values() if any(p["status"] == "ok" for p in family)]
    always_usual = {
        name
        for name in factors
        if name in description.earlier and set(rows[name].dropna()) == {description.earlier[name]}
    }
    for family in measured or families.values():
        x_factor, series_factors = _assign_factors(experiment, family)
        fixed = [name for name in factors if name not in (x_factor, *series_factors)]
        groups: dict[Key, list[_Levels]] = defaultdict(list)
        for member in family:
            groups[tuple(member[name] for name in fixed)].append(member)
        for levels, group in groups.items():
            where = dict(zip(fixed, levels, strict=True))
            title = [CPU_TITLES.get(metric, "")] + [
                wording.phrase(name, level)
                for name, level in where.items()
                if level not in UNNAMED and name not in always_usual
            ]
            y = _y_axis(experiment, metric, filter_rows(rows, {**where, "status": "ok"}), y_label)
            x_levels = list(dict.fromkeys(member.get(x_factor) for member in group))
            kind, x = _x_axis(experiment, x_factor, x_levels)
            if x_factor and kind == "bars" and is_extra:
                where[x_factor] = tuple(sorted(x_levels))
            yield Panel(
                kind, x, y, where, naming.heading(experiment, ", ".join(filter(None, title)))
            )


def _assign_factors(experiment: str, points: Sequence[_Levels]) -> tuple[str, list[str]]:
    """Choose the factor along x, and those that make series. Each other one makes panels."""
    description = describe(experiment)
    counts = {name: len({point[name] for point in points}) for name in description.factors}
    varying = [name for name, count in counts.items() if count > 1]
    # These say by which means the same work is done, so they are best compared as series.
    means = [declared.factor for declared in (description.modes, description.mask) if declared]

    def fitness_for_x(name: str) -> tuple[bool, bool, int, bool]:
        makes_line = description.factors[name] is not str and counts[name] > 2
        return name not in means, makes_line, counts[name], name == description.axis

    x = max(varying, key=fitness_for_x, default="")
    chosen: list[str] = []
    for name in sorted((name for name in varying if name != x), key=lambda name: name not in means):
        columns = ["device", "placement", *chosen, name]
        series = {tuple(point[column] for column in columns) for point in points}
        per_device = Counter(device for device, *_ in series)
        if len(series) <= _MAX_SERIES and max(per_device.values()) <= _MAX_SERIES_PER_DEVICE:
            chosen.append(name)
    return x, chosen


def _x_axis(
    experiment: str, factor: str, levels: Sequence[Any]
) -> tuple[Literal["lines", "bars"], X]:
    """Choose lines or bars, and their axis. With no factor, the devices' bars form one group."""
    if not factor:
        return "bars", X("metric")
    label = naming.heading(experiment, naming.factor(experiment, factor))
    if len(levels) < 3 or isinstance(levels[0], str):
        return "bars", X(factor, label)
    is_sparse = max(levels) > 2 * len(levels)
    return "lines", X(
        factor, label, log=is_sparse and 0 < min(levels) * _MAX_LINEAR_X <= max(levels)
    )


def _y_axis(experiment: str, metric: str, valid: pd.DataFrame, label: str | None) -> Y:
    """Choose a unit and a scale for a metric's tidy rows. Declared plots call it `label`."""
    if metric in CPU_TITLES:
        return Y(metric, "CPU load", "cores")
    name = naming.heading(experiment, naming.metric(experiment, metric))
    if valid.empty:
        return Y(metric, name)
    base, least, most = valid["unit"].iloc[0], valid["value"].min(), valid["value"].abs().max()
    log = bool(0 < least * _MAX_LINEAR_Y < most)
    if base == "ratio":
        return Y(
            metric, label or name, "%" if most <= 1 or metric == "throughput_ratio" else "", log
        )
    units = {size: unit for unit, (of, size) in UNITS.items() if of == base and base != "req/s"}
    if units:
        unit = units[max((size for size in units if size <= most), default=min(units))]
        return Y(metric, label or name, unit, log)
    return Y(metric, name if base in ("", "count") else f"{name} ({base})", log=log)


def _metric_plot(name: str, panels: list[Panel], wording: Wording, is_extra: bool) -> Plot:
    experiment, metric = wording.experiment, panels[0].y.metrics[0]
    quantity = "cores kept busy" if metric in CPU_TITLES else naming.metric(experiment, metric)
    caption = f"{words.plain(describe(experiment).title)}: {quantity}"
    factors = [naming.factor(experiment, it.x.column) for it in panels if it.x != X("metric")]
    if factors:
        caption += f" by {' or '.join(dict.fromkeys(factors))}"
    if is_extra:
        caption += ", where no other figure shows it"
    return Plot(
        name, words.sentence(caption), panels, words=wording.own, same_scale=metric in CPU_TITLES
    )


def search_plots(run: Run, experiment: str) -> Iterator[Plot]:
    """Yield latency against load for each search for a capacity, with the bound and the knees."""
    if not (run.tidy(experiment)["variant"] == STEP).any():
        return
    searches: dict[object, list[results.Result]] = defaultdict(list)
    for cell in load_results(run, experiment):
        if cell.metric == "capacity":
            searches[cell.without(), qualifier(cell.placement)].append(cell)
    for number, capacities in enumerate(searches.values(), start=1):
        first = capacities[0]
        placements = tuple(dict.fromkeys(cell.placement for cell in capacities))
        where: dict[str, Any] = {**first.levels, "variant": STEP, "placement": placements}
        if sharing := describe(experiment).sharing:
            where.setdefault(sharing, "")
        unset = [name for name in describe(experiment).factors if name not in where]
        load = next((n for n in unset if any(tried_levels(run, experiment, n, **where))), None)
        if load is None:
            continue
        title = naming.point(experiment, first.named_levels)
        if first.placement == "split":
            title = f"{title}, as a gateway".removeprefix(", ")
        which = f" ({title})" if title else ""
        panel = Panel(
            "lines",
            X(load, f"Offered load ({first.unit})", log=True),
            Y("latency_p99", "99th-percentile latency", "ms", log=True),
            where,
            naming.heading(experiment, title),
            implied=[name for name in unset if name != load],
            bound=first.same_point["latency_bound"].sample.mean,
            knees={cell.device: cell.sample.mean for cell in capacities},
        )
        yield Plot(
            f"{experiment}-search-{number}",
            f"Latency at each load that the search for a capacity tried{which}.",
            [panel],
            words={load: lambda value: words.tick(float(f"{value:.2g}"))},
            notes=[
                "The dashed line is the bound on latency, and each dotted line is a device's "
                "capacity. A load below the bound still fails if too much of it is lost."
            ],
        )
