"""A later launch measures only what is new, and never pools what differs."""

import pytest

from analysis.run import Run
from nicbench.engine import stopping
from store.folder import RunFolder
from tests.support.faults import HASH, each_once, repetitions, stored
from tests.support.lab import LAB, SERVER_ONLY, machines, measure, on

pytestmark = pytest.mark.lab


def test_a_new_level_or_nic_adds_only_its_own_trials(tmp_path):
    (first,) = measure(tmp_path, "speed", HASH, SERVER_ONLY)
    found = measure(tmp_path, "speed", HASH | {"size": ["1 KiB", 64]}, SERVER_ONLY)
    assert [each.record.factors["size"] for each in found] == [1024, 64]
    assert found[0].record == first.record

    measure(tmp_path, "speed", HASH, LAB)
    assert sorted(record.device for record in stored(tmp_path, "speed")) == [
        "nic",
        "server",
        "server",
    ]


@pytest.mark.parametrize(
    ("block", "hosts"),
    [
        (HASH | {"duration_s": 2}, SERVER_ONLY),
        (HASH, SERVER_ONLY | {"server": {"profile": "emulated"}}),
    ],
    ids=["parameter", "fact"],
)
def test_records_made_under_other_conditions_are_kept_but_not_pooled(
    tmp_path, capsys, block, hosts
):
    measure(tmp_path, "speed", HASH | {"repetitions": 2}, SERVER_ONLY)
    measure(tmp_path, "speed", block, hosts)

    assert "parameters have changed" in capsys.readouterr().err
    run = Run(tmp_path / "run")
    assert list(run.trials("speed")["standing"]) == ["superseded", "superseded", "current"]
    assert list(run.summary("speed")["n"]) == [1]


def test_redo_measures_again_and_keeps_the_old_records(tmp_path):
    (old,) = measure(tmp_path, "speed", HASH, SERVER_ONLY)
    (new,) = measure(tmp_path, "speed", HASH, SERVER_ONLY, redo="speed")
    assert new.record.started > old.record.ended
    assert stored(tmp_path, "speed") == [old.record, new.record]


def test_a_program_that_is_missing_is_unsupported_until_it_is_there(tmp_path):
    hidden = {"server": "mount --bind /dev/null /usr/bin/openssl"}
    with machines(tmp_path, nics=(), prepare=hidden) as (lab, hosts):
        for _ in range(2):
            (lacking,) = measure(tmp_path, "speed", HASH, hosts)
        assert (lacking.status, len(stored(tmp_path, "speed"))) == ("unsupported", 1)
        assert "not installed: openssl" in lacking.reason

        on(lab, "server", "umount /usr/bin/openssl")
        measure(tmp_path, "speed", HASH, hosts)
    assert repetitions(tmp_path, "speed") == each_once(["server"], 1)


@pytest.mark.parametrize("separate", [True, False])
def test_devices_measure_side_by_side_only_on_separate_machines(tmp_path, separate):
    own_kernel = (
        "echo other >/run/boot_id; mount --bind /run/boot_id /proc/sys/kernel/random/boot_id"
    )
    with machines(tmp_path, prepare={"nic": own_kernel} if separate else {}) as (_, hosts):
        first, second = measure(tmp_path, "speed", HASH | {"duration_s": 2}, hosts)
    assert (second.record.started < first.record.ended) == separate


def test_adaptive_effort_marks_a_point_that_hits_the_cap(tmp_path):
    cap = stopping.MIN_REPETITIONS + 1
    found = measure(
        tmp_path,
        "speed",
        HASH,
        SERVER_ONLY,
        effort="adaptive",
        precision=1e-9,
        cap=cap,
        control=False,
    )
    assert len(found) == cap
    assert list(Run(tmp_path / "run").summary("speed")["capped"]) == [True]


def test_a_budget_ends_the_run_and_is_not_spent_twice(tmp_path):
    found = measure(tmp_path, "speed", HASH, SERVER_ONLY, budget="6s", control=False)
    assert 1 <= len(found) <= 6
    folder = RunFolder(tmp_path / "run")
    (folder.raw / "launches/speed.001.finish.json").unlink()  # As if it had been killed at the end.
    assert len(measure(tmp_path, "speed", HASH, SERVER_ONLY, budget="6s", control=False)) == len(
        found
    )
