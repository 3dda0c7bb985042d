import math
from dataclasses import replace

import pytest
import yaml

from analysis import verdict_tables
from analysis.assessment import Assessment
from analysis.claims import model, verdicts
from experiments.registry import describe
from store.errors import UserError
from tests.support.runs import MadeUp, around

CLAIM = {
    "id": "x1",
    "statement": "A statement.",
    "quantity": "card/server",
    "experiment": "speed",
    "metric": "throughput",
    "where": {"size": [16, 64]},
    "of": {"placement": "nic"},
    "against": {"placement": "host"},
}
WITHIN = {"tolerance": 0.05, "reason": "Rounding."}


def written(folder, *claims):
    path = folder / "claims.yaml"
    path.write_text(yaml.safe_dump({"study": "s", "citation": "c", "claims": list(claims)}))
    return path


def judged(made, **claim):
    run = made.run()
    studies = model.load([written(made.path, CLAIM | claim)])
    assessment = Assessment(run)
    assessment.claims = verdicts.judge(studies, run, assessment.results, ())
    return verdict_tables.build(assessment, "claims").to_dict("records")


def hashing(folder, card, **manifest):
    """The server does 100 at each size, and the card as given."""
    made = MadeUp(folder, **manifest)
    for size, values in card.items():
        made.add("speed", "server", {"size": size}, throughput=around(100, n=3))
        made.add("speed", "card", {"size": size}, throughput=values)
    return made


BOTH = {16: around(50), 64: around(80)}
ONE = {16: around(50)}
NOISY = {16: around(50), 64: around(95, 0.2)}


@pytest.mark.parametrize(
    ("card", "claim", "expected", "measured"),
    [
        (BOTH, {"below": 1}, "holds", 0.8),
        (BOTH, {"above": 0.6}, "differs", 0.5),
        (BOTH, {"above": 0.6, "take": "max"}, "holds", 0.8),
        (BOTH, {"below": 0.6, "take": "min"}, "holds", 0.5),
        (BOTH, {"below": 1, "margin": 0.3, "reason": "Far."}, "differs", 0.8),
        (BOTH, {"below": 0.78, **WITHIN}, "holds", 0.8),
        (BOTH, {"about": 0.8, **WITHIN}, "differs", 0.5),
        (BOTH, {"about": 0.8, "take": "max", **WITHIN}, "holds", 0.8),
        (BOTH, {"about": 0.5, "take": "max", "compare": "reduction", **WITHIN}, "holds", 0.5),
        (BOTH, {"below": 0, "compare": "increase"}, "holds", -0.2),
        (BOTH, {"below": -10, "compare": "difference", "unit": "B/s"}, "holds", -20),
        (BOTH, {"above": 40, "against": None, "unit": "B/s"}, "holds", 50),
        (NOISY, {"below": 1}, "inconclusive", 0.95),
        # What was not measured could overturn the first two, but not the next three.
        (ONE, {"below": 1}, "inconclusive", 0.5),
        (ONE, {"about": 0.8, "take": "max", **WITHIN}, "inconclusive", 0.5),
        (ONE, {"below": 0.4}, "differs", 0.5),
        (ONE, {"about": 0.3, "take": "max", **WITHIN}, "differs", 0.5),
        (ONE, {"above": 0.4, "take": "max"}, "holds", 0.5),
    ],
)
def test_verdicts(tmp_path, card, claim, expected, measured):
    (row,) = judged(hashing(tmp_path, card), **claim)
    assert (row["verdict"], row["measured"]) == (expected, pytest.approx(measured))
    assert row["low"] < row["measured"] < row["high"]
    assert ("Not measured at 64\u00a0B" in row["note"]) == (card is ONE)


def test_a_single_run_gets_a_verdict_but_no_interval_and_emulation_is_said(tmp_path):
    (row,) = judged(hashing(tmp_path, {16: 50, 64: around(80)}, emulated=True), below=1)
    assert (row["verdict"], row["basis"]) == ("holds", "single run")
    assert math.isnan(row["low"])
    assert "single run" in row["note"]
    assert "nothing about real cards" in row["note"]


def test_each_nic_is_judged_on_its_own_valid_trials(tmp_path):
    made = hashing(tmp_path, BOTH, nics=["card", "dead", "fast"])
    for size in BOTH:
        made.add("speed", "fast", {"size": size}, throughput=around(200))
        made.add("speed", "dead", {"size": size}, {"outcome": "invalid"}, throughput=1)
        made.add("speed", "card", {"size": size, "variant": "side"}, throughput=900)
        made.add("speed", "other", {"size": size}, {"placement": "host"}, throughput=1)
    verdicts = {row["device"]: row["verdict"] for row in judged(made, below=1)}
    assert verdicts == {"card": "holds", "dead": "not measured", "fast": "differs"}


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ({"above": 0.1}, "holds"),
        ({"above": 0.9}, "differs"),
        ({"above": 0.1, "where": {"size": 256}}, "inconclusive"),
    ],
)
def test_every_part_must_hold(tmp_path, second, expected):
    (row,) = judged(hashing(tmp_path, BOTH), parts=[{"below": 1}, second])
    assert (row["verdict"], row["measured"]) == (expected, pytest.approx(0.8))


def test_two_levels_on_one_device(tmp_path):
    made = hashing(tmp_path, BOTH)
    made.add("speed", "card", {"size": 16, "accelerator": "qat"}, throughput=around(150))
    sides = {"of": {"accelerator": {"not": "none"}}, "against": {"accelerator": "none"}}
    (row,) = judged(made, where={"placement": "nic"}, above=2, **sides)
    assert (row["verdict"], row["measured"]) == ("holds", pytest.approx(3))


@pytest.mark.parametrize(("n", "expected"), [(5, "inconclusive"), (20, "holds")])
def test_a_percentile_needs_enough_repetitions(tmp_path, n, expected):
    made = hashing(tmp_path, {16: around(50, 0.1, n)})
    (row,) = judged(made, where={}, against=None, unit="B/s", statistic="p95", above=50)
    assert (row["verdict"], row["measured"]) == (expected, pytest.approx(54.5))
    assert math.isnan(row["low"]) == (n == 5)


@pytest.mark.parametrize(("study", "said"), [("s", True), ("another", False)])
def test_the_note_on_a_studys_own_data_appears_only_there(tmp_path, study, said):
    made = hashing(tmp_path, BOTH, imported={"study": study})
    (row,) = judged(made, above=1, on_own_data="Only wording.")
    assert ("Only wording." in row["note"]) == said


def test_a_companions_claim_is_listed_only_with_its_experiment(tmp_path, monkeypatch):
    companion = replace(describe("speed"), group="companion")
    monkeypatch.setattr(verdicts, "describe", lambda name: companion)
    assert judged(MadeUp(tmp_path / "without"), below=1) == []
    assert len(judged(hashing(tmp_path / "with", ONE), below=1)) == 1


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, "exactly one of"),
        ({"about": 1}, "needs a tolerance"),
        ({"below": 1, "tolerance": 0.1}, "needs its reason"),
        ({"below": 1, "against": None}, "needs its unit"),
        ({"below": 1, "where": {"sise": 16}}, "Did you mean 'size'"),
        ({"below": 1, "where": {"size": "16 B"}}, "are numbers"),
        ({"below": 1, "experiment": "sped"}, "Did you mean 'speed'"),
        ({"below": 1, "of": {}}, "unknown placement"),
        ({"below": 1, "tolerence": 1}, "tolerence"),
        ({"parts": ["x"]}, "list of mappings"),
    ],
)
def test_a_faulty_claim_is_refused_with_its_line(tmp_path, change, words):
    with pytest.raises(UserError, match=rf"claims.yaml, line \d+: .*{words}"):
        model.load([written(tmp_path, CLAIM | change)])


def test_an_id_is_used_once(tmp_path):
    with pytest.raises(UserError, match="claim x1 is in"):
        model.load([written(tmp_path, *[CLAIM | {"below": 1}] * 2)])
