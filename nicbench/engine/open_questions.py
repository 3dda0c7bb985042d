"""Which workloads have a comparison that the results so far leave open."""

import math
import statistics
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from analysis.verdicts import comparisons
from analysis.verdicts.ratios import Sample
from experiments.registry import describe
from nicbench.engine.cell import Cell

#: The table's size is not known until every experiment has run. A guess that is too large costs a
#: block or so; one that is too small would stop at comparisons that the table then leaves open.
TABLE_ROWS = 100
#: More would tell little more about the noise, and make the pause between trials grow with the run.
_LENDERS = 24

#: A goal: its name, its sign, and where it applies.
_Aim = tuple[str, int, str]
_Key = tuple[tuple[str, str], _Aim, str]


@dataclass(frozen=True, eq=False)
class _Side:
    sample: Sample
    logs: Mapping[Hashable, float]

    @classmethod
    def of(cls, values: Mapping[int, float]) -> "_Side":
        mean = statistics.fmean(values.values())
        count = len(values)
        spread = math.dist(list(values.values()), [mean] * count) / math.sqrt(max(count - 1, 1))
        positive = min(values.values()) > 0
        logs: dict[Hashable, float] = {r: math.log(v) for r, v in values.items() if positive}
        return cls(Sample(count, mean, spread), logs)


class Questions:
    """Each of `workloads` has the cells of all its settings and sites, and is known by its place."""

    def __init__(
        self, workloads: Sequence[Sequence[Cell]], margin: float, planned: int, cap: int
    ) -> None:
        self._workloads = workloads
        self._margin = margin
        self._planned = planned
        self._level = comparisons.ALPHA / max(TABLE_ROWS, sum(map(len, workloads)))
        #: Whether the sides seem to lie within the margin, and the p-value of their being equal.
        self._open: dict[int, tuple[bool, float]] = {}
        below_cap = [at for at, own in enumerate(workloads) if len(own[0].done) < cap]
        self._lenders = below_cap[:: max(1, len(below_cap) // _LENDERS)]
        self.review(below_cap)

    def open(self, *, seeming_equal: bool) -> list[int]:
        """The nearest to a verdict first."""
        wanted = [at for at, (close, _) in self._open.items() if seeming_equal or not close]
        return sorted(wanted, key=self._open.__getitem__)

    def review(self, measured: Sequence[int]) -> None:
        """Looks at these again, beside a fixed number of others that lend their variance."""
        pools: dict[tuple[object, _Aim], list[tuple[int, list[_Side], list[_Side]]]]
        pools = defaultdict(list)
        for place in sorted({*measured, *self._lenders}) if measured else ():
            self._open.pop(place, None)
            sides = _sides(self._workloads[place])
            for (site, aim, series), ours in sides.items():
                if site[0] != "host" and (theirs := sides.get((("host", "server"), aim, series))):
                    pools[site, aim].append((place, ours, theirs))
        for (_, (_, sign, _)), pool in pools.items():
            compared = comparisons.compare([each[1:] for each in pool], sign, self._planned)
            for (place, *_), each in zip(pool, compared, strict=True):
                both_zero = each.gain.linear and each.gain.value == 0
                if not (both_zero or each.settled(self._level, self._margin)):
                    rank = (abs(each.gain.value) <= math.log(self._margin), each.chance)
                    self._open[place] = min(rank, self._open.get(place, rank))


def _sides(cells: Sequence[Cell]) -> dict[_Key, list[_Side]]:
    """By site, goal and result, each setting's values, the best first."""
    description = describe(cells[0].point.experiment)
    mask = description.mask
    found: dict[_Key, list[tuple[bool, _Side]]] = defaultdict(list)
    for cell in cells:
        levels = cell.point.factors
        if levels.get("variant") or (
            description.baseline and description.baseline.items() <= levels.items()
        ):
            continue
        masked = mask is not None and levels.get(mask.factor) == mask.level
        for series, (metric, values) in cell.tally.values.items():
            for goal in description.goals:
                if goal.metric == metric and goal.where.items() <= levels.items():
                    site = (cell.site.placement, cell.site.device)
                    aim = (goal.name, goal.sign, str(goal.where))
                    found[site, aim, series].append((masked, _Side.of(values)))
    return {
        key: sorted(
            [side for masked, side in own if not masked] or [side for _, side in own],
            key=lambda side: -key[1][1] * side.sample.mean,
        )
        for key, own in found.items()
    }
