"""Where an experiment can run, whether each of those sites is ready, and with which facts.

The checks change nothing. `nicbench doctor` shows their findings, and the trial loop acts on the
very same ones.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from experiments import registry
from experiments.definition import Experiment, Finding, Inspection, Needs
from experiments.trial import Placement, Site
from hosts.config.inventory import HostSpec, Inventory
from hosts.errors import HostError
from hosts.facts import Facts, gather
from hosts.lab.topology import is_guest, link_rate
from hosts.programs import BASICS, IP, TASKSET, Program
from hosts.shares import usable_cores
from hosts.testbed import Testbed, in_parallel
from nicbench.readiness import firewall_checks, host_checks, path_checks
from store import invocation
from store.placements import IN_FRONT


@dataclass(frozen=True)
class Readiness:
    """What the checks found at one site."""

    #: By host name.
    facts: dict[str, Facts] = field(default_factory=dict)
    #: Each with the name of the host that it is about.
    findings: tuple[tuple[str, Finding], ...] = ()

    @property
    def obstacle(self) -> tuple[str, Finding] | None:
        """The finding that keeps trials from running here, if any. A failure comes first."""
        for effect in ("failed", "unsupported"):
            for host, finding in self.findings:
                if finding.effect == effect:
                    return host, finding
        return None


def sites(inventory: Inventory, experiment: Experiment[Any]) -> list[Site]:
    """Return each placement and device with which the experiment can run on this inventory."""
    senders = inventory.clients if experiment.several_clients else inventory.clients[:1]
    clients = tuple(spec.name for spec in senders) if experiment.client else ()
    possible = []
    for spec in inventory.with_role("server", "nic"):
        if spec.entry.external:
            if experiment.external:
                possible.append(Site("nic", spec.name, clients))
            continue
        placement: Placement = "host" if spec.role == "server" else "nic"
        possible.append(Site(placement, spec.name, (*clients, spec.name)))
        if spec.role == "nic" and "server" in inventory.hosts:
            possible += [
                Site(each, spec.name, (*clients, spec.name, "server")) for each in IN_FRONT
            ]
    return [site for site in possible if site.placement in experiment.placements]


def needs(experiment: Experiment[Any], spec: HostSpec) -> Needs:
    """Return what the experiment needs of a host in its role."""
    if spec.role == "client":
        return experiment.client or Needs()
    return experiment.device


def required_programs(experiment: Experiment[Any], spec: HostSpec) -> list[Program]:
    """Return the programs without which a host cannot take part.

    An optional program is among them if the inventory gives its path.
    """
    wanted = needs(experiment, spec)
    programs = list(wanted.programs)
    programs += [program for program in wanted.optional if program.name in spec.entry.programs]
    if spec.entry.cpus:
        programs.append(TASKSET)
    if experiment.client:
        programs.append(IP)
    return programs


def check_sites(testbed: Testbed, name: str, chosen: list[Site]) -> dict[Site, Readiness]:
    """Check the `chosen` sites for the experiment `name`. Each host is inspected once."""
    hosts = list(dict.fromkeys(host for site in chosen for host in site.hosts))
    inspected = in_parallel(lambda host: _inspect_host(testbed, name, host), hosts)
    inspections = dict(zip(hosts, inspected, strict=True))
    return {site: _check_site(testbed, name, site, inspections) for site in chosen}


def _inspect_host(testbed: Testbed, experiment_name: str, name: str) -> Inspection:
    """Gather a host's facts, and run the checks that need no second host."""
    experiment = registry.load(experiment_name)
    inventory = testbed.inventory
    spec = inventory.hosts[name]
    wanted = needs(experiment, spec)
    required = required_programs(experiment, spec)
    try:
        host = testbed.host(name)
        facts = gather(host, list(dict.fromkeys([*required, *wanted.optional])))
        present = {*facts["programs"], *host.find(*BASICS)}
        missing = [each for each in dict.fromkeys([*required, *BASICS]) if each.name not in present]
        by_profile = host_checks.run_profile_checks(host)
        facts["extra"] |= by_profile.facts
        findings = [
            *host_checks.report_missing(
                host,
                missing,
                _provision_command(inventory, experiment_name),
                fixed_image=inventory.file.lab and is_guest(spec),
            ),
            *host_checks.check_settings(host, facts),
            *host_checks.check_root_and_ports(host, wanted),
            *by_profile.findings,
        ]
        for offer in experiment.offers:
            if offer.check and spec.role != "client":
                findings += offer.check(host)
        further = []
        if experiment.client and host.address and IP not in missing:
            further.append(host_checks.check_interface(host))
        if experiment.inspect and all(finding.effect == "warning" for finding in findings):
            further.append(experiment.inspect(host, facts))
    except HostError as error:
        return Inspection(findings=(Finding("failed", error.message_under(name)),))
    for inspection in further:
        facts.update(inspection.facts)
        findings += inspection.findings
    if "link_bit_s" in facts and inventory.file.lab and (cap := link_rate(inventory, name)):
        facts["link_bit_s"] = round(cap)
    return Inspection(facts, tuple(findings))


def _provision_command(inventory: Inventory, experiment: str) -> str:
    arguments = [inventory.argument]
    if registry.describe(experiment).group != "main" and registry.is_shipped(experiment):
        arguments += ["--experiments", experiment]
    return invocation.command("provision", *arguments)


def _check_site(
    testbed: Testbed, experiment: str, site: Site, inspections: dict[str, Inspection]
) -> Readiness:
    """Join the inspections of a site's hosts with the checks between them, which go to the device."""
    facts = {host: inspections[host].facts for host in site.hosts}
    findings = [(host, finding) for host in site.hosts for finding in inspections[host].findings]
    between_hosts = [_check_distinct_machine(testbed, site.device, inspections)]
    has_traffic = registry.load(experiment).client is not None
    clients = [spec.name for spec in testbed.inventory.clients if spec.name in site.hosts]
    if has_traffic and not clients:
        no_client = Finding("unsupported", "there is no client", "add a `client` to the inventory")
        findings.append((site.device, no_client))
    elif has_traffic and all(facts[client].get("interface") for client in clients):
        try:
            # The first client comes last, so that the device's facts are those of its path.
            for client in reversed(clients):
                path = _check_data_path(testbed, experiment, client, site.device, inspections)
                between_hosts += path if len(clients) == 1 else _from_client(client, path)
            between_hosts.append(_check_link_speeds(clients, site.device, inspections))
        except HostError as error:
            findings.append((site.device, Finding("failed", str(error))))
    if registry.load(experiment).several_clients and facts.get(site.device):
        # By this fact, `Experiment.expand` can fit a device's points to the clients.
        client_cores = sum(usable_cores(facts[client]) for client in clients)
        between_hosts.append(Inspection({"client_cores": client_cores}))
    for client in clients[1:]:
        copied = _check_distinct_machine(testbed, client, inspections)
        findings += [(client, finding) for finding in copied.findings]
    for inspection in between_hosts:
        if inspection.facts:
            facts[site.device] = {**facts.get(site.device, {}), **inspection.facts}
        findings += [(site.device, finding) for finding in inspection.findings]
    return Readiness(facts, tuple(findings))


def _check_distinct_machine(
    testbed: Testbed, device: str, inspections: dict[str, Inspection]
) -> Inspection:
    """Warn of an entry that was copied and not corrected: it compares a machine with itself."""
    identities = {
        name: (testbed.machine(name), inspection.facts["hostname"])
        for name, inspection in inspections.items()
        if inspection.facts
    }
    if testbed.inventory.file.lab or device not in identities:
        return Inspection()
    first = next(name for name, identity in identities.items() if identity == identities[device])
    if first == device:
        return Inspection()
    same = Finding(
        "warning", f"it is the same machine as {first}", "correct its `ssh` in the inventory"
    )
    return Inspection(findings=(same,))


def _check_data_path(
    testbed: Testbed, experiment: str, sender: str, name: str, inspections: dict[str, Inspection]
) -> list[Inspection]:
    """Check the way from a client to a device, and back if we can log in to the device."""
    client, of_client = testbed.host(sender), inspections[sender].facts
    device, of_device = testbed.inventory.hosts[name], inspections.get(name, Inspection())
    address = str(device.entry.address)
    results = [path_checks.check_route(client, of_client["interface"], device, "route")]
    if device.entry.external and not results[0].findings:
        results.append(path_checks.check_mtu(client, address, of_client["mtu"], external=True))
    if interface := of_device.facts.get("interface"):
        host = testbed.host(name)
        results.append(path_checks.check_route(host, interface, client.spec, "return_route"))
        if not any(result.findings for result in results):
            ends_mtu = min(of_client["mtu"], of_device.facts["mtu"])
            results.append(path_checks.check_mtu(client, address, ends_mtu, external=False))
            results.append(firewall_checks.check(testbed, experiment, client, host, inspections))
    return results


def _from_client(client: str, path: list[Inspection]) -> list[Inspection]:
    """Say in each finding about a data path which of several clients it starts from."""

    def named(finding: Finding) -> Finding:
        return replace(finding, problem=f"from {client}: {finding.problem}")

    return [replace(each, findings=tuple(map(named, each.findings))) for each in path]


def _check_link_speeds(
    clients: list[str], device: str, inspections: dict[str, Inspection]
) -> Inspection:
    """Hold the clients' links, taken together, against the device's."""
    rates = [inspections[client].facts["link_bit_s"] for client in clients]
    device_bit_s = inspections.get(device, Inspection()).facts.get("link_bit_s")
    return path_checks.check_link_speeds(sum(rates) if all(rates) else None, device_bit_s)
