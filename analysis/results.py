"""`Result`: one metric at one point on one device. The schedule uses it too, so it loads no pandas."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from analysis.statistics import intervals
from analysis.statistics.intervals import CONFIDENCE, Estimate, Sample
from experiments.reading import CAPACITY, WORKERS, Description, Goal
from experiments.registry import describe
from store.limit import OF_THE_DEVICE, OFFERED_LOAD, UNKNOWN, Limit
from store.placements import host_of_workers
from store.records import Level

if TYPE_CHECKING:
    from pandas import DataFrame

    from analysis.run import Run

#: The factors that name an accelerator, and their level when none is used.
ACCELERATORS = ("accelerator", "offload")
SOFTWARE = "none"
#: The device that NICs are compared with. An import may hold further machines that are no NIC.
SERVER = "server"
#: The `variant` under which the server is measured a second time.
CONTROL = "control"
#: A device that served less than this share of the offered load fell short of it.
MIN_SERVED = 0.98
_NO_TRIALS = Sample(0, math.nan)
_NO_LIMIT = Limit("")

#: Factors with their levels, in a form that can be a dictionary's key.
Levels = tuple[tuple[str, Level], ...]
#: Gives the name by which a sentence calls a host.
Label = Callable[[str], str]


@dataclass(frozen=True, eq=False)
class Result:
    """The valid trials of one metric at one point on one device, in the order measured."""

    experiment: str
    placement: str
    device: str
    #: The point's factors. Those without a level are left out.
    levels: Mapping[str, Level]
    metric: str
    unit: str = ""
    sample: Sample = _NO_TRIALS
    values: Sequence[float] = ()
    trials: Sequence[str] = ()
    #: For each value, the block in which it was measured. Imported logs have none.
    blocks: Sequence[Hashable] = ()
    #: How its trials turned out to run, such as `esp=kernel`.
    labels: Mapping[str, str] = field(default_factory=dict)
    #: Every result of the same point, by metric. This one is among them.
    same_point: Mapping[str, "Result"] = field(default_factory=dict)
    #: The grade of the proof that its accelerator did the work.
    proof: str = ""
    #: The mean length of a trial, with its set-up.
    trial_s: float = 0.0
    #: The factors that names leave out, because they have their usual level or only one.
    implied: frozenset[str] = frozenset()
    #: For a masked point, the status of the same point without the mask, or "" if it was not tried.
    unmasked_status: str = ""
    #: Whether it is of the server's second measurement, which shows false alarms.
    control: bool = False
    #: Whether its device has left the inventory.
    retired: bool = False
    #: The name by which a sentence calls its device.
    device_label: str = ""
    #: How many cores the host of its workers has, or 0 if that is unknown.
    device_cores: int = 0
    #: The clients whose facts its experiment has recorded.
    clients: Sequence[str] = ()
    #: What limited it, if it is a rate.
    bottleneck: Limit = _NO_LIMIT

    # What was measured.

    @functools.cached_property
    def description(self) -> Description:
        return describe(self.experiment)

    @property
    def mean(self) -> float:
        return self.sample.mean

    def interval(self, confidence: float = CONFIDENCE) -> Estimate:
        """Return the mean with its confidence interval."""
        return intervals.mean(self.sample, confidence, signed=min(self.values) < 0)

    @functools.cached_property
    def logs(self) -> Mapping[Hashable, float]:
        """The logarithm of the value in each block. Empty without blocks, or if a value is zero."""
        if not self.blocks or min(self.values) <= 0:
            return {}
        return dict(zip(self.blocks, map(math.log, self.values), strict=True))

    def mean_of(self, metric: str, default: float = math.nan) -> float:
        """Return the mean of another metric at the same point."""
        return self.same_point[metric].mean if metric in self.same_point else default

    @property
    def quantity(self) -> tuple[str, ...]:
        """The metric, with the labels that change its meaning. Only equal quantities are compared."""
        apart = self.description.apart
        labels = (self.labels.get(name, "") for name in apart if self.metric in apart[name])
        return self.metric, *labels

    @functools.cached_property
    def goal(self) -> Goal | None:
        """The goal that this result serves, if any."""
        # A search's other metrics are taken at its capacity, where each side carries another load.
        searched = CAPACITY.metric in (self.metric, *self.same_point)
        goals = (CAPACITY,) if searched else self.description.goals
        return next((g for g in goals if g.metric == self.metric and self.has(g.where)), None)

    @property
    def goal_name(self) -> str:
        return self.goal.name if self.goal else ""

    @property
    def sign(self) -> int:
        """1 if more is better, and -1 if less is."""
        return self.goal.sign if self.goal else 1

    @property
    def load(self) -> "Result | None":
        """The result of the same point that says how much work was done in a second, if any."""
        rates = [it for it in self.same_point.values() if it.unit.endswith("/s") and it.mean > 0]
        return max(rates, key=lambda it: (bool(it.goal), it.metric == "served_rate"), default=None)

    @property
    def served_share(self) -> float:
        """The share of the offered load that was served. A capacity is served by definition."""
        if CAPACITY.metric in self.same_point:
            return 1.0
        return min(self.mean_of("throughput_ratio", 1.0), 1 - self.mean_of("loss", 0.0))

    @property
    def gains_by_dropping(self) -> bool:
        """Whether it looks better for having dropped load: less work takes less time and energy."""
        return self.sign < 0 and self.metric != "loss" and self.served_share < MIN_SERVED

    @property
    def is_lower_bound(self) -> bool:
        """Whether something other than the device held it back, so that the device can do better."""
        return self.mean_of("capacity_at_least", 0.0) > 0 or self.load_limit.at_least

    @functools.cached_property
    def load_limit(self) -> Limit:
        """What limited this rate or, for a latency, the load under which it was measured."""
        if self.mean_of("capacity_at_least", 0.0) > 0 and self.bottleneck.limit in OF_THE_DEVICE:
            evidence = "At least once, the clients or the link gave out before the device did."
            return Limit(UNKNOWN, f"{evidence} Add `clients`, or use a faster link.", True)
        if self.bottleneck.limit or not self.load or not (self.goal and self.goal.under_load):
            return self.bottleneck
        found = self.load.bottleneck
        # Under a light load, a latency is the device's own. Only a closed loop ties it to the rate.
        is_light = found.limit == OFFERED_LOAD or (
            found.limit == UNKNOWN and "connections" not in self.levels
        )
        return found._replace(at_least=False) if is_light else found

    @property
    def limit(self) -> str:
        """The name of `load_limit`, or "" if it is measured under no load."""
        return self.load_limit.limit

    # Where and how it was measured.

    @property
    def site(self) -> tuple[str, str]:
        return self.placement, self.device

    @property
    def on_host(self) -> bool:
        return self.site == ("host", SERVER)

    def has(self, levels: Mapping[str, Level]) -> bool:
        return all(self.levels.get(name) == level for name, level in levels.items())

    def without(self, *factors: str | None) -> Levels:
        """Return the levels of all other factors, as a key by which to pair results."""
        return tuple(item for item in self.levels.items() if item[0] not in factors)

    @property
    def accelerator(self) -> str:
        """The accelerator or mode in use, or "" for plain software."""
        used = [self.levels.get(name, SOFTWARE) for name in ACCELERATORS]
        if self.description.modes and self.mode_rank:
            used.append(self.levels[self.description.modes.factor])
        return "+".join(str(level) for level in used if level != SOFTWARE)

    @property
    def in_hardware(self) -> bool:
        """Whether it used an accelerator. A mode that needs no hardware is none."""
        modes = self.description.modes
        hardware_mode = modes is not None and self.mode_rank == len(modes.software)
        return hardware_mode or any(
            self.levels.get(it, SOFTWARE) != SOFTWARE for it in ACCELERATORS
        )

    @functools.cached_property
    def cores(self) -> float:
        """How many cores the point let its device use: infinity for all of them, and 0 if unknown."""
        for factor in self.description.settings:
            if factor in WORKERS and factor in self.levels:
                level = self.levels[factor]
                return level if isinstance(level, int) else math.inf
        if self.description.one_core is None:
            return 0
        return 1 if self.has(self.description.one_core) else math.inf

    @property
    def mode_rank(self) -> int:
        """The place of its mode among the software modes. All hardware modes rank after them."""
        modes = self.description.modes
        if modes is None or modes.factor not in self.levels:
            return 0
        level = str(self.levels[modes.factor])
        return [*modes.software, level].index(level)

    @property
    def implementation_factor(self) -> str | None:
        """The factor, other than an accelerator, that says how the work was done: a mode or a mask."""
        declared = self.description.modes or self.description.mask
        return declared.factor if declared and declared.factor in self.levels else None

    @property
    def masked(self) -> bool:
        """Whether it ran with the CPU's crypto instructions hidden."""
        mask = self.description.mask
        return mask is not None and self.has({mask.factor: mask.level})

    @property
    def is_baseline(self) -> bool:
        """Whether it does no security work, and so shows only what the path costs."""
        return bool(self.description.baseline) and self.has(self.description.baseline)

    @property
    def work(self) -> Levels:
        """The levels without the accelerator, mode and mask. Results that share them did one job."""
        return self.without(*ACCELERATORS, self.implementation_factor, self.description.sharing)

    @functools.cached_property
    def workload(self) -> Levels:
        """The levels of `work` that an operator cannot tune. All others are its `setting`."""
        return tuple(item for item in self.work if item[0] not in self.description.settings)

    @property
    def setting(self) -> dict[str, Level]:
        return dict(self.without(*dict(self.workload), *self.implied))

    # How it is named.

    @property
    def who(self) -> str:
        """Its device as a sentence names it, such as `the host` or `the card “bf2”`."""
        if self.device == SERVER:
            return "the host"
        return f"the {'host' if self.placement == 'host' else 'card'} “{self.device_label}”"

    @property
    def named_levels(self) -> dict[str, Level]:
        """The levels by which a reader knows the point."""
        return dict(self.without(*self.implied))

    @property
    def axis(self) -> str:
        """The numeric factor along which a verdict may flip, or "" if the point has none."""
        axis = self.description.axis or ""
        return axis if axis in self.levels else ""

    @property
    def axis_level(self) -> float:
        level = self.levels.get(self.axis)
        return math.nan if level is None else float(level)

    @property
    def series_levels(self) -> dict[str, Level]:
        """The named levels and labels that it shares with its neighbours on the axis."""
        labels = {
            name: at for name, at in self.labels.items() if name not in self.description.apart
        }
        return {**dict(self.without(self.axis, *self.implied)), **labels}

    def without_setting(self) -> "Result":
        """Return a stand-in that is named after the workload alone."""
        return replace(self, levels=dict(self.workload))


def spell(levels: Mapping[str, Level]) -> str:
    """Return the levels as a table gives them, such as `algorithm=sha256 size=16`."""
    return " ".join(f"{name}={level}" for name, level in levels.items())


def load(run: "Run", experiment: str, label: Label = str, variant: str = "") -> list[Result]:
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


def implied_factors(run: "Run", experiment: str) -> Callable[[Mapping[str, Level]], frozenset[str]]:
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


def tuples(table: "DataFrame", columns: Sequence[str]) -> Iterable[tuple[Any, ...]]:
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
    run: "Run", experiment: str, variant: str, keys: list[str]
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


def _unmasked_status(run: "Run", experiment: str) -> Callable[[Mapping[str, Level]], str]:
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
