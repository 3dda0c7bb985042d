"""The lab's network: its nodes, their addresses, and the shell commands that wire them.

    client ──┬── first NIC ── server        data: 198.18.0.0/16, from the range kept for benchmarks
             └── other NICs

Every host also has a management link, 198.19.0.0/24, over which SSH reaches it.

An emulated Arm card is attached to the switch, and is too slow to stand before the server. Its management
link leads to the server alone, as a BlueField's does.
"""

import shlex
from dataclasses import dataclass, replace

from hosts.config.inventory import HostSpec, Inventory

GUEST_PROFILE = "emulated-arm"
GUEST_MANAGEMENT_LINK = "tmfifo_net0"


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
        Node(nic.name, number, guest=is_guest(nic))
        for number, nic in enumerate(inventory.with_role("nic"), start=11)
    ]
    router = next((nic for nic in nics if not nic.guest), None)
    to_server = (f"198.18.1.0/24 via {router.address}",) if router else ()
    from_server = ("198.18.0.0/24 via 198.18.1.1",) if router else ()
    all_nodes = [
        Node("client", 2, routes=to_server),
        Node("server", 3, behind=router, routes=from_server),
        *(nic if nic is router else replace(nic, routes=to_server) for nic in nics),
    ]
    return {node.name: node for node in all_nodes}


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
        for tap, bridge in ((f"m{node.number}", "rshim"), (f"d{node.number}", "switch")):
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
    return " &&\n".join(["mount -t tmpfs lab /run", _ip_batch(outer), *host_scripts])


def _veth(other_end: str, node: Node, interface: str) -> str:
    return f"link add {other_end} type veth peer name {interface} netns h{node.number}"


def _bring_up(interface: str, address: str) -> list[str]:
    return [f"address add {address}/24 dev {interface}", f"link set {interface} up"]


def _ip_batch(commands: list[str], enter: str = "") -> str:
    return f"printf '%s\\n' {shlex.join(commands)} | {enter} ip -batch -"
