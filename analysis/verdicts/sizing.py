"""From a load to host cores and cards. docs/sizing.md gives the rule.

The host's cores are interpolated between a light load and its capacity. Beyond those two, and for
every other cost, a cost is taken to be in proportion to the load. Those of several loads add up.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields

from analysis.run import Run
from analysis.verdicts import cells, ratios
from analysis.verdicts.cells import Cell
from analysis.verdicts.ratios import Estimate, Sample
from experiments.reading import CAPACITY

#: The share of each card's capacity that is kept in reserve, unless the user says otherwise.
HEADROOM = 0.2


@dataclass(frozen=True)
class Costs:
    """What a load takes. A cost that was not measured is None."""

    #: Kept busy on the host if it does the work itself, and no longer busy if the cards do.
    host_cores: Estimate | None
    cores_freed: Estimate | None
    cards: Estimate | None
    host_watts_saved: Estimate | None
    card_watts: Estimate | None


@dataclass(frozen=True)
class Offer:
    """What one card can do for one workload."""

    workload: str
    #: The capacities found. `card` is the gateway's, where that was measured.
    host: Cell
    card: Cell
    #: For one unit of load, with no headroom: at the host's capacity, and at its light load.
    per_unit: Costs
    light: Costs


def offers(run: Run) -> dict[str, dict[str, Offer]]:
    """By card and workload, for all that was searched on both sides."""
    found: dict[str, list[Cell]] = defaultdict(list)
    for experiment in run.experiments:
        if (run.summary(experiment)["metric"] == CAPACITY.metric).any():
            for cell in cells.of(run, experiment):
                if cell.metric == CAPACITY.metric:
                    found[str(cell.levels.get("workload", experiment))].append(cell)
    result: dict[str, dict[str, Offer]] = defaultdict(dict)
    for card in run.devices("nic"):
        for workload, own in found.items():
            if not run.manifest.devices[card].retired and (pair := _sides(own, card)):
                result[card][workload] = Offer(workload, *pair, *_per_unit(*pair))
    return dict(result)


def total(chosen: Sequence[Offer], loads: Mapping[str, float], headroom: float = HEADROOM) -> Costs:
    """The limits of the intervals add up too, which errs on the wide side."""
    sums = {}
    for name in (each.name for each in fields(Costs)):
        parts = [
            (getattr(costs, name), load)
            for each in chosen
            for costs, load in zip(
                (each.light, each.per_unit), _divided(each.host, loads[each.workload]), strict=True
            )
            if load
        ]
        scale = 1 / (1 - headroom) if name in ("cards", "card_watts") else 1
        ends = (
            scale * sum(getattr(part, end) * load for part, load in parts)
            for end in ("value", "low", "high")
        )
        sums[name] = Estimate(*ends) if all(part for part, _ in parts) else None
    return Costs(**sums)


def light_load(host: Cell) -> float:
    """The lightest load whose cost is known: the capacity itself, unless every search has a lighter."""
    light = host.beside.get("light_load")
    return (light if light and light.sample.n == host.sample.n else host).sample.mean


def busy(host: Cell, load: float) -> Sample:
    """The host's busy cores at a load, by the rule of `total`."""
    parts = list(zip(_cores(host), _divided(host, load), strict=True))
    mean, sd = (
        sum(getattr(it, name) * part for it, part in parts if it) for name in ("mean", "sd")
    )
    return Sample(host.sample.n, mean, sd)


def at_least(cell: Cell) -> bool:
    """Whether something other than the device gave out first in one of its searches."""
    return cell.beside["capacity_at_least"].sample.mean > 0


def _sides(found: Sequence[Cell], card: str) -> tuple[Cell, Cell] | None:
    """Each at its best setting. Of several kinds of work, that of which the card carries least."""
    pairs = []
    for work in dict.fromkeys((cell.experiment, cell.workload) for cell in found):
        same = [cell for cell in found if (cell.experiment, cell.workload) == work]
        hosts = [cell for cell in same if cell.on_host]
        cards = [cell for cell in same if cell.device == card]
        if hosts and cards:
            host = max(hosts, key=lambda cell: cell.sample.mean)
            pairs.append((host, max(cards, key=lambda c: (c.placement == "split", c.sample.mean))))
    return min(pairs, key=lambda p: (p[1].placement != "split", p[1].sample.mean), default=None)


def _divided(host: Cell, load: float) -> tuple[float, float]:
    """The parts of a load that cost as at the light load, and as at capacity."""
    light, full = light_load(host), host.sample.mean
    part = 0 if load >= full else load if load <= light else light * (full - load) / (full - light)
    return part, load - part


def _cores(host: Cell) -> tuple[Sample | None, Sample | None]:
    """For one unit of load: at the light load, and at capacity."""
    full = _over(host, "cpu_load_server")
    if light_load(host) == host.sample.mean:
        return full, full
    return _over(host.beside["light_load"], "cpu_load_server_light"), full


def _per_unit(host: Cell, card: Cell) -> tuple[Costs, Costs]:
    light, full = _cores(host)
    return _costs(host, card, full), _costs(host, card, light)


def _costs(host: Cell, card: Cell, cores: Sample | None) -> Costs:
    left = _over(card, "cpu_load_server")
    power, rest = (each.beside.get("power_server") for each in (host, card))
    saved = None
    if power and rest:
        # The server's power at rest is in both, and is in proportion to no load.
        watts = ratios.difference(power.sample, rest.sample)
        saved = _mapped(watts, lambda end: end / host.sample.mean)
    return Costs(
        host_cores=_positive(cores) if cores else None,
        cores_freed=ratios.difference(cores, left) if cores and left else None,
        cards=_inverse(_positive(card.sample)),
        host_watts_saved=saved,
        card_watts=_positive(drawn) if (drawn := _over(card, "power_nic")) else None,
    )


def _over(cell: Cell, metric: str) -> Sample | None:
    """A cost beside the load that `cell` holds, for one unit of that load."""
    if metric not in cell.beside:
        return None
    loads = dict(zip(cell.trials, cell.values, strict=True))
    cost = cell.beside[metric]
    each = [value / loads[trial] for trial, value in zip(cost.trials, cost.values, strict=True)]
    return Sample(
        len(each), statistics.fmean(each), statistics.stdev(each) if each[1:] else math.nan
    )


def _positive(sample: Sample) -> Estimate:
    """On the log scale, so that the interval stays above zero."""
    if sample.mean <= 0:
        return Estimate(0.0, 0.0, 0.0) if sample.n > 1 else Estimate(0.0)
    return ratios.mean(Sample(sample.n, sample.mean, sample.sd, harmonic=True))


def _inverse(estimate: Estimate) -> Estimate:
    return Estimate(1 / estimate.value, 1 / estimate.high, 1 / estimate.low)


def _mapped(estimate: Estimate, change: Callable[[float], float]) -> Estimate:
    return Estimate(*map(change, (estimate.value, estimate.low, estimate.high)))
