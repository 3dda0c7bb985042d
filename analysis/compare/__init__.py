"""Runs side by side, each against the first. docs/comparing.md gives the method.

A device is held against the baseline's device of the same name. A card without a namesake is held
against each card of the baseline that has none either, or failing that, against all of them. Two
results are compared only if the factors in their names agree, so one card's `pka` is not compared
with another's `qat`. The metrics are each experiment's goals, from valid trials only.

Levels of one factor are compared in the same way. Each side is then a run's results at one level,
and all other factors must agree.

There is a warning when a run is emulated, when only one is imported, when a parameter (such as a
trial's length), a label (such as kernel against user-space ESP) or another factor differs, when the
two OpenSSL versions' AES-GCM benchmarks do different work, and when results have no counterpart.
Each run's own warnings are repeated. A change that a warning could reverse gets no verdict, and is
no regression.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.caveats import CaveatIndex
from analysis.compare import differences, regressions, runs
from analysis.compare import levels as level_choices
from analysis.compare.differences import FactDifference
from analysis.compare.regressions import Change
from analysis.compare.runs import NamedRun
from analysis.tables import csvfile
from store.caveat import Caveat
from store.errors import UserError


@dataclass(frozen=True)
class SideBySide:
    #: The baseline comes first.
    runs: Sequence[NamedRun]
    changes: Sequence[Change]
    differences: Sequence[FactDifference]
    #: By the name of each later run.
    caveats: Mapping[str, Sequence[Caveat]]
    threshold: float

    @property
    def emulated(self) -> bool:
        return any(each.run.manifest.emulated for each in self.runs)

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.regression]

    def untested(self) -> list[str]:
        """Return the runs in which no regression could have been found, for want of repetitions."""
        tested = {change.run for change in self.changes if change.testable}
        return [each.name for each in self.runs[1:] if each.name not in tested]

    def write(self, folder: Path) -> None:
        def write_table(name: str, columns: list[str], rows: Sequence[Any]) -> None:
            table = pd.DataFrame(rows, columns=columns).assign(emulated=self.emulated)
            csvfile.write(table, folder / f"{name}.csv")

        columns = [field.name for field in fields(Change) if field.name != "levels"]
        write_table("comparison", columns, [asdict(change) for change in self.changes])
        columns = [field.name for field in fields(FactDifference)]
        write_table("testbeds", columns, [asdict(each) for each in self.differences])
        warnings = [
            (run, caveat.place.experiment, caveat.text)
            for run, own in self.caveats.items()
            for caveat in own
        ]
        write_table("warnings", ["run", "experiment", "warning"], warnings)


def compare(
    folders: Sequence[Path],
    *,
    threshold: float = 0.05,
    pair: Mapping[str, str] | None = None,
    levels: str | None = None,
) -> SideBySide:
    """Hold each later run against the first.

    `pair` names, for a device of a later run, its counterpart in the first. `levels`, such as
    `workers=1,2`, takes each side at one level: all from a single run, or one from each run.
    """
    choices = [] if levels is None else level_choices.parse(levels)
    if len(folders) < 2 and not choices:
        raise UserError(
            "compare needs two run folders or more. The first is the baseline. To compare within "
            "one run, add --levels, such as --levels workers=1,2."
        )
    if not 0 <= threshold < 1:
        raise UserError("the threshold is a percentage, at least 0 and below 100.")
    baseline, *later = named = runs.open_all(folders, choices)
    matches = runs.match(baseline, later, pair or {})
    for match in matches:
        if choices and not match.results and not match.lost:
            raise UserError(
                f"{match.new.name} and {baseline.name} have no valid points that differ in "
                f"{baseline.factor} alone. Measure both levels with the other factors equal."
            )
        if not match.results and not match.lost:
            ours, theirs = (", ".join(each.results) or "none" for each in (match.new, baseline))
            raise UserError(
                f"{match.new.name} and {baseline.name} have no valid point in common (experiments: "
                f"{ours} and {theirs}). "
                "Measure the same sweep in both, or match their devices with --pair."
            )
    between = {match.new.name: list(differences.caveats(match)) for match in matches}
    within = [each.caveats for each in dict.fromkeys(side.assessment for side in named)]
    index = CaveatIndex([caveat for own in (*within, *between.values()) for caveat in own])
    return SideBySide(
        named,
        regressions.changes(matches, index, threshold),
        [each for match in matches for each in differences.facts(match)],
        between,
        threshold,
    )
