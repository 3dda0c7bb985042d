"""The wheel, installed apart from this clone, as a stranger would use it."""

import csv
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from tests.support.lab import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel):
    """It borrows this environment's libraries, by a path that leaves out the editable clone."""
    home = wheel.parent / "an environment"
    venv.create(home)
    install = [sys.executable, "-m", "pip", "--python", home / "bin/python", "install", "--no-deps"]
    subprocess.run([*install, wheel], check=True, capture_output=True)
    (packages,) = home.glob("lib/python*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return home


def nicbench(installed, folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        [installed / "bin/nicbench", *arguments],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_it_holds_the_whole_tree_under_one_name(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {name.split("/")[0] for name in names if ".dist-info/" not in name} == {"nicbench"}
    folders = [
        "analysis",
        "data",
        "experiments",
        "figures",
        "hosts",
        "paper",
        "parsers",
        "store",
        "workflow",
    ]
    tracked = subprocess.check_output(["git", "ls-files", *folders], cwd=ROOT, text=True)
    assert {f"nicbench/tree/{name}" for name in tracked.splitlines()} <= names


@pytest.mark.lab
def test_an_edited_study_runs_to_the_paper_and_writes_nothing_into_the_package(installed, tmp_path):
    before = files(installed)
    nicbench(installed, tmp_path, "init", "my study")
    study = tmp_path / "my study"
    with (study / "sweeps/speed.yaml").open("a") as sweep:
        sweep.write("quick: {repetitions: 1, points: [{algorithm: sha512, size: 2 KiB}]}\n")

    assert "Trials: 2 ok" in nicbench(installed, study, "run", "speed", "paper", "report")

    (results,) = (study / "results").iterdir()
    with (results / "tables/speed.csv").open() as table:
        assert {(row["algorithm"], row["size"]) for row in csv.DictReader(table)} == {
            ("sha512", "2048")
        }
    assert (results / "paper/paper.pdf").read_bytes().startswith(b"%PDF")
    assert files(installed) == before
