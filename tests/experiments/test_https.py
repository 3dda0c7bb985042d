"""NGINX and wrk on the lab: what a valid trial proves, and each way to spoil one."""

from dataclasses import replace

import pytest

from analysis.run import Run
from experiments.tools.nginx import read as nginx_log
from experiments.tools.nginx import run as nginx
from experiments.tools.openssl.tls import client_environment
from experiments.tools.wrk import run as wrk
from figures import https as figures
from figures.kit.points import select
from figures.kit.style import Style
from nicbench.engine import sweep
from store.errors import UserError
from tests.support import lab
from tests.support.records import judged_with

pytestmark = [pytest.mark.lab, pytest.mark.slow]

BRIEF = {"duration_s": 1, "connections": 1}
FULL = BRIEF | {"tls": "1.3", "handshake": "full"}
#: By name: the point, what is changed in NGINX's set-up, and the reason that must be given.
FAULTS = {
    "missing page": (FULL, {"sizes": []}, "replies were errors; NGINX answered with status 404"),
    "resumption left on": (FULL, {"resumption": True}, "sessions were resumed"),
    "resumption off": (
        FULL | {"handshake": "resumed"},
        {"resumption": False},
        "handshakes were full, where only the first 1 may be",
    ),
    # The first request passes at once, and the second waits for 1.5 s.
    "time-out": (
        FULL | {"duration_s": 3, "timeout_s": 1},
        {"directives": ["limit_req_zone all zone=z:1m rate=40r/m", "limit_req zone=z burst=9"]},
        "requests timed out",
    ),
    "empty run": (FULL, {"directives": ["limit_rate 1"]}, "no request was completed"),
    "other first choice": (FULL | {"curve": "secp384r1"}, {}, "offered x25519 before secp384r1"),
}
SIZES = {name: size for size, name in enumerate(FAULTS, start=1001)}


@pytest.fixture(scope="module")
def valid(tmp_path_factory):
    block = BRIEF | {"tls": ["1.2", "1.3"], "handshake": ["resumed", "full"], "size": "1k"}
    found = lab.measure(tmp_path_factory.mktemp("https"), "https", block)
    return {
        (r.record.placement, r.record.factors["tls"], r.record.factors["handshake"]): r
        for r in found
    }


@pytest.fixture(scope="module")
def spoilt(tmp_path_factory):
    """One run has every fault. A page's size tells which its trial gets."""
    changes = {SIZES[name]: fault[1] for name, fault in FAULTS.items()}
    real = nginx.serve

    def serving(trial, tls, **options):
        options |= changes[options["sizes"][0]]
        return real(
            trial, replace(tls, resumption=options.pop("resumption", tls.resumption)), **options
        )

    def offering_x25519_first(client, tls):
        return client_environment(client, replace(tls, curve="X25519:secp384r1"))

    blocks = [fault[0] | {"size": SIZES[name]} for name, fault in FAULTS.items()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nginx, "serve", serving)
        patch.setattr(wrk, "client_environment", offering_x25519_first)
        found = lab.measure(tmp_path_factory.mktemp("faults"), "https", blocks, lab.SERVER_ONLY)
    return {result.record.factors["size"]: result for result in found}


@pytest.mark.parametrize("placement", ["host", "nic"])
@pytest.mark.parametrize("tls", ["1.2", "1.3"])
@pytest.mark.parametrize("handshake", ["resumed", "full"])
def test_each_level_is_measured_and_proven(valid, placement, tls, handshake):
    result = valid[placement, tls, handshake]
    assert (result.status, result.reason) == ("ok", "")
    kinds, values = nginx_log.read(result.record), result.values
    assert result.record.steps["nginx"].host == ("server" if placement == "host" else "nic")
    assert {kind.protocol for kind in kinds} == {f"TLSv{tls}"}
    assert {kind.offered_curve for kind in kinds if not kind.resumed} == {"X25519"}
    assert any(kind.resumed for kind in kinds) == (handshake == "resumed")
    assert (values["handshake_rate"] >= values["request_rate"]) == (handshake == "full")
    assert 0 < values["latency_p50"] <= values["latency_p99"] <= values["latency_max"]
    assert result.labels == {"latencies": "measured"}
    assert values["latency_mean"] <= values["request_time"]
    assert 1024 < values["throughput"] / 8 / values["request_rate"] < 2048


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_makes_the_trial_invalid(spoilt, name):
    result = spoilt[SIZES[name]]
    assert result.status == "invalid"
    assert FAULTS[name][2] in result.reason


@pytest.mark.parametrize(
    ("handshake", "pattern", "replacement", "reason"),
    [
        ("full", "TLSv1.3", "TLSv1.2", "TLSv1.2 was negotiated, not TLS 1.3"),
        ("full", "AES_256", "AES_128", "not AES-256-GCM"),
        ("full", "SHA384 X25519", "SHA384 secp384r1", "the curve was secp384r1"),
        ("full", " 1024 200", " 1000 200", "sent 1000 bytes, not 1024"),
        ("full", " 1024 200", " 169 301", "status 301"),
        ("full", r"(?m)^\d+ ", "0 ", "but our NGINX sent 0"),
        ("full", r"(?m)^\d+ ", "many ", "unreadable output"),
        ("resumed", r"(?m)^(1 \S+) \S+(?= 1024 200 1 \. )", r"\1 9999999999", "too short"),
    ],
)
def test_a_log_that_disagrees_makes_it_invalid(valid, handshake, pattern, replacement, reason):
    judged = judged_with(
        valid["host", "1.3", handshake].record, "nginx-requests", pattern, replacement
    )
    assert judged.status == "invalid"
    assert reason in judged.reason


@pytest.fixture(scope="module")
def varied(tmp_path_factory):
    """Other levels of every factor on the server, and the card as a gateway."""
    blocks = [
        FULL | {"size": 1, "key": "ed25519", "cipher": "chacha20-poly1305", "curve": "X448"},
        FULL | {"size": 2, "key": "ecdsap384", "cipher": "aes-128-gcm", "tls": "1.2"},
        FULL | {"size": 3, "key": "rsa2048", "connections": 4, "threads": 2},
    ]
    blocks = [block | {"placements": ["host"]} for block in blocks]
    blocks.append(FULL | {"size": 5, "placements": ["host", "split"]})
    folder = tmp_path_factory.mktemp("varied")
    found = lab.measure(folder, "https", blocks)
    return folder, {(r.record.placement, r.record.factors["size"]): r for r in found}


@pytest.mark.parametrize(
    ("size", "suite"), [(1, "TLS_CHACHA20_POLY1305_SHA256"), (2, "ECDHE-ECDSA-AES128-GCM-SHA256")]
)
def test_the_key_cipher_and_curve_are_factors(varied, size, suite):
    result = varied[1]["host", size]
    assert (result.status, result.reason) == ("ok", "")
    assert {kind.cipher for kind in nginx_log.read(result.record) if kind.size} == {suite}


def test_threads_are_a_factor_and_must_share_the_connections(varied, tmp_path):
    assert "2 threads and 4 connections" in varied[1]["host", 3].record.steps["wrk"].stdout
    (tmp_path / "https.yaml").write_text("smoke: {threads: 3}")
    with pytest.raises(UserError, match="3 threads cannot share 4 connections"):
        sweep.load("https", "smoke", tmp_path)


def test_a_kept_nginx_tallies_each_trial_alone(tmp_path):
    found = lab.measure(tmp_path, "https", FULL | {"size": [3, 4], "workers": 2}, lab.SERVER_ONLY)
    assert [each.record.evidence.get("kept") for each in found] == [None, ["nginx"]]
    for each in found:
        assert (each.status, each.reason) == ("ok", "")
        assert {kind.size for kind in nginx_log.read(each.record)} <= {
            each.record.factors["size"],
            None,
        }


def test_the_gateway_ends_tls_on_the_card_and_spares_the_server(varied):
    folder, results = varied
    host, split = results["host", 5], results["split", 5]
    assert (split.status, split.reason) == ("ok", "")
    assert [split.record.steps[name].host for name in ("nginx", "backend")] == ["nic", "server"]
    assert "deny all" in split.record.evidence["backend.conf"]
    server, nic = (split.values[f"cpu_per_request_{role}"] for role in ("server", "nic"))
    assert server < min(nic, host.values["cpu_per_request_server"]) / 2
    unseen = judged_with(split.record, "backend-requests", r"(?m)^\d+ ", "0 ")
    assert "the server sent only 0" in unseen.reason

    plots = {item.name: item for item in figures.items(Run(folder / "run"), Style())}
    (drawn,) = {
        p.levels["placement"]
        for p in select(Run(folder / "run"), "https", plots["https-handshakes"].panels[0])
    }
    assert drawn == "host"
    gateway = select(Run(folder / "run"), "https", plots["https-gateway"].panels[0])
    assert {point.levels["placement"] for point in gateway if point.has_value} == {"host", "split"}


def test_a_slow_device_gets_a_longer_trial(tmp_path, monkeypatch):
    monkeypatch.setattr(wrk, "_time_one_request", lambda *_: 0.3)
    (result,) = lab.measure(tmp_path, "https", FULL | {"size": 1}, lab.SERVER_ONLY)
    assert (result.status, result.record.measuring_s) == ("ok", 2)
    assert result.record.parameters["duration_s"] == 1
