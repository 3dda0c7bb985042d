"""Builds an experiment's `Result`s from a run's tables."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pandas import DataFrame

from analysis.results import CONTROL, Label, Result
from analysis.run import Run
from analysis.statistics.intervals import Sample
from experiments.registry import describe
from store.limit import Limit
from store.placements import host_of_workers
from store.records import Level


def load_results(run: Run, experiment: str, label: Label = str, variant: str = "") -> list[Result]:
    """Return an experiment's results. Controls, search steps and side runs have another `variant`."""
    description = describe(experiment)
    summary = run.summary(experiment)
    summary = summary[(summary["variant"] == variant) & (summary["n"] > 0)]
    if summary.empty:
        return []
    point_columns = ["placement", "device", *description.factors, *description.labels]
    key_columns = [*point_columns, "metric", "unit"]
    repetitions = _repetitions(run, experiment, variant, key_columns)
    implied, unmasked_status = implied_factors(run, experiment), _unmasked_status(run, experiment)
    retired = {name for name, device in run.manifest.devices.items() if device.retired}
    facts = run.facts(experiment)
    clients = [name for name in run.devices("client") if name in facts]

    results = []
    points: dict[tuple[Any, ...], dict[str, Result]] = defaultdict(dict)
    limit_columns = description.limit_columns.values()
    statistics = tuples(summary, ["n", "mean", "sd", "average", "proof", *limit_columns])
    for key, (n, mean, sd, average, proof, *limit) in zip(
        tuples(summary, key_columns), statistics, strict=True
    ):
        *point, metric, unit = key
        cells = present(point_columns, point)
        levels = {name: cells[name] for name in description.factors if name in cells}
        measured = repetitions[key]
        workers_host = host_of_workers(cells["placement"], cells["device"])
        result = Result(
            experiment,
            cells["placement"],
            cells["device"],
            levels,
            metric,
            unit or "",
            Sample(n, mean, math.nan if sd is None else sd, average == "harmonic"),
            measured.values,
            measured.trials,
            blocks=() if run.manifest.imported else measured.blocks,
            labels={name: cells[name] for name in description.labels if name in cells},
            same_point=points[tuple(point)],
            proof=proof or "",
            trial_s=sum(measured.lengths_s) / len(measured.lengths_s),
            implied=implied(levels),
            unmasked_status=unmasked_status(cells),
            control=variant == CONTROL,
            retired=cells["device"] in retired,
            device_label=label(cells["device"]),
            device_cores=facts.get(workers_host, {}).get("cores") or 0,
            clients=clients,
            bottleneck=Limit(limit[0] or "", limit[1] or "", bool(limit[2])),
        )
        points[tuple(point)][metric] = result
        results.append(result)
    return results


def implied_factors(run: Run, experiment: str) -> Callable[[Mapping[str, Level]], frozenset[str]]:
    """Return a function that gives `Result.implied` for a point's levels."""
    description, tidy = describe(experiment), run.tidy(experiment)
    usual = {name: at for name, at in description.earlier.items() if name in description.factors}
    # Having no level counts as one, so that a flow with a set rate is told from one without.
    constant = {name for name in usual if tidy[name].nunique(dropna=False) < 2}
    return lambda levels: frozenset(
        name
        for name, level in usual.items()
        if levels.get(name) == level or (level is None and name in constant)
    )


def search_rows(run: Run, capacity: Result) -> DataFrame:
    """Return the tidy rows of a capacity's searches and of their steps."""
    rows = run.tidy(capacity.experiment)
    point = {"placement": capacity.placement, "device": capacity.device, **capacity.levels}
    for name, level in point.items():
        rows = rows[rows[name].isin([level])]
    return rows


def tuples(table: DataFrame, columns: Sequence[str]) -> Iterable[tuple[Any, ...]]:
    """Return the rows of some columns, with None for a missing cell, since NaN cannot be in a key."""
    cells = (table[name].to_numpy(dtype="object", na_value=None).tolist() for name in columns)  # type: ignore[call-overload]
    return zip(*cells, strict=True)


def present(columns: Iterable[str], cells: Iterable[Any]) -> dict[str, Any]:
    """Return a row's cells by column, without the empty ones."""
    return {name: cell for name, cell in zip(columns, cells, strict=True) if cell not in (None, "")}


class _Repetitions(NamedTuple):
    values: list[float]
    trials: list[str]
    blocks: list[Hashable]
    lengths_s: list[float]


def _repetitions(
    run: Run, experiment: str, variant: str, keys: list[str]
) -> dict[tuple[Any, ...], _Repetitions]:
    """Group the valid values by the columns `keys`, each group in the order measured.

    It works on whole columns, because a large run has millions of rows.
    """
    tidy, trials = run.tidy(experiment), run.trials(experiment)
    valid = (tidy["status"] == "ok") & (tidy["variant"] == variant)
    tidy = tidy.loc[valid, [*keys, "value", "trial"]]
    trial_of_row = trials.set_index("trial").index.get_indexer(tidy.set_index("trial").index)
    by_trial = [
        trials["trial"].to_numpy(),
        np.fromiter(tuples(trials, ["launch", "repetition"]), object),
        (trials["ended"] - trials["started"]).to_numpy(),
    ]
    groups = tidy.groupby(keys, dropna=False, sort=False).ngroup().to_numpy()
    when = [trials[name].to_numpy(float) for name in ("repetition", "started", "launch")]
    order = np.lexsort([*(column[trial_of_row] for column in when), groups])
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    values = tidy["value"].to_numpy()
    found = {}
    for key, rows in zip(
        tuples(tidy.iloc[order[starts]], keys), np.split(order, starts)[1:], strict=True
    ):
        columns = (column[trial_of_row[rows]].tolist() for column in by_trial)
        found[key] = _Repetitions(values[rows].tolist(), *columns)
    return found


def _unmasked_status(run: Run, experiment: str) -> Callable[[Mapping[str, Level]], str]:
    """Return a function that gives the worst status of a point's trials without the mask.

    A trial that is not valid may lack a row for some of its results. Then all of the device's
    unmasked trials speak for the point.
    """
    description = describe(experiment)
    if (mask := description.mask) is None:
        return lambda _: ""
    columns = ["device", *(name for name in description.factors if name != mask.factor)]
    tidy = run.tidy(experiment)
    tidy = tidy[(tidy["variant"] == "") & ~tidy[mask.factor].isin([mask.level, ""])]
    statuses: dict[object, set[str]] = defaultdict(set)
    for status, *cells in tuples(tidy, ["status", *columns]):
        statuses[cells[0]].add(status)
        statuses[tuple(None if cell == "" else cell for cell in cells)].add(status)

    def status_of(point: Mapping[str, Level]) -> str:
        found = statuses[tuple(map(point.get, columns))] or statuses[point["device"]]
        return next((s for s in ("invalid", "failed", "unsupported", "ok") if s in found), "")

    return status_of
