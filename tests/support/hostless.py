"""The real study, loop and store, with hosts that are only their facts. No number here is measured.

The experiment `toy` gives a number that shows which device it came from. At a `rate`, it is a
queue that serves `LIMIT` requests a second.
"""

import threading
from types import SimpleNamespace
from unittest import mock

import yaml

from analysis.run import Run
from experiments import registry
from hosts.errors import HostError, Unreachable
from nicbench.engine import request
from nicbench.engine.loop import Loop, Stopped
from nicbench.engine.planner import Planner
from nicbench.engine.progress import Progress
from nicbench.readiness import site_checks

LIMIT = {"generic": 8000, "emulated": 1700}
READ = """
from experiments.reading import Description, Goal, Reading
from store.records import Row

DESCRIPTION = Description(
    "Toy", "None.", {"size": int, "rate": int, **%(more)s}, (Goal("throughput", "limit"),),
    group="extra", earlier=%(earlier)r,
)

def read(record):
    rows = tuple(Row(name, value, "ratio") for name, value in record.evidence["said"].items())
    return Reading(rows, limit=record.evidence.get("limit", ""))
"""
MEASURE = """
from experiments.definition import Experiment, Needs
from hosts.config.yamlfile import Model
from tests.support import hostless

class Settings(Model):
    size: int = 16
    rate: int | None = None
    window: int = 4
    %(field)s

EXPERIMENT = Experiment(
    Settings, hostless.measure, lambda point: 1, Needs(), on_request=("split",)
)
"""
#: Called before each trial with its device and its settings. It may raise, or give a `limit`.
hook = [lambda device, point: None]


class Killed(BaseException):
    pass


def measure(trial, point):
    trial.evidence["limit"] = hook[0](trial.spec.name, point) or ""
    limit = LIMIT[trial.spec.entry.profile]
    trial.evidence["said"] = said = {"limit": limit}
    if point.rate:
        said["loss"] = max(0, 1 - limit / point.rate)
        said["latency_p99"] = 4.6 / (limit - point.rate) if point.rate < limit else 1
        said["cpu_load_server"] = busy(point.rate, limit) if trial.placement == "host" else 0.01


def busy(rate, limit=LIMIT["generic"]):
    """The host's cores. A light load costs more for each request."""
    return min(1, 0.2 + 0.8 * rate / limit)


def failing(when):
    def check(device, point):
        if when(device, point):
            raise HostError(f"exit status 1 from `toy {point.size}`: no room", host=device)

    return check


class Bench:
    def __init__(self, folder):
        self.folder, self.results = folder, folder / "run"
        self.said = []
        (folder / "sweeps").mkdir(parents=True, exist_ok=True)
        self.define()
        self.hosts(zeta="emulated")
        self.sweep(size=[16, 64])

    def define(self, name="toy", more="{}", earlier=None, field=""):
        own = self.folder / "experiments" / name
        own.mkdir(parents=True, exist_ok=True)
        (own / "read.py").write_text(READ % {"more": more, "earlier": earlier or {}})
        (own / "measure.py").write_text(MEASURE % {"field": field})
        (own / "sweep.yaml").write_text("quick: {repetitions: 1}")
        registry.add_study(self.folder)

    def hosts(self, **profiles):
        nics = {name: {"profile": profile} for name, profile in profiles.items()}
        (self.folder / "inventory.yaml").write_text(yaml.safe_dump({"lab": True, "nics": nics}))

    def sweep(self, **block):
        (self.folder / "sweeps/toy.yaml").write_text(yaml.safe_dump({"smoke": block}))

    def planner(self, name="toy", **config):
        settings = {"testbed": self.folder, "results": self.results, "effort": "smoke"} | config
        return Planner(request.parse(settings), [name])

    def run(self, name="toy", before=None, stop_after=None, kill_after=None, **config):
        """Gives the trials that it began, each as its device and its settings."""
        planner, begun = self.planner(name, **config), []
        if not planner.pending():
            return begun
        testbed = SimpleNamespace(
            inventory=planner.inventory,
            closing=threading.Event(),
            host=mock.Mock(side_effect=Unreachable("there is none")),
            connected=lambda name: None,
            machine=lambda name: "one",
            separate_cpus=lambda wanted: None,
        )

        def each(device, point):
            if len(begun) == kill_after:
                raise Killed
            if len(begun) == stop_after:
                testbed.closing.set()
            begun.append((device, point))
            return before and before(device, point)

        def examine(_, __, sites):
            hosts = planner.inventory.hosts
            facts = {name: {"profile": spec.entry.profile} for name, spec in hosts.items()}
            return {
                s: site_checks.Readiness({host: facts[host] for host in s.hosts}) for s in sites
            }

        hook[0] = each
        progress = Progress()
        progress.say = progress.show = self.said.append
        planner.folder.write_manifest(planner.manifest([name]))
        loop = Loop(
            testbed, planner.folder, planner.plan(name), planner.next_launch(name), progress
        )
        with mock.patch.object(site_checks, "check_sites", examine):
            try:
                loop.run()
            except (Killed, Stopped):
                self.said.append("cut off")
        return begun

    def table(self, name="toy", metric="limit"):
        """By device and size, the values that count."""
        rows = (
            Run(self.results)
            .tidy(name)
            .query("status == 'ok' and variant == '' and metric == @metric")
        )
        return {key: list(own["value"]) for key, own in rows.groupby(["device", "size"])}


def report_served_rate(monkeypatch):
    """Have the toy also say what rate it served, which a search needs."""
    toy = measure

    def with_served_rate(trial, point):
        toy(trial, point)
        said = trial.evidence["said"]
        said["served_rate"] = min(point.rate, said["limit"])

    monkeypatch.setitem(globals(), "measure", with_served_rate)
