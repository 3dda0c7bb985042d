"""A user's own sweeps, and the study folder that `nicbench init` writes."""

import re

import pytest

from experiments.registry import descriptions
from nicbench.engine import sweep
from nicbench.readiness import scaffold, study_folder
from store.errors import UserError
from tests.support import hosts, lab


def points(folder, text, experiment="speed", effort="quick"):
    (folder / f"{experiment}.yaml").write_text(text)
    return sweep.load(experiment, effort, folder, study_folder.load_inventory("lab"))


def levels(found, *factors):
    return {tuple(point.factors[name] for name in factors) for point in found}


def test_durations_and_repetitions_change_and_the_points_stay(tmp_path):
    found = points(tmp_path, "paper: {repetitions: 2, duration_s: 1m}", effort="paper")
    assert [p.factors for p in found] == [p.factors for p in sweep.load("speed", "paper")]
    assert {(p.repetitions, p.parameters["duration_s"]) for p in found} == {(2, 60)}
    assert sweep.load("speed", "quick", tmp_path) == sweep.load("speed", "quick")


def test_a_setting_left_empty_changes_nothing(tmp_path):
    assert points(tmp_path, "quick:\n  duration_s:\n  points:\npaper:") == sweep.load(
        "speed", "quick"
    )


def test_sizes_however_written_are_one_point(tmp_path):
    found = points(tmp_path, "quick:\n  algorithm: sha256\n  size: [1k, 1 KiB, 1024, 1kB, 1.5K]")
    assert [it.factors["size"] for it in found if it.factors["processes"] == 1] == [1024, 1536]


def test_a_level_goes_into_the_blocks_that_it_fits(tmp_path):
    text = "paper: {algorithm: [sha256, RSA2048, aes-256-gcm], size: 4k}"
    found = points(tmp_path, text, effort="paper")
    assert {
        (*levels([p], "algorithm", "operation", "size").pop(), p.parameters["duration_s"])
        for p in found
        if p.factors["processes"] == 1
    } == {
        ("aes-256-gcm", "encrypt", 4096, 3),
        ("aes-256-gcm", "decrypt", 4096, 3),
        ("sha256", "hash", 4096, 3),
        ("rsa2048", "sign", None, 10),
    }


def test_blocks_that_a_change_makes_meet_keep_the_longer_trial(tmp_path):
    shipped = [p for p in sweep.load("https", "quick") if p.factors["size"] == 10 << 20]
    found = points(
        tmp_path, "quick: {size: 10m, tls: 1.3, handshake: resumed, workers: 1}", "https"
    )
    assert [p.parameters for p in found] == [shipped[0].parameters]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("quik:\n  repetitions: 2", 1, "Did you mean 'quick'?"),
        ("repetitions: 2", 1, "Settings go under an effort"),
        ("quick:\n  repetition: 2", 2, "Did you mean 'repetitions'?"),
        ("quick:\n  algorithm:\n  - sha256\n  - aes-256-gmc", 4, "Did you mean 'aes-256-gcm'?"),
        ("quick:\n  accelerator: pka", 2, "unknown accelerator 'pka'"),
        ("quick:\n  operation: [encrypt, sign]", 2, "has no operation sign"),
        ("quick:\n  like: papr", 2, "Did you mean 'paper'?"),
        ("quick: {like: paper}\npaper: {like: quick}", 2, "goes in a circle"),
        ("quick:\n  size: 1 parsec", 2, "write it like 1024, 1k or 1 KiB"),
        ("quick:\n  size: []", 2, "the list is empty"),
        ("quick:\n  size: [1,024]", 2, "is 1,024 one number or two?"),
        ("quick:\n  size: [16, 8,192]", 2, "is 8,192 one number or two?"),
        ("quick:\n  size: 1k\n  size: 2k", 3, "duplicate key 'size'"),
        ("quick:\n  repetitions: 0", 2, "greater than or equal to 1"),
        ("quick:\n  repetitions: [1, 2]", 2, "give one number"),
        ("quick:\n  duration_s: 0.5", 2, "a valid integer"),
        ("quick:\n  duration_s: [1, 2]", 2, "a point can have only one"),
        ("quick:\n  points:\n  - {algorithm: sha256}", 3, "sha256 takes a size"),
        ("quick:\n  duration_s: 24h\n  repetitions: 1000", 3, "days a device; the limit is 30"),
        (f"quick:\n  size: &n {list(range(1, 1001))}\n  processes: *n", 2, "the limit is 5,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, text, line, words):
    with pytest.raises(UserError) as refusal:
        points(tmp_path, text)
    assert str(refusal.value).startswith(f"{tmp_path / 'speed.yaml'}, line {line}: ")
    assert words in str(refusal.value)


def test_no_file_is_passed_over_for_its_name(tmp_path):
    (tmp_path / "._speed.yaml").write_bytes(b"\0\5\26\7")
    (tmp_path / "Speed.yaml.txt").write_bytes("quick:\r\n  repetitions: 7\r\n".encode("utf-16"))
    assert {point.repetitions for point in sweep.load("speed", "quick", tmp_path)} == {7}
    (tmp_path / "sped.yml").touch()
    with pytest.raises(UserError, match="Did you mean 'speed'"):
        sweep.load("speed", "quick", tmp_path)


@pytest.mark.slow
def test_init_changes_nothing_until_it_is_edited_and_overwrites_nothing(tmp_path):
    assert all(written for _, written in scaffold.write(tmp_path))
    assert (
        study_folder.load_inventory(str(tmp_path)).file == study_folder.load_inventory("lab").file
    )
    for name in descriptions():
        assert sweep.load(name, "quick", tmp_path / "sweeps") == sweep.load(name, "quick")

    for path in tmp_path.rglob("*.yaml"):
        without_lab = re.sub(r"(?m)^(lab|nics|  nic):.*", "", path.read_text())
        path.write_text(re.sub(r"(?m)^#(?=\w|  )", "", without_lab))
    edited = {path: path.read_text() for path in tmp_path.rglob("*.yaml")}
    assert study_folder.load_inventory(str(tmp_path)).hosts["bf2"].entry.via == "server"
    for name in descriptions():
        assert {point.repetitions for point in sweep.load(name, "quick", tmp_path / "sweeps")} == {
            5
        }

    assert not any(written for _, written in scaffold.write(tmp_path))
    assert edited == {path: path.read_text() for path in edited}


@pytest.mark.lab
def test_a_new_study_folder_works_at_once(tmp_path):
    assert lab.nicbench(tmp_path, "init", "my study").returncode == 0
    report = hosts.Report(lab.nicbench(tmp_path / "my study", "doctor", "--experiments", "speed"))
    assert (report.status, report.column()) == (
        0,
        {"client": "-", "server": "ready", "nic": "ready"},
    )
