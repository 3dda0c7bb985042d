"""What a cross-check or a stability warning says, and which results it touches."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from analysis.verdicts.cells import Cell

COLUMNS: dict[str, type] = {
    **dict.fromkeys(["check", "experiment", "device", "point", "message", "trials"], str),
    **dict.fromkeys(["kind", "placement", "metric"], str),
    **{"emulated": bool, "trial_count": int, "advice_rows": int, "could_change": int},
}
#: The most trials that a row names, so that a spreadsheet's cell holds them.
NAMED_TRIALS = 800


@dataclass(frozen=True)
class Finding:
    check: str
    experiment: str
    device: str
    message: str
    #: The results that it casts doubt on. Claims and advice that rest on one say so.
    cells: Sequence[Cell]
    trials: Sequence[str]
    kind: Literal["cross-check", "stability", "reading"] = "cross-check"
    #: These three are empty where the finding is about a whole device.
    point: str = ""
    placement: str = ""
    metric: str = ""
    #: 1 if the results may look better than the device is, -1 if worse, and 0 if either.
    bias: int = 0
    #: The largest factor by which they may be off.
    size: float = math.inf

    @classmethod
    def at(cls, cell: Cell, check: str, message: str, also: Iterable[Cell] = ()) -> "Finding":
        return cls(
            check,
            cell.experiment,
            cell.device,
            message,
            (cell, *also),
            cell.trials,
            point=cell.point,
            placement=cell.placement,
            metric=cell.metric,
        )

    def row(self) -> dict[str, object]:
        return {name: getattr(self, name, "") for name in COLUMNS} | {
            "trials": " ".join(self.trials[:NAMED_TRIALS]),
            "trial_count": len(self.trials),
            "trial_names": self.trials,
            "levels": self.cells[0].said if self.point else {},
        }


class Flags:
    """Which checks have flagged a result."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self._findings = list(findings)
        self._places: dict[Cell, set[int]] = defaultdict(set)
        for place, finding in enumerate(self._findings):
            for cell in finding.cells:
                self._places[cell].add(place)

    def found(self, cells: Iterable[Cell]) -> dict[int, Finding]:
        """The findings on any of these, by their place among all."""
        places = {place for cell in cells for place in self._places.get(cell, ())}
        return {place: self._findings[place] for place in sorted(places)}

    def touches(self, place: int, cell: Cell) -> bool:
        return place in self._places.get(cell, ())

    def on(self, cells: Iterable[Cell]) -> list[str]:
        return sorted({finding.check for finding in self.found(cells).values()})


def caveats(checks: Sequence[str], *, single: bool, emulated: bool) -> list[str]:
    """The sentences that end the note of a claim or of a piece of advice."""
    sentences = [
        (single, "Rests on a single run: no interval, and no claim of significance."),
        (bool(checks), f"Rests on results flagged in checks.csv: {', '.join(checks)}."),
        (emulated, "Emulated testbed: this tells nothing about real cards."),
    ]
    return [sentence for applies, sentence in sentences if applies]
