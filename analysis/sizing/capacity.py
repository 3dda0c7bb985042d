"""Finds what the host and each card can carry in a run, and how far those numbers can be trusted."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from analysis import pairing, text
from analysis.caveats import MAX_LOST_SHARE
from analysis.loading import load_results, search_rows, tuples
from analysis.results import Result
from analysis.sizing import costs
from analysis.statistics import intervals
from analysis.statistics.intervals import Estimate
from experiments.reading import CAPACITY
from experiments.tools import searching
from store.caveat import Caveat
from store.placements import IN_FRONT
from store.records import Level, Row

if TYPE_CHECKING:
    from pandas import DataFrame

    from analysis.run import Run

SAY = text.template("sizing")
#: The placements of a card, in the order shown. Those that keep the application on the host lead.
PLACEMENTS = (*IN_FRONT, "nic")
#: The workloads whose traffic takes tunnels, each of which one core or one engine of a card handles.
_TUNNELLED = ("vpn", "openvpn")
#: At these levels the host takes what the card cannot, so the capacity is that of both together.
_WITH_HOSTS_HELP = {"policy": "opportunistic"}
#: A search's default, for a capacity that came without its search's settings.
_USUAL_RESOLUTION = 0.04


@dataclass(frozen=True)
class Capacities:
    """What the host and one card can carry of one workload, with the card in one placement."""

    workload: str
    host: Result
    card: Result
    #: The card when it serves by itself, and when the host takes what it cannot, if those were measured.
    alone: Result | None
    with_hosts_help: Result | None
    #: How many kinds of the workload, such as keys, were measured. This is the hardest for the card.
    kinds: int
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
    def keeps_application(self) -> bool:
        """Whether the card stands in front of the host, on which the application stays."""
        return self.card.placement in IN_FRONT

    @property
    def named_work(self) -> dict[str, Level]:
        """The levels that say which kind of the workload it is, less those that are as usual."""
        unnamed = {"workload", *self.card.implied}
        return {name: level for name, level in self.card.workload if name not in unnamed}

    @property
    def shown_unit(self) -> str:
        """The unit in which a sentence gives a load that was worked out. `shown_scale` is its size."""
        return "Gbit/s" if self.card.unit == "bit/s" else self.card.unit

    @property
    def shown_scale(self) -> float:
        return 1e9 if self.card.unit == "bit/s" else 1.0

    def in_shown_unit(self, load: Estimate) -> Estimate:
        return load.map(lambda end: end / self.shown_scale)

    @property
    def light_load(self) -> float:
        """The lightest load at which the host's cost is known, or 0 if none is."""
        curve = self.cores.on_host or self.watts.on_host
        return curve.loads[1] if curve else 0.0


#: One card's capacities by workload, with an entry for each measured placement.
OfCard = Mapping[str, Sequence[Capacities]]


def capacities(run: "Run") -> dict[str, OfCard]:
    """Return, by card, all capacities that were found both on it and on the host."""
    found = [
        result
        for experiment in run.experiments
        if (run.summary(experiment)["metric"] == CAPACITY.metric).any()
        for result in load_results(run, experiment)
        if result.metric == CAPACITY.metric and not result.is_baseline
    ]
    workloads = pairing.grouped(
        found, lambda each: str(each.levels.get("workload", each.experiment))
    )
    by_card: dict[str, OfCard] = {}
    for card in (name for name in run.devices("nic") if not run.manifest.devices[name].retired):
        own: dict[str, list[Capacities]] = {}
        for (workload, same), placement in itertools.product(workloads.items(), PLACEMENTS):
            if hardest := _hardest_kind(run, workload, same, (placement, card)):
                own.setdefault(workload, []).append(hardest)
        if own:
            by_card[card] = own
    return by_card


def deployments(own: OfCard, workloads: Iterable[str]) -> list[list[Capacities]]:
    """Return the workloads' capacities once for each placement in which any of them was measured.

    A workload that was not measured in a placement keeps its first one.
    """
    measured = [{each.card.placement: each for each in own[name]} for name in workloads]
    found = {}
    for placement in PLACEMENTS:
        if any(placement in each for each in measured):
            chosen = [each.get(placement) or next(iter(each.values())) for each in measured]
            found[tuple(each.card.placement for each in chosen)] = chosen
    return list(found.values())


def by_itself(card: Result, among: Iterable[Result]) -> Result | None:
    """Return the best capacity of the same card at the same work, when it serves by itself."""
    wanted = pairing.side_key(replace(card, placement="nic"))
    settings = [each for each in among if pairing.side_key(each) == wanted]
    return pairing.best_first(settings)[0] if settings else None


def resolution_factor(result: Result) -> float:
    """Return the factor by which a true capacity may exceed the one found. It is 1 for other metrics."""
    if result.metric != CAPACITY.metric:
        return 1.0
    return 1 / (1 - result.mean_of("capacity_resolution", _USUAL_RESOLUTION))


def doubts(run: "Run", capacity: Result) -> Iterator[Caveat]:
    """Yield the reasons why a capacity must not be built on. Each voids a comparison."""
    name = str(capacity.levels.get("workload", capacity.experiment))
    rows = search_rows(run, capacity)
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


def _hardest_kind(
    run: "Run", workload: str, found: Sequence[Result], site: tuple[str, str]
) -> Capacities | None:
    """Return the kind of work, such as a key, of which the card carries least at its best setting."""
    kinds = []
    for same in pairing.grouped(found, lambda each: (each.experiment, each.workload)).values():
        on_host = pairing.best_first(each for each in same if each.on_host)
        on_card = pairing.best_first(each for each in same if each.site == site)
        helped = [each for each in on_card if each.has(_WITH_HOSTS_HELP)]
        if on_host and on_card:
            kinds.append((on_host[0], [it for it in on_card if it not in helped] or helped, helped))
    if not kinds:
        return None
    host, settings, helped = min(kinds, key=lambda kind: kind[1][0].mean)
    best = settings[0]
    reasons = [reason for side in (best, host) for reason in doubts(run, side)]
    if best in helped:
        reasons.append(Caveat("helped", str(SAY.only_with_hosts_help(workload))))
    return Capacities(
        workload,
        host,
        best,
        alone=by_itself(best, found),
        with_hosts_help=helped[0] if helped else None,
        kinds=len(kinds),
        carried=_carried(run, best),
        lower_bounds=tuple(_lower_bounds(run, workload, best, settings)),
        withheld=reasons[0] if reasons else None,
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
    if workload in _TUNNELLED and workers <= 1:
        if cores != 1:
            yield Caveat("one-tunnel", str(SAY.one_tunnel(workload)))
    # In `handover` the workers are the host's, and the card uses all of its cores.
    elif workers and cores and workers < cores and best.placement != "handover":
        factor = "tunnels" if workload in _TUNNELLED else "workers"
        yield Caveat("idle-cores", str(SAY.idle_cores(workload, factor, workers, cores)))


def _workers(result: Result) -> int:
    """Return how many workers or tunnels shared the load, or 0 if the point gives no number."""
    level = result.levels.get("tunnels", result.levels.get("workers"))
    return int(level) if isinstance(level, int | float) else 0


def _setting(run: "Run", capacity: Result, parameter: str, default: float) -> float:
    level = run.folder.record(capacity.trials[0]).parameters.get(parameter)
    return float(level) if isinstance(level, int | float) and level > 0 else default


def _most_served(steps: "DataFrame", capacity: Result) -> float | None:
    """Return the highest load that any step served, or None if the steps do not say."""
    searched = [name for name in capacity.description.factors if name not in capacity.levels]
    told = steps[steps["metric"].isin(searching.SERVED_METRICS)]
    served = []
    for metric, value, unit, *levels in tuples(told, ["metric", "value", "unit", *searched]):
        for offered in (level for level in levels if isinstance(level, int | float) and level):
            share = searching.served_share([Row(metric, value, unit)], offered, capacity.unit)
            served.append(offered * (share or 0))
    return max(served, default=None)


def _least_served(run: "Run", capacity: Result) -> float:
    """Return the lowest rate that a tool can report of a step that passed at this capacity."""
    waited = 1 + capacity.mean_of("latency_bound", 0.0) / _setting(run, capacity, "duration_s", 1)
    answered = 1 - capacity.mean_of("loss_bound", 0.0)
    return searching.MIN_SERVED_SHARE * capacity.mean * answered / waited
