"""`Entry`: all that the answer says of one workload, over its goals and its sizes or loads."""

import functools
import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from analysis import naming, statements
from analysis.comparisons import CORE, DEVICE, Comparison
from analysis.pairing import grouped
from analysis.statements import Statement
from analysis.verdicts import (
    ALL_SERVED,
    DEPENDS,
    EQUIVALENT,
    NO_VERDICT,
    OFFLOAD,
    TRADE_OFF,
    WITHHELD,
)
from store.caveat import Caveat
from store.limit import OFFERED_LOAD

#: The whole card's entries stay apart unless its worth in them is within about this factor.
_ALIKE_WORTH = 1.5


@dataclass(frozen=True)
class Remainder:
    """The comparisons of an entry that have no winner for one kind of reason."""

    #: `equivalent`, `undecided` or `withheld`.
    outcome: str
    comparisons: Sequence[Comparison]
    #: Their levels on the axis in words, unless the entry has no others.
    levels: Sequence[str]

    @property
    def obstacle(self) -> Caveat | None:
        return self.comparisons[0].withheld

    @property
    def reason(self) -> tuple[str, str]:
        return _reason(self.comparisons[0])

    @property
    def by_goal(self) -> dict[str, list[Comparison]]:
        return grouped(self.comparisons, lambda each: each.result.goal_name)


@dataclass(frozen=True, eq=False)
class Entry:
    """One workload, or several of one experiment of which the same is said."""

    #: The experiment's title.
    topic: str
    workloads: Sequence[str]
    comparisons: Sequence[Comparison]
    #: The verdicts, with those on whole devices first.
    statements: Sequence[Statement]

    @property
    def experiment(self) -> str:
        return self.deciding[0].result.experiment

    @functools.cached_property
    def deciding(self) -> list[Comparison]:
        """The comparisons on which the advice rests. For each goal, whole devices outrank one core."""
        whole = {each.result.goal_name for each in self.comparisons if each.scope == DEVICE}
        return [
            each
            for each in self.comparisons
            if each.scope != CORE or each.result.goal_name not in whole
        ]

    @property
    def findings(self) -> list[Statement]:
        """The verdicts on which the advice rests."""
        return [each for each in self.statements if each.comparisons[0] in self.deciding]

    @property
    def details(self) -> list[Statement]:
        """What holds core for core, where the whole devices were compared too."""
        return [each for each in self.statements if each.comparisons[0] not in self.deciding]

    @functools.cached_property
    def remainders(self) -> list[Remainder]:
        """The deciding comparisons that have no winner, by their reason."""
        rest = [each for each in self.deciding if not each.decided]
        by_goal = grouped(rest, lambda each: (_reason(each), each.result.goal_name)).values()
        # Goals that have one reason at the same levels are said together.
        alike = grouped(by_goal, lambda own: (_reason(own[0]), tuple(_levels(own))))
        found = [
            Remainder(
                outcome,
                [each for own in goals for each in own],
                () if list(levels) == _levels(self.comparisons) else levels,
            )
            for ((outcome, _), levels), goals in alike.items()
        ]
        return sorted(found, key=lambda each: (each.outcome != EQUIVALENT, each.reason))

    @functools.cached_property
    def advice(self) -> str:
        """What to do, as one of `verdicts.ADVICE`."""
        verdicts = {each.verdict for each in self.findings}
        if len(verdicts) > 1:
            return DEPENDS if DEPENDS in verdicts else TRADE_OFF
        if verdicts:
            return verdicts.pop()
        reasons = set(map(_reason, self.deciding))
        if reasons == {(WITHHELD, ALL_SERVED)}:
            return ALL_SERVED
        return EQUIVALENT if reasons == {(EQUIVALENT, "")} else NO_VERDICT

    @functools.cached_property
    def yardsticks(self) -> list[Comparison]:
        """For each workload, the comparison of rates by which its limits and host cores are told.

        That is one with the whole card if there is any, at the greatest size or load.
        """
        rates = [each for each in self.comparisons if each.result.sign > 0 and each.result.limit]
        rates = [each for each in rates if each.is_whole_card] or rates
        by_workload = grouped(rates, lambda each: each.point.without(each.point.axis))
        return [statements.along_axis(own)[-1] for own in by_workload.values()]

    @property
    def in_host_cores(self) -> list[Comparison]:
        """Those of `yardsticks` whose work can fairly be given in host cores."""
        return [
            each
            for each in self.yardsticks
            if each.host_cores.value > 0 and each.result.placement != "host"
            # Under a set load, that would say how much was offered, and not what the card is worth.
            if each.result.limit != OFFERED_LOAD and each.result.metric != "throughput_ratio"
        ]

    @property
    def yardstick_level(self) -> str:
        """The size or load of `yardsticks` in words, if the entry has others too."""
        levels = _levels(self.yardsticks)
        return levels[0] if len(levels) == 1 and levels != _levels(self.comparisons) else ""

    @property
    def is_whole(self) -> bool:
        """Whether the card was measured with all that it can use."""
        return any(each.is_whole_card for each in self.yardsticks)

    @property
    def best_settings(self) -> tuple[set[str], set[str]]:
        """Our side's and the other side's best settings in words, where a side had a choice."""
        pairs = [each.pair for statement in self.findings for each in statement.comparisons]
        modes = self.comparisons[0].result.description.modes
        return (
            {naming.setting(pair.ours[0]) for pair in pairs if len(pair.ours) > 1 or modes},
            {naming.setting(pair.theirs[0]) for pair in pairs if len(pair.theirs) > 1 or modes},
        )

    @property
    def proof(self) -> tuple[str, str]:
        """The weakest grade of proof among its comparisons, and the accelerator that it is about."""
        return max((each.proof, each.result.accelerator) for each in self.deciding)

    @property
    def importance(self) -> tuple[bool | float, ...]:
        """The whole card comes first. Then a win of the card, any verdict, a capacity and a service."""
        leads = [levels.greatest_lead for each in self.findings for levels in each.ranges]
        return (
            self.is_whole,
            self.advice in (OFFLOAD, DEPENDS, TRADE_OFF),
            bool(self.findings),
            any(each.result.goal_name == "capacity" for each in self.deciding),
            any(each.cores_freed.is_known for each in self.deciding),
            min(9, math.log(max(leads, default=1))),
        )

    @property
    def shape(self) -> Hashable:
        """What entries must share to be said as one."""
        if (
            all(each.reason == (WITHHELD, "smoke") for each in self.remainders)
            and not self.statements
        ):
            return self.experiment
        rests = [(it.reason, *it.by_goal, *it.levels) for it in self.remainders]
        limits = [(it.result.limit, it.reference.limit) for it in self.yardsticks]
        worth = [round(math.log(it.host_cores.value, _ALIKE_WORTH)) for it in self.in_host_cores]
        return (
            (self.experiment, self.yardstick_level, *rests),
            tuple(each.shape for each in self.statements),
            (*limits, *worth) if self.is_whole else None,
        )


def merged(entries: Iterable[Entry]) -> list[Entry]:
    """Make one entry of those that say the same of several workloads."""
    found = []
    for alike in grouped(entries, lambda each: each.shape).values():
        same = zip(*(each.statements for each in alike), strict=True)
        found.append(
            Entry(
                alike[0].topic,
                [name for each in alike for name in each.workloads],
                [comparison for each in alike for comparison in each.comparisons],
                [statements.merged(own) for own in same],
            )
        )
    return found


def _reason(comparison: Comparison) -> tuple[str, str]:
    return comparison.outcome, comparison.withheld.check if comparison.withheld else ""


def _levels(comparisons: Iterable[Comparison]) -> list[str]:
    """Return the distinct levels of these comparisons on their axis, in words and in order."""
    on_axis = statements.along_axis(each for each in comparisons if each.point.axis)
    return list(dict.fromkeys(naming.axis_level(each.point) for each in on_axis))
