"""The ktls experiment on the lab, with real NGINX, wrk and podman."""

import json
import os
import signal
from pathlib import Path

import pytest

from analysis.run import Run
from experiments.tools.energy import read as energy_read
from figures.kit.build import build
from figures.kit.style import Style
from tests.support import faults, lab
from tests.support.ktls import POINT, altered, program

pytestmark = pytest.mark.lab
as_root = pytest.mark.skipif(os.getuid() != 0, reason="containers need root")
RANGE_UJ = 262_143_328_850


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ktls")
    points = [POINT | {"mode": "all"}, POINT | {"containers": 3, "tls": "1.3", "size": "100k"}]
    hosts = {"lab": True, "server": {"options": {"ktls": {"powercap": "/nowhere"}}}}
    lab.measure(folder, "ktls", points, hosts)
    return folder


def trial(folder, mode="userspace", containers=0):
    (found,) = (
        each
        for each in lab.results(folder, "ktls")
        if (each.record.factors["mode"], each.record.factors["containers"]) == (mode, containers)
    )
    return found


def test_user_space_gives_throughput_and_its_cost(folder):
    found = trial(folder)
    assert (found.status, found.reason) == ("ok", "")
    values = found.values
    assert values["throughput"] == pytest.approx(8 * 2**20 * values["request_rate"], rel=0.3)
    seconds, received = map(float, found.record.steps["wrk"].stderr.split()[1:3])
    assert values["throughput"] == pytest.approx(8e6 * received / seconds)
    assert values["cpu_time_per_gb"] == pytest.approx(values["cpu_time_server"] / received * 1e9)
    assert values["cpu_time_per_gb"] > 0
    assert values["request_time"] == pytest.approx(2 / values["request_rate"])


@pytest.mark.skipif(Path("/proc/net/tls_stat").exists(), reason="this kernel has kTLS")
def test_a_kernel_without_ktls_is_unsupported_with_the_reason(folder):
    found = trial(folder, "software-ktls")
    assert (found.status, found.values) == ("unsupported", {})
    assert "module tls" in found.reason


def test_energy_without_a_source_is_unsupported_and_the_rest_stands(folder):
    run = Run(folder / "run")
    rows = run.tidy("ktls").query("mode == 'userspace' and containers == 0").set_index("metric")
    assert rows.loc["throughput", "status"] == "ok"
    assert rows.loc["energy_per_gb", "status"] == "unsupported"
    assert "no RAPL in /nowhere" in rows.loc["energy_per_gb", "reason"]
    assert rows["value"].isna()["energy_per_gb"]
    assert not run.summary("ktls")["metric"].str.contains("energy|power").any()

    items = json.loads(build(run, "ktls", Style.from_config({})).read_text())["items"]
    by_name = {item["name"]: item for item in items}
    assert by_name["ktls-fig5-bare-energy"]["empty"]
    assert "no energy source" in " ".join(by_name["ktls-fig5-bare-energy"]["notes"])
    assert "Left out" not in " ".join(by_name["ktls-fig3-bare-throughput"]["notes"])


@as_root
def test_every_container_serves_its_share(folder):
    found = trial(folder, containers=3)
    assert (found.status, found.reason) == ("ok", "")
    counts = [int(each) for each in found.record.steps["containers-served"].stdout.split()]
    assert len(counts) == 3
    assert max(counts) - min(counts) <= 2 < min(counts)
    assert found.record.steps["podman"].stdout.startswith("podman version")
    assert "TLS_AES_128_GCM_SHA256" in found.record.steps["containers-requests"].stdout


@as_root
@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ({"containers-served": "9\n0\n9\n"}, "only 2 of 3 containers served"),
        ({"containers-served": "9\n9\n"}, "only 2 of 3 containers served"),
        ({"containers-running": "c1 a\n"}, "podman ran 1 containers, not 3"),
        ({"containers-requests": ""}, "in the containers, the client counted"),
    ],
)
def test_containers_that_did_not_serve_make_a_trial_invalid(folder, said, reason):
    judged = altered(trial(folder, containers=3).record, said)
    assert judged.status == "invalid"
    assert reason in judged.reason


def test_the_number_of_connections_is_proven(folder):
    assert "2 connections were served, not 8" in altered(trial(folder).record, connections=8).reason


def card(sessions, counts="bytes", fallbacks=None):
    offload = {"sessions": sessions, "counts": counts, "fallbacks": fallbacks}
    return {"rivals": ["other"], "offload": offload}


SOFTWARE = {"rivals": ["other"], "offload": None}
ON = "active card\n"


@pytest.mark.parametrize(
    ("mode", "asked", "after", "counters", "reason"),
    [
        ("userspace", SOFTWARE, "", {}, ""),
        ("userspace", SOFTWARE, "TlsTxSw 8", {}, "kTLS was used"),
        ("userspace", SOFTWARE, "active other", {}, "the mode other was on"),
        ("software-ktls", SOFTWARE, "TlsTxSw 9", {}, ""),
        ("software-ktls", SOFTWARE, "TlsTxSw 8", {}, "of 2 sessions, the kernel counted 1"),
        ("software-ktls", SOFTWARE, "", {}, "built with enable-ktls?"),
        ("software-ktls", SOFTWARE, "TlsTxSw 9\nTlsTxDevice 1", {}, "1 on the device"),
        ("software-ktls", SOFTWARE, "TlsTxSw 9\nactive other", {}, "the mode other was on"),
        ("software-ktls", SOFTWARE, "cat: no such file", {}, "unreadable output"),
        ("card", card("device"), ON + "TlsTxDevice 2", {"card": 1}, ""),
        ("card", card("device"), ON + "TlsTxSw 9", {"card": 1}, "device's kTLS was not used"),
        ("card", card("device"), ON + "TlsTxDevice 2", {"card": 0.5}, "too few for"),
        ("card", card("device"), "TlsTxDevice 2", {"card": 1}, "not on throughout"),
        ("card", card("bypass", "records"), ON, {"card": 1 / 16384}, ""),
        ("card", card("bypass", "records"), ON, {"card": 0.5 / 16384}, "too few for"),
        ("card", card("bypass"), ON, {"card": None}, "gave no number"),
        (
            "card",
            card("software", fallbacks="x"),
            ON + "TlsTxSw 9",
            {"card": 1, "fallbacks": 0},
            "",
        ),
        (
            "card",
            card("software", fallbacks="x"),
            ON + "TlsTxSw 9",
            {"card": 1, "fallbacks": 0.1},
            "back to the CPU",
        ),
    ],
)
def test_counters_prove_the_mode(folder, mode, asked, after, counters, reason):
    """No card is at hand, so its counters, as shares of the bytes received, go into a real record."""
    record = trial(folder).record
    received = float(record.steps["wrk"].stderr.split()[2])
    said = {"kernel-before": ON + "TlsTxSw 7", "kernel-after": f"TlsTxSw 7\n{after}"}
    for name, share in counters.items():
        grown = "" if share is None else str(1000 + round(share * received))
        said |= {f"{name}-before": "1000", f"{name}-after": grown}
    judged = altered(record, said, {"mode": asked, "warm_ups": 0}, mode=mode)
    assert judged.status == ("invalid" if reason else "ok")
    assert reason in judged.reason


@pytest.mark.parametrize(("counted", "status"), [(2, "invalid"), (3, "ok")])
def test_a_warm_ups_session_does_not_stand_in_for_one_of_the_load(folder, counted, status):
    said = {"kernel-before": "TlsTxSw 0", "kernel-after": f"TlsTxSw {counted}"}
    evidence = {"mode": SOFTWARE, "warm_ups": 1}
    assert altered(trial(folder).record, said, evidence, mode="software-ktls").status == status


def test_joules_per_gigabyte(folder):
    record = trial(folder).record
    load_us, received = map(float, record.steps["wrk"].stderr.split()[1:3])
    meter = {"energy": {"unit": "J", "ranges_uj": []}}
    judged = altered(record, {"energy": f"0 100\n{load_us / 1e6} 130"}, meter)
    values = {row.metric: row.value for row in judged.rows}
    assert values["energy"] == 30
    assert values["energy_per_gb"] == pytest.approx(30 / (received / 1e9))
    assert values["power"] == pytest.approx(30 / (load_us / 1e6))

    late = altered(record, {"energy": f"0 100\n{2 * load_us / 1e6} 130"}, meter)
    assert late.status == "ok"
    assert {gap.status for gap in late.gaps} == {"invalid"}
    assert "energy" not in {row.metric for row in late.rows}


def test_rapl_counts_each_zone_once_and_across_its_wrap(tmp_path):
    zones = {
        "intel-rapl:0": ("package-0", RANGE_UJ - 4_000_000, 6_000_000),
        "intel-rapl:0:0": ("core", 0, 7_000_000),
        "intel-rapl:0:1": ("dram", 5_000_000, 7_000_000),
        "intel-rapl:1": ("package-1", 0, 3_000_000),
        "intel-rapl:2": ("psys", 0, 40_000_000),
        "intel-rapl-mmio:0": ("package-0", 0, 10_000_000),
    }
    later = []
    for zone, (name, before, after) in zones.items():
        (tmp_path / zone).mkdir()
        for file, text in {
            "name": name,
            "max_energy_range_uj": RANGE_UJ,
            "energy_uj": before,
        }.items():
            (tmp_path / zone / file).write_text(f"{text}\n")
        later.append(f"echo {after} >{tmp_path / zone}/energy_uj")
    # The counters move during the load, not the warm-up. The tree is linked, as its path must be short.
    moves = f'case "$*" in -v | *once.lua*) ;; *) {"; ".join(later)} ;; esac'
    wrk = program(tmp_path / "wrk", f'{moves}\nexec wrk "$@"')
    prepare = {"server": f"ln -s {tmp_path} /run/powercap"}
    with lab.machines(tmp_path, (), prepare) as (_, hosts):
        hosts["client"]["programs"] = {"wrk": wrk}
        hosts["server"]["options"] = {"ktls": {"powercap": "/run/powercap"}}
        (found,) = lab.measure(tmp_path, "ktls", POINT, hosts)
    assert found.status == "ok"
    assert energy_read.device_energy(found.record)[0] == 10 + 2 + 3
    facts = Run(tmp_path / "run").facts("ktls")["server"]
    assert facts["energy"] == "RAPL (package-0, dram, package-1)"


def test_a_meter_is_read_throughout_the_load(tmp_path):
    options = {"ktls": {"meter": {"command": "echo ' 42.5'", "unit": "W"}}}
    hosts = {"lab": True, "server": {"options": options}}
    (found,) = lab.measure(tmp_path, "ktls", POINT | {"duration_s": 2}, hosts)
    used, window_s = energy_read.device_energy(found.record)
    assert len(found.record.steps["energy"].stdout.splitlines()) >= 3
    assert window_s >= 2
    assert used == pytest.approx(42.5 * window_s)


@as_root
def test_podman_3_gets_the_options_that_it_knows(tmp_path):
    """The stand-in refuses the newer options, and hands the rest to this machine's podman."""
    script = """case "$*" in
*--network-config-dir* | *"--ipc none"*) exit 125;;
*--version) echo podman version 3.4.4; exit;;
esac
for each; do shift; set -- "$@" "$(echo "$each" | sed s/^--cni-config/--network-config/)"; done
exec podman "$@"
"""
    hosts = {"lab": True, "server": {"programs": {"podman": program(tmp_path / "podman", script)}}}
    (found,) = lab.measure(tmp_path, "ktls", POINT | {"containers": 1}, hosts)
    assert (found.status, found.reason) == ("ok", "")


@as_root
def test_a_podman_that_cannot_run_is_unsupported_with_its_words(tmp_path):
    podman = program(tmp_path / "podman", "echo 'Error: no runtime' >&2; exit 125")
    hosts = {"lab": True, "server": {"programs": {"podman": podman}}}
    (found,) = lab.measure(tmp_path, "ktls", POINT | {"containers": 1}, hosts)
    assert found.status == "unsupported"
    assert found.reason == "podman cannot run a container here: Error: no runtime"


@as_root
def test_containers_go_with_a_killed_controller(tmp_path):
    state = (
        "ls -A /run /run/work /run/home /dev/shm; cat /proc/mounts; ls /var/lib/containers; true"
    )
    with lab.machines(tmp_path, ()) as (machines, hosts):
        before = lab.on(machines, "server", state)
        lab.write_study(tmp_path, {"ktls": POINT | {"containers": 2, "duration_s": 60}}, hosts)
        with faults.controller(tmp_path, "ktls", *faults.SMOKE, "testbed=.") as controller:
            faults.wait_for(lambda: len(faults.pids(machines, "server", "nginx")) == 6)
            assert len(faults.pids(machines, "server", "conmon")) == 2
            os.killpg(controller.pid, signal.SIGKILL)
        faults.wait_for(lambda: not faults.left_on(machines))
        assert not faults.pids(machines, "server", "conmon")
        assert lab.on(machines, "server", state) == before
