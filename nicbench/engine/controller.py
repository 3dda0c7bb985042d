"""Holds the run folder and the testbed from the first experiment of a run to the last."""

import math
import os
import subprocess
import threading
from contextlib import ExitStack, suppress

from hosts.config.inventory import Inventory
from hosts.errors import HostError
from hosts.ssh.claim import Holder
from hosts.testbed import Testbed, at_once
from nicbench.engine.loop import Loop
from nicbench.engine.progress import Progress, duration
from nicbench.engine.study import Study

_NOTIFY_TIMEOUT_S = 60


class Controller:
    def __init__(self, study: Study, pending: list[str]) -> None:
        """It is to measure each of `pending`, and lets go after the last."""
        self.progress = Progress()
        self._study = study
        self._estimates = {name: study.estimate(name) for name in pending}
        self._waiting = list(pending)
        self._budgets = self._split_budget()
        self._testbed: Testbed | None = None
        self._stack = ExitStack()
        self._one_at_a_time = threading.Lock()

    def announce(self) -> None:
        study = self._study
        trials = sum(count for count, _ in self._estimates.values())
        times = {name: self._expected_s(name) for name in self._waiting}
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

    def measure(self, name: str) -> None:
        with self._one_at_a_time:
            testbed = self._testbed or self._open()
            self._waiting.remove(name)
            later_s = sum(map(self._expected_s, self._waiting))
            study = self._study
            loop = Loop(
                testbed, study.folder, study.plan(name), study.next_launch(name), self.progress
            )
            finish = loop.run(self._budgets.get(name, math.inf), later_s)
            capped = (
                f"; {len(finish.capped)} point(s) short of the precision" if finish.capped else ""
            )
            self.progress.say(f"{name}: measured{capped}")
            if not self._waiting:
                self.close()

    def close(self) -> None:
        """Leaves the hosts as they were found. Safe to call at any time, from any thread."""
        self._testbed = None
        self._stack.close()

    def notify(self, status: str, message: str) -> None:
        if self._estimates:
            notify(self._study.inventory, status, message)

    def _open(self) -> Testbed:
        study = self._study
        self._stack.enter_context(study.folder.locked())
        testbed = Testbed(study.inventory, Holder.for_run(study.folder.path), self.progress.say)
        self._testbed = self._stack.enter_context(testbed)
        needs_root = any(study.plan(name).experiment.device.root for name in self._waiting)

        def claim(name: str) -> None:
            # A host that is down is reported by each experiment; one that is held ends the run.
            with suppress(HostError):
                host = testbed.host(name)
                host.claim()
                if host.spec.entry.sudo and (needs_root or host.spec.profile.accelerators):
                    host.root.claim()  # The password is asked now, while someone is watching.

        used = {
            host for name in self._waiting for site in study.plan(name).sites for host in site.hosts
        }
        at_once(claim, sorted(used))
        study.folder.write_manifest(study.manifest(self._waiting))
        return testbed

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
            for name in self._waiting
        }


def notify(inventory: Inventory, status: str, message: str) -> None:
    if command := inventory.file.notify:
        told = os.environ | {"NICBENCH_STATUS": status, "NICBENCH_MESSAGE": message}
        try:
            subprocess.run(command, shell=True, env=told, timeout=_NOTIFY_TIMEOUT_S, check=True)
        except subprocess.SubprocessError as error:
            Progress().say(f"warning: notify: {error}")
