"""Which records count after the inventory, the sweep or the experiment changes, and after a redo."""

import pytest

from analysis.run import Run
from hosts.errors import HostError
from nicbench.engine.loop import MAX_ATTEMPTS
from store.errors import UserError
from store.folder import RunFolder
from tests.support.hostless import Bench, failing

WHOLE = {("server", 16): [8000], ("server", 64): [8000], ("zeta", 16): [1700], ("zeta", 64): [1700]}


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def points(begun):
    return sorted((device, point.size) for device, point in begun)


def standings(bench):
    return Run(bench.results).trials("toy")["standing"].value_counts().to_dict()


def test_a_series_never_holds_two_devices(bench):
    bench.run()
    bench.hosts(zeta="generic")
    bench.sweep(size=16)
    assert points(bench.run()) == [("zeta", 16)]
    assert bench.table() == {("server", 16): [8000], ("server", 64): [8000], ("zeta", 16): [8000]}


def test_a_changed_device_leaves_the_other_experiments_tables_too(bench):
    bench.define("other")
    bench.run("other")
    bench.hosts(zeta="generic")
    bench.run()
    assert bench.table("other") == {("server", 16): [8000]}
    assert points(bench.run("other")) == [("zeta", 16)]


def test_a_former_nic_is_marked_and_comes_back(bench):
    bench.run()
    bench.hosts(eta="emulated")
    bench.run()
    assert {n for n, it in Run(bench.results).manifest.devices.items() if it.retired} == {"zeta"}
    bench.hosts(zeta="emulated")
    assert bench.run() == []
    assert not Run(bench.results).manifest.devices["zeta"].retired


def test_a_redo_with_a_failure_keeps_the_old_result_and_then_measures_only_that_trial(bench):
    bench.run()
    bench.run(
        redo="toy", before=failing(lambda device, point: (device, point.size) == ("zeta", 64))
    )
    assert bench.table() == WHOLE
    assert "failed" in set(Run(bench.results).tidy("toy")["status"])
    assert points(bench.run(redo="toy")) == [("zeta", 64)]
    assert standings(bench)["current"] == 4
    assert len(bench.run(redo="toy")) == 4


def test_a_redo_of_a_narrower_sweep_leaves_the_other_points_alone(bench):
    bench.run()
    bench.sweep(size=16)
    assert points(bench.run(redo="toy")) == [("server", 16), ("zeta", 16)]
    assert (bench.table(), standings(bench)) == (WHOLE, {"current": 4, "redone": 2})
    bench.sweep(size=[16, 64])
    assert bench.run() == []


def test_a_redo_replaces_a_point_only_when_it_has_all_its_repetitions(bench):
    bench.sweep(size=16, repetitions=3)
    bench.run()
    bench.run(redo="toy", kill_after=4)
    assert standings(bench) == {"current": 6, "waiting": 4}
    assert len(bench.run(redo="toy")) == 2
    assert standings(bench) == {"current": 6, "redone": 6}


@pytest.mark.parametrize(
    ("only", "expected"),
    [
        ("size=16", [("server", 16), ("zeta", 16)]),
        ("device=zeta,size=16,size=1k", [("zeta", 16), ("zeta", 1024)]),
        (" placement = host, size=1 KiB ", [("server", 1024)]),
    ],
)
def test_only_narrows_a_run_and_a_redo(bench, only, expected):
    bench.sweep(size=[16, 64, 1024])
    assert points(bench.run(only=only)) == expected
    assert bench.planner(only=only).pending() == []
    assert len(bench.run()) == 6 - len(expected)
    assert points(bench.run(only=only, redo="toy")) == expected
    assert len(bench.table()) == 6
    assert bench.planner().pending() == []


@pytest.mark.parametrize(
    ("only", "words"),
    [
        ("size=17", "unknown size '17'.*Choices: 16, 64"),
        ("sise=16", "Did you mean 'size'"),
        ("device=zeta,placement=host", "no point has all.*device: server, zeta"),
        ("size", "write it like size=1k"),
    ],
)
def test_a_filter_that_matches_nothing_lists_the_levels(bench, only, words):
    with pytest.raises(UserError, match=words):
        bench.run(only=only)


def test_new_factors_orphan_no_record_and_measure_nothing_again(bench):
    bench.run()
    names = set(Run(bench.results).tidy("toy")["trial"])
    bench.define(
        more='{"window": int, "mode": str}',
        earlier={"window": None, "mode": "old"},
        field='mode: str = "old"',
    )
    assert bench.planner().pending() == []
    bench.sweep(size=[16, 64], window=[4, 8], repetitions=2)
    assert len(bench.run()) == 12
    tidy = Run(bench.results).tidy("toy")
    old = tidy[tidy["trial"].isin(names)]
    assert (len(old), set(old["window"]), set(old["mode"])) == (4, {4}, {"old"})
    assert set(Run(bench.results).summary("toy")["n"]) == {2}
    bench.sweep(size=[16, 64], window=4, repetitions=3)
    assert len(bench.run()) == 4


def test_a_run_gives_up_on_the_points_that_one_cause_touches(bench):
    bench.sweep(size=list(range(1, 21)), repetitions=2)
    begun = bench.run(before=failing(lambda device, _: device == "zeta"))
    assert sum(device == "zeta" for device, _ in begun) == MAX_ATTEMPTS + 2
    assert any("Skipping 20 points of toy with device=zeta" in line for line in bench.said)
    assert {device for device, _ in bench.table()} == {"server"}
    assert set(Run(bench.results).tidy("toy").query("device == 'zeta'")["size"]) == {*range(1, 21)}
    assert len(bench.run()) == 40


def test_it_does_not_give_up_where_other_trials_work(bench):
    bench.sweep(size=list(range(1, 21)))
    seen = []

    def unlucky(device, point):
        seen.append(point.size)
        if len(set(seen)) > 2 and point.size % 2:
            raise HostError("unlucky", host=device)

    bench.run(before=unlucky)
    assert {size for _, size in bench.table()} >= {*range(2, 21, 2)}


def test_the_control_is_on_in_new_folders_of_the_larger_efforts_alone(bench, tmp_path):
    bench.run()
    assert not bench.planner(effort="paper").request.control
    assert bench.planner(effort="paper", results=tmp_path / "new").request.control
    assert points(bench.run(control=True)) == [("server", 16), ("server", 64)]
    assert bench.planner().pending() == []
    assert list(Run(bench.results).tidy("toy")["variant"]).count("control") == 2


def test_a_sweep_may_ask_for_the_gateway(bench):
    bench.sweep(size=16, placements=["host", "split"])
    bench.run()
    assert {r.placement for r in RunFolder(bench.results).records("toy")} == {"host", "split"}
    bench.sweep(size=16, placements="splt")
    with pytest.raises(UserError, match=r"toy\.yaml, line \d+: .*Did you mean 'split'"):
        bench.run()


@pytest.mark.parametrize(
    ("text", "warns"), [(b"", True), (b"\xef\xbb\xbf\r\n", True), (b"# a\n", False)]
)
def test_an_empty_sweep_file_is_named(bench, capsys, text, warns):
    (bench.folder / "sweeps/toy.yaml").write_bytes(text)
    bench.planner().pending()
    assert ("toy.yaml is empty" in capsys.readouterr().err) == warns
