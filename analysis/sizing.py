"""From a load to host cores and cards. docs/sizing.md gives the rule.

The host's cores are interpolated between a light load and its capacity. Beyond those two, and for
every other cost, a cost is taken to be in proportion to the load. Those of several loads add up.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING

from analysis import host_cores, pairing, results, text
from analysis.results import Result
from analysis.statistics import intervals
from analysis.statistics.intervals import Estimate, Sample
from experiments.reading import CAPACITY, SigningCeiling
from store.caveat import Caveat

if TYPE_CHECKING:
    from analysis.run import Run

SAY = text.template("sizing")
#: The share of each card's capacity that is kept in reserve, unless the user says otherwise.
HEADROOM = 0.2


@dataclass(frozen=True)
class Costs:
    """What a load takes. A cost that was not measured is None."""

    #: The cores that the host keeps busy if it does the work, and how many of them the cards free.
    host_cores: Estimate | None
    cores_freed: Estimate | None
    cards: Estimate | None
    host_watts_saved: Estimate | None
    card_watts: Estimate | None


@dataclass(frozen=True)
class Capacities:
    """What the host and one card can carry of one workload."""

    workload: str
    host: Result
    #: The card as a gateway, where that was measured.
    card: Result

    @property
    def light_load(self) -> float:
        return _light_load(self.host).mean

    @property
    def unit_costs(self) -> tuple[Costs, Costs]:
        """The costs of one unit of load, without headroom: at the light load, and at capacity."""
        light, full = _cores_per_unit(self.host)
        return _unit_costs(self.host, self.card, light), _unit_costs(self.host, self.card, full)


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
            if not run.manifest.devices[card].retired and (sides := _sides(own, card)):
                by_card.setdefault(card, {})[workload] = Capacities(workload, *sides)
    return by_card


def total(
    chosen: Sequence[Capacities], loads: Mapping[str, float], headroom: float = HEADROOM
) -> Costs:
    """Return the costs of these loads. The limits of the intervals add up, which errs on the wide side."""
    parts = [
        (costs, load)
        for each in chosen
        for costs, load in zip(
            each.unit_costs, _split(each.host, loads[each.workload]), strict=True
        )
        if load
    ]

    def summed(name: str) -> Estimate | None:
        if not all(getattr(costs, name) for costs, _ in parts):
            return None
        scale = 1 / (1 - headroom) if name in ("cards", "card_watts") else 1
        value, low, high = (
            scale * sum(getattr(getattr(costs, name), end) * load for costs, load in parts)
            for end in ("value", "low", "high")
        )
        return Estimate(value, low, high)

    return Costs(*(summed(cost.name) for cost in fields(Costs)))


def busy_cores(host: Result, load: float) -> Sample:
    """Return the host's busy cores at a load. `host` is its capacity."""
    both = zip(_cores_per_unit(host), _split(host, load), strict=True)
    parts = [(cores, part) for cores, part in both if cores]
    mean = sum(cores.mean * part for cores, part in parts)
    return Sample(host.sample.n, mean, sum(cores.sd * part for cores, part in parts))


def answer(card: str, chosen: Sequence[Capacities], costs: Costs, headroom: float) -> list[str]:
    """Return the costs in sentences."""
    sentences = [
        costs.host_cores and SAY.host_cores(costs.host_cores),
        costs.cards and SAY.cards(card, chosen, costs.cards, headroom),
        costs.cores_freed and SAY.cores_freed(costs.cores_freed),
        SAY.power(costs),
    ]
    return [str(sentence) for sentence in sentences if sentence]


def caveats(
    run: "Run", chosen: Sequence[Capacities], loads: Mapping[str, float], costs: Costs
) -> Iterator[Caveat]:
    """Yield what the costs of these loads take for granted."""
    for each in chosen:
        if loads[each.workload] > each.host.mean:
            yield Caveat("above-capacity", str(SAY.above_capacity(each)))
    for each in chosen:
        if loads[each.workload] < each.light_load:
            yield Caveat("below-light-load", str(SAY.below_light_load(each)))
    if costs.cards and costs.cards.value > 1:
        yield Caveat("several-cards", str(SAY.several_cards()))
    if len(chosen) > 1:
        yield Caveat("mixed-workloads", str(SAY.mixed_workloads()))
    for each in chosen:
        yield from caveats_at_any_load(run, each)


def caveats_at_any_load(run: "Run", found: Capacities) -> Iterator[Caveat]:
    card = found.card
    if card.placement != "split":
        yield Caveat("no-gateway", str(SAY.no_gateway(found)))
    if card.is_lower_bound:
        yield Caveat("at-least", str(SAY.at_least(found)))
    workers = card.levels.get("workers")
    cores = run.facts(card.experiment).get(card.device, {}).get("cores")
    if workers and cores and int(workers) < cores:
        yield Caveat("idle-cores", str(SAY.idle_cores(found, workers, cores)))
    if card.sample.n < 2:
        yield Caveat("single-search", str(SAY.single_search(found)))
    signing = card.description.declared(SigningCeiling)
    if signing and (key := signing.key(card.levels)) and "cpu_load_server" in found.host.same_point:
        for count in host_cores.count(run):
            if (
                count.cores
                and count.best.device == card.device
                and count.best.has({"algorithm": key})
            ):
                ours = busy_cores(found.host, card.mean).mean
                yield Caveat("core-count", str(SAY.core_count(found, ours, count)))


def _sides(found: Sequence[Result], card: str) -> tuple[Result, Result] | None:
    """Return the host's and the card's capacity, each at its best setting.

    A gateway goes before a card that serves by itself. Of several kinds of work, the one of which the
    card carries least is taken.
    """
    pairs = []
    for same in pairing.grouped(found, lambda each: (each.experiment, each.workload)).values():
        on_host = [result for result in same if result.on_host]
        on_card = [result for result in same if result.device == card]
        as_gateway = [result for result in on_card if result.placement == "split"]
        if on_host and on_card:
            pairs.append(
                (pairing.best_first(on_host)[0], pairing.best_first(as_gateway or on_card)[0])
            )
    return min(pairs, key=lambda pair: (pair[1].placement != "split", pair[1].mean), default=None)


def _light_load(host: Result) -> Result:
    """Return the lightest load whose cost is known: the capacity, unless every search has a lighter."""
    light = host.same_point.get("light_load")
    return light if light and light.sample.n == host.sample.n else host


def _split(host: Result, load: float) -> tuple[float, float]:
    """Divide a load into the part that costs as at the light load, and that as at capacity."""
    light, full = _light_load(host).mean, host.mean
    if load >= full:
        return 0, load
    part = load if load <= light else light * (full - load) / (full - light)
    return part, load - part


def _cores_per_unit(host: Result) -> tuple[Sample | None, Sample | None]:
    """Return the host's busy cores for one unit of load: at the light load, and at capacity."""
    light, full = _light_load(host), _per_unit(host, "cpu_load_server")
    return full if light.mean == host.mean else _per_unit(light, "cpu_load_server_light"), full


def _unit_costs(host: Result, card: Result, cores: Sample | None) -> Costs:
    cores_left, card_power = _per_unit(card, "cpu_load_server"), _per_unit(card, "power_nic")
    working, offloaded = (side.same_point.get("power_server") for side in (host, card))
    watts_saved = None
    if working and offloaded:
        # The server's idle power is in both, and is in proportion to no load.
        watts = intervals.difference(working.sample, offloaded.sample)
        watts_saved = watts.map(lambda value: value / host.mean)
    return Costs(
        host_cores=_positive_mean(cores) if cores else None,
        cores_freed=intervals.difference(cores, cores_left) if cores and cores_left else None,
        cards=_positive_mean(card.sample).inverse(),
        host_watts_saved=watts_saved,
        card_watts=_positive_mean(card_power) if card_power else None,
    )


def _per_unit(load: Result, metric: str) -> Sample | None:
    """Return another metric of the same trials, divided by each trial's load."""
    if metric not in load.same_point:
        return None
    loads, cost = dict(zip(load.trials, load.values, strict=True)), load.same_point[metric]
    return Sample.of([value / loads[t] for t, value in zip(cost.trials, cost.values, strict=True)])


def _positive_mean(sample: Sample) -> Estimate:
    """Return the mean with an interval on the logarithm, which stays above zero."""
    if sample.mean <= 0:
        return Estimate(0.0, 0.0, 0.0) if sample.n > 1 else Estimate(0.0)
    return intervals.mean(replace(sample, harmonic=True))
