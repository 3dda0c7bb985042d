"""The tables that judge a whole run: claims, checks, advice, what was left unjudged, and timing."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from analysis.run import Run
from analysis.tables import csvfile
from analysis.verdicts import advice, cells, crosschecks, findings, stability, timing, unjudged
from analysis.verdicts.claims import model, verdict

#: For each table, its columns in order with their types.
COLUMNS: dict[str, dict[str, type]] = {
    name: {**columns, "emulated": bool}
    for name, columns in {
        "claims": verdict.COLUMNS,
        "checks": findings.COLUMNS,
        "advice": advice.COLUMNS,
        "unjudged": unjudged.COLUMNS,
        "timing": timing.COLUMNS,
    }.items()
}


def build(run: Run) -> dict[str, pd.DataFrame]:
    return {name: table[list(COLUMNS[name])] for name, table in judge(run).items()}


def judge(run: Run, label: Callable[[str], str] = str) -> dict[str, pd.DataFrame]:
    """The tables, with further columns that hold as types what the others put into words.

    `label` gives the name by which a warning calls a host.
    """
    results = cells.load(run, label)
    found = list(crosschecks.check(results, {name: run.facts(name) for name in results}))
    for experiment, own in results.items():
        found += [*stability.busy_hosts(run, experiment, own, label), *stability.check(own)]
    flags = findings.Flags(found)
    emulated = run.manifest.emulated
    rows = {
        "claims": list(verdict.rows(model.studies(), run, results, flags)),
        "checks": [finding.row() for finding in found],
        "advice": [
            row for own in results.values() for row in advice.rows(own, flags, emulated=emulated)
        ],
        "unjudged": [row for each in results.items() for row in unjudged.rows(run, *each)],
        "timing": [timing.row(run, experiment) for experiment in results],
    }
    return {name: _frame(rows[name], types, emulated) for name, types in COLUMNS.items()}


def _frame(rows: list[dict[str, object]], types: dict[str, type], emulated: bool) -> pd.DataFrame:
    columns = list(dict.fromkeys([*types, *(name for row in rows for name in row)]))
    table = csvfile.typed(pd.DataFrame(rows, columns=columns).assign(emulated=emulated), types)
    # As stored, so that a document rounds each number as a reader of the table would.
    for name in (name for name, kind in types.items() if kind is float):
        table[name] = table[name].map(lambda value: float(csvfile.FLOATS % value)).astype("float64")
    return table


def write(run: Run) -> None:
    for name, built in build(run).items():
        csvfile.write(built, path(run, name))


def path(run: Run, name: str) -> Path:
    return run.path / "tables" / f"{name}.csv"


def table(run: Run, name: str) -> pd.DataFrame:
    """One of them: from `tables/` if the run is `stored`, or else from the records."""
    if run.stored:
        return csvfile.read(path(run, name), COLUMNS[name])
    return build(run)[name]
