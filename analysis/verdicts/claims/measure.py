"""The numbers that a run gives for one part of a claim."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from analysis.verdicts import ratios
from analysis.verdicts.cells import Cell, alike, spell
from analysis.verdicts.claims.model import Other, Part, Selection
from analysis.verdicts.ratios import Estimate
from experiments.registry import describe

#: Each percentile with the fewest repetitions in which anything can lie beyond it.
PERCENTILES = {"p95": (0.95, 20), "p99": (0.99, 100)}
_RESAMPLES = 2000

#: The cell that a part is about, and the one it is held against, if any.
Case = tuple[Cell, ...]


@dataclass(frozen=True)
class Selected:
    cases: list[Case]
    #: The listed levels at which there is no valid result.
    missing: list[str]


def select(part: Part, cells: Sequence[Cell], nic: str) -> Selected:
    """Two sides are paired on every factor that neither `of` nor `against` names."""
    ours = [cell for cell in cells if cell.on_host or cell.device == nic]
    first, *second = (
        _as_earlier([cell for cell in ours if _fits(cell, side)], side) for side in part.sides
    )
    cases: list[Case] = [(cell,) for cell in first]
    if second:
        apart = [*part.of, *(part.against or ())]
        bases = defaultdict(list)
        for cell in second[0]:
            bases[cell.without(*apart)].append(cell)
        cases = [
            (cell, base) for cell in first for base in alike(cell, bases[cell.without(*apart)])
        ]
    cases = [case for case in cases if not np.isnan(estimate(part, case, 0.95).value)]

    missing = []
    for index, side in enumerate(part.sides):
        lists = {name: levels for name, levels in side.items() if isinstance(levels, list)}
        found = {tuple(_level(case[index], name) for name in lists) for case in cases}
        wanted = itertools.product(*lists.values())
        missing += [spell(dict(zip(lists, at, strict=True))) for at in wanted if at not in found]
    return Selected(cases, [each for each in dict.fromkeys(missing) if each])


def _as_earlier(cells: list[Cell], side: Selection) -> list[Cell]:
    """A factor that an experiment has gained does not widen a claim that is silent on it."""
    earlier = describe(cells[0].experiment).earlier if cells else {}
    for name, level in earlier.items():
        if name not in side and level is not None:
            cells = [cell for cell in cells if cell.levels.get(name, level) == level]
    return cells


def _level(cell: Cell, name: str) -> object:
    if name in ("placement", "metric"):
        return getattr(cell, name)
    return cell.levels.get(name, cell.labels.get(name))


def _fits(cell: Cell, side: Selection) -> bool:
    for name, choice in side.items():
        level = _level(cell, name)
        if isinstance(choice, Other):
            if level in (choice.but, None):
                return False
        elif level not in (choice if isinstance(choice, list) else [choice]):
            return False
    return True


def too_few(part: Part, case: Case) -> bool:
    """Whether a percentile is asked of so few repetitions that it is only their maximum."""
    fewest = PERCENTILES[part.statistic][1] if part.statistic in PERCENTILES else 1
    return any(cell.sample.n < fewest for cell in case)


def estimate(part: Part, case: Case, confidence: float) -> Estimate:
    samples = [cell.sample for cell in case]
    if part.statistic in PERCENTILES:
        found = _of_percentiles(part, case, confidence)
    elif len(case) == 1:
        found = ratios.mean(samples[0], confidence, signed=min(case[0].values) < 0)
    else:
        compare = ratios.difference if part.compare == "difference" else ratios.ratio
        found = compare(samples[0], samples[1], confidence)
    if len(case) == 2 and part.compare == "increase":
        return Estimate(found.value - 1, found.low - 1, found.high - 1)
    if len(case) == 2 and part.compare == "reduction":
        return Estimate(1 - found.value, 1 - found.high, 1 - found.low)
    return found


def _of_percentiles(part: Part, case: Case, confidence: float) -> Estimate:
    found = _resampled(part.statistic, part.compare, case)
    if too_few(part, case):
        return Estimate(float(found[0]))
    low, high = np.quantile(found[1:], [(1 - confidence) / 2, (1 + confidence) / 2])
    return Estimate(float(found[0]), float(low), float(high))


@functools.lru_cache(maxsize=64)
def _resampled(statistic: str, compare: str, case: Case) -> NDArray[np.float64]:
    """The value, and then a bootstrap with a fixed seed, so that the table is the same each time."""
    generator = np.random.default_rng(0)
    sides = []
    for cell in case:
        drawn = generator.choice(cell.values, (_RESAMPLES, len(cell.values)))
        rows = np.vstack([cell.values, drawn])
        sides.append(np.quantile(rows, PERCENTILES[statistic][0], axis=1))
    found = sides[0]
    if len(case) == 2 and compare == "difference":
        found = found - sides[1]
    elif len(case) == 2:
        found = found / np.where(sides[1] > 0, sides[1], np.nan)
    return np.asarray(found)
