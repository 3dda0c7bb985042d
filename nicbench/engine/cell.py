"""What the schedule repeats."""

import itertools
from dataclasses import dataclass, field

from experiments.reading import Judged
from experiments.registry import describe
from experiments.trial import Site
from nicbench.engine.sweep import Point
from nicbench.engine.tally import Tally
from store.records import point_key

#: After this many failed trials a point is left for the next launch.
MAX_FAILURES = 2


@dataclass
class Cell:
    """One point at one site, and the repetitions of it that count."""

    site: Site
    point: Point
    measuring_s: float
    conditions: str = ""
    done: dict[int, Judged] = field(default_factory=dict)
    failed: set[int] = field(default_factory=set)
    #: Nothing more of it can be measured in this launch.
    closed: bool = False
    _tally: Tally | None = field(default=None, init=False, repr=False, compare=False)

    @property
    def key(self) -> str:
        return point_key(self.site.placement, self.site.device, self.point.factors)

    def __str__(self) -> str:
        levels = [
            f"{name}={level}" for name, level in self.point.factors.items() if level is not None
        ]
        where = (
            f"{self.site.device} (split)" if self.site.placement == "split" else self.site.device
        )
        return " ".join([where, *levels])

    @property
    def tally(self) -> Tally:
        if self._tally is None or self._tally.done is not self.done:
            self._tally = Tally(describe(self.point.experiment), self.done)
        self._tally.catch_up()
        return self._tally

    @property
    def open(self) -> bool:
        unsupported = self.tally.statuses["unsupported"]
        return not (self.closed or unsupported or len(self.failed) >= MAX_FAILURES)

    @property
    def next_repetition(self) -> int:
        numbers = itertools.count(self.tally.gapless)
        return next(each for each in numbers if each not in self.done and each not in self.failed)

    def series(self) -> list[list[float]]:
        """The valid values so far of each of the experiment's goals, in the order measured."""
        return [list(sums.values) for sums in self.tally.sums.values()]
