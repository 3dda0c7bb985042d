"""The experiment on the lab, with the real FreeRADIUS: as it should go, and each way it can fail."""

import json
import shlex
import sys
from contextlib import contextmanager
from dataclasses import replace

import pytest

from experiments.registry import evaluate
from experiments.tools.freeradius import run as freeradius
from experiments.trial import Trial, secret
from tests.support import lab

pytestmark = pytest.mark.lab

BATCH = {"workload": "batch", "requests": 200, "timeout_s": 10}
SUSTAINED = {"workload": "sustained", "rate": 500, "duration_s": 0.2, "timeout_s": 10}


def measure(folder, blocks, hosts=lab.SERVER_ONLY):
    return lab.measure(folder, "radius", blocks, hosts)


def sound(result):
    """On a loaded machine the generator may really fall behind; nothing else may go wrong."""
    return result.status == "ok" or result.reason.startswith(
        ("the generator fell behind", "the generator set the batch's pace")
    )


def sending(monkeypatch, **wrong):
    send = freeradius.measure
    monkeypatch.setattr(
        freeradius,
        "measure",
        lambda trial, port, login, load: send(trial, port, replace(login, **wrong), load),
    )


def once_serving(monkeypatch, act):
    serve = Trial.serve

    @contextmanager
    def disturbed(*arguments, **more):
        with serve(*arguments, **more) as daemon:
            act(daemon)
            yield daemon

    monkeypatch.setattr(Trial, "serve", disturbed)


def test_both_workloads_in_both_placements(tmp_path):
    results = measure(tmp_path, [BATCH, SUSTAINED, BATCH | {"threading": "multi"}], lab.LAB)
    assert sorted(each.record.placement for each in results) == ["host"] * 3 + ["nic"] * 3
    for each in results:
        assert sound(each), each.reason
        values, batch = each.values, each.record.factors["workload"] == "batch"
        assert (values["accepted"], values["lost"]) == (200 if batch else 100, 0)
        assert 0 < values["latency_p50"] <= values["latency_p99"] <= values["latency_max"]
        assert ("batch_time" in values, "throughput_ratio" in values) == (batch, not batch)
        assert each.labels == {"generator": "nicbench"}
        assert each.record.evidence["users"].startswith("nicbench SHA2-Password := 0x")
    raw = "".join(path.read_text() for path in (tmp_path / "run").rglob("*.json"))
    assert "secret = <radius-secret>" in raw
    assert secret("radius-secret") not in raw
    assert secret("radius-password") not in raw


@pytest.mark.parametrize(
    ("wrong", "timeout_s", "reason"),
    [("secret", 0.1, "the secret is wrong"), ("password", 10, "the server rejected")],
)
def test_wrong_credentials_are_invalid(tmp_path, monkeypatch, wrong, timeout_s, reason):
    sending(monkeypatch, **{wrong: "mistaken"})
    results = measure(tmp_path, [block | {"timeout_s": timeout_s} for block in (BATCH, SUSTAINED)])
    assert [each.status for each in results] == ["invalid"] * 2
    for each in results:
        assert reason in each.reason
        assert "served_rate" not in each.values


def test_a_generator_that_cannot_hold_the_rate_takes_the_blame(tmp_path):
    impossible = {"workload": "sustained", "rate": 1_000_000, "requests": 5000, "timeout_s": 0.3}
    [result] = measure(tmp_path, impossible)
    assert result.status == "invalid"
    assert result.reason.startswith("the generator fell behind")


def test_a_dead_server_fails_the_trial(tmp_path, monkeypatch):
    once_serving(monkeypatch, lambda daemon: daemon.host.ask(f"nb_signal KILL {daemon.handle}"))
    [result] = measure(tmp_path, SUSTAINED | {"timeout_s": 0.1})
    assert result.status == "failed"
    assert "freeradius died" in result.reason
    assert json.loads(result.record.steps["load"].stdout)["lost"] == 100


def test_loss_at_a_server_that_cannot_keep_up_is_a_result(tmp_path, monkeypatch):
    def stall_until_its_socket_overflows(daemon):
        daemon.host.ask(f"nb_signal STOP {daemon.handle}")
        overflowed = "awk 'NR > 1 && $NF > 50 { full = 1 } END { exit !full }' /proc/net/udp"
        resume = f"kill -CONT $(cut -d' ' -f1 {daemon.handle})"
        script = f"until {overflowed}; do sleep 0.02; done; {resume}"
        daemon.host.start(script, daemon.host.path("resume.log"))

    once_serving(monkeypatch, stall_until_its_socket_overflows)
    [result] = measure(tmp_path, SUSTAINED | {"rate": 1000, "duration_s": 1, "timeout_s": 1})
    assert sound(result), result.reason
    assert result.values["lost"] > 50
    sample = result.record.evidence["cpu"]["server"]
    assert 1 <= sample["window_s"] < sample["sampled_s"]
    assert result.values["accepted"] + result.values["lost"] == 1000
    assert 0 < result.values["throughput_ratio"] < 0.95


def test_threads_in_a_single_threaded_trial_are_caught(tmp_path, monkeypatch):
    serving = freeradius.serve
    monkeypatch.setattr(freeradius, "serve", lambda trial, login, *_: serving(trial, login, True))
    [result] = measure(tmp_path, BATCH)
    assert result.status == "invalid"
    assert "in a `single` trial" in result.reason


def test_radperf_is_used_where_the_inventory_names_it(tmp_path):
    program = tmp_path / "stand-in for radperf"
    words = [sys.executable, str(lab.ROOT / "tests/support/radperf_stand_in.py")]
    program.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
    program.chmod(0o755)
    hosts = {"lab": True, "client": {"programs": {"radperf": str(program)}}}
    results = measure(tmp_path, [BATCH, SUSTAINED], hosts)
    assert [(each.status, each.labels) for each in results] == [
        ("ok", {"generator": "radperf"})
    ] * 2
    assert sorted(each.values["accepted"] for each in results) == [100, 200]
    for each in results:
        assert "latency_p50" not in each.values
        command, batch = each.record.steps["load"].command, "batch_time" in each.values
        assert "auth <radius-secret>" in command
        assert (" -p 64 " in command, " -n 500 " in command) == (batch, not batch)


def test_a_slow_generator_voids_a_batch_and_limits_a_saturating_load(tmp_path):
    program = tmp_path / "python"
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -X tracemalloc=10 "$@"\n')
    program.chmod(0o755)
    hosts = {"lab": True, "client": {"programs": {"python3": str(program)}}}
    blocks = [BATCH | {"requests": 2000}, {"workload": "saturating", "duration_s": 0.3}]
    results = {each.record.factors["workload"]: each for each in measure(tmp_path, blocks, hosts)}
    assert results["batch"].status == "invalid"
    assert results["batch"].reason.startswith("the generator set the batch's pace")
    saturating = evaluate(results["saturating"].record)
    assert (saturating.status, saturating.limit) == ("ok", "the load generator")


def test_a_python_that_is_too_old_is_named(tmp_path):
    program = tmp_path / "python"
    program.write_text("#!/bin/sh\necho Python 3.5.2\n")
    program.chmod(0o755)
    [result] = measure(
        tmp_path, BATCH, {"lab": True, "client": {"programs": {"python3": str(program)}}}
    )
    assert result.status == "unsupported"
    assert "python3 3.6 or later, and found 3.5.2" in result.reason
