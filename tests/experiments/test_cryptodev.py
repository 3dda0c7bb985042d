"""DPDK's OpenSSL driver on the lab, also as a stand-in for a card's."""

import re
from dataclasses import replace

import pytest
import yaml

from analysis.run import Run
from experiments.registry import evaluate
from experiments.tools.dpdk import run as dpdk
from experiments.tools.dpdk.transforms import TRANSFORMS
from figures.kit.build import build
from figures.kit.style import Style
from nicbench.engine import sweep
from store.errors import UserError
from tests.support import hosts, lab, tunnels

pytestmark = pytest.mark.lab

OPTIONS = "# Crypto Performance Application Options:\n"
BRIEF = {"size": 1504, "burst": 8, "duration_s": 0.05}
GCM = BRIEF | {"algorithm": "aes-256-gcm"}
DRIVERS = {
    "stand-in": {
        "driver": "crypto_openssl",
        "arguments": ["--vdev", "crypto_openssl", "--no-huge"],
    },
    # Its worker has a thread of its own, so operations wait in a queue, as they do for a card.
    "queued": {
        "driver": "crypto_scheduler",
        "arguments": [
            *("--no-huge", "--vdev", "crypto_openssl,name=worker"),
            *("--vdev", "crypto_scheduler,worker=worker,mode=multi-core,corelist=2"),
        ],
    },
    "mlx5": {"driver": "crypto_mlx5", "arguments": ["--no-huge"]},
    "unbound": {"driver": "crypto_cn10k", "pci": ["177d:a0f3"]},
    "absent": {"driver": "crypto_none", "software": True},
}
#: Gives the scheduler's worker a third logical core, on the main one's CPU.
THIRD_CORE = """case "$*" in *crypto_scheduler*)
    main=${2%%,*}; lcores="$2,2@${main#0@}"; shift 2; set -- --lcores "$lcores" "$@"
esac"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    hosts.require(dpdk.PERF.name)
    folder = tmp_path_factory.mktemp("cryptodev")
    (folder / "profiles").mkdir()
    drivers = {name: driver | {"root": False} for name, driver in DRIVERS.items()}
    (folder / "profiles/own.yaml").write_text(
        yaml.safe_dump({"like": "generic", "cryptodevs": drivers})
    )
    others = ["aes-128-cbc", "aes-256-ctr", "hmac-sha1", "hmac-sha512"]
    blocks = [GCM, BRIEF | {"algorithm": others, "accelerator": "none", "size": "16k"}]
    server = {"profile": "own"} | tunnels.wrapper(folder, dpdk.PERF.name, THIRD_CORE)
    lab.measure(folder, "cryptodev", blocks, lab.LAB | {"server": server})
    return folder


def trial(study, accelerator="none"):
    wanted = {"algorithm": "aes-256-gcm", "accelerator": accelerator}
    return next(
        each
        for each in lab.results(study, "cryptodev")
        if each.record.device == "server" and wanted.items() <= each.record.factors.items()
    )


def test_software_is_right_and_labelled_in_both_placements(study):
    found = [
        each
        for each in lab.results(study, "cryptodev")
        if each.record.factors["accelerator"] == "none"
    ]
    assert [(each.status, each.reason, each.labels) for each in found] == [
        ("ok", "", {"driver": "crypto_openssl (software)"})
    ] * 10
    values = trial(study).values
    assert values["throughput"] == pytest.approx(values["operation_rate"] * 1504 * 8)
    assert 0 < values["latency_min"] <= values["latency_mean"] <= values["latency_max"]
    build(Run(study / "run"), "cryptodev", Style())
    assert (study / "run/figures/cryptodev-aes-256-gcm-latency.pdf").stat().st_size


def test_latency_is_of_single_bursts_that_find_the_queue_empty(study):
    queued = trial(study, "queued")
    assert (queued.status, queued.reason) == ("ok", "")
    printed = queued.record.steps["latency"].stdout
    assert re.findall(r"Number of bursts: (\d+)", printed) == ["1"] * 32
    means_us = [float(each) for each in re.findall(r"time \[us\]\s+\d+\s+(\S+)", printed)]
    assert queued.values["latency_mean"] == pytest.approx(sum(means_us[1:]) / 31e6)


@pytest.mark.parametrize(("driver", "stands"), [("crypto_openssl", True), ("crypto_qat", False)])
def test_a_long_latency_test_stands_only_for_a_driver_with_no_queue(study, driver, stands):
    record = trial(study).record
    long_test = (lab.ROOT / "tests/parsers/fixtures/dpdk/22.11-latency.txt").read_text()
    long_test = long_test.replace("size: 64", "size: 1504").replace("size: 32", "size: 8")
    outputs = {
        "latency": long_test.replace("# Device", f"{OPTIONS}# cryptodev type: {driver}\n# Device"),
        "throughput": record.steps["throughput"].stdout.replace("crypto_openssl", driver),
    }
    steps = {name: replace(record.steps[name], stdout=text) for name, text in outputs.items()}
    operations = record.evidence["operations"] | {"latency": 1000}
    evidence = record.evidence | {"driver": driver, "operations": operations}
    judged = evaluate(replace(record, steps=record.steps | steps, evidence=evidence))
    values = {row.metric: row.value for row in judged.rows}
    assert (judged.status, "throughput" in values) == ("ok", True)
    assert values.get("latency_mean") == (pytest.approx(27.046e-6) if stands else None)
    assert any("queue full" in gap.reason for gap in judged.gaps) != stands


def test_mlx5_is_asked_for_by_the_name_of_its_bus_driver(study):
    assert "--devtype mlx5_pci" in trial(study, "mlx5").record.steps["verify"].command


def test_a_shared_core_is_a_caveat(study):
    record = trial(study).record
    judged = evaluate(replace(record, evidence=record.evidence | {"cpus": {"siblings": True}}))
    assert {row.check for row in judged.rows} == {"cpu-choice"}


def test_only_hardware_has_a_grade(study):
    proofs = {
        name: {row.proof for row in evaluate(trial(study, name).record).rows}
        for name in ("none", "stand-in")
    }
    assert proofs == {"none": {""}, "stand-in": {"counted"}}
    assert "--no-pci" in trial(study, "stand-in").record.steps["throughput"].command


@pytest.mark.parametrize(
    ("name", "words"), [("unbound", "nicbench binds none"), ("absent", "No crypto devices")]
)
def test_a_driver_that_is_not_ready_is_unsupported(study, name, words):
    assert trial(study, name).status == "unsupported"
    assert words in trial(study, name).reason


@pytest.mark.parametrize(
    ("step", "old", "new", "reason"),
    [
        ("verify", r"0\n$", "3\n", "3 of 512 operations failed"),
        ("throughput", r"0( +0 +\d+\.)", r"7\1", "the driver refused operations"),
        ("throughput", "type: crypto_openssl", "type: crypto_null", "not of the driver"),
        ("latency", "Burst size: 8", "Burst size: 9", "not of the driver, size and burst"),
        ("latency", r"(dequeued\s+)\d+", r"\g<1>17", "17 of"),
    ],
)
def test_each_check_can_fail(study, step, old, new, reason):
    record = trial(study).record
    spoilt = replace(record.steps[step], stdout=re.sub(old, new, record.steps[step].stdout))
    judged = evaluate(replace(record, steps=record.steps | {step: spoilt}))
    assert judged.status == "invalid"
    assert reason in judged.reason


def test_a_driver_with_wrong_results_is_not_timed(tmp_path, monkeypatch):
    hosts.require(dpdk.PERF.name)
    right = TRANSFORMS["aes-256-gcm"]
    wrong = replace(right, answer=lambda plaintext: right.answer(plaintext) | {"digest": bytes(16)})
    monkeypatch.setitem(TRANSFORMS, "aes-256-gcm", wrong)
    (found,) = lab.measure(tmp_path, "cryptodev", GCM, lab.SERVER_ONLY)
    assert (found.status, found.reason) == (
        "invalid",
        "512 of 512 operations failed or gave a wrong result",
    )
    assert "throughput" not in found.record.steps


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"algorithm": "aes-256-gmc"}, "Did you mean 'aes-256-gcm'"),
        ({"algorithm": "aes-128-cbc", "size": 100}, "multiple of 16"),
    ],
)
def test_a_point_that_makes_no_sense_is_refused(tmp_path, change, words):
    lab.write_study(tmp_path, {"cryptodev": GCM | change})
    with pytest.raises(UserError, match=words):
        sweep.load("cryptodev", "smoke", tmp_path / "sweeps")
