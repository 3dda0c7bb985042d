"""What is left to measure, worked out with no host."""

from dataclasses import replace

import pytest
import yaml

from figures.kit.style import SETTINGS
from nicbench import ROOT
from nicbench.engine import request
from nicbench.engine.planner import Planner
from store.errors import UserError
from store.records import Finish

BOTH = ["speed", "https"]


@pytest.fixture
def planner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda asked=BOTH, **config: Planner(request.parse({"results": "run"} | config), asked)


def launch(planner, name, *, finish=True, left=0):
    planner.folder.write_manifest(planner.manifest([name]))
    started = sum(len(planner.folder.launches(each)) for each in BOTH)
    made = replace(planner.next_launch(name), started=started)
    planner.folder.add_launch(made)
    if finish:
        planner.folder.add_finish(Finish(name, made.number, started, left))
    return made


def test_only_unfinished_or_failed_experiments_are_pending(planner):
    assert planner().pending() == BOTH
    launch(planner(), "speed")
    launch(planner(), "https", finish=False)
    assert planner().pending() == ["https"]
    launch(planner(), "https", left=1)
    assert planner().pending() == ["https"]
    launch(planner(), "https")
    assert planner().pending() == []


def test_targets_that_measure_nothing_ignore_redo(planner):
    assert planner(asked=[], redo="speed").pending() == []


def test_a_redo_that_was_cut_off_goes_on_and_a_finished_one_starts_anew(planner):
    for name in BOTH:
        launch(planner(), name)
    first = planner(redo="speed, https")
    assert launch(first, "speed").series == 2
    assert launch(first, "https", finish=False).series == 2

    again = planner(redo="speed,https")
    assert again.pending() == ["https"]
    assert launch(again, "https").series == 2
    assert [planner(redo="speed,https").next_launch(name).series for name in BOTH] == [3, 3]


def test_a_folder_keeps_its_effort_and_seed_unless_told_otherwise(planner):
    first = planner(effort="paper")
    launch(first, "speed")
    assert (planner().request.effort, planner().request.seed) == ("paper", first.request.seed)
    assert planner(asked=["speed"]).pending() == []


def test_a_folder_keeps_its_margin_and_control_unless_told_otherwise(planner):
    launch(planner(margin=1.5, control=True), "speed")
    assert (planner().request.margin, planner().request.control) == (1.5, True)
    told = planner(margin=1.25, control=False).request
    assert (told.margin, told.control) == (1.25, False)


def test_a_request_with_its_defaults_filled_in_names_the_same_run(planner):
    launch(planner(results="results/lab-quick", effort="paper"), "speed")
    first = planner(results=None)
    again = Planner(first.request, BOTH)
    assert (again.folder.path, again.request) == (first.folder.path, first.request)


def test_the_shipped_config_file_holds_the_defaults(planner):
    shipped = yaml.safe_load((ROOT / "config/config.yaml").read_text())
    given = Planner(request.parse(shipped | {"seed": 1}, SETTINGS))
    assert given.request.model_dump() == planner(results=None, seed=1).request.model_dump()


def test_another_testbed_is_not_mixed_into_a_folder(planner, tmp_path):
    (tmp_path / "rack.yaml").write_text("server: {ssh: server.example}")
    launch(planner(testbed="rack"), "speed")
    with pytest.raises(UserError, match="holds a run of the testbed 'rack'"):
        planner().pending()


def test_the_default_folder_is_named_after_testbed_and_effort(planner):
    assert str(planner(results=None).folder.path) == "results/lab-quick"
    assert str(planner(results=None, budget="30m").folder.path) == "results/lab-adaptive"


def test_the_estimate_of_paper_effort_follows_the_protocol(planner):
    trials, seconds = planner(effort="paper", control=False).estimate("https")
    assert trials == 2 * 2 * 2 * 5 * 10
    assert 1 <= seconds / (trials * 180) < 1.01


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"efort": "quick"}, "Did you mean 'effort'"),
        ({"effort": "qick"}, "Did you mean 'quick'"),
        ({"redo": "vnp"}, "Did you mean 'vpn'"),
        ({"testbed": "lba"}, "unknown testbed 'lba'"),
        ({"budget": "soon"}, "write it like 10, 10s, 30m or 2h"),
        ({"precision": 2}, "write it like 2% or 0.02"),
    ],
)
def test_a_bad_setting_is_refused_with_the_fix(planner, config, words):
    with pytest.raises(UserError, match=words):
        planner(**config).pending()
