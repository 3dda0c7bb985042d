"""The numbers that a run gives for one part of a claim."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from analysis import naming, pairing
from analysis.claims.model import Other, Part, Selection
from analysis.results import Result
from analysis.statistics import intervals
from analysis.statistics.intervals import CONFIDENCE, Estimate

#: For each percentile, its share and the fewest repetitions in which anything can lie beyond it.
_PERCENTILES = {"p95": (0.95, 20), "p99": (0.99, 100)}
_RESAMPLES = 2000

#: The result that a part is about, followed by the one that it is held against, if any.
Case = tuple[Result, ...]


def cases(part: Part, results: Sequence[Result], nic: str) -> list[Case]:
    """Return the cases that a part covers. Two sides are paired on the factors that neither names."""
    own = [result for result in results if result.on_host or result.device == nic]
    first, *second = ([result for result in own if _fits(result, side)] for side in part.sides)
    found: list[Case] = [(result,) for result in first]
    if second:
        named = [*part.of, *(part.against or ())]
        found = list(pairing.matches(first, second[0], lambda result: result.without(*named)))
    return [case for case in found if estimate(part, case).is_known]


def missing_levels(part: Part, found: Sequence[Case]) -> list[str]:
    """Return the levels that the part lists, and that none of its cases has."""
    missing = []
    for index, side in enumerate(part.sides):
        lists = {name: levels for name, levels in side.items() if isinstance(levels, list)}
        measured = {tuple(_level(case[index], name) for name in lists) for case in found}
        for levels in itertools.product(*lists.values()):
            if levels and levels not in measured:
                missing.append(naming.point(part.experiment, dict(zip(lists, levels, strict=True))))
    return list(dict.fromkeys(missing))


def _level(result: Result, name: str) -> object:
    if name in ("placement", "metric"):
        return getattr(result, name)
    return result.levels.get(name, result.labels.get(name))


def _fits(result: Result, side: Selection) -> bool:
    for name, choice in side.items():
        level = _level(result, name)
        if isinstance(choice, Other):
            if level in (choice.but, None):
                return False
        elif level not in (choice if isinstance(choice, list) else [choice]):
            return False
    # A claim that is silent on how the work is shared is about a device that works alone.
    sharing = result.description.sharing
    if sharing in result.levels and sharing not in side:
        return False
    # A claim that is silent on a factor with a usual level is about that level.
    return all(
        result.levels.get(name, usual) == usual
        for name, usual in result.description.earlier.items()
        if name not in side and usual is not None
    )


def repetitions_needed(part: Part, case: Case) -> int:
    """Return how many a percentile needs, if the case has so few that it is only their maximum."""
    fewest = _PERCENTILES[part.statistic][1] if part.statistic in _PERCENTILES else 1
    return fewest if any(result.sample.n < fewest for result in case) else 0


def estimate(part: Part, case: Case, confidence: float = CONFIDENCE) -> Estimate:
    if part.statistic in _PERCENTILES:
        found = _percentile(part, case, confidence)
    elif len(case) == 1:
        found = case[0].interval(confidence)
    else:
        compare = intervals.difference if part.compare == "difference" else intervals.ratio
        found = compare(case[0].sample, case[1].sample, confidence)
    if len(case) == 2 and part.compare == "increase":
        return found.map(lambda ratio: ratio - 1)
    if len(case) == 2 and part.compare == "reduction":
        return Estimate(1 - found.value, 1 - found.high, 1 - found.low)
    return found


def _percentile(part: Part, case: Case, confidence: float) -> Estimate:
    found = _bootstrap(part.statistic, part.compare, case)
    if repetitions_needed(part, case):
        return Estimate(float(found[0]))
    low, high = np.quantile(found[1:], [(1 - confidence) / 2, (1 + confidence) / 2])
    return Estimate(float(found[0]), float(low), float(high))


@functools.lru_cache(maxsize=64)
def _bootstrap(statistic: str, compare: str, case: Case) -> NDArray[np.float64]:
    """Return the value, followed by its resamples. The seed is fixed, so the table never varies."""
    generator = np.random.default_rng(0)
    sides = []
    for result in case:
        drawn = generator.choice(result.values, (_RESAMPLES, len(result.values)))
        rows = np.vstack([result.values, drawn])
        sides.append(np.quantile(rows, _PERCENTILES[statistic][0], axis=1))
    if len(case) == 1:
        return np.asarray(sides[0])
    if compare == "difference":
        return np.asarray(sides[0] - sides[1])
    return np.asarray(sides[0] / np.where(sides[1] > 0, sides[1], np.nan))
