"""Checks the links on which traffic is plain: that it crossed them, and nothing encrypted it."""

import ipaddress
import re
from dataclasses import dataclass

from experiments.reading import failed
from experiments.tools import merging
from experiments.tools.tunnels.read import Traffic, counter_problems
from store.records import Record

#: Lists the kernel's IPsec policies. Its output holds no keys.
LIST_POLICIES = "ip xfrm policy"

_ENCRYPTING_LINK = r"^\s+(tun|wireguard|xfrm|vti6?|macsec|ovpn(?:-dco)?)\b"


@dataclass(frozen=True)
class XfrmPolicy:
    """An IPsec policy of the kernel, for the traffic from one network to another."""

    source: str
    destination: str

    def __str__(self) -> str:
        return f"from {self.source} to {self.destination}"

    def touches(self, address: str) -> bool:
        """Return whether the address is on either side of the policy."""
        return _is_within(address, self.source) or _is_within(address, self.destination)

    def joins(self, one: str, other: str) -> bool:
        """Return whether the policy covers traffic between the addresses, in either direction."""
        return any(
            _is_within(source, self.source) and _is_within(destination, self.destination)
            for source, destination in ((one, other), (other, one))
        )


def _is_within(address: str, network: str) -> bool:
    return ipaddress.ip_address(address) in ipaddress.ip_network(network, strict=False)


def parse_policies(listing: str) -> list[XfrmPolicy]:
    """Return the policies that transform or block traffic, but for those of an XFRM interface."""
    entries = re.findall(r"^src (\S+) dst (\S+)(.*(?:\n\s.*)*)", listing, re.MULTILINE)
    return [
        XfrmPolicy(source, destination)
        for source, destination, details in entries
        if re.search(r"\btmpl\b|\baction block\b", details)
        and not re.search(r"\b(if_id|socket) ", details)
    ]


def gateway_problems(record: Record, traffic: Traffic) -> tuple[str, ...]:
    """Check that the traffic was plain behind the card, and that the server answered through it."""
    card = record.evidence["gateway"]
    routes = [record.steps[f"server-path-{when}"].stdout for when in ("before", "after")]
    by_card = all(f" via {card} " in route for route in routes)
    return (
        *link_problems(record, traffic, "gateway", faces_server=True, may_have_policy=True),
        *link_problems(record, traffic, "server", faces_server=False),
        *failed((by_card, f"the server's route to the client was not by the card's {card}")),
    )


def link_problems(
    record: Record, traffic: Traffic, end: str, *, faces_server: bool, may_have_policy: bool = False
) -> tuple[str, ...]:
    """Check that the traffic crossed an ordinary interface of `end`, and no policy covered it.

    The counters of several clients are added up.
    """
    befores, afters = (
        [step.stdout for step in merging.steps(record.steps, f"{end}-path-{when}")]
        for when in ("before", "after")
    )
    direction = "TX" if faces_server != traffic.download else "RX"
    problems, growth = [], 0
    for before, after in zip(befores, afters, strict=True):
        first, last = route_interface(before), route_interface(after)
        policies = [] if may_have_policy else parse_policies(before) + parse_policies(after)
        if covering := [each for each in policies if each.joins(*record.evidence["addresses"])]:
            problems.append(f"the {end} has an IPsec policy {covering[0]}")
        if first != last:
            problems.append(f"the {end}'s route moved from {first} to {last}")
        if kind := re.search(_ENCRYPTING_LINK, after, re.MULTILINE):
            problems.append(f"the {end}'s {last} is itself a tunnel ({kind[1]})")
        growth += _link_bytes(after, direction) - _link_bytes(before, direction)
    link = f"the {end}'s {route_interface(afters[0])}"
    return (*problems, *counter_problems(link, growth, traffic.flow_bytes))


def route_interface(route: str) -> str:
    """Return the interface in the output of `ip route get`, or "" if it names none."""
    found = re.search(r" dev (\S+)", route)
    return found[1] if found else ""


def _link_bytes(text: str, direction: str) -> int:
    found = re.search(rf"^\s+{direction}:\s+bytes.*\n\s*(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0
