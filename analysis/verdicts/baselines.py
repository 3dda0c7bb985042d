"""Which results stand against which."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from analysis.verdicts import fairness, ratios
from analysis.verdicts.cells import Cell, alike
from analysis.verdicts.ratios import Estimate


@dataclass(frozen=True)
class Question:
    """Is the best of `ours` better than the best of `theirs`? Each has its best first."""

    ours: tuple[Cell, ...]
    theirs: tuple[Cell, ...]

    @classmethod
    def of(cls, ours: Iterable[Cell], theirs: Iterable[Cell]) -> "Question":
        ranked = _ranked(ours)
        return cls(ranked, _ranked(alike(ranked[0], list(theirs))))

    @property
    def cell(self) -> Cell:
        return self.ours[0]

    @property
    def base(self) -> Cell:
        return self.theirs[0]

    @property
    def ratio(self) -> Estimate:
        """Of the two means, as independent samples."""
        return ratios.ratio(self.cell.sample, self.base.sample)


def _ranked(cells: Iterable[Cell]) -> tuple[Cell, ...]:
    """A setting that gains by dropping load is not a side's best, while another carries it all."""
    ranked = sorted(cells, key=lambda cell: -cell.sign * cell.sample.mean)
    return tuple([cell for cell in ranked if not fairness.gains_by_dropping(cell)] or ranked)


class Baselines:
    """Finds the cells that did the same work as another, with or without an accelerator."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._in_software = {(cell.quantity, cell.work) for cell in cells if not cell.accelerator}
        shapes = {tuple(dict(work)) for _, work in self._in_software}
        self._shapes = sorted(shapes, key=lambda shape: (-len(shape), shape))
        self._cells: dict[object, list[Cell]] = defaultdict(list)
        for cell in cells:
            self._cells[self._work(cell)].append(cell)

    def host(self, cell: Cell) -> Question | None:
        """The host at its best: a card must beat the host's own accelerator too."""
        if cell.placement == "host":
            return self.software(cell)
        same = [each for each in self._same(cell) if each.on_host]
        return Question.of([cell], same) if same else None

    def software(self, cell: Cell) -> Question | None:
        same = [
            each
            for each in (self._same(cell) if cell.accelerator else ())
            if (each.placement, each.device) == (cell.placement, cell.device)
            and (not each.accelerator or each.mode_rank < cell.mode_rank)
        ]
        return Question.of([cell], same) if same else None

    def _same(self, cell: Cell) -> list[Cell]:
        return self._cells[self._work(cell)]

    def _work(self, cell: Cell) -> object:
        """Without an accelerator's own settings, such as its queue depth: software has no level."""
        work = cell.work
        fewer = (tuple(item for item in work if item[0] in shape) for shape in self._shapes)
        keys = ((cell.quantity, levels) for levels in (fewer if cell.accelerator else ()))
        return next((key for key in keys if key in self._in_software), (cell.quantity, work))


def goals(cells: Sequence[Cell]) -> list[Cell]:
    """Those of a goal, less the masked ones of a device that did the same work unmasked."""

    def key(cell: Cell) -> object:
        return cell.placement, cell.device, cell.metric, cell.without(cell.means)

    wanted = [cell for cell in cells if cell.goal]
    unhindered = {key(cell) for cell in wanted if cell.means and not cell.masked}
    return [cell for cell in wanted if not (cell.masked and key(cell) in unhindered)]
