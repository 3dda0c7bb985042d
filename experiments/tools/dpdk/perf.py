"""Starts `dpdk-test-crypto-perf` on one driver. It reads how devices are bound, and changes nothing."""

import re
from dataclasses import dataclass

from experiments.trial import Unsupported
from hosts.config.fields import cpu_set
from hosts.config.profile import Cryptodev
from hosts.errors import Refused
from hosts.facts import once_a_connection
from hosts.host import Host
from hosts.programs import Program

PERF = Program(
    "dpdk-test-crypto-perf",
    ("-v", "-h"),
    # All of dpdk-dev is some 200 packages.
    apt=("librte-crypto-openssl*", "librte-mempool-ring*", "dpdk-dev/dpdk-test-crypto-perf"),
    otherwise="Build DPDK 20.11 or later with its OpenSSL driver, or use the card's SDK.",
)
OPENSSL_DRIVER = Cryptodev(
    driver="crypto_openssl", arguments=("--vdev", "crypto_openssl"), software=True, root=False
)
#: What it says when the driver cannot do the work at all.
CANNOT = re.compile(
    r"(?:.*does not support capabilities|No crypto devices|.*[Ii]nvalid.*algorithm).*"
)

#: Enough for its pool of 8,192 of the largest buffers.
_MEMORY_MIB = 512
#: A line for each PCI function that user space may drive: address, vendor and device.
_BOUND = """for d in /sys/bus/pci/drivers/vfio-pci/0* /sys/bus/pci/drivers/igb_uio/0*; do
    read -r vendor <"$d/vendor" && read -r device <"$d/device" && echo "${d##*/} ${vendor#0x}:${device#0x}"
done"""
_CPUS = "sed -n 's/^Cpus_allowed_list://p' /proc/self/status"


@dataclass(frozen=True)
class Tool:
    host: Host
    arguments: tuple[object, ...]

    def command(self, test: str, operations: int, *options: object) -> str:
        arguments = (*self.arguments, "--ptest", test, "--total-ops", operations, *options)
        # The system's configuration may hand OpenSSL's driver an accelerator unasked.
        return self.host.command(PERF, *arguments, environment={"OPENSSL_CONF": "/dev/null"})


@once_a_connection
def tool(host: Host, device: Cryptodev) -> Tool:
    """Raises `Unsupported` where the host cannot run the driver as it stands."""
    cpus = sorted(cpu_set(host.spec.entry.cpus or host.ask(_CPUS)))
    if len(cpus) < 2:
        raise Unsupported("it needs two CPUs, since DPDK's main core spins beside the measured one")
    memory: tuple[object, ...] = ("--no-huge", "-m", _MEMORY_MIB) if device.software else ()
    # Either leaves no file behind, but the better one needs DPDK's usual way with huge pages.
    plain = {"--no-huge", "--legacy-mem"}.intersection([*memory, *device.arguments])
    memory += ("--no-shconf" if plain else "--in-memory",)
    layer = ("--lcores", f"0@{cpus[0]},1@{cpus[1]}", "--no-telemetry", *memory)
    arguments = (*layer, *_allowed(host, device), *device.arguments)
    try:
        return Tool(
            host.root if device.root else host, (*arguments, "--", "--devtype", device.driver)
        )
    except Refused as error:
        raise Unsupported(error.problem) from None


def _allowed(host: Host, device: Cryptodev) -> tuple[str, ...]:
    """Left to itself, DPDK would take every device that it can, network ports too."""
    if any(each.startswith(("-a", "--allow")) for each in device.arguments):
        return ()
    if not device.pci:
        return ("--no-pci",)
    for line in host.ask(_BOUND).splitlines():
        address, _, kind = line.partition(" ")
        if kind in device.pci:
            return ("-a", address)
    raise Unsupported(
        f"no device of {device.driver} is bound to vfio-pci, and nicbench binds none. Bind one "
        "of its virtual functions with dpdk-devbind.py"
    )
