"""The controller goes away. Nothing is lost, nothing is left, and the same command goes on."""

import os
import signal
import subprocess

import pytest

from tests.support.faults import (
    HASH,
    HTTPS,
    SMOKE,
    controller,
    each_once,
    left_on,
    loading,
    repetitions,
    stored,
    wait_for,
)
from tests.support.lab import SERVER_ONLY, command, machines, nicbench, write_study

pytestmark = pytest.mark.lab
TO_TABLES = ("https", "--until", "tables_https", *SMOKE)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_a_stopped_run_leaves_nothing_and_goes_on(tmp_path, how):
    with machines(tmp_path, nics=()) as (lab, hosts):
        write_study(tmp_path, {"https": HTTPS | {"repetitions": 3}}, hosts)
        with controller(tmp_path, *TO_TABLES) as process:
            wait_for(lambda: stored(tmp_path, "https") and loading(lab, "wrk"))
            (os.killpg if how == signal.SIGINT else os.kill)(process.pid, how)
            assert process.wait(60) != 0
            wait_for(lambda: not left_on(lab), 60)
        assert "Traceback" not in (tmp_path / "output").read_text()
        before = stored(tmp_path, "https")
        assert 1 <= len(before) < 3

        again = nicbench(tmp_path, "run", *TO_TABLES)

        assert again.returncode == 0, again.stdout
        assert repetitions(tmp_path, "https") == each_once(["server"], 3)
        after = stored(tmp_path, "https")
        assert len(after) == 3
        assert all(record in after for record in before)
        assert not left_on(lab)


def test_a_second_run_is_refused_with_who_holds_the_machines(tmp_path):
    with machines(tmp_path, nics=()) as (lab, hosts):
        for name in ("first", "second"):
            write_study(tmp_path / name, {"https": HTTPS | {"duration_s": 120}}, hosts)
        with controller(tmp_path / "first", *TO_TABLES) as first:
            holding = wait_for(lambda: loading(lab, "wrk"))

            other_folder = nicbench(tmp_path / "second", "run", *TO_TABLES)
            same_folder = nicbench(tmp_path / "first", "run", *TO_TABLES)

            for refused in (other_folder, same_folder):
                assert refused.returncode == 1
                assert "is in use by" in refused.stdout
                assert f"process {first.pid}" in refused.stdout
            assert loading(lab, "wrk") == holding


def test_the_lab_ends_with_a_killed_controller(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    write_study(tmp_path, {"speed": HASH | {"duration_s": 123}}, SERVER_ONLY)

    def measuring():
        return "-seconds 123" in subprocess.check_output(["ps", "axww"], text=True)

    with controller(tmp_path, "speed", *SMOKE) as process:
        wait_for(measuring)
        second = nicbench(tmp_path, "run", "speed", "--config", "effort=smoke", "results=other")
        assert f"the lab is in use by process {process.pid}" in second.stdout
        assert list(tmp_path.glob("nicbench-lab.*"))
        process.kill()
        wait_for(lambda: not measuring() and not list(tmp_path.glob("nicbench-lab.*")), 60)


def test_a_full_disk_stops_the_run_with_no_half_record(tmp_path):
    with machines(tmp_path, nics=()) as (lab, hosts):
        write_study(tmp_path, {"speed": HASH | {"repetitions": 4}}, hosts)
        (tmp_path / "run").mkdir()
        # The small disk exists only in this script's mount namespace.
        script = """mount -t tmpfs -o size=1m small run || exit
            "$@" >full.log 2>&1 & run=$!
            until ls run/raw/speed/*.json >/dev/null 2>&1; do kill -0 $run || exit; sleep 0.05; done
            cat /dev/zero >run/filler
            wait $run; echo $? >full.status; ls -A run/raw/speed >full.files
            rm run/filler; "$@" && cp -r run kept"""
        if os.getuid():
            pytest.skip("only root can mount a small disk and still enter the lab")
        run = command("run", "speed", "--until", "tables_speed", *SMOKE)
        subprocess.run(
            ["unshare", "--mount", "sh", "-c", script, "sh", *run], cwd=tmp_path, check=True
        )
        assert not left_on(lab)

    assert (tmp_path / "full.status").read_text() == "1\n"
    said = (tmp_path / "full.log").read_text()
    assert "No space left on device" in said
    assert "Traceback" not in said
    assert "partial" not in (tmp_path / "full.files").read_text()
    (tmp_path / "kept").replace(tmp_path / "run")
    assert repetitions(tmp_path, "speed") == each_once(["server"], 4)
