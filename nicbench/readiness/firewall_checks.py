"""The readiness checks for firewalls: on a device's ports, on ESP, and on the way through a gateway.

They send a few packets between the hosts' data addresses, and change nothing.
"""

import ipaddress
from collections.abc import Iterable, Iterator, Mapping, Sequence

from experiments import registry
from experiments.definition import Finding, Inspection, Port
from experiments.tools.findings import PointFinding
from experiments.tools.iperf3 import run as iperf3
from experiments.tools.requirements import BackendPort
from experiments.tools.tunnels.routing import inner_addresses
from hosts import forwarding, network, probes
from hosts.host import Host
from hosts.testbed import Testbed

_SPLIT = {"placement": "split"}


def check(
    testbed: Testbed,
    experiment_name: str,
    client: Host,
    device: Host,
    inspections: Mapping[str, Inspection],
) -> Inspection:
    """Check that no firewall stops what an experiment sends from a client to a device, or on."""
    experiment = registry.load(experiment_name)
    of_device = inspections[device.name]
    if not _is_idle(of_device):
        return Inspection()
    ports = experiment.device.ports
    has_tunnels = iperf3.PORT in ports
    sources = [client.address, *([_tunnel_network(device)] if has_tunnels else [])]
    findings = list(
        _blocked_ports(
            client, device, ports, sources, may_stop=registry.is_shipped(experiment_name)
        )
    )
    # A search for capacity has tunnels in only one of its workloads.
    has_workloads = "workload" in registry.describe(experiment_name).factors
    of_tunnels = {"workload": "vpn"} if has_workloads else {}
    if all(_uses_kernel_esp(end, experiment_name, inspections) for end in (client, device)):
        findings += _only_for(of_tunnels, _blocked_esp(client, device, sources))

    can_split = "split" in (*experiment.placements, *experiment.on_request)
    server = testbed.inventory.hosts.get("server")
    if can_split and server and server.entry.address and device.spec.role == "nic":
        route = network.route(device, server.entry.address)
        if route and has_tunnels:
            blocked = _blocked_forwarding(device, of_device.facts["interface"], route.interface)
            findings += _only_for(_SPLIT | of_tunnels, blocked)
        if route and "server" in inspections and _is_idle(inspections["server"]):
            blocked = _blocked_backend(device, testbed.host("server"), ports, route.source)
            findings += _only_for(_SPLIT, blocked)
    return Inspection(findings=tuple(findings))


def _only_for(levels: Mapping[str, str], findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yield the findings as such that a run mentions only if it has a point with these levels."""
    for finding in findings:
        yield PointFinding(**vars(finding), levels=tuple(levels.items()))


def _is_idle(inspection: Inspection) -> bool:
    """Return whether a host is ready. Otherwise a port may be in use, and would take the probe."""
    return all(finding.effect == "warning" for finding in inspection.findings)


def _uses_kernel_esp(host: Host, experiment: str, inspections: Mapping[str, Inspection]) -> bool:
    """Return whether a host sends bare ESP. An end in user space wraps it in UDP, on IKE's port."""
    options = host.spec.entry.options.get(experiment) or {}
    has_esp = inspections[host.name].facts.get("kernel_esp", False)  # Only IPsec looks for it.
    return bool(has_esp) and options.get("esp") != "userspace"


def _blocked_ports(
    client: Host, device: Host, ports: Sequence[Port], sources: Sequence[str], *, may_stop: bool
) -> Iterator[Finding]:
    """Yield a finding if the client cannot reach some of the device's ports.

    A trial may need only some of them, so the experiment is stopped only if none can be reached.
    Without `may_stop` it never is: a user's own service may open its port itself, as Docker does.
    """
    front_ports = [port for port in ports if not isinstance(port, BackendPort)]
    if blocked := _blocked(client, device, front_ports):
        names = ", ".join(dict.fromkeys(blocked))
        problem = f"the client's packets do not reach {names} on {device.address}"
        stops = may_stop and len(blocked) == len(front_ports)
        fix = _how_to_let_in(device, sources)
        yield Finding("failed" if stops else "warning", problem, fix, partial=not stops)


def _blocked_esp(client: Host, device: Host, sources: Sequence[str]) -> Iterator[Finding]:
    if probes.is_blocked(client, device, "esp"):
        problem = f"the client's ESP packets (IP protocol 50) do not reach {device.address}"
        yield Finding("warning", problem, _how_to_let_in(device, sources), partial=True)


def _blocked_backend(
    card: Host, server: Host, ports: Sequence[Port], source: str
) -> Iterator[Finding]:
    if blocked := _blocked(card, server, [port for port in ports if isinstance(port, BackendPort)]):
        problem = (
            f"its packets do not reach {', '.join(blocked)} on the server's {server.address}, "
            "which the placement split needs"
        )
        yield Finding("warning", problem, _how_to_let_in(server, [source]), partial=True)


def _blocked_forwarding(card: Host, inbound: str, outbound: str) -> Iterator[Finding]:
    inner, tunnels = inner_addresses(card.address), _tunnel_network(card)
    flow = forwarding.Flow(inner.client, inner.server, inbound, outbound)
    if chain := forwarding.blocking_chain(card, flow):
        problem = (
            "its firewall does not forward a tunnel's traffic to the server, which the placement "
            f"split needs: see the chain {chain}"
        )
        fix = (
            f"let it forward all that comes from {tunnels}, such as with sudo ufw route allow from "
            f"{tunnels}, or with sudo firewall-cmd --zone=trusted --add-source={tunnels}"
        )
        yield Finding("warning", problem, fix, partial=True)


def _blocked(sender: Host, receiver: Host, ports: Sequence[Port]) -> list[str]:
    """Return those of the receiver's ports that the sender cannot reach, as in `443/tcp`."""
    return [
        f"{number}/{port.protocol}"
        for port in ports
        if (number := port.on(receiver.spec))
        and probes.is_blocked(sender, receiver, port.protocol, number)
    ]


def _tunnel_network(host: Host) -> str:
    """Return the network that holds every address that tunnels to this host use."""
    address = inner_addresses(host.address).client
    return str(ipaddress.ip_network(f"{address}/{63 if ':' in address else 20}", strict=False))


def _how_to_let_in(host: Host, sources: Sequence[str]) -> str:
    ufw = " && ".join(f"sudo ufw allow from {source}" for source in sources)
    firewalld = " ".join(f"--add-source={source}" for source in sources)
    return (
        f"let all that comes from {' and '.join(sources)} through the firewalls, such as on "
        f"{host.name} with {ufw}, or with sudo firewall-cmd --zone=trusted {firewalld}"
    )
