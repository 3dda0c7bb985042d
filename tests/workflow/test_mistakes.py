"""What the user gave is taken as typed, is not written over, and if wrong is answered in a line."""

import os
import subprocess

import pytest
from snakemake.cli import parse_config

from nicbench.commands.run import quote_settings
from store.errors import UserError
from store.folder import RunFolder
from tests.support import lab
from tests.support.runs import MadeUp

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "value",
    [
        *("2024_01", "007", "1e3", "1.10", "True", "no", "zeta=Card #2", "a: b", "- x", "*x", "~"),
        *("zeta='Blue'", 'zeta=19" rack', "a\\nb", "é 网卡 🙂", " padded ", "[x", "%", "null"),
    ],
)
def test_a_value_reaches_the_workflow_as_typed(value):
    target, option, *settings = quote_settings(["tables", "--config", f"results={value}"])
    assert (target, option) == ("tables", "--config")
    assert parse_config(settings) == {"results": value}


def test_lists_and_mappings_stay_yaml_and_every_config_counts():
    given = ["-C", "redo=[vpn, speed]", "-n", "--config=seed=5", "--config", "labels={nic: BF}"]
    dry, _, *settings = quote_settings(given)
    assert dry == "-n"
    assert parse_config(settings) == {
        "redo": ["vpn", "speed"],
        "seed": "5",
        "labels": {"nic": "BF"},
    }


@pytest.mark.parametrize(
    "own", ["report.html", "tables/speed.csv", "logs/verdicts.log", "paper/a.tex"]
)
def test_a_folder_with_files_that_a_run_would_replace_is_refused(tmp_path, own):
    (tmp_path / "notes.txt").touch()
    RunFolder(tmp_path).check_usable()
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).touch()
    with pytest.raises(UserError, match=f"would write over its {own.partition('/')[0]}"):
        RunFolder(tmp_path).check_usable()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run speed report --config results=mine", "would write over its report.html"),
        ("run speed --config results=file", "file is a file"),
        ("run speed --config results=file/below", "file is a file"),
        ("run --config results=r tables", "Put targets before --config"),
        ("run --detach speed --config testbed=absent.yaml", "absent"),
        ("run tables --config results=absent", "is not a run folder"),
        ("run tables --configfile absent.yaml", "absent.yaml"),
        ("run tabels --config results=r", "Did you mean 'tables'?"),
        ("run tables --config results=r --corse 2", "--corse"),
        ("status file", "is not a run folder"),
        ("stop absent", "is not a run folder"),
        ("bundle r --out file/b.tar.gz", "file"),
        ("compare r r --out mine", "is not from `compare`"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(tmp_path, arguments, words):
    MadeUp(tmp_path / "r").add("vpn", "server", {"cipher": "plaintext"}, rtt=[1.0, 1.1])
    (tmp_path / "mine").mkdir()
    own = [tmp_path / name for name in ("file", "mine/report.html", "mine/warnings.csv")]
    for path in own:
        path.write_text("mine")
    done = lab.nicbench(tmp_path, *arguments.split())
    assert done.returncode in (1, 2)
    assert "Traceback" not in done.stdout
    assert done.stdout.splitlines()[-1].startswith("nicbench: "), done.stdout
    assert words in done.stdout.splitlines()[-1]
    assert [path.read_text() for path in own] == ["mine"] * 3


@pytest.mark.parametrize("closed", ["r", "."])
def test_a_lack_of_permission_gets_one_line(tmp_path, closed):
    MadeUp(tmp_path / "r").add("vpn", "server", {"cipher": "plaintext"}, rtt=[1.0, 1.1])
    (tmp_path / closed).chmod(0o555)
    unprivileged = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
    command = lab.command("run", "tables", "--config", "results=r")
    done = subprocess.run([*unprivileged, *command], cwd=tmp_path, capture_output=True, text=True)
    (tmp_path / closed).chmod(0o755)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert "Permission denied. Change its permissions" in done.stderr.splitlines()[-1]
