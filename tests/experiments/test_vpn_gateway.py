"""The card as a gateway, and flows other than the published study's, on the lab."""

import csv
import json
import re
from dataclasses import replace

import pytest

from analysis.run import Run
from experiments.registry import evaluate
from figures.kit.build import build
from figures.kit.style import Style
from tests.support import lab, tunnels

pytestmark = pytest.mark.lab
GCM = {"cipher": "aes-256-gcm"}
RATE = 4_000_000
POINTS = {
    "card": GCM | {"placements": ["nic"]},
    "gateway": GCM,
    "router": {"cipher": "plaintext", "direction": "download"},
    "shaped": {
        **{"cipher": "aes128-sha256", "ike": "aes128gcm16-prfsha256-ecp384"},
        **{"direction": "download", "streams": 3, "packet_size": 500},
    },
    "paced": GCM | {"protocol": "udp", "rate": RATE, "streams": 2, "packet_size": 1000},
}
#: The card forwards nothing of itself.
NO_ROUTER = {"nic": "echo 0 >/proc/sys/net/ipv4/ip_forward"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gateway")
    points = [{"placements": ["split"]} | point for point in POINTS.values()]
    with lab.machines(folder, prepare=NO_ROUTER) as (machines, hosts):
        hosts["client"]["options"] = {"vpn": {"esp": "userspace"}}
        before = tunnels.network(machines)
        # In one order out of twelve, no trial follows another that can use the same charon.
        found = lab.measure(folder, "vpn", points, hosts, seed=1)
        assert "data0/forwarding:0" in before["nic"]
        assert tunnels.network(machines) == before
    usual = {"placements": ["split"], "protocol": "tcp"}
    trials = {
        name: each
        for name, point in POINTS.items()
        for each in found
        if (usual | point).items()
        <= (each.record.factors | {"placements": [each.record.placement]}).items()
    }
    return folder, trials


@pytest.mark.parametrize("name", POINTS)
def test_each_is_measured_and_proven(study, name):
    trial = study[1][name]
    assert (trial.status, trial.reason) == ("ok", "")
    assert trial.record.steps["iperf3-server"].host == ("nic" if name == "card" else "server")


def test_each_machine_has_its_cost_for_a_gigabit(study):
    trial = study[1]["gateway"]
    end = json.loads(trial.record.steps["iperf3"].stdout)["end"]
    gigabits = end["sum_received"]["bytes"] * 8 / 1e9
    for role in ("server", "nic"):
        cost = trial.values[f"cpu_per_gbit_{role}"]
        assert cost * gigabits == pytest.approx(trial.values[f"cpu_time_{role}"])
    assert trial.values["cpu_per_gbit_server"] < trial.values["cpu_per_gbit_nic"]


def test_charon_stays_up_and_every_trial_has_new_sas(study):
    records = [each.record for name, each in study[1].items() if name != "router"]
    assert any("device-charon" in each.evidence.get("kept", ()) for each in records)
    keys = [re.findall(r"spi-in=(\w+)", each.steps["device-sa"].stdout) for each in records]
    assert len({key for (key,) in keys}) == len(records)


POLICY = "src 198.19.255.0/24 dst 198.19.255.3/32\n\tdir in\n\ttmpl src 192.0.2.1 dst 192.0.2.2\n"


@pytest.mark.parametrize(
    ("name", "step", "old", "new", "reason"),
    [
        ("gateway", "device-sa", r"bytes-in=\d+", "bytes-in=9", "the device's SA counted 9"),
        ("gateway", "gateway-path-after", r"(TX:.*\n\s*)\d+", r"\g<1>1", "gateway's host0 counted"),
        ("gateway", "server-path-after", r"(RX:.*\n\s*)\d+", r"\g<1>1", "server's data0 counted"),
        ("gateway", "server-path-after", r"\Z", POLICY, "the server has an IPsec policy"),
        ("gateway", "server-path-before", "via 198.18.1.1", "via 198.18.1.9", "not by the card's"),
        ("router", "gateway-path-after", r"(RX:.*\n\s*)\d+", r"\g<1>1", "gateway's host0 counted"),
        ("shaped", "device-sa", r"bytes-out=\d+", "bytes-out=9", "the device's SA counted 9"),
        ("shaped", "client-sa", "SHA2_256_128", "SHA1_96", "not AES_CBC 128 HMAC_SHA2_256_128"),
        ("shaped", "iperf3", r'("num_streams":\s*)3', r"\g<1>1", "num_streams 1, not 3"),
        ("shaped", "iperf3", r'("reverse":\s*)1', r"\g<1>0", "reverse 0, not 1"),
        ("paced", "iperf3", r'("blksize":\s*)1000', r"\g<1>8192", "blksize 8192, not 1000"),
    ],
)
def test_each_check_can_fail(study, name, step, old, new, reason):
    judged = evaluate(tunnels.spoilt(study[1][name].record, step, old, new))
    assert judged.status == "invalid"
    assert reason in judged.reason


def test_a_paced_flow_has_the_latencies_of_the_pings_beside_it(study):
    trial = study[1]["paced"]
    said = trial.record.steps["pings-beside"].stdout
    times_s = sorted(float(ms) / 1000 for ms in re.findall(r"time=([\d.]+)", said))
    assert 0 < trial.values["latency_p50"] <= trial.values["latency_p99"] == times_s[-1]
    assert 0.5 * RATE < trial.values["throughput"] <= trial.values["sent_throughput"] < 1.05 * RATE


def counted(record, sent, encrypted, arrived, gaps, old=False, link_bit_s=None):
    """The paced trial with other counts of datagrams, of the 500 that it was to send."""

    def totals(count):
        return {"seconds": 1, "bytes": 1000 * count, "bits_per_second": 8000 * count}

    start = json.loads(record.steps["iperf3"].stdout)["start"]
    udp = {"jitter_ms": 0.1, "lost_packets": gaps, "packets": arrived + gaps}
    report = {"start": start, "intervals": [], "end": {"sum": totals(sent) | udp}}
    if old:
        report["server_output_json"] = {"intervals": [{"sum": totals(arrived)}]}
    else:
        report["end"] |= {"sum_sent": totals(sent), "sum_received": totals(arrived) | udp}
    pings = re.search(r"(\d+) packets transmitted", record.steps["pings-beside"].stdout)
    before = re.search(r"bytes-out=(\d+)", record.steps["client-sa-pinged"].stdout)
    out = int(before[1]) + 84 * int(pings[1]) + 1028 * encrypted
    record = tunnels.spoilt(record, "client-sa", r"bytes-out=\d+", f"bytes-out={out}")
    record = tunnels.spoilt(record, "device-sa", r"bytes-in=\d+", f"bytes-in={out}")
    record = tunnels.spoilt(record, "gateway-path-after", r"(TX:.*\n\s*)", r"\g<1>9")
    record = tunnels.spoilt(record, "server-path-after", r"(RX:.*\n\s*)", r"\g<1>9")
    steps = record.steps | {"iperf3": replace(record.steps["iperf3"], stdout=json.dumps(report))}
    return evaluate(
        replace(record, steps=steps, evidence=record.evidence | {"link_bit_s": link_bit_s})
    )


@pytest.mark.parametrize("old", [False, True], ids=["iperf3 3.12", "iperf3 3.9"])
@pytest.mark.parametrize(
    ("counts", "link_bit_s", "loss", "limit"),
    [
        ((500, 500, 500, 0), None, 0, ""),
        ((500, 500, 496, 0), None, 0, ""),
        ((500, 500, 400, 100), 10**9, 0.2, ""),
        ((500, 500, 244, 0), None, 0.5, ""),
        ((300, 300, 300, 0), None, 0, "the load generator"),
        ((500, 400, 400, 100), None, 0, "the client's end of the tunnel"),
        ((500, 500, 400, 100), 3_600_000, 0.2, "the link"),
    ],
    ids=["all", "under way", "overload", "silent at the end", "sender", "client's ESP", "link"],
)
def test_loss_is_the_devices_and_any_other_limit_is_named(
    study, counts, link_bit_s, loss, limit, old
):
    judged = counted(study[1]["paced"].record, *counts, old, link_bit_s)
    values = {row.metric: row.value for row in judged.rows}
    assert (judged.status, judged.reason, judged.limit) == ("ok", "", limit)
    assert (values["throughput"], values["loss"]) == (8000 * counts[2], pytest.approx(loss))
    assert any(row.check == "limit" for row in judged.rows) == bool(limit)


def test_with_no_ping_answered_there_is_loss_and_no_latency(study):
    judged = evaluate(tunnels.spoilt(study[1]["paced"].record, "pings-beside", r".*time=.*\n", ""))
    assert judged.status == "ok"
    assert "latency_p99" in {gap.metric for gap in judged.gaps} - {
        row.metric for row in judged.rows
    }


def test_the_gateway_has_its_own_figure_and_the_papers_keeps_its_points(study):
    folder, trials = study
    build(Run(folder / "run"), "vpn", Style())

    def drawn(figure):
        text = (folder / "run/figures" / f"{figure}.csv").read_text()
        assert list(csv.DictReader(text.splitlines()))
        return {name for name, each in trials.items() if each.record.trial in text}

    assert drawn("fig4c-vpn-throughput") == {"card"}
    assert drawn("vpn-gateway") == {"card", "gateway"}


def test_a_card_that_is_not_next_to_the_server_is_no_gateway(tmp_path):
    hosts = {"lab": True, "nics": {"first": {}, "second": {}}}
    point = {"cipher": "plaintext", "placements": ["split"]}
    (trial,) = lab.measure(tmp_path, "vpn", point, hosts, only="device=second")
    assert trial.status == "unsupported"
    assert "an address on the network of the server's 198.18.1.3" in trial.reason
