"""The handshake study on the lab, with NGINX."""

from dataclasses import replace

import pytest

from analysis import verdict_tables
from analysis.assessment import Assessment
from analysis.checks import crosschecks
from analysis.run import Run
from experiments.handshake import measure, read
from experiments.handshake.settings import Settings
from experiments.registry import evaluate
from experiments.tools.ab import run as ab
from experiments.tools.nginx import read as nginx_log
from experiments.tools.nginx import run as nginx
from figures.kit import build
from figures.kit.style import Style
from hosts.facts import version_at_least
from nicbench.engine import sweep
from store.errors import UserError
from tests.support import lab
from tests.support.ktls import program
from tests.support.records import judged_with
from tests.support.runs import MadeUp

BRIEF = {"duration_s": 1, "connections_per_worker": 1, "bulk_connections": 1, "bulk_size": "64k"}
RATE = BRIEF | {"workload": "rate"}


def on_lab(test):
    return pytest.mark.lab(pytest.mark.slow(test))


@pytest.fixture(scope="module", autouse=True)
def few_requests():
    """A loaded machine may make too few handshakes in a second."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(read, "MIN_REQUESTS", 10)
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """NGINX offers resumption here, to show that ab does not take it up."""
    folder = tmp_path_factory.mktemp("handshake")
    blocks = [RATE, BRIEF | {"workload": ["latency", "mixed"], "connections": 1}]
    real = Settings.connection.fget
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Settings, "connection", property(lambda it: replace(real(it), resumption=True))
        )
        found = lab.measure(folder, "handshake", blocks)
    return folder, {(r.record.placement, r.record.factors["workload"]): r for r in found}


@on_lab
@pytest.mark.parametrize("placement", ["host", "nic", "split"])
@pytest.mark.parametrize(
    ("workload", "metric"),
    [("rate", "handshake_rate"), ("latency", "latency_p99"), ("mixed", "throughput")],
)
def test_each_workload_runs_in_each_placement(study, placement, workload, metric):
    result = study[1][placement, workload]
    assert (result.status, result.reason, result.labels) == ("ok", "", {"software": "nginx"})
    assert result.values[metric] > 0
    steps = result.record.steps
    assert steps["nginx"].host == ("server" if placement == "host" else "nic")
    assert ("backend" in steps and steps["backend"].host) == (placement == "split" and "server")
    assert "ssl_session_tickets on" in result.record.evidence["nginx.conf"]
    short = [kind for kind in nginx_log.read(result.record) if kind.size == 1]
    assert short and all(kind.had_handshake and not kind.resumed for kind in short)


@on_lab
def test_a_run_gives_figures_claims_and_advice(study):
    run = Run(study[0] / "run")
    build.build(run, "handshake", Style.from_config({}))
    drawn = {path.stem for path in (study[0] / "run" / "figures").glob("*.pdf")}
    assert drawn == {f"handshake-{name}" for name in ("setup", "rate", "latency", "mixed", "cpu")}
    advice = verdict_tables.table(run, "advice")
    assert set(zip(advice["placement"], advice["metric"], strict=True)) == {
        (placement, metric)
        for placement in ("nic", "split")
        for metric in ("handshake_rate", "latency_p99", "throughput")
    }
    claims = verdict_tables.table(run, "claims").set_index("claim")["verdict"]
    # They are about the hand-over, which neither the NIC alone nor a proxy stands in for.
    assert (claims["smarttls-3"], claims["smarttls-4"]) == ("not measured", "not measured")


@on_lab
@pytest.mark.parametrize(
    ("workload", "step", "pattern", "replacement", "reason"),
    [
        ("rate", "nginx-requests", r"200 1 \.", "200 1 r", "resumed sessions"),
        ("rate", "nginx-requests", r"200 1 \.", "200 0 .", "no handshake of their own"),
        ("rate", "nginx-requests", r"(?m)^\d+ ", "0 ", "but our NGINX sent 0"),
        ("rate", "backend-requests", r"(?m)^\d+ ", "0 ", "the server sent only 0"),
        ("rate", "ab-1", r"(Failed requests: +)0", r"\g<1>2", "2 short connections failed"),
        ("rate", "ab-1", r"(HTML transferred: +)\d+", r"\g<1>3", "3 bytes, not 1 each"),
        ("rate", "ab-1", r"(for tests: +)\S+", r"\g<1>0.4", "ab ended after 0.4 s"),
        ("rate", "ab-1", r"(Concurrency Level: +)1", r"\g<1>9000", "too short"),
        ("rate", "ab-1", r",2048,", ",4096,", "4096 bits, so it is not rsa2048"),
        ("rate", "ab-1", r"TLSv1.3,", "TLSv1.2,", "ab negotiated TLSv1.2"),
        ("rate", "ab-1", r"X25519 253", "ECDH prime256v1 256", "was prime256v1, not X25519"),
        ("latency", "ab-1", r"(?m)^(\d+),[\d.]+$", r"\1,0.010", "leave out the handshake"),
        ("latency", "ab-1", r"(?m)^(\d+),[\d.]+$", r"\1,900.000", "never happened"),
        ("rate", "ab-1", r"(?m)^(Total: +\d+) +\d+", r"\1 900", "never happened"),
        ("mixed", "nginx-requests", " 65536 200", " 100 200", "sent 100 bytes"),
    ],
)
def test_evidence_that_disagrees_makes_it_invalid(
    study, workload, step, pattern, replacement, reason
):
    judged = judged_with(study[1]["split", workload].record, step, pattern, replacement)
    assert judged.status == "invalid"
    assert reason in judged.reason


@on_lab
def test_bulk_replies_of_another_size_make_it_invalid(study):
    record = study[1]["host", "mixed"].record
    judged = judged_with(record, "wrk", r"(unrounded \d+) \d+", r"\1 100", "stderr")
    assert "100 bytes, not 65536 each" in judged.reason


@on_lab
def test_starved_short_connections_cost_only_their_own_rate(study):
    judged = judged_with(study[1]["host", "mixed"].record, "ab-1", r"(Level: +)1", r"\g<1>9000")
    assert judged.status == "ok"
    assert [gap.metric for gap in judged.gaps] == ["handshake_rate"]
    assert {"handshake_rate", "throughput"} & {row.metric for row in judged.rows} == {"throughput"}


@on_lab
def test_a_split_over_a_management_link_is_invalid(tmp_path, monkeypatch):
    monkeypatch.setattr(measure, "EXPERIMENT", replace(measure.EXPERIMENT, placements=("split",)))
    (tmp_path / "profiles").mkdir()
    (tmp_path / "profiles" / "card.yaml").write_text(
        "title: Card\nrun_on_hardware: false\nnotes: A test.\nmanagement_interfaces: [host0]\n"
    )
    hosts = {"lab": True, "nics": {"nic": {"profile": "card"}}}
    (result,) = lab.measure(tmp_path, "handshake", RATE, hosts)
    assert result.status == "invalid"
    assert "by host0, a management link" in result.reason


@on_lab
def test_a_percentile_needs_enough_requests(study, monkeypatch):
    monkeypatch.setattr(read, "MIN_REQUESTS", 10**6)
    assert "too short" in evaluate(study[1]["host", "latency"].record).reason
    assert evaluate(study[1]["host", "rate"].record).status == "ok"


@on_lab
def test_other_keys_and_exchanges_and_what_cannot_run(tmp_path, monkeypatch):
    real_load, real_pages = ab.Load, nginx.make_pages
    # As on a client with cores to spare.
    monkeypatch.setattr(
        ab, "Load", lambda *args, **named: real_load(*args, **named | {"max_processes": 2})
    )
    monkeypatch.setattr(nginx, "make_pages", lambda host, sizes: real_pages(host, sizes[:1]))
    blocks = [
        RATE | {"tls": "1.2", "key": "ecdsap256", "connections_per_worker": 2},
        RATE | {"tls": "1.2", "key": "rsa4096", "exchange": "rsa"},
        RATE | {"exchange": "X25519MLKEM768"},
        RATE | {"workers": 256, "exchange": "prime256v1"},
        BRIEF | {"workload": "mixed", "connections": 0, "exchange": "secp384r1"},
    ]
    found = lab.measure(tmp_path, "handshake", blocks, lab.SERVER_ONLY)
    by_exchange = {result.record.factors["exchange"]: result for result in found}

    for exchange, cipher in (("X25519", "ECDHE-ECDSA-AES256-"), ("rsa", "AES256-")):
        result = by_exchange[exchange]
        assert (result.status, result.reason) == ("ok", "")
        assert {kind.cipher for kind in nginx_log.read(result.record)} == {f"{cipher}GCM-SHA384"}
    shared = by_exchange["X25519"]
    logged = sum(kind.count for kind in nginx_log.read(shared.record))
    assert "ab-2" in shared.record.steps
    assert shared.values["handshake_rate"] == pytest.approx(
        logged / shared.record.measuring_s, rel=0.25
    )

    assert by_exchange["prime256v1"].status == "unsupported"
    assert "256 workers need a core each" in by_exchange["prime256v1"].reason
    assert by_exchange["secp384r1"].status == "invalid"
    assert "status 404" in by_exchange["secp384r1"].reason

    quantum = by_exchange["X25519MLKEM768"]
    libraries = [
        facts["tls_library"] for facts in Run(tmp_path / "run").facts("handshake").values()
    ]
    assert "unknown" not in libraries
    if all(version_at_least(version, 3, 5) for version in libraries):
        assert quantum.status == "ok"
    else:
        assert quantum.status == "unsupported"
        assert "needs OpenSSL 3.5 or later" in quantum.reason


@on_lab
def test_an_ab_without_tls_1_3_still_measures_1_2(tmp_path):
    old = program(
        tmp_path / "ab", 'if [ "$1" = -h ]; then ab -h 2>&1 | sed s/TLS1.3//; else exec ab "$@"; fi'
    )
    block = RATE | {"tls": ["1.2", "1.3"], "key": "ed25519", "cipher": "chacha20-poly1305"}
    hosts = lab.SERVER_ONLY | {"client": {"programs": {"ab": old}}}
    found = {r.record.factors["tls"]: r for r in lab.measure(tmp_path, "handshake", block, hosts)}
    assert (found["1.2"].status, found["1.2"].reason) == ("ok", "")
    assert found["1.3"].status == "unsupported"
    assert "came with Apache 2.4.54" in found["1.3"].reason


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ("{workload: rate, connections: 4}", "takes connections_per_worker"),
        ("{workload: mixed}", "needs connections"),
        ("{workload: latency, connections: 0}", "at least 1 connection"),
        ("{workload: rate, exchange: rsa}", 'needs tls: "1.2"'),
        ("{workload: rate, tls: '1.2', exchange: X25519MLKEM768}", 'needs tls: "1.3"'),
    ],
)
def test_an_impossible_point_is_refused_with_its_line(tmp_path, block, words):
    (tmp_path / "handshake.yaml").write_text(f"smoke:\n  points:\n    - {block}\n")
    with pytest.raises(UserError, match=f"line 3: .*{words}"):
        sweep.load("handshake", "smoke", tmp_path)


@pytest.mark.parametrize("effort", ["quick", "paper", "adaptive"])
def test_the_sweeps_cover_the_study(effort):
    points = [point.settings for point in sweep.load("handshake", effort)]
    assert {point.key for point in points} == {"rsa2048", "rsa4096", "ecdsap256"}
    assert "X25519MLKEM768" in {point.exchange for point in points}
    wanted = {("latency", 1), ("latency", 16), ("mixed", 0), ("mixed", 16)}
    assert wanted <= {(point.workload, point.connections) for point in points}


@pytest.mark.parametrize(
    ("generator", "worker", "words"),
    [(0.97, 0.9, ["generator"]), (0.5, 0.5, ["workers"]), (0.5, 0.97, [])],
)
def test_a_rate_that_shows_the_client_is_flagged(tmp_path, generator, worker, words):
    made = MadeUp(tmp_path)
    point = {"workload": "rate", "tls": "1.3", "key": "rsa2048", "exchange": "X25519"}
    made.add(
        "handshake", "card", point, handshake_rate=900, generator_load=generator, worker_load=worker
    )
    found = list(crosschecks.check(Assessment(made.run()).results, {"handshake": {}}))
    assert [each.check for each in found] == ["client-limit"] * len(words)
    assert all(word in each.message for word, each in zip(words, found, strict=True))
