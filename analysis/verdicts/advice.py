"""Offload or not, for each NIC, workload and goal. docs/statistics.md gives the rules."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from analysis.verdicts import ratios
from analysis.verdicts.answers import KEEP, OFFLOAD, UNCLEAR, Flip
from analysis.verdicts.cells import Cell, alike, spell
from analysis.verdicts.findings import Flags, caveats
from analysis.verdicts.ratios import Estimate
from analysis.verdicts.workloads import Names, level_on_axis
from experiments.registry import describe

COLUMNS: dict[str, type] = {
    **dict.fromkeys(["device", "experiment", "workload", "goal", "advice"], str),
    **dict.fromkeys(["ratio", "low", "high"], float),
    **{"basis": str, "axis": str, "level": float},
    **{"flip": str, "flip_low": float, "flip_high": float},
    **{"accelerator": str, "accelerator_effect": str},
    **dict.fromkeys(["accelerator_ratio", "accelerator_low", "accelerator_high"], float),
    **dict.fromkeys(["cores_freed", "cores_freed_low", "cores_freed_high"], float),
    **dict.fromkeys(["placement", "label", "metric", "unit"], str),
    **{"nic_mean": float, "host_mean": float, "nic_n": int, "host_n": int},
    **{"flags": str, "note": str, "aside": str},
}

#: The least factor between two means that decides anything, with an interval and without.
MARGIN = 1.02
SINGLE_RUN_MARGIN = 1.25


@dataclass(frozen=True)
class _Comparison:
    cell: Cell
    base: Cell

    @property
    def ratio(self) -> Estimate:
        return ratios.ratio(self.cell.sample, self.base.sample)

    @property
    def single(self) -> bool:
        return min(self.cell.sample.n, self.base.sample.n) < 2

    def answer(self, better: str, worse: str) -> str:
        ratio = self.ratio
        less, more = sorted((self.cell.sample.mean, self.base.sample.mean))
        margin = MARGIN if ratio.has_interval else SINGLE_RUN_MARGIN
        if less == more or more < less * margin or ratio.low <= 1 <= ratio.high:
            return UNCLEAR
        return better if _merit(self.cell) > _merit(self.base) else worse


def _merit(cell: Cell) -> float:
    return cell.sign * cell.sample.mean


class Baselines:
    """Finds the cells that did the same work as another, with or without an accelerator."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._in_software = {(cell.metric, cell.work) for cell in cells if not cell.accelerator}
        shapes = {tuple(dict(work)) for _, work in self._in_software}
        self._shapes = sorted(shapes, key=lambda shape: (-len(shape), shape))
        self._cells: dict[object, list[Cell]] = defaultdict(list)
        for cell in cells:
            self._cells[self._work(cell)].append(cell)

    def host(self, cell: Cell) -> _Comparison | None:
        """The host at its best: a card must beat the host's own accelerator too."""
        if cell.placement == "host":
            return self.software(cell)
        return self._best(cell, [each for each in self._same(cell) if each.on_host])

    def software(self, cell: Cell) -> _Comparison | None:
        same = [
            each
            for each in (self._same(cell) if cell.accelerator else ())
            if (each.placement, each.device) == (cell.placement, cell.device)
            and (not each.accelerator or each.mode_rank < cell.mode_rank)
        ]
        return self._best(cell, same)

    def _same(self, cell: Cell) -> list[Cell]:
        return self._cells[self._work(cell)]

    def _work(self, cell: Cell) -> object:
        """Without an accelerator's own settings, such as its queue depth: software has no level."""
        work = cell.work
        fewer = (tuple(item for item in work if item[0] in shape) for shape in self._shapes)
        keys = ((cell.metric, levels) for levels in (fewer if cell.accelerator else ()))
        return next((key for key in keys if key in self._in_software), (cell.metric, work))

    @staticmethod
    def _best(cell: Cell, others: Sequence[Cell]) -> _Comparison | None:
        return _Comparison(cell, max(alike(cell, others), key=_merit)) if others else None


def rows(cells: Sequence[Cell], flags: Flags, *, emulated: bool) -> Iterator[dict[str, object]]:
    """A row for each point and goal of one experiment that has valid trials on both sides."""
    goals = _unmasked([cell for cell in cells if cell.goal])
    if not goals:
        return
    axis = describe(goals[0].experiment).axis
    baselines = Baselines(goals)
    series: dict[object, list[_Comparison]] = defaultdict(list)
    for cell in goals:
        if found := baselines.host(cell):
            key = (cell.device, cell.placement, cell.metric, cell.without(axis), spell(cell.labels))
            series[key].append(found)
    # Levels that only one side ran count too, or advice about one level would read as about all.
    names = Names(goals)
    for comparisons in series.values():
        levels = [level_on_axis(each.cell) for each in comparisons]
        answers = [each.answer(OFFLOAD, KEEP) for each in comparisons]
        flips = _flips(sorted(zip(levels, answers, strict=True)))
        for each, level in zip(comparisons, levels, strict=True):
            yield {
                **_row(each, baselines.software(each.cell), flags, emulated),
                **names.of(each.cell),
                "flips": (),
                **(_nearest(str(axis), level, flips) if flips and not math.isnan(level) else {}),
            }


def _unmasked(cells: Sequence[Cell]) -> list[Cell]:
    """Without the masked cells of a device that did the same work with its instructions."""

    def key(cell: Cell) -> object:
        return cell.placement, cell.device, cell.metric, cell.without(cell.means)

    unhindered = {key(cell) for cell in cells if cell.means and not cell.masked}
    return [cell for cell in cells if not (cell.masked and key(cell) in unhindered)]


def _flips(answers: Sequence[tuple[float, str]]) -> list[Flip]:
    """Where the answer reverses, or failing that, the one place where it becomes (un)clear."""

    def changes(among: Sequence[tuple[float, str]]) -> list[Flip]:
        steps = itertools.pairwise(among)
        return [Flip(low, high, was, now) for (low, was), (high, now) in steps if was != now]

    reversals = changes([each for each in answers if each[1] != UNCLEAR])
    return reversals or (changes(answers) if len(changes(answers)) == 1 else [])


def _nearest(axis: str, level: float, flips: Sequence[Flip]) -> dict[str, object]:
    low, high, *_ = min(flips, key=lambda flip: max(flip.low - level, level - flip.high))
    words = [f"{a} to {b} between {axis} {x:.12g} and {y:.12g}" for x, y, a, b in flips]
    return {"flip": "; ".join(words), "flip_low": low, "flip_high": high, "flips": tuple(flips)}


def _row(
    found: _Comparison, software: _Comparison | None, flags: Flags, emulated: bool
) -> dict[str, object]:
    cell, host = found.cell, found.base
    checks = flags.on([cell, host, *([software.base] if software else [])])
    notes = _sides(cell, host)
    if not found.single and not found.ratio.has_interval:
        notes.append("One side is zero, so the ratio has no interval.")
    if software and software.single and not found.single:
        notes.append("The accelerator's effect rests on a single run.")
    notes += caveats(checks, single=found.single, emulated=emulated)
    result: dict[str, object] = {
        **{name: getattr(cell, name) for name in ("accelerator", "metric", "unit")},
        "advice": found.answer(OFFLOAD, KEEP),
        "basis": "single run" if found.single else "repetitions",
        **_spread(found.ratio, "ratio", ""),
        **{"nic_mean": cell.sample.mean, "nic_n": cell.sample.n},
        **{"host_mean": host.sample.mean, "host_n": host.sample.n},
        "flags": " ".join(checks),
        "note": " ".join(notes),
    }
    if software:
        result["accelerator_effect"] = software.answer("helps", "hurts")
        result |= _spread(software.ratio, "accelerator_ratio", "accelerator_")
    before, after = (each.beside.get("cpu_load_server") for each in (host, cell))
    if before and after:
        freed = ratios.difference(before.sample, after.sample)
        result |= _spread(freed, "cores_freed", "cores_freed_")
    return result


def _sides(cell: Cell, host: Cell) -> list[str]:
    """What is compared, where it is not just the NIC with the host's software."""
    notes = []
    if (factor := cell.means) and host.means:
        ours, theirs = (f"{factor} {each.levels[factor]}" for each in (cell, host))
        notes.append(f"Compares {ours} on {cell.device} with {theirs} on {host.device}.")
    if describe(cell.experiment).modes:
        return notes
    if host.accelerator:
        notes.append(f"The host used its accelerator {host.accelerator}.")
    if cell.placement == "host":
        notes.append("Compares the host's accelerator with the host's software.")
    return notes


def _spread(estimate: Estimate, name: str, prefix: str) -> Mapping[str, object]:
    return {name: estimate.value, f"{prefix}low": estimate.low, f"{prefix}high": estimate.high}
