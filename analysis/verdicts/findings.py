"""What a cross-check or a stability warning says, and which results it touches."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from analysis.verdicts.cells import Cell

COLUMNS: dict[str, type] = {
    **dict.fromkeys(["check", "experiment", "device", "point", "message", "trials"], str),
    **dict.fromkeys(["kind", "placement", "metric"], str),
}


@dataclass(frozen=True)
class Finding:
    check: str
    experiment: str
    device: str
    message: str
    #: The results that it casts doubt on. Claims and advice that rest on one say so.
    cells: Sequence[Cell]
    trials: Sequence[str]
    kind: Literal["cross-check", "stability"] = "cross-check"
    #: These three are empty where the finding is about a whole device.
    point: str = ""
    placement: str = ""
    metric: str = ""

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
        return {name: getattr(self, name) for name in COLUMNS} | {
            "trials": " ".join(self.trials),
            "trial_names": self.trials,
            "levels": self.cells[0].levels if self.point else {},
        }


class Flags:
    """Which checks have flagged a result."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self._checks: dict[Cell, set[str]] = defaultdict(set)
        for finding in findings:
            for cell in finding.cells:
                self._checks[cell].add(finding.check)

    def on(self, cells: Iterable[Cell]) -> list[str]:
        return sorted({check for cell in cells for check in self._checks.get(cell, ())})


def caveats(checks: Sequence[str], *, single: bool, emulated: bool) -> list[str]:
    """The sentences that end the note of a claim or of a piece of advice."""
    sentences = [
        (single, "Rests on a single run: no interval, and no claim of significance."),
        (bool(checks), f"Rests on results flagged in checks.csv: {', '.join(checks)}."),
        (emulated, "Emulated testbed: this tells nothing about real cards."),
    ]
    return [sentence for applies, sentence in sentences if applies]
