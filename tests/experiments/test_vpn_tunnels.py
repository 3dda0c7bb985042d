"""Several tunnels and IMIX on the lab: from one client and from two, and in every placement."""

import json
import re
from dataclasses import replace

import pytest
import yaml

from analysis.run import Run
from experiments import registry
from experiments.registry import evaluate
from figures.kit.build import build
from figures.kit.style import Style
from hosts.config import inventory
from nicbench.engine import sweep
from store.errors import UserError
from tests.support import conda, lab, tunnels

GCM = {"cipher": "aes-256-gcm", "offload": "none"}
USERSPACE = {"options": {"vpn": {"esp": "userspace"}}}
RATE = 2_000_000
#: By placement. The lab's server is behind the card, which must learn the tunnels' addresses too.
POINTS = {
    "host": {"cipher": "plaintext", "tunnels": 3, "direction": "download", "streams": 2},
    "nic": GCM | {"tunnels": 4},
    "split": GCM | {"tunnels": 5, "packet_size": "imix", "rate": RATE},
}
#: A port of a BlueField whose Open vSwitch offloads its rules.
SWITCHING = """mount -t tmpfs none /usr/local/sbin; cd /usr/local/sbin
echo 'case $1 in -k) echo esp-hw-offload: on;; -i) echo driver: mlx5_core;; esac' >ethtool
echo 'echo true' >ovs-vsctl; chmod 755 *"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """One client. Gives the trials by placement, and the one that asked for offload."""
    folder = tmp_path_factory.mktemp("tunnels")
    offload = {"crypto": {"ciphers": ["aes-256-gcm"]}}
    profile = {"title": "Offloading", "run_on_hardware": False, "ipsec_offload": offload}
    (folder / "profiles").mkdir()
    (folder / "profiles/offloading.yaml").write_text(yaml.safe_dump(profile))
    points = [point | {"placements": [placement]} for placement, point in POINTS.items()]
    points.append(GCM | {"offload": "crypto", "placements": ["nic"]})
    with lab.machines(folder, prepare={"nic": SWITCHING}) as (machines, hosts):
        hosts["client"] |= USERSPACE
        hosts["nics"]["nic"]["profile"] = "offloading"
        before = tunnels.network(machines)
        found = lab.measure(folder, "vpn", points, hosts)
        assert tunnels.network(machines) == before
    named = {
        "offload" if each.record.factors["offload"] != "none" else each.record.placement: each
        for each in found
    }
    return folder, named


@pytest.fixture(scope="module")
def two_clients(tmp_path_factory):
    """The second client has the oldest Python that we allow."""
    old = {"programs": {"python3": str(conda.program("python", "3.6"))}}
    hosts = {"lab": True, "clients": {"a": USERSPACE, "b": old}, "nics": {"nic": {}}}
    point = GCM | {"tunnels": 5, "protocol": "udp", "rate": RATE, "placements": ["host"]}
    (trial,) = lab.measure(tmp_path_factory.mktemp("clients"), "vpn", point, hosts)
    return trial


def report(trial, step="shared-flow"):
    return json.loads(trial.record.steps[step].stdout)


def listed(trial, step, field):
    return re.findall(rf"\b{field}=([\w.]+)", trial.record.steps[step].stdout)


@pytest.mark.lab
@pytest.mark.parametrize("placement", POINTS)
def test_every_tunnel_carries_a_part_of_the_throughput(study, placement):
    trial = study[1][placement]
    assert (trial.status, trial.reason) == ("ok", "")
    arrived = list(report(trial)["arrived_by_tunnel"].values())
    assert len(arrived) == POINTS[placement]["tunnels"]
    assert trial.values["smallest_share"] == min(arrived) * len(arrived) / sum(arrived) > 0
    assert 0.5 < trial.values["throughput"] / (8 * sum(arrived)) <= 1


@pytest.mark.lab
def test_each_tunnel_has_its_own_addresses_and_plaintext_has_the_same(study):
    trial = study[1]["nic"]
    assert len(set(listed(trial, "device-sa", "remote-host"))) == 4
    assert len(set(listed(trial, "device-sa", "spi-in"))) == 4
    assert study[1]["host"].record.evidence["addresses"] == trial.record.evidence["addresses"]


@pytest.mark.lab
def test_imix_is_seven_to_four_to_one_by_the_sas_own_count(study):
    trial = study[1]["split"]
    assert trial.record.factors["protocol"] == "udp"
    sent = {int(size): total // int(size) for size, total in report(trial)["sent_by_size"].items()}
    turns = sent[1400 - 28]
    assert sent == pytest.approx({64 - 28: 7 * turns, 576 - 28: 4 * turns, 1372: turns}, 0.1)
    total, packets = (
        sum(map(int, listed(trial, "device-sa", field))) for field in ("bytes-in", "packets-in")
    )
    # Pings and iperf3's own messages are small, and bring the mean down a little.
    assert 0.75 < total / packets / ((7 * 64 + 4 * 576 + 1400) / 12) <= 1
    assert 0.5 * RATE < trial.values["sent_throughput"] < 1.01 * RATE


def with_report(trial, name, change):
    changed = report(trial)
    changed[name] = changed[name] | change(changed[name])
    step = replace(trial.record.steps["shared-flow"], stdout=json.dumps(changed))
    return evaluate(replace(trial.record, steps=trial.record.steps | {"shared-flow": step}))


@pytest.mark.lab
@pytest.mark.parametrize(
    ("placement", "name", "change", "reason"),
    [
        ("host", "arrived_by_tunnel", lambda _: {"1": 0}, "nothing arrived through 1 of 3"),
        ("host", "arrived_by_tunnel", lambda _: {"3": 1}, "used 4 tunnels, not 3"),
        ("split", "sent_by_size", lambda it: {"36": it["36"] // 2}, "not as 7 of 36 B, 4 of 548"),
        ("split", "sent_by_size", lambda _: {"100": 100}, "1 of 100 B"),
        ("split", "arrived_by_size", lambda it: {"548": it["548"] - 1}, "no whole number"),
    ],
)
def test_each_check_of_the_shares_can_fail(study, placement, name, change, reason):
    judged = with_report(study[1][placement], name, change)
    assert judged.status == "invalid"
    assert reason in judged.reason


@pytest.mark.lab
@pytest.mark.parametrize(
    ("step", "old", "new", "reason"),
    [
        ("device-sa", r"(reqid=7235002 state=)\w+", r"\1DELETED", "4 on the client's side and 3"),
        ("client-sa", r".*reqid=7235002.*\n", "", "3 on the client's side and 4"),
        ("device-sa", r"(7235002.*bytes-in=)\d+", r"\g<1>9", "device's SA of tunnel 3 counted 9"),
        ("client-sa", r"(7235001.*bytes-out=)\d+", r"\g<1>9", "client's SA of tunnel 2 counted 9"),
        ("device-sa", r"(7235002.*keysize=)256", r"\g<1>128", "AES_GCM_16 128"),
    ],
)
def test_each_check_of_the_sas_can_fail(study, step, old, new, reason):
    judged = evaluate(tunnels.spoilt(study[1]["nic"].record, step, old, new))
    assert judged.status == "invalid"
    assert reason in judged.reason


def checks(judged):
    return {check for row in judged.rows for check in row.check.split("; ")}


@pytest.mark.lab
def test_a_changed_mix_and_a_flow_too_short_for_its_tunnels_are_doubted(study):
    assert "mix" in checks(with_report(study[1]["split"], "arrived_by_size", lambda _: {"36": 0}))
    short = with_report(
        study[1]["nic"], "arrived_by_tunnel", lambda it: dict.fromkeys(it, 1400) | {"0": 0}
    )
    assert (short.status, "idle-tunnels" in checks(short)) == ("ok", True)


@pytest.mark.lab
@pytest.mark.parametrize(
    ("esp", "cores", "shared", "driver", "doubted"),
    [
        ("userspace", 8, False, "", True),
        ("userspace", 1, False, "", False),
        ("kernel", 8, False, "", False),
        ("kernel", 8, True, "driver: i40e", True),
        ("kernel", 8, True, "driver: mlx5_core", False),
    ],
)
def test_tunnels_that_cannot_spread_are_doubted(study, esp, cores, shared, driver, doubted):
    record = study[1]["nic"].record
    if shared:
        record = tunnels.spoilt(record, "device-sa", r"remote-host=\S+", "remote-host=198.18.0.2")
    said = replace(record.steps["device-sa"], stdout=driver)
    evidence = {"esp": esp, "tunnel": record.evidence["tunnel"] | {"cores": cores}}
    steps = record.steps | {"interface": said, "device-xfrm": said}
    judged = evaluate(replace(record, evidence=record.evidence | evidence, steps=steps))
    assert ("one-queue" in checks(judged)) == doubted


@pytest.mark.lab
def test_offload_beside_that_of_the_switch_is_unsupported(study):
    trial = study[1]["offload"]
    assert trial.status == "unsupported"
    assert re.search("while Open vSwitch offloads.* Fix: .*hw-offload=false", trial.reason)


@pytest.mark.lab
def test_they_have_their_own_figure_and_stay_out_of_the_papers(study):
    folder, trials = study
    run = Run(folder / "run")
    build(run, "vpn", Style())
    assert "imix" in set(run.summary("vpn")["packet_size"].dropna())

    def drawn(figure):
        text = (folder / "run/figures" / f"{figure}.csv").read_text()
        return {name for name in POINTS if trials[name].record.trial in text}

    assert drawn("vpn-tunnels") == set(POINTS)
    assert drawn("fig4c-vpn-throughput") == set()


@pytest.mark.lab
def test_two_clients_share_the_tunnels_and_their_counts_add_up(two_clients):
    trial = two_clients
    assert (trial.status, trial.reason) == ("ok", "")
    first, second = (
        report(trial, step)["arrived_by_tunnel"] for step in ("shared-flow", "shared-flow@b")
    )
    assert (sorted(first), sorted(second)) == (["0", "1", "2"], ["3", "4"])
    assert len(set(listed(trial, "device-sa", "remote-host"))) == 5
    assert 0.7 * RATE < trial.values["sent_throughput"] < 1.01 * RATE
    spoilt = tunnels.spoilt(trial.record, "client-sa@b", r"bytes-out=\d+", "bytes-out=9")
    assert "the client's SA of tunnel 4 counted 9" in evaluate(spoilt).reason


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("tunnels: 1001", "1000"),
        ("tunnels: 0", "1"),
        ("tunnels: 600, streams: 2", "more than the 1,000 streams"),
        ("packet_size: imix, protocol: tcp", "needs `protocol: udp`"),
        ("packet_size: imix, direction: download", "needs `direction: upload`"),
    ],
)
def test_a_load_that_cannot_be_sent_is_refused(tmp_path, setting, cause):
    (tmp_path / "vpn.yaml").write_text(f"quick:\n  points:\n    - {{{setting}}}\n")
    with pytest.raises(UserError, match=f"vpn.yaml, line .*{cause}"):
        sweep.load("vpn", "quick", tmp_path)


@pytest.mark.parametrize(("cores", "enough"), [(1, 1), (16, 128), (256, 1000)])
def test_the_whole_device_has_enough_tunnels_in_each_mode(tmp_path, cores, enough):
    (tmp_path / "inventory.yaml").write_text("lab: true\nnics:\n  nic: {profile: bluefield-3}\n")
    card, expand = inventory.load(str(tmp_path)).hosts["nic"], registry.load("vpn").expand
    whole = [each.settings for each in sweep.load("vpn", "paper") if each.settings.tunnels == "all"]
    points = [point for each in whole for point in expand(each, card, {"cores": cores})]
    assert {point.tunnels for point in points} == {enough}
    assert [(point.cipher, point.offload) for point in points] == [
        ("plaintext", "none"),
        *(("aes-256-gcm", mode) for mode in ("none", "crypto", "packet")),
    ]
