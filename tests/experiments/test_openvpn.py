"""The worked example, from the tunnel to its figure."""

import pytest

from analysis.run import Run
from experiments.registry import evaluate
from figures.kit.build import build
from figures.kit.style import Style
from tests.support import lab, tunnels

pytestmark = pytest.mark.lab
GCM, DOWNLOAD = {"cipher": "aes-256-gcm"}, {"direction": "download", "streams": 2}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openvpn")
    with lab.machines(folder, ()) as (machines, hosts):
        before = tunnels.network(machines)
        lab.measure(folder, "openvpn", [GCM, GCM | DOWNLOAD], hosts)
        assert tunnels.network(machines) == before
    return folder


def by_direction(study):
    return {each.record.factors["direction"]: each for each in lab.results(study, "openvpn")}


def test_it_is_measured_tabled_and_drawn(study):
    for trial in by_direction(study).values():
        assert (trial.status, trial.reason) == ("ok", "")
        assert trial.values["throughput"] > 0 < trial.values["rtt"]
        assert "PRIVATE KEY" not in repr(trial.record)
    build(Run(study / "run"), "openvpn", Style())
    assert (study / "run/figures/openvpn.pdf").stat().st_size


@pytest.mark.parametrize(
    ("direction", "old", "new", "reason"),
    [
        ("upload", "AES-256-GCM", "AES-128-GCM", "used aes-128-gcm, not aes-256-gcm"),
        ("upload", r"Auth read bytes,\d+", "Auth read bytes,504", "OpenVPN counted 504 bytes"),
        ("download", r"TAP read bytes,\d+", "TAP read bytes,504", "OpenVPN counted 504 bytes"),
    ],
)
def test_each_check_can_fail(study, direction, old, new, reason):
    judged = evaluate(tunnels.spoilt(by_direction(study)[direction].record, "account", old, new))
    assert judged.status == "invalid"
    assert reason in judged.reason
