"""`snakemake companions` on the lab, and how its results join the main study's."""

import json

import pytest
from pypdf import PdfReader

from analysis import naming
from analysis.run import Run
from tests.support.workflow import planned, rows, snakemake

pytestmark = pytest.mark.lab
COMPANIONS = ("scaling", "modern", "messages", "handshake", "ktls")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("companions") / "run"
    snakemake(folder, "companions")
    return folder


@pytest.mark.parametrize("name", COMPANIONS)
def test_each_has_results_figures_claims_and_a_section(results, name):
    assert "ok" in {row["status"] for row in rows(results / "tables" / f"{name}.csv")}
    items = json.loads((results / "figures" / f"{name}.json").read_text())["items"]
    assert any(item["kind"] == "plot" and not item["empty"] for item in items)
    assert name in {row["experiment"] for row in rows(results / "tables/claims.csv")}
    text = "".join(page.extract_text() for page in PdfReader(results / "paper/paper.pdf").pages)
    title = naming.title(Run(results, stored=True), name)
    assert "".join(title.split()).lower() in "".join(text.split()).lower()


def test_all_measures_only_the_main_study_and_keeps_them_in_the_paper(results):
    assert {path.name for path in (results / "raw").iterdir()}.isdisjoint({"speed", "vpn"})
    measured = {job for job in planned(results, "all") if job.startswith("measure_")}
    assert measured == {"measure_speed", "measure_vpn", "measure_radius", "measure_https"}
    assert "figures/handshake.json" in snakemake(results, "-n", "all")
