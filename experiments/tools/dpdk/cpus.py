"""Chooses DPDK's two CPUs: the one that is measured, and the main one, which spins while it waits."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from experiments.trial import Unsupported
from hosts.config.fields import cpu_set
from hosts.facts import ask_batch
from hosts.host import Host


@dataclass(frozen=True)
class CpuPair:
    """The two CPUs, and what is wrong with them if the host offers no better."""

    main: int
    measured: int
    #: They are threads of one core.
    siblings: bool
    #: The measured one is on another NUMA node than the device.
    remote: bool


def find_cpus(host: Host, pci_address: str) -> CpuPair:
    """Return the best pair among the CPUs that we may use. A software driver has no address."""
    scripts = {
        "allowed": "sed -n 's/^Cpus_allowed_list://p' /proc/self/status",
        "cores": "cat /sys/devices/system/cpu/cpu[0-9]*/topology/thread_siblings_list",
        # DPDK lets the domain be left out of an address.
        "local": f"cat /sys/bus/pci/devices/*{shlex.quote(pci_address)}/local_cpulist"
        if pci_address
        else "true",
    }
    output = ask_batch(host, scripts)
    cores = [cpu_set(line) for line in output["cores"].splitlines()]
    return choose_cpus(
        cpu_set(host.spec.entry.cpus or output["allowed"]),
        {cpu: core for core in cores for cpu in core},
        cpu_set(output["local"]),
    )


def choose_cpus(allowed: set[int], core_of: Mapping[int, set[int]], local: set[int]) -> CpuPair:
    """Return the lowest pair that is near the device and shares no core, as far as there is one.

    `core_of` has the threads of each CPU's core. `local` is empty if every CPU is as near.
    """
    if len(allowed) < 2:
        raise Unsupported("it needs two CPUs, since DPDK's main core spins beside the measured one")
    pairs = (
        CpuPair(
            main,
            measured,
            siblings=main in core_of.get(measured, ()),
            remote=bool(local) and measured not in local,
        )
        for main in sorted(allowed)
        for measured in sorted(allowed - {main})
    )
    return min(pairs, key=lambda pair: (pair.remote, pair.siblings))
