"""One load from several clients: its shares, its common start, and the merging of its reports."""

import json
import random
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.tools import merging
from experiments.tools.load_generator import pacing
from experiments.tools.load_generator import read as load_generator
from experiments.trial import Site, Trial
from hosts import gate, shares
from hosts.config import inventory
from hosts.errors import HostError
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed

SITE = Site("host", "server", ("a", "b", "server"))
FACTS = {"a": {"cores": 1}, "b": {"cores": 4}, "server": {"cores": 1}}


@pytest.fixture(scope="module")
def testbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    (folder / "inventory.yaml").write_text("{lab: true, clients: {a, b}}")
    with Testbed(inventory.load(str(folder)), Holder.for_run(folder)) as made:
        yield made


@pytest.fixture
def trial(testbed):
    return Trial(testbed, "any", SITE, FACTS)


@given(
    st.lists(st.integers(1, 64), min_size=1, max_size=5), st.integers(1, 99), st.integers(0, 9999)
)
def test_shares_add_up_and_follow_the_cores(cores, processes, total):
    dealt = shares.deal(processes, dict(enumerate(cores)))
    assert [index for share in dealt for index in share.indices] == list(range(processes))
    assert sum(share.of(total) for share in dealt) == total
    assert all(abs(share.of(total) - total * share.fraction) < 1 for share in dealt)
    assert dealt[0].client == 0
    assert [each.processes for each in shares.deal(sum(cores), dict(enumerate(cores)))] == cores


def test_percentiles_are_those_of_all_samples(monkeypatch):
    monkeypatch.setenv(pacing.GATE_VARIABLE, "")
    generator = random.Random(1)
    fast = [generator.uniform(0.001, 0.002) for _ in range(9000)]
    slow = [generator.uniform(0.1, 0.2) for _ in range(1000)]

    def report(*parts):
        timings = [pacing.Timings(part, (), len(part) / 1000, 0.5) for part in parts]
        counts = {"served": sum(map(len, parts)), "errors": {"reset": len(parts)}}
        return json.loads(json.dumps(counts | pacing.summary(timings, (50, 95, 99))))

    merged = load_generator.merge([report(fast), report(slow), report([])])
    whole = report(fast, slow, [])
    assert merged.pop("latency_s") == pytest.approx(whole.pop("latency_s"), rel=0.005)
    del whole["histograms"]
    assert merged == whole


@pytest.mark.parametrize(
    ("second", "sending_s", "problem"),
    [
        ((0, 0.01, 10.1), None, ""),
        ((0, 0.01, 12), 10, ""),
        ((0, 0.01, 12), None, "a: .* ended well before"),
        ((0, 0.01, 5), 10, "b: .* ended well before"),
        ((0, 2, 12), 10, "b: .* started well after"),
    ],
)
def test_loads_must_overlap(second, sending_s, problem):
    spans = {"a": gate.Span(0, 0.01, 10), "b": gate.Span(*second)}
    if problem:
        with pytest.raises(HostError, match=problem):
            gate.require_overlap(spans, sending_s)
    else:
        assert gate.require_overlap(spans, sending_s) is None


@pytest.mark.lab
def test_a_client_with_one_core_gets_one_process(trial):
    assert [(each.client.name, each.processes) for each in trial.shares()] == [("a", 1), ("b", 3)]
    assert (trial.client.name, trial.client_cores) == ("a", 1)


@pytest.mark.lab
def test_no_client_starts_before_the_slowest_is_ready(trial, monkeypatch):
    monkeypatch.setattr(gate, "require_overlap", lambda *_: None)
    first, second = trial.clients
    waits = f'true >"${gate.VARIABLE}.ready"; read -r _ <"${gate.VARIABLE}"; date +%s.%N'
    commands = {first: waits, second: f"sleep 0.2; date +%s.%N; {waits}"}
    steps = trial.measure_together("load", commands, 0, waits_itself=True)
    assert (
        steps == merging.steps(trial.steps, "load") == [trial.steps["load"], trial.steps["load@b"]]
    )
    # The lab's hosts have one clock.
    assert float(steps[0].stdout) >= float(steps[1].stdout.split()[0])
    assert list(trial.evidence["overlap"]["load"]) == ["a", "b"]


@pytest.mark.lab
@pytest.mark.parametrize(
    ("first", "second", "problem"),
    [
        ("sleep 600", "exit 3", "b: exit status 3 from `exit 3`"),
        ("sleep 0.5", "true", "did not overlap"),
    ],
)
def test_a_client_that_drops_out_fails_the_trial_at_once(trial, first, second, problem):
    started = time.monotonic()
    with pytest.raises(HostError, match=problem):
        trial.measure_together("load", dict(zip(trial.clients, (first, second), strict=True)), 600)
    assert time.monotonic() - started < 300


@pytest.mark.lab
def test_one_client_leaves_the_record_of_a_plain_measurement(trial):
    (step,) = trial.measure_together("load", {trial.client: "echo sent"}, 1)
    assert (trial.steps["load"], step.command, trial.measuring_s) == (step, "echo sent", 1)
    assert "overlap" not in trial.evidence
