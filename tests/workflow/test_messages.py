"""What the terminal shows of a run: few lines, one message for an error, and commands that work."""

import logging
import shlex
import sys
from pathlib import Path

import pytest
import typer

from analysis import verdict_tables
from analysis.run import Run
from nicbench.commands import main, usage
from nicbench.engine import progress, request
from nicbench.engine.narrator import Narrator
from nicbench.engine.planner import Planner
from store import invocation, status_line
from store.records import Launch
from tests.support.runs import MadeUp
from workflow.summary import Summary


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NICBENCH_SCRIPT", "../my clone/run")


def summary(folder, effort, config=None, **given):
    """Of a run of the lab whose one comparison is undecided."""
    config = {"inventory": {"lab": True}, **(config or {})}
    made = MadeUp(Path(folder), testbed="lab", config=config, emulated=True)
    made.folder.add_launch(Launch("vpn", 1, 1, False, "", {"effort": effort}, {}, 0.0))
    made.add("vpn", "server", {"cipher": "aes-256-gcm"}, throughput=[1e8, 2e8, 3e8])
    made.add("vpn", "card", {"cipher": "aes-256-gcm"}, throughput=[3e8, 2e8, 2e8])
    made.run().write_tables("vpn")
    verdict_tables.write(made.run())
    return Summary(Planner(request.parse({**given, "results": folder})), given)


def pasted(line):
    """The run folder and the testbed that a printed command would use."""
    script, _, _, *settings = shlex.split(line)
    assert script == "../my clone/run"
    asked = request.parse(dict(each.split("=", 1) for each in settings)).with_default_paths()
    return asked.results, asked.testbed


@pytest.mark.parametrize(
    ("folder", "effort", "given", "measured_into"),
    [
        ("my  run", "paper", {"results": "my  run"}, "my  run"),
        ("results/lab-paper", "paper", {}, "results/lab-paper"),
        ("mine", "smoke", {"results": "mine"}, "results/lab-quick"),
        ("results/lab-quick", "smoke", {"results": "results/lab-quick"}, "results/lab-quick-2"),
    ],
)
def test_a_command_adds_to_this_run_only_at_its_effort(folder, effort, given, measured_into):
    (line,) = [it for it in summary(folder, effort, **given).answer().splitlines() if "--c" in it]
    assert pasted(line) == (measured_into, "lab")


def test_a_command_names_the_runs_testbed_where_the_default_is_another():
    Path("inventory.yaml").write_text("server: {ssh: server.example}")
    assert summary("mine", "smoke", results="mine").to_measure("vpn", "quick") == ["testbed=lab"]


def test_the_rebuild_command_keeps_the_look_of_the_figures():
    given = {"results": "mine", "labels": {"card": "BF"}, "redo": "vpn"}
    assert Summary(Planner(request.parse(given, ["labels"])), given).to_rebuild() == [
        'labels={"card": "BF"}',
        "results=mine",
    ]


def test_emulation_is_said_once_with_or_without_the_answer():
    made = summary("mine", "quick", results="mine")
    with_answer = made.answer() + made.ending(["vpn"], [], after_answer=True).text
    assert with_answer.count("The testbed was") == 1
    assert made.ending(["vpn"], [], after_answer=False).text.count("The testbed was") == 1


def test_nicbench_is_named_by_its_path_where_the_shell_would_not_find_it(tmp_path, monkeypatch):
    program = tmp_path / ".venv/bin/nicbench"
    program.parent.mkdir(parents=True)
    program.touch(0o755)
    monkeypatch.setattr(sys, "executable", str(program.with_name("python")))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert invocation.command("stop", "my run") == ".venv/bin/nicbench stop 'my run'"
    monkeypatch.setenv("PATH", str(program.parent))
    assert invocation.command("stop", "run") == "nicbench stop run"


def test_a_pipe_gets_a_line_a_minute_and_the_log_every_trial(tmp_path, monkeypatch, capsys):
    shown = progress.Progress()
    with shown.copied_to(tmp_path / "log"):
        for second in range(300):
            monkeypatch.setattr(progress.time, "monotonic", lambda now=second: now)
            shown.trial(f"trial {second}", 300 - second)
    assert len(capsys.readouterr().err.splitlines()) == 5
    assert len((tmp_path / "log").read_text().splitlines()) == 300


def test_on_a_terminal_a_message_replaces_the_status_line(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with status_line.long_step("Importing"):
        status_line.say("a host's \x1b[2J")
    assert capsys.readouterr().err == f"Importing...{status_line.ERASE}a host's ?[2J\n"


def narrated(*records):
    narrator = Narrator()
    for fields in ({"event": "workflow_started"}, *records):
        narrator.filter(logging.makeLogRecord({"levelno": logging.ERROR, **fields}))
    return narrator


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (
            "a warning\nnicbench: the font is missing.\nInstall it.\n",
            "the font is missing.\nInstall it.",
        ),
        ("Traceback (most recent call last):\n  File\nKeyError: 'x'\n", "KeyError: 'x'"),
        ("", "it ended without a message, and may have been killed."),
    ],
)
def test_a_failed_job_gives_one_message_with_its_cause_and_its_log(written, cause, capsys):
    Path("paper.log").write_text(written)
    narrator = narrated(
        {"event": "error", "msg": "RuleException: CalledProcessError"},
        {"event": "job_error", "jobid": 1, "rule_name": "build_paper", "log": ["paper.log"]},
        {"event": "error", "msg": "At least one job did not complete successfully."},
    )
    assert narrator.failure() == f"could not build the paper: {cause}\nThe log is paper.log"
    assert capsys.readouterr() == ("", "")


def test_an_error_outside_any_job_is_passed_on():
    assert (
        narrated({"event": "error", "msg": "No rule to produce x"}).failure().startswith("No rule")
    )


def test_the_help_cuts_off_no_command_and_fits_the_screen():
    for command in typer.main.get_command(main.build()).commands.values():
        assert not command.get_short_help_str(62).endswith("...")
    assert max(map(len, usage.text().splitlines())) <= 100


def test_trials_without_a_table_are_not_counted_as_none():
    made = summary("mine", "quick", results="mine")
    Path("mine/tables/vpn-trials.csv").unlink()
    said = made.ending(["vpn"], [], after_answer=False).text
    assert said.startswith("The trials of vpn will be counted when the tables are built.")


def test_the_commands_in_tables_and_report_find_the_run_again(tmp_path):
    given = {"testbed": "lab-arm", "results": str(tmp_path / "mine"), "effort": "paper"}
    paths = Planner(request.parse(given)).request.own_paths
    assert paths == {"testbed": "lab-arm", "results": "mine"}
    assert Planner(request.parse({"effort": "paper"})).request.own_paths == {}
    printed = summary("mine", "paper", {"paths": paths}, results="mine").answer()
    assert printed.count("results=") == 1
    (command,) = filter(None, verdict_tables.table(Run("mine"), "answer")["command"].dropna())
    assert command.endswith(" testbed=lab-arm results=mine")
