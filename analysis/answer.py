"""The answer: the comparisons of best.csv, grouped into the statements that a reader is given.

templates/answer.j2 puts them into sentences, which the terminal, the report and the paper all use.
"""

import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from analysis import naming, text
from analysis.comparisons import Comparison
from analysis.pairing import grouped
from analysis.results import SERVER, Label, spell
from analysis.run import Run
from analysis.text import Text
from analysis.verdicts import DEPENDS, HEADINGS, KEEP, OFFLOAD
from store.caveat import Caveat

SAY = text.template("answer")
_PLACEMENTS = ("nic", "split", "host")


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


@dataclass(frozen=True, eq=False)
class Statement:
    """What holds for one goal, on one or several workloads of one experiment."""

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
    def weighty_caveats(self) -> list[Caveat]:
        return [caveat for each in self.comparisons for caveat in each.weighty_caveats]

    @property
    def best_settings(self) -> tuple[set[str], set[str]]:
        """The card's and the host's best settings in words, where a side had a choice."""
        on_nic = [each.pair for each in self.comparisons if each.result.placement != "host"]
        modes = self.comparisons[0].result.description.modes
        return (
            {naming.setting(pair.ours[0]) for pair in on_nic if len(pair.ours) > 1 or modes},
            {naming.setting(pair.theirs[0]) for pair in on_nic if len(pair.theirs) > 1 or modes},
        )

    @property
    def proof(self) -> tuple[str, str]:
        """The first grade of proof among its comparisons, and the accelerator that it is about."""
        return min((each.proof, each.result.accelerator) for each in self.comparisons)

    @property
    def importance(self) -> tuple[bool, bool, bool, bool, float]:
        """Sure findings come first. Then a capacity, then a whole service, then the larger lead."""
        first = self.comparisons[0]
        lead = min(9, math.log(max(levels.leads[-1] for levels in self.ranges)))
        whole_service = first.cores_freed.is_known
        sure = not self.weighty_caveats
        return sure, not first.single_run, self.goal == "capacity", whole_service, lead


@dataclass(frozen=True)
class Answer:
    """The answer for one card in one placement, or for one of the host's own accelerators."""

    subject: str
    series: Sequence[Series]
    #: The most important first.
    statements: Sequence[Statement]

    @property
    def comparisons(self) -> list[Comparison]:
        return [each for series in self.series for each in series.comparisons]

    def saying(self, verdict: str) -> list[Statement]:
        return [statement for statement in self.statements if statement.verdict == verdict]

    @property
    def statements_by_heading(self) -> list[Statement]:
        return [statement for verdict in HEADINGS for statement in self.saying(verdict)]

    def topics_with(self, outcome: str) -> list[str]:
        """Return the topic of each comparison that has this outcome."""
        return [s.topic for s in self.series for each in s.comparisons if each.outcome == outcome]


def context(run: Run, label: Label = str) -> list[Text]:
    """Return the answer's first sentences: what was measured, and on what kind of testbed."""

    def named(host: str) -> Text:
        return SAY.device(label(host), naming.product(run, host))

    cards = [named(card) for card in run.devices("nic")]
    host = named(SERVER) if SERVER in run.manifest.devices else ""
    return [SAY.devices(cards, host), SAY.testbed(run)]


def answers(run: Run, best: Sequence[Comparison]) -> list[Answer]:
    """Return an answer for each card, then for each as a gateway, then for the host's accelerators."""
    devices = run.devices("nic", "server")

    def order(series: Series) -> tuple[int, int]:
        result = series.comparisons[0].result
        return _PLACEMENTS.index(result.placement), devices.index(result.device)

    # The host's best accelerator may change along the axis, so one series can serve several answers.
    own_series: dict[str, list[Series]] = {}
    own_statements: dict[str, list[Statement]] = {}
    for series in sorted(_series(run, best), key=order):
        for subject, own in grouped(series.comparisons, _subject).items():
            own_series.setdefault(subject, []).append(replace(series, comparisons=own))
            statements = own_statements.setdefault(subject, [])
            if ranges := _ranges(series, subject):
                statements.append(Statement(series.topic, [series.workload], ranges))
    return [
        Answer(subject, own, _by_importance(_merged(own_statements[subject])))
        for subject, own in own_series.items()
    ]


def _subject(comparison: Comparison) -> str:
    return str(SAY.subject(comparison.result))


def _series(run: Run, best: Sequence[Comparison]) -> list[Series]:
    def key(comparison: Comparison) -> Hashable:
        point = comparison.point
        return point.site, comparison.result.goal_name, point.metric, spell(point.series_levels)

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


def _ranges(series: Series, subject: str) -> list[LevelRange]:
    ranges = []
    all_levels = series.comparisons
    for (whose, outcome), group in itertools.groupby(
        all_levels, lambda each: (_subject(each), each.outcome)
    ):
        if whose == subject and outcome in (OFFLOAD, KEEP):
            own = list(group)
            ranges.append(LevelRange(outcome, _where(own, all_levels), own, series.workload))
    return ranges


def _where(own: Sequence[Comparison], all_levels: Sequence[Comparison]) -> Text:
    if not own[0].point.axis or len(own) == len(all_levels) > 1:
        return Text()
    first, last = naming.axis_level(own[0].point), naming.axis_level(own[-1].point)
    return SAY.where(first, last, own[0] is all_levels[0], own[-1] is all_levels[-1])


def _merged(statements: Iterable[Statement]) -> list[Statement]:
    """Make one statement of those that say the same of several workloads."""

    def key(statement: Statement) -> Hashable:
        # Leads under 2, under 4 and beyond are far enough apart for sentences of their own.
        shape = [(it.verdict, it.where, min(it.leads[-1], 4) // 2) for it in statement.ranges]
        return statement.comparisons[0].result.experiment, statement.goal, *shape

    merged = []
    for alike in grouped(statements, key).values():
        ranges = [
            replace(same[0], comparisons=[each for levels in same for each in levels.comparisons])
            for same in zip(*(statement.ranges for statement in alike), strict=True)
        ]
        merged.append(Statement(alike[0].topic, [each.workloads[0] for each in alike], ranges))
    return merged


def _by_importance(statements: Iterable[Statement]) -> list[Statement]:
    """Each experiment's first statement comes before any one's second, so a short list has them all."""
    turns: dict[Statement, int] = {}
    heard: Counter[tuple[str, str]] = Counter()
    for statement in sorted(statements, key=lambda each: each.importance, reverse=True):
        turns[statement] = heard[statement.topic, statement.verdict]
        heard[statement.topic, statement.verdict] += 1
    return sorted(turns, key=turns.__getitem__)
