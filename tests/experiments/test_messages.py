"""`messages` on the lab, with the real programs."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from experiments.messages import programs
from experiments.registry import evaluate
from experiments.trial import secret
from tests.support import c_programs, lab, messages_reference

pytestmark = pytest.mark.lab

SHORT = {"size": 64, "duration_s": 0.2, "warmup_s": 0.01}
AES = {"primitive": "auth_test+dec", "algorithm": "aes-256-gcm", "workload": "latency", **SHORT}
FORWARD = {"primitive": "forward", "workload": "latency", **SHORT}
needs_aes = pytest.mark.skipif(" aes " not in Path("/proc/cpuinfo").read_text(), reason="no AES")


@pytest.fixture(scope="module")
def prebuilt(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    return {each.name: str(c_programs.build(each, folder, "-O0")) for each in programs.PROGRAMS}


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    blocks = [
        AES | {"acceleration": ["none", "aes-instructions"]},
        FORWARD | {"workload": "saturation", "size": [1464, 1473]},
        FORWARD | {"workload": "offered", "rate": 100},
    ]
    return lab.measure(tmp_path_factory.mktemp("lab"), "messages", blocks)


def having(trials, **factors):
    found = [each for each in trials if factors.items() <= each.record.factors.items()]
    assert found
    return found


@needs_aes
def test_the_acceleration_is_what_ran_and_the_emulated_nic_claims_none(trials):
    found = {
        (each.record.device, each.record.factors["acceleration"]): (each.status, each.reason)
        for each in having(trials, workload="latency")
    }
    assert found == {
        ("server", "none"): ("ok", ""),
        ("server", "aes-instructions"): ("ok", ""),
        ("nic", "none"): ("ok", ""),
        ("nic", "aes-instructions"): ("unsupported", "its profile hides the AES instructions"),
    }


def test_latency_is_split(trials):
    for each in having(trials, workload="latency", acceleration="none"):
        parts = [each.values["compute_time"], each.values["other_time"]]
        assert min(parts) > 0
        assert sum(parts) == pytest.approx(each.values["latency_mean"])


def test_saturation_is_either_shown_or_marked(trials):
    for each in having(trials, size=1464):
        assert (each.status, each.values["served_rate"] > 0) == ("ok", True)
        assert ("saturation_rate" in each.values) != bool(each.values["unsaturated"])


def test_an_offered_load_is_sent_in_full(trials):
    for each in having(trials, workload="offered"):
        load = json.loads(each.record.steps["load"].stdout)
        assert (load["send_delay"]["count"], load["wrong"]) == (20, 0)
        assert each.status == "ok" or "generator fell behind" in each.reason


def test_a_message_is_never_fragmented(trials):
    assert {(each.status, each.reason) for each in having(trials, size=1473)} == {
        ("unsupported", "a message of 1473 B does not fit the path's MTU")
    }


def test_the_key_is_in_no_command_or_record(trials):
    everything = repr([each.record for each in trials])
    assert secret("messages-key-1") not in everything
    assert "<messages-key" not in everything
    assert re.search(r"key=/\S+/messages/key", everything)


@needs_aes
def test_prebuilt_programs_need_no_compiler_and_hosts_that_cannot_build_say_why(tmp_path, prebuilt):
    broken = {"C_INCLUDE_PATH": str(tmp_path)}
    (tmp_path / "openssl").mkdir()
    (tmp_path / "openssl/evp.h").write_text("#error no headers here\n")
    named = {"programs": prebuilt, "environment": broken}
    nics = {
        "bare": {"environment": broken},
        "other": {"programs": {"messages-responder": "/bin/true"}},
        # A mask that no profile declares.
        "masked": named | {"environment": {"OPENSSL_ia32cap": "0", "OPENSSL_armcap": "0"}},
    }
    hosts = {"lab": True, "client": named, "server": named, "nics": nics}
    point = AES | {"acceleration": "aes-instructions"}
    found = {each.record.device: each for each in lab.measure(tmp_path, "messages", point, hosts)}
    assert {name: each.status for name, each in found.items()} == {
        "server": "ok",
        "bare": "unsupported",
        "other": "failed",
        "masked": "invalid",
    }
    assert re.search(
        "no headers here.*libssl-dev.*programs.messages-responder", found["bare"].reason
    )
    assert "AES instructions were not used" in found["masked"].reason


def test_an_external_responder_is_measured_with_no_ssh(tmp_path, prebuilt):
    (tmp_path / "right").write_text("ab" * 32)
    (tmp_path / "wrong").write_text("cd" * 32)
    with lab.machines(tmp_path, nics=("fpga", "rekeyed", "keyless")) as (machines, hosts):
        for name, key in (("fpga", "right"), ("rekeyed", "wrong"), ("keyless", None)):
            address, log = hosts["nics"][name]["address"], tmp_path / f"{name}.log"
            responder = shlex.join([sys.executable, messages_reference.__file__])
            lab.on(
                machines,
                name,
                f"{responder} {address} 4000 {tmp_path}/right "
                f"</dev/null >{log} 2>&1 & until [ -s {log} ]; do sleep 0.05; done",
            )
            options = {"max_size": 256} | ({"key_file": str(tmp_path / key)} if key else {})
            hosts["nics"][name] = {"external": True, "address": address}
            hosts["nics"][name] |= {"ports": {"messages": 4000}, "options": {"messages": options}}
        del hosts["server"]
        hosts["client"]["programs"] = prebuilt
        trials = lab.measure(tmp_path, "messages", AES | {"size": [64, 512]}, hosts)
    small = {each.record.device: each for each in having(trials, size=64, acceleration="external")}
    assert {name: each.status for name, each in small.items()} == {
        "fpga": "ok",
        "rekeyed": "invalid",
        "keyless": "unsupported",
    }
    assert small["fpga"].values["latency_mean"] > 0
    assert {gap.status for gap in evaluate(small["fpga"].record).gaps} == {"unsupported"}
    assert "options.messages.key_file" in small["keyless"].reason
    assert all("up to 256 B" in each.reason for each in having(trials, size=512))
