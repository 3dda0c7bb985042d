"""A treatment, which is one point at one site, with its results so far. The schedule repeats these."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from experiments.reading import CAPACITY, Description, Judged
from experiments.registry import describe
from experiments.tools.perf import read as perf
from experiments.trial import Site
from nicbench.engine.stopping import RunningSample
from nicbench.engine.sweep import Point
from store.placements import qualifier
from store.records import Level, canonical, format_levels, point_key

#: After this many failed trials a point is left for the next launch.
MAX_FAILURES = 2


class Samples:
    """The values of a treatment's goals, kept up to date at a cost that does not grow with them.

    It follows one dictionary of evaluations by repetition, which may only gain keys.
    """

    def __init__(self, description: Description, done: dict[int, Judged]) -> None:
        self.done = done
        self.statuses: Counter[str] = Counter()
        self.highest_repetition = 0
        self.first_missing_repetition = 1
        #: For each number that a goal is about, the running statistics by which the stopping rule decides.
        self.running: dict[str, RunningSample] = defaultdict(RunningSample)
        self._goal_metrics = {goal.metric for goal in description.goals}
        self._harmonic = description.harmonic

    def catch_up(self) -> None:
        """Take in the repetitions that have been added to `done` since the last call."""
        new = len(self.done) - self.statuses.total()
        for repetition in sorted(itertools.islice(reversed(self.done), new)):
            self._add(repetition, self.done[repetition])
        while self.first_missing_repetition in self.done:
            self.first_missing_repetition += 1

    def _add(self, repetition: int, evaluation: Judged) -> None:
        self.statuses[evaluation.status] += 1
        self.highest_repetition = max(self.highest_repetition, repetition)
        if evaluation.status != "ok":
            return
        # A search has one goal, its capacity, whatever its experiment's are.
        rows = [row for row in evaluation.rows if row.metric == CAPACITY.metric]
        rows = rows or [row for row in evaluation.rows if row.metric in self._goal_metrics]
        for row in rows:
            key = canonical([row.metric, row.levels])
            # The interval of a harmonic mean is that of the inverses.
            invert = row.metric in self._harmonic and row.value != 0
            self.running[key].add(1 / row.value if invert else row.value)


@dataclass
class Treatment:
    """One point at one site, and the repetitions of it that count."""

    site: Site
    point: Point
    #: How long the tools of one trial will be asked to measure.
    measuring_s: float
    #: The digest of conditions that its records get. It is empty until the hosts are examined.
    conditions: str = ""
    #: By repetition: first what the ledger found reusable, then what this launch adds.
    done: dict[int, Judged] = field(default_factory=dict)
    #: The repetitions that have failed in this launch.
    failed: set[int] = field(default_factory=set)
    #: Whether something keeps it from being measured any further in this launch.
    blocked: bool = False
    _samples: Samples | None = field(default=None, init=False, repr=False, compare=False)

    def __str__(self) -> str:
        return self.named({})

    def named(self, common: Mapping[str, object]) -> str:
        """Return its site and levels for a message, without those that are `common` to all."""
        where = self.site.device
        if word := qualifier(self.site.placement):
            where += f" ({word})"
        own = {name: it for name, it in self.point.factors.items() if common.get(name) != it}
        return f"{where} with {levels}" if (levels := format_levels(own)) else where

    @property
    def key(self) -> str:
        """The `point` of its records."""
        return point_key(self.site.placement, self.site.device, self.point.factors)

    @property
    def levels(self) -> dict[str, Level]:
        """All that sets it apart from the others: its device, its placement and its factors."""
        return {"device": self.site.device, "placement": self.site.placement, **self.point.factors}

    @property
    def profiled(self) -> bool:
        """Whether its one trial runs under perf, and is left out of the results."""
        return self.point.marks.get("variant") == perf.VARIANT

    @property
    def samples(self) -> Samples:
        """Its goals' values so far."""
        if self._samples is None or self._samples.done is not self.done:
            self._samples = Samples(describe(self.point.experiment), self.done)
        self._samples.catch_up()
        return self._samples

    @property
    def measurable(self) -> bool:
        """Whether this launch may give it another trial."""
        unsupported = self.samples.statuses["unsupported"]
        return not (self.blocked or unsupported or len(self.failed) >= MAX_FAILURES)

    @property
    def tried(self) -> int:
        """How many of its repetitions are done or have failed."""
        return len(self.done) + len(self.failed)

    @property
    def next_repetition(self) -> int:
        """The lowest repetition that is neither done nor has failed."""
        numbers = itertools.count(self.samples.first_missing_repetition)
        return next(each for each in numbers if each not in self.done and each not in self.failed)
