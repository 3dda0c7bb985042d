"""The lab's wiring, as shell commands for its outer namespace.

    client ──┬── first NIC ── server        data: 198.18.0.0/16, from the range kept for benchmarks
             └── other NICs

Every host also has a management link, 198.19.0.0/24, over which SSH reaches it.

An emulated Arm card hangs on the switch, and is too slow to stand before the server. Its management
link leads to the server alone, as a BlueField's does.
"""

import shlex
from dataclasses import dataclass, replace

from hosts.config.inventory import HostSpec, Inventory

GUEST_PROFILE = "emulated-arm"
MANAGEMENT_OF_GUEST = "tmfifo_net0"


@dataclass(frozen=True)
class Node:
    name: str
    number: int
    #: The NIC whose second port this host hangs on.
    behind: "Node | None" = None
    #: It runs in QEMU, with a kernel of its own.
    guest: bool = False
    #: Beyond its own links, as `ip route add` takes them.
    routes: tuple[str, ...] = ()

    @property
    def management(self) -> str:
        return f"198.19.{int(self.guest)}.{self.number}"

    @property
    def address(self) -> str:
        return f"198.18.{1 if self.behind else 0}.{self.number}"

    @property
    def enter(self) -> str:
        """Put before a command to run it in this host's network."""
        return f"nsenter --net=/run/netns/h{self.number}"


def is_guest(spec: HostSpec) -> bool:
    """Whether the lab runs this host in QEMU."""
    return spec.role == "nic" and spec.entry.profile == GUEST_PROFILE


def nodes(inventory: Inventory) -> dict[str, Node]:
    nics = [
        Node(nic.name, number, guest=is_guest(nic))
        for number, nic in enumerate(inventory.having("nic"), start=11)
    ]
    card = next((nic for nic in nics if not nic.guest), None)
    onward = (f"198.18.1.0/24 via {card.address}",) if card else ()
    back = ("198.18.0.0/24 via 198.18.1.1",) if card else ()
    every = [
        Node("client", 2, routes=onward),
        Node("server", 3, behind=card, routes=back),
        *(nic if nic is card else replace(nic, routes=onward) for nic in nics),
    ]
    return {node.name: node for node in every}


def wiring(nodes: dict[str, Node]) -> str:
    server = nodes["server"]
    guests = [node for node in nodes.values() if node.guest]
    spaces = [node for node in nodes.values() if not node.guest]
    outer = ["link set lo up"]
    for bridge in ("management", "switch", *(["rshim"] if guests else [])):
        outer += [f"link add {bridge} type bridge", f"link set {bridge} up"]
    outer += ["address add 198.19.0.1/24 dev management"]
    outer += [f"netns add h{node.number}" for node in spaces]
    for node in guests:
        for tap, bridge in ((f"m{node.number}", "rshim"), (f"d{node.number}", "switch")):
            outer += [f"tuntap add {tap} mode tap vnet_hdr", f"link set {tap} up master {bridge}"]
    inner = []
    for node in spaces:
        n = node.number
        outer += [f"link add m{n} up master management type veth peer name mgmt0 netns h{n}"]
        own = ["link set lo up", *_port("mgmt0", node.management), *_port("data0", node.address)]
        if node.behind:
            outer += [
                f"link add host0 netns h{node.behind.number} type veth peer name data0 netns h{n}"
            ]
        else:
            outer += [f"link add d{n} up master switch type veth peer name data0 netns h{n}"]
        if node is server.behind:
            own += _port("host0", "198.18.1.1")
            inner.append(f"{node.enter} sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'")
        if node is server and guests:
            peer = f"peer name {MANAGEMENT_OF_GUEST} netns h{n}"
            outer += [f"link add r{n} up master rshim type veth {peer}"]
            own += _port(MANAGEMENT_OF_GUEST, "198.19.1.1")
        inner.append(_batch([*own, *(f"route add {each}" for each in node.routes)], node.enter))
    return " &&\n".join(["mount -t tmpfs lab /run", _batch(outer), *inner])


def _port(interface: str, address: str) -> list[str]:
    return [f"address add {address}/24 dev {interface}", f"link set {interface} up"]


def _batch(commands: list[str], enter: str = "") -> str:
    return f"printf '%s\\n' {shlex.join(commands)} | {enter} ip -batch -"
