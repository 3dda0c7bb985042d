"""Whether an experiment can run on each device, and with which facts. It changes nothing.

`nicbench doctor` shows these findings, and the trial loop acts on the very same ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from experiments import registry
from experiments.definition import Experiment, Finding, Inspection, Needs
from experiments.registry import describe
from experiments.trial import Placement, Site
from hosts import facts as host_facts
from hosts import network
from hosts.config.inventory import HostSpec, Inventory
from hosts.errors import HostError, Refused
from hosts.facts import Facts
from hosts.host import Host
from hosts.lab.network import is_guest
from hosts.programs import BASICS, IP, TASKSET, Program
from hosts.testbed import Testbed, at_once
from nicbench.readiness import datapath, hostchecks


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
    experiment = registry.load(name)
    hosts = list(dict.fromkeys(host for site in chosen for host in site.hosts))
    inspected = at_once(lambda host: _inspect(testbed, name, host), hosts)
    by_host = dict(zip(hosts, inspected, strict=True))
    return {site: _combine(testbed, experiment, site, by_host) for site in chosen}


def _combine(
    testbed: Testbed, experiment: Experiment[Any], site: Site, by_host: dict[str, Inspection]
) -> Readiness:
    facts = {host: by_host[host].facts for host in site.hosts}
    findings = [(host, finding) for host in site.hosts for finding in by_host[host].findings]
    parts = [_twins(testbed, site.device, by_host)]
    if experiment.client and "client" not in site.hosts:
        lacking = Finding("unsupported", "there is no client", "add a `client` to the inventory")
        findings.append((site.device, lacking))
    elif experiment.client and facts["client"].get("interface"):
        try:
            parts += _path(testbed, site.device, facts)
        except HostError as error:
            findings.append((site.device, Finding("failed", str(error))))
    for part in parts:
        if part.facts:
            facts[site.device] = {**facts.get(site.device, {}), **part.facts}
        findings += [(site.device, finding) for finding in part.findings]
    return Readiness(facts, tuple(findings))


def _twins(testbed: Testbed, device: str, by_host: dict[str, Inspection]) -> Inspection:
    """An entry copied and not corrected would compare a machine with itself."""
    identities = {
        name: (testbed.machine(name), inspection.facts["hostname"])
        for name, inspection in by_host.items()
        if inspection.facts and not testbed.inventory.file.lab
    }
    first = next(
        (name for name in identities if identities[name] == identities.get(device)), device
    )
    twin = Finding("warning", f"it is the same machine as {first}", "check its `ssh`")
    return Inspection(findings=(twin,) if first != device else ())


def _path(testbed: Testbed, name: str, facts: dict[str, Facts]) -> list[Inspection]:
    client, device = testbed.host("client"), testbed.inventory.hosts[name]
    parts = [datapath.route(client, facts["client"]["interface"], device, "route")]
    if interface := facts.get(name, {}).get("interface"):
        parts.append(datapath.route(testbed.host(name), interface, client.spec, "return_route"))
        if not any(part.findings for part in parts):
            parts.append(datapath.echo(client, str(device.entry.address)))
        parts.append(datapath.bottleneck(facts["client"]["link_bit_s"], facts[name]["link_bit_s"]))
    return parts


def _inspect(testbed: Testbed, experiment_name: str, name: str) -> Inspection:
    experiment, spec = registry.load(experiment_name), testbed.inventory.hosts[name]
    provision = [testbed.inventory.argument]
    if describe(experiment_name).group != "main" and registry.is_shipped(experiment_name):
        provision += ["--experiments", experiment_name]
    wanted, programs = needs(experiment, spec), required(experiment, spec)
    try:
        host = testbed.host(name)
        facts = host_facts.gather(host, list(dict.fromkeys([*programs, *wanted.optional])))
        found = {*facts["programs"], *host.find(*BASICS)}
        missing = [each for each in dict.fromkeys([*programs, *BASICS]) if each.name not in found]
        checked = hostchecks.profile(host)
        facts["extra"] |= checked.facts
        findings = [
            *hostchecks.missing(
                host, missing, provision, testbed.inventory.file.lab and is_guest(spec)
            ),
            *hostchecks.settings(host, facts),
            *_rights_and_ports(host, wanted),
            *checked.findings,
        ]
        for offer in experiment.offers if spec.role != "client" else ():
            findings += offer.check(host) if offer.check else ()
        parts = (
            [datapath.link(host)]
            if experiment.client and host.address and IP not in missing
            else []
        )
        if experiment.inspect and all(finding.effect == "warning" for finding in findings):
            parts.append(experiment.inspect(host, facts))
    except HostError as error:
        return Inspection(findings=(Finding("failed", error.about(name)),))
    for part in parts:
        facts.update(part.facts)
        findings += part.findings
    return Inspection(facts, tuple(findings))


def _rights_and_ports(host: Host, wanted: Needs) -> Iterator[Finding]:
    if wanted.root:
        try:
            host.root  # noqa: B018
        except Refused as error:
            problem = error.problem
            yield Finding("failed" if host.spec.entry.sudo else "unsupported", problem)
    for port in wanted.ports:
        number = port.on(host.spec)
        fix = f"choose another in the inventory: ports: {{{port.name}: NUMBER}}"
        if number in network.taken_ports(host, port.protocol):
            yield Finding("failed", f"{port.protocol} port {number} is in use", fix)
        elif number != port.default and not wanted.root and number < network.lowest_port(host):
            yield Finding("failed", f"only root may listen on port {number}", fix)
