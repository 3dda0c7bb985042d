"""A request held against its run folder: what is left to measure. No host is contacted here."""

import functools
import secrets
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from experiments.registry import descriptions
from hosts.config import inventory as inventories
from hosts.config.inventory import Inventory
from nicbench.engine import sweep
from nicbench.engine.plan import Plan
from nicbench.engine.request import Request
from nicbench.engine.schedule import Policy
from nicbench.readiness import hostsettings
from store import standing
from store.errors import UserError
from store.folder import RunFolder
from store.records import Device, Launch, Manifest, digest
from store.toolkit import toolkit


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

    def plan(self, name: str) -> Plan:
        if name not in self._plans:
            request = self.request
            own = Path(request.sweeps) if request.sweeps else sweep.own_folder(self.inventory)
            if request.sweeps and not own.is_dir():
                raise UserError(f"sweeps={own} is not a folder. `nicbench init` makes one.")
            adaptive = self.effort == "adaptive" or request.budget is not None
            precision = request.precision if adaptive else None
            policy = Policy(self.seed, precision, request.cap, request.budget is not None)
            self._plans[name] = Plan(
                name, self.inventory, sweep.load(name, self.effort, own, self.inventory), policy
            )
        return self._plans[name]

    def pending(self) -> list[str]:
        """Those of the asked experiments that need the testbed."""
        if self.earlier and self.earlier.imported:
            if self.asked and self.request.redo:
                raise UserError(f"{self.folder.path} is an imported run, which cannot be redone.")
            return []
        return [name for name in self.asked if self._is_pending(name)]

    def _is_pending(self, name: str) -> bool:
        following = self.next_launch(name)
        launches = self.folder.launches(name)
        if not self.plan(name).sites:
            return False
        if not launches or (launches[-1].series, launches[-1].plan) != (
            following.series,
            following.plan,
        ):
            return True
        finish = self.folder.finish(launches[-1])
        return finish is None or finish.left > 0 or self.folder.count(name) < finish.records

    def next_launch(self, name: str) -> Launch:
        launches = self.folder.launches(name)
        plan, redo = self.plan(name), self._redo_token if name in self.request.redo else None
        series = launches[-1].series if launches else 1
        if launches and redo and not any(each.config.get("redo") == redo for each in launches):
            series += 1
        config = self._config() | {"sweep": plan.sweep, "redo": redo}
        profiles = [spec.profile.model_dump(mode="json") for spec in self.inventory.hosts.values()]
        fingerprint = digest([self._config() | {"seed": None}, plan.sweep, profiles])
        number = launches[-1].number + 1 if launches else 1
        return Launch(name, number, series, bool(redo), fingerprint, config, toolkit(), 0.0)

    @functools.cached_property
    def _redo_token(self) -> str:
        """Names this `redo`. The same command, cut off and given again, gets the same name."""
        prefix = ",".join(self.request.redo) + ":"
        last = [each for name in self.request.redo for each in self.folder.launches(name)[-1:]]
        tokens = [
            str(launch.config.get("redo")) for launch in sorted(last, key=lambda e: e.started)
        ]
        if tokens and tokens[-1].startswith(prefix):
            finished = [
                e for e in last if e.config.get("redo") == tokens[-1] and self.folder.finish(e)
            ]
            if len(finished) < len(self.request.redo):
                return tokens[-1]
        return prefix + secrets.token_hex(4)

    def estimate(self, name: str) -> tuple[int, float]:
        series = self.next_launch(name).series
        records = [record for record in self.folder.records(name) if record.series == series]
        return self.plan(name).estimate(standing.current(records))

    def spent_s(self, name: str) -> float:
        """How much of the budget earlier launches of this very plan have used."""
        following = self.next_launch(name)
        same = {
            launch.number: launch.started
            for launch in self.folder.launches(name)
            if (launch.plan, launch.series) == (following.plan, following.series)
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
            "inventory": self.inventory.file.model_dump(mode="json", exclude_defaults=True),
        }

    def manifest(self, measuring: Iterable[str]) -> Manifest:
        inventory = self.inventory
        earlier = self.earlier or Manifest(inventory.name, {})
        devices = {
            name: Device(spec.role, spec.entry.profile, spec.profile.emulated or inventory.file.lab)
            for name, spec in inventory.hosts.items()
        }
        sweeps = {name: self.plan(name).sweep for name in measuring}
        return replace(
            earlier,
            devices={**earlier.devices, **devices},
            emulated=earlier.emulated or inventory.emulated,
            config=self._config() | {"sweeps": {**earlier.config.get("sweeps", {}), **sweeps}},
            seed=self.seed,
            toolkit=toolkit(),
        )
