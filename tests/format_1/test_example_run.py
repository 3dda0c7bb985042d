"""A run and inventories as format 1 stored them. Every release must open them whole.

Never record `data/example-run` again or edit these to make a test pass: migrate, and add new ones.
"""

import json
import os
import shutil
import subprocess
import sys

import pytest

from analysis.run import Run
from nicbench.readiness import study_folder
from store.records import digest
from tests.support.lab import ROOT

RUN = ROOT / "data/example-run"
TRIALS = {"speed": 192, "vpn": 24, "radius": 48, "https": 72}
COLUMNS = {
    "speed": "algorithm operation size accelerator processes",
    "vpn": "cipher offload esp",
    "radius": "workload rate threading generator",
    "https": "tls handshake size workers accelerator",
}
SHARED = "testbed placement device variant metric unit emulated"


@pytest.fixture(scope="module")
def run():
    return Run(RUN)


def test_the_recorded_run_is_unchanged():
    files = sorted((RUN / "raw").rglob("*.json"))
    assert digest([json.loads(path.read_text()) for path in files]) == "7ae31116a053"


@pytest.mark.parametrize("experiment", TRIALS)
def test_every_trial_still_counts_and_every_column_is_there(run, experiment):
    assert list(run.trials(experiment)["status"]) == ["ok"] * TRIALS[experiment]
    assert set(run.summary(experiment)["n"]) == {3}
    assert set(run.facts(experiment)) >= {"server", "nic"}
    assert run.launch(experiment).config["effort"] == "quick"
    keys = f"{SHARED} {COLUMNS[experiment]}"
    assert {*f"{keys} repetition value status reason trial source".split()} <= {
        *run.tidy(experiment)
    }
    assert {*f"{keys} n mean median sd low high capped".split()} <= {*run.summary(experiment)}


def from_openssl(steps):
    return float(steps["speed"]["stdout"].split(":")[-1])


def from_iperf3(steps):
    return json.loads(steps["iperf3"]["stdout"])["end"]["sum_received"]["bits_per_second"]


def from_generator(steps):
    return json.loads(steps["load"]["stdout"])["last_reply_s"]


def from_wrk(steps):
    return float(steps["wrk"]["stdout"].split("Requests/sec:")[1].split()[0])


@pytest.mark.parametrize(
    ("experiment", "metric", "printed"),
    [
        ("speed", "throughput", from_openssl),
        ("vpn", "throughput", from_iperf3),
        ("radius", "batch_time", from_generator),
        ("https", "request_rate", from_wrk),
    ],
)
def test_the_tables_hold_what_the_tools_printed(run, experiment, metric, printed):
    rows = run.tidy(experiment).query("metric == @metric")
    raw = [json.loads((RUN / "raw" / f"{trial}.json").read_text()) for trial in rows["trial"]]
    assert raw
    assert list(rows["value"]) == pytest.approx([printed(each["steps"]) for each in raw], rel=1e-3)


@pytest.mark.slow
def test_it_builds_to_the_paper_with_no_daemon_installed(tmp_path):
    shutil.copytree(RUN / "raw", tmp_path / "run/raw")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/bash").symlink_to(shutil.which("bash"))
    targets = ["figures", "paper", "report", "--config", f"results={tmp_path / 'run'}"]
    subprocess.run(
        [sys.executable, "-m", "snakemake", *targets],
        cwd=ROOT,
        env=os.environ | {"PATH": str(tmp_path / "bin")},
        check=True,
    )
    for made in ("figures/fig6c-https-throughput.png", "paper/paper.pdf", "report.html"):
        assert (tmp_path / "run" / made).stat().st_size > 10_000


def test_an_inventory_with_every_key_of_format_1_loads(tmp_path):
    (tmp_path / "rack.yaml").write_text("""
format: 1
lab: false
ssh_config: config
known_hosts: known
reconnect_s: 60
notify: "true"
client: {ssh: me@client.example, address: 192.0.2.2, programs: {radperf: /opt/radperf}}
server: {ssh: "me@server.example:2222", address: 192.0.2.5, cpus: 0-3, workdir: /var/tmp, key: id}
nics:
  bf2:
    ssh: ubuntu@bf2.example
    via: server
    address: 192.0.2.15
    profile: bluefield-2
    sudo: true
    ports: {https: 8443}
    environment: {NAME: value}
    options: {vpn: {esp: userspace}}
  fpga: {external: true, address: 192.0.2.16}
""")
    for name in ("config", "known", "id"):
        (tmp_path / name).touch()
    hosts = study_folder.load_inventory(str(tmp_path / "rack.yaml")).hosts
    assert list(hosts) == ["client", "server", "bf2", "fpga"]
    assert (hosts["bf2"].entry.via, hosts["bf2"].entry.ports) == ("server", {"https": 8443})
