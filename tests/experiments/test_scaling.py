import shutil
import subprocess
from dataclasses import replace

import pytest
import yaml

from experiments.registry import evaluate
from experiments.scaling.measure import EXPERIMENT, Settings, process_counts
from hosts.config import inventory
from nicbench.engine import sweep
from store.errors import UserError
from tests.support import hosts, lab

GCM = {"algorithm": "aes-256-gcm", "size": "16k"}
BOTH = {"instructions": ["native", "masked"]}


def wrapped(folder, script):
    """A server whose openssl is this script around $real."""
    path = folder / "openssl"
    path.write_text(f"#!/bin/sh\nreal={shutil.which('openssl')}\n{script}\n")
    path.chmod(0o755)
    return lab.SERVER_ONLY | {"server": {"programs": {"openssl": str(path)}}}


def with_step(record, name, **changes):
    return replace(record, steps=record.steps | {name: replace(record.steps[name], **changes)})


@pytest.mark.parametrize(
    ("cores", "counts"), [(1, [1]), (2, [1, 2]), (10, [1, 2, 4, 8, 10]), (16, [1, 2, 4, 8, 16])]
)
def test_the_cores_double_and_end_with_all(cores, counts):
    assert process_counts(cores) == counts


def test_only_accelerators_get_jobs_and_only_once(tmp_path):
    lab.write_study(tmp_path, {}, {"lab": True, "nics": {"card": {"profile": "octeon-10"}}})
    card = inventory.load(str(tmp_path)).hosts["card"]

    def points(**settings):
        found = EXPERIMENT.expand(Settings(duration_s=1, **GCM, **settings), card, {"cores": 3})
        return [(each.accelerator, each.async_jobs, each.processes) for each in found]

    software = [("none", None, count) for count in (1, 2, 3)]
    hardware = [("cpt", jobs, count) for jobs in (0, 1, 8, 26) for count in (1, 2, 3)]
    assert points(instructions="native") == software + hardware
    assert points(instructions="masked") == software
    assert points(async_jobs=5, processes=2) == [("none", None, 2), ("cpt", 5, 2)]


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ({"algorithm": "rsa2048", "instructions": "masked"}, "is for AES"),
        ({"algorithm": "rsa2048", "accelerator": "none", "async_jobs": 8}, "needs an accelerator"),
        (
            {"algorithm": "rsa2048", "processes": 0},
            "processes: give `all` or a whole number from 1",
        ),
        (
            {"algorithm": "rsa2048", "async_jobs": "many"},
            "async_jobs: give `all` or a whole number from 0",
        ),
    ],
)
def test_a_point_that_makes_no_sense_is_refused(tmp_path, block, words):
    lab.write_study(tmp_path, {"scaling": block})
    with pytest.raises(UserError, match=words):
        sweep.load("scaling", "smoke", tmp_path / "sweeps")


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    found = lab.measure(
        tmp_path_factory.mktemp("scaling"), "scaling", GCM | BOTH | {"processes": 2}
    )
    return {(each.record.device, each.record.factors["instructions"]): each for each in found}


@pytest.mark.lab
def test_the_emulated_nic_runs_only_masked(trials):
    assert {key: (each.status, each.reason) for key, each in trials.items()} == {
        ("server", "native"): ("ok", ""),
        ("server", "masked"): ("ok", ""),
        ("nic", "masked"): ("ok", ""),
        ("nic", "native"): ("unsupported", "its profile hides the CPU's AES instructions"),
    }


@pytest.mark.lab
def test_the_proof_is_taken_in_the_trials_own_environment(trials):
    for level in ("native", "masked"):
        steps = trials["server", level].record.steps
        masked = {"OPENSSL_ia32cap" in steps[name].command for name in ("cpuinfo", "speed")}
        assert masked == {level == "masked"}


@pytest.mark.lab
def test_the_rate_is_the_sum_of_what_each_process_counted(trials):
    trial = trials["server", "native"]
    lines = [
        each.split(":") for each in trial.record.steps["speed"].stderr.split() if each[:3] == "+R:"
    ]
    total = sum(int(count) * 16384 / float(seconds) for _, count, _, seconds in lines)
    assert (len(lines), trial.record.measuring_s) == (2, 1)
    assert trial.values["throughput"] == pytest.approx(total, 1e-4)


@pytest.mark.lab
@pytest.mark.parametrize(
    ("said", "true_of"),
    [
        # Debian's OpenSSL 3.0.22 for arm64, under QEMU, without the mask and with it.
        ("OPENSSL_armcap=0xfd", ["native"]),
        ("OPENSSL_armcap=0x1 env:0x1", ["masked"]),
        # AES, but no PMULL.
        ("OPENSSL_armcap=0x5 env:0x5", []),
        ("OPENSSL_ia32cap=0xfffa3203078bfffd:0x40069c219c07ab", ["native"]),
        (
            "OPENSSL_ia32cap=0xfdfa3201078bfffd:0x40069c019c07ab env:~0x200000200000000:~0x20000000",
            ["masked"],
        ),
        # OpenSSL 3.5 with VAES and VPCLMULQDQ left on, and with them off.
        ("OPENSSL_ia32cap=0xfdfa32014f8bffff:0x00415f5ed1bf27eb:0x0:0x0:0x0", []),
        ("OPENSSL_ia32cap=0xfdfa32014f8bffff:0x0041595ed1bf27eb:0x0:0x0:0x0", ["masked"]),
        ("N/A", []),
    ],
)
def test_a_level_counts_only_if_openssl_confirms_it(trials, said, true_of):
    records = {
        level: with_step(trials["server", level].record, "cpuinfo", stdout=f"CPUINFO: {said}\n")
        for level in ("native", "masked")
    }
    assert [
        level for level, record in records.items() if evaluate(record).status == "ok"
    ] == true_of


@pytest.mark.lab
def test_processes_that_ran_in_turn_are_no_capacity(trials):
    record = trials["server", "native"].record
    begun, _, first, second = record.steps["speed"].stderr.splitlines(keepends=True)
    judged = evaluate(with_step(record, "speed", stderr=begun + first + begun + second))
    assert (judged.status, judged.reason) == (
        "invalid",
        "only 1 of 2 processes had begun when one finished",
    )


@pytest.mark.lab
def test_a_process_that_dies_voids_the_trial(tmp_path):
    script = """[ "$1" = speed ] || exec $real "$@"
$real "$@" &
until read -r first second </proc/$!/task/$!/children; [ "$second" ]; do sleep 0.01; done
kill -KILL "$second"; wait $!"""
    [trial] = lab.measure(tmp_path, "scaling", GCM | {"processes": 2}, wrapped(tmp_path, script))
    assert (trial.status, trial.values) == ("invalid", {})
    assert "Child terminated" in trial.reason or "a process died" in trial.reason


@pytest.mark.lab
@pytest.mark.parametrize(("deaf", "status"), [(False, "ok"), (True, "invalid")])
def test_an_openssl_that_does_not_say_is_judged_by_the_masks_effect(tmp_path, deaf, status):
    script = "unset OPENSSL_ia32cap OPENSSL_armcap\n" * deaf + '[ "$2" != -c ] && exec $real "$@"'
    point = GCM | {"instructions": "masked", "processes": 1}
    [trial] = lab.measure(tmp_path, "scaling", point, wrapped(tmp_path, script))
    assert trial.status == status
    assert ("unproven" in trial.reason) == deaf


@pytest.mark.lab
def test_a_pinned_device_has_only_those_cores(tmp_path):
    pinned = lab.SERVER_ONLY | {"server": {"cpus": "0"}}
    found = lab.measure(tmp_path, "scaling", GCM | {"processes": ["all", 2]}, pinned)
    assert {each.record.factors["processes"]: each.status for each in found} == {
        1: "ok",
        2: "unsupported",
    }


@pytest.mark.lab
def test_an_engine_runs_with_jobs_in_each_process(tmp_path):
    hosts.require("gcc")
    source = lab.ROOT / "tests/support/toy_accelerator.c"
    build = [
        "gcc",
        "-shared",
        "-fPIC",
        "-DAS_ENGINE",
        source,
        "-o",
        tmp_path / "toy.so",
        "-lcrypto",
    ]
    subprocess.run(build, check=True)
    device = tmp_path / "device"
    device.touch()
    toy = {
        **{"engine": "toy", "algorithms": ["rsa*"], "evidence": {"counter": f"wc -c <{device}"}},
        "environment": {"OPENSSL_ENGINES": str(tmp_path), "TOY_DEVICE": str(device)},
    }
    (tmp_path / "profiles").mkdir()
    card = {"title": "Toy", "run_on_hardware": False, "accelerators": {"toy": toy}}
    (tmp_path / "profiles/toy.yaml").write_text(yaml.safe_dump(card))
    point = {"algorithm": "rsa2048", "accelerator": "toy", "async_jobs": 4, "processes": 2}

    [trial] = lab.measure(
        tmp_path, "scaling", point, lab.SERVER_ONLY | {"server": {"profile": "toy"}}
    )

    assert (trial.status, trial.reason) == ("ok", "")
    step = trial.record.steps["speed"]
    assert "-multi 2 -async_jobs 4 -engine toy" in step.command
    signed = sum(int(line.split(":")[1]) for line in step.stderr.split() if line.startswith("+R1:"))
    assert 0 < signed <= device.stat().st_size
