"""Whether an experiment can run on each device, and with which facts. It changes nothing.

`nicbench doctor` shows these findings, and the trial loop acts on the very same ones.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from experiments import definition
from experiments.definition import Experiment, Facts, Finding, Inspection, Needs, Placement
from hosts import facts as host_facts
from hosts import network
from hosts.errors import HostError, Refused
from hosts.host import Host
from hosts.inventory import HostSpec, Inventory
from hosts.programs import IP, TASKSET, Program
from hosts.testbed import Testbed, at_once


@dataclass(frozen=True)
class Site:
    """Where a trial runs."""

    placement: Placement
    device: str
    #: The hosts that we log in to and that take part.
    hosts: tuple[str, ...]


@dataclass(frozen=True)
class Readiness:
    facts: dict[str, Facts] = field(default_factory=dict)
    #: Each with the name of the host that it is about.
    findings: tuple[tuple[str, Finding], ...] = ()

    @property
    def obstacle(self) -> tuple[str, Finding] | None:
        blocking = [each for each in self.findings if each[1].effect != "warning"]
        return min(blocking, key=lambda each: each[1].effect != "failed", default=None)


def sites(inventory: Inventory, experiment: Experiment[Any]) -> list[Site]:
    client = ("client",) if experiment.client and "client" in inventory.hosts else ()
    found = []
    for spec in inventory.having("server", "nic"):
        if spec.entry.external:
            found += [Site("nic", spec.name, client)] if experiment.external else []
            continue
        placement: Placement = "host" if spec.role == "server" else "nic"
        found.append(Site(placement, spec.name, (*client, spec.name)))
        if spec.role == "nic" and "server" in inventory.hosts:
            found.append(Site("split", spec.name, (*client, spec.name, "server")))
    return [site for site in found if site.placement in experiment.placements]


def needs(experiment: Experiment[Any], spec: HostSpec) -> Needs:
    return (experiment.client or Needs()) if spec.role == "client" else experiment.device


def required(experiment: Experiment[Any], spec: HostSpec) -> list[Program]:
    """The programs without which the host cannot take part."""
    wanted = needs(experiment, spec)
    named = [program for program in wanted.optional if program.name in spec.entry.programs]
    pinning = [TASKSET] if spec.entry.cpus else []
    return [*wanted.programs, *named, *pinning, *([IP] if experiment.client else [])]


def examine(testbed: Testbed, name: str, chosen: list[Site]) -> dict[Site, Readiness]:
    experiment = definition.load(name)
    hosts = list(dict.fromkeys(host for site in chosen for host in site.hosts))
    inspected = at_once(lambda host: _inspect(testbed, experiment, host), hosts)
    by_host = dict(zip(hosts, inspected, strict=True))
    return {site: _combine(testbed, experiment, site, by_host) for site in chosen}


def _combine(
    testbed: Testbed, experiment: Experiment[Any], site: Site, by_host: dict[str, Inspection]
) -> Readiness:
    facts = {host: by_host[host].facts for host in site.hosts}
    findings = [(host, finding) for host in site.hosts for finding in by_host[host].findings]
    if experiment.client and "client" not in site.hosts:
        lacking = Finding("unsupported", "there is no client", "add a `client` to the inventory")
        findings.append((site.device, lacking))
    elif experiment.client and facts["client"].get("interface"):
        try:
            path = _path(testbed.host("client"), testbed.inventory.hosts[site.device])
        except HostError as error:
            path = Inspection(findings=(Finding("failed", str(error)),))
        facts[site.device] = {**facts.get(site.device, {}), **path.facts}
        findings += [(site.device, finding) for finding in path.findings]
    return Readiness(facts, tuple(findings))


def _path(client: Host, device: HostSpec) -> Inspection:
    address = str(device.entry.address)
    route = network.route(client, address)
    fix = f"on the client, route it over the data link, and check with: ip route get {address}"
    if route is None:
        problem = f"the client has no route to {address}"
    elif route.local:
        problem = f"{address} is the client's own address, so no traffic would leave it"
    elif route.source != client.address:
        problem = f"traffic to {address} would go {route}, not from the client's {client.address}"
    else:
        return Inspection({"route": str(route)})
    return Inspection(findings=(Finding("failed", problem, fix),))


def _inspect(testbed: Testbed, experiment: Experiment[Any], name: str) -> Inspection:
    spec = testbed.inventory.hosts[name]
    wanted, programs = needs(experiment, spec), required(experiment, spec)
    try:
        host = testbed.host(name)
        facts = host_facts.gather(host, list(dict.fromkeys([*programs, *wanted.optional])))
        missing = [program for program in programs if program.name not in facts["programs"]]
        findings = [*_missing(host, missing), *_general(host, wanted, facts), *_profile(host)]
        parts = [_data_link(host)] if experiment.client and IP not in missing else []
        if experiment.inspect and all(finding.effect == "warning" for finding in findings):
            parts.append(experiment.inspect(host, facts))
    except HostError as error:
        return Inspection(findings=(Finding("failed", str(error).removeprefix(f"{name}: ")),))
    for part in parts:
        facts.update(part.facts)
        findings += part.findings
    return Inspection(facts, tuple(findings))


def _missing(host: Host, programs: list[Program]) -> Iterator[Finding]:
    named = host.spec.entry.programs
    for program in programs:
        if program.name in named:
            problem = f"{named[program.name]} is not a program there"
            yield Finding("failed", problem, f"correct programs.{program.name} in the inventory")
    if absent := [program.name for program in programs if program.name not in named]:
        yield Finding(
            "unsupported",
            f"not installed: {', '.join(absent)}",
            "run `nicbench provision` on this inventory, or give the path under `programs`",
        )


def _general(host: Host, wanted: Needs, facts: Facts) -> Iterator[Finding]:
    if wanted.root:
        try:
            host.root  # noqa: B018
        except Refused as error:
            problem = str(error).removeprefix(f"{host.name}: ")
            yield Finding("failed" if host.spec.entry.sudo else "unsupported", problem)
    for port in wanted.ports:
        if port.on(host.spec) in network.taken_ports(host, port.protocol):
            yield Finding(
                "failed",
                f"{port.protocol} port {port.on(host.spec)} is in use",
                f"choose another in the inventory: ports: {{{port.name}: NUMBER}}",
            )
    if facts["governor"] not in ("performance", "none"):
        yield Finding(
            "warning",
            f"the CPU governor is {facts['governor']}, so the clock will vary",
            "sudo cpupower frequency-set -g performance",
        )


def _profile(host: Host) -> Iterator[Finding]:
    for name, check in host.spec.profile.checks.items():
        try:
            said = (host.root if check.root else host).ask(check.command)
        except Refused:
            yield Finding("warning", f"{name} was not checked, as that needs root", "sudo: true")
            continue
        if not re.search(check.expect, said):
            yield Finding("failed" if check.blocks else "warning", check.problem, check.fix)


def _data_link(host: Host) -> Inspection:
    interface = network.data_interface(host)
    fix = "set `address` to that of the data interface, as `ip addr` shows it there"
    if interface is None:
        return Inspection(findings=(Finding("failed", f"no interface has {host.address}", fix),))
    findings = []
    where = f"{host.address} is on {shlex.quote(interface.name)}"
    if any(fnmatchcase(interface.name, each) for each in host.spec.profile.management_interfaces):
        findings.append(Finding("failed", f"{where}, a management link", fix))
    elif interface.carries_ssh:
        findings.append(Finding("warning", f"{where}, which also carries SSH", fix))
    facts = {"interface": interface.name, "link_bit_s": interface.link_bit_s}
    return Inspection(facts, tuple(findings))
