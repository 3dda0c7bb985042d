"""Which trial comes next. Pure: it knows only what has been recorded so far."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from experiments.reading import Judged
from experiments.registry import describe
from experiments.trial import Site
from nicbench.engine import stopping
from nicbench.engine.sweep import Point
from store.records import canonical, digest, point_key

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
    def open(self) -> bool:
        unsupported = any(result.status == "unsupported" for result in self.done.values())
        return not (self.closed or unsupported or len(self.failed) >= MAX_FAILURES)

    @property
    def next_repetition(self) -> int:
        taken = self.done.keys() | self.failed
        return next(number for number in range(1, len(taken) + 2) if number not in taken)

    def series(self) -> list[list[float]]:
        """The valid values so far of each of the experiment's goals, in order of repetition."""
        description = describe(self.point.experiment)
        wanted = {goal.metric for goal in description.goals}
        found: dict[str, list[float]] = {}
        for _, result in sorted(self.done.items()):
            for row in result.rows if result.status == "ok" else ():
                if row.metric in wanted:
                    # The interval of a harmonic mean is that of the inverses.
                    inverse = row.metric in description.harmonic and row.value
                    values = found.setdefault(canonical([row.metric, row.levels]), [])
                    values.append(1 / row.value if inverse else row.value)
        return list(found.values())


@dataclass(frozen=True)
class Policy:
    seed: int
    #: None for the sweep's fixed number of repetitions.
    precision: float | None = None
    cap: int = stopping.CAP
    #: Go on, where the intervals are widest, until the loop's time is up.
    budgeted: bool = False

    def least(self, cell: Cell) -> int:
        """How many repetitions the cell gets whatever they show."""
        return cell.point.repetitions if self.precision is None else min(stopping.MINIMUM, self.cap)

    def short(self, cell: Cell) -> bool:
        """Whether it has values whose interval is not yet narrow enough."""
        precision = self.precision
        return precision is not None and not all(
            stopping.enough(values, precision) for values in cell.series()
        )

    def trials(self, cells: list[Cell]) -> Iterator[tuple[Cell, int]]:
        """Round by round, so that drift hits all points alike. Reads each result as it comes."""
        while waiting := [cell for cell in cells if self._wants(cell)]:
            repetition = min(cell.next_repetition for cell in waiting)
            for cell in sorted(waiting, key=lambda cell: self._position(cell, repetition)):
                if cell.next_repetition == repetition and self._wants(cell):
                    yield cell, repetition
        while self.budgeted:
            widths = {index: _width(cell) for index, cell in enumerate(cells) if cell.open}
            widest = max(widths, key=widths.__getitem__, default=None)
            if widest is None or widths[widest] == 0:
                return
            yield cells[widest], cells[widest].next_repetition

    def _wants(self, cell: Cell) -> bool:
        if not cell.open:
            return False
        if cell.next_repetition <= self.least(cell):
            return True
        return not self.budgeted and cell.next_repetition <= self.cap and self.short(cell)

    def _position(self, cell: Cell, repetition: int) -> tuple[str, str]:
        """A seeded shuffle that keeps a point's placements together, and survives a restart."""
        point = [self.seed, repetition, cell.point.factors]
        return digest(point), digest([*point, cell.site.placement, cell.site.device])


def _width(cell: Cell) -> float:
    valid = sum(result.status == "ok" for result in cell.done.values())
    if valid * 2 < len(cell.done):
        return 0  # A point that mostly fails its checks would swallow the budget.
    return max((stopping.priority(values) for values in cell.series() if any(values)), default=0)
