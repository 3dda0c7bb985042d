"""A study folder keeps its run when it gets another name."""

import shutil

import pytest

from nicbench.engine import request
from nicbench.engine.planner import Planner
from store.errors import UserError
from tests.engine.test_planner import launch

HOSTS = "server: {ssh: server.example}\n"


def planner(**config):
    return Planner(request.parse(config), ["speed"])


@pytest.fixture
def study(tmp_path, monkeypatch):
    (tmp_path / "first").mkdir()
    (tmp_path / "first/inventory.yaml").write_text(HOSTS)
    monkeypatch.chdir(tmp_path / "first")
    launch(planner(), "speed")
    return tmp_path / "first"


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("config", [{}, {"results": "results/first-quick"}])
def test_a_renamed_or_copied_study_has_nothing_left_to_measure(study, monkeypatch, move, config):
    monkeypatch.chdir(move(study, study.with_name("second")))
    assert str(planner(**config).folder.path) == "results/first-quick"
    assert planner(**config).pending() == []


def test_a_copy_for_other_machines_starts_a_run_of_its_own(study, monkeypatch):
    monkeypatch.chdir(copy := shutil.copytree(study, study.with_name("second")))
    (copy / "inventory.yaml").write_text(HOSTS.replace("server.example", "other.example"))
    assert str(planner().folder.path) == "results/second-quick"
    with pytest.raises(UserError, match="holds a run of the testbed 'first'"):
        planner(results="results/first-quick").pending()


def test_two_inventories_of_the_same_machines_keep_their_runs_apart(study):
    (study / "tuned.yaml").write_text(HOSTS)
    assert str(planner(testbed="tuned").folder.path) == "results/tuned-quick"
