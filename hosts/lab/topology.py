"""The lab's network: its nodes, their addresses, and the shell commands that wire them.

    clients ──┬── first NIC ── server       data: 198.18.0.0/16, from the range kept for benchmarks
              └── other NICs

Every host also has a management link, 198.19.0.0/24, over which SSH reaches it.

An emulated Arm card is attached to the switch, and is too slow to stand before the server. Its management
link leads to the server alone, as a BlueField's does.
"""

import itertools
import shlex
from dataclasses import dataclass, replace

from hosts.config.inventory import HostSpec, Inventory

GUEST_PROFILE = "emulated-arm"
GUEST_MANAGEMENT_LINK = "tmfifo_net0"
#: The numbers of the second and later clients begin here, after those that NICs can have.
_FURTHER_CLIENTS = 220
#: A capped link may send this much of its traffic at once, and at least two full packets.
_BURST_S, _MIN_BURST_B = 0.004, 3200


@dataclass(frozen=True)
class Node:
    """One host of the lab."""

    name: str
    #: The last byte of its addresses, and part of the names of its links and files.
    number: int
    #: The NIC whose second port this host is attached to.
    behind: "Node | None" = None
    #: It runs in QEMU, with a kernel of its own.
    guest: bool = False
    #: Routes beyond its own links, as `ip route add` takes them.
    routes: tuple[str, ...] = ()
    #: The cap on its data link, in bit/s.
    link_rate: float | None = None

    @property
    def management(self) -> str:
        """Its address for SSH."""
        return f"198.19.{int(self.guest)}.{self.number}"

    @property
    def address(self) -> str:
        """Its address for test traffic."""
        return f"198.18.{1 if self.behind else 0}.{self.number}"

    @property
    def enter(self) -> str:
        """The prefix that runs a command in this host's network namespace."""
        return f"nsenter --net=/run/netns/h{self.number}"


def is_guest(spec: HostSpec) -> bool:
    """Return whether the lab runs this host in QEMU."""
    return spec.role == "nic" and spec.entry.profile == GUEST_PROFILE


def nodes(inventory: Inventory) -> dict[str, Node]:
    """Return the lab's nodes by name. The server is behind the first NIC that is no guest."""
    nics = [
        Node(nic.name, number, guest=is_guest(nic), link_rate=nic.entry.link_rate)
        for number, nic in enumerate(inventory.with_role("nic"), start=11)
    ]
    router = next((nic for nic in nics if not nic.guest), None)
    to_server = (f"198.18.1.0/24 via {router.address}",) if router else ()
    from_server = ("198.18.0.0/24 via 198.18.1.1",) if router else ()
    client_numbers = itertools.chain([2], itertools.count(_FURTHER_CLIENTS))
    server = inventory.hosts["server"]
    all_nodes = [
        *(
            Node(client.name, number, routes=to_server, link_rate=client.entry.link_rate)
            for client, number in zip(inventory.clients, client_numbers, strict=False)
        ),
        Node("server", 3, behind=router, routes=from_server, link_rate=server.entry.link_rate),
        *(nic if nic is router else replace(nic, routes=to_server) for nic in nics),
    ]
    return {node.name: node for node in all_nodes}


def link_rate(inventory: Inventory, name: str) -> float | None:
    """Return the cap on a lab host's traffic, in bit/s. The server's also crosses its NIC's link."""
    node = nodes(inventory)[name]
    way = [node, node.behind] if node.behind else [node]
    return min((each.link_rate for each in way if each.link_rate), default=None)


def wiring_script(nodes: dict[str, Node]) -> str:
    """Return the script that makes the namespaces and links, to run in the lab's outer namespace."""
    server = nodes["server"]
    guests = [node for node in nodes.values() if node.guest]
    namespaces = [node for node in nodes.values() if not node.guest]
    bridges = ["management", "switch", "rshim"] if guests else ["management", "switch"]
    outer = ["link set lo up"]
    for bridge in bridges:
        outer += [f"link add {bridge} type bridge", f"link set {bridge} up"]
    outer.append("address add 198.19.0.1/24 dev management")
    outer += [f"netns add h{node.number}" for node in namespaces]
    for node in guests:
        n, data_bridge = node.number, "switch"
        if node.link_rate:
            # A queue holds back only what leaves an interface, so the cap needs a link with two ends.
            data_bridge = f"b{n}"
            outer += [f"link add b{n} up type bridge", f"link add s{n} type veth peer name g{n}"]
            outer += [f"link set s{n} up master switch", f"link set g{n} up master b{n}"]
        for tap, bridge in ((f"m{n}", "rshim"), (f"d{n}", data_bridge)):
            outer += [f"tuntap add {tap} mode tap vnet_hdr", f"link set {tap} up master {bridge}"]
    host_scripts = []
    for node in namespaces:
        n = node.number
        data_end = f"host0 netns h{node.behind.number}" if node.behind else f"d{n} up master switch"
        outer.append(_veth(f"m{n} up master management", node, "mgmt0"))
        outer.append(_veth(data_end, node, "data0"))
        inner = ["link set lo up", *_bring_up("mgmt0", node.management)]
        inner += _bring_up("data0", node.address)
        if node is server.behind:
            inner += _bring_up("host0", "198.18.1.1")
            host_scripts.append(f"{node.enter} sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'")
        if node is server and guests:
            outer.append(_veth(f"r{n} up master rshim", node, GUEST_MANAGEMENT_LINK))
            inner += _bring_up(GUEST_MANAGEMENT_LINK, "198.19.1.1")
        inner += [f"route add {route}" for route in node.routes]
        host_scripts.append(_ip_batch(inner, node.enter))
    caps = [command for node in nodes.values() for command in _cap_link(node)]
    return " &&\n".join(["mount -t tmpfs lab /run", _ip_batch(outer), *host_scripts, *caps])


def _cap_link(node: Node) -> list[str]:
    """Return the commands that put a token bucket on both ends of a node's data link, if it has a cap."""
    if not node.link_rate:
        return []
    if node.guest:
        ends = [("", f"s{node.number}"), ("", f"g{node.number}")]
    else:
        far_end = (node.behind.enter, "host0") if node.behind else ("", f"d{node.number}")
        ends = [(node.enter, "data0"), far_end]
    burst_b = max(round(node.link_rate / 8 * _BURST_S), _MIN_BURST_B)
    bucket = f"tbf rate {node.link_rate:.0f}bit burst {burst_b} latency 20ms"
    return [f"{enter} tc qdisc add dev {interface} root {bucket}" for enter, interface in ends]


def _veth(other_end: str, node: Node, interface: str) -> str:
    return f"link add {other_end} type veth peer name {interface} netns h{node.number}"


def _bring_up(interface: str, address: str) -> list[str]:
    return [f"address add {address}/24 dev {interface}", f"link set {interface} up"]


def _ip_batch(commands: list[str], enter: str = "") -> str:
    return f"printf '%s\\n' {shlex.join(commands)} | {enter} ip -batch -"
