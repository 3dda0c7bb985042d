"""`nicbench doctor`: the workflow's own readiness checks, for every host and experiment at once."""

import functools
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from experiments import registry
from experiments.definition import Finding
from experiments.tools.openssl import loading
from hosts import cpu, energy
from hosts.config.inventory import HostSpec, Inventory
from hosts.errors import Held, HostError, Refused
from hosts.ssh.claim import Holder
from hosts.testbed import Testbed, at_once
from nicbench.readiness import examination, tried
from nicbench.readiness.tried import Tried

#: More cores than this kept busy by others would show in a result.
_BUSY_CORES = 0.5

State = Literal["ready", "partly", "no"]


@dataclass
class Diagnosis:
    spec: HostSpec
    #: By experiment; those in which the host has no part are absent.
    states: dict[str, State] = field(default_factory=dict)
    #: Each with the experiments that it bears on.
    findings: dict[Finding, list[str]] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    def note(self, experiment: str, finding: Finding) -> None:
        if experiment not in self.findings.setdefault(finding, []):
            self.findings[finding].append(experiment)

    def judge(self, experiment: str, findings: Sequence[Finding]) -> None:
        earlier = self.states.get(experiment)
        if earlier == "no" or any(finding.effect != "warning" for finding in findings):
            self.states[experiment] = "no"
        elif earlier == "partly" or any(finding.partial for finding in findings):
            self.states[experiment] = "partly"
        else:
            self.states[experiment] = "ready"


def diagnose(
    inventory: Inventory,
    experiments: Sequence[str],
    timeout_s: float,
    trying: Callable[[Testbed, str], Iterable[Tried]] | None = None,
    holder: Holder | None = None,
) -> list[Diagnosis]:
    """It only looks, unless `trying` is given to run an experiment, in the name of `holder`."""
    hosts = {name: Diagnosis(spec) for name, spec in inventory.hosts.items()}
    with Testbed(inventory, holder or Holder.visitor(), connect_timeout_s=timeout_s) as testbed:
        names = [name for name, spec in inventory.hosts.items() if not spec.entry.external]
        general = dict(
            zip(names, at_once(lambda name: _general(testbed, name), names), strict=True)
        )
        # Only now, when logging in has stopped adding to it.
        for name, busy in zip(
            names, at_once(lambda name: _load(testbed, name), names), strict=True
        ):
            hosts[name].facts["background_load"] = busy
            if busy is not None and busy > _BUSY_CORES:
                problem = f"other work keeps {busy:.1f} cores busy"
                general[name].append(Finding("warning", problem, "see what it is with `top`"))
        for name in experiments:
            _examine(testbed, name, general, hosts)
        for name in names:
            if host := testbed.connected(name):
                with suppress(HostError):
                    hosts[name].facts["accelerators"] = loading.accelerators(host)
                    source = energy.own(host, shared_kernel=testbed.shares_kernel(name))
                    if source and host.spec.role != "client":
                        hosts[name].facts["energy_source"] = source.title
        if trying:
            for name in experiments:
                _try(name, functools.partial(trying, testbed, name), hosts)
    return list(hosts.values())


def _try(name: str, run: Callable[[], Iterable[Tried]], hosts: dict[str, Diagnosis]) -> None:
    devices = [
        each
        for each in hosts.values()
        if each.spec.role != "client" and each.states.get(name, "no") != "no"
    ]
    try:
        trials = list(run()) if devices else []
        found = [tried.findings([t for t in trials if t.device == d.spec.name]) for d in devices]
    except Held as error:
        found = [[Finding("failed", f"not tried: {error}")]] * len(devices)
    for device, findings in zip(devices, found, strict=True):
        device.judge(name, findings)
        for finding in findings:
            device.note(name, finding)


def _general(testbed: Testbed, name: str) -> list[Finding]:
    """What a run finds out when it claims the host."""
    findings = []
    try:
        host = testbed.host(name)
        for holder in host.other_holders()[:1]:
            problem = f"it is in use by a nicbench run of {holder.who}"
            findings.append(Finding("failed", problem, "wait for that run to end"))
        if host.spec.entry.sudo:
            try:
                host.root  # noqa: B018
            except Refused as error:
                findings.append(Finding("warning", error.problem))
    except HostError as error:
        findings.append(Finding("failed", error.about(name)))
    return findings


def _load(testbed: Testbed, name: str) -> float | None:
    with suppress(HostError):
        if host := testbed.connected(name):
            return cpu.background_load(host)
    return None


def _examine(
    testbed: Testbed, name: str, general: dict[str, list[Finding]], hosts: dict[str, Diagnosis]
) -> None:
    sites = examination.sites(testbed.inventory, registry.load(name))
    for site, ready in examination.examine(testbed, name, sites).items():
        findings = [
            *((host, each) for host in site.hosts for each in general[host]),
            *ready.findings,
        ]
        for host, finding in findings:
            hosts[host].note(name, finding)
        hosts[site.device].judge(name, [finding for _, finding in findings])
        if "client" in site.hosts:
            hosts["client"].judge(name, [finding for host, finding in findings if host == "client"])
        for host, facts in ready.facts.items():
            versions = hosts[host].facts.get("versions", {}) | facts.get("versions", {})
            hosts[host].facts |= {**facts, "versions": versions}


def all_ready(diagnoses: Sequence[Diagnosis]) -> bool:
    return all(state == "ready" for each in diagnoses for state in each.states.values())
