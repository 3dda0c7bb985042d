"""How many of the host's cores do the work of a card.

`equal_to` gives that for any comparison of rates. `count` gives the SmartTLS study's form of it, for
experiments along the number of cores: the card's best mean, over its cores, instructions, accelerators
and jobs, divided by that of one software process on the host. For RSA that is the signing rate.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from analysis import pairing
from analysis.loading import load_results
from analysis.results import SERVER, SOFTWARE, Result
from analysis.statistics import intervals
from analysis.statistics.intervals import UNKNOWN, Estimate
from experiments.reading import CAPACITY, CoreCount
from experiments.registry import describe
from store.limit import ALL_CORES, ROUND_TRIP

if TYPE_CHECKING:
    from analysis.run import Run

#: The kernel's clock is too coarse to scale up a lighter load.
_MIN_MEASURED_CORES = 0.1


@dataclass(frozen=True)
class HostCores:
    #: The card's best result, and that of one software process on the host.
    best: Result
    core: Result | None
    cores: Estimate | None
    #: False if a setting that may be better was not measured, or has no valid trial.
    complete: bool

    @property
    def trials(self) -> list[str]:
        return [trial for result in (self.best, self.core) if result for trial in result.trials]


def equal_to(card: Result, host_settings: Sequence[Result]) -> Estimate:
    """Return the host cores that would reach a card's rate, given the host's results for that work.

    The yardstick is the host's fastest software setting that the card matches, or else its slowest.
    The cores that it kept busy are scaled by the ratio of the rates. So a card that beats the whole
    host equals more cores than the host has, however poorly those scale.
    """
    # In the hand-over, the rate is that of both devices together.
    if card.sign < 0 or card.placement == "handover" or not (rate := _rate(card)):
        return UNKNOWN
    yardsticks = {
        own: cores
        for host in host_settings
        if not host.in_hardware and (own := _rate(host)) and (cores := _cores_at_work(host))
    }
    if not yardsticks:
        return UNKNOWN
    # Of settings with equally many cores, an operator would choose the fastest.
    by_cores = pairing.grouped(yardsticks, lambda each: each.cores)
    slowest, *faster = sorted(
        (max(alike, key=lambda each: each.mean) for alike in by_cores.values()),
        key=lambda each: each.mean,
    )
    yardstick = [slowest, *(each for each in faster if each.mean <= rate.mean)][-1]
    ratio, cores = intervals.ratio(rate.sample, yardstick.sample), yardsticks[yardstick]
    # No more cores are needed than a setting has that is faster than the card.
    enough = min((n for own, n in yardsticks.items() if own.mean > rate.mean), default=math.inf)
    value, low = (min(each * cores, enough) for each in (ratio.value, ratio.low))
    return Estimate(value, low, ratio.high * cores)


def _rate(result: Result) -> Result | None:
    """Return the result if it is a rate, or the rate behind a share of an offered load."""
    if result.metric == "throughput_ratio":
        return result.load
    is_rate = result.unit.endswith("/s") or result.metric == CAPACITY.metric
    return result if is_rate and result.mean > 0 else None


def _cores_at_work(host: Result) -> float:
    """Return how many cores a result of the host kept busy, or 0 if that is unknown."""
    busy = host.mean_of("cpu_load_server", math.nan)
    is_paced = "throughput_ratio" in host.same_point or "rate" in host.levels
    if is_paced or host.is_lower_bound or host.limit == ROUND_TRIP:
        return busy if busy >= _MIN_MEASURED_CORES else 0
    # Where it could do no more, a core counts whole, though it idled while the generator started.
    if host.limit == ALL_CORES and host.device_cores:
        return host.device_cores
    if not math.isnan(busy):
        return max(busy, 1)
    cores = min(host.cores, host.device_cores or math.inf)
    return cores if math.isfinite(cores) else 0


def count(run: "Run") -> Iterator[HostCores]:
    """Yield the count for each NIC and workload of the experiments that declare `CoreCount`."""
    for experiment in run.experiments:
        if not (declared := describe(experiment).declared(CoreCount)):
            continue
        own = load_results(run, experiment)
        own = [each for each in own if declared.but.items().isdisjoint(each.levels.items())]
        on_nics = [result for result in own if result.placement == "nic"]
        for settings in pairing.grouped(
            on_nics, lambda each: (each.device, each.workload)
        ).values():
            best = pairing.best_first(settings)[0]
            core = _one_host_core(run, best, own)
            cores = best_ratio(settings, core) if core else None
            yield HostCores(best, core, cores, _is_complete(run, settings))


def best_ratio(settings: Sequence[Result], reference: Result) -> Estimate:
    """Return the greatest ratio of a setting to the reference, allowing for having picked it."""
    _, greatest = intervals.extremes(
        settings,
        lambda each, confidence: intervals.ratio(each.sample, reference.sample, confidence),
    )
    bounded = all(intervals.ratio(each.sample, reference.sample).has_interval for each in settings)
    return greatest if bounded else Estimate(greatest.value)


def _one_host_core(run: "Run", card: Result, among: Sequence[Result]) -> Result | None:
    """A host with its instructions masked would flatter the card, unless it has none."""
    flags = run.facts(card.experiment).get(SERVER, {}).get("crypto_instructions", ["aes"])
    candidates = [
        result
        for result in among
        if result.on_host
        and result.workload == card.workload
        and not result.accelerator
        and result.axis_level == 1
        and not (result.masked and "aes" in flags)
    ]
    return pairing.best_first(candidates)[0] if candidates else None


def _is_complete(run: "Run", settings: Sequence[Result]) -> bool:
    first = settings[0]
    rows = run.tidy(first.experiment)
    for name, level in (("device", first.device), *first.workload):
        rows = rows[rows[name] == level]
    # An accelerator is `unsupported` for lack of root too, which does not make the card slower.
    impossible = (rows["status"] == "unsupported") & (rows.get("accelerator", SOFTWARE) == SOFTWARE)
    tried = rows[~impossible].drop_duplicates(list(first.description.settings))
    facts = run.facts(first.experiment).get(first.device, {})
    has_aes = "aes" in facts.get("crypto_instructions", ())
    most_cores = max((it.axis_level for it in settings if not (it.masked and has_aes)), default=0)
    return len(tried) == len(settings) and most_cores >= (facts.get("cores") or 1)
