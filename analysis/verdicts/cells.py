"""A run's valid results as plain objects, for the rules that judge them one by one."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from analysis.run import Run
from analysis.verdicts.ratios import Sample
from experiments.reading import Goal
from experiments.registry import describe
from store.records import Level

#: Factors whose level `SOFTWARE` means that no accelerator is used.
ACCELERATORS = ("accelerator", "offload")
SOFTWARE = "none"
#: The device that NICs are compared with. An import may hold further machines that are no NIC.
SERVER = "server"


@dataclass(frozen=True, eq=False)
class Cell:
    """One metric at one point: a row of a summary, with the valid trials behind it in order."""

    experiment: str
    placement: str
    device: str
    #: Factors without a level are left out.
    levels: Mapping[str, Level]
    labels: Mapping[str, str]
    metric: str
    unit: str
    sample: Sample
    values: Sequence[float]
    trials: Sequence[str]
    #: Every cell of the same point by metric, this one included.
    beside: Mapping[str, "Cell"]
    #: Gives the name by which a sentence calls a host.
    label: Callable[[str], str] = str

    @property
    def called(self) -> str:
        return self.label(self.device)

    @property
    def point(self) -> str:
        return spell(self.levels)

    @property
    def on_host(self) -> bool:
        return (self.placement, self.device) == ("host", SERVER)

    @property
    def accelerator(self) -> str:
        """The accelerator in use, or "" for software."""
        used = [self.levels.get(name, SOFTWARE) for name in ACCELERATORS]
        if (modes := describe(self.experiment).modes) and self.mode_rank:
            used.append(self.levels[modes.factor])
        return "+".join(str(level) for level in used if level != SOFTWARE)

    @property
    def mode_rank(self) -> int:
        """Its mode's place among the software modes, after which comes all hardware."""
        modes = describe(self.experiment).modes
        if modes is None or modes.factor not in self.levels:
            return 0
        level = str(self.levels[modes.factor])
        return [*modes.software, level].index(level)

    @property
    def work(self) -> tuple[tuple[str, Level], ...]:
        """The levels that say what was done, without those that say by which means."""
        return self.without(*ACCELERATORS, self.means)

    @property
    def means(self) -> str | None:
        """The factor, other than an accelerator, that says by which means the work was done."""
        description = describe(self.experiment)
        named = description.modes or description.mask
        return named.factor if named and named.factor in self.levels else None

    def has(self, levels: Mapping[str, Level]) -> bool:
        return all(self.levels.get(name) == level for name, level in levels.items())

    def without(self, *names: str | None) -> tuple[tuple[str, Level], ...]:
        """The other factors' levels, as a key by which to pair cells."""
        return tuple(item for item in self.levels.items() if item[0] not in names)

    @property
    def goal(self) -> Goal | None:
        goals = describe(self.experiment).goals
        return next((g for g in goals if g.metric == self.metric and self.has(g.where)), None)

    @property
    def sign(self) -> int:
        """Times this, more is better."""
        return self.goal.sign if self.goal else 1

    @property
    def masked(self) -> bool:
        mask = describe(self.experiment).mask
        return mask is not None and self.has({mask.factor: mask.level})

    @property
    def workload(self) -> tuple[tuple[str, Level], ...]:
        """The levels that are no setting."""
        return self.without(*describe(self.experiment).settings)


#: By experiment.
Cells = Mapping[str, Sequence[Cell]]


def load(run: Run, label: Callable[[str], str] = str) -> Cells:
    return {name: list(_cells(run, name, label)) for name in run.experiments}


def of(run: Run, experiment: str) -> list[Cell]:
    """Side runs of an import are left out."""
    return list(_cells(run, experiment, str))


def alike(cell: Cell, others: Sequence[Cell]) -> Sequence[Cell]:
    """Labels need not agree for a comparison, but where some do, those are the fair ones."""
    return [other for other in others if other.labels == cell.labels] or others


def against_host(cells: Sequence[Cell]) -> Iterator[tuple[Cell, Cell]]:
    """Each cell of a NIC with the host's cell at the same levels."""
    hosts = defaultdict(list)
    for cell in cells:
        if cell.on_host:
            hosts[cell.metric, cell.without()].append(cell)
    for cell in cells:
        if cell.placement != "host":
            for host in alike(cell, hosts[cell.metric, cell.without()]):
                yield cell, host


def spell(levels: Mapping[str, Level]) -> str:
    return " ".join(f"{name}={level}" for name, level in levels.items())


def _cells(run: Run, experiment: str, label: Callable[[str], str]) -> Iterator[Cell]:
    description = describe(experiment)
    names = ["placement", "device", *description.factors, *description.labels]
    tidy = run.tidy(experiment)
    tidy = tidy[(tidy["status"] == "ok") & (tidy["variant"] == "")]
    times = run.trials(experiment)[["trial", "launch", "started"]]
    tidy = tidy.merge(times, on="trial").sort_values(["launch", "started", "repetition"])
    values, trials = defaultdict(list), defaultdict(list)
    for row in tuples(tidy, [*names, "metric", "unit", "value", "trial"]):
        values[row[:-2]].append(row[-2])
        trials[row[:-2]].append(row[-1])

    summary = run.summary(experiment)
    summary = summary[(summary["variant"] == "") & (summary["n"] > 0)]
    points: dict[tuple[Any, ...], dict[str, Cell]] = defaultdict(dict)
    for row in tuples(summary, [*names, "metric", "unit", "n", "mean", "sd", "average"]):
        *point, metric, unit, n, mean, sd, average = row
        named = {name: at for name, at in zip(names, point, strict=True) if at not in (None, "")}
        beside = points[tuple(point)]
        beside[metric] = Cell(
            experiment,
            named["placement"],
            named["device"],
            {name: named[name] for name in description.factors if name in named},
            {name: named[name] for name in description.labels if name in named},
            metric,
            unit or "",
            Sample(n, mean, math.nan if sd is None else sd, average == "harmonic"),
            values[row[:-4]],
            trials[row[:-4]],
            beside,
            label,
        )
        yield beside[metric]


def tuples(table: pd.DataFrame, names: Sequence[str]) -> Iterable[tuple[Any, ...]]:
    """With None for what is missing, as NaN and NA cannot be part of a key."""
    columns = (table[name].to_numpy(dtype="object", na_value=None).tolist() for name in names)  # type: ignore[call-overload]
    return zip(*columns, strict=True)
