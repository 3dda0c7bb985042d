"""The answer: the comparisons of best.csv, grouped into the statements that a reader is given.

templates/answer.j2 puts them into sentences, which the terminal, the report and the paper all use.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

from analysis import naming, text
from analysis.comparisons import CORE, DEVICE, Comparison
from analysis.pairing import grouped
from analysis.results import SERVER, Label, spell
from analysis.run import Run
from analysis.text import Text
from analysis.verdicts import DEPENDS, HEADINGS, UNCLEAR
from store.placements import IN_FRONT

SAY = text.template("answer")
_PLACEMENTS = ("nic", *IN_FRONT, "host")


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
    #: What holds core for core, where this statement is about the whole devices.
    details: Sequence["Statement"] = ()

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
    def is_advice(self) -> bool:
        """Whether its comparisons have a verdict. Otherwise they are single runs."""
        return self.comparisons[0].decided

    @property
    def scope(self) -> str:
        return self.comparisons[0].scope

    @property
    def best_settings(self) -> tuple[set[str], set[str]]:
        """Our side's and the other side's best settings in words, where a side had a choice."""
        pairs = [each.pair for each in self.comparisons]
        modes = self.comparisons[0].result.description.modes
        return (
            {naming.setting(pair.ours[0]) for pair in pairs if len(pair.ours) > 1 or modes},
            {naming.setting(pair.theirs[0]) for pair in pairs if len(pair.theirs) > 1 or modes},
        )

    @property
    def proof(self) -> tuple[str, str]:
        """The first grade of proof among its comparisons, and the accelerator that it is about."""
        return min((each.proof, each.result.accelerator) for each in self.comparisons)

    @property
    def importance(self) -> tuple[bool, bool, bool, float]:
        """Whole devices come first. Then a capacity, then a whole service, then the larger lead."""
        lead = min(9, math.log(max(levels.leads[-1] for levels in self.ranges)))
        whole_service = self.comparisons[0].cores_freed.is_known
        return self.scope == DEVICE, self.goal == "capacity", whole_service, lead


@dataclass(frozen=True)
class Answer:
    """The answer for one card in one placement, or for one of the host's own accelerators."""

    subject: str
    #: Whether the run is an import, which cannot be measured again.
    imported: bool
    series: Sequence[Series]
    #: The most important first.
    statements: Sequence[Statement]
    #: What was seen, and decides nothing: a large gap between single runs, or one core's result where
    #: the whole devices have no winner.
    observations: Sequence[Statement]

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

    def other_sentences(self) -> list[Text]:
        """Return the sentences that follow the advice: its scope, and all that has no verdict."""
        withheld = [(s.topic, it) for s in self.series for it in s.comparisons if it.withheld]
        reasons = grouped(withheld, lambda each: each[1].obstacles[0].check)
        sentences = [
            SAY.scope(self.statements),
            *(SAY.withheld(*zip(*own, strict=True), self.imported) for own in reasons.values()),
            *map(SAY.observation, self.observations),
            SAY.equivalent(self),
            SAY.undecided(self),
        ]
        return [sentence for sentence in sentences if sentence]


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
    by_subject: dict[str, list[Series]] = {}
    for series in sorted(_series(run, best), key=order):
        for subject in grouped(series.comparisons, _subject):
            by_subject.setdefault(subject, []).append(series)
    return [_answer(run, subject, own) for subject, own in by_subject.items()]


def _answer(run: Run, subject: str, all_series: Sequence[Series]) -> Answer:
    """Where the whole devices were compared they decide, and one core's result is a detail of that."""
    statements, observations = [], []
    for same_work in grouped(all_series, _work).values():
        found = [it for series in same_work for it in _statements(series, subject, _verdict)]
        whole = [it for it in found if it.scope == DEVICE]
        core_for_core = [it for it in found if it.scope == CORE]
        comparisons = (each for series in same_work for each in series.comparisons)
        if whole and core_for_core:
            found = [replace(whole[0], details=core_for_core), *whole[1:]]
        elif any(each.scope == DEVICE for each in comparisons):
            found = [it for it in found if it.scope != CORE]
            observations += core_for_core
        statements += found
        observations += [it for series in same_work for it in _statements(series, subject, _gap)]
    own = [
        replace(series, comparisons=[it for it in series.comparisons if _subject(it) == subject])
        for series in all_series
    ]
    statements, observations = (_by_importance(_merged(it)) for it in (statements, observations))
    return Answer(subject, run.manifest.imported is not None, own, statements, observations)


def _work(series: Series) -> Hashable:
    """Return what is the same where two experiments measure one workload, at any of its sizes."""
    point = series.comparisons[0].point
    levels = point.without(point.axis, "size", *point.implied)
    return series.goal, point.metric, point.unit, frozenset(levels) or point.experiment


def _verdict(comparison: Comparison) -> str:
    return comparison.verdict


def _gap(comparison: Comparison) -> str:
    """Return the direction of a gap between single runs that is large enough to report."""
    large = abs(comparison.test.gain.value) >= math.log(comparison.margin)
    return comparison.direction if comparison.lacks_only_repetitions and large else UNCLEAR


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


def _statements(
    series: Series, subject: str, direction: Callable[[Comparison], str]
) -> list[Statement]:
    """Return what a series shows: one statement for each scope in which it has a direction."""
    ranges = []
    all_levels = series.comparisons
    for (whose, found, _), group in itertools.groupby(
        all_levels, lambda each: (_subject(each), direction(each), each.scope)
    ):
        if whose == subject and found != UNCLEAR:
            own = list(group)
            ranges.append(LevelRange(found, _where(own, all_levels), own, series.workload))
    by_scope = grouped(ranges, lambda levels: levels.comparisons[0].scope)
    return [Statement(series.topic, [series.workload], own) for own in by_scope.values()]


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
        experiment = statement.comparisons[0].result.experiment
        return (
            experiment,
            statement.goal,
            statement.scope,
            statement.is_advice,
            *statement.details,
            *shape,
        )

    merged = []
    for alike in grouped(statements, key).values():
        ranges = [
            replace(same[0], comparisons=[each for levels in same for each in levels.comparisons])
            for same in zip(*(statement.ranges for statement in alike), strict=True)
        ]
        workloads = [each.workloads[0] for each in alike]
        merged.append(replace(alike[0], workloads=workloads, ranges=ranges))
    return merged


def _by_importance(statements: Iterable[Statement]) -> list[Statement]:
    """Each experiment's first statement comes before any one's second, so a short list has them all."""
    turns: dict[Statement, int] = {}
    heard: Counter[tuple[str, str]] = Counter()
    for statement in sorted(statements, key=lambda each: each.importance, reverse=True):
        turns[statement] = heard[statement.topic, statement.verdict]
        heard[statement.topic, statement.verdict] += 1
    return sorted(turns, key=turns.__getitem__)
