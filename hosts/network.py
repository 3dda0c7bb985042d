"""A host's side of the data path: its interface, its routes and its ports."""

import ipaddress
import re
import shlex
from dataclasses import dataclass
from typing import Literal

from hosts.facts import sections
from hosts.host import Host

Protocol = Literal["tcp", "udp"]
#: In /proc/net, the state of a socket that waits for callers.
_WAITING = {"tcp": "0A", "udp": "07"}


@dataclass(frozen=True)
class Interface:
    name: str
    #: None for a virtual interface, whose stated speed limits nothing.
    link_bit_s: int | None
    carries_ssh: bool
    up: bool


@dataclass(frozen=True)
class Route:
    interface: str
    source: str
    gateway: str
    local: bool

    def __str__(self) -> str:
        return f"from {self.source} by {self.interface}" + (self.gateway and f" via {self.gateway}")


def data_interface(host: Host) -> Interface | None:
    said = sections(
        host, {"addresses": "ip -o addr", "links": "ip -o link", "ssh": 'echo "$SSH_CONNECTION"'}
    )
    owners = {
        address: name
        for name, address in re.findall(r"^\d+:\s+(\S+)\s+inet6? ([^/ ]+)", said["addresses"], re.M)
    }
    if (name := owners.get(host.address)) is None:
        return None
    folder = shlex.quote(f"/sys/class/net/{name}")
    speed = host.ask(f"[ -e {folder}/device ] && cat {folder}/speed").strip()
    return Interface(
        name,
        int(speed) * 10**6 if speed.isdecimal() and int(speed) else None,
        name in map(owners.get, said["ssh"].split()[2:3]),
        not re.search(rf"^\d+: {re.escape(name)}[@:][^<]*<(?![^>]*LOWER_UP)", said["links"], re.M),
    )


def route(host: Host, address: str) -> Route | None:
    said = host.ask(f"ip route get {address}")
    fields = dict(re.findall(r"\b(dev|src|via) (\S+)", said))
    if "dev" not in fields:
        return None
    return Route(
        fields["dev"], fields.get("src", ""), fields.get("via", ""), said.startswith("local")
    )


def taken_ports(host: Host, protocol: Protocol) -> set[int]:
    """The ports that a daemon could not bind on the data address."""
    taken = set()
    for line in host.ask(f"cat /proc/net/{protocol} /proc/net/{protocol}6").splitlines():
        if found := re.match(rf"\s*\d+: (\w+):(\w+) \S+ {_WAITING[protocol]} ", line):
            packed = bytes.fromhex(found[1])
            words = [packed[start : start + 4][::-1] for start in range(0, len(packed), 4)]
            address = ipaddress.ip_address(b"".join(words))
            address = getattr(address, "ipv4_mapped", None) or address
            if address.is_unspecified or str(address) == host.address:
                taken.add(int(found[2], 16))
    return taken


def lowest_port(host: Host) -> int:
    """The lowest port on which this account may listen."""
    said = host.ask("id -u; cat /proc/sys/net/ipv4/ip_unprivileged_port_start").split()
    if said[:1] == ["0"]:
        return 0
    return int(said[1]) if said[1:] and said[1].isdecimal() else 1024


def listening(protocol: Protocol, port: int) -> str:
    """A shell condition that holds once something waits on the port."""
    pattern = f":{port:04X} [0:]* {_WAITING[protocol]} "
    return f"grep -qs '{pattern}' /proc/net/{protocol} /proc/net/{protocol}6"


def endpoint(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
