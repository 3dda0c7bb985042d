"""What version 0.1.0 stored is read in today's form, and is copied in the form that it had."""

import shutil
from dataclasses import replace

import pytest

from analysis import bundle
from experiments.registry import describe
from store import files
from store.conditions import Conditions
from store.folder import RunFolder
from store.ledger import Ledger
from store.records import format_levels
from store.upgrade import was_measured_under
from tests.support.lab import ROOT

OLD = RunFolder(ROOT / "data/example-run")


def test_a_record_is_read_with_the_factors_that_its_experiment_has_gained():
    record = next(OLD.records("https"))
    stored = files.read(OLD.raw / f"{record.trial}.json")
    assert record.factors.keys() == describe("https").factors.keys() > stored["factors"].keys()
    assert record.factors["connections"] == stored["parameters"]["connections"] == 4
    assert "connections" not in record.parameters
    assert record.evidence["latencies"] == "wrk-filled"
    assert record.label == format_levels(stored["factors"])


@pytest.mark.parametrize("experiment", ["speed", "vpn", "radius", "https"])
def test_a_copy_has_the_name_and_the_content_of_the_stored_file(tmp_path, experiment):
    record = next(OLD.records(experiment))
    RunFolder(tmp_path).add(record)
    stored, copy = (files.read(raw / f"{record.trial}.json") for raw in (OLD.raw, tmp_path / "raw"))
    assert {key: copy[key] for key in stored} == stored


def test_a_changed_copy_keeps_its_changes(tmp_path):
    record = next(OLD.records("https"))
    changed = replace(record, device="other", factors={**record.factors, "threads": 8})
    RunFolder(tmp_path).add(changed)
    copy = next(RunFolder(tmp_path).records("https"))
    assert (copy.device, copy.factors, copy.trial) == ("other", changed.factors, changed.trial)


def test_a_fact_that_was_not_gathered_then_changes_no_conditions():
    record = next(OLD.records("https"))
    then = {host: OLD.facts(name) for host, name in record.facts.items()}

    def holds(parameters=record.parameters, **changes):
        now = {host: facts | changes for host, facts in then.items()}
        return was_measured_under(Conditions(parameters, now, dict.fromkeys(now)), record, then)

    assert holds()
    assert holds(newly_gathered=True)
    assert not holds(kernel="another")
    assert not holds({**record.parameters, "duration_s": 99})


def test_an_unfinished_run_gets_an_estimate_of_its_planned_trials(tmp_path):
    folder = RunFolder(tmp_path)
    folder.write_manifest(OLD.manifest())
    start = "launches/vpn.001.start.json"
    files.write(folder.raw / start, files.read(OLD.raw / start))
    folder.add(next(OLD.records("vpn")))
    vpn = Ledger(folder).progress()["vpn"]
    assert (vpn.done, vpn.planned, vpn.exact, vpn.ended) == (1, 24, False, False)


@pytest.mark.slow
def test_a_bundle_keeps_the_names_and_the_capped_points_of_older_records(tmp_path):
    folder = RunFolder(tmp_path / "run")
    folder.write_manifest(OLD.manifest())
    shutil.copytree(OLD.raw / "facts", folder.raw / "facts")
    record, (launch,) = next(OLD.records("https")), OLD.launches("https")
    capped = {record.name.point: "cap"}
    folder.add(record)
    folder.add_launch(launch)
    folder.add_finish(replace(OLD.finish(launch), records=1, capped=capped))

    bundle.make(folder.path, tmp_path / "run.tar.gz")
    shutil.unpack_archive(tmp_path / "run.tar.gz", tmp_path / "unpacked", filter="data")
    (copy,) = map(RunFolder, (tmp_path / "unpacked").iterdir())
    assert (copy.names("https"), copy.finish(launch).capped) == (OLD.names("https")[:1], capped)
