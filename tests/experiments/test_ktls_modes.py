"""Switching modes and rebooting, with a made-up card whose modes are files in a lab host's /run."""

import pytest

from experiments.ktls import modes
from tests.support import faults, lab
from tests.support.ktls import POINT, program, switch, write_profile

pytestmark = pytest.mark.lab


@pytest.fixture(autouse=True)
def kernel_has_ktls(monkeypatch):
    """The made-up modes bypass the kernel's TLS, so they need not have it."""
    monkeypatch.setattr(modes, "kernel_obstacle", lambda *_: "")
    monkeypatch.setattr(modes, "_has_ktls", lambda _: True)


def with_card(hosts, **options):
    hosts["server"] |= {"profile": "card", "options": {"ktls": options}}
    return hosts


def by_mode(found):
    return {each.record.factors["mode"]: each for each in found}


def test_nothing_is_switched_unless_the_inventory_allows_it(tmp_path):
    write_profile(tmp_path, easy=switch("easy"), sticky=switch("sticky", leave=None))
    with lab.machines(tmp_path, ()) as (machines, hosts):
        point = POINT | {"mode": ["easy", "sticky", "stiky"]}
        found = by_mode(lab.measure(tmp_path, "ktls", point, with_card(hosts)))
        assert {each.status for each in found.values()} == {"unsupported"}
        assert "turning the mode easy on is not allowed" in found["easy"].reason
        assert "{ktls: {modules: true}}" in found["sticky"].reason
        assert "Did you mean 'sticky'?" in found["stiky"].reason

        point = POINT | {"mode": "sticky"}
        found = by_mode(lab.measure(tmp_path, "ktls", point, with_card(hosts, modules=True)))
        assert "{ktls: {reboot: true}}" in found["sticky"].reason
        assert lab.on(machines, "server", "ls /run/work") == ""


def test_modes_are_switched_for_a_trial_and_put_back(tmp_path):
    cards = {"found": switch("found"), "wanted": switch("wanted", containers=False)}
    write_profile(tmp_path, **cards, absent=switch("absent", enter="echo no card >&2; false"))
    points = [
        POINT | {"mode": ["wanted", "absent"]},
        POINT | {"mode": "wanted", "tls": "1.3"},
        POINT | {"mode": "wanted", "containers": 1},
    ]
    with lab.machines(tmp_path, (), {"server": "touch /run/work/found"}) as (machines, hosts):
        found = lab.measure(tmp_path, "ktls", points, with_card(hosts, modules=True))
        assert lab.on(machines, "server", "ls /run/work").split() == ["found"]
    (measured,) = (each for each in found if each.status == "ok")
    assert measured.record.steps["kernel-after"].stdout.splitlines()[0] == "active wanted"
    assert {each.reason for each in found if each.status == "unsupported"} == {
        "`echo no card >&2; false` failed: no card",
        "the mode wanted does not offload TLS 1.3",
        "the mode wanted does not work with containers",
    }


def test_a_port_that_offloads_unasked_is_turned_off_for_software_ktls(tmp_path):
    state = tmp_path / "state"
    state.write_text("on\n")
    script = f"""case $1 in
    -k) echo "tls-hw-tx-offload: $(cat {state})";;
    -K) echo $4 >>{state}.log; echo $4 >{state};;
    esac"""
    server = {"programs": {"ethtool": program(tmp_path / "ethtool", script)}}
    point = POINT | {"mode": "software-ktls"}
    (found,) = lab.measure(tmp_path / "a", "ktls", point, {"lab": True, "server": server})
    assert found.status == "unsupported"
    assert "turning the mode tls-hw-tx-offload off is not allowed" in found.reason

    server["options"] = {"ktls": {"modules": True}}
    (found,) = lab.measure(tmp_path / "b", "ktls", point, {"lab": True, "server": server})
    assert "active" not in found.record.steps["kernel-after"].stdout
    assert (tmp_path / "state.log").read_text().split() == ["off", "on"]


def test_the_run_goes_on_after_each_reboot(tmp_path):
    """One reboot leaves the mode as it was found, and one follows each trial that enters it."""
    write_profile(tmp_path, sticky=switch("sticky", leave=None))
    asked, reboots = tmp_path / "reboot", 0
    with lab.machines(tmp_path, ()) as (machines, hosts):
        with_card(hosts, modules=True, reboot=True, reboot_command=f"touch {asked}")
        lab.on(machines, "server", "touch /run/work/sticky")
        for point in (POINT, POINT | {"mode": "sticky", "repetitions": 2}):
            with faults.measuring(tmp_path, "ktls", point, hosts) as run:
                while faults.wait_for(lambda: asked.exists() or run.done()) and asked.exists():
                    asked.unlink()
                    machines.halt("server")
                    machines.boot("server")
                    reboots += 1
        assert lab.on(machines, "server", "ls /run/work") == ""
    assert reboots == 3
    found = [(each.record.factors["mode"], each.status) for each in lab.results(tmp_path, "ktls")]
    assert found == [("userspace", "ok"), ("sticky", "ok"), ("sticky", "ok")]
    retried = [each.reason for each in faults.stored(tmp_path, "ktls") if each.outcome != "ok"]
    assert retried == ["server: rebooted to leave the mode sticky"]
