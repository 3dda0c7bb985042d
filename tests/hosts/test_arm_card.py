"""The emulated Arm card: a slow host with old programs, behind the server. It boots once here."""

import os
import shutil
import subprocess

import pytest

from hosts.lab import arm_card, files
from hosts.lab.topology import Node
from hosts.programs import ARM_LAB
from store.errors import UserError
from store.folder import RunFolder
from tests.support import lab

#: A part of the smoke sweeps, with every daemon of the main study.
POINTS = {
    "speed": [
        {"algorithm": "aes-256-gcm", "operation": "encrypt", "size": "16k"},
        {"algorithm": "rsa2048"},
    ],
    "vpn": {"cipher": "aes-256-gcm", "placements": ["nic", "split"]},
    "radius": {"workload": "batch", "requests": 200},
    "https": {"tls": "1.3", "handshake": "full", "size": "1k"},
}
_PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])
needs_qemu = pytest.mark.skipif(
    not all(shutil.which(each.name, path=_PATH) for each in ARM_LAB),
    reason="`nicbench provision lab-arm` installs QEMU and mmdebstrap",
)


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    lab.write_study(folder, POINTS)
    settings = [
        "testbed=lab-arm",
        "effort=smoke",
        "sweeps=sweeps",
        "results=run",
        "only=device=nic",
    ]
    done = lab.nicbench(folder, "run", *POINTS, "--until", "verdicts", "--config", *settings)
    assert done.returncode == 0, done.stdout
    return folder, done.stdout


@needs_qemu
@pytest.mark.lab
@pytest.mark.slow
class TestOnTheCard:
    @pytest.mark.parametrize("experiment", POINTS)
    def test_every_trial_is_ok(self, ran, experiment):
        results = lab.results(ran[0], experiment)
        assert {(each.record.device, each.status, each.reason) for each in results} == {
            ("nic", "ok", "")
        }

    def test_it_is_an_old_arm_system_whose_kernel_does_the_esp(self, ran):
        tunnel, gateway = sorted(lab.results(ran[0], "vpn"), key=lambda each: each.record.placement)
        facts = RunFolder(ran[0] / "run").facts(tunnel.record.facts["nic"])
        assert (facts["architecture"], facts["cpu"]) == ("aarch64", "Arm Cortex-A72")
        assert facts["versions"]["charon"] == "5.9.1"
        assert (tunnel.labels["esp"], gateway.labels["esp"]) == ("kernel", "kernel")

    def test_the_run_says_that_it_was_emulated(self, ran):
        assert "The testbed was emulated" in ran[1]
        assert RunFolder(ran[0] / "run").manifest().devices["nic"].emulated


def test_the_boot_script_is_valid_shell(tmp_path):
    card = Node("nic", 11, guest=True)
    files.write(tmp_path, {"nic": card}, os.getpid())
    script = arm_card.boot_script(tmp_path, card, prepare="")
    assert subprocess.run(["sh", "-n"], input=script, text=True).returncode == 0


@needs_qemu
@pytest.mark.slow
def test_a_build_that_fails_says_why_and_leaves_no_image(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("NICBENCH_DEBIAN_MIRROR", f"copy:{tmp_path}/empty")
    with pytest.raises(UserError, match=r"(?s)could not be built.*empty.*NICBENCH_DEBIAN_MIRROR"):
        arm_card.ensure_image(_PATH)
    assert [path.name for path in (tmp_path / "nicbench").iterdir()] == ["arm.lock"]
