"""What the schedule needs of a point's results, kept up to date at a cost that does not grow."""

from collections import Counter, defaultdict
from itertools import islice

from experiments.reading import CAPACITY, Description, Judged
from nicbench.engine.stopping import Sums
from store.records import canonical


class Tally:
    """Follows one dictionary of results by repetition, which may only gain keys."""

    def __init__(self, description: Description, done: dict[int, Judged]) -> None:
        self.done = done
        self.statuses: Counter[str] = Counter()
        #: The highest repetition, and one below which none is missing.
        self.last = 0
        self.gapless = 1
        #: For each result of a goal, its metric, and its valid values by repetition.
        self.values: dict[str, tuple[str, dict[int, float]]] = {}
        self.sums: dict[str, Sums] = defaultdict(Sums)
        self._wanted = {goal.metric for goal in (*description.goals, CAPACITY)}
        self._harmonic = description.harmonic

    def catch_up(self) -> None:
        new = len(self.done) - self.statuses.total()
        for repetition in sorted(islice(reversed(self.done), new)):
            self._add(repetition, self.done[repetition])
        while self.gapless in self.done:
            self.gapless += 1

    def _add(self, repetition: int, result: Judged) -> None:
        self.statuses[result.status] += 1
        self.last = max(self.last, repetition)
        searched = any(row.metric == CAPACITY.metric for row in result.rows)
        for row in result.rows if result.status == "ok" else ():
            if row.metric == CAPACITY.metric if searched else row.metric in self._wanted:
                name = canonical([row.metric, row.levels])
                self.values.setdefault(name, (row.metric, {}))[1][repetition] = row.value
                # The interval of a harmonic mean is that of the inverses.
                inverse = row.metric in self._harmonic and row.value
                self.sums[name].add(1 / row.value if inverse else row.value)
