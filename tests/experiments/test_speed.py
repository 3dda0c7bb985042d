from dataclasses import replace

import pytest

from experiments.registry import evaluate
from experiments.tools.openssl import accelerators
from experiments.tools.openssl.read import loaded_modules
from tests.support import conda
from tests.support.lab import LAB, SERVER_ONLY, measure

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
    rows = evaluate(trials["nic", "ecdsap256"].record).rows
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
    judged = evaluate(replace(record, factors=record.factors | label))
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
    assert evaluate(replace(record, **changed)).status == status


def test_a_tool_that_exits_0_with_no_result_is_invalid(tmp_path):
    silent = tmp_path / "openssl"
    silent.write_text("#!/bin/sh\nsleep 1\n")
    silent.chmod(0o755)
    hosts = SERVER_ONLY | {"server": {"programs": {"openssl": str(silent)}}}
    (trial,) = measure(tmp_path, "speed", {"algorithm": "sha256", "size": 16}, hosts)
    assert (trial.status, trial.values) == ("invalid", {})


def test_the_evidence_is_whole_however_slowly_the_host_looks(tmp_path, monkeypatch):
    """The look comes a second after the load would have ended."""
    script = accelerators._shell_functions().replace(
        "list_modules() {", "list_modules() {\n sleep 1"
    )
    monkeypatch.setattr(accelerators, "_shell_functions", lambda: script)
    (trial,) = measure(tmp_path, "speed", {"algorithm": "sha256", "size": 16}, SERVER_ONLY)
    assert (trial.status, trial.reason) == ("ok", "")
    timed_s = float(trial.record.steps["speed"].stderr.split(":")[-1])
    assert 1 <= timed_s < 1.9


@pytest.fixture(scope="module")
def unlike(tmp_path_factory):
    """OpenSSL 3.5 on the card, and 1.1.1 on the server."""
    blocks = [
        {"algorithm": "SM4-CTR", "operation": "decrypt", "size": 64},
        {"algorithm": ["id-aes192-gcm", "blake2b512", "hmac-sha256", "sha257"], "size": 64},
        {"algorithm": ["x448", "secp256r1mlkem768", "ed449", "id-aes192-ccm"]},
    ]
    hosts = LAB | {
        "server": {"programs": {"openssl": conda.openssl("1.1.1")}},
        "nics": {"nic": {"profile": "emulated", "programs": {"openssl": conda.openssl("3.5")}}},
    }
    found = measure(tmp_path_factory.mktemp("unlike"), "speed", blocks, hosts)
    return {(each.record.device, each.record.factors["algorithm"]): each for each in found}


def operations(trial):
    asked = trial.record.factors["operation"]
    return [row.levels.get("operation", asked) for row in evaluate(trial.record).rows]


@pytest.mark.parametrize(
    ("algorithm", "devices", "timed"),
    [
        ("sm4-ctr", ["server", "nic"], ["decrypt"]),
        ("id-aes192-gcm", ["server", "nic"], ["encrypt"]),
        ("blake2b512", ["server", "nic"], ["hash"]),
        ("x448", ["server", "nic"], ["derive"]),
        ("hmac-sha256", ["nic"], ["authenticate"]),
        ("secp256r1mlkem768", ["nic"], ["keygen", "encapsulate", "decapsulate"]),
    ],
)
def test_whatever_a_host_offers_is_measured_there(unlike, algorithm, devices, timed):
    for device in ("server", "nic"):
        trial = unlike[device, algorithm]
        wanted = ("ok", timed) if device in devices else ("unsupported", [])
        assert (trial.status, operations(trial)) == wanted, trial.reason


@pytest.mark.parametrize(
    ("algorithm", "words"),
    [
        ("sha257", "Did you mean 'sha256'?"),
        ("ed449", "Did you mean 'ed448'?"),
        ("id-aes192-ccm", "takes a size"),
    ],
)
def test_a_slip_is_named(unlike, algorithm, words):
    for device in ("server", "nic"):
        assert unlike[device, algorithm].status == "unsupported"
        assert words in unlike[device, algorithm].reason


def test_the_emulated_card_is_slow_with_a_new_openssl(tmp_path):
    named = {"programs": {"openssl": conda.openssl("3.5")}}
    unmasked = {"environment": {"OPENSSL_ia32cap": "~0:~0", "OPENSSL_armcap": "0xfd"}}
    card = {"profile": "emulated"} | named
    hosts = LAB | {"server": named, "nics": {"nic": card, "undone": card | unmasked}}
    point = {"algorithm": "aes-256-gcm", "size": "16k"}
    found = {each.record.device: each for each in measure(tmp_path, "speed", point, hosts)}

    def per_cpu_tick(trial):
        return trial.values["throughput"] / int(loaded_modules(trial.record)["ticks"][0])

    assert (found["server"].status, found["nic"].status) == ("ok", "ok")
    assert per_cpu_tick(found["nic"]) < per_cpu_tick(found["server"]) / 3
    assert found["undone"].status == "invalid"
    assert "still saw the CPU's crypto instructions" in found["undone"].reason
