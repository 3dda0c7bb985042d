"""Which client has which tunnel, with which addresses, and the routes that those addresses need.

A port picks a packet's queue, and so its core, from a hash of the headers. ESP has no ports. mlx5
hashes its SPI, but Intel's drivers, OCTEON's by default and Linux's own steering hash only the
addresses. So each of several tunnels gets its own outer address on its client.
"""

import ipaddress
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass

from experiments.tools.tunnels import routing
from experiments.trial import Trial, Unsupported
from hosts import network
from hosts.host import Host


@dataclass(frozen=True)
class Tunnel:
    """The client's side of one tunnel. All tunnels share the addresses of the far side."""

    number: int
    client: Host
    inner: str
    outer: str

    @property
    def has_own_outer(self) -> bool:
        return self.outer != self.client.address


@dataclass(frozen=True)
class Layout:
    """The tunnels of one trial."""

    tunnels: tuple[Tunnel, ...]
    #: Holds the clients' inner addresses, and nothing else.
    inner_network: str
    #: The NICs that route between the clients and the device. None if somebody else's router does,
    #: which we cannot teach the way to addresses of our own.
    routers: tuple[Host, ...] | None = ()

    @property
    def by_client(self) -> dict[Host, list[Tunnel]]:
        dealt: dict[Host, list[Tunnel]] = {}
        for tunnel in self.tunnels:
            dealt.setdefault(tunnel.client, []).append(tunnel)
        return dealt

    @property
    def sources(self) -> dict[Host, dict[int, str]]:
        """By client, the inner address of each of its tunnels, by the tunnel's number."""
        return {
            client: {tunnel.number: tunnel.inner for tunnel in tunnels}
            for client, tunnels in self.by_client.items()
        }


def lay_out(trial: Trial, count: int) -> Layout:
    """Deal `count` tunnels out to the clients. A client's first one uses its data address."""
    addresses = routing.inner_addresses(trial.address)
    shares = trial.shares(count)
    if any((":" in share.client.address) != (":" in trial.address) for share in shares):
        raise Unsupported("the client's and the device's addresses are of different families")
    if count == 1:
        only = Tunnel(0, trial.client, addresses.client, trial.client.address)
        return Layout((only,), routing.prefix(addresses.client))
    routers = _routers(trial, [share.client for share in shares])
    inner, outer = map(ipaddress.ip_network, routing.networks_of_tunnels(trial.address))
    tunnels = []
    for share in shares:
        for number in share.indices:
            is_shared = routers is None or number == share.indices.start
            own = share.client.address if is_shared else str(outer[number + 1])
            tunnels.append(Tunnel(number, share.client, str(inner[number + 1]), own))
    return Layout(tuple(tunnels), str(inner), routers)


def _routers(trial: Trial, clients: Sequence[Host]) -> tuple[Host, ...] | None:
    routers = []
    for client in clients:
        if gateway := _route(client, trial.device).gateway:
            nic = trial.nic_at(gateway)
            if nic is None or _route(nic, trial.device).gateway:
                return None
            routers.append(nic.root)
    return tuple(dict.fromkeys(routers))


@contextmanager
def route_outer_addresses(trial: Trial, layout: Layout) -> Iterator[None]:
    """Give the device the way to the tunnels' own outer addresses."""
    with ExitStack() as stack:
        for client, tunnels in layout.by_client.items():
            if own := [tunnel.outer for tunnel in tunnels if tunnel.has_own_outer]:
                for host in (*(layout.routers or ()), trial.device.root):
                    stack.enter_context(_route_to(trial, host, client, own))
        yield


@contextmanager
def route_in_plaintext(trial: Trial, layout: Layout, far_address: str) -> Iterator[None]:
    """Route the inner addresses between the clients and the device, in place of tunnels."""
    device, routers = trial.device.root, layout.routers or ()
    with ExitStack() as stack:
        for client, tunnels in layout.by_client.items():
            inner = [tunnel.inner for tunnel in tunnels]
            on_loopback = (f"{routing.prefix(address)} dev lo" for address in inner)
            stack.enter_context(routing.ip_add(trial, client.root, "address", *on_loopback))
            stack.enter_context(_route_to(trial, client.root, device, [far_address], inner[0]))
            for host in (*routers, device):
                stack.enter_context(_route_to(trial, host, client, inner))
        for router in routers:
            stack.enter_context(_route_to(trial, router, device, [far_address]))
        yield


def _route_to(
    trial: Trial, host: Host, owner: Host, addresses: Sequence[str], source: str = ""
) -> AbstractContextManager[None]:
    """Have `host` send to these addresses the way that it sends to their owner."""
    route = _route(host, owner)
    way = f"via {route.gateway or owner.address} dev {route.interface}"
    if source:
        way += f" src {source}"
    return routing.ip_add(trial, host, "route", *(f"{address} {way}" for address in addresses))


def _route(host: Host, other: Host) -> network.Route:
    route = network.route(host, other.address)
    if route is None:
        raise Unsupported(f"{host.name} has no route to the {other.name}'s {other.address}")
    return route
