"""Runs, inventories, profiles and sweeps of the release open, and give the tables that they gave."""

import json
import shutil

import pytest

from experiments.reading import WORKERS
from nicbench.engine import request
from nicbench.engine.planner import Planner
from tests.format_1 import pinned
from tests.format_1.pinned import HERE
from tests.support.lab import ROOT
from tests.support.workflow import planned

pytestmark = pytest.mark.slow


@pytest.fixture
def study(tmp_path):
    shutil.copytree(HERE / "study", tmp_path / "study")
    shutil.unpack_archive(pinned.STORED["study"], tmp_path / "study/run", filter="data")
    return tmp_path / "study"


@pytest.mark.parametrize("name", [*pinned.STORED, *pinned.IMPORTED])
def test_every_number_status_and_verdict_is_as_pinned(name, tmp_path, request):
    shared = request.getfixturevalue("shared") if name in pinned.IMPORTED else None
    found = pinned.digests(pinned.build(name, tmp_path / "run", shared))
    expected = json.loads(pinned.DIGESTS.read_text())[name]
    assert len(expected) > 100
    # A later release may add columns.
    assert {column: found.get(column) for column in expected} == expected


def measured(jobs):
    return {job for job in jobs if job.startswith("measure_")}


def test_its_inventory_profile_and_sweeps_leave_nothing_to_measure_in_its_run(study):
    targets, config = ("all", "companions", "openvpn"), [f"testbed={study}"]
    assert measured(planned(study / "run", *targets, config=config)) == set()
    (study / "sweeps/vpn.yaml").write_text("smoke: {repetitions: 2}")
    assert measured(planned(study / "run", *targets, config=config)) == {"measure_vpn"}


@pytest.mark.parametrize("name", ["speed", "vpn", "radius", "https", "capacity"])
def test_a_released_run_keeps_every_trial_and_has_only_whole_devices_left(name, tmp_path):
    run = ROOT / "data/example-run"
    if name == "capacity":
        shutil.unpack_archive(pinned.STORED["capacity"], run := tmp_path / "run", filter="data")
    planner = Planner(request.parse({"effort": "quick", "results": run}), [name])
    plan, history = planner.plan(name), planner.ledger.history(planner.next_launch(name))
    left, done = [], 0
    for treatment in (each for site in plan.sites for each in plan.treatments(site)):
        assert not plan.resume(treatment, history, facts={})
        done += len(treatment.done)
        left += [] if treatment.done else [treatment.levels]
    records = planner.ledger.current_records(name)
    assert done == sum(record.factors.get("variant") != "step" for record in records)
    for levels in left:
        cores = max(levels.get(factor) or 1 for factor in WORKERS)
        assert cores > 1 or levels["workload"] == "saturating"
