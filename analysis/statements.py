"""What the comparisons of one workload and goal show, along the workload's sizes or loads."""

import itertools
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from analysis import naming, text
from analysis.comparisons import Comparison
from analysis.pairing import grouped
from analysis.results import spell
from analysis.run import Run
from analysis.text import Text
from analysis.verdicts import DEPENDS, UNCLEAR

SAY = text.template("answer")


@dataclass(frozen=True)
class Series:
    """The comparisons of one workload and goal, in the order of their levels on the axis."""

    #: The experiment's title, and the workload in words.
    topic: str
    workload: str
    comparisons: Sequence[Comparison]

    @property
    def goal(self) -> str:
        return self.comparisons[0].result.goal_name


@dataclass(frozen=True)
class LevelRange:
    """Neighbouring levels of an axis that share a verdict."""

    verdict: str
    #: Such as `from 1 KiB up`. It is empty if the verdict holds at every level that was compared.
    where: Text
    comparisons: Sequence[Comparison]
    #: The workload of the first comparison, in words.
    workload: str

    @property
    def leads(self) -> list[float]:
        """The factors by which the winner is ahead, from the least to the greatest."""
        ratios = (each.ratio.value for each in self.comparisons)
        return sorted(max(ratio, 1 / ratio) if ratio > 0 else math.inf for ratio in ratios)

    @property
    def greatest_lead(self) -> float:
        return self.leads[-1]

    @property
    def is_lower_bound(self) -> bool:
        """Whether the winner was held back, so that its true lead may be greater."""
        return any(
            each.result.is_lower_bound or each.reference.is_lower_bound for each in self.comparisons
        )


@dataclass(frozen=True, eq=False)
class Statement:
    """The verdicts on one goal in one scope, for one or several workloads of one experiment."""

    topic: str
    workloads: Sequence[str]
    ranges: Sequence[LevelRange]

    @property
    def comparisons(self) -> list[Comparison]:
        return [each for levels in self.ranges for each in levels.comparisons]

    @property
    def goal(self) -> str:
        return self.comparisons[0].result.goal_name

    @property
    def verdict(self) -> str:
        verdicts = {levels.verdict for levels in self.ranges}
        return DEPENDS if len(verdicts) > 1 else verdicts.pop()

    @property
    def scope(self) -> str:
        return self.comparisons[0].scope

    @property
    def shape(self) -> Hashable:
        """What statements must share to be said as one. Leads under 2, under 4 and beyond differ."""
        ranges = [(it.verdict, it.where, min(it.greatest_lead, 4) // 2) for it in self.ranges]
        return self.goal, self.scope, *ranges


def all_series(run: Run, best: Sequence[Comparison]) -> list[Series]:
    """Group the comparisons of best.csv by their device, workload and goal."""

    def key(comparison: Comparison) -> Hashable:
        point = comparison.point
        goal = comparison.result.goal_name
        return comparison.subject, goal, point.metric, spell(point.series_levels)

    found = []
    for experiment, own in grouped(best, lambda each: each.result.experiment).items():
        topic = naming.title(run, experiment)
        workloads = dict(zip(own, naming.workloads([each.point for each in own]), strict=True))
        for neighbours in grouped(own, key).values():
            ordered = along_axis(neighbours)
            found.append(Series(topic, workloads[ordered[0]], ordered))
    return found


def along_axis(comparisons: Iterable[Comparison]) -> list[Comparison]:
    return sorted(comparisons, key=lambda each: each.point.axis_level if each.point.axis else 0)


def of_series(series: Series) -> list[Statement]:
    """Return a statement for each scope in which a series has a verdict."""
    ranges = []
    all_levels = series.comparisons
    for (verdict, _), group in itertools.groupby(
        all_levels, lambda each: (each.verdict, each.scope)
    ):
        if verdict != UNCLEAR:
            own = list(group)
            ranges.append(LevelRange(verdict, _where(own, all_levels), own, series.workload))
    by_scope = grouped(ranges, lambda levels: levels.comparisons[0].scope)
    return [Statement(series.topic, [series.workload], own) for own in by_scope.values()]


def merged(alike: Sequence[Statement]) -> Statement:
    """Return one statement for several that have the same `shape`."""
    ranges = [
        replace(same[0], comparisons=[each for levels in same for each in levels.comparisons])
        for same in zip(*(statement.ranges for statement in alike), strict=True)
    ]
    return Statement(alike[0].topic, [name for each in alike for name in each.workloads], ranges)


def _where(own: Sequence[Comparison], all_levels: Sequence[Comparison]) -> Text:
    if not own[0].point.axis or len(own) == len(all_levels) > 1:
        return Text()
    first, last = naming.axis_level(own[0].point), naming.axis_level(own[-1].point)
    return SAY.where(
        own[0].point.axis, first, last, own[0] is all_levels[0], own[-1] is all_levels[-1]
    )
