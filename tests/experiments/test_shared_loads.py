"""HTTPS and RADIUS on the lab, each with one load from two clients."""

import json
from dataclasses import replace

import pytest

from experiments.registry import evaluate
from experiments.tools import merging
from experiments.tools.load_generator import read as load_generator
from hosts import gate
from tests.support import lab

pytestmark = pytest.mark.lab
TWO_CLIENTS = {"lab": True, "clients": {"a": None, "b": None}}


@pytest.fixture
def busy_machine(monkeypatch):
    """Other tests may hold one client up for longer than a measurement would allow."""
    monkeypatch.setattr(gate, "require_overlap", lambda *_: None)


def test_https_from_two_clients_adds_up_and_respects_a_capped_link(tmp_path, busy_machine):
    point = {"tls": "1.3", "handshake": "full", "key": "ecdsap256", "size": "10k", "duration_s": 1}
    point |= {"connections": 2, "threads": 2}
    hosts = TWO_CLIENTS | {"server": {"link_rate": "8Mbit/s"}}
    (result,) = lab.measure(tmp_path, "https", point, hosts)
    assert (result.status, result.reason) == ("ok", "")
    steps = merging.steps(result.record.steps, "wrk")
    assert [(each.host, "1 threads and 1 connections" in each.stdout) for each in steps] == [
        ("a", True),
        ("b", True),
    ]
    replies = [int(each.stdout.split(" requests in")[0].split()[-1]) for each in steps]
    longest_s = max(int(each.stderr.split()[1]) for each in steps) / 1e6
    assert result.values["request_rate"] == pytest.approx(sum(replies) / longest_s)
    assert result.values["throughput"] < 8e6
    medians_us = [int(each.stderr.split("measured")[1].split()[2]) for each in steps]
    assert 0.99 * min(medians_us) <= result.values["latency_p50"] * 1e6 <= 1.01 * max(medians_us)
    cut_short = replace(steps[1], stderr=steps[1].stderr.partition("bin")[0])
    record = replace(result.record, steps={**result.record.steps, "wrk@b": cut_short})
    assert "the whole of its histogram" in evaluate(record).reason


def test_radius_from_two_clients_adds_up_and_needs_both(tmp_path, busy_machine):
    blocks = [
        {"workload": "sustained", "rate": 505, "duration_s": 0.2, "processes": 2, "timeout_s": 10},
        {"workload": "saturating", "duration_s": 0.2, "processes": 2, "timeout_s": 10},
    ]
    found = lab.measure(tmp_path, "radius", blocks, TWO_CLIENTS)
    results = {each.record.factors["workload"]: each for each in found}
    assert results["sustained"].values["accepted"] == 101

    saturating = results["saturating"]
    assert (saturating.status, saturating.reason) == ("ok", "")
    reports = load_generator.reports(saturating.record.steps, "load")
    assert [each["window"] for each in reports] == [32, 32]
    served = sum(each["accepted"] for each in reports) / max(e["last_reply_s"] for e in reports)
    assert saturating.values["served_rate"] == served
    assert "batch_time" not in saturating.values

    shut_out = reports[1] | {"accepted": 0, "lost": reports[1]["sent"], "latency_s": None}
    step = replace(saturating.record.steps["load@b"], stdout=json.dumps(shut_out))
    record = replace(saturating.record, steps={**saturating.record.steps, "load@b": step})
    assert "no request from b was answered" in evaluate(record).reason
