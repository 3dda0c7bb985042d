"""Runs, inventories, profiles and sweeps of the release open, and give the tables that they gave."""

import csv
import json
import shutil
import tarfile
from fnmatch import fnmatch
from pathlib import Path

import pytest
import yaml

from analysis.run import Run
from analysis.verdicts import judgement
from store.records import digest
from tests.support import authors
from tests.support.lab import ROOT
from tests.support.workflow import planned

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent


def unpack(name, folder):
    with tarfile.open(HERE / name) as archive:
        archive.extractall(folder, filter="data")


def build(raw, folder):
    (folder / "raw").symlink_to(raw)
    run = Run(folder)
    for name in run.experiments:
        run.write_tables(name)
    judgement.write(Run(folder, stored=True))
    return folder / "tables"


def columns_of(path):
    with path.open(newline="") as file:
        return next(csv.reader(file))


def corrections(table):
    entries = [
        e for path in HERE.glob("corrected/*.yaml") for e in yaml.safe_load(path.read_text())
    ]
    assert all(entry["why"] for entry in entries)
    return [e for e in entries if any(fnmatch(table, pattern) for pattern in e["tables"])]


def kept(table, columns):
    corrected = {name for entry in corrections(table) for name in entry.get("columns", ())}
    return [name for name in columns if name not in corrected]


def rows(path, columns):
    """Without what has been corrected since."""
    left_out = [entry["rows"] for entry in corrections(path.name) if "rows" in entry]
    columns = kept(path.name, columns)
    with path.open(newline="") as file:
        return sorted(
            [row[name] for name in columns]
            for row in csv.DictReader(file)
            if not any(all(fnmatch(row[n], at) for n, at in each.items()) for each in left_out)
        )


@pytest.fixture
def study(tmp_path):
    shutil.copytree(HERE / "study", tmp_path / "study")
    unpack("study-run.tar.gz", tmp_path / "study/run")
    return tmp_path / "study"


def assert_same(released, built):
    """A later release may add columns."""
    tables = sorted(released.glob("*.csv"))
    assert len(tables) > 10
    for old in tables:
        columns = columns_of(old)
        assert set(columns) <= set(columns_of(built / old.name))
        assert rows(built / old.name, columns) == rows(old, columns), old.name


def test_the_example_run_gives_the_same_tables(tmp_path):
    unpack("example-tables.tar.gz", tmp_path / "released")
    assert_same(tmp_path / "released/tables", build(ROOT / "data/example-run/raw", tmp_path))


def test_a_run_of_every_experiment_gives_the_same_tables(study, tmp_path):
    assert_same(study / "run/tables", build(study / "run/raw", tmp_path))


def test_the_authors_logs_give_the_same_tables(shared, tmp_path, tmp_path_factory):
    built = build(authors.imported(shared, tmp_path_factory) / "raw", tmp_path)
    for name, old in json.loads((HERE / "authors-tables.json").read_text()).items():
        found = {column: digest(rows(built / name, [column])) for column in kept(name, old)}
        assert found == {column: old[column] for column in found}, name


def measured(jobs):
    return {job for job in jobs if job.startswith("measure_")}


def test_its_inventory_profile_and_sweeps_leave_nothing_to_measure_in_its_run(study):
    targets, config = ("all", "companions", "openvpn"), [f"testbed={study}"]
    assert measured(planned(study / "run", *targets, config=config)) == set()
    (study / "sweeps/vpn.yaml").write_text("smoke: {repetitions: 2}")
    assert measured(planned(study / "run", *targets, config=config)) == {"measure_vpn"}


def test_the_example_run_leaves_nothing_to_measure():
    jobs = planned(ROOT / "data/example-run", "all", config=["effort=quick"])
    assert "tables_speed" in jobs
    assert measured(jobs) == set()
