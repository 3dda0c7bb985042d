"""Plants bottlenecks on the lab, and counts how many of them the summary tables name rightly.

    python -m benchmarks.limits [WORD]

With a word, only the plants whose name has it are run. It needs gcc, two cores and the programs of
the experiments. A busy neighbour is none of the named limits. It counts as named rightly if the
limit is `unknown`, the rate is marked "at least", and the evidence blames other programs.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from analysis.loading import load_results
from analysis.run import Run
from experiments import registry
from hosts.config import inventory
from hosts.config.fields import cpu_set
from hosts.lab import cpus
from nicbench.engine import request
from nicbench.engine.controller import Controller
from nicbench.engine.planner import Planner
from store.limit import UNKNOWN, Limit

ROOT = Path(__file__).resolve().parents[1]
TARGET = 0.9
NEIGHBOUR = "neighbour"


@dataclass(frozen=True)
class Plant:
    """One point on the lab's card, and the limit that its set-up gives it."""

    name: str
    limit: str
    experiment: str
    point: Mapping[str, Any]
    #: Entries for the inventory's hosts, by name.
    hosts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    #: The host on each of whose CPUs other programs spin, and how many.
    crowd: tuple[str, int] = ("nic", 0)
    #: Whether the card keeps all of the machine's cores, which the client then shares.
    shared: bool = False


HASHING = {"algorithm": "sha256", "size": "16k"}
SIGNING = {"algorithm": "rsa2048"}
WEB = {"tls": "1.3", "handshake": "resumed", "size": "1k", "connections": 8}
FULL = WEB | {"handshake": "full", "key": "rsa4096"}
BULK = WEB | {"size": "1m"}
TUNNEL = {"cipher": "aes-256-gcm", "pings": 2, "ping_interval_s": 0.02}
LOGINS = {"workload": "saturating", "threading": "single"}
HTTP2 = {"streams": 16, "connections": 4, "workers": 1}
SLOW_CLIENT = ("client", 6)
TOY = {"nic": {"profile": "toy"}}


def capped(rate: str, host: str = "nic") -> dict[str, dict[str, str]]:
    return {host: {"link_rate": rate}}


PLANTS = [
    Plant("one process", "one core", "speed", HASHING),
    Plant("one process", "one core", "scaling", SIGNING | {"processes": 1}),
    Plant("one worker", "one core", "https", FULL, shared=True),
    Plant("one worker", "one core", "https", BULK),
    Plant(
        "one worker", "one core", "handshake", {"workload": "rate", "key": "rsa4096", "workers": 1}
    ),
    Plant("one tunnel", "one core", "vpn", TUNNEL),
    Plant("every process", "all cores", "speed", HASHING | {"processes": "all"}),
    Plant("slow client", "client", "https", WEB, crowd=SLOW_CLIENT),
    Plant("slow client", "client", "https", BULK, crowd=("client", 12)),
    Plant("slow client", "client", "vpn", TUNNEL | {"cipher": "plaintext"}, crowd=SLOW_CLIENT),
    Plant("slow client", "client", "vpn", TUNNEL, crowd=SLOW_CLIENT),
    Plant("slow client", "client", "radius", LOGINS, crowd=SLOW_CLIENT),
    Plant("slow client", "client", "http2", HTTP2, crowd=SLOW_CLIENT),
    Plant("capped link", "link", "https", WEB | {"size": "100k"}, capped("80Mbit/s")),
    Plant("capped link", "link", "https", WEB | {"size": "10k"}, capped("20Mbit/s", "client")),
    Plant("capped link", "link", "vpn", TUNNEL, capped("40Mbit/s")),
    Plant("capped link", "link", "vpn", TUNNEL | {"cipher": "plaintext"}, capped("500Mbit/s")),
    Plant("capped link", "link", "radius", LOGINS, capped("4Mbit/s")),
    Plant("capped link", "link", "http2", HTTP2, capped("2Mbit/s")),
    Plant("low rate", "offered load", "radius", {"workload": "sustained", "rate": 1000}),
    Plant("low rate", "offered load", "vpn", TUNNEL | {"protocol": "udp", "rate": 10_000_000}),
    Plant("low rate", "offered load", "capacity", {"workload": "handshake", "rate": 50}),
    Plant("one connection", "round trip", "https", WEB | {"connections": 1}),
    Plant(
        "one connection",
        "round trip",
        "radius",
        {"workload": "batch", "requests": 5000, "window": 1},
    ),
    Plant("one connection", "round trip", "http2", HTTP2 | {"streams": 1, "connections": 1}),
    Plant("slow accelerator", "accelerator", "speed", SIGNING | {"accelerator": "toy"}, TOY),
    Plant(
        "slow accelerator",
        "accelerator",
        "https",
        FULL | {"key": "rsa2048", "accelerator": "toy"},
        TOY,
    ),
    Plant("busy neighbour", NEIGHBOUR, "speed", HASHING, crowd=("nic", 2)),
    Plant("busy neighbour", NEIGHBOUR, "https", FULL, crowd=("nic", 1)),
    Plant("busy neighbour", NEIGHBOUR, "vpn", TUNNEL, crowd=("nic", 2)),
]


def write_study(folder: Path, plant: Plant) -> None:
    """Write a study that has the plant's hosts and its one point."""
    for name in ("sweeps", "profiles", "workloads"):
        (folder / name).mkdir(parents=True)
    hosts = {"lab": True, "client": dict(plant.hosts.get("client", {}))}
    hosts["nics"] = {"nic": {"profile": "emulated", **plant.hosts.get("nic", {})}}
    (folder / "inventory.yaml").write_text(yaml.safe_dump(hosts))
    block = {"repetitions": 3, "duration_s": 1, **plant.point}
    (folder / "sweeps" / f"{plant.experiment}.yaml").write_text(
        yaml.safe_dump({"quick": {"points": [block]}})
    )
    shutil.copy(ROOT / "nicbench/examples/workloads/http2.yaml", folder / "workloads")
    if plant.hosts is TOY:
        source, device = ROOT / "tests/support/toy_accelerator.c", folder / "device"
        build = ["gcc", "-shared", "-fPIC", "-DAS_ENGINE", source, "-o", folder / "toy.so"]
        subprocess.run([*map(str, build), "-lcrypto"], check=True)
        device.touch(mode=0o666)
        variables = {"OPENSSL_ENGINES": folder, "TOY_DEVICE": device, "NICBENCH_TOY": "slow"}
        toy = {
            "engine": "toy",
            "algorithms": ["rsa*"],
            "environment": {name: str(value) for name, value in variables.items()},
        }
        profile = {"title": "Toy", "run_on_hardware": False, "accelerators": {"toy": toy}}
        (folder / "profiles/toy.yaml").write_text(yaml.safe_dump(profile))


@contextmanager
def crowding(folder: Path, plant: Plant) -> Iterator[None]:
    """Keep the plant's other programs spinning through the block."""
    host, count = plant.crowd
    crowded = os.sched_getaffinity(0)
    if registry.load(plant.experiment).client and count:
        crowded = cpu_set(cpus.share_out(inventory.load(str(folder)))[host])
    with ExitStack() as stack:
        for cpu in sorted(crowded) * count:
            spin = ["timeout", "120", "taskset", "-c", str(cpu), "sh", "-c", "while :; do :; done"]
            process = stack.enter_context(subprocess.Popen(spin, start_new_session=True))
            stack.callback(process.terminate)
        yield


def measure(folder: Path, plant: Plant) -> Limit:
    """Measure the plant's point, and return the limit of its first rate."""
    write_study(folder, plant)
    os.environ[cpus.VARIABLE] = "shared" if plant.shared else ""
    settings = {"testbed": folder, "results": folder / "run", "only": "device=nic"}
    registry.add_study(folder)
    controller = Controller(
        Planner(request.parse(settings), [plant.experiment]), [plant.experiment]
    )
    controller.progress.say = controller.progress.show = lambda *_: None  # type: ignore[method-assign]
    try:
        with crowding(folder, plant):
            controller.measure(plant.experiment)
    finally:
        controller.close()
    run = Run(folder / "run")
    rates = [each for each in load_results(run, plant.experiment) if each.bottleneck.limit]
    if not rates:
        return Limit(UNKNOWN, f"No valid trial: {run.trials(plant.experiment)['reason'].iloc[0]}")
    return rates[0].bottleneck


def outcome(plant: Plant, found: Limit) -> str:
    blames_others = found.at_least and found.limit_evidence.startswith("Other programs")
    if found.limit == plant.limit or (plant.limit == NEIGHBOUR and blames_others):
        return "right"
    return "unknown" if found.limit == UNKNOWN else "wrong"


def main(word: str = "") -> None:
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as name:
        for index, plant in enumerate(PLANTS):
            if word in f"{plant.name} in {plant.experiment}":
                found = measure(Path(name, str(index)), plant)
                counts[outcome(plant, found)] += 1
                print(f"{outcome(plant, found):8}{plant.name} in {plant.experiment}: {found.limit}")
                print(f"        {found.limit_evidence}", flush=True)
    print(
        f"Of {counts.total()} plants, {counts['right']} were named rightly, {counts['wrong']} "
        f"wrongly and {counts['unknown']} not at all. The target is {TARGET:.0%}, and none wrongly."
    )
    if counts["wrong"] or counts["right"] < TARGET * counts.total():
        sys.exit("the target was missed")


if __name__ == "__main__":
    main(*sys.argv[1:])
