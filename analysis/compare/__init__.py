"""Runs side by side, each against the first. docs/publishing.md gives the method.

A device meets the device of the same name. A card without a namesake meets each card of the
baseline that has none either, or failing that all of them. Results meet where all their factors
agree, so one card's `pka` does not meet another's `qat`. The metrics are each experiment's latency
and throughput goals, from valid trials only.

There is a warning when a run is emulated, when only one is imported, when a parameter (such as a
trial's length) or a label (such as kernel against user-space ESP) differs, when the two OpenSSL
versions' AES-GCM benchmarks do different work, and when results have no counterpart. A warning does
not change the exit status.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import pandas as pd

from analysis.compare import changes, differences, pairs
from analysis.compare.changes import Change
from analysis.compare.differences import Caution, Difference
from analysis.compare.pairs import Side
from analysis.tables import csvfile
from store.errors import UserError


@dataclass(frozen=True)
class Comparison:
    sides: Sequence[Side]
    changes: Sequence[Change]
    differences: Sequence[Difference]
    cautions: Sequence[Caution]
    threshold: float

    @property
    def emulated(self) -> bool:
        return any(side.run.manifest.emulated for side in self.sides)

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.regression]

    def untested(self) -> list[str]:
        """The runs in which no regression could have been found, for want of repetitions."""
        tested = {change.run for change in self.changes if change.testable}
        return [side.name for side in self.sides[1:] if side.name not in tested]

    def write(self, folder: Path) -> None:
        for name, kind, rows in (
            ("comparison", Change, self.changes),
            ("testbeds", Difference, self.differences),
            ("warnings", Caution, self.cautions),
        ):
            table = pd.DataFrame([asdict(row) for row in rows], columns=_columns(kind))
            csvfile.write(table.assign(emulated=self.emulated), folder / f"{name}.csv")


def _columns(kind: type) -> list[str]:
    return [field.name for field in fields(kind) if field.compare]


def compare(
    folders: Sequence[Path], *, threshold: float = 0.05, pair: Mapping[str, str] | None = None
) -> Comparison:
    """`pair` names, for a device of a later run, its counterpart in the first."""
    if len(folders) < 2:
        raise UserError("compare needs two run folders or more. The first is the baseline.")
    if not 0 <= threshold < 1:
        raise UserError("the threshold is a percentage, at least 0 and below 100.")
    base, *others = sides = pairs.sides(folders)
    pairings = pairs.pairings(base, others, pair or {})
    for pairing in pairings:
        if not pairing.cells and not pairing.lost:
            raise UserError(
                f"{pairing.new.name} and {base.name} have no valid point in common (experiments: "
                f"{', '.join(pairing.new.cells) or 'none'} and {', '.join(base.cells) or 'none'}). "
                "Measure the same sweep in both, or match their devices with --pair."
            )
    return Comparison(
        sides,
        changes.judged(pairings, threshold),
        [each for pairing in pairings for each in differences.testbeds(pairing)],
        [each for pairing in pairings for each in differences.cautions(pairing)],
        threshold,
    )
