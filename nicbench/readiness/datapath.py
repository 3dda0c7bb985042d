"""The readiness checks of the way that test traffic takes. They change nothing."""

import shlex
from fnmatch import fnmatchcase

from experiments.definition import Finding, Inspection
from hosts import network
from hosts.config.inventory import HostSpec
from hosts.facts import once_a_connection
from hosts.host import Host


def link(host: Host) -> Inspection:
    interface = network.data_interface(host)
    fix = "set `address` to that of the data interface, as `ip addr` shows it there"
    if interface is None:
        return Inspection(findings=(Finding("failed", f"no interface has {host.address}", fix),))
    findings = []
    where = f"{host.address} is on {interface.name}"
    if any(fnmatchcase(interface.name, each) for each in host.spec.profile.management_interfaces):
        findings.append(Finding("failed", f"{where}, a management link", fix))
    elif not interface.up:
        up = f"check its cable, and there: sudo ip link set {shlex.quote(interface.name)} up"
        findings.append(Finding("failed", f"{where}, which is down", up))
    elif interface.carries_ssh:
        findings.append(Finding("warning", f"{where}, which also carries SSH", fix))
    facts = {"interface": interface.name, "link_bit_s": interface.link_bit_s}
    return Inspection(facts, tuple(findings))


def route(host: Host, interface: str, peer: HostSpec, fact: str) -> Inspection:
    """The way from a host to `peer` must leave by the host's data interface and address."""
    address = str(peer.entry.address)
    found = network.route(host, address)
    fix = f"on {host.name}: sudo ip route add {address} dev {shlex.quote(interface)} src {host.address}"
    if found is None:
        problem = f"{host.name} has no route to {address}"
    elif found.local:
        problem = f"{address} is an address of {host.name} itself, so no traffic would leave it"
        fix = f"correct the `address` of {peer.name}"
    elif interface not in (found.interface, "lo") or (
        host.spec.role == "client" and found.source != host.address
    ):
        problem = (
            f"traffic from {host.name} to {address} would go {found}, "
            f"not from {host.address} by {interface}"
        )
    else:
        return Inspection({fact: str(found)})
    return Inspection(findings=(Finding("failed", problem, fix),))


@once_a_connection
def echo(client: Host, address: str) -> Inspection:
    # Status 1 is "no reply". With any other, ping itself is missing or not allowed.
    if client.ask(f"ping -c 1 -W 1 {address} >/dev/null; echo $?").strip() != "1":
        return Inspection()
    problem = f"{address} does not answer the client's ping"
    return Inspection(findings=(Finding("warning", problem, "check the cables and firewalls"),))


def bottleneck(client_bit_s: int | None, device_bit_s: int | None) -> Inspection:
    if not client_bit_s or not device_bit_s or client_bit_s >= device_bit_s:
        return Inspection()
    problem = (
        f"the client's link ({client_bit_s / 1e9:g} Gbit/s) is slower than this one "
        f"({device_bit_s / 1e9:g} Gbit/s), and may be what is measured"
    )
    return Inspection(findings=(Finding("warning", problem, "use a faster client"),))
