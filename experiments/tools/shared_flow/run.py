"""Runs a flow from several addresses, or of mixed sizes: our generator against iperf3's servers."""

import json
import math
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from experiments.tools.iperf3 import generator, protocol
from experiments.tools.iperf3 import run as iperf3
from experiments.tools.iperf3.protocol import Plan
from experiments.tools.iperf3.read import MAX_STREAMS, SHARED_STEP, Flow
from experiments.tools.load_generator import run as load_generator
from experiments.tools.ping import run as ping
from experiments.trial import Trial, Unsupported
from hosts.host import Host
from hosts.programs import PYTHON

#: By client, the address from which it sends through each of its tunnels, by the tunnel's number.
Sources = Mapping[Host, Mapping[int, str]]

SERVERS = "iperf3-servers"
#: A block of TCP has iperf3's own size, unless one for each stream would pass the second figure.
#: A server waits for a whole block of one stream before it turns to the next.
_BLOCK_B, _ALL_BLOCKS_B = 128 << 10, 4 << 20
#: How long the last datagrams of a paced flow get to arrive on a fast host.
_PAUSE_S = 0.02


def measure(trial: Trial, host: Host, address: str, flow: Flow, sources: Sources) -> None:
    """Run the flow against servers on `host`, with an equal share for each tunnel.

    There is a server for each of that host's cores, or more if their streams need it, and for each
    size of datagram. A flow with a rate has pings beside it.
    """
    for client in sources:
        if PYTHON.name not in trial.facts[client.name]["programs"]:
            raise Unsupported(
                f"{client.name}: several tunnels and `imix` need Python 3.6 on the client. "
                "Fix: install python3 there"
            )
    slowest = max((*sources, host, trial.device), key=lambda each: each.slowdown)
    plans = _plans(trial, host, address, flow, sources, slowest)
    trial.evidence["pause_s"] = plans[0].pause_s
    commands: dict[Host, str] = {}
    for client, plan in zip(sources, plans, strict=True):
        sender = client.root if flow.rate else client
        path = sender.write("iperf3-plan.json", json.dumps(plan._asdict()))
        load_generator.install(sender, protocol)
        command = sender.command(PYTHON, *load_generator.install(sender, generator), path)
        if flow.rate and not commands:
            started = generator.STARTED_FILE
            beside = ping.beside(trial, address, command, f"[ -e {started} ]", flow.duration_s)
            command = f"rm -f {started}; {beside}"
        commands[sender] = command

    ports = [port for plan in plans for group in plan.groups for port in group["ports"]]
    # If one server ends, all do, and so the trial learns of it.
    servers = "".join(
        f"{{ {iperf3.server_command(host, address, port)} >/dev/null; kill 0; }} &\n"
        for port in ports
    )
    script, ready = shlex.join(["sh", "-c", f"{servers}wait"]), iperf3.are_listening(address, ports)
    with trial.serve(SERVERS, host, script, ready, keep=True) as daemon:
        if daemon.reused:
            trial.wait(host, ready, "iperf3 to listen again", daemon=daemon)
        limit_s = flow.duration_s + 3 * plans[0].timeout_s
        trial.measure_together(
            SHARED_STEP, commands, flow.duration_s, timeout_s=limit_s, waits_itself=True
        )
    if flow.rate:
        ping.record_pings_beside(trial)


def _plans(
    trial: Trial, host: Host, address: str, flow: Flow, sources: Sources, slowest: Host
) -> list[Plan]:
    """Return each client's plan. The servers' ports follow the one that iperf3 alone would use."""
    tunnels = sum(map(len, sources.values()))
    streams = tunnels * flow.streams
    is_udp = flow.protocol == "udp"
    sizes = flow.payloads_b(address) if is_udp else [min(_BLOCK_B, _ALL_BLOCKS_B // streams)]
    datagrams_per_s = (flow.rate or 0) / (8 * sum(sizes) / len(sizes))
    client_cores = {share.client.name: share.processes for share in trial.shares()}
    far_cores = trial.facts[host.name]["cores"] or 1
    plans, port = [], iperf3.PORT.on(host.spec) + 1
    for client, own in sources.items():
        wanted = max(client_cores[client.name], math.ceil(far_cores * len(own) / tunnels))
        groups: list[dict[str, Any]] = []
        for group in _split(list(own.items()), wanted, MAX_STREAMS // flow.streams):
            ports = list(range(port, port := port + len(set(sizes))))
            groups.append({"ports": ports, "sources": [*group] * flow.streams})
        plan = Plan(
            address=address,
            protocol=flow.protocol,
            download=flow.direction == "download",
            duration_s=flow.duration_s,
            sizes=sizes,
            rate=datagrams_per_s / streams,
            segment_b=0 if is_udp else int(flow.packet_size or 0),
            buffer_b=iperf3.largest_buffer_b(client, host) if is_udp else 0,
            pause_s=slowest.time_limit(_PAUSE_S) if flow.rate and flow.direction == "upload" else 0,
            timeout_s=slowest.time_limit(10 + streams / 100),
            processes=min(client_cores[client.name], len(groups)),
            groups=groups,
        )
        plans.append(plan)
    return plans


def _split(
    tunnels: Sequence[tuple[int, str]], wanted: int, most_each: int
) -> list[Sequence[tuple[int, str]]]:
    """Deal the tunnels into the wanted number of groups, or more, so that none is too large."""
    count = min(len(tunnels), max(wanted, math.ceil(len(tunnels) / most_each)))
    return [tunnels[index::count] for index in range(count)]
