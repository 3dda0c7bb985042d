"""The addresses inside any tunnel, and the routes that make a card the server's gateway.

A tunnel carries these addresses alone, so SSH and all else between the data addresses stays out of
it, and out of its counters. Both ranges are kept for benchmarks (RFC 2544, RFC 5180).
"""

import ipaddress
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from experiments.definition import Finding
from experiments.tools.requirements import require_data_link
from experiments.trial import Trial, Unsupported
from hosts import network
from hosts.host import Host


class InnerAddresses(NamedTuple):
    """The addresses of one family that a tunnel's traffic goes between."""

    client: str
    device: str
    #: Used behind a gateway. With the device's it makes a network of two.
    server: str


class Networks(NamedTuple):
    """Where there are several tunnels, the clients take an address of each network for each."""

    inner: str
    outer: str


IPV4 = InnerAddresses("198.19.255.1", "198.19.255.2", "198.19.255.3")
IPV6 = InnerAddresses("2001:2:0:ffff::1", "2001:2:0:ffff::2", "2001:2:0:ffff::3")

_IPV4_SETTINGS = "/proc/sys/net/ipv4/conf"
_IPV6_FORWARDING = "/proc/sys/net/ipv6/conf/all/forwarding"


@dataclass(frozen=True)
class Destination:
    """Where the client's traffic ends."""

    host: Host
    address: str
    #: By client, the address from which it sends through each of its tunnels, by their numbers.
    sources: Mapping[Host, Mapping[int, str]] = field(default_factory=dict)


def inner_addresses(data_address: str) -> InnerAddresses:
    """Return the inner addresses of the same family as a data address."""
    return IPV6 if ":" in data_address else IPV4


def networks_of_tunnels(data_address: str) -> Networks:
    """Return the networks of the same family as a data address. Each has 1,024 addresses."""
    if ":" in data_address:
        return Networks("2001:2:0:fffe::/118", "2001:2:0:fffe::1:0/118")
    return Networks("198.19.248.0/22", "198.19.244.0/22")


def prefix(address: str, *, pair: bool = False) -> str:
    """Return the network of this address alone, or of it and its neighbour."""
    bits = 128 if ":" in address else 32
    return f"{address}/{bits - 1 if pair else bits}"


def address_conflicts(host: Host, needed: Iterable[str]) -> Iterator[Finding]:
    """Yield a finding for each address or network in which the host has an address or a route."""
    used = []
    for word in re.split(r"[\s/]+", host.ask("ip -o addr; ip route; ip -6 route")):
        with suppress(ValueError):
            used.append(ipaddress.ip_address(word))
    for wanted in needed:
        addresses = ipaddress.ip_network(wanted)
        if taken := next((each for each in used if each in addresses), None):
            yield Finding(
                "failed",
                f"{taken}, which the tunnel needs, is an address or a route there",
                f"find it with `ip addr; ip route`, and remove {taken} if nothing uses it",
            )


def missing_tun(host: Host) -> Iterator[Finding]:
    """Yield a finding if the host lacks the tun device, which a user-space tunnel needs."""
    if not host.root.ask("[ -c /dev/net/tun ] && (true <>/dev/net/tun) && echo opened"):
        fix = "sudo modprobe tun; sudo chmod 666 /dev/net/tun"
        yield Finding("unsupported", "/dev/net/tun cannot be opened", fix)


@contextmanager
def no_default_route(host: Host, remote: str) -> Iterator[None]:
    """Keep traffic to `remote` off the default route, should the tunnel vanish.

    At the end every route to it goes: `address_conflicts` has shown that none is someone else's.
    """
    with host.undoing(f"ip {'-6' if ':' in remote else '-4'} route flush {remote}"):
        host.run(f"ip route add unreachable {remote} metric 65535")
        yield


@contextmanager
def forward_to_server(
    trial: Trial, inbound_interface: str, sources: Sequence[str] = ()
) -> Iterator[Destination]:
    """Have the card pass on what arrives by that interface, and the server answer through it.

    The card's address on the server's side is the one that its own route there has. `sources`
    are the clients' inner addresses, where they are not the usual one.
    """
    card, server = trial.device.root, trial.server.root
    route = direct_route(card, server)
    require_data_link(card, route)
    trial.evidence["gateway"] = route.source
    interfaces = (inbound_interface, route.interface)
    inner = inner_addresses(trial.address)
    ways_back = (f"{source} via {route.source}" for source in sources or [inner.client])
    with (
        trial.keeping("forwarding", card, interfaces, lambda: _forwarding(card, *interfaces)),
        ip_add(trial, server, "address", f"{prefix(inner.server)} dev lo"),
        ip_add(trial, server, "route", *ways_back),
        ip_add(trial, card, "route", f"{inner.server} via {server.address}"),
    ):
        yield Destination(trial.server, inner.server)


def ip_add(trial: Trial, host: Host, kind: str, *entries: str) -> AbstractContextManager[None]:
    """Add each `address` or `route`, and keep them. What another placement has kept goes first."""

    @contextmanager
    def added() -> Iterator[None]:
        with host.undoing(ip_batch(host, (f"{kind} delete {it}" for it in entries), force=True)):
            host.run(ip_batch(host, (f"{kind} add {it}" for it in entries)))
            yield

    return trial.keeping(f"{kind} {entries[0]}", host, entries, added)


def ip_batch(host: Host, commands: Iterable[str], *, force: bool = False) -> str:
    """Return a script that runs these commands in one `ip`. With `force` it goes on after errors."""
    options = ["-6" if ":" in host.address else "-4", *(["-force"] if force else [])]
    return "\n".join([f"ip {' '.join(options)} -batch - <<'END'", *commands, "END\n"])


def direct_route(card: Host, other: Host) -> network.Route:
    """Return the card's route to a host. Raise `Unsupported` unless they share a network."""
    route = network.route(card, other.address)
    if route is None or route.gateway or route.local:
        raise Unsupported(
            f"{card.name} can be a gateway only with an address on the network of the "
            f"{other.name}'s {other.address}, and its route there is {route or 'missing'}"
        )
    return route


@contextmanager
def _forwarding(card: Host, inbound: str, outbound: str) -> Iterator[None]:
    """Turn forwarding on between two interfaces for the length of the block."""
    wanted = {}
    if ":" not in card.address:
        for name in (inbound, outbound):
            wanted[f"{_IPV4_SETTINGS}/{name}/forwarding"] = "1"
        # With one port for both sides, it would tell the server to go straight to the client.
        if inbound == outbound:
            for name in ("all", inbound):
                wanted[f"{_IPV4_SETTINGS}/{name}/send_redirects"] = "0"
    elif _read_sysctls(card, [_IPV6_FORWARDING])[_IPV6_FORWARDING] == "0":
        # IPv6 has one switch for all interfaces, and it drops the routes that routers announced.
        raise Unsupported(
            f"{card.name} does not forward IPv6. Fix: sudo sysctl net.ipv6.conf.all.forwarding=1"
        )
    current = _read_sysctls(card, list(wanted))
    to_restore = {path: value for path, value in current.items() if value != wanted[path]}
    if not to_restore:
        yield
        return
    with card.undoing("\n".join(_sysctl_commands(to_restore))):
        card.run(" && ".join(_sysctl_commands({path: wanted[path] for path in to_restore})))
        yield


def _read_sysctls(host: Host, paths: list[str]) -> dict[str, str]:
    script = "".join(f'n=; read -r n <{shlex.quote(path)}; echo "$n"\n' for path in paths)
    return dict(zip(paths, host.ask(script).splitlines(), strict=True))


def _sysctl_commands(values: Mapping[str, str]) -> list[str]:
    return [f"echo {value} >{shlex.quote(path)}" for path, value in values.items()]
