"""`profile=true` adds one trial under perf to each point, and changes no result."""

import os
import re
import shutil
from collections import Counter
from dataclasses import replace

import pytest

from analysis import verdict_tables
from analysis.run import Run
from analysis.tables import csvrows, profiles
from experiments import registry
from figures.kit.style import Style
from nicbench.engine.schedule import TrialSchedule
from paper import flame_graph, report
from store.ledger import Ledger
from tests.support import documents, hostless, lab
from tests.support.hostless import LIMIT, Bench
from workflow import stamps

#: The device hashes, while its neighbour on the same kernel keeps a core busy.
WORKLOAD = """\
serve:
  - host: client
    command: [sh, -c, "echo up; exec sha512sum /dev/zero"]
    ready: {output: up}
measure:
  host: device
  command: [openssl, speed, -mr, -seconds, "1", -bytes, "16384", -evp, sha256]
duration_s: 1
metrics: {rate: {pattern: '^\\+F:\\d+:sha256:([\\d.]+)', unit: B/s, better: higher}}
"""
#: The start of what perf 6.1 says to an ordinary account.
REFUSAL = """#!/bin/sh
echo 'Error:
Access to performance monitoring and observability operations is limited.
Consider adjusting /proc/sys/kernel/perf_event_paranoid setting to open' >&2
exit 255
"""


def results(path, experiment="toy"):
    """All tables but those that account for every record, as text."""
    run = Run(path)
    tables = [run.tidy(experiment), run.summary(experiment)]
    tables += [verdict_tables.table(run, name) for name in ("answer", "best", "checks", "unjudged")]
    return [table.to_csv() for table in tables]


def test_a_finished_run_gets_only_the_selected_profiles_and_only_once(tmp_path):
    bench = Bench(tmp_path)
    bench.sweep(size=[16, 64], repetitions=2)
    bench.run(control=True)
    before = results(bench.results)

    assert bench.planner(profile=True, only="size=64").estimate("toy").trials == 2
    begun = bench.run(profile=True, only="size=64")
    assert [(device, point.size) for device, point in begun] == [("server", 64), ("zeta", 64)]
    assert results(bench.results) == before
    assert Counter(Run(bench.results).trials("toy")["standing"]) == {"current": 12, "profile": 2}
    assert not bench.planner(profile=True, only="size=64").pending()
    assert not bench.planner().pending()
    assert [point.size for _, point in bench.run(profile=True)] == [16, 16]


def test_profiling_does_not_reopen_what_adaptive_effort_has_settled(tmp_path, monkeypatch):
    noise = iter([1, 0.7, 1.3, 0.9, 1.1, 0.8, 1.2] * 100)
    monkeypatch.setitem(LIMIT, "generic", 0)
    monkeypatch.setitem(LIMIT, "emulated", 0)

    def vary(device, point):
        LIMIT.update(dict.fromkeys(LIMIT, 1000 * next(noise)))

    bench = Bench(tmp_path)
    (tmp_path / "sweeps/toy.yaml").write_text("adaptive: {like: quick, size: [16, 64]}")
    settings = {"effort": "adaptive", "cap": 6, "control": False, "before": vary}
    bench.run(**settings)
    before = results(bench.results)
    assert Run(bench.results).summary("toy")["capped"].all()
    assert len(bench.run(profile=True, only="size=16", **settings)) == 2
    assert results(bench.results) == before


def test_the_spare_time_of_a_finished_run_is_not_spent_again(tmp_path, monkeypatch):
    bench = Bench(tmp_path)
    bench.run()
    monkeypatch.setattr(TrialSchedule, "_blocks_for_open_comparisons", lambda *_: ["block"])
    for profile, expected in ((False, ["block"]), (True, [])):
        plan = bench.planner(profile=profile).plan("toy")
        schedule = replace(plan.schedule, spare_s=24)
        assert list(schedule.extra_blocks(plan.treatments(plan.sites[0]))) == expected


def test_a_failed_profile_leaves_the_run_complete_and_is_tried_again(tmp_path):
    bench = Bench(tmp_path)
    bench.sweep(size=16)
    bench.run()
    bench.run(profile=True, before=hostless.failing(lambda device, _: device == "zeta"))
    assert Ledger(bench.planner().folder).progress()["toy"].complete
    assert [device for device, _ in bench.run(profile=True)] == ["zeta"]


def test_a_search_is_profiled_at_its_capacity_or_says_that_it_has_none(tmp_path, monkeypatch):
    hostless.report_served_rate(monkeypatch)
    bench = Bench(tmp_path)
    search = {"low": 2000, "high": "50k", "latency_p99": "20ms", "unit": "req/s"}
    bench.sweep(rate={"search": search})
    device, point = bench.run(profile=True)[-1]
    ((capacity,),) = bench.table(metric="capacity").values()
    assert (device, point.rate) == ("server", round(capacity))
    assert Counter(Run(bench.results).trials("toy")["standing"])["profile"] == 1
    (said,) = [line for line in bench.said if "not profiled" in line]
    assert "zeta" in said and "Give `rate` a level" in said


@pytest.mark.lab
def test_a_workload_is_profiled_once_perf_can_be_used(tmp_path, capsys, monkeypatch):
    if not (shutil.which("perf") and flame_graph.program()) or os.getuid():
        pytest.skip("it needs perf, flamegraph.pl and root")
    (tmp_path / "workloads").mkdir()
    (tmp_path / "workloads/own.yaml").write_text(WORKLOAD)
    registry.add_study(tmp_path)
    perf = tmp_path / "perf"
    hosts = lab.SERVER_ONLY | {"server": {"programs": {"perf": str(perf)}}}

    def profiled():
        found = lab.measure(tmp_path, "own", {}, hosts, profile=True)
        assert [each.record.factors.get("variant") for each in found] == [None, "profile"]
        assert found[0].status == "ok" and found[0].record.launch == 1
        return found[1]

    absent = profiled()
    assert absent.status == "unsupported" and "Install linux-perf" in capsys.readouterr().err
    perf.write_text(REFUSAL)
    perf.chmod(0o755)
    refused = profiled()
    assert refused.status == "unsupported" and "`sudo: true`" in refused.reason
    perf.unlink()
    perf.symlink_to(shutil.which("perf"))
    folded = profiled().record.steps["profile of server"].stdout
    assert "openssl;" in folded and "sha512sum" not in folded and "/" not in folded

    run = documents.prepared(tmp_path / "run")
    assert profiles.PATH == stamps.PROFILE_TABLE
    rows = csvrows.read(run.path / profiles.PATH)
    shares = {row["category"]: float(row["share"]) for row in rows}
    assert shares["cipher"] > 0.7 and sum(shares.values()) == pytest.approx(1, abs=0.001)
    page = report.build(run, Style()).read_text()
    assert re.search(r"<title>\[libcrypto\.so\.3\] \([\d,]+ samples", page)
    assert "onmouseover" not in page
    monkeypatch.setattr(flame_graph, "program", lambda: None)
    page = report.build(run, Style()).read_text()
    assert flame_graph.PACKAGE in page and "Unattributed" in page
