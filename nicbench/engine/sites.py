"""What one launch knows of the places where it measures. It looks again when a host comes back."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from experiments.trial import Site
from hosts import cpu
from hosts.daemons import Kept
from hosts.errors import HostError, Unreachable
from hosts.facts import Facts
from hosts.host import Host
from hosts.testbed import Testbed, at_once
from nicbench.engine.cell import Cell
from nicbench.engine.history import History
from nicbench.engine.plan import Plan
from nicbench.engine.progress import Progress
from nicbench.readiness import examination
from nicbench.readiness.examination import Readiness
from store import standing
from store.folder import RunFolder
from store.records import Launch

_MANIFEST = threading.Lock()


class Sites:
    def __init__(
        self, testbed: Testbed, folder: RunFolder, plan: Plan, launch: Launch, progress: Progress
    ) -> None:
        self._testbed = testbed
        self._folder = folder
        self._plan = plan
        self._launch = launch
        self._progress = progress
        self.cells: dict[Site, list[Cell]] = {}
        self.ready: dict[Site, Readiness] = {}
        self.history: dict[Site, History] = {}
        #: The daemons that stay up between trials.
        self.kept = Kept()
        #: The connections over which each site was examined. A new one may lead to a changed host.
        self._examined: dict[Site, list[Host | None]] = {}

    def refresh(self, site: Site) -> bool:
        """Wait for hosts that went away, and look at them again if they are back or given up."""
        for name in site.hosts:
            with suppress(Unreachable):
                self._testbed.host(name)
        if changed := self._examined[site] != [
            self._testbed.connected(name) for name in site.hosts
        ]:
            self.examine([site])
        return changed

    def examine(self, sites: list[Site]) -> None:
        hosts = {name for site in sites for name in site.hosts}
        self.kept.end(hosts)  # Or the checks would find our own ports in use.
        at_once(self._claim, hosts)
        examined = examination.examine(self._testbed, self._plan.name, sites)
        self._note_identities({host: f for it in examined.values() for host, f in it.facts.items()})
        history = History(self._folder, self._plan, self._launch)
        told = set()
        for site, ready in examined.items():
            self.history[site] = history
            self.ready[site] = ready
            self._examined[site] = [self._testbed.connected(name) for name in site.hosts]
            for host, finding in ready.findings:
                if (host, finding) not in told:
                    self._progress.say(f"  {finding.effect}: {self._plan.name}: {host}: {finding}")
                    told.add((host, finding))
            if site not in self.cells:
                self.cells[site] = self._plan.cells(site, ready.facts.get(site.device, {}))
            outdated = []
            for cell in self.cells[site]:
                cell.closed = False
                if not history.credit(cell, None if ready.obstacle else ready.facts):
                    outdated.append(cell)
            if outdated:
                self._progress.say(
                    f"  {self._plan.name} on {site.device}: facts or parameters have changed for "
                    f"{len(outdated)} point(s). They are measured anew; the old records stay, unused."
                )

    def _note_identities(self, facts: Mapping[str, Facts]) -> None:
        """So that the other experiments' records of a device that was swapped stop counting too."""
        with _MANIFEST:
            manifest = self._folder.manifest()
            seen = {
                host: replace(manifest.devices[host], identity=standing.identity(found))
                for host, found in facts.items()
                if found
            }
            self._folder.write_manifest(replace(manifest, devices={**manifest.devices, **seen}))

    def _claim(self, name: str) -> None:
        """Before the checks, which would otherwise trip over what a dead launch left."""
        with suppress(HostError):
            host = self._testbed.host(name)
            host.claim()
            if examination.needs(self._plan.experiment, host.spec).root:
                host.root.claim()

    def background_load(self) -> dict[str, float]:
        def load(name: str) -> dict[str, float]:
            host = self._testbed.connected(name)
            with suppress(HostError):
                return {name: cpu.background_load(host)} if host else {}
            return {}

        names = sorted({name for site in self._plan.sites for name in site.hosts})
        return {name: busy for found in at_once(load, names) for name, busy in found.items()}
