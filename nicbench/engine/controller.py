"""Holds the run folder and the testbed from the first experiment of a run to the last."""

import functools
import math
import os
import subprocess
import threading
from contextlib import ExitStack
from dataclasses import replace

from analysis import words
from analysis.tables.redaction import RecordingFolder
from experiments import registry
from hosts.config.inventory import Inventory
from hosts.errors import HostError
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed, in_parallel
from nicbench.engine import status
from nicbench.engine.loop import Loop, Stopped
from nicbench.engine.planner import Planner
from nicbench.engine.progress import Progress, duration
from store import invocation, status_line
from store.secrets import Secrets

_NOTIFY_TIMEOUT_S = 60


class Controller:
    """Measures the pending experiments in turn, over one set of connections to the hosts."""

    def __init__(self, planner: Planner, pending: list[str]) -> None:
        """It lets go of the folder and the hosts after measuring the last of `pending`."""
        self.progress = Progress()
        self.progress.secrets = inventory_secrets(planner.inventory)
        self._planner = planner
        self._folder = RecordingFolder(planner.folder.path, self.progress.secrets)
        self._estimates = {name: planner.estimate(name) for name in pending}
        #: The experiments that have yet to be measured.
        self.waiting = list(pending)
        self._budgets = self._split_budget()
        self._testbed: Testbed | None = None
        self._begun = False
        self._held = ExitStack()
        self._one_at_a_time = threading.Lock()

    def announce(self) -> None:
        """Say how many trials are planned, and how long they will take."""
        planner, request = self._planner, self._planner.request
        trials = sum(estimate.trials for estimate in self._estimates.values())
        needed_s = sum(estimate.seconds for estimate in self._estimates.values())
        times = {name: self._expected_s(name) for name in self.waiting}
        bound = "at least" if request.adaptive and not request.budgeted else "about"
        shares = ", ".join(f"{name} {duration(each)}" for name, each in times.items())
        self.progress.say(
            f"Measuring on the testbed {planner.inventory.name} with {request.effort} effort: "
            f"{words.counted(trials, 'trial')} planned, {bound} {duration(sum(times.values()))} "
            f"({shares if len(times) > 1 else self.waiting[0]})."
        )
        if request.budget and request.budget < needed_s:
            self.progress.say(
                f"  warning: the first repetitions alone need about {duration(needed_s)}, which is more "
                "than the budget. Some results may be missing, or have no confidence interval."
            )

    def open(self) -> list[HostError]:
        """Log in to every host and hold it, asking for any password. Return what went wrong."""
        planner = self._planner
        self._held.enter_context(planner.folder.locked())
        self._held.callback(self._note_end)
        status.note(planner.folder, "running", "It is logging in to the hosts.")
        testbed = Testbed(planner.inventory, Holder.for_run(planner.folder.path), self.progress.say)
        self._testbed = self._held.enter_context(testbed)
        needs_root = planner.request.profile or any(
            planner.plan(name).experiment.device.root for name in self.waiting
        )

        def claim(name: str) -> HostError | None:
            # A host that is down is reported by each experiment; one that is held ends the run.
            try:
                host = testbed.host(name)
                host.lease()
                if host.spec.entry.sudo and (needs_root or host.spec.profile.accelerators):
                    host.root.lease()  # The password is asked now, while someone is watching.
            except HostError as error:
                return error
            return None

        used = {
            host
            for name in self.waiting
            for site in planner.plan(name).sites
            for host in site.hosts
        }
        return [error for error in in_parallel(claim, sorted(used)) if error]

    def begin(self) -> None:
        """Write the manifest, which makes the folder a run folder and says what is to be measured."""
        planner = self._planner
        manifest = planner.manifest(self.waiting)
        queued = {name: self._queue_entry(name) for name in self.waiting}
        started_with = {"launcher": invocation.launcher(), "paths": planner.request.own_paths}
        config = {**manifest.config, "queued": queued, **started_with}
        self._folder.write_manifest(replace(manifest, config=config))
        self._begun = True

    def measure(self, name: str) -> None:
        """Run one launch of an experiment. The first call also does `open` and `begin`."""
        with self._one_at_a_time:
            if not self._begun:
                self.open()
                self.begin()
            if (testbed := self._testbed) is None:
                raise Stopped("stopped")
            planner = self._planner
            later_s = sum(self._expected_s(each) for each in self.waiting if each != name)
            launch = planner.next_launch(name)
            status.note(planner.folder, "running", f"It is checking the hosts for {name}.")
            status_line.show(f"Checking the hosts for {name}...")
            self.progress.watcher = functools.partial(status.note_trial, planner.folder)
            registry.store_workload_rules(planner.folder, name)
            loop = Loop(testbed, self._folder, planner.plan(name), launch, self.progress)
            finish = loop.run(self._budgets.get(name, math.inf), later_s)
            self.waiting.remove(name)
            message = f"Measured {name}."
            if finish.capped:
                limit = "budget" if planner.request.budgeted else "cap"
                message += (
                    f" The {limit} ran out before {words.counted(len(finish.capped), 'point')} "
                    f"reached the precision. To go on, give a larger `{limit}`."
                )
            self.progress.say(message)
            if not self.waiting:
                self.close()

    def close(self) -> None:
        """Leave the hosts as they were found. This is safe at any time, and from any thread."""
        self._testbed = self.progress.watcher = None
        self._held.close()

    def _queue_entry(self, name: str) -> dict[str, int]:
        """Return what the ledger needs to know of an experiment until its launch is stored."""
        left = self._estimates[name].trials
        planned = max(left, self._planner.plan(name).estimate().trials)
        number = self._planner.next_launch(name).number
        return {"launch": number, "done": planned - left, "planned": planned}

    def _note_end(self) -> None:
        if self.waiting:
            status.note(self._planner.folder, "stopped")
        else:
            status.forget(self._planner.folder)

    def _expected_s(self, name: str) -> float:
        return self._budgets.get(name, self._estimates[name].seconds)

    def _split_budget(self) -> dict[str, float]:
        """Share out the budget by what each experiment's first repetitions need, less what it spent."""
        planner = self._planner
        if planner.request.budget is None:
            return {}
        shares = {name: planner.plan(name).estimate().seconds for name in planner.asked}
        total_s = sum(shares.values()) or 1
        budgets = {}
        for name in self.waiting:
            spent_s = planner.ledger.spent_s(planner.next_launch(name))
            budgets[name] = max(0, planner.request.budget * shares[name] / total_s - spent_s)
        return budgets


def inventory_secrets(inventory: Inventory) -> Secrets:
    """Return the secret variables of an inventory's hosts and of their accelerators."""
    return Secrets.joined(
        Secrets.among(environment, spec.entry.public)
        for spec in inventory.hosts.values()
        for environment in (
            spec.environment,
            *(each.environment for each in spec.profile.accelerators.values()),
        )
    )


def notify(inventory: Inventory, status: str, message: str) -> None:
    """Run the inventory's `notify` command, if it has one. If that fails, only warn."""
    if command := inventory.file.notify:
        variables = os.environ | {"NICBENCH_STATUS": status, "NICBENCH_MESSAGE": message}
        try:
            subprocess.run(
                command, shell=True, env=variables, timeout=_NOTIFY_TIMEOUT_S, check=True
            )
        except subprocess.SubprocessError as error:
            status_line.say(f"warning: notify: {error}")
