"""What ping and iperf3 measured, and how much traffic any tunnel's counters must then show."""

import math
import re
from dataclasses import dataclass, replace

from experiments.reading import Doubt, Gap, Reading, failed
from experiments.tools.flow import DATAGRAM_B, Flow, datagrams
from experiments.tools.logs import doubts
from parsers import iperf3, ping
from store.records import Record, Row

#: ping's 56 bytes under an ICMP and an IPv4 header. IPv6 adds 20.
PING_BYTES = 84
#: A flow that the receiver timed as much shorter or longer than asked was cut off, or stalled.
_SHORTEST, _LONGEST, _DRAIN_S = 0.9, 1.1, 2
#: A rate was offered if this share of it left the client, and a link is full from this share on.
_OFFERED, _FULL = 0.98, 0.95
#: Around a datagram's payload: UDP and IPv4; Ethernet with its preamble and gap; ESP at its least.
_UDP_B, _ETHERNET_B, _ESP_B = 28, 38, 54
_PERCENTILES = (50, 95, 99)
#: What is taken from iperf3 as it stands. Its own count of loss is not.
_RATES = ("throughput", "sent_throughput")


@dataclass(frozen=True)
class Traffic:
    rows: tuple[Row, ...]
    problems: tuple[str, ...]
    #: Pings before the flow that went there and back.
    replies: int
    #: The receiver's count. The sender's includes what never left its socket.
    flow_bytes: int
    #: Whether the flow went to the client.
    download: bool = False
    warnings: tuple[Doubt, ...] = ()
    gaps: tuple[Gap, ...] = ()
    limit: str = ""

    @property
    def ping_bytes(self) -> int:
        return self.replies * PING_BYTES

    def reading(self, problems: tuple[str, ...]) -> Reading:
        """With the problems of the tunnel's own proof."""
        found = self.problems + problems
        return Reading(self.rows, found, {}, self.gaps, self.warnings, self.limit)


def read(record: Record, encrypted_bytes: int | None = None) -> Traffic:
    """`encrypted_bytes` is what the client's end of a tunnel sent during the flow, if known."""
    asked, report = Flow.of(record), record.steps["iperf3"].stdout
    values = iperf3.parse(report)
    totals = {each.metric: each.value for each in values}
    if asked.protocol == "udp":
        found = _udp(record, asked, totals, encrypted_bytes)
    else:
        rows = (Row("throughput", totals["throughput"], "bit/s"),)
        problems = _lasted(record, asked, totals["duration"])
        found = Traffic(rows, problems, 0, int(totals["received_bytes"]))
    found = replace(
        found,
        rows=found.rows + _cpu_costs(record, found.flow_bytes),
        problems=found.problems + asked.problems(report),
        warnings=found.warnings + doubts(values, {name: name for name in _RATES}),
        download=asked.direction == "download",
    )
    return _with_pings(record, asked, found) if "ping" in record.steps or not asked.rate else found


def counted(what: str, count: int, at_least: int) -> tuple[bool, str]:
    """Headers and retransmissions add to a counter, so traffic sets only its lower bound."""
    return (
        count >= at_least,
        f"{what} counted {count:,} bytes, of at least {at_least:,} that arrived",
    )


def _with_pings(record: Record, asked: Flow, found: Traffic) -> Traffic:
    values = ping.parse(record.steps["ping"].stdout + record.steps["ping"].stderr)
    pinged = {each.metric: each.value for each in values}
    names = {"rtt_mean": "rtt", "loss": "ping_loss" if asked.protocol == "udp" else "loss"}
    rows = [Row(names["loss"], pinged["loss"], "ratio")]
    if pinged["received"]:
        rows.insert(0, Row("rtt", pinged["rtt_mean"], "s"))
    pings, sent = record.parameters["pings"], pinged["transmitted"]
    problems = failed(
        (pinged["received"], f"none of {pings} pings was answered"),
        (sent == pings, f"ping sent {sent:.0f} of {pings} packets"),
        (not pinged["duplicates"], "pings were answered twice, so two hosts may share the address"),
    )
    return replace(
        found,
        rows=(*rows, *found.rows),
        problems=problems + found.problems,
        replies=int(pinged["received"]),
        warnings=doubts(values, names) + found.warnings,
    )


def _lasted(record: Record, asked: Flow, duration_s: float) -> tuple[str, ...]:
    longest_s = _LONGEST * asked.duration_s + record.evidence.get("drain_s", _DRAIN_S)
    return failed(
        (
            _SHORTEST * asked.duration_s <= duration_s <= longest_s,
            f"the flow lasted {duration_s:.1f} s, not {asked.duration_s:g} s",
        )
    )


def _cpu_costs(record: Record, flow_bytes: int) -> tuple[Row, ...]:
    return tuple(
        Row(f"cpu_per_gbit_{role}", sample["busy_s"] / (8e-9 * flow_bytes), "s")
        for role, sample in record.evidence.get("cpu", {}).items()
        if role != "client" and flow_bytes
    )


def _udp(
    record: Record, asked: Flow, totals: dict[str, float], encrypted_bytes: int | None
) -> Traffic:
    """What the client's end of the tunnel dropped was never offered, and is not the device's loss."""
    report, size = record.steps["iperf3"].stdout, asked.packet_size or DATAGRAM_B
    count = datagrams(asked, report, totals)
    beside = record.steps["pings-beside"].stdout if asked.rate else ""
    offered = count.sent
    if encrypted_bytes is not None and asked.direction == "upload":
        wider = 20 * (":" in record.evidence["addresses"][0])
        pings = re.search(r"(\d+) packets transmitted", beside)
        theirs = encrypted_bytes - (int(pings[1]) if pings else 0) * (PING_BYTES + wider)
        offered = max(count.arrived, min(count.sent, theirs // (size + _UDP_B + wider)))
    lost = max(0, offered - count.arrived - count.under_way)
    bit_s = 8 * size / count.sending_s
    found = Traffic(
        rows=(
            Row("throughput", count.arrived * bit_s, "bit/s"),
            Row("sent_throughput", offered * bit_s, "bit/s"),
            Row("loss", lost / max(1, lost + count.arrived), "ratio"),
        ),
        problems=_lasted(record, asked, count.sending_s)
        + failed((count.arrived, "no datagram arrived")),
        replies=0,
        flow_bytes=count.arrived * size,
    )
    if not asked.rate:
        return found
    needed = _OFFERED * asked.rate / bit_s - asked.streams
    framed = 1 + (_UDP_B + _ETHERNET_B + _ESP_B * (encrypted_bytes is not None)) / size
    link_bit_s = record.evidence.get("link_bit_s") or math.inf
    limits = {
        "the link": asked.rate * framed > link_bit_s
        and count.arrived * bit_s * framed >= _FULL * link_bit_s,
        "the load generator": count.sent < needed,
        "the client's end of the tunnel": offered < needed,
    }
    limit = next((name for name, reached in limits.items() if reached), "")
    rows, gaps = _latencies(beside)
    doubts = [Doubt("limit", f"The rate is more than {limit} could carry.")] if limit else []
    if re.search(r'"version":\s*"iperf 3\.[01]\b', report):
        bursts = "iperf3 before 3.2 sends in bursts 0.1 s apart, which add loss and latency."
        doubts.append(Doubt("pacing", bursts))
    return replace(found, rows=found.rows + rows, gaps=gaps, warnings=tuple(doubts), limit=limit)


def _latencies(pings: str) -> tuple[tuple[Row, ...], tuple[Gap, ...]]:
    """By nearest rank, of the pings that came back."""
    times_s = sorted(float(ms) / 1000 for ms in re.findall(r"time=([\d.]+) ms$", pings, re.M))
    if not times_s:
        why = "no ping beside the load was answered"
        return (), tuple(Gap(f"latency_p{rank}", "s", "invalid", why) for rank in _PERCENTILES)
    return tuple(
        Row(f"latency_p{rank}", times_s[math.ceil(len(times_s) * rank / 100) - 1], "s")
        for rank in _PERCENTILES
    ), ()
