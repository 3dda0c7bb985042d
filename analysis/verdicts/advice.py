"""Offload or not, for each NIC, point and goal. docs/statistics.md gives the rules."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from analysis.verdicts import baselines, columns
from analysis.verdicts.answers import UNCLEAR, Flip
from analysis.verdicts.baselines import Baselines, Question
from analysis.verdicts.cells import Cell, spell
from analysis.verdicts.comparisons import MARGIN, SINGLE_RUN_MARGIN
from analysis.verdicts.findings import Flags
from analysis.verdicts.rulings import Ruling, Rulings, rule
from analysis.verdicts.workloads import Names
from experiments.registry import describe

__all__ = ["COLUMNS", "MARGIN", "SINGLE_RUN_MARGIN", "Baselines", "flipped", "questions", "rows"]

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
    **{"flags": str, "note": str, "aside": str, "emulated": bool},
    **columns.COLUMNS,
    "best_advice": str,
}


def questions(cells: Sequence[Cell]) -> Iterator[Question]:
    """Those that the rows of one experiment answer."""
    goals = baselines.goals(cells)
    found = Baselines(goals)
    for cell in goals:
        if question := found.host(cell):
            yield from filter(None, (question, found.software(cell)))


def rows(
    cells: Sequence[Cell], flags: Flags, *, emulated: bool, rulings: Rulings | None = None
) -> Iterator[dict[str, object]]:
    """A row for each point and goal of one experiment that has valid trials on both sides.

    Without the run's `rulings`, the error rate holds for this experiment alone.
    """
    goals = baselines.goals(cells)
    if not goals:
        return
    rulings = rulings or rule(questions(cells), goals)
    axis = describe(goals[0].experiment).axis
    found = Baselines(goals)
    # Levels that only one side ran count too, or advice about one level would read as about all.
    names = Names(goals)
    series: dict[object, list[dict[str, object]]] = defaultdict(list)
    for cell in goals:
        if question := found.host(cell):
            software = found.software(cell)
            row = _row(rulings[question], rulings[software] if software else None, flags, emulated)
            key = (cell.device, cell.placement, cell.metric, cell.without(axis), spell(cell.labels))
            series[key].append(row | names.of(cell))
    for own in series.values():
        yield from flipped(own)


def flipped(series: Sequence[dict[str, object]]) -> Iterator[dict[str, object]]:
    """Rows that differ only in their level on the axis, each with where their advice changes."""
    levels = [float(str(row["level"])) for row in series]
    flips = _flips(sorted(zip(levels, (str(row["advice"]) for row in series), strict=True)))
    for row, level in zip(series, levels, strict=True):
        placed = flips and not math.isnan(level)
        yield row | (_nearest(str(row["axis"]), level, flips) if placed else {"flips": ()})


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


def _row(found: Ruling, software: Ruling | None, flags: Flags, emulated: bool) -> dict[str, object]:
    notes = _sides(found.question.cell, found.question.base)
    if not software:
        return columns.of(found, flags, notes, emulated)
    if software.comparison.single and not found.comparison.single:
        notes.append("The accelerator's effect rests on a single run.")
    return {
        **columns.of(found, flags, notes, emulated, [software.question.base]),
        "accelerator_effect": software.answer("helps", "hurts"),
        **columns.spread(software.comparison.ratio, "accelerator_ratio", "accelerator_"),
    }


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
