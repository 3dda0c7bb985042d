"""A request held against its run folder: what is left to measure. No host is contacted here."""

import functools
import secrets
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from experiments.registry import describe, descriptions
from hosts.config import inventory as inventories
from hosts.config.inventory import Inventory
from nicbench.engine import narrowing, sweep
from nicbench.engine.history import History
from nicbench.engine.plan import Plan, levels
from nicbench.engine.request import Request
from nicbench.engine.schedule import SPARE_S, Policy
from nicbench.readiness import hostsettings
from store import standing
from store.errors import UserError
from store.folder import RunFolder
from store.records import Device, Launch, Manifest, canonical, digest
from store.toolkit import toolkit

_LARGER = ("paper", "adaptive")


class Study:
    def __init__(self, request: Request, asked: Collection[str] = ()) -> None:
        """`asked` are the experiments that the targets name. With none, nothing is measured."""
        self.request = request
        self.asked = [name for name in descriptions() if asked and name in (*asked, *request.redo)]
        self.testbed = request.testbed or inventories.default()
        effort: str = request.effort or ("adaptive" if request.budget else "quick")
        results = request.results or f"results/{inventories.name(self.testbed)}-{effort}"
        self.folder = RunFolder(Path(results).expanduser())
        self.earlier = self.folder.manifest() if self.folder.exists() else None
        # Naming a folder without its effort must not replace long trials with short ones.
        recorded = self.earlier.config.get("effort") if self.earlier else None
        self.effort: str = request.effort or recorded or effort
        self._plans: dict[str, Plan] = {}

    @functools.cached_property
    def inventory(self) -> Inventory:
        inventory = hostsettings.load(self.testbed)
        if self.earlier:
            was = (self.earlier.testbed, self.earlier.config.get("inventory", {}).get("lab", False))
            if was != (inventory.name, inventory.file.lab):
                raise UserError(
                    f"{self.folder.path} holds a run of the testbed '{self.earlier.testbed}', and "
                    f"this is another, '{inventory.name}'. Give its inventory with testbed=, choose "
                    "another folder with results=, or build `tables figures paper report` only."
                )
        return inventory

    @functools.cached_property
    def seed(self) -> int:
        seeds = (
            self.request.seed,
            self.earlier.seed if self.earlier else None,
            secrets.randbelow(2**32),
        )
        return next(seed for seed in seeds if seed is not None)

    @functools.cached_property
    def control(self) -> bool:
        """A folder keeps its choice, so that a finished run measures nothing more."""
        usual = self.earlier.config.get("control") if self.earlier else self.effort in _LARGER
        return bool(usual if self.request.control is None else self.request.control)

    @property
    def margin(self) -> float:
        kept = self.earlier.config.get("margin") if self.earlier else None
        return (
            kept if kept and "margin" not in self.request.model_fields_set else self.request.margin
        )

    @property
    def _devices(self) -> Mapping[str, Device]:
        return self.earlier.devices if self.earlier else {}

    def plan(self, name: str) -> Plan:
        if name not in self._plans:
            request = self.request
            own = Path(request.sweeps) if request.sweeps else sweep.own_folder(self.inventory)
            if request.sweeps and not own.is_dir():
                raise UserError(f"sweeps={own} is not a folder. `nicbench init` makes one.")
            adaptive = self.effort == "adaptive" or request.budget is not None
            precision = request.precision if adaptive else None
            points = sweep.load(name, self.effort, own, self.inventory)
            # A user's own sweep gets exactly the repetitions that it names.
            default = self.effort == "quick" and describe(name).group == "main"
            shipped = default and points == sweep.load(name, self.effort, None, self.inventory)
            budgeted, spare_s = request.budget is not None, SPARE_S if shipped else 0.0
            policy = Policy(self.seed, precision, request.cap, budgeted, self.margin, spare_s)
            known = {host: it.identity for host, it in self._devices.items()}
            self._plans[name] = Plan(
                name, self.inventory, points, policy, request.only, self.control, known
            )
        return self._plans[name]

    def pending(self) -> list[str]:
        """Those of the asked experiments that need the testbed."""
        if self.earlier and self.earlier.imported:
            if self.asked and self.request.redo:
                raise UserError(f"{self.folder.path} is an imported run, which cannot be redone.")
            return []
        if self.request.only and self.asked:
            plans = map(self.plan, self.asked)
            cells = (
                c for p in plans for site in p.all_sites for c in p.all_cells(site, p.guess(site))
            )
            narrowing.require_match(self.request.only, map(levels, cells))
        return [
            name for name in self.asked if self.plan(name).sites and not self._is_finished(name)
        ]

    def _is_finished(self, name: str) -> bool:
        following = self.next_launch(name)
        for launch in reversed(self.folder.launches(name)):
            finish = self.folder.finish(launch)
            if not (finish and self._has_plan(launch, following)):
                return False
            swapped = any(
                standing.differ(then, self._devices[host].identity)
                for host, then in launch.config.get("devices", {}).items()
                if host in self._devices and not self._devices[host].retired
            )
            if swapped or finish.left or self.folder.count(name) < finish.records:
                return False
            if launch.config.get("only", {}) in ({}, self.request.only):
                return not following.redo or launch.series == following.series
        return False

    def _has_plan(self, launch: Launch, following: Launch) -> bool:
        if "profiles" in launch.config:
            return launch.plan == following.plan
        # The first release did not keep its profiles, and its digest covers fields that have grown.
        config = RunFolder(self.folder.path).launches(launch.experiment)[launch.number - 1].config
        profiles = {"profiles": following.config["profiles"]}
        return _fingerprint(launch.experiment, {**config, **profiles}) == following.plan

    def next_launch(self, name: str) -> Launch:
        launches = self.folder.launches(name)
        plan, redo = self.plan(name), self._redo_token if name in self.request.redo else None
        series = max((each.series for each in launches), default=1)
        if launches and redo and not any(each.config.get("redo") == redo for each in launches):
            series += 1
        profiles = [
            spec.profile.model_dump(mode="json", exclude_defaults=True, exclude={"title", "notes"})
            for spec in self.inventory.hosts.values()
        ]
        own = {"sweep": plan.sweep, "redo": redo, "only": plan.only, "profiles": digest(profiles)}
        config = self._config() | own
        number = launches[-1].number + 1 if launches else 1
        return Launch(
            name, number, series, bool(redo), _fingerprint(name, config), config, toolkit(), 0.0
        )

    @functools.cached_property
    def _redo_token(self) -> str:
        """Names this `redo`. The same command gets the same name until it has measured it all."""
        asked = [name for name in self.request.redo if self.plan(name).sites]
        last = [each for name in asked for each in self.folder.launches(name)[-1:]]
        prefix = ",".join(self.request.redo) + ":"
        newest = max(last, key=lambda launch: launch.started).config if last else {}
        token = str(newest.get("redo"))
        if token.startswith(prefix) and newest.get("only", {}) == self.request.only:
            finishes = [
                self.folder.finish(each) for each in last if each.config.get("redo") == token
            ]
            if sum(bool(each and not each.failed) for each in finishes) < len(asked):
                return token
        return prefix + secrets.token_hex(4)

    def estimate(self, name: str) -> tuple[int, float]:
        """The trials that are sure to come, and their time. It takes the hosts to be unchanged."""
        plan = self.plan(name)
        cells = [cell for site in plan.sites for cell in plan.cells(site, plan.guess(site))]
        history = History(self.folder, plan, self.next_launch(name))
        for cell in cells:
            history.credit(cell, None)
        return plan.left(cells if plan.possible else [])

    def spent_s(self, name: str) -> float:
        """How much of the budget earlier launches of this very plan have used."""
        following = self.next_launch(name)
        same = {
            launch.number: launch.started
            for launch in self.folder.launches(name)
            if (launch.series, launch.config.get("only", {}))
            == (following.series, self.request.only)
            and self._has_plan(launch, following)
        }
        ended = dict(same)
        for record in self.folder.records(name):
            if record.launch in same:
                ended[record.launch] = max(ended[record.launch], record.ended)
        return sum(ended.values()) - sum(same.values())

    def _config(self) -> dict[str, Any]:
        adaptive = self.effort == "adaptive" or self.request.budget is not None
        return {
            "effort": self.effort,
            "seed": self.seed,
            "precision": self.request.precision if adaptive else None,
            "cap": self.request.cap if adaptive else None,
            "budget_s": self.request.budget,
            "control": self.control,
            "margin": self.margin,
            "inventory": self.inventory.file.model_dump(mode="json", exclude_defaults=True),
        }

    def manifest(self, measuring: Iterable[str]) -> Manifest:
        inventory = self.inventory
        earlier = self.earlier or Manifest(inventory.name, {})
        devices = {name: replace(device, retired=True) for name, device in earlier.devices.items()}
        for name, spec in inventory.hosts.items():
            # What the inventory says of a host holds also for a run that does not contact it.
            said = {
                "profile": spec.entry.profile,
                "cpus": spec.entry.cpus,
            }
            identity = {**(devices[name].identity if name in devices else {}), **said}
            emulated = spec.profile.emulated or inventory.file.lab
            title = spec.profile.title * (spec.entry.profile != "generic")
            devices[name] = Device(
                spec.role, spec.entry.profile, emulated, identity=identity, title=title
            )
        sweeps = {name: self.plan(name).sweep for name in measuring}
        return replace(
            earlier,
            devices=devices,
            emulated=earlier.emulated or inventory.emulated,
            config=self._config() | {"sweeps": {**earlier.config.get("sweeps", {}), **sweeps}},
            seed=self.seed,
            toolkit=toolkit(),
        )


def _fingerprint(experiment: str, config: Mapping[str, Any]) -> str:
    """What a launch was to measure. A factor or setting that a later release adds leaves it as is."""
    earlier = describe(experiment).earlier
    points = [
        {name: at for name, at in point.items() if name not in earlier or at != earlier[name]}
        for point in config["sweep"]
    ]
    keys = ("effort", "precision", "cap", "budget_s", "inventory", "profiles", "control")
    return digest(
        [{key: config[key] for key in keys if config.get(key)}, sorted(map(canonical, points))]
    )
