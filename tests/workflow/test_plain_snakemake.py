"""The workflow through Snakemake's Python API, as a module, and under its usual options."""

import ast
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tests.support import checkout
from tests.support.lab import ROOT, write_study
from tests.support.workflow import planned, rows, snakemake

pytestmark = pytest.mark.slow
SNAKEFILE = ROOT / "workflow/Snakefile"
SWEEPS = {
    "speed": {"algorithm": "sha256", "size": 64},
    "radius": {"workload": "sustained", "rate": 500, "duration_s": 0.2},
}
BUILD_ALL = """
import sys
from pathlib import Path
from workflow import building, stamps
assert stamps.ROOT == Path.cwd().resolve()
results = Path(sys.argv[1])
for job in stamps.Stamps(stamps.RunFolder(results)).jobs():
    building.build(job, results, job.settings({"margin": 1.25}))
"""


def by_api(folder, targets, **config):
    script = f"""
from pathlib import Path
from snakemake import api
with api.SnakemakeApi() as snakemake:
    snakemake.workflow(
        api.ResourceSettings(cores=2),
        api.ConfigSettings(config={config!r}),
        snakefile=Path({str(SNAKEFILE)!r}),
    ).dag(api.DAGSettings(targets={targets!r})).execute_workflow()
print("still here")
"""
    return run(folder, "-c", script)


def run(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def raw(folder):
    return {path: path.read_bytes() for path in (folder / "raw").rglob("*.json")}


@pytest.mark.lab
def test_through_the_api_only_an_experiments_target_measures(tmp_path):
    write_study(tmp_path, SWEEPS)
    by_api(tmp_path, ["tables", "speed"], effort="smoke", results="r")
    assert [row["status"] for row in rows(tmp_path / "r/tables/speed.csv")] == ["ok", "ok"]

    before = raw(tmp_path / "r")
    shutil.rmtree(tmp_path / "r/tables")
    write_study(tmp_path, {"speed": SWEEPS["speed"] | {"repetitions": 2}})
    assert "still here" in by_api(tmp_path, ["tables"], results="r")
    assert len(rows(tmp_path / "r/tables/speed.csv")) == 2
    assert raw(tmp_path / "r") == before


@pytest.mark.lab
@pytest.mark.parametrize(
    ("wanted", "measured"),
    [("rules.nb_radius.input", "radius"), ("'r/tables/speed-summary.csv'", "speed")],
)
def test_as_a_module_it_measures_what_the_other_workflow_needs(tmp_path, wanted, measured):
    write_study(tmp_path, SWEEPS)
    (tmp_path / "Snakefile").write_text(f"""
module bench:
    snakefile: {str(SNAKEFILE)!r}
    config: {{"effort": "smoke", "results": "r"}}

use rule * from bench as nb_*

rule mine:
    input: {wanted}
    output: "mine.csv"
    default_target: True
    shell: "cp r/tables/{measured}-trials.csv {{output}}"
""")
    run(tmp_path, "-m", "snakemake", "--cores", "2")
    assert {row["device"] for row in rows(tmp_path / "mine.csv")} == {"server", "nic"}
    assert {path.name for path in tmp_path.glob("r/raw/*/")} == {measured, "facts", "launches"}
    assert "Nothing to be done" in run(tmp_path, "-m", "snakemake", "--cores", "2")

    before = raw(tmp_path / "r")
    for option in ("--forceall", "--delete-all-output"):
        run(tmp_path, "-m", "snakemake", "--cores", "2", option)
        assert raw(tmp_path / "r") == before


def test_the_conda_environment_has_what_the_jobs_import():
    script = """
import sys, workflow.building
import analysis.verdict_tables, figures.kit.build, paper.pdf, paper.report
from experiments import registry
registry.descriptions()
print(*(getattr(module, "__file__", None) or "" for module in list(sys.modules.values())), sep="\\n")
"""
    loaded = map(Path, run(ROOT, "-c", script).splitlines())
    ours = [path for path in loaded if path.is_relative_to(ROOT) and ".venv" not in path.parts]
    imported = set()
    for node in (node for path in ours for node in ast.parse(path.read_text()).body):
        if isinstance(node, ast.Import | ast.ImportFrom):
            imported.add((getattr(node, "module", None) or node.names[0].name).partition(".")[0])
    distributions = packages_distributions()
    needed = {distributions[name][0].lower() for name in imported if name in distributions}
    assert "pandas" in needed
    listed = re.findall(r"- ([\w.-]+)", (ROOT / "workflow/envs/analysis.yaml").read_text())
    brought_along = {"nicbench", "numpy", "fonttools", "markupsafe", "pillow", "pydantic_core"}
    assert needed - brought_along <= {name.removesuffix("-base") for name in listed}


def test_the_graph_shows_the_study(tmp_path):
    graph = snakemake(tmp_path / "new", "--dag")
    names = dict(re.findall(r'(\d+)\[label = "(\w+)', graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    for name in ("speed", "vpn", "radius", "https"):
        assert {
            (f"measure_{name}", f"tables_{name}"),
            (f"tables_{name}", f"figures_{name}"),
            (f"tables_{name}", "verdicts"),
            (f"figures_{name}", "build_paper"),
            ("verdicts", "build_report"),
        } <= edges


def test_settings_may_come_from_a_profile_and_a_config_file(tmp_path):
    write_study(tmp_path, SWEEPS)
    (tmp_path / "settings.yaml").write_text(f"{{testbed: {tmp_path}}}")
    (tmp_path / "config.yaml").write_text(f"{{cores: 1, configfile: {tmp_path}/settings.yaml}}")
    for option in (["--profile", tmp_path], ["--configfile", tmp_path / "settings.yaml"]):
        assert ": 2 trials planned" in snakemake(tmp_path / "new", "speed", "-n", *option)


@pytest.mark.parametrize("targets", [("report", "vpn"), ("vpn", "report")])
def test_the_order_of_the_targets_does_not_matter(tmp_path, targets):
    assert planned(tmp_path / "new", *targets) == {
        *("measure_vpn", "tables_vpn", "figures_vpn", "figures_overview", "build_report")
    }


def test_a_finished_run_with_a_new_sweep_is_measured_also_when_the_run_is_cut_short(tmp_path):
    shutil.copytree(ROOT / "data/example-run/raw", tmp_path / "run/raw")
    (tmp_path / "run/logs").mkdir()
    (tmp_path / "run/logs/vpn.measured").touch()
    snakemake(tmp_path / "run", "tables_vpn")
    for seed in "01":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        jobs = planned(tmp_path / "run", "vpn", "--until", "tables_vpn", env=environment)
        assert jobs == {"measure_vpn", "tables_vpn"}


def test_without_some_experiments_all_else_still_runs(tmp_path):
    copy = checkout.copy(tmp_path / "checkout")
    for name in ("speed", "https", "vpn", "scaling"):
        shutil.rmtree(copy / "experiments" / name)
        (copy / "figures" / f"{name}.py").unlink()
    shutil.unpack_archive(ROOT / "tests/format_1/study-run.tar.gz", tmp_path / "run")
    # In one process, since Snakemake's sixteen would each import the same libraries.
    run(copy, "-c", BUILD_ALL, tmp_path / "run")
    assert planned(tmp_path / "run", "paper", "report", cwd=copy) == set()
    assert (tmp_path / "run/paper/paper.pdf").exists() and (tmp_path / "run/report.html").exists()
    left = {"radius", "modern", "messages", "handshake", "ktls", "openvpn"}
    assert {row["experiment"] for row in rows(tmp_path / "run/tables/advice.csv")} == left
    jobs = planned(tmp_path / "new", "all", "companions", "openvpn", cwd=copy)
    assert {job for job in jobs if job.startswith("measure")} == {f"measure_{n}" for n in left}
