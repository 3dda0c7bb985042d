"""The real workflow on the lab, as a new user starts it, and what they do next."""

import json
import os
import shutil

import pytest
from pypdf import PdfReader

from tests.support.workflow import planned, rows, snakemake

pytestmark = pytest.mark.lab
MAIN = ("speed", "vpn", "radius", "https")
FACTORS = {
    "speed": ["algorithm", "operation", "size", "accelerator", "processes"],
    "vpn": ["cipher"],
    "radius": ["workload", "rate"],
    "https": ["tls", "handshake", "size"],
}


def contents(folder, *parts):
    paths = [path for part in parts for path in folder.glob(part) if path.is_file()]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.fixture(scope="module")
def smoke(tmp_path_factory):
    results = tmp_path_factory.mktemp("smoke") / "a run"
    return results, snakemake(results, "all")


@pytest.fixture
def no_hosts(tmp_path):
    """An environment in which neither the lab nor any SSH connection can start."""
    for program in ("ssh", "unshare"):
        (tmp_path / program).symlink_to(shutil.which("false"))
    return os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}


def test_it_shows_progress_and_ends_with_the_counts_and_the_place(smoke):
    results, said = smoke
    assert " left] speed repetition 1: " in said
    assert " ok, " in said
    assert " 0 failed, 0 unsupported" in said
    assert f"Results are in {results}" in said


@pytest.mark.parametrize("experiment", MAIN)
def test_tables_keep_the_contract(smoke, experiment):
    results, _ = smoke
    tidy = rows(results / "tables" / f"{experiment}.csv")
    keys = ["testbed", "placement", "device", *FACTORS[experiment]]
    assert list(tidy[0])[: len(keys)] == keys
    assert {"repetition", "metric", "value", "unit", "status", "reason", "trial"} <= set(tidy[0])
    valid = [row for row in tidy if row["status"] == "ok"]
    assert {(row["placement"], row["device"]) for row in valid} == {
        ("host", "server"),
        ("nic", "nic"),
    }
    assert {row["unit"] for row in valid} <= {
        "B/s",
        "bit/s",
        "op/s",
        "req/s",
        "s",
        "ratio",
        "count",
        "B",
    }
    assert all((results / "raw" / f"{row['trial']}.json").is_file() for row in tidy)
    if experiment != "speed":
        assert {f"cpu_time_{role}" for role in ("server", "nic", "client")} <= {
            row["metric"] for row in valid
        }
    summary = rows(results / "tables" / f"{experiment}-summary.csv")
    assert {*keys, "metric", "unit", "n", "mean", "median", "sd", "low", "high"} <= set(summary[0])


def test_every_item_of_the_paper_is_made_and_says_that_it_is_emulated(smoke):
    results, _ = smoke
    indexes = [json.loads(path.read_text()) for path in (results / "figures").glob("*.json")]
    items = [item for index in indexes for item in index["items"]]
    numbers = ["1", "2a", "2b", "2c", "3", "4a", "4b", "4c", "5a", "5b", "6a", "6b", "6c"]
    wanted = [f"fig{number}" for number in numbers] + ["table1", "table2", "table3"]
    assert set(wanted) <= {item["name"].split("-")[0] for item in items}
    for item in items:
        assert {"pdf", "svg", "png", "csv"} <= set(item["files"])
        if item["kind"] == "plot":
            assert "mulated" in PdfReader(results / item["files"]["pdf"]).pages[0].extract_text()
    for name in (*MAIN, "claims", "advice", "timing"):
        assert {row["emulated"] for row in rows(results / "tables" / f"{name}.csv")} == {"True"}


def test_no_secret_is_in_the_run_folder(smoke):
    assert not [name for name, held in contents(smoke[0], "**/*").items() if b"PRIVATE KEY" in held]


def test_a_second_run_has_nothing_to_do(smoke, no_hosts):
    before = contents(smoke[0], "**/*")
    assert "Nothing to be done" in snakemake(smoke[0], "all", env=no_hosts)
    assert contents(smoke[0], "**/*") == before


def test_a_dry_run_needs_no_host_and_writes_nothing(tmp_path, no_hosts):
    said = snakemake(tmp_path / "new", "-n", "vpn", env=no_hosts)
    assert "measure_vpn" in said
    assert "measure_speed" not in said
    assert "trials planned, about" in said
    assert not (tmp_path / "new").exists()


def test_with_no_target_it_is_the_main_study(tmp_path):
    measured = {job for job in planned(tmp_path / "new") if job.startswith("measure_")}
    assert measured == {f"measure_{name}" for name in MAIN}


def test_the_records_alone_give_the_same_bytes_with_no_host(smoke, tmp_path, no_hosts):
    shutil.copytree(smoke[0] / "raw", tmp_path / "copy/raw")
    snakemake(tmp_path / "copy", "figures", "paper", "report", env=no_hosts)
    derived = ("tables/*", "figures/*", "paper/**/*", "report.html")
    again, first = contents(tmp_path / "copy", *derived), contents(smoke[0], *derived)
    assert again.keys() == first.keys()
    assert [name for name in first if first[name] != again[name]] == []


def test_a_change_reruns_just_what_depends_on_it(smoke, tmp_path):
    results = tmp_path / "copy"
    shutil.copytree(smoke[0], results)
    documents = {"build_paper", "build_report"}
    redo = planned(results, "all", config=["redo=vpn"])
    assert redo == {"measure_vpn", "tables_vpn", "figures_vpn"} | documents
    drawn = {f"figures_{name}" for name in ("overview", *MAIN)}
    assert planned(results, "all", config=["font_size=9"]) == drawn | documents
    next((results / "figures").glob("fig3*.svg")).unlink()
    assert planned(results, "figures") == {"figures_speed"}


def test_snakemakes_own_report_has_the_figures(smoke, tmp_path):
    snakemake(smoke[0], "--report", tmp_path / "own.html")
    assert "fig3-signatures.png" in (tmp_path / "own.html").read_text()


def test_snakemakes_lint_is_clean(tmp_path):
    assert "Congratulations" in snakemake(tmp_path / "new", "--lint")
