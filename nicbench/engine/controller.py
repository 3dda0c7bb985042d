"""Holds the run folder and the testbed from the first experiment of a run to the last."""

import functools
import math
import os
import subprocess
import threading
import time
from contextlib import ExitStack
from dataclasses import replace

from analysis.tables.cleaned import CleanFolder
from experiments import registry
from hosts.config.inventory import Inventory
from hosts.errors import HostError
from hosts.ssh.claim import Holder
from hosts.testbed import Testbed, at_once
from nicbench.engine import status
from nicbench.engine.loop import Loop, Stopped
from nicbench.engine.progress import Progress, duration
from nicbench.engine.study import Study
from store.secrets import Secrets

_NOTIFY_TIMEOUT_S = 60


class Controller:
    def __init__(self, study: Study, pending: list[str]) -> None:
        """It is to measure each of `pending`, and lets go after the last."""
        self.progress = Progress()
        self.progress.secrets = secrets(study.inventory)
        self._study = study
        self._folder = CleanFolder(study.folder.path, self.progress.secrets)
        self._estimates = {name: study.estimate(name) for name in pending}
        self.waiting = list(pending)
        self._budgets = self._split_budget()
        self._testbed: Testbed | None = None
        self._begun = False
        self._stack = ExitStack()
        self._one_at_a_time = threading.Lock()

    def announce(self) -> None:
        study = self._study
        trials = sum(count for count, _ in self._estimates.values())
        times = {name: self._expected_s(name) for name in self.waiting}
        bound = "at least" if study.effort == "adaptive" and not study.request.budget else "about"
        self.progress.say(
            f"Effort {study.effort} on the testbed {study.inventory.name}: {trials:,} trials planned, "
            f"{bound} {duration(sum(times.values()))} "
            f"({', '.join(f'{name} {duration(each)}' for name, each in times.items())})."
        )
        if study.request.budget and study.request.budget < sum(
            s for _, s in self._estimates.values()
        ):
            self.progress.say(
                "  warning: the budget is too short for every point's first repetitions, so some "
                "may be missing or have no interval."
            )

    def open(self) -> list[HostError]:
        """Log in to every host and hold it, asking for any password. Gives what went wrong."""
        study = self._study
        self._stack.enter_context(study.folder.locked())
        self._stack.callback(self._take_leave)
        status.note(study.folder, "running", "It is logging in to the hosts.")
        testbed = Testbed(study.inventory, Holder.for_run(study.folder.path), self.progress.say)
        self._testbed = self._stack.enter_context(testbed)
        needs_root = any(study.plan(name).experiment.device.root for name in self.waiting)

        def claim(name: str) -> HostError | None:
            # A host that is down is reported by each experiment; one that is held ends the run.
            try:
                host = testbed.host(name)
                host.claim()
                if host.spec.entry.sudo and (needs_root or host.spec.profile.accelerators):
                    host.root.claim()  # The password is asked now, while someone is watching.
            except HostError as error:
                return error
            return None

        used = {
            host for name in self.waiting for site in study.plan(name).sites for host in site.hosts
        }
        return [error for error in at_once(claim, sorted(used)) if error]

    def begin(self) -> None:
        """From here on, the folder is a run folder, and says what is to be measured."""
        study = self._study
        manifest = study.manifest(self.waiting)
        queued = {
            name: {"launch": study.next_launch(name).number, **self._trials(name)}
            for name in self.waiting
        }
        self._folder.write_manifest(replace(manifest, config={**manifest.config, "queued": queued}))
        self._begun = True

    def measure(self, name: str) -> None:
        with self._one_at_a_time:
            if not self._begun:
                self.open()
                self.begin()
            if (testbed := self._testbed) is None:
                raise Stopped("stopped")
            study = self._study
            later_s = sum(self._expected_s(each) for each in self.waiting if each != name)
            launch = study.next_launch(name)
            launch = replace(launch, config={"trials": self._trials(name), **launch.config})
            status.note(study.folder, "running", f"It is examining the hosts for {name}.")
            self.progress.watcher = functools.partial(self._note_trial, name)
            registry.keep(study.folder, name)
            loop = Loop(testbed, self._folder, study.plan(name), launch, self.progress)
            finish = loop.run(self._budgets.get(name, math.inf), later_s)
            self.waiting.remove(name)
            capped = (
                f"; {len(finish.capped)} point(s) short of the precision" if finish.capped else ""
            )
            self.progress.say(f"{name}: measured{capped}")
            if not self.waiting:
                self.close()

    def close(self) -> None:
        """Leaves the hosts as they were found. Safe to call at any time, from any thread."""
        self._testbed = self.progress.watcher = None
        self._stack.close()

    def notify(self, status: str, message: str) -> None:
        if self._estimates:
            notify(self._study.inventory, status, message)

    def _trials(self, name: str) -> dict[str, int]:
        left = self._estimates[name][0]
        planned = max(left, self._study.plan(name).estimate([])[0])
        return {"done": planned - left, "planned": planned}

    def _note_trial(self, name: str, trial: str, left_s: float, planned: int | None) -> None:
        now = {"experiment": name, "trial": trial, "ends": time.time() + left_s, "planned": planned}
        status.note(self._study.folder, "running", "", **now)

    def _take_leave(self) -> None:
        if self.waiting:
            status.note(self._study.folder, "stopped")
        else:
            status.forget(self._study.folder)

    def _expected_s(self, name: str) -> float:
        return self._budgets.get(name, self._estimates[name][1])

    def _split_budget(self) -> dict[str, float]:
        """In proportion to what each experiment needs for its first repetitions."""
        study = self._study
        if study.request.budget is None:
            return {}
        shares = {name: study.plan(name).estimate([])[1] for name in study.asked}
        total_s = sum(shares.values()) or 1
        return {
            name: max(0, study.request.budget * shares[name] / total_s - study.spent_s(name))
            for name in self.waiting
        }


def secrets(inventory: Inventory) -> Secrets:
    return Secrets.joined(
        Secrets.among(environment, spec.entry.public)
        for spec in inventory.hosts.values()
        for environment in (
            spec.environment,
            *(each.environment for each in spec.profile.accelerators.values()),
        )
    )


def notify(inventory: Inventory, status: str, message: str) -> None:
    if command := inventory.file.notify:
        told = os.environ | {"NICBENCH_STATUS": status, "NICBENCH_MESSAGE": message}
        try:
            subprocess.run(command, shell=True, env=told, timeout=_NOTIFY_TIMEOUT_S, check=True)
        except subprocess.SubprocessError as error:
            Progress().say(f"warning: notify: {error}")
