"""wrk's latencies are those that it measured, and obey Little's law."""

import os
import re
import shutil
import subprocess
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from analysis.run import Run
from experiments.registry import evaluate
from experiments.tools.wrk import read as wrk
from experiments.tools.wrk import run as wrk_run
from parsers import littles_law
from store.folder import RunFolder
from store.records import Record, Step
from store.upgrade import upgrade_record
from tests.support import authors
from tests.support.lab import ROOT

CONNECTIONS, STALL_S = 4, 0.5


class Stalling(BaseHTTPRequestHandler):
    """Stands still for the second half of each second since its first request."""

    protocol_version, began_s = "HTTP/1.1", None

    def do_GET(self):
        Stalling.began_s = Stalling.began_s or time.monotonic()
        phase_s = (time.monotonic() - Stalling.began_s) % (2 * STALL_S)
        time.sleep(2 * STALL_S - phase_s if phase_s > STALL_S else 0.002)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx")


@pytest.fixture(scope="module")
def stalled():
    with ThreadingHTTPServer(("127.0.0.1", 0), Stalling) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        script = Path(wrk_run.__file__).with_name("report.lua")
        options = ["-t2", f"-c{CONNECTIONS}", "-d3s", "--timeout", "30s", "-s", script]
        done = subprocess.run(
            ["wrk", *options, f"http://127.0.0.1:{server.server_port}/"],
            env=os.environ | {"NICBENCH_CONNECTIONS": str(CONNECTIONS)},
            capture_output=True,
            text=True,
            timeout=60,
        )
        server.shutdown()
    steps = {"wrk": Step("client", "wrk", done.stdout, done.stderr)}
    return Record("ktls", "host", "server", {}, 1, steps=steps, evidence={"latencies": "measured"})


def reread(record, pattern="", replacement=""):
    step = record.steps["wrk"]
    step = replace(step, stderr=re.sub(pattern, replacement, step.stderr))
    return wrk.read(replace(record, steps={"wrk": step}), 30, CONNECTIONS)


@pytest.mark.slow
def test_a_stalling_server_obeys_littles_law_and_wrks_own_figure_does_not(stalled):
    client = reread(stalled)
    said = {row.metric: row.value for row in client.rows}
    assert (client.problems, client.shortfall) == ((), ())
    assert 0.6 * CONNECTIONS <= said["request_rate"] * said["latency_mean"] <= CONNECTIONS
    assert said["request_rate"] * said["wrk_filled_latency_mean"] > 2 * CONNECTIONS
    assert said["latency_p50"] < said["wrk_filled_latency_p50"]
    assert said["latency_max"] > 0.8 * STALL_S


@pytest.mark.slow
def test_times_that_break_the_law_or_miss_replies_are_caught(stalled):
    assert "never happened" in reread(stalled, r"(measured \d+) \S+", r"\1 900000").problems[0]
    assert "leave out" in reread(stalled, r"(measured \d+) \S+", r"\1 1").shortfall[0]
    assert "3 measured times" in reread(stalled, r"measured \d+", "measured 3").problems[0]


@pytest.mark.slow
def test_an_old_record_keeps_its_figures_and_is_marked(stalled):
    new, old = reread(stalled), reread(upgrade_record(replace(stalled, evidence={})))
    filled = next(row.value for row in new.rows if row.metric == "wrk_filled_latency_mean")
    assert (old.latency_kind, old.problems, old.rows[0].value) == ("wrk-filled", (), filled)
    assert [doubt.check for doubt in old.warnings] == [littles_law.CHECK]


def test_old_and_new_repetitions_of_a_point_are_not_pooled(tmp_path):
    shutil.copytree(ROOT / "data/example-run/raw", tmp_path / "raw")
    folder = RunFolder(tmp_path)
    old = next(iter(folder.records("https")))
    step = old.steps["wrk"]
    replies = re.search(r"(\d+) requests in", step.stdout)[1]
    steps = {**old.steps, "wrk": replace(step, stderr=f"{step.stderr}measured {replies} 7 7 7\n")}
    new = replace(
        old, repetition=4, steps=steps, evidence={**old.evidence, "latencies": "measured"}
    )
    folder.add(new)
    assert evaluate(new).status == "ok"
    means = Run(tmp_path).summary("https").query("metric == 'latency_mean'")
    assert set(zip(means["latencies"], means["n"], strict=True)) == {
        ("wrk-filled", 3),
        ("measured", 1),
    }
    assert set(zip(means["connections"], means["key"], means["curve"], strict=True)) == {
        (4, "rsa4096", "X25519")
    }


@pytest.mark.slow
def test_the_authors_latencies_are_marked_where_the_law_shows_it(shared, tmp_path_factory):
    rows = Run(authors.imported(shared, tmp_path_factory)).tidy("https")
    rows = rows.query("metric == 'latency_mean' and device == 'server' and tls == '1.3'")
    first = rows.query("workers == 1 and variant == ''").set_index("size")["check"]
    assert (first[1024], first[2**20]) == ("", littles_law.CHECK)
    assert set(rows["latencies"]) == {"wrk-filled"}
