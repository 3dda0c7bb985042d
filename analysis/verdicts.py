"""The tables that judge a whole run: claims, checks, advice, what was left unjudged, and timing."""

from pathlib import Path

import pandas as pd

from analysis import advice, cells, crosschecks, csvfile, findings, stability, timing, unjudged
from analysis.claims import model, verdict
from analysis.run import Run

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
    results = cells.load(run)
    found = list(crosschecks.check(results, {name: run.facts(name) for name in results}))
    for experiment, own in results.items():
        found += [*stability.busy_hosts(run, experiment, own), *stability.check(own)]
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
    return {
        name: csvfile.typed(
            pd.DataFrame(rows[name], columns=list(types)).assign(emulated=emulated), types
        )
        for name, types in COLUMNS.items()
    }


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
