"""How much each result has changed, and whether that is a regression."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from analysis.caveats import CaveatIndex
from analysis.compare.runs import Match
from analysis.results import Result, spell
from analysis.statistics.intervals import CONFIDENCE, difference, ratio
from store.records import Level

#: The chance of any false regression in a whole comparison.
ALPHA = 0.05

Verdict = Literal["better", "worse", "no clear difference", "single run", "lost"]


@dataclass(frozen=True, kw_only=True)
class Change:
    """A row of comparison.csv. The ratio is the run's mean over the baseline's."""

    run: str
    device: str
    baseline: str
    baseline_device: str
    experiment: str
    placement: str
    point: str
    goal: str
    metric: str
    unit: str
    n: int = 0
    mean: float = math.nan
    baseline_n: int
    baseline_mean: float
    ratio: float = math.nan
    low: float = math.nan
    high: float = math.nan
    #: The interval that holds for all rows at once.
    joint_low: float = math.nan
    joint_high: float = math.nan
    verdict: Verdict
    regression: bool
    #: The id of the caveat that could reverse the change, which then has no verdict.
    withheld: str = ""
    note: str = ""
    #: The levels that `point` spells out. They are no column.
    levels: Mapping[str, Level] = field(default_factory=dict)

    @property
    def testable(self) -> bool:
        return self.verdict != "single run" and not self.withheld


def changes(matches: Sequence[Match], caveats: CaveatIndex, threshold: float) -> list[Change]:
    """Return a change for each pair of results, and for each result that was lost.

    Of a hundred 95% intervals some miss by chance, so a regression must pass Bonferroni's.
    """
    pairs = [pair for match in matches for pair in match.results]
    tests = sum(min(new.sample.n, old.sample.n) > 1 for new, old in pairs)
    joint_confidence = 1 - ALPHA / max(tests, 1)
    found = []
    for match in matches:
        for new, old in match.results:
            change = _measured(match, new, old, joint_confidence, threshold)
            found.append(_unless_withheld(change, new, old, caveats))
        found += [replace(_lost(match, old, old), note=reason) for old, reason in match.lost]
    return found


def _lost(match: Match, new: Result, old: Result) -> Change:
    """Return the row of a result as it is before the later run's values are filled in."""
    levels = dict(new.without(match.new.factor, *new.implied))
    return Change(
        run=match.new.name,
        device=new.device,
        baseline=match.baseline.name,
        baseline_device=old.device,
        experiment=new.experiment,
        placement=new.placement,
        point=spell(levels),
        goal=old.goal_name,
        metric=new.metric,
        unit=new.unit,
        baseline_n=old.sample.n,
        baseline_mean=old.mean,
        verdict="lost",
        regression=True,
        levels=levels,
    )


def _measured(
    match: Match, new: Result, old: Result, joint_confidence: float, threshold: float
) -> Change:
    own, joint = ratio(new.sample, old.sample), ratio(new.sample, old.sample, joint_confidence)
    large = abs(new.mean - old.mean) >= threshold * old.mean
    return replace(
        _lost(match, new, old),
        n=new.sample.n,
        mean=new.mean,
        ratio=own.value,
        low=own.low,
        high=own.high,
        joint_low=joint.low,
        joint_high=joint.high,
        verdict=_verdict(new, old, CONFIDENCE),
        regression=large and _verdict(new, old, joint_confidence) == "worse",
    )


def _unless_withheld(change: Change, new: Result, old: Result, caveats: CaveatIndex) -> Change:
    """Take the verdict from a change that a caveat of either run could reverse, as the advice does."""
    if change.verdict == "single run":
        return change
    leader, other = (new, old) if new.sign * (new.mean - old.mean) > 0 else (old, new)
    lead = sys.float_info.max
    if change.verdict in ("better", "worse") and change.low > 0:
        lead = min(abs(math.log(change.low)), abs(math.log(change.high)))
    if not (obstacles := caveats.could_undo(leader, other, lead)):
        return change
    return replace(
        change,
        verdict="no clear difference",
        regression=False,
        withheld=obstacles[0].check,
        note=obstacles[0].text,
    )


def _verdict(new: Result, old: Result, confidence: float) -> Verdict:
    if min(new.sample.n, old.sample.n) < 2:
        return "single run"
    estimate, unchanged = ratio(new.sample, old.sample, confidence), 1
    if not estimate.has_interval:  # One side is zero.
        estimate, unchanged = difference(new.sample, old.sample, confidence), 0
    if estimate.low <= unchanged <= estimate.high:
        return "no clear difference"
    return "better" if (estimate.high < unchanged) == (old.sign < 0) else "worse"
