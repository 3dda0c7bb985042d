"""The card as a router between the client's inner address and one on the server."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from fnmatch import fnmatchcase

from experiments.tools.tunnels import inner
from experiments.tools.tunnels.load import Path
from experiments.trial import Invalid, Trial, Unsupported
from hosts import network
from hosts.host import Host

_IPV4 = "/proc/sys/net/ipv4/conf"
_IPV6_FORWARDING = "/proc/sys/net/ipv6/conf/all/forwarding"


@contextmanager
def to_server(trial: Trial, arriving_by: str) -> Iterator[Path]:
    """The card passes on what comes in by that interface, and the server answers through the card.

    The card's address on the server's side is the one that its own route there has.
    """
    card, server = trial.device.root, trial.server.root
    route = _next_door(card, server)
    if any(fnmatchcase(route.interface, each) for each in card.spec.profile.management_interfaces):
        raise Invalid(f"{card.name} would reach the server by {route.interface}, a management link")
    trial.evidence["gateway"], sides = route.source, (arriving_by, route.interface)
    client, target = inner.addresses(trial.address)[0], inner.behind(trial.address)
    with (
        trial.keeping("forwarding", card, sides, lambda: _forwarding(card, *sides)),
        _added(trial, server, "address", f"{inner.network(target)} dev lo"),
        _added(trial, server, "route", f"{client} via {route.source}"),
        _added(trial, card, "route", f"{target} via {server.address}"),
    ):
        yield Path(trial.server, target)


@contextmanager
def from_client(trial: Trial) -> Iterator[None]:
    """In place of a tunnel: the same addresses and the same way, in plaintext."""
    client, card = trial.client.root, trial.device.root
    _next_door(card, client)
    source, target = inner.addresses(trial.address)[0], inner.behind(trial.address)
    with (
        _added(trial, client, "address", f"{inner.network(source)} dev lo"),
        _added(trial, client, "route", f"{target} via {card.address} src {source}"),
        _added(trial, card, "route", f"{source} via {client.address}"),
    ):
        yield


def _added(trial: Trial, host: Host, kind: str, words: str) -> AbstractContextManager[None]:
    """An `address` or a `route`, as `ip` takes it. What another placement has kept goes first."""

    @contextmanager
    def added() -> Iterator[None]:
        with host.undoing(f"ip {kind} delete {words}"):
            host.run(f"ip {kind} add {words}")
            yield

    return trial.keeping(f"{kind} {words}", host, None, added)


def _next_door(card: Host, other: Host) -> network.Route:
    route = network.route(card, other.address)
    if route is None or route.gateway or route.local:
        raise Unsupported(
            f"{card.name} can be a gateway only with an address on the network of the "
            f"{other.name}'s {other.address}, and its route there is {route or 'missing'}"
        )
    return route


@contextmanager
def _forwarding(card: Host, *interfaces: str) -> Iterator[None]:
    wanted = {}
    if ":" not in card.address:
        wanted = {f"{_IPV4}/{name}/forwarding": "1" for name in interfaces}
        # With one port for both sides, it would tell the server to go straight to the client.
        if interfaces[0] == interfaces[1]:
            wanted |= {f"{_IPV4}/{name}/send_redirects": "0" for name in ("all", interfaces[0])}
    elif _values(card, {_IPV6_FORWARDING: ""})[_IPV6_FORWARDING] == "0":
        # IPv6 has one switch for all interfaces, and it drops the routes that routers announced.
        raise Unsupported(
            f"{card.name} does not forward IPv6. Fix: sudo sysctl net.ipv6.conf.all.forwarding=1"
        )
    found = {path: old for path, old in _values(card, wanted).items() if old != wanted[path]}
    if not found:
        yield
        return
    with card.undoing(_writing(found)):
        card.run(_writing({path: wanted[path] for path in found}, " && "))
        yield


def _values(host: Host, paths: Mapping[str, str]) -> dict[str, str]:
    said = host.ask("".join(f'n=; read -r n <{shlex.quote(it)}; echo "$n"\n' for it in paths))
    return dict(zip(paths, said.splitlines(), strict=True))


def _writing(values: Mapping[str, str], between: str = "\n") -> str:
    return between.join(f"echo {value} >{shlex.quote(path)}" for path, value in values.items())
