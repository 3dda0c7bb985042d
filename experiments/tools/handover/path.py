"""Leads the clients' connections through the card, and there diverts new ones to its program."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from experiments.tools.handover.programs import NFT
from experiments.tools.requirements import as_root, require_data_link
from experiments.tools.templates import render
from experiments.tools.tunnels import routing
from experiments.trial import Trial, Unsupported
from hosts import network
from hosts.host import Host

#: The firewall drops what a socket with this mark sends.
MUTE_MARK = 0x6E620002

_DIVERT_MARK = 0x6E620001
_NFT_TABLE = "nicbench_handover"
_ROUTING_TABLE = 0x6E62
_RULES = Path(__file__).with_name("rules.nft.j2")


@dataclass(frozen=True)
class Addresses:
    #: The address of the server's that the clients reach through the card.
    server: str
    #: The address from which the card reaches the server.
    card: str


@contextmanager
def through_card(trial: Trial) -> Iterator[Addresses]:
    """Have the clients' traffic cross the card in both directions.

    Where the card is already the clients' router to the server, nothing is changed. Otherwise the
    server gets a second address, which is routed through the card.
    """
    card, server = trial.device, trial.server
    to_server = routing.direct_route(card, server)
    require_data_link(card, to_server)
    routes = [network.route(client, server.address) for client in trial.clients]
    if all(route and route.gateway == card.address for route in routes):
        yield Addresses(server.address, to_server.source)
        return

    clients = [as_root(client) for client in trial.clients]
    inbound = {routing.direct_route(card, client).interface for client in clients}
    if len(inbound) > 1:
        raise Unsupported(f"the clients reach {card.name} by several interfaces")
    with ExitStack() as stack:
        # These routes would otherwise be kept for later trials.
        stack.callback(trial.end_kept, card, server)
        address = stack.enter_context(routing.forward_to_server(trial, inbound.pop())).address
        replies = (
            ("route", f"default via {to_server.source} table {_ROUTING_TABLE}"),
            ("rule", f"from {address} lookup {_ROUTING_TABLE}"),
        )
        stack.enter_context(_added(as_root(server), *replies))
        for client in clients:
            stack.enter_context(_added(client, ("route", f"{address} via {card.address}")))
        yield Addresses(address, to_server.source)


def firewall_rules(address: str, port: int, card_port: int) -> str:
    """Return the card's rules for nft, which mark the packets that are for its own program."""
    return render(
        _RULES,
        family=_family(address),
        table=_NFT_TABLE,
        address=address,
        port=port,
        listener=network.endpoint("::1" if ":" in address else "127.0.0.1", card_port),
        divert_mark=_DIVERT_MARK,
        mute_mark=MUTE_MARK,
    )


def local_delivery(address: str) -> tuple[tuple[str, str], ...]:
    """Return the route and the rule by which the card keeps marked packets for `address` itself."""
    return (
        ("route", f"local {address} dev lo table {_ROUTING_TABLE}"),
        ("rule", f"fwmark {_DIVERT_MARK} lookup {_ROUTING_TABLE}"),
    )


@contextmanager
def diverting(trial: Trial, address: str, port: int, card_port: int) -> Iterator[None]:
    """Give new connections to `address` and `port` to the card's listener on `card_port`."""
    card = as_root(trial.device)
    rules = trial.evidence["rules.nft"] = firewall_rules(address, port, card_port)
    delete = f"{card.command(NFT, 'delete', 'table', _family(address), _NFT_TABLE)} 2>/dev/null"
    with _added(card, *local_delivery(address)), card.undoing(delete):
        load = card.run(card.command(NFT, "-f", card.write("rules.nft", rules)), check=False)
        if load.exit_status:
            error = load.stderr.strip().partition("\n")[0].rpartition("Error: ")[2][:200]
            raise Unsupported(
                f"nft on {card.name} refused the rules ({error}). They need nftables 0.9.1, and "
                "the kernel modules nft_tproxy and nft_socket"
            )
        yield


@contextmanager
def _added(host: Host, *entries: tuple[str, str]) -> Iterator[None]:
    """Add routes and rules for the length of the block. Each is its kind, and its arguments."""
    ip = "ip -6" if ":" in host.address else "ip -4"
    with host.undoing("\n".join(f"{ip} {kind} delete {rest}" for kind, rest in entries)):
        host.run(" && ".join(f"{ip} {kind} add {rest}" for kind, rest in entries))
        yield


def _family(address: str) -> str:
    return "ip6" if ":" in address else "ip"
