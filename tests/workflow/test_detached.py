"""A run that outlives its terminal, watched and stopped by other processes."""

import json
import os
import pty
import signal
import subprocess
from dataclasses import replace

import psutil
import pytest

from nicbench.engine import status
from store import locks
from store.errors import UserError
from store.folder import RunFolder
from store.ledger import Ledger
from store.records import Finish, Launch
from tests.support.faults import HASH, SMOKE, each_once, left_on, repetitions, stored, wait_for
from tests.support.lab import ROOT, SERVER_ONLY, command, machines, nicbench, write_study
from tests.support.runs import MadeUp
from tests.support.workflow import rows

TO_TABLES = ("speed", "--until", "tables_speed", *SMOKE)


def asked(folder):
    done = nicbench(folder, "status", "run", "--json")
    assert done.returncode == 0, done.stdout
    return json.loads(done.stdout)


def detach_and_log_out(folder):
    """From a terminal, which is then hung up."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    login = ["setsid", "--ctty", "--wait", *command("run", "--detach", *TO_TABLES)]
    done = subprocess.run(login, cwd=folder, timeout=300, **streams)
    said = os.read(ours, 65536).decode()
    os.close(theirs)
    os.close(ours)
    assert done.returncode == 0, said


@pytest.mark.lab
def test_started_watched_stopped_killed_and_finished_from_separate_shells(tmp_path):
    folder = RunFolder(tmp_path / "run")
    with machines(tmp_path, nics=()) as (lab, hosts):
        write_study(tmp_path, {"speed": HASH | {"repetitions": 500}}, hosts)
        try:
            detach_and_log_out(tmp_path)
            assert asked(tmp_path)["state"] == "running"
            wait_for(lambda: stored(tmp_path, "speed"))
            running = asked(tmp_path)
            assert (running["state"], running["planned"]) == ("running", 500)
            assert running["trial"].startswith("speed repetition")
            assert 400 < running["left_s"] < 5000

            second = nicbench(tmp_path, "run", "--detach", *TO_TABLES)
            assert second.returncode == 1
            assert "nicbench status run" in second.stdout

            meanwhile = nicbench(tmp_path, "run", "tables", *SMOKE)
            assert meanwhile.returncode == 0, meanwhile.stdout
            assert rows(tmp_path / "run/tables/speed.csv")
            assert asked(tmp_path)["state"] == "running"

            assert nicbench(tmp_path, "stop", "run").stdout.startswith("Stopped")
            assert not left_on(lab)
            stopped = asked(tmp_path)
            assert (stopped["state"], stopped["done"]) == ("stopped", folder.count("speed"))
            assert "speed repetition 1" in (tmp_path / "run/logs/run.log").read_text()

            detach_and_log_out(tmp_path)
            wait_for(lambda: folder.count("speed") > stopped["done"])
            os.kill(asked(tmp_path)["process"], signal.SIGKILL)
            wait_for(lambda: status.read(folder).state != "running")
            killed = asked(tmp_path)
            assert (killed["state"], killed["done"]) == ("stopped", folder.count("speed"))
            assert "killed" in killed["message"]

            count = killed["done"] + 1
            write_study(tmp_path, {"speed": HASH | {"repetitions": count}}, hosts)
            detach_and_log_out(tmp_path)
            wait_for(lambda: status.read(folder).state != "running")
        finally:
            status.stop(folder)
        assert not left_on(lab)
    finished = asked(tmp_path)
    assert (finished["state"], finished["done"], finished["planned"]) == ("finished", count, count)
    assert repetitions(tmp_path, "speed") == each_once(["server"], count)


@pytest.mark.lab
def test_a_failed_login_shows_in_the_terminal_and_nothing_runs_on(tmp_path):
    with machines(tmp_path) as (lab, hosts):
        write_study(tmp_path, {"speed": HASH}, hosts)
        lab.halt("nic")
        done = nicbench(tmp_path, "run", "--detach", *TO_TABLES)
        assert not left_on(lab, "server")
    assert done.returncode == 1
    assert "nic: cannot reach" in done.stdout
    assert asked(tmp_path)["state"] == "failed"


@pytest.mark.lab
@pytest.mark.parametrize("until", ["planned", "repetition 1"])
def test_a_run_goes_on_when_its_output_is_closed(tmp_path, until):
    write_study(tmp_path, {"speed": HASH | {"repetitions": 2}}, SERVER_ONLY)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen(command("run", *TO_TABLES), cwd=tmp_path, text=True, **streams)
    try:
        next(line for line in process.stdout if until in line)
        process.stdout.close()
        assert process.wait(200) == 0
    finally:
        process.kill()
    assert repetitions(tmp_path, "speed") == each_once(["server"], 2)
    assert (tmp_path / "run/tables/speed.csv").exists()


def test_a_process_id_alone_is_not_trusted(tmp_path):
    folder = MadeUp(tmp_path).folder
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        status.note(folder, "running")
        (tmp_path / locks.MEASURING).write_text(str(stranger.pid))
        assert status.read(folder).state == "stopped"
        assert not status.stop(folder)
        # As when another machine holds the lock, on a shared disk.
        with folder.locked():
            (tmp_path / locks.MEASURING).write_text(str(stranger.pid))
            assert status.read(folder).state == "running"
            with pytest.raises(UserError, match="another machine's"):
                status.stop(folder)
        assert psutil.Process(stranger.pid).status() != psutil.STATUS_ZOMBIE


def test_a_folder_of_the_first_release_is_finished():
    found = status.read(RunFolder(ROOT / "data/example-run"))
    records = len(list(ROOT.glob("data/example-run/raw/*/*-a1.json")))
    assert (found.state, found.done, found.planned) == ("finished", records, records)


def launch(folder, number=1, done=0, **config):
    config["trials"] = {"done": done, "planned": 300}
    folder.add_launch(Launch("vpn", number, 1, False, "", config, {}, 0.0))


def test_failures_are_counted_by_cause_from_a_few_of_the_records(tmp_path, monkeypatch):
    made = MadeUp(tmp_path)
    launch(made.folder)
    made.add("vpn", "server", {"cipher": "plaintext"}, rtt=[1.0] * 200)
    for cipher in ("aes-256-gcm", "aes-256-cbc"):
        failed = {"outcome": "failed", "reason": f"card: exit status 1 from `x {cipher}`: no"}
        made.add("vpn", "card", {"cipher": cipher}, failed | {"attempt": 3})
    (retried,) = made.add("vpn", "card", {"cipher": "aes-256-cbc"}, failed)
    made.folder.add(replace(retried, attempt=2, outcome="ok"))
    made.folder.add_finish(Finish("vpn", 1, 0.0, left=2))

    read, record = [], made.folder.record
    monkeypatch.setattr(made.folder, "record", lambda trial: read.append(trial) or record(trial))
    found = status.read(made.folder)
    assert (found.state, found.done, found.planned) == ("failed", 201, 300)
    assert found.failures == {"vpn on card: exit status 1: no": 2}
    assert len(read) < 10


def test_a_narrowed_launch_does_not_finish_a_run_that_was_cut_short(tmp_path):
    made = MadeUp(tmp_path)
    launch(made.folder)
    made.add("vpn", "server", {"cipher": "plaintext"}, rtt=[1.0] * 2)
    launch(made.folder, 2, only={"device": ["card"]})
    made.add("vpn", "card", {"cipher": "plaintext"}, {"launch": 2}, rtt=[1.0] * 3)
    made.folder.add_finish(Finish("vpn", 2, 0.0, left=0))
    (progress,) = Ledger(made.folder).progress().values()
    assert (progress.done, progress.planned, progress.ended, progress.failures) == (
        5,
        300,
        False,
        {},
    )


def test_an_experiment_that_was_yet_to_begin_leaves_the_run_unfinished(tmp_path):
    queued = {"vpn": {"launch": 1, "done": 0, "planned": 24}}
    made = MadeUp(tmp_path, config={"queued": queued})
    made.add("speed", "server", {"algorithm": "sha256"}, throughput=[1.0] * 2)
    found = status.read(made.folder)
    assert (found.state, found.done, found.planned) == ("stopped", 2, 26)
    assert "0 of 24 in vpn" in made.run().unfinished
