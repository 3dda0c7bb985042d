from dataclasses import replace

import pytest

from experiments.registry import judge
from tests.support.lab import SERVER_ONLY, measure

pytestmark = pytest.mark.lab


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    blocks = [
        {"algorithm": "aes-256-gcm", "operation": "decrypt", "size": "16k"},
        {"algorithm": "ecdsap256"},
        {"algorithm": "sha256", "size": 64, "processes": 2},
    ]
    found = measure(tmp_path_factory.mktemp("speed"), "speed", blocks)
    return {(each.record.device, each.record.factors["algorithm"]): each for each in found}


def test_every_kind_of_trial_is_valid_in_both_placements(trials):
    assert [(each.status, each.reason) for each in trials.values()] == [("ok", "")] * 6


def test_the_rate_is_what_openssl_counted(trials):
    trial = trials["server", "aes-256-gcm"]
    (line,) = [each for each in trial.record.steps["speed"].stderr.split() if each[:3] == "+R:"]
    _, count, _, seconds = line.split(":")
    assert trial.values["throughput"] == pytest.approx(int(count) * 16384 / float(seconds), 1e-4)
    assert "-decrypt" in trial.record.steps["speed"].command


def test_a_signature_trial_gives_both_operations(trials):
    rows = judge(trials["nic", "ecdsap256"].record).rows
    assert [(row.levels["operation"], row.unit) for row in rows] == [
        ("sign", "op/s"),
        ("verify", "op/s"),
    ]


def test_only_the_emulated_nic_is_masked(trials):
    commands = {
        device: trials[device, "sha256"].record.steps["speed"].command
        for device in ("nic", "server")
    }
    assert [device for device, command in commands.items() if "OPENSSL_ia32cap" in command] == [
        "nic"
    ]


@pytest.mark.parametrize(
    ("algorithm", "label", "words"),
    [
        ("aes-256-gcm", {"algorithm": "aes-256-cbc"}, "not of the algorithm and size"),
        ("aes-256-gcm", {"size": 16}, "not of the algorithm and size"),
        ("sha256", {"size": 16}, "not of the algorithm and size"),
        ("sha256", {"processes": 3}, "2 of 3 processes"),
    ],
)
def test_output_that_is_not_what_the_label_says_is_invalid(trials, algorithm, label, words):
    record = trials["server", algorithm].record
    judged = judge(replace(record, factors=record.factors | label))
    assert judged.status == "invalid"
    assert words in judged.reason


@pytest.mark.parametrize(
    ("operation", "cause", "status"),
    [
        ("decrypt", "tag not set", "ok"),
        ("decrypt", "cipher failed", "invalid"),
        ("encrypt", "tag not set", "invalid"),
    ],
)
def test_only_the_lack_of_a_tag_after_decrypting_is_forgiven(trials, operation, cause, status):
    record = trials["server", "aes-256-gcm"].record
    # As OpenSSL 4.0.1 says it.
    said = (
        "Error finalizing cipher loop\n4007B9D5877F0000:error:1C800077:Provider routines:"
        f"chacha20_poly1305_final:{cause}:providers/implementations/ciphers/cipher_chacha20_poly1305.c:333:\n"
    )
    step = replace(record.steps["speed"], stderr=record.steps["speed"].stderr + said)
    changed = {
        "steps": record.steps | {"speed": step},
        "factors": record.factors | {"operation": operation},
    }
    assert judge(replace(record, **changed)).status == status


def test_a_tool_that_exits_0_with_no_result_is_invalid(tmp_path):
    silent = tmp_path / "openssl"
    silent.write_text("#!/bin/sh\nsleep 1\n")
    silent.chmod(0o755)
    hosts = SERVER_ONLY | {"server": {"programs": {"openssl": str(silent)}}}
    (trial,) = measure(tmp_path, "speed", {"algorithm": "sha256", "size": 16}, hosts)
    assert (trial.status, trial.values) == ("invalid", {})
