"""A flow between the client and another host, in the step `iperf3`. It needs only version 3.1."""

from experiments.definition import Port
from experiments.tools import ping
from experiments.tools.tunnels.flow import Flow
from experiments.trial import Trial
from hosts import network
from hosts.host import Host
from hosts.programs import Program

IPERF3 = Program("iperf3", apt=("iperf3",), dnf=("iperf3",))
PORT = Port("iperf3", "tcp", 15201)

_BUFFER_B = 4 << 20
_LARGEST_BUFFERS = "for f in /proc/sys/net/core/[rw]mem_max; do read -r n <$f && echo $n; done"


def run(trial: Trial, host: Host, address: str, flow: Flow) -> None:
    """A flow with a rate has pings beside it."""
    client, port = trial.client.root if flow.rate else trial.client, PORT.on(host.spec)
    both = ("--port", port, "--interval", 0, "--json")
    server = host.command(IPERF3, "--server", "--bind", address, *both)
    command = client.command(
        IPERF3,
        *("--client", address, *both, "--time", flow.duration_s, *_shape(flow)),
        *(_buffer(client, host) if flow.protocol == "udp" else ()),
    )
    if flow.rate:
        sending = f"grep -qs ':{port:04X} 01 ' /proc/net/udp /proc/net/udp6"
        command = ping.beside(trial, address, command, sending, flow.duration_s)
    # The client waits for the far end, whose pace may be another.
    limit_s = 1.5 * flow.duration_s + max(each.patience(15) for each in (host, trial.device))
    with trial.serve("iperf3-server", host, server, network.listening("tcp", port)):
        trial.measure("iperf3", client, command, flow.duration_s, timeout_s=limit_s)
    if flow.rate:
        ping.collect(trial)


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
