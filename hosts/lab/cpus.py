"""Shares out this machine's CPUs, so that the lab's clients and its devices do not compete."""

import os
from contextlib import suppress
from pathlib import Path

from hosts.config.inventory import Inventory
from hosts.lab.topology import is_guest

#: With this variable set to `shared`, every host of the lab may use every CPU.
VARIABLE = "NICBENCH_LAB_CPUS"


def share_out(inventory: Inventory) -> dict[str, str]:
    """Return each host's CPUs as `taskset` takes them, or nothing if the hosts must share them all.

    The clients get half of the cores, and the server and the cards the other half, since only one
    of those is measured at a time. An inventory that pins any host is left as it is. So is one with
    an emulated Arm card, whose emulator needs every core.
    """
    hosts = inventory.hosts.values()
    if not inventory.file.lab or os.environ.get(VARIABLE) == "shared":
        return {}
    cores = _cores()
    if len(cores) < 2 or any(host.entry.cpus or is_guest(host) for host in hosts):
        return {}
    for_clients, for_devices = cores[: len(cores) // 2], cores[len(cores) // 2 :]
    shares = {host.name: for_devices for host in hosts}
    clients = inventory.with_role("client")
    for index, client in enumerate(clients):
        shares[client.name] = for_clients[index % len(for_clients) :: len(clients)]
    return {
        name: ",".join(map(str, sorted(cpu for core in own for cpu in core)))
        for name, own in shares.items()
    }


def _cores() -> list[list[int]]:
    """Return the CPUs that this process may use, with the threads of one core together.

    A machine with a single core has only its threads to share out.
    """
    usable = sorted(os.sched_getaffinity(0))
    cores: dict[str, list[int]] = {}
    for cpu in usable:
        siblings = str(cpu)
        with suppress(OSError):
            topology = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology")
            siblings = (topology / "thread_siblings_list").read_text()
        cores.setdefault(siblings, []).append(cpu)
    return list(cores.values()) if len(cores) > 1 else [[cpu] for cpu in usable]
