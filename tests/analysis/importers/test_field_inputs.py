"""The sheets and logs in ../shared/field-inputs, each with the right result from its `cases.json`."""

import json
import re
import shutil
from pathlib import Path

import pytest

from analysis.run import Run
from analysis.tables import csvfile
from nicbench.commands import import_, parse
from parsers import ParseError
from store.errors import UserError


def has(rows, wanted):
    def matches(cell, expected):
        if isinstance(expected, str):
            return re.fullmatch(expected, "" if cell is None else str(cell), re.S)
        return cell == pytest.approx(expected, rel=0.002)

    return any(all(matches(row.get(name), each) for name, each in wanted.items()) for row in rows)


def result_rows(case, folder, capsys):
    command, first, *rest = case["args"]
    if command == "parse":
        capsys.readouterr()
        parse.command(first, folder / rest[0])
        return json.loads(capsys.readouterr().out)
    import_.command(folder / first, folder / "run")
    experiment = Path(case["read"]).name.removesuffix("-summary.csv")
    return csvfile.records(Run(folder / "run").summary(experiment))


def test_every_case_with_a_sheet_or_a_log_is_right(shared, tmp_path, capsys):
    source = shared / "field-inputs"
    if not source.is_dir():
        pytest.skip("the field inputs are not in ../shared")
    cases = json.loads((source / "cases.json").read_text())
    cases = {name: case for name, case in cases.items() if case["args"][0] in ("import", "parse")}
    assert cases
    for name, case in cases.items():
        folder = tmp_path / name
        folder.mkdir()
        for path in (source / name).iterdir():
            shutil.copyfile(path, folder / path.name)
        try:
            rows = result_rows(case, folder, capsys)
        except (UserError, ParseError) as error:
            reason = str(error).replace(str(folder), "")
            assert "cause" in case and re.search(case["cause"], reason), (name, reason)
            continue
        assert any(all(has(rows, row) for row in right) for right in case["right"]), (name, rows)
        assert not any(has(rows, row) for row in case.get("never", ())), name
