"""How a run's trials ended, in a few lines for the terminal. Light: it imports no pandas."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from analysis.tables import csvrows
from store.records import STATUSES

_MOST_REASONS = 6


@dataclass(frozen=True)
class Outcome:
    text: str
    #: By experiment.
    failed: Counter[str]


def read(folder: Path, experiments: Iterable[str]) -> Outcome:
    trials = [
        row
        for name in experiments
        for row in csvrows.read(folder / "tables" / f"{name}-trials.csv")
        if row["standing"] == "current"
    ]
    counts = Counter(row["status"] for row in trials)
    reasons = Counter(
        f"{row['status']} in {row['experiment']} on {row['device']}: {row['reason']}"
        for row in trials
        if row["status"] != "ok"
    )
    lines = [f"Trials: {', '.join(f'{counts[status]} {status}' for status in STATUSES)}"]
    lines += [f"  {count} {reason}" for reason, count in reasons.most_common(_MOST_REASONS)]
    if len(reasons) > _MOST_REASONS:
        lines.append("  The other reasons are in tables/*-trials.csv.")
    if warnings := len(csvrows.read(folder / "tables" / "checks.csv")):
        lines.append(f"{warnings} warning(s) about the results are in tables/checks.csv.")
    if any(row["emulated"] == "True" for row in trials):
        lines.append("The testbed was emulated: these numbers tell nothing about real cards.")
    made = [
        name
        for name in ("report.html", "paper/paper.pdf", "figures", "tables")
        if (folder / name).exists()
    ]
    lines.append(f"Results are in {folder}: {', '.join(made)}")
    return Outcome(
        "\n".join(lines), Counter(row["experiment"] for row in trials if row["status"] == "failed")
    )
