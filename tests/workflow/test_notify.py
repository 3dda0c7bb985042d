"""The inventory's `notify` command is told how a run ended."""

import pytest

from tests.support import faults, lab
from tests.support.ktls import program

pytestmark = pytest.mark.lab
NOTIFY = 'printf "%s\\n" "@$NICBENCH_STATUS" "$NICBENCH_MESSAGE" >>told'


def run(folder, notify=NOTIFY, **server):
    hosts = {"lab": True, "server": server, "notify": notify}
    lab.write_study(folder, {"speed": faults.HASH}, hosts)
    done = lab.nicbench(
        folder, "run", "speed", "--until", "tables_speed", *faults.SMOKE, "testbed=."
    )
    return done, (folder / "told").read_text() if (folder / "told").exists() else ""


def test_told_once_when_a_run_ends(tmp_path):
    done, told = run(tmp_path)
    assert done.returncode == 0, done.stdout
    assert told.startswith("@done\nTrials: 1 ok")
    assert run(tmp_path)[1] == told, "a run that measures nothing tells nobody"


def test_told_when_trials_fail_and_a_hosts_words_stay_text(tmp_path):
    script = '[ "$1" = speed ] || exec openssl "$@"; echo \'$(touch made)\' >&2; kill -KILL $$'
    programs = {"openssl": program(tmp_path / "openssl", script)}
    done, told = run(tmp_path, f"{NOTIFY}; false", programs=programs)
    assert done.returncode == 1
    assert told.startswith("@failed\n")
    assert "$(touch made)" in told
    assert not (tmp_path / "made").exists()
    assert "warning: notify:" in done.stdout
