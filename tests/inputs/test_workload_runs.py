"""A workload's levels and programs, from its file to its records."""

import pytest

from analysis.tables import csvrows
from experiments import registry
from experiments.workload import loader
from tests.support import lab

LEVELS = """\
factors: {x: LEVELS}
measure: {command: [echo, "{x}"]}
metrics: {rate: {pattern: '(\\S+)'}}
"""


def points(folder, levels, stored=None):
    """Return the workload's rules, and each of its levels as a record and a command get it."""
    (folder / "own.yaml").write_text(LEVELS.replace("LEVELS", f"[{', '.join(levels)}]"))
    found = loader.load(folder / "own.yaml", "own", stored)
    settings = [found.load().settings(x=level, duration_s=1).model_dump() for level in levels]
    assert [found.rules.level_texts(each)["x"] for each in settings] == levels
    return found.rules, {level: repr(each) for level, each in zip(levels, settings, strict=True)}


@pytest.mark.parametrize(
    "edits",
    [
        ("1 2", "1 2 2.5 3.0", "1 2 2.5 3.0 auto", "1 2.5"),
        ("1 2.5", "1", "1 2.5 007"),
        ("1 auto", "1 2"),
    ],
)
def test_a_level_stays_the_same_point_whatever_other_levels_come_and_go(tmp_path, edits):
    rules, known = None, {}
    for levels in edits:
        rules, found = points(tmp_path, levels.split(), rules)
        assert found == {level: known.setdefault(level, found[level]) for level in found}


def test_the_digest_of_a_workload_is_that_of_the_release(tmp_path):
    assert points(tmp_path, ["1", "2.5"])[0].commands == "a2a996d22a"


@pytest.mark.lab
@pytest.mark.parametrize("more", [{}, {"environment": {"PATH": "/usr/bin:/bin"}}])
def test_a_script_runs_a_listed_program_from_the_inventorys_path(tmp_path, more):
    tool = tmp_path / "my tools/counter-2"
    tool.parent.mkdir()
    tool.write_text('#!/bin/sh\necho "$1" ops\n')
    tool.chmod(0o755)
    (tmp_path / "workloads").mkdir()
    (tmp_path / "workloads/own.yaml").write_text(
        "programs: {counter: {}}\n"
        'files: {wrapper: "#!/bin/sh\\ncounter 42"}\n'
        "measure: {command: [./wrapper]}\n"
        "metrics: {rate: {pattern: '(\\d+) ops'}}\n"
    )
    registry.add_study(tmp_path)
    server = {"programs": {"counter": str(tool)}} | more
    (result,) = lab.measure(tmp_path, "own", {"duration_s": 1}, {"lab": True, "server": server})
    assert (result.status, result.values.get("rate")) == ("ok", 42), result.reason


@pytest.mark.lab
@pytest.mark.slow
def test_a_workload_whose_tool_is_missing_is_no_success(tmp_path):
    lab.write_study(tmp_path, {}, lab.SERVER_ONLY)
    (tmp_path / "workloads").mkdir()
    text = LEVELS.replace("LEVELS", "1").replace("echo", "no-such-tool")
    (tmp_path / "workloads/own.yaml").write_text(text)
    done = lab.nicbench(tmp_path, "run", "own", "--config", "effort=smoke")
    assert "not installed: no-such-tool" in done.stdout
    assert done.stdout.splitlines()[-1].startswith("nicbench: no trial of own could be run")
    assert done.returncode == 1


@pytest.mark.lab
@pytest.mark.slow
def test_only_a_new_level_is_measured_though_it_is_of_another_type(tmp_path):
    lab.write_study(tmp_path, {}, lab.SERVER_ONLY)
    (tmp_path / "workloads").mkdir()
    for levels in ("[1, 2]", "[1, 2, 2.5]"):
        (tmp_path / "workloads/own.yaml").write_text(LEVELS.replace("LEVELS", levels))
        done = lab.nicbench(tmp_path, "run", "own", "--config", "effort=smoke", "results=run")
        assert done.returncode == 0, done.stdout
    assert len(csvrows.read(tmp_path / "run/tables/own-trials.csv")) == 3
    rows = [row for row in csvrows.read(tmp_path / "run/tables/own.csv") if row["metric"] == "rate"]
    assert [(float(row["x"]), float(row["value"])) for row in rows] == [(1, 1), (2, 2), (2.5, 2.5)]
