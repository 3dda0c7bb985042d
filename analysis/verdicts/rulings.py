"""All of a run's questions answered together, with one error rate for each NIC's table."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.verdicts import comparisons, fairness
from analysis.verdicts.answers import UNCLEAR
from analysis.verdicts.baselines import Question
from analysis.verdicts.cells import Cell
from analysis.verdicts.comparisons import ALPHA, ASSUMED_NOISE, Comparison
from analysis.verdicts.fairness import Bar

#: Sides that are shown to lie within this factor are equivalent, unless the user sets another.
EQUIVALENT = 1.25
#: The fewest degrees of freedom from which repetitions show how noisy a single run may be.
_TELLING = 8


@dataclass(frozen=True)
class Ruling:
    question: Question
    comparison: Comparison
    #: The p-value that holds for the whole table.
    chance: float
    #: The p-value that it would need, of its own, to be decided.
    level: float
    margin: float
    bar: Bar | None

    @property
    def decided(self) -> bool:
        return self.chance <= ALPHA and self.comparison.large and not self.bar

    @property
    def equivalent(self) -> bool:
        sides = (self.question.cell, self.question.base)
        doubt = any(fairness.at_least(each) or fairness.gains_by_dropping(each) for each in sides)
        return not (self.bar or doubt) and self.comparison.within(self.margin)

    @property
    def open(self) -> bool:
        """Whether more repetitions could tell more."""
        return not (self.decided or self.equivalent or self.bar)

    def answer(self, better: str, worse: str) -> str:
        if not self.decided:
            return UNCLEAR
        return better if self.comparison.gain.value > 0 else worse


Rulings = Mapping[Question, Ruling]


def rule(
    questions: Iterable[Question],
    cells: Sequence[Cell],
    margin: float = EQUIVALENT,
    planned: Mapping[str, float] | None = None,
) -> Rulings:
    """`cells` show the run's noise. `planned` is each experiment's least number of repetitions."""
    tables: dict[object, list[Question]] = defaultdict(list)
    found = _compared(dict.fromkeys(questions), cells, planned or {})
    rulings = {}
    for question, comparison in found.items():
        if bar := fairness.void(question.cell, question.base):
            rulings[question] = Ruling(question, comparison, math.nan, 0.0, margin, bar)
        else:
            tables[question.cell.device, question.cell.control].append(question)
    for table in tables.values():
        chances = comparisons.holm([found[question].chance for question in table])
        level = ALPHA / max(1, sum(chance > ALPHA for chance in chances))
        for question, chance in zip(table, chances, strict=True):
            sides = [question.cell, question.base][:: 1 if found[question].gain.value > 0 else -1]
            bar = fairness.barred(*sides)
            rulings[question] = Ruling(question, found[question], chance, level, margin, bar)
    return rulings


def _compared(
    questions: Iterable[Question], cells: Sequence[Cell], planned: Mapping[str, float]
) -> dict[Question, Comparison]:
    """Comparisons borrow from those of the same goal, experiment and site."""
    pools: dict[object, list[Question]] = defaultdict(list)
    for question in questions:
        cell = question.cell
        pools[cell.experiment, _aim(cell), cell.placement, cell.device, cell.control].append(
            question
        )
    found: dict[Question, Comparison] = {}
    for pool in pools.values():
        cell = pool[0].cell
        compared = comparisons.compare(
            [(question.ours, question.theirs) for question in pool],
            cell.sign,
            planned.get(cell.experiment, math.inf),
            _single_noise(cell, cells),
        )
        found.update(zip(pool, compared, strict=True))
    return found


def _aim(cell: Cell) -> object:
    return (cell.goal.name, cell.sign, *cell.goal.where.items()) if cell.goal else None


def _single_noise(cell: Cell, cells: Sequence[Cell]) -> float:
    """The worst noise of its experiment; failing that, what nine in ten of the run's points have."""
    repeated = [each for each in cells if each.sample.n > 1 and each.sample.mean > 0]
    own = [each for each in repeated if each.experiment == cell.experiment]
    worst = max((each.sample.sd / each.sample.mean for each in own), default=0.0)
    if sum(each.sample.n - 1 for each in own) >= _TELLING:
        return worst
    if sum(each.sample.n - 1 for each in repeated) < _TELLING:
        return max(worst, ASSUMED_NOISE)
    usual = np.quantile([each.sample.sd / each.sample.mean for each in repeated], 0.9)
    return max(worst, float(usual))
