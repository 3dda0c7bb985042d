"""The readiness checks of the data path between two hosts: its route, its MTU and its speed.

They send a few packets from the client to the device's data address, and change nothing.
"""

import shlex

from experiments.definition import Finding, Inspection
from hosts import network
from hosts.config.inventory import HostSpec
from hosts.facts import cached_per_connection
from hosts.host import Host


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


def check_link_speeds(client_bit_s: int | None, device_bit_s: int | None) -> Inspection:
    """Warn if the client's link is slower than the device's."""
    if not client_bit_s or not device_bit_s or client_bit_s >= device_bit_s:
        return Inspection()
    problem = (
        f"the client's link ({client_bit_s / 1e9:g} Gbit/s) is slower than this one "
        f"({device_bit_s / 1e9:g} Gbit/s), and may be what is measured"
    )
    return Inspection(findings=(Finding("warning", problem, "use a faster client"),))
