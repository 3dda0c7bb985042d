"""The worked example of the released manual, copied into a checkout as it is."""

import shutil
from pathlib import Path

import pytest

from tests.support import checkout
from tests.support.workflow import rows, snakemake


@pytest.mark.lab
def test_it_runs_to_its_figure(tmp_path):
    copy = checkout.copy(tmp_path / "checkout")
    shutil.rmtree(copy / "experiments/openvpn")
    shutil.copytree(Path(__file__).with_name("example"), copy, dirs_exist_ok=True)
    snakemake(tmp_path / "run", "openvpn", cwd=copy)
    trials = rows(tmp_path / "run/tables/openvpn-trials.csv")
    assert {row["device"]: row["status"] for row in trials} == {"server": "ok", "nic": "ok"}
    assert len(rows(tmp_path / "run/figures/openvpn.csv")) == 4
