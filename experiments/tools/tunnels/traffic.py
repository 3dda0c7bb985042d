"""What ping and iperf3 measured, and how much traffic any tunnel's counters must then show."""

from dataclasses import dataclass

from experiments.reading import failed, metrics
from parsers import iperf3, ping
from store.records import Record, Row

#: ping's 56 bytes under an ICMP and an IPv4 header. IPv6 adds 20.
PING_BYTES = 84
#: A flow that the receiver timed as much shorter or longer than asked was cut off, or stalled.
_SHORTEST, _LONGEST, _DRAIN_S = 0.9, 1.1, 2


@dataclass(frozen=True)
class Traffic:
    rows: tuple[Row, ...]
    problems: tuple[str, ...]
    #: Pings that went there and back.
    replies: int
    #: The receiver's count. The sender's includes what never left its socket.
    flow_bytes: int

    @property
    def ping_bytes(self) -> int:
        return self.replies * PING_BYTES


def read(record: Record) -> Traffic:
    pinged = metrics(ping.parse, record.steps["ping"].stdout + record.steps["ping"].stderr)
    flow = metrics(iperf3.parse, record.steps["iperf3"].stdout)
    rows = [Row("loss", pinged["loss"], "ratio"), Row("throughput", flow["throughput"], "bit/s")]
    if pinged["received"]:
        rows.insert(0, Row("rtt", pinged["rtt_mean"], "s"))
    pings, asked_s = record.parameters["pings"], float(str(record.parameters["duration_s"]))
    problems = failed(
        (pinged["received"], f"none of {pings} pings was answered"),
        (
            pinged["transmitted"] == pings,
            f"ping sent {pinged['transmitted']:.0f} of {pings} packets",
        ),
        (not pinged["duplicates"], "pings were answered twice, so two hosts may share the address"),
        (
            _SHORTEST * asked_s <= flow["duration"] <= _LONGEST * asked_s + _DRAIN_S,
            f"the flow lasted {flow['duration']:.1f} s, not {asked_s:g} s",
        ),
    )
    return Traffic(tuple(rows), problems, int(pinged["received"]), int(flow["received_bytes"]))


def counted(what: str, count: int, at_least: int) -> tuple[bool, str]:
    """Headers and retransmissions add to a counter, so traffic sets only its lower bound."""
    return (
        count >= at_least,
        f"{what} counted {count:,} bytes, of at least {at_least:,} that arrived",
    )
