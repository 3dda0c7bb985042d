"""`nicbench.load` and `nicbench.theme`, as a notebook uses them."""

import subprocess
import sys

import matplotlib as mpl
import pytest

import nicbench
from store.errors import UserError
from tests.support.lab import ROOT
from tests.support.lab import nicbench as command

EXAMPLE = ROOT / "data/example-run"


def test_a_run_gives_its_tables_as_data_frames_that_are_the_users_own():
    run = nicbench.load(EXAMPLE)
    assert (run.experiments, run.emulated) == (["speed", "vpn", "radius", "https"], True)
    assert len(run.trials("vpn")) == run.tidy("vpn")["trial"].nunique() == 24
    assert set(run.advice("vpn")["goal"]) == {"latency", "throughput"}
    assert set(run.advice()["experiment"]) == set(run.experiments)
    changed = run.summary("vpn")
    changed["n"] = 0
    assert set(run.summary("vpn")["n"]) == {3}


def test_mistakes_name_their_cause(tmp_path):
    with pytest.raises(UserError, match="is not a run folder"):
        nicbench.load(tmp_path)
    with pytest.raises(UserError, match="Did you mean 'speed'"):
        nicbench.load(EXAMPLE).summary("sped")


def test_the_theme_holds_only_inside():
    before = dict(mpl.rcParams)
    with nicbench.theme("5.08cm", font_size=7):
        assert (mpl.rcParams["figure.figsize"][0], mpl.rcParams["font.size"]) == (2, 7)
    assert dict(mpl.rcParams) == before


@pytest.mark.slow
@pytest.mark.parametrize("imports", ["analysis, figures.plot, nicbench", "nicbench"])
def test_both_work_beside_the_users_own_analysis_and_figures(tmp_path, imports):
    (tmp_path / "figures").mkdir()
    for name in ("analysis.py", "figures/__init__.py", "figures/plot.py"):
        (tmp_path / name).write_text("OWNER = 'the user'")
    script = f"""
import {imports}
import matplotlib.pyplot as plt, seaborn
run = nicbench.load({str(EXAMPLE)!r})
with nicbench.theme():
    import analysis, figures.plot
    seaborn.barplot(run.summary("vpn"), x="cipher", y="mean", hue="device")
    plt.savefig("figures/own.pdf")
print(len(run.advice("vpn")), analysis.OWNER, figures.plot.OWNER)
"""
    said = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert said == "8 the user the user\n"
    assert (tmp_path / "figures/own.pdf").read_bytes().startswith(b"%PDF")


def test_the_command_gives_its_version_targets_and_settings(tmp_path):
    assert command(tmp_path, "--version").stdout == f"nicbench {nicbench.__version__}\n"
    listed = {line.split()[0] for line in command(tmp_path, "run", "--help").stdout.split("\n  ")}
    assert {"all", "openvpn", "tables", "report", "testbed", "budget", "labels"} <= listed
