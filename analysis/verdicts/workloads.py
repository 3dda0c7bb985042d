"""What advice calls a point: its workload in full and in words, and its place on the axis."""

import math
from collections import defaultdict
from collections.abc import Sequence

from analysis.verdicts.cells import SOFTWARE, Cell, spell
from experiments.registry import describe
from store.records import Level


class Names:
    """Words for the points of one experiment, which name only what tells these points apart."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        seen: dict[tuple[str, object], set[Level]] = defaultdict(set)
        for cell in cells:
            others = cell.without(describe(cell.experiment).axis)
            for name, level in others:
                seen[name, None].add(level)
            # A label is named only where the factors do not tell the workloads apart.
            for name, label in cell.labels.items():
                seen[name, (cell.device, others)].add(label)
        self._varied = {name for (name, _), levels in seen.items() if len(levels) > 1}

    def of(self, cell: Cell) -> dict[str, object]:
        """The columns that name a point and its goal."""
        description = describe(cell.experiment)
        axis, aside = description.axis, description.aside
        labels = {name: at for name, at in cell.labels.items() if name not in description.apart}
        workload = {**dict(cell.without(axis, *cell.unsaid)), **labels}
        first = next(iter(workload), None)
        words = [
            phrase(cell.experiment, name, level)
            for name, level in workload.items()
            if (name in self._varied or name == first) and level != SOFTWARE
        ]
        unusual = aside and cell.levels.get(aside.factor, aside.usual) != aside.usual
        return {
            **{name: getattr(cell, name) for name in ("device", "experiment", "placement")},
            "workload": spell(workload),
            "levels": {**cell.said, **cell.labels},
            "label": " ".join(words) or cell.experiment,
            "goal": cell.goal.name if cell.goal else "",
            "aside": aside.phrase if aside and unusual else "",
            "axis": axis if axis in cell.levels else "",
            "level": level_on_axis(cell),
        }


def level_on_axis(cell: Cell) -> float:
    level = cell.levels.get(describe(cell.experiment).axis or "")
    return math.nan if level is None else float(level)


def phrase(experiment: str, name: str, level: Level) -> str:
    phrases = describe(experiment).phrases
    bare = "{}" if str(level)[0].isalpha() else f"{name}={{}}"
    return phrases.get(f"{name}={level}", phrases.get(name, bare)).format(level)
