"""Runs `dpdk-test-crypto-perf` on one driver. It reads how devices are bound, and binds none."""

import re
from contextlib import suppress
from dataclasses import dataclass

from experiments.reading import metrics
from experiments.tools.dpdk.read import answer_problems
from experiments.tools.dpdk.transforms import TEST_CASE, TRANSFORMS
from experiments.trial import Invalid, Trial, Unsupported
from hosts.config.fields import cpu_set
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
    otherwise="Build DPDK 20.11 or later with its OpenSSL driver, or use the card's SDK.",
)
OPENSSL_DRIVER = Cryptodev(
    driver="crypto_openssl", arguments=("--vdev", "crypto_openssl"), software=True, root=False
)
#: The latency test gets this share of the throughput test's operations.
LATENCY_SHARE = 0.1

#: The latency test keeps each operation's times in memory.
_MAX_LATENCY_OPERATIONS = 100_000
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
_LIST_CPUS = "sed -n 's/^Cpus_allowed_list://p' /proc/self/status"


@dataclass(frozen=True)
class Driver:
    """A crypto driver on a host, with the arguments that select it."""

    name: str
    host: Host
    arguments: tuple[object, ...]

    def command(self, test: str, operations: int, *options: object) -> str:
        """Return the command line of one of the tool's tests."""
        arguments = (*self.arguments, "--ptest", test, "--total-ops", operations, *options)
        # The system's configuration may hand OpenSSL's driver an accelerator unasked.
        return self.host.command(PERF, *arguments, environment={"OPENSSL_CONF": "/dev/null"})


@cached_per_connection
def find_driver(host: Host, device: Cryptodev) -> Driver:
    """Return how to run a driver. Raise `Unsupported` if the host cannot, as it stands."""
    cpus = sorted(cpu_set(host.spec.entry.cpus or host.ask(_LIST_CPUS)))
    if len(cpus) < 2:
        raise Unsupported("it needs two CPUs, since DPDK's main core spins beside the measured one")
    arguments: list[object] = ["--lcores", f"0@{cpus[0]},1@{cpus[1]}", "--no-telemetry"]
    if device.software:
        arguments += ["--no-huge", "-m", _MEMORY_MIB]
    # Either leaves no file behind, but the better one needs DPDK's usual way with huge pages.
    unusual_memory = {"--no-huge", "--legacy-mem"}.intersection([*arguments, *device.arguments])
    arguments.append("--no-shconf" if unusual_memory else "--in-memory")
    arguments += [*_allow_list(host, device), *device.arguments, "--", "--devtype", device.driver]
    try:
        return Driver(device.driver, host.root if device.root else host, tuple(arguments))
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
    options = [*transform.options, "--buffer-sz", size, "--burst-sz", burst]
    options += ["--test-file", vector_file, "--test-name", TEST_CASE]

    try:
        _verify(trial, driver, options)
        pilot_count = max(_MIN_OPERATIONS, _PILOT_B // max(size, 256))
        pilot_rate = _pilot_rate(host, driver.command("throughput", pilot_count, *options))
    except ParseError as error:
        raise Invalid(f"unreadable output: {error}") from None
    count = _operations(pilot_rate * duration_s, _MAX_OPERATIONS)
    latency_count = _operations(count * LATENCY_SHARE, _MAX_LATENCY_OPERATIONS)
    trial.evidence["operations"] = {"throughput": count, "latency": latency_count}

    # The pilot may have met a faster moment.
    limit_s = 4 * duration_s + 30
    command = driver.command("throughput", count, *options)
    step = trial.measure(
        "throughput", host, command, duration_s, timeout_s=limit_s, sample_cpu=False
    )
    with suppress(ParseError, KeyError):  # Reading the record reports it.
        trial.measuring_s += (count + latency_count) / _operation_rate(step.stdout) - duration_s
    trial.run("latency", host, driver.command("latency", latency_count, *options), limit_s)


def _verify(trial: Trial, driver: Driver, options: list[object]) -> None:
    """Run the one test that looks at results. The others time a failed operation like any other."""
    command = driver.command("verify", _MIN_OPERATIONS, *options)
    step = trial.run("verify", driver.host, command, check=False)
    if step.exit_status and (refusal := _UNSUPPORTED.search(step.stderr + step.stdout)):
        raise Unsupported(f"{driver.name} cannot do this here: {refusal[0][:200]}")
    if problems := answer_problems(require_success(step)):
        raise Invalid("; ".join(problems))


def _operations(wanted: float, maximum: int) -> int:
    return min(max(round(wanted), _MIN_OPERATIONS), maximum)


@cached_per_connection
def _pilot_rate(host: Host, command: str) -> float:
    return _operation_rate(host.run(command).stdout)


def _operation_rate(output: str) -> float:
    return metrics(dpdk_crypto_perf.parse, output)["operation_rate"]
