"""Holds a request against its run folder, to find what is left to measure. It contacts no host."""

import functools
import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from experiments.registry import describe, descriptions
from hosts.config import profile
from hosts.config.inventory import Inventory
from nicbench.engine import profiling, study_identity, sweep
from nicbench.engine.plan import Plan, RemainingWork
from nicbench.engine.request import Request
from nicbench.engine.schedule import SPARE_S, TrialSchedule
from nicbench.readiness import study_folder
from store import upgrade
from store.errors import UserError
from store.folder import RunFolder
from store.ledger import Ledger
from store.records import Device, Launch, Manifest, digest
from store.toolkit import toolkit

_PROFILE_COMMAND_KEYS = ("counter", "fallbacks", "active", "enter", "leave", "source")


class Planner:
    """Makes each experiment's plan and next launch, and the manifest, for one command."""

    def __init__(self, request: Request, asked: Collection[str] = ()) -> None:
        """`asked` are the experiments that the targets name. With none, nothing is measured."""
        request = study_identity.with_paths(request)
        wanted = {*asked, *request.redo} if asked else set()
        #: The experiments to measure, in their order.
        self.asked = [name for name in descriptions() if name in wanted]
        self.testbed = str(request.testbed)
        self.folder = RunFolder(Path(str(request.results)).expanduser())
        self.ledger = Ledger(self.folder)
        #: The manifest that the folder had before this command, if any.
        self.stored_manifest = self.folder.manifest() if self.folder.exists() else None
        #: The request, with every default filled in.
        self.request = request.with_defaults_from(self.stored_manifest)
        self._plans: dict[str, Plan] = {}

    @functools.cached_property
    def inventory(self) -> Inventory:
        """The testbed's inventory. It is refused if the folder holds a run of another."""
        inventory = study_folder.load_inventory(self.testbed)
        if self.stored_manifest and not study_identity.is_run_of(self.stored_manifest, inventory):
            raise UserError(
                f"{self.folder.path} holds a run of the testbed '{self.stored_manifest.testbed}', and "
                f"this is another, '{inventory.name}'. To add to that run, name its inventory with "
                "testbed=. To start a new run, name another folder with results=. To build its "
                "results without measuring, give the targets `paper report`."
            )
        return inventory

    def plan(self, name: str) -> Plan:
        """Return an experiment's plan. Its sweep is read only once."""
        if name not in self._plans:
            self._plans[name] = plan = self._make_plan(name)
            if self.request.profile and self.ledger.is_finished(self.next_launch(name)):
                self._plans[name] = replace(plan, schedule=replace(plan.schedule, finished=True))
        return self._plans[name]

    def _make_plan(self, name: str) -> Plan:
        request, inventory = self.request, self.inventory
        own_sweeps = Path(request.sweeps) if request.sweeps else sweep.own_folder(inventory)
        if request.sweeps and not own_sweeps.is_dir():
            raise UserError(
                f"sweeps={own_sweeps} is not a folder. Name the folder with your sweep files."
            )
        points = sweep.load(name, request.effort, own_sweeps, inventory)
        # Only the default run gets spare time. A user's own sweep gets the repetitions it names.
        is_default = (
            request.effort == "quick"
            and describe(name).group == "main"
            and points == sweep.load(name, request.effort, None, inventory)
        )
        spare_s = SPARE_S if is_default else 0.0
        schedule = TrialSchedule(request, spare_s)
        devices = self.stored_manifest.devices if self.stored_manifest else {}
        known_facts = {host: device.identity for host, device in devices.items()}
        return Plan(name, request, inventory, points, schedule, known_facts)

    def pending(self) -> list[str]:
        """Return those of the asked experiments that have work left, and so need the testbed."""
        if self.stored_manifest and self.stored_manifest.imported:
            if self.asked and self.request.redo:
                raise UserError(f"{self.folder.path} is an imported run, which cannot be redone.")
            return []
        if self.request.only and self.asked:
            self.request.check_only(
                treatment.levels
                for plan in map(self.plan, self.asked)
                for site in plan.all_sites
                for treatment in plan.all_treatments(site)
            )
        return [name for name in self.asked if self.plan(name).sites and self._has_work(name)]

    def _has_work(self, name: str) -> bool:
        launch = self.next_launch(name)
        if not self.ledger.is_finished(launch):
            return True
        if not self.request.profile:
            return False
        return profiling.estimate(self.plan(name), self.ledger.history(launch)).trials > 0

    def estimate(self, name: str) -> RemainingWork:
        """Return the work that an experiment has left, if its hosts are unchanged."""
        plan, history = self.plan(name), self.ledger.history(self.next_launch(name))
        measured, profiled = plan.estimate(history), profiling.estimate(plan, history)
        return RemainingWork(measured.trials + profiled.trials, measured.seconds + profiled.seconds)

    def next_launch(self, name: str) -> Launch:
        """Return the launch that would measure an experiment now. It is not stored."""
        launches = self.folder.launches(name)
        redo_id = self._redo_id if name in self.request.redo else None
        series = max((launch.series for launch in launches), default=1)
        if launches and redo_id and all(launch.redo_id != redo_id for launch in launches):
            series += 1
        profiles = [
            spec.profile.model_dump(mode="json", exclude_defaults=True, exclude={"title", "notes"})
            for spec in self.inventory.hosts.values()
        ]
        config = self._shared_config() | {
            "sweep": self.plan(name).sweep,
            "redo": redo_id,
            "only": self.request.only,
            "profiles": digest(profiles),
        }
        return Launch(
            experiment=name,
            number=launches[-1].number + 1 if launches else 1,
            series=series,
            redo=redo_id is not None,
            plan=upgrade.plan_digest(name, config),
            config=config,
            toolkit=toolkit(),
            started=0.0,
        )

    @functools.cached_property
    def _redo_id(self) -> str:
        """The id of this `redo`. The same command gets the same id until it has measured it all."""
        prefix = ",".join(self.request.redo) + ":"
        experiments = [name for name in self.request.redo if self.plan(name).sites]
        unfinished = self.ledger.unfinished_redo(experiments, self.request.only)
        if unfinished and unfinished.startswith(prefix):
            return unfinished
        return prefix + secrets.token_hex(4)

    def manifest(self, measuring: Iterable[str]) -> Manifest:
        """Return the folder's manifest as it is to be while these experiments are measured."""
        inventory = self.inventory
        earlier = self.stored_manifest or Manifest(inventory.name, {})
        devices = {name: replace(device, retired=True) for name, device in earlier.devices.items()}
        for name, spec in inventory.hosts.items():
            identity = dict(devices[name].identity) if name in devices else {}
            # What the inventory says of a host holds also for a run that does not contact it.
            identity.update(profile=spec.entry.profile, cpus=spec.entry.cpus)
            devices[name] = Device(
                spec.role,
                spec.entry.profile,
                emulated=spec.profile.emulated or inventory.file.lab,
                identity=identity,
                title="" if spec.entry.profile == "generic" else spec.profile.title,
            )
        sweeps = dict(earlier.config.get("sweeps", {}))
        sweeps.update({name: self.plan(name).sweep for name in measuring})
        config = self._shared_config() | {"sweeps": sweeps}
        for name, spec in inventory.hosts.items():
            if spec.profile.published:
                from analysis.claims import published  # It loads pandas, and few profiles need it.

                figures = published.stored_form(spec.profile.published)
                config.setdefault(published.STORED, {})[name] = figures
        return replace(
            earlier,
            devices=devices,
            emulated=earlier.emulated or inventory.emulated,
            config=config,
            seed=self.request.seed,
            toolkit=toolkit(),
        )

    def _shared_config(self) -> dict[str, Any]:
        """Return the part of `config` that the manifest and every launch have in common."""
        inventory = self.inventory.file.model_dump(mode="json", exclude_defaults=True)
        config = self.request.recorded() | {"inventory": inventory}
        # Profiles are not stored, so nothing else would tell these from our own commands.
        config["profile_command"] = sorted(_commands_of_own_profiles(self.inventory))
        return config


def _commands_of_own_profiles(inventory: Inventory) -> set[str]:
    """Return the commands of the user's own profiles that can come to stand in a record."""
    paths = profile.known(inventory.folder)
    return {
        command
        for spec in inventory.hosts.values()
        if paths[spec.entry.profile].parent != profile.FOLDER
        for command in _profile_commands(spec.profile.model_dump(exclude_defaults=True))
    }


def _profile_commands(entries: Mapping[str, Any]) -> Iterator[str]:
    for key, value in entries.items():
        if isinstance(value, Mapping) and key != "environment":
            yield from _profile_commands(value)
        elif key in _PROFILE_COMMAND_KEYS and isinstance(value, str) and value:
            yield value
