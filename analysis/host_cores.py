"""How many of the host's cores a whole card equals.

It is the card's best mean, over its cores, instructions, accelerators and jobs, divided by the mean
of one software process on the host with its crypto instructions. For RSA that is the signing rate.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from analysis import pairing, results
from analysis.results import SERVER, SOFTWARE, Result
from analysis.statistics import intervals
from analysis.statistics.intervals import Estimate
from experiments.reading import CoreCount
from experiments.registry import describe

if TYPE_CHECKING:
    from analysis.run import Run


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


def count(run: "Run") -> Iterator[HostCores]:
    """Yield the count for each NIC and workload of the experiments that declare `CoreCount`."""
    for experiment in run.experiments:
        if not (declared := describe(experiment).declared(CoreCount)):
            continue
        own = results.load(run, experiment)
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
