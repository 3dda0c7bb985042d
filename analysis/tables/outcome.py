"""How a run's trials ended, in a few lines for the terminal. Light: it imports no pandas."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.tables import csvrows
from analysis.tables.stamps import Stamps
from store.errors import gist
from store.folder import RunFolder
from store.ledger import Ledger
from store.records import STATUSES

EMULATED = (
    "The testbed was emulated: these numbers tell nothing about real cards. "
    "It shows function, not speed."
)
_MOST_REASONS = 6
_PARTS = ("report.html", "paper/paper.pdf", "figures", "tables")
#: With the ending of the files that stand for each.
_TARGETS: dict[str, str | tuple[str, ...]] = {
    "report": ".html",
    "paper": ".pdf",
    "figures": ".json",
    "tables": ("-trials.csv", "advice.csv"),
}


@dataclass(frozen=True)
class Outcome:
    text: str
    #: By experiment.
    failed: Counter[str]


def read(folder: Path, experiments: Iterable[str], stamps: Stamps | None = None) -> Outcome:
    trials = [
        row
        for name in experiments
        for row in csvrows.read(folder / "tables" / f"{name}-trials.csv")
        if row["standing"] == "current"
    ]
    counts = Counter(row["status"] for row in trials)
    lines = [f"Trials: {', '.join(f'{counts[status]} {status}' for status in STATUSES)}"]
    lines += _reasons(trials)
    if warnings := len(csvrows.read(folder / "tables" / "checks.csv")):
        lines.append(f"{warnings} warning(s) about the results are in tables/checks.csv.")
    if any(row["emulated"] == "True" for row in trials):
        lines.append(EMULATED)
    run = RunFolder(folder)
    tallies = Ledger(run).progress() if run.exists() else {}
    if cut := [name for name, it in tallies.items() if not it.ended]:
        counts_of = (f"{name} {tallies[name].done:,} of {tallies[name].planned:,}" for name in cut)
        lines.append(f"The run is unfinished. Trials done: {', '.join(counts_of)}.")
    old = (stamps or Stamps(run)).out_of_date()
    made = [name for name in _PARTS if (folder / name).exists() and name not in old]
    lines.append(f"Results are in {folder}: {', '.join(made)}")
    lines += [out_of_date(old)] if old else []
    return Outcome(
        "\n".join(lines), Counter(row["experiment"] for row in trials if row["status"] == "failed")
    )


def _reasons(trials: Iterable[Mapping[str, str]]) -> Iterator[str]:
    causes = defaultdict(list)
    for row in trials:
        if row["status"] != "ok":
            where = f"{row['status']} in {row['experiment']} on {row['device']}"
            causes[where, gist(row["reason"])].append(row["reason"])
    for (where, _), reasons in sorted(causes.items(), key=lambda it: -len(it[1]))[:_MOST_REASONS]:
        yield f"  {len(reasons)} {where}{', such as' * (len(set(reasons)) > 1)}: {reasons[0]}"
    if len(causes) > _MOST_REASONS:
        yield "  The other reasons are in tables/*-trials.csv."


def out_of_date(files: Sequence[str]) -> str:
    """Names them by the job that makes them, and gives the targets."""
    shown = {
        target: [name for name in files if name.startswith(target) and name.endswith(ending)]
        for target, ending in _TARGETS.items()
    }
    shown["figures"] = [f"the figures of {Path(name).stem}" for name in shown["figures"]]
    shown["tables"] = ["some tables"] * bool(shown["tables"])
    return (
        f"Out of date: {', '.join(name for names in shown.values() for name in names)}. "
        f"To rebuild, give the targets: {' '.join(target for target in shown if shown[target])}"
    )


def unknown_records(experiment: str) -> str:
    return (
        f"warning: raw/{experiment} holds records of an experiment that is not known here, so no "
        "table has them. Give this command in the study folder that defines it."
    )
