"""Each cross-check is shown firing, and staying silent on the nearest sound result."""

import pytest

from analysis.assessment import Assessment
from analysis.checks import crosschecks
from tests.support.runs import MadeUp

PAGE = {"tls": "1.3", "handshake": "full", "size": 1024}
GCM = {"algorithm": "aes-256-gcm", "operation": "encrypt", "size": 16384}
TUNNEL = {"cipher": "aes-256-gcm"}


def findings(made):
    run = made.run()
    facts = {name: run.facts(name) for name in run.experiments}
    return list(crosschecks.check(Assessment(run).results, facts))


def fired(made):
    return [finding.check for finding in findings(made)]


@pytest.mark.parametrize(
    ("served", "workers", "fires"), [(100, 1, True), (33, 1, False), (100, 4, False)]
)
def test_more_connections_than_signatures(tmp_path, served, workers, fires):
    made = MadeUp(tmp_path)
    signing = {"algorithm": "rsa4096", "operation": "sign"}
    made.add("speed", "card", signing, rate=12)
    made.add("speed", "card", signing | {"accelerator": "pka"}, rate=30)
    made.add("speed", "card", signing | {"operation": "verify"}, rate=900)
    made.add("speed", "server", signing, rate=900)
    made.add("https", "card", PAGE | {"workers": workers}, request_rate=served)
    assert fired(made) == ["signing-rate"] * fires


@pytest.mark.parametrize(("full", "fires"), [(4, False), (100, True)])
def test_sessions_that_the_log_shows_resumed_need_no_signature(tmp_path, full, fires):
    made = MadeUp(tmp_path)
    made.add("speed", "card", {"algorithm": "rsa4096", "operation": "sign"}, rate=12)
    made.add(
        "https", "card", PAGE | {"handshake": "resumed"}, request_rate=400, handshake_rate=full
    )
    assert fired(made) == ["signing-rate"] * fires


@pytest.mark.parametrize(
    ("card", "client", "fires"),
    [(1e9, None, True), (25e9, 1e9, True), (25e9, 10e9, False), (None, None, False)],
)
def test_throughput_above_the_slower_link(tmp_path, card, client, fires):
    made = MadeUp(tmp_path, facts={"card": {"link_bit_s": card}, "client": {"link_bit_s": client}})
    made.add("vpn", "card", TUNNEL, throughput=[0.5e9, 1.2e9])
    assert fired(made) == ["link-rate"] * fires


@pytest.mark.parametrize(
    ("experiment", "point", "size", "bit_s", "fires"),
    [
        ("vpn", TUNNEL, 16384, 2e9, True),
        ("vpn", TUNNEL, 16384, 0.7e9, False),
        ("vpn", TUNNEL, 16, 2e9, False),
        ("vpn", TUNNEL | {"offload": "packet"}, 16384, 2e9, False),
        ("vpn", {"cipher": "plaintext"}, 16384, 2e9, False),
        ("https", PAGE, 16384, 2e9, True),
        ("https", PAGE | {"workers": 4}, 16384, 2e9, False),
    ],
)
def test_throughput_above_the_ciphers_speed(tmp_path, experiment, point, size, bit_s, fires):
    made = MadeUp(tmp_path)
    made.add("speed", "card", GCM | {"size": size}, throughput=100e6)
    made.add(experiment, "card", point, throughput=bit_s)
    assert fired(made) == ["cipher-speed"] * fires


@pytest.mark.parametrize(
    ("signs", "fires"),
    [
        ({"latency_max": [0.2, 1.99]}, True),
        ({"latency_max": 0.2, "timeouts": [0, 3]}, True),
        ({"latency_max": 1.5, "timeouts": 0}, False),
    ],
)
def test_a_time_out_touches_latency_alone(tmp_path, signs, fires):
    made = MadeUp(tmp_path)
    made.add("https", "server", PAGE, latency_mean=0.1, request_rate=9, timeout_limit=2, **signs)
    assert fired(made) == ["timeout"] * fires
    touched = {result.metric for caveat in findings(made) for result in caveat.results}
    assert touched == ({"latency_mean", "latency_max"} if fires else set())


@pytest.mark.parametrize(
    ("card", "server", "fires"), [(0.93, 0.94, True), (0.995, 0.995, False), (0.4, 0.8, False)]
)
def test_both_placements_equally_short(tmp_path, card, server, fires):
    made = MadeUp(tmp_path)
    for device, share in (("card", card), ("server", server)):
        made.add("radius", device, {"workload": "sustained", "rate": 500}, throughput_ratio=share)
    assert fired(made) == ["equal-shortfall"] * fires


@pytest.mark.parametrize(
    ("card", "server", "algorithm", "fires"),
    [
        ("1.1.1f", "3.0.16", "aes-256-gcm", True),
        ("3.4.1", "3.4.0", "aes-256-gcm", True),
        ("3.3.2", "4.0.0", "aes-256-gcm", True),
        ("1.1.1f", "3.0.15", "aes-256-gcm", False),
        ("3.0.20", "3.5.0", "aes-256-gcm", False),
        (None, "3.5.0", "aes-256-gcm", False),
        ("1.1.1f", "3.5.0", "sha256", False),
    ],
)
def test_versions_whose_gcm_benchmarks_differ(tmp_path, card, server, algorithm, fires):
    versions = {"card": card, "server": server}
    made = MadeUp(tmp_path, facts={h: {"versions": {"openssl": v}} for h, v in versions.items()})
    for device in versions:
        made.add("speed", device, GCM | {"algorithm": algorithm}, throughput=1e9)
    assert fired(made) == ["gcm-version"] * fires


@pytest.mark.parametrize(("esp", "fires"), [("userspace", True), ("kernel", False)])
def test_sides_that_ran_differently(tmp_path, esp, fires):
    made = MadeUp(tmp_path)
    made.add("vpn", "server", TUNNEL, {"evidence": {"esp": "kernel"}}, rtt=1, throughput=1)
    made.add("vpn", "card", TUNNEL, {"evidence": {"esp": esp}}, rtt=1, throughput=1)
    assert fired(made) == ["unlike-setup"] * fires
