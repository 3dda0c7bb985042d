"""How much each result has changed, and whether that is a regression."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from analysis.compare.pairs import Pairing
from analysis.verdicts.cells import Cell
from analysis.verdicts.ratios import Sample, difference, ratio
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
    note: str = ""
    #: `point` as types. It is no column.
    levels: Mapping[str, Level] = field(default_factory=dict, compare=False)

    @property
    def testable(self) -> bool:
        return self.verdict != "single run"


def judged(pairings: Sequence[Pairing], threshold: float) -> list[Change]:
    """Of a hundred 95% intervals some miss by chance, so a regression must pass Bonferroni's."""
    tests = sum(min(new.sample.n, old.sample.n) > 1 for each in pairings for new, old in each.cells)
    confidence = 1 - ALPHA / max(tests, 1)
    changes = []
    for pairing in pairings:
        changes += [_change(pairing, *pair, confidence, threshold) for pair in pairing.cells]
        changes += [
            Change(**_identity(pairing, old, old), verdict="lost", regression=True, note=reason)
            for old, reason in pairing.lost
        ]
    return changes


def _identity(pairing: Pairing, new: Cell, old: Cell) -> dict[str, Any]:
    return {
        "run": pairing.new.name,
        "baseline": pairing.base.name,
        "baseline_device": old.device,
        "baseline_n": old.sample.n,
        "baseline_mean": old.sample.mean,
        "goal": old.goal.name if old.goal else "",
        "levels": new.said,
        **{
            name: getattr(new, name)
            for name in ("device", "experiment", "placement", "point", "metric", "unit")
        },
    }


def _change(pairing: Pairing, new: Cell, old: Cell, confidence: float, threshold: float) -> Change:
    identity = _identity(pairing, new, old)
    less_is_better = old.sign < 0
    own, joint = ratio(new.sample, old.sample), ratio(new.sample, old.sample, confidence)
    large = abs(new.sample.mean - old.sample.mean) >= threshold * old.sample.mean
    return Change(
        **identity,
        n=new.sample.n,
        mean=new.sample.mean,
        ratio=own.value,
        low=own.low,
        high=own.high,
        joint_low=joint.low,
        joint_high=joint.high,
        verdict=_verdict(new.sample, old.sample, less_is_better),
        regression=large
        and _verdict(new.sample, old.sample, less_is_better, confidence) == "worse",
    )


def _verdict(new: Sample, old: Sample, less_is_better: bool, confidence: float = 0.95) -> Verdict:
    if min(new.n, old.n) < 2:
        return "single run"
    estimate, equal = ratio(new, old, confidence), 1
    if not estimate.has_interval:  # One side is zero.
        estimate, equal = difference(new, old, confidence), 0
    if estimate.low <= equal <= estimate.high:
        return "no clear difference"
    return "better" if (estimate.high < equal) == less_is_better else "worse"
