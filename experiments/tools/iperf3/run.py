"""Runs a flow between the client and another host, as the step `iperf3`."""

import ipaddress
from collections.abc import Sequence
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
    # The client waits for the far end, whose pace may be another.
    slowest = max((client, host, trial.device), key=lambda each: each.slowdown)
    arguments = ["--client", address, "--port", port, "--interval", 0, "--json"]
    arguments += ["--time", flow.duration_s, *_flow_options(flow)]
    # Older versions wait for a port behind a firewall until the trial's own limit.
    if version_at_least(trial.facts[client.name]["versions"].get(IPERF3.name, ""), 3, 2):
        arguments += ["--connect-timeout", round(1000 * slowest.time_limit(3))]
    if flow.protocol == "udp" and (buffer_b := largest_buffer_b(client, host)):
        arguments += ["--window", buffer_b]
    command = client.command(IPERF3, *arguments)
    if flow.rate:
        is_sending = f"grep -qs ':{port:04X} 01 ' /proc/net/udp /proc/net/udp6"
        command = ping.beside(trial, address, command, is_sending, flow.duration_s)

    limit_s = 1.5 * flow.duration_s + 15 * slowest.slowdown / client.slowdown
    name = PLAIN_SERVER if address == host.address else TUNNEL_SERVER
    server, ready = server_command(host, address, port, "--json"), are_listening(address, [port])
    with trial.serve(name, host, server, ready, keep=True) as daemon:
        if daemon.reused:  # It opens its port anew after each flow.
            trial.wait(host, ready, "iperf3 to listen again", daemon=daemon)
        trial.measure("iperf3", client, command, flow.duration_s, timeout_s=limit_s)
    if flow.rate:
        ping.record_pings_beside(trial)


def server_command(host: Host, address: str, port: int, *options: str) -> str:
    """Return the command for a server that listens on this address alone."""
    return host.command(
        IPERF3, "--server", "--bind", address, "--port", port, "--interval", 0, *options
    )


def are_listening(address: str, ports: Sequence[int]) -> str:
    """Return a shell condition that holds once something listens on each port of this address."""
    # The kernel prints an address in words of 32 bits, in the CPU's order of bytes.
    big_endian = ipaddress.ip_address(address).packed
    little_endian = b"".join(big_endian[at : at + 4][::-1] for at in range(0, len(big_endian), 4))
    addresses = f"{little_endian.hex()}|{big_endian.hex()}".upper()
    pattern = f"'({addresses}):({'|'.join(f'{port:04X}' for port in ports)}) [0:]* 0A '"
    table = "/proc/net/tcp6" if ":" in address else "/proc/net/tcp"
    return f'[ "$(grep -csE {pattern} {table})" = {len(ports)} ]'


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


def largest_buffer_b(*hosts: Host) -> int:
    """Return the largest buffer that all allow, or 0. With less, a receiver that waits loses more."""
    limits = [host.ask(_LIST_BUFFER_LIMITS).split() for host in hosts]
    if not all(limits):
        return 0
    return min(_MAX_BUFFER_B, *(int(limit) for each in limits for limit in each))
