"""Runs the real trial loop, or the real workflow, on a lab of the test's own."""

import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from experiments.registry import evaluate
from hosts.config import inventory
from hosts.lab.lab import Lab
from nicbench.engine import request
from nicbench.engine.controller import Controller
from nicbench.engine.planner import Planner
from store.folder import RunFolder
from store.ledger import Ledger
from store.records import Record

ROOT = Path(__file__).resolve().parents[2]
LAB = {"lab": True, "nics": {"nic": {"profile": "emulated"}}}
#: The quickest: one placement.
SERVER_ONLY = {"lab": True}


@dataclass
class Result:
    record: Record
    status: str
    reason: str
    values: dict
    labels: dict


def write_study(folder, sweeps, hosts=LAB):
    """A study folder whose `smoke` and `adaptive` are these blocks: {experiment: block or blocks}."""
    (folder / "sweeps").mkdir(parents=True, exist_ok=True)
    (folder / "inventory.yaml").write_text(yaml.safe_dump(hosts, sort_keys=False))
    for experiment, blocks in sweeps.items():
        points = blocks if isinstance(blocks, list) else [blocks]
        text = yaml.safe_dump({effort: {"points": points} for effort in ("smoke", "adaptive")})
        (folder / "sweeps" / f"{experiment}.yaml").write_text(text)


def measure(folder, experiment, blocks, hosts=LAB, **config):
    """Measure in this process into `folder/run`, and give the trials that count."""
    write_study(folder, {experiment: blocks}, hosts)
    settings = {"testbed": folder, "effort": "smoke", "results": folder / "run"} | config
    planner = Planner(request.parse(settings), [experiment])
    controller = Controller(planner, planner.pending())
    try:
        for name in planner.pending():
            controller.measure(name)
    finally:
        controller.close()
    return results(folder, experiment)


def results(folder, experiment):
    found = []
    for record in Ledger(RunFolder(folder / "run")).current_records(experiment):
        evaluation = evaluate(record)
        values = {row.metric: row.value for row in evaluation.rows}
        found.append(
            Result(record, evaluation.status, evaluation.reason, values, dict(evaluation.labels))
        )
    return sorted(found, key=lambda each: each.record.started)


def command(*arguments):
    return [sys.executable, "-P", "-m", "nicbench", *map(str, arguments)]


def nicbench(folder, *arguments, **options):
    """Run the command in `folder`. Its stdout holds both streams."""
    return subprocess.run(
        command(*arguments),
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        **options,
    )


@contextmanager
def machines(folder, nics=("nic",), prepare=None):
    """Hosts that outlive a run: gives the Lab, and an ordinary inventory that reaches them."""
    folder.mkdir(parents=True, exist_ok=True)
    asked = folder / "machines.yaml"
    asked.write_text(yaml.safe_dump({"lab": True, "nics": {name: {} for name in nics}}))
    with Lab(inventory.load(str(asked)), prepare) as lab:
        entries = {
            name: spec.entry.model_dump(include={"ssh", "address", "workdir"})
            for name, spec in lab.inventory.hosts.items()
        }
        hosts = {"client": entries.pop("client"), "server": entries.pop("server"), "nics": entries}
        yield lab, hosts | {"ssh_config": lab.inventory.file.ssh_config}


def on(lab, host, script):
    """Run a script on a host as a bystander would, with OpenSSH, and give its output."""
    ssh = ["ssh", "-F", lab.inventory.file.ssh_config, lab.inventory.hosts[host].entry.ssh, script]
    return subprocess.run(ssh, capture_output=True, text=True, timeout=60, check=True).stdout
