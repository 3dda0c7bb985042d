"""The lab's wiring, as shell commands for its outer namespace.

    client ──┬── first NIC ── server        data: 198.18.0.0/16, from the range kept for benchmarks
             └── other NICs

Every host also has a management link, 198.19.0.0/24, over which SSH reaches it.
"""

import shlex
from dataclasses import dataclass

from hosts.config.inventory import Inventory


@dataclass(frozen=True)
class Node:
    name: str
    number: int
    #: The NIC whose second port this host hangs on.
    behind: "Node | None" = None

    @property
    def management(self) -> str:
        return f"198.19.0.{self.number}"

    @property
    def address(self) -> str:
        return f"198.18.{1 if self.behind else 0}.{self.number}"

    @property
    def enter(self) -> str:
        """Put before a command to run it in this host's network."""
        return f"nsenter --net=/run/netns/h{self.number}"


def nodes(inventory: Inventory) -> dict[str, Node]:
    nics = [Node(nic.name, number) for number, nic in enumerate(inventory.having("nic"), start=11)]
    every = [Node("client", 2), Node("server", 3, behind=nics[0] if nics else None), *nics]
    return {node.name: node for node in every}


def wiring(nodes: dict[str, Node]) -> str:
    card = nodes["server"].behind
    outer = ["link set lo up"]
    for bridge in ("management", "switch"):
        outer += [f"link add {bridge} type bridge", f"link set {bridge} up"]
    outer += ["address add 198.19.0.1/24 dev management"]
    outer += [f"netns add h{node.number}" for node in nodes.values()]
    inner = []
    for node in nodes.values():
        n = node.number
        outer += [f"link add m{n} up master management type veth peer name mgmt0 netns h{n}"]
        own = ["link set lo up", *_port("mgmt0", node.management), *_port("data0", node.address)]
        if node.behind:
            outer += [
                f"link add host0 netns h{node.behind.number} type veth peer name data0 netns h{n}"
            ]
            own += ["route add 198.18.0.0/24 via 198.18.1.1"]
        else:
            outer += [f"link add d{n} up master switch type veth peer name data0 netns h{n}"]
            if node is card:
                own += _port("host0", "198.18.1.1")
                inner.append(f"{node.enter} sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'")
            elif card:
                own += [f"route add 198.18.1.0/24 via {card.address}"]
        inner.append(_batch(own, node.enter))
    return " &&\n".join(["mount -t tmpfs lab /run", _batch(outer), *inner])


def _port(interface: str, address: str) -> list[str]:
    return [f"address add {address}/24 dev {interface}", f"link set {interface} up"]


def _batch(commands: list[str], enter: str = "") -> str:
    return f"printf '%s\\n' {shlex.join(commands)} | {enter} ip -batch -"
