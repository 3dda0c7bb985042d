"""The comparisons that advice could not make, because one side has no valid trial."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis.run import Run
from analysis.tables import tidy
from analysis.verdicts.baselines import Baselines
from analysis.verdicts.cells import SERVER, Cell, tuples, unsaid
from analysis.verdicts.ratios import Sample
from analysis.verdicts.workloads import Names
from experiments.reading import CAPACITY
from experiments.registry import describe

COLUMNS: dict[str, type] = {
    **dict.fromkeys(["device", "experiment", "workload", "goal", "lacking", "reason", "axis"], str),
    **{"level": float, "placement": str, "label": str, "aside": str},
}
NO_TRIAL, NOT_RECORDED = "no trial", "not recorded"
UNLIKE = "measured in another way"


def rows(run: Run, experiment: str, cells: Sequence[Cell]) -> Iterator[dict[str, object]]:
    """A row for each point and goal that either side tried, and that has no advice."""
    goals = [cell for cell in cells if cell.goal]
    baselines = Baselines(goals)
    compared = {_key(cell): baselines.host(cell) is not None for cell in goals}
    tried = _tried(run, experiment)
    hosts = [cell for cell in tried if cell.on_host]
    names = Names(list(tried))
    wanted = {
        cell: reason
        for cell, reason in tried.items()
        if cell.placement != "host" or (cell.on_host and cell.accelerator)
    }
    for cell, reason in (wanted | _only_on_host(hosts, list(wanted))).items():
        if _key(cell) not in compared:
            yield names.of(cell) | {"lacking": cell.device, "reason": reason}
        elif not compared[_key(cell)]:
            unlike = any(_work(h) == _work(cell) and h.on_host and not h.accelerator for h in goals)
            same = (h for h in hosts if _work(h) == _work(cell) and not h.accelerator)
            yield names.of(cell) | {
                "lacking": SERVER,
                "reason": UNLIKE if unlike else next(map(tried.get, same), NO_TRIAL),
            }


def _work(cell: Cell) -> tuple[object, ...]:
    return cell.work, cell.goal.name if cell.goal else ""


def _key(cell: Cell) -> tuple[object, ...]:
    return cell.placement, cell.device, cell.without(), _work(cell)


def _tried(run: Run, experiment: str) -> dict[Cell, str]:
    """An empty cell for each point and goal with a trial, and the reason should it have no value."""
    description = describe(experiment)
    table = tidy.by_concern(run.tidy(experiment))
    # A point whose trials measure something else, such as energy alone, is no comparison.
    wanted = [goal.metric for goal in (*description.goals, CAPACITY)]
    searched = table["trial"].isin(table["trial"][table["metric"] == CAPACITY.metric])
    table = table[
        table["metric"].isin(["", *wanted]) & (~searched | (table["metric"] == wanted[-1]))
    ]
    columns = ["placement", "device", "metric", "status", "reason", *description.factors]
    table = table[columns].drop_duplicates()
    cells: dict[object, Cell] = {}
    reasons: dict[Cell, str] = {}
    silent = unsaid(run, experiment)
    for placement, device, metric, status, reason, *at in tuples(table, columns):
        pairs = zip(description.factors, at, strict=True)
        levels = {name: level for name, level in pairs if level not in (None, "")}
        point = Cell(
            experiment, placement, device, levels, {}, "", "", Sample(0, math.nan), (), (), {}
        )
        goals = [CAPACITY] if metric == CAPACITY.metric else description.goals
        for goal in (each for each in goals if point.has(each.where)):
            cell = replace(point, metric=goal.metric, unsaid=silent(levels))
            cell = cells.setdefault(_key(cell), cell)
            if status != "ok" and metric in ("", goal.metric):
                reasons[cell] = ": ".join(filter(None, [status, reason]))
    return {cell: reasons.get(cell, NOT_RECORDED) for cell in cells.values()}


def _only_on_host(hosts: Sequence[Cell], others: Sequence[Cell]) -> dict[Cell, str]:
    """The host's work that a NIC left out, of an experiment in which that NIC took part."""
    done = {(cell.placement, cell.device, _work(cell)) for cell in others}
    sites = dict.fromkeys((c.placement, c.device) for c in others if c.placement != "host")
    return {
        replace(host, placement=placement, device=device): NO_TRIAL
        for placement, device in sites
        for host in hosts
        if not host.accelerator and (placement, device, _work(host)) not in done
    }
