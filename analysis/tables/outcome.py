"""How a run's trials ended, in a few lines for the terminal. This module does not import pandas."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.tables import csvrows
from store import invocation
from store.errors import reason_key
from store.folder import RunFolder
from store.ledger import Ledger
from store.records import STATUSES

EMULATED = "The testbed was emulated, so the numbers say nothing about a real card."
_MAX_REASONS = 6
_TRIAL_COLUMNS = ("experiment", "device", "standing", "status", "reason", "emulated")
_RESULTS = ("report.html", "paper/paper.pdf", "figures", "tables")


@dataclass(frozen=True)
class Outcome:
    text: str
    #: The experiments in which a trial that counts has failed.
    with_failures: set[str]


def read(
    folder: RunFolder,
    experiments: Iterable[str],
    stale_files: Sequence[str],
    settings: Sequence[str] = (),
    *,
    after_answer: bool = False,
) -> Outcome:
    """Sum up the experiments' stored tables of trials, and say where the results are.

    `settings` are for the command that rebuilds the stale files. `after_answer` leaves out what the
    answer has said already.
    """
    tables = folder.path / "tables"
    names = {name: f"{name}-trials.csv" for name in experiments}
    unbuilt = [
        name
        for name, table in names.items()
        if f"tables/{table}" in stale_files or not (tables / table).exists()
    ]
    trials = [
        row
        for name, table in names.items()
        for row in csvrows.read(tables / table, _TRIAL_COLUMNS)
        if row["standing"] == "current" and name not in unbuilt
    ]
    counts = Counter(row["status"] for row in trials)
    counted = ", ".join(f"{counts[status]:,} {status}" for status in STATUSES)
    lines = [f"Trials: {counted}"] if trials else []
    if unbuilt:
        lines.append(
            f"The trials of {', '.join(unbuilt)} will be counted when the tables are built."
        )
    lines += _commonest_reasons(trials)
    if warnings := len(csvrows.read(tables / "checks.csv")):
        counted = "1 warning" if warnings == 1 else f"{warnings:,} warnings"
        lines.append(f"The checks gave {counted}, which the report and tables/checks.csv explain.")
    if not after_answer and any(row["emulated"] == "True" for row in trials):
        lines.append(EMULATED)
    if unfinished := _unfinished_counts(folder):
        lines.append(f"Not every experiment has finished. Trials done: {', '.join(unfinished)}.")
    present = [name for name in _RESULTS if (folder.path / name).exists()]
    current = [name for name in present if name not in stale_files]
    lines.append(f"Results are in {folder.path}: {', '.join(current) or 'raw'}")
    if stale_files:
        lines.append(out_of_date_notice(stale_files, settings))
    with_failures = {row["experiment"] for row in trials if row["status"] == "failed"}
    return Outcome("\n".join(lines), with_failures)


def _commonest_reasons(trials: Iterable[Mapping[str, str]]) -> Iterator[str]:
    """Yield a line for each of the commonest causes of trials that are not ok."""
    by_cause = defaultdict(list)
    for row in trials:
        if row["status"] != "ok":
            where = f"{row['status']} in {row['experiment']} on {row['device']}"
            by_cause[where, reason_key(row["reason"])].append(row["reason"])
    commonest = sorted(by_cause.items(), key=lambda item: -len(item[1]))
    for (where, _), reasons in commonest[:_MAX_REASONS]:
        such_as = ", such as" if len(set(reasons)) > 1 else ""
        yield f"  {len(reasons)} {where}{such_as}: {reasons[0]}"
    if len(commonest) > _MAX_REASONS:
        yield "  The other reasons are in tables/*-trials.csv."


def _unfinished_counts(folder: RunFolder) -> list[str]:
    if not folder.exists():
        return []
    return [
        f"{progress.done:,} of {progress.planned:,} in {name}"
        for name, progress in Ledger(folder).progress().items()
        if not progress.ended
    ]


def out_of_date_notice(files: Sequence[str], settings: Sequence[str]) -> str:
    """Name the stale files in a few words, and give the command that rebuilds them."""
    by_target: dict[str, list[str]] = {}
    for target, document in (("report", "report.html"), ("paper", "paper/paper.pdf")):
        if document in files:
            by_target[target] = [document]
    if any(file == "tables/advice.csv" or file.endswith("-trials.csv") for file in files):
        by_target["tables"] = ["some tables"]
    if indexes := [Path(file) for file in files if Path(file).match("figures/*.json")]:
        by_target["figures"] = [f"the figures of {', '.join(index.stem for index in indexes)}"]
    names = ", ".join(name for names in by_target.values() for name in names)
    command = invocation.command("run", *by_target, *(["--config", *settings] if settings else []))
    return f"Out of date: {names}. To rebuild, run: {command}"


def unknown_records(experiment: str) -> str:
    """Return the warning about records that no known experiment can read."""
    return (
        f"warning: raw/{experiment} holds records of an experiment that is not known here, so no "
        "table has them. Give this command in the study folder that defines it."
    )
