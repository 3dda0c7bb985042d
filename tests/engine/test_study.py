"""What is left to measure, worked out with no host."""

from dataclasses import replace

import pytest
import yaml

from figures.kit.style import SETTINGS
from nicbench import ROOT
from nicbench.engine import request
from nicbench.engine.study import Study
from store.errors import UserError
from store.records import Finish

BOTH = ["speed", "https"]


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda asked=BOTH, **config: Study(request.parse({"results": "run"} | config), asked)


def launch(study, name, *, finish=True, left=0):
    study.folder.write_manifest(study.manifest([name]))
    started = sum(len(study.folder.launches(each)) for each in BOTH)
    made = replace(study.next_launch(name), started=started)
    study.folder.add_launch(made)
    if finish:
        study.folder.add_finish(Finish(name, made.number, started, left))
    return made


def test_only_unfinished_or_failed_experiments_are_pending(study):
    assert study().pending() == BOTH
    launch(study(), "speed")
    launch(study(), "https", finish=False)
    assert study().pending() == ["https"]
    launch(study(), "https", left=1)
    assert study().pending() == ["https"]
    launch(study(), "https")
    assert study().pending() == []


def test_targets_that_measure_nothing_ignore_redo(study):
    assert study(asked=[], redo="speed").pending() == []


def test_a_redo_that_was_cut_off_goes_on_and_a_finished_one_starts_anew(study):
    for name in BOTH:
        launch(study(), name)
    first = study(redo="speed, https")
    assert launch(first, "speed").series == 2
    assert launch(first, "https", finish=False).series == 2

    again = study(redo="speed,https")
    assert again.pending() == ["https"]
    assert launch(again, "https").series == 2
    assert [study(redo="speed,https").next_launch(name).series for name in BOTH] == [3, 3]


def test_a_folder_keeps_its_effort_and_seed_unless_told_otherwise(study):
    first = study(effort="paper")
    launch(first, "speed")
    assert (study().request.effort, study().request.seed) == ("paper", first.request.seed)
    assert study(asked=["speed"]).pending() == []


def test_a_folder_keeps_its_margin_and_control_unless_told_otherwise(study):
    launch(study(margin=1.5, control=True), "speed")
    assert (study().request.margin, study().request.control) == (1.5, True)
    told = study(margin=1.25, control=False).request
    assert (told.margin, told.control) == (1.25, False)


def test_a_request_with_its_defaults_filled_in_names_the_same_run(study):
    launch(study(results="results/lab-quick", effort="paper"), "speed")
    first = study(results=None)
    again = Study(first.request, BOTH)
    assert (again.folder.path, again.request) == (first.folder.path, first.request)


def test_the_shipped_config_file_holds_the_defaults(study):
    shipped = yaml.safe_load((ROOT / "config/config.yaml").read_text())
    given = Study(request.parse(shipped | {"seed": 1}, SETTINGS))
    assert given.request.model_dump() == study(results=None, seed=1).request.model_dump()


def test_another_testbed_is_not_mixed_into_a_folder(study, tmp_path):
    (tmp_path / "rack.yaml").write_text("server: {ssh: server.example}")
    launch(study(testbed="rack"), "speed")
    with pytest.raises(UserError, match="holds a run of the testbed 'rack'"):
        study().pending()


def test_the_default_folder_is_named_after_testbed_and_effort(study):
    assert str(study(results=None).folder.path) == "results/lab-quick"
    assert str(study(results=None, budget="30m").folder.path) == "results/lab-adaptive"


def test_the_estimate_of_paper_effort_follows_the_protocol(study):
    trials, seconds = study(effort="paper", control=False).estimate("https")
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
def test_a_bad_setting_is_refused_with_the_fix(study, config, words):
    with pytest.raises(UserError, match=words):
        study(**config).pending()
