"""The worked example, from the tunnel to its figure."""

import re
from dataclasses import replace

import pytest

from analysis.run import Run
from experiments.registry import judge
from figures.kit.build import build
from figures.kit.style import Style
from tests.support import lab, tunnels

pytestmark = pytest.mark.lab


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openvpn")
    with lab.machines(folder, ()) as (machines, hosts):
        before = tunnels.network(machines)
        lab.measure(folder, "openvpn", {"cipher": "aes-256-gcm"}, hosts)
        assert tunnels.network(machines) == before
    return folder


def test_it_is_measured_tabled_and_drawn(study):
    (trial,) = lab.results(study, "openvpn")
    assert (trial.status, trial.reason) == ("ok", "")
    assert trial.values["throughput"] > 0 < trial.values["rtt"]
    assert "PRIVATE KEY" not in repr(trial.record)
    build(Run(study / "run"), "openvpn", Style())
    assert (study / "run/figures/openvpn.pdf").stat().st_size


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("AES-256-GCM", "AES-128-GCM", "used aes-128-gcm, not aes-256-gcm"),
        (r"Auth read bytes,\d+", "Auth read bytes,504", "OpenVPN counted 504 bytes"),
    ],
)
def test_each_check_can_fail(study, old, new, reason):
    record = lab.results(study, "openvpn")[0].record
    spoilt = replace(
        record.steps["account"], stdout=re.sub(old, new, record.steps["account"].stdout)
    )
    judged = judge(replace(record, steps=record.steps | {"account": spoilt}))
    assert judged.status == "invalid"
    assert reason in judged.reason
