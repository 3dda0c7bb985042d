"""Runs a flow between the client and another host, as the step `iperf3`."""

import ipaddress
from dataclasses import replace

from experiments.definition import Port
from experiments.tools.iperf3.read import Flow
from experiments.tools.ping import run as ping
from experiments.trial import Trial
from hosts.facts import version_at_least
from hosts.host import Host
from hosts.programs import Program

IPERF3 = Program("iperf3", apt=("iperf3",), dnf=("iperf3",))
PORT = Port("iperf3", "tcp", 15201)
#: A UDP flow has the same number, and is set up over TCP.
PORTS = (PORT, replace(PORT, protocol="udp"))
#: The server on a tunnel's inner address, and that on the data address. Either may idle for a trial.
TUNNEL_SERVER, PLAIN_SERVER = "iperf3-server", "plain-iperf3-server"

_MAX_BUFFER_B = 4 << 20
_LIST_BUFFER_LIMITS = "for f in /proc/sys/net/core/[rw]mem_max; do read -r n <$f && echo $n; done"


def measure(trial: Trial, host: Host, address: str, flow: Flow) -> None:
    """Run the flow against a server on `host`. A flow with a rate has pings beside it."""
    client = trial.client.root if flow.rate else trial.client
    port = PORT.on(host.spec)
    common = ("--port", port, "--interval", 0, "--json")
    server_command = host.command(IPERF3, "--server", "--bind", address, *common)
    # The client waits for the far end, whose pace may be another.
    slowest = max((client, host, trial.device), key=lambda each: each.slowdown)
    arguments = ["--client", address, *common, "--time", flow.duration_s, *_flow_options(flow)]
    # Older versions wait for a port behind a firewall until the trial's own limit.
    if version_at_least(trial.facts["client"]["versions"].get(IPERF3.name, ""), 3, 2):
        arguments += ["--connect-timeout", round(1000 * slowest.time_limit(3))]
    if flow.protocol == "udp":
        arguments += _buffer_options(client, host)
    command = client.command(IPERF3, *arguments)
    if flow.rate:
        is_sending = f"grep -qs ':{port:04X} 01 ' /proc/net/udp /proc/net/udp6"
        command = ping.beside(trial, address, command, is_sending, flow.duration_s)

    limit_s = 1.5 * flow.duration_s + 15 * slowest.slowdown / client.slowdown
    name = PLAIN_SERVER if address == host.address else TUNNEL_SERVER
    ready = _is_listening(address, port)
    with trial.serve(name, host, server_command, ready, keep=True) as daemon:
        if daemon.reused:  # It opens its port anew after each flow.
            trial.wait(host, ready, "iperf3 to listen again", daemon=daemon)
        trial.measure("iperf3", client, command, flow.duration_s, timeout_s=limit_s)
    if flow.rate:
        ping.record_pings_beside(trial)


def _is_listening(address: str, port: int) -> str:
    """Return a shell condition that holds once something listens on this address and port."""
    # The kernel prints an address in words of 32 bits, in the CPU's order of bytes.
    big_endian = ipaddress.ip_address(address).packed
    little_endian = b"".join(big_endian[at : at + 4][::-1] for at in range(0, len(big_endian), 4))
    patterns = " ".join(
        f"-e '{each.hex().upper()}:{port:04X} [0:]* 0A '" for each in (little_endian, big_endian)
    )
    table = "tcp6" if ":" in address else "tcp"
    return f"grep -qs {patterns} /proc/net/{table}"


def _flow_options(flow: Flow) -> list[object]:
    options: list[object] = ["--parallel", flow.streams] if flow.streams > 1 else []
    if flow.direction == "download":
        options.append("--reverse")
    if flow.protocol == "udp":
        # The long name of -b has changed. It is for each stream, and 0 is no limit.
        per_stream = round((flow.rate or 0) / flow.streams)
        options += ["--udp", "-b", per_stream, "--length", flow.packet_size, "--get-server-output"]
    elif flow.packet_size:
        options += ["--set-mss", flow.packet_size]
    return options


def _buffer_options(*hosts: Host) -> list[object]:
    """Ask for the largest buffer that both ends allow, lest a waiting receiver lose datagrams."""
    limits = [host.ask(_LIST_BUFFER_LIMITS).split() for host in hosts]
    if not all(limits):
        return []
    return ["--window", min(_MAX_BUFFER_B, *(int(limit) for each in limits for limit in each))]
