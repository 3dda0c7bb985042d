"""Kernel ESP, which the machine that runs the tests may not have."""

import json
import re
from dataclasses import replace

import pytest

from experiments.registry import evaluate
from tests.support import faults, lab, tunnels

pytestmark = pytest.mark.lab
OFFLOADED = "src a dst b\n\tcrypto offload parameters: dev p0 dir {}\n"


@pytest.fixture(scope="module")
def trials(studied):
    found = lab.results(studied("esp"), "vpn")
    found = [each for each in found if each.record.factors["tunnels"] == 1]
    return {
        tuple(each.record.factors[name] for name in ("cipher", "offload")): each for each in found
    }


@pytest.mark.parametrize("cipher", ["aes-256-cbc", "aes-256-gcm", "chacha20-poly1305"])
def test_kernel_esp_carries_each_cipher(trials, cipher):
    trial = trials[cipher, "none"]
    assert (trial.status, trial.reason, trial.labels) == ("ok", "", {"esp": "kernel"})
    assert trial.values["throughput"] > 0
    assert "encap=yes" not in trial.record.steps["client-sa"].stdout
    assert "libipsec" not in trial.record.steps["device-charon"].stdout


def test_several_tunnels_must_all_be_offloaded(studied):
    found = lab.results(studied("esp"), "vpn")
    (trial,) = [each for each in found if each.record.factors["tunnels"] == 3]
    assert (trial.status, trial.reason, trial.labels) == ("ok", "", {"esp": "kernel"})
    in_part = "".join(map(OFFLOADED.format, ["in", "out", "in", "out", "in", "?"]))
    record = tunnels.spoilt(trial.record, "device-xfrm", r"(?s)\A.*", in_part)
    judged = evaluate(replace(record, factors=record.factors | {"offload": "crypto"}))
    assert "crypto in, crypto for 2 of 3 out, not crypto" in judged.reason


def test_the_kernels_driver_is_shown_to_be_software(trials):
    record = trials["aes-256-gcm", "none"].record
    assert [row.warning for row in evaluate(record).rows if row.check == "software"] == []
    taken = tunnels.spoilt(
        record, "device-xfrm", r"(driver +: seqiv).*", r"\1(rfc4106-gcm-aes-chcr)"
    )
    assert "an accelerator's driver, rfc4106-gcm-aes-chcr" in evaluate(taken).reason


def test_plaintext_is_proven_there_too(trials):
    trial = trials["plaintext", "none"]
    assert (trial.status, trial.labels) == ("ok", {"esp": "none"})


def test_no_key_reaches_a_record(trials):
    assert "src 198.18." in trials["aes-256-gcm", "none"].record.steps["device-xfrm"].stdout
    for trial in trials.values():
        assert not re.search(r"[0-9a-f]{32}", repr((trial.record.steps, trial.record.evidence)))


def test_offload_that_the_interface_lacks_does_not_fall_back_to_software(trials):
    assert [point for point in trials if point[1] != "none"] == [("aes-256-gcm", "crypto")]
    trial = trials["aes-256-gcm", "crypto"]
    assert trial.status == "unsupported"
    assert "did not take the SAs with hw_offload" in trial.reason


def test_an_offloaded_trial_leaves_no_module_to_speed_up_software(studied):
    assert (studied("esp") / "module-seen").exists()
    assert not (studied("esp") / "module-left").exists()


def test_the_replay_windows_drops_are_recorded_at_both_ends(trials):
    steps = trials["aes-256-gcm", "none"].record.steps
    for name in ("client-xfrm", "device-xfrm"):
        assert len(re.findall(r"replay-window \d+ replay \d+ failed", steps[name].stdout)) == 2


@pytest.mark.parametrize(
    ("asked", "states", "counts", "reason"),
    [
        ("crypto", ["in", "out"], ("1", "9"), ""),
        ("packet", ["in mode packet", "out mode packet"], ("1", "9"), ""),
        (
            "packet",
            ["in mode crypto", "out mode crypto"],
            ("1", "9"),
            "crypto in, crypto out, not packet",
        ),
        ("crypto", ["out", "?"], ("1", "9"), "none in, crypto out, not crypto"),
        ("crypto", ["in", "out"], ("9", "9"), "did not grow"),
        ("crypto", ["in", "out"], ("", ""), "did not print one number"),
        ("none", ["in", "out"], ("1", "9"), "not none"),
        ("none", [], ("1", "9"), "does not hold the two SAs"),
    ],
)
def test_evidence_of_offload(trials, asked, states, counts, reason):
    """No card is at hand, so the lines that one would add are written into a real record."""
    record = trials["aes-256-gcm", "none"].record
    said = {
        "device-xfrm": "".join(map(OFFLOADED.format, states)),
        **dict(zip(("offload-before", "offload-after"), counts, strict=True)),
    }
    steps = {name: replace(record.steps["device-xfrm"], stdout=text) for name, text in said.items()}
    factors = record.factors | {"offload": asked}
    judged = evaluate(replace(record, factors=factors, steps=record.steps | steps))
    assert judged.status == ("invalid" if reason else "ok")
    assert reason in judged.reason


def test_a_killed_charon_leaves_nothing_and_takes_nothing_of_others(studied):
    before, after = json.loads((studied("esp") / "network.json").read_text())
    assert before["client"].count("reqid 1 ") == 2
    assert after == before
    (crashed,) = [each for each in faults.stored(studied("esp"), "vpn") if each.outcome == "failed"]
    assert "client-charon died" in crashed.reason
    assert "initiate completed successfully" in crashed.steps["initiate"].stdout


def test_all_this_ran_under_debians_apparmor_profiles(trials):
    assert "unshare --mount" in trials["aes-256-gcm", "none"].record.steps["device-charon"].command
