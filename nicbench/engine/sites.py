"""What one launch knows of the sites where it measures. It looks again when a host comes back."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from analysis import words
from experiments.definition import Finding
from experiments.tools.findings import bears_on
from experiments.trial import Site
from hosts import cpu
from hosts.daemons import OpenContexts
from hosts.errors import HostError, Unreachable
from hosts.host import Host
from hosts.testbed import Testbed, in_parallel
from nicbench.engine.plan import Plan
from nicbench.engine.progress import Progress
from nicbench.engine.treatment import Treatment
from nicbench.readiness import site_checks
from nicbench.readiness.site_checks import Readiness
from store.conditions import identity
from store.folder import RunFolder
from store.ledger import History, Ledger
from store.placements import host_of_workers
from store.records import Facts, Launch

_MANIFEST_LOCK = threading.Lock()


class ExaminedSites:
    """For each site of a plan: whether it is ready, its treatments, and their earlier records."""

    def __init__(
        self, testbed: Testbed, folder: RunFolder, plan: Plan, launch: Launch, progress: Progress
    ) -> None:
        self._testbed = testbed
        self._folder = folder
        self._plan = plan
        self._launch = launch
        self._progress = progress
        self.treatments: dict[Site, list[Treatment]] = {}
        self.readiness: dict[Site, Readiness] = {}
        self.history: dict[Site, History] = {}
        #: The daemons that stay up between trials.
        self.daemons = OpenContexts()
        #: The connections over which each site was examined. A new one may lead to a changed host.
        self._examined_over: dict[Site, list[Host | None]] = {}
        testbed.separate_cpus(bool(plan.experiment.client) and not self._began_on_shared_cpus())

    def refresh(self, site: Site) -> bool:
        """Wait for a site's hosts. If one came back or was given up, examine it and return True."""
        for name in site.hosts:
            with suppress(Unreachable):
                self._testbed.host(name)
        if self._examined_over[site] == self._connections(site):
            return False
        self.examine([site])
        return True

    def examine(self, sites: list[Site]) -> None:
        """Check these sites' hosts, and give their treatments the earlier results that still hold."""
        hosts = {name for site in sites for name in site.hosts}
        self.daemons.end(hosts)  # Or the checks would find our own ports in use.
        in_parallel(self._claim, hosts)
        examined = site_checks.check_sites(self._testbed, self._plan.name, sites)
        self._store_identities(
            {host: facts for each in examined.values() for host, facts in each.facts.items()}
        )
        history = Ledger(self._folder).history(self._launch)
        found: dict[Finding, dict[str, None]] = {}
        for site, readiness in examined.items():
            self.history[site] = history
            self.readiness[site] = readiness
            self._examined_over[site] = self._connections(site)
            if site not in self.treatments:
                facts = readiness.facts.get(host_of_workers(site.placement, site.device), {})
                self.treatments[site] = self._plan.treatments(site, facts)
            points = [treatment.levels for treatment in self.treatments[site]]
            for host, finding in readiness.findings:
                if bears_on(finding, points):
                    found.setdefault(finding, {})[host] = None
            self._resume(site)
        for finding, on in found.items():
            name, where = self._plan.name, words.listed(on)
            if finding.effect == "warning":
                self._progress.say(f"  warning: {name} on {where}: {finding}")
            else:
                self._progress.say(f"  {name} cannot run on {where}: {finding}")

    def background_load(self) -> dict[str, float]:
        """Return, for each host that can be reached, how busy it is with other work."""
        names = sorted({name for site in self._plan.sites for name in site.hosts})
        return cpu.background_loads(self._testbed, names)

    def _began_on_shared_cpus(self) -> bool:
        """Return whether the experiment's earlier trials shared the lab's CPUs. The rest must too."""
        for name in reversed(self._folder.names(self._plan.name)):
            if stored := self._folder.record(f"{self._plan.name}/{name}").facts.values():
                return not any("lab_cpus" in self._folder.facts(each) for each in stored)
        return False

    def _resume(self, site: Site) -> None:
        readiness = self.readiness[site]
        facts = {} if readiness.obstacle else readiness.facts
        outdated = 0
        for treatment in self.treatments[site]:
            treatment.blocked = False
            if self._plan.resume(treatment, self.history[site], facts):
                outdated += 1
        if outdated:
            self._progress.say(
                f"  Measuring {words.counted(outdated, 'point')} of {self._plan.name} on {site.device} "
                "again, because the hosts or the sweep's parameters have changed. The old records "
                "are kept, but no longer count."
            )

    def _connections(self, site: Site) -> list[Host | None]:
        return [self._testbed.connected(name) for name in site.hosts]

    def _store_identities(self, facts_by_host: Mapping[str, Facts]) -> None:
        """Update the manifest, so that other experiments' records of a swapped device stop counting."""
        with _MANIFEST_LOCK:
            manifest = self._folder.manifest()
            devices = dict(manifest.devices)
            for host, facts in facts_by_host.items():
                if facts:
                    devices[host] = replace(devices[host], identity=identity(facts))
            self._folder.write_manifest(replace(manifest, devices=devices))

    def _claim(self, name: str) -> None:
        """Claim a host before it is checked, or the checks would trip over what a dead launch left."""
        with suppress(HostError):
            host = self._testbed.host(name)
            host.lease()
            if site_checks.needs(self._plan.experiment, host.spec).root:
                host.root.lease()
