"""What is built knows what it was made from, and never passes for newer or more whole than it is."""

import os
import shutil
import time
from dataclasses import replace

import pytest
from pypdf import PdfReader

from analysis.tables import csvrows, outcome
from store.folder import RunFolder
from tests.support import building, checkout, lab
from tests.support.faults import HASH, SMOKE
from tests.support.runs import MadeUp, around
from tests.support.workflow import planned, rows, snakemake
from workflow.stamps import Stamps

pytestmark = pytest.mark.slow
GCM = {"cipher": "aes-256-gcm"}
#: What the workflow builds with by default.
SETTINGS = {"margin": 1.25}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Cut short: its launch has no finish."""
    made = MadeUp(tmp_path_factory.mktemp("built") / "run")
    for device in ("server", "card"):
        made.add("vpn", device, GCM, rtt=[1e-3, 1.1e-3])
    (launch,) = RunFolder(lab.ROOT / "data/example-run").launches("vpn")
    made.folder.add_launch(
        replace(launch, config={**launch.config, "trials": {"done": 0, "planned": 40}})
    )
    done = lab.nicbench(made.path.parent, "run", "paper", "report", "--config", "results=run")
    assert done.returncode == 0, done.stdout
    return made.path, done.stdout


@pytest.fixture
def run(built, tmp_path):
    return shutil.copytree(built[0], tmp_path / "run")


def old(run):
    return Stamps(RunFolder(run), SETTINGS).out_of_date()


def summary(run):
    return outcome.read(RunFolder(run), ["vpn"], old(run)).text


def test_an_unfinished_run_says_so_at_the_top_of_both_documents(built):
    run, said = built
    page = " ".join(PdfReader(run / "paper/paper.pdf").pages[0].extract_text().split())
    html = (run / "report.html").read_text()
    for top in (page.partition("Abstract")[0], html.partition("<body")[2].partition("<main")[0]):
        assert "This run is incomplete" in top
        assert "4 of 40 in vpn" in top
    assert "Trials done: 4 of 40 in vpn." in said


def test_snakemake_keeps_to_its_log_and_a_second_run_gives_the_answer_again(built, run):
    progress, _, summary = built[1].partition("\n\n")
    assert sorted(progress.splitlines()) == [
        "Building the paper...",
        "Building the report...",
        "Building the tables...",
        "Comparing the devices...",
        "Drawing the figures...",
    ]
    assert summary.startswith("This run compares")
    assert summary.splitlines()[-1].startswith("Results are in run: report.html")
    (log,) = built[0].parent.glob(".snakemake/log/*")
    assert "Job stats" in log.read_text()
    again = lab.nicbench(run.parent, "run", "paper", "report", "--config", "results=run")
    assert (again.returncode, again.stdout) == (0, f"\n{summary}")


def set_times(folder, when):
    for path in [folder, *folder.rglob("*")]:
        os.utime(path, (when, when))


def add_record(run):
    folder = RunFolder(run)
    folder.add(replace(next(folder.records("vpn")), repetition=3))


def test_a_copy_is_current_however_new_its_records_look(run):
    set_times(run, 1.5e9)
    set_times(run / "raw", 1.6e9)
    assert planned(run, "paper", "report") == set()
    assert old(run) == []


def test_a_copy_that_gave_all_files_one_time_hides_no_change(run):
    add_record(run)
    building.tables(run, SETTINGS)
    set_times(run, 1.5e9)
    assert planned(run, run / "report.html") == {"figures_vpn", "build_report"}


def test_a_folder_from_before_the_clock_was_set_back_gets_its_new_trials(run):
    add_record(run)
    set_times(run, time.time() + 86_400)
    snakemake(run, "report")
    assert len(rows(run / "tables/vpn-trials.csv")) == 5
    assert old(run) == ["paper/paper.pdf", "paper/numbers.tex"]


@pytest.mark.parametrize("part", ["tables", "sections"])
def test_a_deleted_part_of_the_paper_is_built_again(run, part):
    next(run.glob(f"paper/{part}/*.tex")).unlink()
    assert planned(run, "paper", "report") == {"build_paper"}


def test_a_rebuild_loses_no_edit_and_no_copy(run):
    table = run / "paper/tables/testbed.tex"
    copy = shutil.copy(table, table.with_name("mine.tex"))
    replaced = ["report.html", "tables/advice.csv", "figures/fig4b-vpn-latency.svg"]
    staying = [table, run / "figures/fig4b-vpn-latency.tex"]
    for path in [*staying, *(run / name for name in replaced)]:
        path.write_text(f"{path.read_text()}% my edit\n")
    mine = {path: path.read_bytes() for path in [*staying, copy]}
    settings = ("results=run", "labels={card: Wren}")
    done = lab.nicbench(run.parent, "run", "paper", "report", "--config", *settings)
    assert done.returncode == 0, done.stdout
    assert {path: path.read_bytes() for path in mine} == mine
    assert "Wren" in (run / "paper/fresh/tables/testbed.tex").read_text()
    kept = [path for path in run.glob("kept/**/*") if path.is_file()]
    assert sorted(kept) == sorted(run / "kept" / name for name in replaced)
    for name in replaced:
        assert "my edit" in (run / "kept" / name).read_text()
        assert "my edit" not in (run / name).read_text()
        assert f"saved as run/kept/{name}" in done.stdout


def test_changed_code_rebuilds_what_it_bears_on_and_measures_nothing(run, tmp_path):
    copy = checkout.copy(tmp_path / "checkout")
    expected = set()
    assert planned(run, "paper", "report", cwd=copy) == expected
    for pattern, jobs in (
        ("paper/**/*.j2", {"build_paper", "build_report"}),
        ("figures/vpn.py", {"figures_vpn", "figures_overview"}),
        ("nicbench/__init__.py", {"tables_vpn"}),
    ):
        with next(copy.glob(pattern)).open("a") as source:
            source.write("\n")
        expected |= jobs
        assert planned(run, "paper", "report", cwd=copy) == expected


def test_a_record_edited_in_place_is_named(run):
    path = next(run.glob("raw/vpn/*"))
    before = path.stat()
    path.write_text(path.read_text().replace('"value": 0.001', '"value": 0.002'))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert {"tables/vpn.csv", "tables/advice.csv", "report.html"} <= set(old(run))
    done = lab.nicbench(run.parent, "run", "tables", "--config", "results=run")
    assert done.returncode == 1
    assert f"{path.name} is damaged" in done.stdout


def test_an_edited_table_is_built_again_also_when_asked_for_by_its_path(run):
    table = run / "tables/vpn-summary.csv"
    table.write_text(table.read_text().replace("0.00105", "0.00001"))
    assert planned(run, table) == {"tables_vpn"}


def test_after_one_more_record_the_documents_are_called_out_of_date(run):
    add_record(run)
    building.tables(run, SETTINGS)
    assert not [name for name in old(run) if name.startswith("tables/vpn")]
    *_, results, warning = summary(run).splitlines()
    assert "report.html" not in results
    assert warning.startswith("Out of date: report.html, paper/paper.pdf, the figures of vpn.")
    assert planned(run, "paper", "report") == {"figures_vpn", "build_paper", "build_report"}


def test_what_was_read_before_gives_the_tables_of_a_fresh_build(tmp_path):
    run = tmp_path / "run"
    shutil.copytree(lab.ROOT / "data/example-run/raw", run / "raw")
    building.tables(run)
    folder = RunFolder(run)
    first, second = list(folder.records("https"))[:2]
    folder.add(replace(first, launch=2, attempt=2, outcome="failed", reason="gone"))
    (run / f"raw/{second.trial}.json").unlink()
    (run / "logs/read/speed.json").write_text("{")
    (run / "tables/speed.csv").unlink()
    building.tables(run)

    shutil.copytree(run / "raw", tmp_path / "fresh/raw")
    fresh = building.tables(tmp_path / "fresh") or tmp_path / "fresh/tables"
    assert "gone" in (run / "tables/https.csv").read_text()
    for table in fresh.iterdir():
        assert (run / "tables" / table.name).read_bytes() == table.read_bytes(), table.name


def test_a_cell_of_any_size_is_read(tmp_path):
    made = MadeUp(tmp_path)
    made.add("vpn", "server", GCM, rtt=around(1e-3))
    made.add("vpn", "card", GCM, {"outcome": "failed", "reason": "x" * 300_000})
    building.tables(tmp_path)
    (tmp_path / "tables/checks.csv").write_text(f"check,trials\nbusy-host,{'vpn/x ' * 100_000}\n")
    assert len(csvrows.read(tmp_path / "tables/checks.csv")[0]["trials"]) == 600_000
    assert "gave 1 warning," in summary(tmp_path)


def test_reasons_that_differ_only_in_their_numbers_are_counted_together(tmp_path):
    made = MadeUp(tmp_path)
    for reason in ("no room", "left 3.5 ms late", "left 104 ms late"):
        made.add("vpn", "card", GCM, {"outcome": "failed", "reason": reason})
    building.tables(tmp_path)
    assert summary(tmp_path).splitlines()[1:3] == [
        "  2 failed in vpn on card, such as: left 3.5 ms late",
        "  1 failed in vpn on card: no room",
    ]


@pytest.mark.lab
def test_a_host_found_changed_by_one_experiment_leaves_the_tables_of_the_others(tmp_path):
    sweeps = {"speed": HASH, "radius": {"workload": "sustained", "rate": 100, "duration_s": 0.2}}
    lab.measure(tmp_path, "speed", HASH)
    building.tables(tmp_path / "run", SETTINGS)
    assert {row["device"] for row in rows(tmp_path / "run/tables/speed.csv")} == {"server", "nic"}

    lab.write_study(tmp_path, sweeps, {"lab": True, "nics": {"nic": {"profile": "generic"}}})
    done = lab.nicbench(tmp_path, "run", "radius", "--until", "verdicts", *SMOKE)
    assert done.returncode == 0, done.stdout
    assert {row["device"] for row in rows(tmp_path / "run/tables/speed.csv")} == {"server"}
    assert old(tmp_path / "run") == []
