"""The open loop of handshakes: against a server of known pace, and NGINX in each placement."""

import json
import os
import socket
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from experiments.tools.handshakes import generator
from experiments.tools.handshakes import read as handshakes
from experiments.tools.load_generator import read as load_generator
from experiments.tools.nginx import read as nginx
from experiments.tools.openssl.tls import self_signed
from tests.support import lab, slow_tls
from tests.support.records import judged_with

pytestmark = pytest.mark.slow


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def generate(port, rate, count, timeout_s=10, size=1):
    options = ["--size", size, "--rate", rate, "--count", count, "--timeout", timeout_s]
    command = [sys.executable, "-IS", generator.__file__, "127.0.0.1", port, "/files/1", *options]
    said = subprocess.check_output([*map(str, command), "--processes", "2"], timeout=60)
    return json.loads(said)


@pytest.fixture
def slow(tmp_path):
    """The port of a server that takes at least `WAIT_S` for each handshake, one at a time."""
    port = free_port()
    (tmp_path / "1").write_text("x")
    (tmp_path / "pem").write_text("".join(self_signed("ecdsap256")))
    told = {"CERTIFICATE": tmp_path / "pem", "PRIVATE_KEY": tmp_path / "pem", "PAGES": tmp_path}
    told |= {"ADDRESS": "127.0.0.1", "PORT": port}
    environment = os.environ | {f"NICBENCH_{name}": str(value) for name, value in told.items()}
    with subprocess.Popen([sys.executable, slow_tls.__file__], env=environment) as server:
        try:
            for _ in range(100):
                if "refused" not in generate(port, 1, 1)["first"]:
                    break
                time.sleep(0.05)
            yield port
        finally:
            server.kill()


def test_a_latency_includes_the_handshake_and_the_wait_for_it(slow):
    """All 20 are due within 20 ms, so the last waits for 19 others."""
    result = generate(slow, rate=1000, count=20)
    assert result["served"] == 20
    assert result["latency_s"]["max"] >= 19 * slow_tls.WAIT_S
    assert result["latency_s"]["p50"] >= 9 * slow_tls.WAIT_S


def test_a_server_that_cannot_keep_up_does_not_slow_the_load(slow):
    result = generate(slow, rate=200, count=100, timeout_s=0.5)
    assert sum(result[name] for name in generator.OUTCOMES) == 100
    assert result["served"] <= 1 / slow_tls.WAIT_S + 1
    assert not result["errors"]


def test_an_absent_server_or_another_page_is_no_overload(slow):
    assert "refused" in generate(free_port(), 10, 1)["first"]
    assert generate(slow, 10, 1, size=2) == {"first": "a page had 1 bytes, not 2"}


#: By its rate, the other settings of each step.
LOADS = {
    10: {"placements": ["host", "split"]},
    1500: {"placements": ["host", "split"], "timeout_s": 0.2, "resumed_percent": 10},
    40: {"tls": "1.2", "resumed_percent": "75%", "size": "100 KiB"},
    300: {"resumed_percent": 90, "key": "ecdsap256"},
}


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    """By placement and rate. Two clients share those that need several processes."""
    usual = {"workload": "handshake", "key": "rsa4096", "duration_s": 1, "timeout_s": 10}
    blocks = [usual | {"rate": rate, "placements": ["host"]} | own for rate, own in LOADS.items()]
    hosts = lab.LAB | {"clients": {"one": {}, "two": {}}}
    found = lab.measure(tmp_path_factory.mktemp("open"), "capacity", blocks, hosts)
    return {(each.record.placement, each.record.factors["rate"]): each for each in found}


@pytest.mark.lab
@pytest.mark.parametrize(
    ("rate", "resumed", "size", "protocol"),
    [(40, 0.75, 102_400, "TLSv1.2"), (300, 0.9, 1, "TLSv1.3")],
)
def test_nginx_logs_the_version_the_page_and_the_resumed_share(
    steps, rate, resumed, size, protocol
):
    step = steps["host", rate]
    assert (step.status, step.reason, step.values["loss"]) == ("ok", "", 0)
    groups = nginx.read(step.record)
    assert {(group.size, group.protocol) for group in groups} == {(size, protocol)}
    assert sum(it.count for it in groups if it.resumed) == pytest.approx(rate * resumed, abs=1)
    full_share = step.values["handshake_rate"] / step.values["served_rate"]
    assert full_share == pytest.approx(1 - resumed, abs=0.03)


@pytest.mark.lab
def test_two_clients_share_a_load_and_their_counts_add_up(steps):
    parts = load_generator.reports(steps["host", 300].record.steps, handshakes.STEP)
    assert [part["served"] for part in parts] == [150, 150]
    assert handshakes.whole_report(steps["host", 300].record.steps)["served"] == 300


@pytest.mark.lab
@pytest.mark.parametrize(
    ("pattern", "replacement", "reason"),
    [
        ("200 1 r", "200 1 .", "resumed 0 of 41 sessions, where 75% were to be"),
        (r"200 1 \.", "200 1 r", "resumed 41 of 41"),
        ("TLSv1.2", "TLSv1.3", "not TLS 1.2"),
        ("102400", "1", "sent 1 bytes, not 102400"),
    ],
)
def test_a_log_of_other_work_makes_a_step_invalid(steps, pattern, replacement, reason):
    record = steps["host", 40].record
    assert reason in judged_with(record, "nginx-requests", pattern, replacement).reason


@pytest.mark.lab
@pytest.mark.parametrize("placement", ["host", "split"])
def test_a_light_load_is_served_and_a_heavy_one_is_a_valid_step(steps, placement):
    light, heavy = steps[placement, 10], steps[placement, 1500]
    assert (light.status, light.reason, light.values["loss"]) == ("ok", "", 0)
    assert 0 < light.values["latency_p50"] <= light.values["latency_p99"]
    assert (heavy.status, heavy.reason) == ("ok", "")
    assert heavy.values["loss"] > 0.1


@pytest.mark.lab
@pytest.mark.parametrize(
    ("change", "gave_out"),
    [
        ({}, False),
        ({"busy": 0.97}, True),
        ({"unsent": 3}, True),
        ({"send_delay_s": {"p99": 0.4}}, True),
        ({"send_delay_s": {"p99": 0.02}}, False),
    ],
)
def test_the_generator_is_named_where_it_gave_out_first(steps, change, gave_out):
    record = steps["host", 10].record
    step = record.steps[handshakes.STEP]
    calm = {"busy": 0.2, "unsent": 0, "send_delay_s": {"p99": 0.001}, "latency_s": {"p99": 0.9}}
    step = replace(step, stdout=json.dumps(json.loads(step.stdout) | calm | change))
    reading = handshakes.read(replace(record, steps={**record.steps, handshakes.STEP: step}))
    assert (reading.limit, reading.problems) == ("the load generator" * gave_out, ())


@pytest.mark.lab
@pytest.mark.parametrize(
    ("step", "pattern", "replacement", "reason"),
    [
        ("nginx-requests", r"200 1 \.", "200 1 r", "where 0% were to be"),
        ("backend-requests", r"(?m)^\d+ ", "0 ", "the server sent only 0"),
        ("handshakes", '"first": "served"', '"first": "late"', "no reply came"),
    ],
)
def test_evidence_that_disagrees_makes_a_step_invalid(steps, step, pattern, replacement, reason):
    assert reason in judged_with(steps["split", 10].record, step, pattern, replacement).reason
