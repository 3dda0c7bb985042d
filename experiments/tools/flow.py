"""The flow that iperf3 is asked for, and what its report says of it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from experiments.reading import failed
from parsers import ParseError
from store.records import Level, Record

#: The factors that shape a flow, and the levels of the published study.
FACTORS: Mapping[str, type[str] | type[int]] = {
    **{"protocol": str, "direction": str},
    **{"streams": int, "packet_size": int, "rate": int},
}
ONE_TCP_FLOW: Mapping[str, Level] = {
    **{"protocol": "tcp", "direction": "upload"},
    **{"streams": 1, "packet_size": None, "rate": None},
}
PHRASES = {
    **{"protocol=tcp": "TCP", "protocol=udp": "UDP", "streams=1": "one stream"},
    **{"streams": "{} streams", "packet_size": "{} B packets", "rate": "at {} bit/s"},
}
#: A payload that fits any tunnel over Ethernet, whole.
DATAGRAM_B = 1300
#: The receiver stops counting when the sender ends, so the datagrams of so long may be under way.
_UNDER_WAY_S = 0.02


@dataclass(frozen=True)
class Flow:
    duration_s: int
    protocol: str = "tcp"
    #: An `upload` goes from the client, a `download` to it.
    direction: str = "upload"
    streams: int = 1
    #: Bytes of payload. Without it, TCP fills the path's packets.
    packet_size: int | None = None
    #: Bits of payload a second, over all streams. Without it, as many as the sender can.
    rate: int | None = None

    @classmethod
    def of(cls, record: Record) -> "Flow":
        return cls(**record.evidence["flow"])

    def problems(self, report: str) -> tuple[str, ...]:
        """Where iperf3's own account of the test is not this flow."""
        said = dict(re.findall(r'"(\w+)":\s*"?(\w+)', report.partition('"intervals"')[0]))
        asked = {
            "protocol": self.protocol.upper(),
            "num_streams": self.streams,
            "reverse": int(self.direction == "download"),
            "blksize" if self.protocol == "udp" else "tcp_mss": self.packet_size,
        }
        return failed(
            *(
                (said.get(key) == str(level), f"iperf3 ran with {key} {said.get(key)}, not {level}")
                for key, level in asked.items()
                if level is not None
            )
        )


@dataclass(frozen=True)
class Datagrams:
    """Counts of a UDP flow."""

    sent: int
    arrived: int
    #: Sent too late for the receiver to count, and so neither arrived nor lost.
    under_way: int
    sending_s: float


def datagrams(flow: Flow, report: str, totals: Mapping[str, float]) -> Datagrams:
    """From bytes, since iperf3's own loss leaves out all after the last datagram that arrived."""
    size = flow.packet_size or DATAGRAM_B
    received = totals.get("received_bytes")
    arrived = round((_received_bytes(flow, report) if received is None else received) / size)
    sent = round(totals["sent_bytes"] / size)
    if not sent:
        raise ParseError("iperf3 sent no datagram")
    sending_s = 8 * totals["sent_bytes"] / totals["sent_throughput"]
    unaccounted = max(0, sent - arrived - int(totals.get("lost_packets", 0)))
    under_way = min(unaccounted, flow.streams + int(sent * _UNDER_WAY_S / sending_s))
    return Datagrams(sent, arrived, under_way, sending_s)


def _received_bytes(flow: Flow, report: str) -> float:
    """Before 3.10, the receiver's count of a UDP flow stands only in its own intervals."""
    try:
        whole: Any = json.loads(re.sub(r"-?\b(nan|inf)\b", "null", report))
        receiver = whole if flow.direction == "download" else whole["server_output_json"]
        return float(sum(each["sum"]["bytes"] for each in receiver["intervals"]))
    except (ValueError, KeyError, TypeError):
        raise ParseError("iperf3 does not say how much of the UDP flow arrived") from None
