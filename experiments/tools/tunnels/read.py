"""Reads what ping and iperf3 measured, and how much traffic a tunnel's counters must then show."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from pydantic import Field

from experiments.reading import Reading, failed
from experiments.tools.iperf3 import read as iperf3
from experiments.tools.load_generator import read as load_generator
from experiments.tools.ping import read as ping
from experiments.tools.shared_flow import read as shared_flow
from store.caveat import Caveat
from store.records import Record, Row

#: The most tunnels, and the most streams through all of them.
MAX_TUNNELS = 1000
Tunnels = Annotated[int, Field(ge=1, le=MAX_TUNNELS)] | Literal["all"]

#: A rate was offered if this share of it left the client.
_MIN_OFFERED_SHARE = 0.98
#: A link is full from this share of its speed on.
_FULL_LINK_SHARE = 0.95
#: The bytes around a datagram's payload: UDP and IPv4; what IPv6 adds to that; Ethernet with its
#: preamble and gap; ESP at its least.
_UDP_B, _IPV6_EXTRA_B, _ETHERNET_B, _ESP_B = 28, 20, 38, 54
_BURSTS = Caveat(
    "pacing", "iperf3 before 3.2 sends in bursts 0.1 s apart, which add loss and latency."
)


@dataclass(frozen=True)
class Traffic:
    """The measurements of a trial, and the bytes that are known to have arrived."""

    reading: Reading
    #: Those of the pings before the flow that went there and back.
    ping_bytes: int
    #: The receiver's count. The sender's includes what never left its socket.
    flow_bytes: int
    #: Whether the flow went to the client.
    download: bool
    #: What arrived through each tunnel, by its number, if the flow was counted so.
    bytes_by_tunnel: Mapping[int, int] = field(default_factory=dict)


def read(record: Record, encrypted_bytes: int | None = None) -> Traffic:
    """Return a trial's traffic. `encrypted_bytes` is what the client's end sent in the flow."""
    flow = iperf3.Flow(**record.evidence["flow"])
    is_shared = iperf3.SHARED_STEP in record.steps
    count = shared_flow.read(record, flow) if is_shared else _count(record)
    if count.datagrams:
        measured = _read_udp(record, flow, count.datagrams, encrypted_bytes)
    else:
        measured = Reading((Row("throughput", count.throughput, "bit/s"),))

    pings, replies = Reading(), 0
    if "ping" in record.steps or not flow.rate:
        pings, replies = ping.read(record, "ping_loss" if flow.protocol == "udp" else "loss")
    reading = replace(
        measured,
        rows=pings.rows + measured.rows + count.reading.rows + _cpu_rows(record, count.arrived_b),
        problems=(
            *pings.problems,
            *iperf3.duration_problems(flow, count.lasted_s, record.evidence["drain_s"]),
            *measured.problems,
            *count.reading.problems,
        ),
        warnings=pings.warnings + measured.warnings + count.reading.warnings,
    )
    download = flow.direction == "download"
    return Traffic(reading, replies * ping.PACKET_B, count.arrived_b, download, count.by_tunnel)


def _count(record: Record) -> iperf3.Count:
    """Return what iperf3's own client counted."""
    report = iperf3.read(record)
    flow, totals, warnings = report.flow, report.totals, report.warnings
    if flow.rate and report.sends_in_bursts:
        warnings = (_BURSTS, *warnings)
    checks = Reading(problems=iperf3.flow_problems(report), warnings=warnings)
    if flow.protocol == "udp":
        return iperf3.Count.of_datagrams(iperf3.count_datagrams(report), checks)
    arrived_b = int(totals["received_bytes"])
    return iperf3.Count(arrived_b, totals["duration"], totals["throughput"], checks)


def counter_problems(counter: str, counted_bytes: int, arrived_bytes: int) -> tuple[str, ...]:
    """Check that a counter has at least the bytes that arrived. Headers and resends add to it."""
    problem = (
        f"{counter} counted {counted_bytes:,} bytes, of at least {arrived_bytes:,} that arrived"
    )
    return failed((counted_bytes >= arrived_bytes, problem))


def _cpu_rows(record: Record, flow_bytes: int) -> tuple[Row, ...]:
    return tuple(
        Row(f"cpu_per_gbit_{role}", sample["busy_s"] / (8e-9 * flow_bytes), "s")
        for role, sample in record.evidence.get("cpu", {}).items()
        if role != "client" and flow_bytes
    )


def _read_udp(
    record: Record,
    flow: iperf3.Flow,
    datagrams: iperf3.Datagrams,
    encrypted_bytes: int | None,
) -> Reading:
    """Return the throughput and loss of a UDP flow, and at a set rate its latency and limit."""
    offered = datagrams.sent
    if encrypted_bytes is not None and flow.direction == "upload":
        # What the client's end of the tunnel dropped was never offered, and is not the device's loss.
        encrypted = _datagrams_in(record, flow, datagrams.payload_b, encrypted_bytes)
        offered = max(datagrams.arrived, min(datagrams.sent, encrypted))
    lost = max(0, offered - datagrams.arrived - datagrams.in_flight)
    bit_s_per_datagram = 8 * datagrams.payload_b / datagrams.sending_s
    throughput = datagrams.throughput
    rows = (
        Row("throughput", throughput, "bit/s"),
        Row("sent_throughput", offered * bit_s_per_datagram, "bit/s"),
        Row("loss", lost / max(1, lost + datagrams.arrived), "ratio"),
    )
    problems = failed((datagrams.arrived, "no datagram arrived"))
    if not flow.rate:
        return Reading(rows, problems)

    needed = _MIN_OFFERED_SHARE * flow.rate / bit_s_per_datagram - datagrams.senders
    headers_b = _UDP_B + _ETHERNET_B + (0 if encrypted_bytes is None else _ESP_B)
    framing = 1 + headers_b / datagrams.payload_b
    link_bit_s = record.evidence["link_bit_s"] or math.inf
    if flow.rate * framing > link_bit_s and throughput * framing >= _FULL_LINK_SHARE * link_bit_s:
        limit = "the link"
    elif datagrams.sent < needed:
        limit = load_generator.LIMIT
    elif offered < needed:
        limit = "the client's end of the tunnel"
    else:
        limit = ""
    warnings = [Caveat("limit", f"The rate is more than {limit} could carry.")] if limit else []
    latency = ping.read_beside(record)
    return Reading(
        rows + latency.rows, problems, gaps=latency.gaps, warnings=tuple(warnings), limit=limit
    )


def _datagrams_in(record: Record, flow: iperf3.Flow, payload_b: float, encrypted_bytes: int) -> int:
    """Return how many of the flow's datagrams are in the bytes that a tunnel's end counted."""
    extra_b = _IPV6_EXTRA_B if ":" in record.evidence["addresses"][0] else 0
    pings = ping.sent_beside(record) if flow.rate else 0
    flow_bytes = encrypted_bytes - pings * (ping.PACKET_B + extra_b)
    return int(flow_bytes // (payload_b + _UDP_B + extra_b))
