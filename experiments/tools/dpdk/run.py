"""Runs `dpdk-test-crypto-perf` on one driver. It reads how devices are bound, and binds none."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass

from experiments.reading import metrics
from experiments.tools.dpdk.cpus import CpuPair, find_cpus
from experiments.tools.dpdk.read import answer_problems
from experiments.tools.dpdk.transforms import TEST_CASE, TRANSFORMS
from experiments.trial import Invalid, Trial, Unsupported
from hosts.config.profile import Cryptodev
from hosts.errors import Refused
from hosts.facts import cached_per_connection
from hosts.host import Host, require_success
from hosts.programs import Program
from parsers import ParseError, dpdk_crypto_perf

PERF = Program(
    "dpdk-test-crypto-perf",
    ("-v", "-h"),
    # All of dpdk-dev is some 200 packages.
    apt=("librte-crypto-openssl*", "librte-mempool-ring*", "dpdk-dev/dpdk-test-crypto-perf"),
    # DOCA's, on a BlueField.
    places=("/opt/mellanox/dpdk/bin/dpdk-test-crypto-perf",),
    otherwise="Build DPDK 20.11 or later with its OpenSSL driver, or use the card's SDK.",
)
OPENSSL_DRIVER = Cryptodev(
    driver="crypto_openssl", arguments=("--vdev", "crypto_openssl"), software=True, root=False
)

#: The tool selects a device by the name of its bus's driver. That is the crypto driver's own, but
#: for mlx5, which has one for all classes of its devices (drivers/common/mlx5).
_DEVICE_TYPES = {"crypto_mlx5": "mlx5_pci"}
#: How often the latency test is repeated. The tool takes no longer list of burst sizes.
_LATENCY_BURSTS = 32
_MIN_OPERATIONS, _MAX_OPERATIONS = 512, 2**32 - 1
#: The tool counts operations, not time. A pilot of about this many bytes finds how many to ask for.
_PILOT_B = 2**23
#: What it prints when the driver cannot do the work at all.
_UNSUPPORTED = re.compile(
    r"(?:.*does not support capabilities|No crypto devices|.*[Ii]nvalid.*algorithm).*"
)
#: Enough for its pool of 8,192 of the largest buffers.
_MEMORY_MIB = 512
#: Prints a line for each PCI function that user space may drive: address, vendor and device.
_LIST_BOUND = """for d in /sys/bus/pci/drivers/vfio-pci/0* /sys/bus/pci/drivers/igb_uio/0*; do
    read -r vendor <"$d/vendor" && read -r device <"$d/device" && echo "${d##*/} ${vendor#0x}:${device#0x}"
done"""
_PCI_ADDRESS = re.compile(r"(?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")


@dataclass(frozen=True)
class Driver:
    """A crypto driver on a host, with the arguments that select it."""

    name: str
    host: Host
    arguments: tuple[object, ...]
    cpus: CpuPair

    def command(self, test: str, operations: int, *options: object) -> str:
        """Return the command line of one of the tool's tests."""
        arguments = (*self.arguments, "--ptest", test, "--total-ops", operations, *options)
        # The system's configuration may hand OpenSSL's driver an accelerator unasked.
        return self.host.command(PERF, *arguments, environment={"OPENSSL_CONF": "/dev/null"})


@cached_per_connection
def find_driver(host: Host, device: Cryptodev) -> Driver:
    """Return how to run a driver. Raise `Unsupported` if the host cannot, as it stands."""
    selection = (*_allow_list(host, device), *device.arguments)
    address = _PCI_ADDRESS.search(" ".join(selection))
    pair = find_cpus(host, address[0] if address else "")
    name = _DEVICE_TYPES.get(device.driver, device.driver)
    arguments: list[object] = ["--lcores", f"0@{pair.main},1@{pair.measured}", "--no-telemetry"]
    if device.software:
        arguments += ["--no-huge", "-m", _MEMORY_MIB]
    # Either leaves no file behind, but the better one needs DPDK's usual way with huge pages.
    unusual_memory = {"--no-huge", "--legacy-mem"}.intersection([*arguments, *device.arguments])
    arguments.append("--no-shconf" if unusual_memory else "--in-memory")
    arguments += [*selection, "--", "--devtype", name]
    try:
        return Driver(name, host.root if device.root else host, tuple(arguments), pair)
    except Refused as error:
        raise Unsupported(error.problem) from None


def _allow_list(host: Host, device: Cryptodev) -> tuple[str, ...]:
    """Return the arguments that keep DPDK from taking every device that it can, network ports too."""
    if any(each.startswith(("-a", "--allow")) for each in device.arguments):
        return ()
    if not device.pci:
        return ("--no-pci",)
    for line in host.ask(_LIST_BOUND).splitlines():
        address, _, pci_id = line.partition(" ")
        if pci_id in device.pci:
            return ("-a", address)
    raise Unsupported(
        f"no device of {device.driver} is bound to vfio-pci, and nicbench binds none. Bind one "
        "of its virtual functions with dpdk-devbind.py"
    )


def measure(
    trial: Trial, driver: Driver, *, algorithm: str, size: int, burst: int, duration_s: float
) -> None:
    """Run the tests `verify`, `throughput` and `latency`, each as the step of that name."""
    host, transform = driver.host, TRANSFORMS[algorithm]
    vector_file = host.write(f"{algorithm}-{size}.data", transform.vector_file(size))
    work = [*transform.options, "--buffer-sz", size]
    work += ["--test-file", vector_file, "--test-name", TEST_CASE]
    options = [*work, "--burst-sz", burst]
    trial.evidence["cpus"] = asdict(driver.cpus)

    try:
        _verify(trial, driver, options)
        pilot_count = max(_MIN_OPERATIONS, _PILOT_B // max(size, 256))
        pilot_rate = _pilot_rate(host, driver.command("throughput", pilot_count, *options))
    except ParseError as error:
        raise Invalid(f"unreadable output: {error}") from None
    count = min(max(round(pilot_rate * duration_s), _MIN_OPERATIONS), _MAX_OPERATIONS)
    trial.evidence["operations"] = {"throughput": count, "latency": burst}

    # The pilot may have met a faster moment.
    limit_s = 4 * duration_s + 30
    command = driver.command("throughput", count, *options)
    step = trial.measure(
        "throughput", host, command, duration_s, timeout_s=limit_s, sample_cpu=False
    )
    with suppress(ParseError, KeyError):  # Reading the record reports it.
        trial.measuring_s += count / _operation_rate(step.stdout) - duration_s
    # The latency test enqueues as fast as it can, so a longer one would time the wait in a full
    # queue. It is run anew for each burst size in a list, and empties the queue in between.
    bursts = ",".join([str(burst)] * _LATENCY_BURSTS)
    command = driver.command("latency", burst, *work, "--burst-sz", bursts)
    trial.run("latency", host, command, limit_s)


def _verify(trial: Trial, driver: Driver, options: list[object]) -> None:
    """Run the one test that looks at results. The others time a failed operation like any other."""
    command = driver.command("verify", _MIN_OPERATIONS, *options)
    step = trial.run("verify", driver.host, command, check=False)
    if step.exit_status and (refusal := _UNSUPPORTED.search(step.stderr + step.stdout)):
        raise Unsupported(f"{driver.name} cannot do this here: {refusal[0][:200]}")
    if problems := answer_problems(require_success(step)):
        raise Invalid("; ".join(problems))


@cached_per_connection
def _pilot_rate(host: Host, command: str) -> float:
    return _operation_rate(host.run(command).stdout)


def _operation_rate(output: str) -> float:
    return metrics(dpdk_crypto_perf.parse, output)["operation_rate"]
