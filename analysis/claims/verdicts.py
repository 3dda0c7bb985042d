"""Whether each published claim holds on a run, for each NIC."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from analysis import naming
from analysis.caveats import CaveatIndex, checks
from analysis.claims import estimates
from analysis.claims.estimates import Case
from analysis.claims.model import Claim, Part, Study
from analysis.results import SERVER, Result
from analysis.run import Run
from analysis.statistics import intervals
from analysis.statistics.intervals import UNKNOWN, Estimate
from analysis.text import Number
from analysis.verdicts import DIFFERS, HOLDS, INCONCLUSIVE, NOT_MEASURED
from experiments.registry import describe
from store.caveat import Caveat

_WORST_FIRST = (DIFFERS, INCONCLUSIVE, HOLDS)


@dataclass(frozen=True)
class PartVerdict:
    part: Part
    verdict: str
    #: That of the case which decides it.
    estimate: Estimate = UNKNOWN
    results: Sequence[Result] = ()
    #: The one value, or the extremes, each with the levels that tell it from the other cases.
    shown: Sequence[tuple[Number, str]] = ()
    #: The listed levels that have no valid result.
    missing: Sequence[str] = ()
    #: How many repetitions its percentile needs, if it has fewer.
    repetitions_needed: int = 0


@dataclass(frozen=True)
class ClaimVerdict:
    study: str
    claim: Claim
    device: str
    parts: Sequence[PartVerdict]
    #: The results that it rests on, and the kinds of caveat on them.
    results: Sequence[Result]
    checks: Sequence[str]
    #: Whether the run is an import of the study's own data.
    on_own_data: bool

    @property
    def verdict(self) -> str:
        verdicts = {each.verdict for each in self.parts}
        if DIFFERS in verdicts:
            return DIFFERS
        return INCONCLUSIVE if len(verdicts) > 1 else verdicts.pop()

    @property
    def part(self) -> Part:
        """The first part, which gives the claim its numbers."""
        return self.parts[0].part

    @property
    def estimate(self) -> Estimate:
        return self.parts[0].estimate.rounded()

    @property
    def single_run(self) -> bool:
        return any(result.sample.n < 2 for result in self.results)


def judge(
    studies: Sequence[Study],
    run: Run,
    results: Mapping[str, Sequence[Result]],
    caveats: Sequence[Caveat],
) -> list[ClaimVerdict]:
    """Judge the main study's claims, and those about the run's other experiments.

    Without a NIC, the verdicts are the server's, since some claims are about it alone.
    """

    def is_main(part: Part) -> bool:
        return describe(part.experiment).group == "main"

    claims = [
        (study.study, claim)
        for study in studies
        for claim in study.claims
        if any(part.experiment in results or is_main(part) for part in claim.parts)
    ]
    claims.sort(key=lambda each: not is_main(each[1].parts[0]))
    index, imported = CaveatIndex(caveats), (run.manifest.imported or {}).get("study")
    verdicts = []
    for device in sorted(run.devices("nic")) or [SERVER]:
        for study, claim in claims:
            parts = [
                judge_part(part, results.get(part.experiment, ()), device) for part in claim.parts
            ]
            used = [result for part in parts for result in part.results]
            flags = checks(index.on(*used))
            verdicts.append(
                ClaimVerdict(study, claim, device, parts, used, flags, study == imported)
            )
    return verdicts


def judge_part(part: Part, results: Sequence[Result], nic: str) -> PartVerdict:
    """Judge one number of a claim on the results of the server and of one NIC."""
    if part.or_metric and all(result.metric != part.metric for result in results):
        part = part.model_copy(update={"metric": part.or_metric})
    cases = estimates.cases(part, results, nic)
    if not cases:
        return PartVerdict(part, NOT_MEASURED)
    missing = estimates.missing_levels(part, cases)
    deciding, verdict = _deciding_extreme(part, cases, complete=not missing)
    values = [estimates.estimate(part, case) for case in cases]
    needed = max(estimates.repetitions_needed(part, case) for case in cases)
    return PartVerdict(
        part,
        INCONCLUSIVE if needed else verdict,
        deciding if all(each.has_interval for each in values) else Estimate(deciding.value),
        [result for case in cases for result in case],
        _shown(part, cases, values),
        missing,
        needed,
    )


def _deciding_extreme(part: Part, cases: Sequence[Case], *, complete: bool) -> tuple[Estimate, str]:
    """Return the least or the greatest case, whichever decides the part, and its verdict."""
    least, greatest = intervals.extremes(cases, functools.partial(estimates.estimate, part))
    # A level that was not measured could lie anywhere.
    at_least = least, _verdict(part, least.low if complete else -math.inf, least.high)
    at_greatest = greatest, _verdict(part, greatest.low, greatest.high if complete else math.inf)
    if part.take != "every":
        return at_least if part.take == "min" else at_greatest
    floor, ceiling = part.accepted
    nearer, farther = at_greatest, at_least
    if least.value - floor < ceiling - greatest.value:
        nearer, farther = at_least, at_greatest
    if part.about is None:
        return nearer
    return min(nearer, farther, key=lambda end: _WORST_FIRST.index(end[1]))


def _verdict(part: Part, low: float, high: float) -> str:
    floor, ceiling = part.accepted
    if (floor < low or math.isinf(floor)) and (high < ceiling or math.isinf(ceiling)):
        return HOLDS
    return DIFFERS if high <= floor or low >= ceiling else INCONCLUSIVE


def _shown(
    part: Part, cases: Sequence[Case], values: Sequence[Estimate]
) -> list[tuple[Number, str]]:
    ordered = sorted(zip(values, cases, strict=True), key=lambda each: each[0].value)
    ends = {"min": ordered[:1], "max": ordered[-1:], "every": [ordered[0], ordered[-1]]}[part.take]
    return [
        (Number(part.written(value.value)), _distinguishing_levels(case, cases))
        for value, case in (ends if len(cases) > 1 else ordered)
    ]


def _distinguishing_levels(case: Case, cases: Sequence[Case]) -> str:
    """Return the levels that set a case apart. A factor that varies on both sides gets both."""
    found: dict[str, dict[str, None]] = {}
    for index, result in enumerate(case):
        for name, level in result.levels.items():
            if any(other[index].levels.get(name) != level for other in cases):
                found.setdefault(name, {})[naming.phrase(result.experiment, name, level)] = None
    return ", ".join(" against ".join(phrases) for phrases in found.values())
