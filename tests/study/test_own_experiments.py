"""A study's workloads and experiments on the lab, from the command to the figure."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

import nicbench as api
from experiments import registry
from nicbench.readiness import scaffold
from store.errors import UserError
from store.folder import RunFolder
from tests.support.lab import nicbench, write_study

ECHO = """\
title: "50% of $5 & <more>"
factors: {word: %s}
files: {count: "#!/bin/sh\\necho \\"$# arguments, ${#1} letters, %s\\"\\n"}
measure: {command: [./count, "{word}"]}
metrics:
  letters: {pattern: '(\\d+) letters', better: higher}
require:
  - {pattern: '^1 arguments', else: the value was split}
""".replace("50%", "50%%")
AWKWARD = "a b; $(id) '*"


def copied(folder, *names):
    for name, text in scaffold.example_files(names).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run(folder, *targets):
    done = nicbench(folder, "run", *targets, "--config", "effort=smoke", "results=run")
    assert done.returncode == 0, done.stdout


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_study(folder, {})
    copied(folder, "all")
    (folder / "workloads" / "my-echo.yaml").write_text(ECHO % (json.dumps([AWKWARD, "x"]), "old"))
    run(folder, "http2", "tenseal", "my-echo")
    return folder


def table(folder, name):
    return pd.read_csv(folder / "run" / name, keep_default_na=False)


@pytest.mark.lab
@pytest.mark.parametrize(
    ("name", "figure", "points"), [("http2", "throughput", 4), ("tenseal", "rate", 8)]
)
def test_the_examples_give_tables_advice_and_a_figure(study, name, figure, points):
    tidy, drawn = table(study, f"tables/{name}.csv"), table(study, f"figures/{name}-{figure}.csv")
    assert set(tidy["status"]) == {"ok"}, set(tidy["reason"])
    assert "cpu_load_nic" in set(tidy["metric"])
    assert set(drawn["trials"]) == set(tidy["trial"])
    assert len(drawn) == points
    assert name in set(table(study, "tables/advice.csv")["experiment"])


@pytest.mark.lab
@pytest.mark.parametrize(
    ("name", "step", "old", "new", "reason"),
    [
        ("http2", "measure", " 0 4xx", " 9 4xx", "did not send the page"),
        ("http2", "measure", "protocol: h2", "protocol: http/1.1", "did not use HTTP/2"),
        ("http2", "measure", " 0 failed", " 3 failed", "some requests failed"),
        ("tenseal", "load", '"error"', '"error": 0.5, "was"', "off by 0.5"),
    ],
)
def test_each_check_of_the_examples_can_fail(study, name, step, old, new, reason):
    registry.add_study(study)
    record = next(RunFolder(study / "run").records(name))
    spoilt = replace(record.steps[step], stdout=record.steps[step].stdout.replace(old, new))
    assert reason in registry.evaluate(replace(record, steps={step: spoilt})).reason


@pytest.mark.lab
def test_the_run_folder_alone_gives_a_workloads_tables(study, tmp_path):
    shutil.copytree(study / "run" / "raw", tmp_path / "raw")
    summary = api.load(tmp_path).summary("my-echo").query("metric == 'letters'")
    assert dict(zip(summary["word"], summary["mean"], strict=True)) == {AWKWARD: 13, "x": 1}
    tex = (study / "run/figures/my-echo-letters.tex").read_text()
    assert r"50\% of \$5 \& \textless{}more" in tex


@pytest.mark.lab
def test_a_new_pattern_rereads_and_a_new_command_measures_anew(study, tmp_path):
    folder = shutil.copytree(study, tmp_path / study.name, ignore=shutil.ignore_patterns(".snake*"))
    file = folder / "workloads" / "my-echo.yaml"
    file.write_text(file.read_text().replace(") letters", ") arguments"))
    run(folder, "my-echo", "--until", "tables_my-echo")
    assert len(table(folder, "tables/my-echo-trials.csv")) == 4
    assert set(table(folder, "tables/my-echo.csv").query("metric == 'letters'")["value"]) == {1}

    file.write_text(ECHO % ("[x, yz]", "new"))
    run(folder, "my-echo", "--until", "tables_my-echo")
    trials = table(folder, "tables/my-echo-trials.csv")
    assert trials["standing"].tolist() == ["superseded"] * 4 + ["current"] * 4
    assert set(table(folder, "tables/my-echo.csv")["word"]) == {"x", "yz"}


def test_a_mistake_in_an_experiment_is_told_with_its_line(tmp_path):
    copied(tmp_path, "tenseal")
    (tmp_path / "experiments/tenseal/read.py").write_text("\nDESCRIPTION = nothing\n")
    with pytest.raises(UserError, match=r"read\.py, line 2: NameError"):
        registry.add_study(tmp_path)


def test_python_in_a_run_folder_is_not_run(tmp_path):
    copied(tmp_path, "tenseal")
    (tmp_path / "experiments/tenseal/read.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "raw").mkdir()
    (tmp_path / "raw" / "manifest.json").write_text("{}")
    with pytest.raises(UserError, match="is a run folder"):
        registry.add_study(tmp_path)
    assert not (tmp_path / "ran").exists()
