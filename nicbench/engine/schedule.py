"""Which trial comes next. Pure: it knows only what has been recorded so far."""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from experiments.registry import describe
from nicbench.engine import stopping
from nicbench.engine.cell import MAX_FAILURES, Cell
from store.records import Level, canonical, digest

__all__ = ["MAX_FAILURES", "SPARE_S", "Block", "Cell", "Policy"]

#: What the default run may add to each experiment. It keeps the whole run within 8 minutes.
SPARE_S = 16.0
#: Sides that seem equal take long to be shown so, and get a block only in one round of this many.
_EQUALS_EVERY = 3
#: About what a trial takes beside its measuring.
_SETUP_S = 0.2


#: Trials of one repetition number, to be measured side by side.
Block = list[tuple[Cell, int]]


@dataclass(frozen=True)
class Policy:
    seed: int
    #: None for the sweep's fixed number of repetitions.
    precision: float | None = None
    cap: int = stopping.CAP
    #: Go on until the loop's time is up: at open comparisons, then at the widest intervals.
    budgeted: bool = False
    #: A comparison is settled, too, once its sides are shown to lie within this factor.
    margin: float = 1.25
    #: The time that a fixed effort may add, where the sides seem to differ.
    spare_s: float = 0.0

    def least(self, cell: Cell) -> int:
        """How many repetitions the cell gets whatever they show."""
        return cell.point.repetitions if self.precision is None else min(stopping.MINIMUM, self.cap)

    def short(self, cell: Cell) -> bool:
        """Whether it has values whose interval is not yet narrow enough."""
        precision = self.precision
        return precision is not None and any(
            sums.priority() > precision for sums in cell.tally.sums.values()
        )

    def trials(self, cells: list[Cell]) -> Iterator[tuple[Cell, int]]:
        """All of them, for cells that are measured one at a time. Reads each result as it comes."""
        yield from self.planned(cells)
        for block in self.further(cells):
            yield from block

    def planned(self, cells: list[Cell]) -> Iterator[tuple[Cell, int]]:
        """What each cell needs for itself. Round by round, so that drift hits all points alike."""
        while waiting := [cell for cell in cells if self._wants(cell)]:
            repetition = min(cell.next_repetition for cell in waiting)
            for cell in sorted(waiting, key=lambda cell: self._position(cell, repetition)):
                if cell.next_repetition == repetition and self._wants(cell):
                    yield cell, repetition

    def further(self, cells: list[Cell]) -> Iterator[Block]:
        """What follows the planned trials of all sites. A block is measured before the next."""
        compared = [cell for cell in cells if not cell.point.search]
        if compared and (self.precision or self.spare_s):
            yield from self._settling(_grouped(compared, _workload))
        if self.budgeted:
            yield from self._narrowing(_grouped(cells, _point))

    def _settling(self, workloads: list[list[Cell]]) -> Iterator[Block]:
        """In rounds, a block for each workload with an open comparison, the nearest to a verdict first."""
        planned = min(self.least(cell) for cells in workloads for cell in cells)
        if planned < 2 or len({cell.site for cells in workloads for cell in cells}) < 2:
            return
        # Late, since it needs SciPy.
        from nicbench.engine import open_questions

        left_s = math.inf if self.precision else self.spare_s - self._spent_s(workloads)
        questions = open_questions.Questions(workloads, self.margin, planned, self.cap)
        idle = False
        for number in itertools.count(1):
            whole = bool(self.precision) and (idle or number % _EQUALS_EVERY == 0)
            measured = []
            for place in questions.open(seeming_equal=whole):
                cells = [cell for cell in workloads[place] if _useful(cell)]
                able = _has_both_sides(cells) and max(map(_tried, cells)) < self.cap
                if able and _time_s(cells) <= left_s:
                    left_s -= _time_s(cells)
                    measured.append(place)
                    yield self._block(cells)
            idle = not measured
            if idle and (whole or not self.precision):
                return
            questions.review(measured)

    def _spent_s(self, workloads: list[list[Cell]]) -> float:
        """The spare time that earlier launches have used."""
        cells = (cell for cells in workloads for cell in cells)
        return sum(_time_s([cell]) * max(0, _tried(cell) - self.least(cell)) for cell in cells)

    def _narrowing(self, points: list[list[Cell]]) -> Iterator[Block]:
        queue = [(-_width(cells), place) for place, cells in enumerate(points)]
        heapq.heapify(queue)
        while queue and queue[0][0] < 0:
            place = queue[0][1]
            if cells := [cell for cell in points[place] if _useful(cell)]:
                yield self._block(cells)
            heapq.heapreplace(queue, (-_width(points[place]), place))

    def _block(self, cells: list[Cell]) -> Block:
        repetition = 1 + max(max(cell.tally.last, *cell.failed, 0) for cell in cells)
        ordered = sorted(cells, key=lambda cell: self._position(cell, repetition))
        return [(cell, repetition) for cell in ordered]

    def _wants(self, cell: Cell) -> bool:
        if not cell.open:
            return False
        if cell.next_repetition <= self.least(cell):
            return True
        return not self.budgeted and cell.next_repetition <= self.cap and self.short(cell)

    def _position(self, cell: Cell, repetition: int) -> tuple[str, ...]:
        """A seeded shuffle that survives a restart. It keeps together a workload's settings, and
        within them a point's placements and its control."""
        site = [cell.site.placement, cell.site.device, cell.point.factors]
        return tuple(
            digest([self.seed, repetition, each]) for each in (_workload(cell), _point(cell), site)
        )


def _point(cell: Cell) -> dict[str, Level]:
    return {name: level for name, level in cell.point.factors.items() if name != "variant"}


def _workload(cell: Cell) -> dict[str, Level]:
    description = describe(cell.point.experiment)
    means = description.modes or description.mask
    settings = {*description.settings, "accelerator", "offload", means and means.factor}
    return {name: level for name, level in _point(cell).items() if name not in settings}


def _grouped(cells: list[Cell], key: Callable[[Cell], object]) -> list[list[Cell]]:
    groups = defaultdict(list)
    for cell in cells:
        groups[canonical(key(cell))].append(cell)
    return list(groups.values())


def _tried(cell: Cell) -> int:
    return len(cell.done) + len(cell.failed)


def _time_s(cells: list[Cell]) -> float:
    return sum(cell.measuring_s + _SETUP_S for cell in cells)


def _useful(cell: Cell) -> bool:
    """A point that mostly fails its checks would swallow the time."""
    return cell.open and cell.tally.statuses["ok"] * 2 >= len(cell.done) > 0


def _has_both_sides(cells: list[Cell]) -> bool:
    placements = {cell.site.placement for cell in cells if "variant" not in cell.point.factors}
    return "host" in placements and len(placements) > 1


def _width(cells: list[Cell]) -> float:
    series = (sums for cell in cells if _useful(cell) for sums in cell.tally.sums.values())
    return max((sums.priority() for sums in series if not sums.all_zero), default=0)
