"""Finds what the host and each card can carry in a run, and how far those numbers can be trusted."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from analysis import pairing, results, text
from analysis.caveats import MAX_LOST_SHARE
from analysis.results import Result
from analysis.sizing import costs
from analysis.statistics import intervals
from analysis.statistics.intervals import Estimate
from experiments.reading import CAPACITY
from experiments.tools import searching
from store.caveat import Caveat
from store.records import Row

if TYPE_CHECKING:
    from pandas import DataFrame

    from analysis.run import Run

SAY = text.template("sizing")
#: The workloads whose traffic takes one tunnel, which one core or one engine of a card handles.
_ONE_TUNNEL = ("vpn", "openvpn")
#: A search's default, for a capacity that came without its search's settings.
_USUAL_RESOLUTION = 0.04


@dataclass(frozen=True)
class Capacities:
    """What the host and one card can carry of one workload."""

    workload: str
    host: Result
    #: The card as a gateway, where that was measured, and then `alone` is the card by itself.
    card: Result
    alone: Result | None
    #: The card's capacity, in an interval that includes what its searches could not resolve.
    carried: Estimate
    #: Why the whole card may carry more than that.
    lower_bounds: tuple[Caveat, ...]
    #: Why nothing follows from these capacities.
    withheld: Caveat | None

    @functools.cached_property
    def cores(self) -> costs.Offloading:
        return costs.offloading(costs.CORES, self.host, self.card, self.alone)

    @functools.cached_property
    def watts(self) -> costs.Offloading:
        return costs.offloading(costs.WATTS, self.host, self.card, self.alone)

    @property
    def card_watts(self) -> Estimate | None:
        """What one card draws at its capacity."""
        power = self.card.same_point.get("power_nic")
        return power.interval() if power else None

    @property
    def cards_per_unit(self) -> Estimate:
        """The share of a card that one unit of load takes."""
        share = self.carried.inverse()
        return replace(share, low=0.0) if self.lower_bounds and share.has_interval else share

    @property
    def light_load(self) -> float:
        """The lightest load at which the host's cost is known, or 0 if none is."""
        curve = self.cores.on_host or self.watts.on_host
        return curve.loads[1] if curve else 0.0


def capacities(run: "Run") -> dict[str, dict[str, Capacities]]:
    """Return, by card and workload, all capacities that were found on both sides."""
    found = [
        result
        for experiment in run.experiments
        if (run.summary(experiment)["metric"] == CAPACITY.metric).any()
        for result in results.load(run, experiment)
        if result.metric == CAPACITY.metric
    ]
    workloads = pairing.grouped(
        found, lambda each: str(each.levels.get("workload", each.experiment))
    )
    by_card: dict[str, dict[str, Capacities]] = {}
    for card in run.devices("nic"):
        for workload, own in workloads.items():
            kinds = [] if run.manifest.devices[card].retired else _kinds(run, workload, own, card)
            # A gateway goes before a card that serves by itself. Then the hardest work counts.
            if hardest := min(
                kinds, key=lambda it: (it.card.placement != "split", it.card.mean), default=None
            ):
                by_card.setdefault(card, {})[workload] = hardest
    return by_card


def doubts(run: "Run", capacity: Result) -> Iterator[Caveat]:
    """Yield the reasons why a capacity must not be built on. Each voids a comparison."""
    name = str(capacity.levels.get("workload", capacity.experiment))
    rows = _rows_of(run, capacity)
    steps = rows[(rows["variant"] == "step") & (rows["status"] == "ok")]
    if not steps.empty:
        served = _most_served(steps, capacity)
        if served is None:
            yield Caveat("offered-only", str(SAY.offered_only(name, capacity)), voids=True)
        elif served < _least_served(run, capacity):
            yield Caveat("offered-only", str(SAY.not_served(name, capacity, served)), voids=True)
    searches = rows[(rows["variant"] == "") & (rows["status"] == "invalid")]
    fruitless = searches["trial"].nunique()
    if fruitless >= MAX_LOST_SHARE * (fruitless + capacity.sample.n):
        message = SAY.fruitless(name, capacity, fruitless)
        yield Caveat("fruitless-searches", str(message), voids=True)


def _kinds(run: "Run", workload: str, found: Sequence[Result], card: str) -> Iterator[Capacities]:
    """Yield the capacities for each kind of work, such as each key, with each side at its best."""
    for same in pairing.grouped(found, lambda each: (each.experiment, each.workload)).values():
        on_host = [result for result in same if result.on_host]
        by_itself = [result for result in same if result.site == ("nic", card)]
        settings = [result for result in same if result.site == ("split", card)] or by_itself
        if on_host and settings:
            host, best = pairing.best_first(on_host)[0], pairing.best_first(settings)[0]
            yield Capacities(
                workload,
                host,
                best,
                alone=pairing.best_first(by_itself)[0] if by_itself else None,
                carried=_carried(run, best),
                lower_bounds=tuple(_lower_bounds(run, workload, best, settings)),
                withheld=next((each for side in (best, host) for each in doubts(run, side)), None),
            )


def _carried(run: "Run", capacity: Result) -> Estimate:
    """Return a capacity with an interval on the logarithm, which stays above zero.

    The true limit lies up to one resolution above the highest load that passed. It may also lie
    below, by the excess that a queue can take up in one step.
    """
    found = intervals.mean(replace(capacity.sample, harmonic=True))
    resolution = _setting(run, capacity, "search_resolution", _USUAL_RESOLUTION)
    queued = capacity.mean_of("latency_p99", 0.0) / _setting(run, capacity, "duration_s", math.inf)
    return Estimate(found.value, found.low / (1 + queued), found.high / (1 - resolution))


def _lower_bounds(
    run: "Run", workload: str, best: Result, settings: Sequence[Result]
) -> Iterator[Caveat]:
    """Yield the reasons why the whole card may carry more than its best setting did."""
    workers = max(_workers(each) for each in settings)
    widest = [each for each in settings if _workers(each) == workers]
    if any(each.is_lower_bound for each in (best, *widest)):
        yield Caveat("at-least", str(SAY.at_least(workload)))
    cores = run.facts(best.experiment).get(best.device, {}).get("cores")
    if workload in _ONE_TUNNEL:
        if cores != 1:
            yield Caveat("one-tunnel", str(SAY.one_tunnel(workload)))
    elif workers and cores and workers < cores:
        yield Caveat("idle-cores", str(SAY.idle_cores(workload, workers, cores)))


def _workers(result: Result) -> int:
    """Return how many workers served, or 0 if the point does not give a number."""
    level = result.levels.get("workers")
    return int(level) if isinstance(level, int | float) else 0


def _setting(run: "Run", capacity: Result, parameter: str, default: float) -> float:
    level = run.folder.record(capacity.trials[0]).parameters.get(parameter)
    return float(level) if isinstance(level, int | float) and level > 0 else default


def _rows_of(run: "Run", capacity: Result) -> "DataFrame":
    """Return the tidy rows of a capacity's searches and of their steps."""
    rows = run.tidy(capacity.experiment)
    point = {"placement": capacity.placement, "device": capacity.device, **capacity.levels}
    for name, level in point.items():
        rows = rows[rows[name].isin([level])]
    return rows


def _most_served(steps: "DataFrame", capacity: Result) -> float | None:
    """Return the highest load that any step served, or None if the steps do not say."""
    searched = [name for name in capacity.description.factors if name not in capacity.levels]
    told = steps[steps["metric"].isin(searching.SERVED_METRICS)]
    served = []
    for metric, value, unit, *levels in results.tuples(
        told, ["metric", "value", "unit", *searched]
    ):
        for offered in (level for level in levels if isinstance(level, int | float) and level):
            share = searching.served_share([Row(metric, value, unit)], offered, capacity.unit)
            served.append(offered * (share or 0))
    return max(served, default=None)


def _least_served(run: "Run", capacity: Result) -> float:
    """Return the lowest rate that a tool can report of a step that passed at this capacity."""
    waited = 1 + capacity.mean_of("latency_bound", 0.0) / _setting(run, capacity, "duration_s", 1)
    answered = 1 - capacity.mean_of("loss_bound", 0.0)
    return searching.MIN_SERVED_SHARE * capacity.mean * answered / waited
