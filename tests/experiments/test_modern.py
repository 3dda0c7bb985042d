import os
import re
import subprocess
import threading
import tty
from dataclasses import replace

import pytest
import yaml

from analysis.run import Run
from experiments.modern.read import SAMPLE_B
from experiments.registry import evaluate
from figures.kit.build import build
from figures.kit.style import Style
from hosts.facts import version_at_least
from tests.support import conda, lab

pytestmark = pytest.mark.lab

GIVEN_B = 200_000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modern")
    blocks = [
        {"algorithm": ["ML-KEM-768", "ml-dsa-65", "x25519", "ed25519"]},
        {"algorithm": ["aes-128-ctr", "aes-128-cmac", "random"], "size": 64},
    ]
    server = {"programs": {"openssl": conda.openssl("3.5")}}
    lab.measure(folder, "modern", blocks, lab.SERVER_ONLY | {"server": server})
    return folder


@pytest.fixture(scope="module")
def trials(folder):
    found = lab.results(folder, "modern")
    return {
        (each.record.factors["algorithm"], each.record.factors["accelerator"]): each
        for each in found
    }


@pytest.mark.parametrize(
    ("algorithm", "operations"),
    [
        ("ml-kem-768", ["keygen", "encapsulate", "decapsulate"]),
        ("ml-dsa-65", ["keygen", "sign", "verify"]),
        ("ed25519", ["sign", "verify"]),
        ("x25519", ["derive"]),
    ],
)
def test_each_operation_is_a_row_with_what_openssl_counted(trials, algorithm, operations):
    trial = trials[algorithm, "none"]
    assert (trial.status, trial.reason) == ("ok", "")
    counted = re.findall(r"\+R\d+:(\d+):.*:([\d.]+)", trial.record.steps["speed"].stderr)
    rates = [int(count) / float(seconds) for count, seconds in counted]
    found = {row.levels["operation"]: row.value for row in evaluate(trial.record).rows}
    assert found == pytest.approx(dict(zip(operations, rates, strict=True)), 1e-4)
    assert trial.record.measuring_s == len(operations)


@pytest.mark.parametrize("algorithm", ["aes-128-ctr", "aes-128-cmac", "random"])
def test_bytes_a_second_are_what_openssl_counted(trials, algorithm):
    trial = trials[algorithm, "none"]
    [(count, seconds)] = re.findall(r"\+R:(\d+):.*:([\d.]+)", trial.record.steps["speed"].stderr)
    assert (trial.status, trial.values) == (
        "ok",
        {"throughput": pytest.approx(int(count) * 64 / float(seconds))},
    )


def test_another_parameter_set_is_not_taken_for_the_one_asked(trials):
    record = trials["ml-kem-768", "none"].record
    assert (
        evaluate(replace(record, factors=record.factors | {"algorithm": "ml-kem-512"})).status
        == "invalid"
    )


def test_without_a_generator_in_the_profile_it_is_unsupported(trials):
    trial = trials["random", "hwrng"]
    assert (trial.status, trial.reason) == (
        "unsupported",
        "its profile has no hardware random generator",
    )


def test_the_figures_show_every_result(folder):
    run = Run(folder / "run")
    build(run, "modern", Style.from_config({}))
    shown = "".join(path.read_text() for path in (run.path / "figures").glob("modern-*.csv"))
    assert (shown.count(",ok,"), shown.count(",unsupported,")) == (
        len(run.summary("modern").query("n > 0")),
        1,
    )


def test_an_older_openssl_names_the_version_needed(tmp_path):
    version = subprocess.run(
        ["openssl", "version"], capture_output=True, text=True, check=True
    ).stdout
    if version_at_least(version, 3, 5):
        pytest.skip("this machine's own OpenSSL has ML-KEM")
    found = lab.measure(
        tmp_path, "modern", {"algorithm": ["ml-kem-768", "ml-dsa-65"]}, lab.SERVER_ONLY
    )
    assert [(each.status, each.record.measuring_s) for each in found] == [("unsupported", 0)] * 2
    assert all(each.reason.startswith("needs OpenSSL 3.5, not ") for each in found)


@pytest.fixture(scope="module")
def generators(tmp_path_factory):
    """`card` has a character device that gives a known number of bytes, and then waits."""
    folder = tmp_path_factory.mktemp("generators")
    ours, theirs = os.openpty()
    tty.setraw(theirs)

    def feed():
        with open(ours, "wb", closefd=False) as stream:
            stream.write(os.urandom(SAMPLE_B + GIVEN_B))

    threading.Thread(target=feed, daemon=True).start()
    devices = {"card": "/run/hwrng", "zeros": "/dev/zero", "absent": "/run/hwrng"}
    (folder / "profiles").mkdir()
    for name, device in devices.items():
        generator = {"device": device, "source": "cat /run/source", "names": ["toy-*"]}
        profile = {"title": name, "run_on_hardware": False, "hardware_random": generator}
        (folder / f"profiles/{name}.yaml").write_text(yaml.safe_dump(profile))
    made = (
        f"touch /run/hwrng; mount --bind {os.ttyname(theirs)} /run/hwrng; echo toy-0 >/run/source"
    )
    with lab.machines(folder / "lab", devices, {"card": made}) as (_, hosts):
        hosts["nics"] = {name: entry | {"profile": name} for name, entry in hosts["nics"].items()}
        found = lab.measure(
            folder, "modern", {"algorithm": "random", "accelerator": "hwrng", "size": 256}, hosts
        )
    os.close(ours)
    os.close(theirs)
    return {each.record.device: each for each in found}


def test_a_generators_rate_is_its_bytes_over_the_time_it_was_read(generators):
    trial = generators["card"]
    assert (trial.status, trial.reason) == ("ok", "")
    step = trial.record.steps["read"]
    assert f"bytes {GIVEN_B}\n" in step.stdout
    assert 0.99 <= GIVEN_B / trial.values["throughput"] <= step.ended - step.started + 0.01


def test_what_is_no_generator_gives_no_number(generators):
    assert (generators["absent"].status, generators["zeros"].status) == ("unsupported", "invalid")
    assert "it has no /run/hwrng" in generators["absent"].reason
    for words in ("one of the kernel's own", "not toy-*", "not random"):
        assert words in generators["zeros"].reason


@pytest.mark.parametrize(
    ("step", "old", "new", "words"),
    [
        ("source-after", "toy-0", "tpm-rng-0", "was 'tpm-rng-0'"),
        ("device", "crw", "-rw", "is a file"),
        ("read", "status 143", "status 1", "ended early"),
        ("read", f"bytes {GIVEN_B}", "bytes 512", "only 2 reads"),
    ],
)
def test_a_read_that_is_in_doubt_is_invalid(generators, step, old, new, words):
    record = generators["card"].record
    changed = replace(record.steps[step], stdout=record.steps[step].stdout.replace(old, new))
    judged = evaluate(replace(record, steps=record.steps | {step: changed}))
    assert judged.status == "invalid"
    assert words in judged.reason
