"""The tables that judge a whole run: claims, checks, advice, what was left unjudged, and timing."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.run import Run
from analysis.tables import csvfile
from analysis.verdicts import (
    advice,
    best,
    cells,
    control,
    crosschecks,
    doubts,
    findings,
    limits,
    naming,
    rulings,
    settling,
    stability,
    statements,
    timing,
    unjudged,
)
from analysis.verdicts.answers import UNCLEAR
from analysis.verdicts.cells import Cells
from analysis.verdicts.claims import model, verdict
from analysis.verdicts.findings import Finding

Rows = list[dict[str, Any]]

#: For each table, its columns in order with their types.
COLUMNS: dict[str, dict[str, type]] = {
    name: {**columns, "emulated": bool}
    for name, columns in {
        "claims": verdict.COLUMNS,
        "checks": findings.COLUMNS,
        "answer": statements.COLUMNS,
        "advice": advice.COLUMNS,
        "best": best.COLUMNS,
        "control": control.COLUMNS,
        "unjudged": unjudged.COLUMNS,
        "timing": timing.COLUMNS,
    }.items()
}


def build(run: Run) -> dict[str, pd.DataFrame]:
    return {name: table[list(COLUMNS[name])] for name, table in judge(run).items()}


def judge(run: Run, label: Callable[[str], str] = str) -> dict[str, pd.DataFrame]:
    """The tables, with further columns that hold as types what the others put into words.

    `label` gives the name by which a warning calls a host. In `advice` and `best`, `warnings` maps
    the place of each row of `checks` that touches a row to whether it could change its answer. In
    `checks`, `touches` maps places in `best` likewise. `causes` in `best` names those that could.
    """
    results = cells.load(run, label)
    found = _findings(run, results, label)
    flags = findings.Flags(found)
    rows = _advice(run, results, flags)
    rows |= {
        "claims": list(verdict.rows(model.studies(), run, results, flags)),
        "checks": _checks(found, rows["best"]),
        "unjudged": [row for each in results.items() for row in unjudged.rows(run, *each)],
        "timing": [timing.row(run, experiment) for experiment in results],
    }
    emulated = run.manifest.emulated
    tables = {name: _frame(own, COLUMNS[name], emulated) for name, own in rows.items()}
    said = list(statements.table(run, csvfile.records(tables["best"]), label))
    return tables | {"answer": _frame(said, COLUMNS["answer"], emulated)}


def _findings(run: Run, results: Cells, label: Callable[[str], str]) -> list[Finding]:
    facts = {name: run.facts(name) for name in results}
    found = list(crosschecks.check(results, facts))
    for experiment, own in results.items():
        found += limits.check(own, facts[experiment])
        found += [*stability.busy_hosts(run, experiment, own, label), *stability.check(own)]
        found += doubts.check(run, experiment, own)
    return found


def _advice(run: Run, results: Cells, flags: findings.Flags) -> dict[str, Rows]:
    """The tables `advice`, `best` and `control`, whose questions are ruled on together."""
    controls = {name: cells.controls(run, name) for name in results}
    itself = [q for name, own in results.items() for q in control.questions(controls[name], own)]
    asked = [q for own in results.values() for q in (*advice.questions(own), *best.questions(own))]
    goals = [cell for own in (*results.values(), *controls.values()) for cell in own if cell.goal]
    planned = {name: settling.planned(run, name) for name in results}
    ruled = rulings.rule([*asked, *itself], goals, run.margin, planned)

    emulated = run.manifest.emulated
    points: Rows = []
    bests: Rows = []
    for own in results.values():
        points += advice.rows(own, flags, emulated=emulated, rulings=ruled)
        bests += best.rows(own, flags, ruled, emulated=emulated)
    answers = {best.key(row["ruling"].question.cell): row["advice"] for row in bests}
    for row in points:
        row["best_advice"] = answers.get(best.key(row["ruling"].question.cell), "")
        if row["best_advice"] not in ("", row["advice"]) and row["advice"] != UNCLEAR:
            _remark(
                row, f"With each side at its best setting, the advice is: {row['best_advice']}."
            )
    settle = settling.Settling(run, goals)
    retired = {name for name, device in run.manifest.devices.items() if device.retired}
    for row in (*points, *bests):
        ruling = row.pop("ruling")
        row["retired"] = row["device"] in retired
        if row["retired"]:
            _remark(row, f"{ruling.question.cell.called} is no longer in the inventory.")
        else:
            row |= settle.of(ruling)
    level = min((ruled[question].level or 1 for question in asked), default=1)
    checked = list(control.rows([ruled[question] for question in itself], level))
    return {"advice": points, "best": bests, "control": checked}


def _remark(row: dict[str, Any], sentence: str) -> None:
    row["note"] = f"{sentence} {row['note']}".strip()


def _checks(found: Sequence[Finding], bests: Rows) -> Rows:
    touched: list[dict[int, bool]] = [{} for _ in found]
    for place, row in enumerate(bests):
        for at, weighty in row["warnings"].items():
            touched[at][place] = weighty
        row["causes"] = {
            naming.cause(found[at].check) for at, could in row["warnings"].items() if could
        }
    return [
        finding.row() | {"touches": own, "advice_rows": len(own), "could_change": sum(own.values())}
        for finding, own in zip(found, touched, strict=True)
    ]


def _frame(rows: Rows, types: dict[str, type], emulated: bool) -> pd.DataFrame:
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
