"""The import of the kTLS study: on a small made-up tree, and on its authors' data."""

import json
import shutil

import pytest

from analysis import importers, verdict_tables
from analysis.run import Run
from figures.kit.build import build
from figures.kit.style import Style
from parsers import ParseError

HEADING = "requests,duration,bytes_in_mb,latency_max,latency_mean\n"
RUNS = "baremetal/throughput_latency/inline-8.csv"
CPU = "baremetal/cpu/noktls.csv"
POWER = "containerized/power/swktls-5.csv"
TREE = {
    RUNS: HEADING + "1000,2000000,1050000000,9000,4000.5\n",
    "containerized/throughput_latency/4-ct/swktls-1.csv": HEADING + "10,1000000,10500000,90,40\n",
    "containerized/throughput_latency/4-ct/bkp/swktls-1.csv": "10,1000000,10500000,90,40\n",
    CPU: "1600000000.5,7000000,1000000\n1600000010.5,9000000,4000000\n",
    "baremetal/power/noktls.csv": '\ufeff"Time","Data"\n'
    "1600000000000,0\n1600000015000,10000000\n1600000030000,20000000\n\n",
    POWER: "Time,Data\n1600000000,1000000\n1600000015,1000000\n1600000000,2000000\n1600000015,0\n",
}


def write(folder, files, encoding="utf-8"):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(encoding))
    return folder


def values(source):
    return {
        (*list(record.factors.values())[:3], row.metric, row.unit): row.value
        for record in importers.read(source).records
        for row in record.source.rows
    }


def test_units_become_base_units(tmp_path):
    found = values(write(tmp_path, TREE))
    assert len(importers.read(tmp_path).records) == 5
    expected = {
        ("inline", 0, 8, "throughput", "bit/s"): 4.2e9,
        ("inline", 0, 8, "latency_mean", "s"): 0.0040005,
        ("inline", 0, 8, "request_time", "s"): 0.016,
        ("software-ktls", 4, 1, "throughput", "bit/s"): 84e6,
        ("userspace", 0, 1, "cpu_time_nginx", "s"): 5,
        ("userspace", 0, 1, "energy_nginx", "J"): 450,
        ("userspace", 0, 1, "power_nginx", "W"): 15,
        ("software-ktls", 5, 1, "energy_nginx", "J"): 60,
        ("software-ktls", 5, 1, "power_nginx", "W"): 2,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected)


def test_a_zip_and_a_spreadsheets_files_give_the_same(tmp_path):
    clean = values(write(tmp_path / "clean/datasets", TREE))
    shutil.make_archive(tmp_path / "datasets", "zip", tmp_path / "clean")
    assert values(tmp_path / "datasets.zip") == clean
    saved = {
        name: text.lstrip("\ufeff").replace(",", ";").replace(".", ",").replace("\n", "\r\n")
        for name, text in TREE.items()
    }
    assert values(write(tmp_path / "saved", saved, "utf-16")) == clean


@pytest.mark.parametrize(
    ("name", "text", "line", "cause"),
    [
        (RUNS, HEADING + "1000,2000000,10500", 2, "expected 5 cells, found 3"),
        (RUNS, HEADING + "1000,2000000,1050,9000,4000\n", 2, "1 MiB for each request"),
        (RUNS, HEADING + "0,2000000,0,0,0\n", 2, "1 MiB for each request"),
        (RUNS, HEADING + "1000,2000000,1050000000,9000,nan\n", 2, "'nan' as 'latency_mean'"),
        (RUNS, HEADING, 1, "no rows"),
        (RUNS, "1,2,3\n", 1, "no column 'requests'"),
        (CPU, TREE[CPU][:-4], 2, "a counter goes back"),
        (CPU, "1,2,3\n", 1, "two times or more"),
        (POWER, TREE[POWER] + "1600000060,5\n", 6, "even steps"),
        (POWER, "", 1, "empty"),
    ],
)
def test_a_damaged_file_is_refused_by_name_and_line(tmp_path, name, text, line, cause):
    with pytest.raises(ParseError, match=cause) as refusal:
        importers.read(write(tmp_path, TREE | {name: text}))
    assert name in str(refusal.value)
    assert refusal.value.line == line


@pytest.fixture(scope="module")
def run(shared, tmp_path_factory):
    results = tmp_path_factory.mktemp("tls-offloading")
    importers.import_logs(shared / "published/tls-offloading", results)
    return Run(results)


def means(run, metric, where="containers == 0"):
    rows = run.summary("ktls").query(f"metric == '{metric}' and {where}")
    return rows.sort_values("connections").groupby("mode")["mean"].agg(list).to_dict()


@pytest.mark.slow
class TestAuthorsData:
    def test_mean_throughput_on_bare_metal(self, run):
        found = means(run, "throughput")
        assert {mode: [round(each / 1e9, 3) for each in found[mode]] for mode in found} == {
            "userspace": [4.134, 5.032, 5.104],
            "software-ktls": [5.132, 6.427, 6.401],
            "coprocessor": [1.969, 8.379, 8.375],
            "inline": [3.282, 9.171, 8.897],
        }

    def test_the_papers_9_36_is_the_best_single_run(self, run):
        runs = run.tidy("ktls").query("metric == 'throughput'")
        best = runs.loc[runs["value"].idxmax()]
        assert (best["mode"], round(best["value"] / 1e9, 2)) == ("inline", 9.36)

    def test_no_container_run_is_as_slow_as_the_papers_588(self, run):
        runs = run.tidy("ktls").query("metric == 'throughput' and containers > 0")["value"] / 1e6
        assert (len(runs), round(runs.min()), round(runs.max())) == (144, 813, 1555)

    def test_the_papers_watts_are_sums_of_samples(self, run, shared):
        lines = (shared / "published/tls-offloading/baremetal/power/inline.csv").read_text().split()
        summed = sum(int(line.split(",")[1]) for line in lines[1:]) / 1e6
        assert round(summed) == 8440
        assert means(run, "energy_nginx")["inline"] == [pytest.approx(15 * summed)]
        power = means(run, "power_nginx", "containers >= 0")
        assert all(9 < watts < 20 for each in power.values() for watts in each)

    def test_cpu_time_is_in_seconds_and_fits_the_one_core_it_was_pinned_to(self, run):
        found = {mode: round(each[0]) for mode, each in means(run, "cpu_time_nginx").items()}
        assert found == {
            "userspace": 5726,
            "software-ktls": 4169,
            "coprocessor": 1400,
            "inline": 1896,
        }
        assert 0.8 < found["userspace"] / means(run, "cpu_series_time")["userspace"][0] < 1

    def test_claims(self, run):
        claims = (
            verdict_tables.table(run, "claims").query("experiment == 'ktls'").set_index("claim")
        )
        others = claims["verdict"][claims["verdict"] != "holds"].to_dict()
        assert len(claims) == 14
        assert others == {
            **dict.fromkeys(["ktls-6", "ktls-7", "ktls-13"], "differs"),
            **dict.fromkeys(["ktls-11", "ktls-12"], "inconclusive"),
        }
        for claim, published in (("ktls-6", 1.7e9), ("ktls-13", 588e6)):
            assert claims.loc[claim, "published"] == published
            assert "does not follow from the published files" in claims.loc[claim, "note"]

    def test_advice_flips_with_the_connections(self, run):
        advice = verdict_tables.table(run, "advice").query("goal == 'throughput'")
        rows = advice[advice["label"] == "coprocessor containers=0"]
        assert list(rows["advice"]) == ["keep on host", "offload", "offload"]
        assert list(rows["ratio"]) == pytest.approx(
            [1.969 / 5.132, 8.379 / 6.427, 8.375 / 6.401], 1e-3
        )
        assert set(zip(rows["flip_low"], rows["flip_high"], strict=True)) == {(1, 8)}

    def test_figures_2_to_9(self, run):
        items = json.loads(build(run, "ktls", Style.from_config({})).read_text())["items"]
        named = {item["name"][:9] for item in items}
        assert named == {*(f"ktls-fig{n}" for n in range(2, 10)), "ktls-bare", "ktls-cont"}
        assert not any(item["empty"] for item in items)
        assert "wrk adds samples" in " ".join(items[2]["notes"])

    def test_latencies_that_break_littles_law_are_marked(self, run):
        rows = run.tidy("ktls").query("metric == 'latency_mean' and containers == 0")
        assert set(rows["latencies"]) == {"wrk-filled"}
        alone = rows[rows["connections"] == 1]
        assert set(alone["mode"][alone["check"] == "littles-law"]) == {"inline"}
