"""A host's side of the data path: its interface, its routes and its ports."""

import ipaddress
import re
import shlex
from dataclasses import dataclass
from typing import Literal

from hosts.facts import ask_batch
from hosts.host import Host

Protocol = Literal["tcp", "udp"]
#: In /proc/net, the state of a socket that is listening.
_LISTENING = {"tcp": "0A", "udp": "07"}
#: The headers of IP and ICMP around a ping's payload, by the version of IP.
_PING_HEADERS_B = {4: 28, 6: 48}


@dataclass(frozen=True)
class Interface:
    """The network interface that has a host's data address."""

    name: str
    #: None for a virtual interface, whose stated speed limits nothing.
    link_bit_s: int | None
    mtu: int
    carries_ssh: bool
    up: bool


@dataclass(frozen=True)
class Route:
    """The way by which a host sends to an address, as `ip route get` gives it."""

    interface: str
    source: str
    gateway: str
    #: The address is the host's own.
    local: bool
    #: Set on the route, or learnt from a router. Otherwise the interface's holds.
    mtu: int | None = None

    def __str__(self) -> str:
        via = f" via {self.gateway}" if self.gateway else ""
        return f"from {self.source} by {self.interface}{via}"


def data_interface(host: Host) -> Interface | None:
    """Return the interface that has the host's `address`, if one has."""
    output = ask_batch(
        host, {"addresses": "ip -o addr", "links": "ip -o link", "ssh": 'echo "$SSH_CONNECTION"'}
    )
    rows = re.findall(r"^\d+:\s+(\S+)\s+inet6? ([^/ ]+)", output["addresses"], re.MULTILINE)
    interface_of = {address: name for name, address in rows}
    name = interface_of.get(host.address, "")
    link = re.search(
        rf"^\d+: {re.escape(name)}[@:][^<]*<([^>]*)> mtu (\d+)", output["links"], re.MULTILINE
    )
    if not link:
        return None
    folder = shlex.quote(f"/sys/class/net/{name}")
    mbit_s = host.ask(f"[ -e {folder}/device ] && cat {folder}/speed").strip()
    # SSH_CONNECTION holds the client's address and port, then the server's.
    ssh_ends = output["ssh"].split()
    return Interface(
        name,
        link_bit_s=int(mbit_s) * 10**6 if mbit_s.isdecimal() and int(mbit_s) else None,
        mtu=int(link[2]),
        carries_ssh=len(ssh_ends) > 2 and interface_of.get(ssh_ends[2]) == name,
        up="LOWER_UP" in link[1],
    )


def route(host: Host, address: str) -> Route | None:
    """Return the host's route to `address`, if it has one."""
    output = host.ask(f"ip route get {address}")
    fields = dict(re.findall(r"\b(dev|src|via) (\S+)", output))
    if "dev" not in fields:
        return None
    mtu = re.search(r"\bmtu (?:lock )?(\d+)", output)
    return Route(
        interface=fields["dev"],
        source=fields.get("src", ""),
        gateway=fields.get("via", ""),
        local=output.startswith("local"),
        mtu=int(mtu[1]) if mtu else None,
    )


def answers_ping(host: Host, address: str, packet_b: int | None = None) -> bool | None:
    """Return whether `address` answers a ping within 2 s, or None if the host cannot send it.

    With `packet_b`, the ping is an IP packet of that size, which no router may cut up.
    """
    headers_b = _PING_HEADERS_B[ipaddress.ip_address(address).version]
    size = f"-M do -s {packet_b - headers_b}" if packet_b else ""
    output = host.ask(f"ping -c 1 -w 2 {size} {address}")
    received = re.search(r"(\d+) (?:packets )?received", output)
    return received[1] != "0" if received else None


def taken_ports(host: Host, protocol: Protocol) -> set[int]:
    """Return the ports that a daemon could not bind on the data address."""
    taken = set()
    for line in host.ask(f"cat /proc/net/{protocol} /proc/net/{protocol}6").splitlines():
        if match := re.match(rf"\s*\d+: (\w+):(\w+) \S+ {_LISTENING[protocol]} ", line):
            # The address is printed as 32-bit words, each in little-endian order.
            packed = bytes.fromhex(match[1])
            words = [packed[start : start + 4][::-1] for start in range(0, len(packed), 4)]
            address = ipaddress.ip_address(b"".join(words))
            address = getattr(address, "ipv4_mapped", None) or address
            if address.is_unspecified or str(address) == host.address:
                taken.add(int(match[2], 16))
    return taken


def lowest_port(host: Host) -> int:
    """Return the lowest port on which this account may listen."""
    match host.ask("id -u; cat /proc/sys/net/ipv4/ip_unprivileged_port_start").split():
        case ["0", *_]:
            return 0
        case [_, start, *_] if start.isdecimal():
            return int(start)
    return 1024


def listening(protocol: Protocol, port: int) -> str:
    """Return a shell condition that holds once something listens on the port."""
    pattern = f":{port:04X} [0:]* {_LISTENING[protocol]} "
    return f"grep -qs '{pattern}' /proc/net/{protocol} /proc/net/{protocol}6"


def endpoint(address: str, port: int) -> str:
    """Return `address:port`, with an IPv6 address in brackets."""
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
