"""Which workloads have a comparison that the results so far leave open."""

import math
import statistics
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from analysis.verdicts import comparisons
from analysis.verdicts.ratios import Sample
from experiments.reading import Goal
from experiments.registry import describe

if TYPE_CHECKING:
    from nicbench.engine.schedule import Cell

#: The table's size is not known until every experiment has run. A guess that is too large costs a
#: block or so; one that is too small would stop at comparisons that the table then leaves open.
TABLE_ROWS = 100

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


@dataclass(frozen=True)
class Open:
    workload: int
    #: The sides seem to differ by more than the margin.
    apart: bool
    more_blocks: float


def find(workloads: Sequence[Sequence["Cell"]], margin: float, planned: int) -> list[Open]:
    """Each of `workloads` has the cells of all its settings and sites."""
    pools: dict[tuple[object, _Aim], list[tuple[int, list[_Side], list[_Side]]]] = defaultdict(list)
    goals = describe(workloads[0][0].point.experiment).goals
    for place, cells in enumerate(workloads):
        sides = _sides(cells, goals)
        for (site, aim, series), ours in sides.items():
            if site[0] != "host" and (theirs := sides.get((("host", "server"), aim, series))):
                pools[site, aim].append((place, ours, theirs))
    level = comparisons.ALPHA / max(TABLE_ROWS, sum(map(len, pools.values())))
    found = []
    for (_, (_, sign, _)), pool in pools.items():
        compared = comparisons.compare([each[1:] for each in pool], sign, planned)
        found += [
            Open(place, abs(each.gain.value) > math.log(margin), each.more_blocks(level, margin))
            for (place, *_), each in zip(pool, compared, strict=True)
            if not (each.settled(level, margin) or (each.gain.value == 0 and each.gain.linear))
        ]
    return found


def _sides(cells: Sequence["Cell"], goals: Sequence[Goal]) -> dict[_Key, list[_Side]]:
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
            for goal in goals:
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
