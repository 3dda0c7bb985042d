"""A run's valid results as plain objects, for the rules that judge them one by one."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.run import Run
from analysis.verdicts.ratios import Sample
from experiments.reading import CAPACITY, Goal
from experiments.registry import describe
from store.records import Level

#: Factors whose level `SOFTWARE` means that no accelerator is used.
ACCELERATORS = ("accelerator", "offload")
SOFTWARE = "none"
#: The device that NICs are compared with. An import may hold further machines that are no NIC.
SERVER = "server"
#: The `variant` under which the server is measured a second time.
CONTROL = "control"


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
    #: For each value, the block in which it was measured. Imported logs have none.
    blocks: Sequence[Hashable] = ()
    #: How long a trial took, with its setting up.
    trial_s: float = 0.0
    #: Factors that the experiment has gained, and that say nothing new at this point.
    unsaid: frozenset[str] = frozenset()
    #: Of a masked point, what became of the same point unmasked: a status, or "" if not tried.
    unmasked: str = ""
    #: The grade of the proof that its accelerator did the work.
    proof: str = ""
    control: bool = False

    @functools.cached_property
    def logs(self) -> Mapping[Hashable, float]:
        if not self.blocks or min(self.values) <= 0:
            return {}
        return dict(zip(self.blocks, map(math.log, self.values), strict=True))

    def mean_of(self, metric: str, default: float = math.nan) -> float:
        """Of another metric at the same point."""
        return self.beside[metric].sample.mean if metric in self.beside else default

    @property
    def called(self) -> str:
        return self.label(self.device)

    @property
    def point(self) -> str:
        return spell(self.said)

    @property
    def said(self) -> dict[str, Level]:
        """The levels by which a reader knows the point."""
        return dict(self.without(*self.unsaid))

    @property
    def quantity(self) -> tuple[str, ...]:
        """Its metric, with the labels under which that is another quantity. Only like ones meet."""
        apart = describe(self.experiment).apart
        return self.metric, *(self.labels.get(n, "") for n in apart if self.metric in apart[n])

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
        # A search's other metrics are those of its knee, where each side carries another load.
        searched = CAPACITY.metric in (self.metric, *self.beside)
        goals = (CAPACITY,) if searched else describe(self.experiment).goals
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
    def baseline(self) -> bool:
        levels = describe(self.experiment).baseline
        return bool(levels) and self.has(levels)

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


def controls(run: Run, experiment: str) -> list[Cell]:
    """The server's results under its second label."""
    measured = (run.summary(experiment)["variant"] == CONTROL).any()
    return list(_cells(run, experiment, str, CONTROL)) if measured else []


def alike(cell: Cell, others: Sequence[Cell]) -> Sequence[Cell]:
    """Labels need not agree for a comparison, but where some do, those are the fair ones."""
    return [other for other in others if other.labels == cell.labels] or others


def against_host(cells: Sequence[Cell]) -> Iterator[tuple[Cell, Cell]]:
    """Each cell of a NIC with the host's cell at the same levels."""
    hosts = defaultdict(list)
    for cell in cells:
        if cell.on_host:
            hosts[cell.quantity, cell.without()].append(cell)
    for cell in cells:
        if cell.placement != "host":
            for host in alike(cell, hosts[cell.quantity, cell.without()]):
                yield cell, host


def spell(levels: Mapping[str, Level]) -> str:
    return " ".join(f"{name}={level}" for name, level in levels.items())


def unsaid(run: Run, experiment: str) -> Callable[[Mapping[str, Level]], frozenset[str]]:
    """For a point's levels, the gained factors that are at their earlier level, or their only one."""
    description, tidy = describe(experiment), run.tidy(experiment)
    gained = {name: at for name, at in description.earlier.items() if name in description.factors}
    only = {name for name in gained if len(set(tidy[name].drop_duplicates().dropna()) - {""}) < 2}
    return lambda levels: frozenset(
        name
        for name, at in gained.items()
        if levels.get(name) == at or (at is None and name in only)
    )


def _cells(
    run: Run, experiment: str, label: Callable[[str], str], variant: str = ""
) -> Iterator[Cell]:
    description = describe(experiment)
    names = ["placement", "device", *description.factors, *description.labels]
    repeated = _repetitions(run, experiment, variant, [*names, "metric", "unit"])
    summary = run.summary(experiment)
    summary = summary[(summary["variant"] == variant) & (summary["n"] > 0)]
    silent, fates = unsaid(run, experiment), _unmasked(run, experiment)
    points: dict[tuple[Any, ...], dict[str, Cell]] = defaultdict(dict)
    for row in tuples(summary, [*names, "metric", "unit", "n", "mean", "sd", "average", "proof"]):
        *point, metric, unit, n, mean, sd, average, proof = row
        named = {name: at for name, at in zip(names, point, strict=True) if at not in (None, "")}
        levels = {name: named[name] for name in description.factors if name in named}
        values, trials, blocks, spent = repeated[row[:-5]]
        beside = points[tuple(point)]
        beside[metric] = Cell(
            experiment,
            named["placement"],
            named["device"],
            levels,
            {name: named[name] for name in description.labels if name in named},
            metric,
            unit or "",
            Sample(n, mean, math.nan if sd is None else sd, average == "harmonic"),
            values,
            trials,
            beside,
            label,
            blocks=() if run.manifest.imported else blocks,
            trial_s=sum(spent) / len(spent),
            unsaid=silent(levels),
            unmasked=fates(named),
            proof=proof or "",
            control=variant == CONTROL,
        )
        yield beside[metric]


def _repetitions(
    run: Run, experiment: str, variant: str, keys: list[str]
) -> dict[tuple[Any, ...], list[list[Any]]]:
    """By `keys`, the valid values in the order measured, with their trials, blocks and times."""
    tidy, trials = run.tidy(experiment), run.trials(experiment)
    tidy = tidy.loc[
        (tidy["status"] == "ok") & (tidy["variant"] == variant), [*keys, "value", "trial"]
    ]
    # What a trial's rows share is made once for the trial.
    of_trial = pd.Index(trials["trial"]).get_indexer(pd.Index(tidy["trial"]))
    blocks = pd.Series(tuples(trials, ["launch", "repetition"]), dtype="object")
    shared = [each.to_numpy() for each in (trials["trial"], blocks)]
    shared.append((trials["ended"] - trials["started"]).to_numpy())
    groups = tidy.groupby(keys, dropna=False, sort=False).ngroup().to_numpy()
    when = [trials[name].to_numpy(float)[of_trial] for name in ("repetition", "started", "launch")]
    order = np.lexsort([*when, groups])
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    values = tidy["value"].to_numpy()
    return {
        key: [values[rows].tolist(), *(each[of_trial[rows]].tolist() for each in shared)]
        for key, rows in zip(
            tuples(tidy.iloc[order[starts]], keys), np.split(order, starts)[1:], strict=True
        )
    }


def _unmasked(run: Run, experiment: str) -> Callable[[Mapping[str, Level]], str]:
    """For a point, the most telling status of its trials without the mask.

    A trial that is not valid may lack a row for some of its results. Then its device's speak.
    """
    description = describe(experiment)
    if (mask := description.mask) is None:
        return lambda _: ""
    names = ["device", *(name for name in description.factors if name != mask.factor)]
    tidy = run.tidy(experiment)
    tidy = tidy[(tidy["variant"] == "") & ~tidy[mask.factor].isin([mask.level, ""])]
    statuses: dict[object, set[str]] = defaultdict(set)
    for status, *levels in tuples(tidy, ["status", *names]):
        statuses[levels[0]].add(status)
        statuses[tuple(None if level == "" else level for level in levels)].add(status)

    def status_of(point: Mapping[str, Level]) -> str:
        found = statuses[tuple(map(point.get, names))] or statuses[point["device"]]
        return next((s for s in ("invalid", "failed", "unsupported", "ok") if s in found), "")

    return status_of


def tuples(table: pd.DataFrame, names: Sequence[str]) -> Iterable[tuple[Any, ...]]:
    """With None for what is missing, as NaN and NA cannot be part of a key."""
    columns = (table[name].to_numpy(dtype="object", na_value=None).tolist() for name in names)  # type: ignore[call-overload]
    return zip(*columns, strict=True)
