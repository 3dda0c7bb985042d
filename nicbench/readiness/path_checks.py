"""The readiness checks of the data path between two hosts: its route, its MTU and its firewalls.

They send a few packets from the client to the device's data address, and change nothing.
"""

import shlex
from collections.abc import Sequence

from experiments.definition import Finding, Inspection, Port
from experiments.tools.requirements import BackendPort
from hosts import network
from hosts.config.inventory import HostSpec
from hosts.facts import cached_per_connection
from hosts.host import Host

#: A probe that does not arrive is sent this many times in all.
_PROBES = 2


def check_route(host: Host, interface: str, peer: HostSpec, fact_name: str) -> Inspection:
    """Check that traffic to `peer` leaves by the host's data interface, and record the route."""
    address = str(peer.entry.address)
    route = network.route(host, address)
    fix = (
        f"on {host.name}: sudo ip route add {address} dev {shlex.quote(interface)} "
        f"src {host.address}"
    )
    if route is None:
        problem = f"{host.name} has no route to {address}"
    elif route.local:
        problem = f"{address} is an address of {host.name} itself, so no traffic would leave it"
        fix = f"correct the `address` of {peer.name}"
    elif interface not in (route.interface, "lo") or (
        host.spec.role == "client" and route.source != host.address
    ):
        problem = (
            f"traffic from {host.name} to {address} would go {route}, "
            f"not from {host.address} by {interface}"
        )
    else:
        return Inspection({fact_name: str(route)})
    return Inspection(findings=(Finding("failed", problem, fix),))


@cached_per_connection
def check_mtu(client: Host, address: str, ends_mtu: int, *, external: bool) -> Inspection:
    """Ping a device with a small and a full packet, and record the path's MTU as its fact `mtu`.

    `ends_mtu` is the least MTU of the two data interfaces. Of an `external` device we know only
    what it answers, and it need not answer.
    """
    small = network.answers_ping(client, address)
    full = small and network.answers_ping(client, address, ends_mtu)
    # A router with a smaller MTU has now said so, and the route shows that.
    route = network.route(client, address)
    mtu = min(ends_mtu, route.mtu) if route and route.mtu else ends_mtu
    if small and mtu < ends_mtu:
        full = network.answers_ping(client, address, mtu)
    if external:
        return Inspection({"mtu": mtu} if full else {})
    findings = []
    if small is False:
        problem = f"{address} does not answer the client's ping"
        findings.append(Finding("warning", problem, "check the cables and firewalls"))
    elif full is False:
        problem = f"{address} answers the client's small pings, but not those of {mtu} bytes"
        fix = "give every switch and port between them that MTU, or lower that of both ends"
        findings.append(Finding("warning", problem, fix, partial=True))
    return Inspection({"mtu": mtu}, tuple(findings))


def check_firewall(
    client: Host, device: Host, ports: Sequence[Port], *, may_stop: bool
) -> Inspection:
    """Check that the client reaches these ports of the device. Nothing may listen on them yet.

    A trial may need only some of them, so the experiment is stopped only if none can be reached.
    Without `may_stop` it never is: a user's own service may open its port itself, as Docker does.
    """
    numbers = dict.fromkeys(
        (port.protocol, port.on(device.spec)) for port in ports if not isinstance(port, BackendPort)
    )
    blocked = [
        f"{number}/{protocol}"
        for protocol, number in numbers
        if number and _is_blocked(client, device, protocol, number)
    ]
    if not blocked:
        return Inspection()
    problem = f"the client's packets do not reach {', '.join(blocked)} on {device.address}"
    fix = (
        f"let all that comes from {client.address} through the firewalls, such as on {device.name} "
        f"with sudo ufw allow from {client.address}, or with sudo firewall-cmd --zone=trusted "
        f"--add-source={client.address}"
    )
    if may_stop and len(blocked) == len(numbers):
        return Inspection(findings=(Finding("failed", problem, fix),))
    return Inspection(findings=(Finding("warning", problem, fix, partial=True),))


@cached_per_connection
def _is_blocked(client: Host, device: Host, protocol: network.Protocol, port: int) -> bool:
    """Return whether probes of a closed port are seen not to arrive.

    The device's own count decides, since a firewall's refusal can look like that of a closed port.
    Other traffic can only make a blocked port seem open.
    """
    before = network.closed_port_count(device, protocol)
    return before is not None and all(
        network.send_probe(client, device.address, protocol, port)
        and network.closed_port_count(device, protocol) == before
        for _ in range(_PROBES)
    )


def check_link_speeds(client_bit_s: int | None, device_bit_s: int | None) -> Inspection:
    """Warn if the client's link is slower than the device's."""
    if not client_bit_s or not device_bit_s or client_bit_s >= device_bit_s:
        return Inspection()
    problem = (
        f"the client's link ({client_bit_s / 1e9:g} Gbit/s) is slower than this one "
        f"({device_bit_s / 1e9:g} Gbit/s), and may be what is measured"
    )
    return Inspection(findings=(Finding("warning", problem, "use a faster client"),))
