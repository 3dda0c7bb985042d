"""A flow between the client and another host, in the step `iperf3`. It needs only version 3.1."""

import ipaddress

from experiments.definition import Port
from experiments.tools import ping
from experiments.tools.flow import Flow
from experiments.trial import Trial
from hosts.facts import at_least
from hosts.host import Host
from hosts.programs import Program

IPERF3 = Program("iperf3", apt=("iperf3",), dnf=("iperf3",))
PORT = Port("iperf3", "tcp", 15201)
#: One for a tunnel's inner address, and one for the data address. Either may idle for a trial.
SERVERS = ("iperf3-server", "plain-iperf3-server")

_BUFFER_B = 4 << 20
_LARGEST_BUFFERS = "for f in /proc/sys/net/core/[rw]mem_max; do read -r n <$f && echo $n; done"


def run(trial: Trial, host: Host, address: str, flow: Flow) -> None:
    """A flow with a rate has pings beside it."""
    client, port = trial.client.root if flow.rate else trial.client, PORT.on(host.spec)
    both = ("--port", port, "--interval", 0, "--json")
    server = host.command(IPERF3, "--server", "--bind", address, *both)
    # The client waits for the far end, whose pace may be another.
    slowest = max((client, host, trial.device), key=lambda each: each.pace)
    # Older versions wait for a port behind a firewall until the trial's own limit.
    impatient = at_least(trial.facts["client"]["versions"].get(IPERF3.name, ""), 3, 2)
    command = client.command(
        IPERF3,
        *("--client", address, *both, "--time", flow.duration_s, *_shape(flow)),
        *(("--connect-timeout", round(1000 * slowest.patience(3))) if impatient else ()),
        *(_buffer(client, host) if flow.protocol == "udp" else ()),
    )
    if flow.rate:
        sending = f"grep -qs ':{port:04X} 01 ' /proc/net/udp /proc/net/udp6"
        command = ping.beside(trial, address, command, sending, flow.duration_s)
    limit_s = 1.5 * flow.duration_s + 15 * slowest.pace / client.pace
    name, ready = SERVERS[address == host.address], _listening(address, port)
    with trial.serve(name, host, server, ready, keep=True) as daemon:
        if daemon.reused:  # It opens its port anew after each flow.
            trial.wait(host, ready, "iperf3 to listen again", daemon=daemon)
        trial.measure("iperf3", client, command, flow.duration_s, timeout_s=limit_s)
    if flow.rate:
        ping.collect(trial)


def _listening(address: str, port: int) -> str:
    """The kernel prints an address in words of 32 bits, in the CPU's order of bytes."""
    packed = ipaddress.ip_address(address).packed
    little = b"".join(packed[at : at + 4][::-1] for at in range(0, len(packed), 4))
    either = " ".join(
        f"-e '{each.hex().upper()}:{port:04X} [0:]* 0A '" for each in (little, packed)
    )
    return f"grep -qs {either} /proc/net/tcp{'6' * (':' in address)}"


def _shape(flow: Flow) -> list[object]:
    words: list[object] = ["--parallel", flow.streams] if flow.streams > 1 else []
    if flow.direction == "download":
        words.append("--reverse")
    if flow.protocol == "udp":
        # The long name of -b has changed. It is for each stream, and 0 is no limit.
        each = round((flow.rate or 0) / flow.streams)
        words += ["--udp", "-b", each, "--length", flow.packet_size, "--get-server-output"]
    elif flow.packet_size:
        words += ["--set-mss", flow.packet_size]
    return words


def _buffer(*hosts: Host) -> list[object]:
    """As large as both ends allow, lest the receiver lose datagrams whenever it has to wait."""
    limits = [host.ask(_LARGEST_BUFFERS).split() for host in hosts]
    if not all(limits):
        return []
    return ["--window", min(_BUFFER_B, *(int(n) for each in limits for n in each))]
