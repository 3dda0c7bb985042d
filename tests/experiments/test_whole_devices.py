"""The points that measure a whole device with HTTPS and RADIUS. Nothing here reaches a host."""

import pytest

from analysis import pairing
from analysis.loading import load_results
from figures.kit.build import items_of
from figures.kit.points import select
from figures.kit.style import Style
from nicbench.engine import request
from nicbench.engine.planner import Planner
from tests.support.runs import MadeUp, around


def points(folder, experiment, effort, cores, client_cores=7, sweep=""):
    """Return the levels and parameters of each point that the server would get."""
    (folder / "sweeps").mkdir(exist_ok=True)
    (folder / "inventory.yaml").write_text("lab: true\n")
    if sweep:
        (folder / "sweeps" / f"{experiment}.yaml").write_text(sweep)
    settings = {"testbed": folder, "effort": effort, "results": folder / "run", "control": False}
    plan = Planner(request.parse(settings), [experiment]).plan(experiment)
    treatments = plan.treatments(plan.sites[0], {"cores": cores, "client_cores": client_cores})
    return [each.point.factors | each.point.parameters for each in treatments]


@pytest.mark.parametrize(("effort", "count"), [("quick", 12), ("adaptive", 20), ("paper", 20)])
def test_https_adds_two_points_unless_they_are_the_studys(tmp_path, effort, count):
    study = points(tmp_path, "https", effort, cores=1)
    assert len(study) == count
    assert {(each["workers"], each["threads"]) for each in study} == {(1, 1)}

    larger = points(tmp_path, "https", effort, cores=16)
    assert larger[:count] == study
    added = [(each["handshake"], each["size"]) for each in larger[count:]]
    assert added == [("full", 1024), ("resumed", 1024**2)]
    for each in larger[count:]:
        assert (each["workers"], each["threads"], each["connections"]) == (16, 7, 483)
        assert each["duration_s"] >= 5


def test_a_users_workers_replace_those_of_every_point(tmp_path):
    found = points(tmp_path, "https", "quick", cores=16, sweep="quick: {workers: [1, 2]}")
    assert sorted(each["workers"] for each in found) == [1] * 12 + [2] * 12
    assert {(each["connections"], each["threads"]) for each in found} == {(4, 1)}


@pytest.mark.parametrize("effort", ["quick", "adaptive", "paper"])
@pytest.mark.parametrize(("cores", "threading"), [(1, ["single"]), (8, ["single", "multi"])])
def test_radius_is_saturated_with_each_threading_that_the_cores_allow(
    tmp_path, effort, cores, threading
):
    found = points(tmp_path, "radius", effort, cores)
    assert [each["threading"] for each in found if each["workload"] == "saturating"] == threading
    assert {each["threading"] for each in found if each["workload"] != "saturating"} == {"single"}


def test_whole_devices_are_paired_and_stay_out_of_the_studys_figures(tmp_path):
    made = MadeUp(tmp_path)
    page = {"tls": "1.3", "handshake": "resumed", "size": 1024**2, "accelerator": "none"}
    for device, workers, connections, threads, rate in [
        ("server", 1, 4, 1, 900),
        ("server", 32, 994, 7, 3000),
        ("card", 1, 4, 1, 200),
        ("card", 8, 224, 7, 1400),
    ]:
        levels = page | {"workers": workers, "connections": connections, "threads": threads}
        time_s = around(connections / rate)
        made.add("https", device, levels, request_rate=around(rate), request_time=time_s)
    run = made.run()

    best = {
        pair.ours[0].metric: [side[0].levels["workers"] for side in (pair.ours, pair.theirs)]
        for pair in pairing.at_best_settings(load_results(run, "https"))
    }
    assert best == {"request_rate": [8, 32], "request_time": [1, 1]}

    items = {item.name: item for item in items_of(run, "https", Style())}
    drawn = {
        name: sorted(each.levels["workers"] for each in select(run, "https", items[name].panels[0]))
        for name in ("fig6c-https-throughput", "https-whole-device")
    }
    assert drawn == {"fig6c-https-throughput": [1, 1], "https-whole-device": [1, 1, 8, 32]}
    assert not [name for name in items if name == "https-workers" or "-more-" in name]
