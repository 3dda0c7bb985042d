"""The files that a build leaves in a run folder."""

import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from pypdf import PdfReader

from analysis.cards import catalogue
from analysis.run import Run
from experiments.registry import descriptions
from figures import radius, speed
from figures.kit import page, theme
from figures.kit.build import build
from figures.kit.plot import render_plot
from figures.kit.style import Style
from store.errors import UserError
from tests.support import authors
from tests.support.runs import MadeUp, around

pytestmark = pytest.mark.slow
BATCH = {"workload": "batch", "threading": "single"}


def built(run, name, style=None):
    items = json.loads(build(run, name, style or Style()).read_text())["items"]
    return {item["name"]: item for item in items}


def printed(run, item):
    return " ".join(PdfReader(run.path / item["files"]["pdf"]).pages[0].extract_text().split())


def contents(folder):
    return {path.name: path.read_bytes() for path in (folder / "figures").iterdir()}


@pytest.fixture(scope="module")
def batches(tmp_path_factory):
    made = MadeUp(tmp_path_factory.mktemp("radius"), emulated=True)
    made.add("radius", "server", BATCH, batch_time=[0.5, 0.6, 0.7], latency_p50=around(1e-3, n=3))
    made.add("radius", "card", BATCH, {"outcome": "failed", "reason": "no reply"})
    made.add("radius", "card", BATCH | {"workload": "sustained", "rate": 500}, throughput_ratio=0.9)
    return made.run(), built(made.run(), "radius")


def test_every_file_of_an_emulated_run_says_so_and_embeds_its_font(batches):
    run, items = batches
    kinds = [(item["paper_item"], item["kind"]) for item in items.values()]
    assert kinds[:3] == [("Figure 5a", "drawing"), ("Figure 5b", "plot"), ("Table III", "table")]
    for item in items.values():
        files = {kind: run.path / file for kind, file in item["files"].items()}
        assert "Emulated testbed" in printed(run, item)
        assert "Emulated testbed" in files["svg"].read_text()
        assert files["png"].read_bytes().startswith(b"\x89PNG")
        assert set(pd.read_csv(files["csv"])["emulated"]) == {True}
        for font in PdfReader(files["pdf"]).pages[0]["/Resources"]["/Font"].values():
            assert "/FontFile2" in font["/DescendantFonts"][0]["/FontDescriptor"]


def test_table_three_is_ready_to_typeset_and_keeps_a_failed_device(batches):
    run, items = batches
    assert (run.path / items["table3-radius-batch"]["files"]["table"]).read_text() == (
        "Device,Batches,Mean (s),95% interval,p95 (s),p99 (s),emulated\n"
        'server,3,0.600,"[0.352, 0.848]",0.690,0.698,True\n'
        "card,0,failed,–,–,–,True\n"
    )


def test_another_process_writes_the_same_bytes_from_stored_tables(batches, tmp_path):
    run, _ = batches
    shutil.copytree(run.path / "raw", tmp_path / "raw")
    Run(tmp_path).write_tables("radius")
    (tmp_path / "matplotlibrc").write_text("font.size: 30\nsavefig.bbox: tight\npdf.fonttype: 3\n")
    code = (
        "import sys; from analysis.run import Run; from figures.kit import build, style;"
        "build.build(Run(sys.argv[1], stored=True), 'radius', style.Style())"
    )
    elsewhere = {"PYTHONHASHSEED": "7", "SOURCE_DATE_EPOCH": "1", "MATPLOTLIBRC": str(tmp_path)}
    command = [sys.executable, "-c", code, tmp_path]
    result = subprocess.run(command, env=os.environ | elsewhere, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "findfont" not in result.stderr
    assert contents(tmp_path) == contents(run.path)


def test_a_build_removes_its_own_stale_files_and_no_others(tmp_path):
    made = MadeUp(tmp_path)
    made.add("https", "card", {"tls": "1.3", "handshake": "full", "size": 1024}, request_rate=9)
    assert "https-handshakes" in built(made.run(), "https")
    folder = tmp_path / "figures"
    (folder / "https-mine.pdf").write_text("mine")
    (folder / "https.json").unlink()
    with (folder / ".https.files").open("a") as listing:
        listing.write("raw/manifest.json\nfigures/../raw/manifest.json\n")
    shutil.rmtree(tmp_path / "raw" / "https")
    made.add("https", "card", {"tls": "1.3", "handshake": "resumed", "size": 1024})
    assert "https-handshakes" not in built(made.run(), "https")
    assert not list(folder.glob("https-handshakes*"))
    assert (folder / "https-mine.pdf").exists()
    assert (tmp_path / "raw" / "manifest.json").exists()


@pytest.mark.parametrize("experiment", descriptions())
def test_every_experiment_builds_with_no_record(tmp_path, experiment, monkeypatch):
    # No file is read here, and the quickest format draws all that the others do.
    monkeypatch.setattr(page, "FORMATS", {"svg": page.FORMATS["svg"]})
    items = built(MadeUp(tmp_path).run(), experiment).values()
    assert all(item["empty"] for item in items if item["kind"] != "drawing")
    assert all(item["caption"] for item in items)


def test_an_unknown_name_gets_the_nearest(tmp_path):
    with pytest.raises(UserError, match="Did you mean 'radius'"):
        build(MadeUp(tmp_path).run(), "radious", Style())


def test_the_overview_shows_the_catalogue_with_its_source(tmp_path):
    run = MadeUp(tmp_path).run()
    items = built(run, "overview")
    assert [item["paper_item"] for item in items.values()] == ["Figure 1", "Table I", "Table II"]
    features = pd.read_csv(tmp_path / "tables" / "table2-crypto-features.csv", index_col="Card")
    assert "".join(features.loc["BlueField-1", list(catalogue().features)]) == "◐○●●●◐○●"
    assert "Zhao, Neves and Haque" in printed(run, items["table1-architectures"])
    for card in catalogue().cards.values():
        assert {*card.hardware, *card.instructions} <= set(catalogue().features)


def test_the_authors_logs_give_their_numbers_and_name_their_source(shared, tmp_path_factory):
    run = Run(authors.imported(shared, tmp_path_factory))
    (table,) = [item for item in radius.items(run, Style()) if item.paper_item == "Table III"]
    assert [(row[0], row[2], *row[4:]) for row in table.rows] == [
        ("server", "0.714", "0.900", "0.912"),
        ("mellanox", "0.362", "0.467", "0.470"),
    ]
    (figure,) = [item for item in speed.items(run, Style()) if item.paper_item == "Figure 3"]
    with theme.context(Style()):
        drawn = render_plot(run, "speed", figure, Style())
    rsa = drawn.data[drawn.data["algorithm"] == "rsa2048"]
    assert rsa["mean"].tolist() == pytest.approx([1194.7, 88.8, 205.7], abs=0.06)
    assert "Zhao" in drawn.page.notes[0]
