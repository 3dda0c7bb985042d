"""Describes the flow that iperf3 is asked for, and reads its report."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from experiments.reading import Reading, failed
from experiments.tools.factors import describe_factors, factor
from parsers import ParseError, iperf3
from parsers.values import log_caveats
from store.caveat import Caveat
from store.records import Record

#: A payload that fits any tunnel over Ethernet, whole.
DATAGRAM_B = 1300
#: The sizes of the IP packets in `imix`, seven, four and one, in the order in which they are sent.
#: The largest is not the usual 1,500 bytes, which no tunnel over Ethernet could carry whole.
IMIX_B = (64, 576, 64, 64, 576, 64, 1400, 64, 576, 64, 576, 64)
#: The most streams that one server takes.
MAX_STREAMS = 128
#: The step of a flow that our generator sent, from several addresses or in mixed sizes.
SHARED_STEP = "shared-flow"
#: The receiver stops counting when the sender ends, so the datagrams of so long may be in flight.
_IN_FLIGHT_S = 0.02
#: The metrics whose doubts concern our rows. iperf3's own count of loss is not used.
_RATES = ("throughput", "sent_throughput")

PacketSize = Annotated[int, Field(ge=16, le=65_000)] | Literal["imix"]


class FlowFactors:
    """The factors that shape a flow. Their defaults give the flow of the published study."""

    protocol: Literal["tcp", "udp"] = factor(
        "The flow's transport protocol.",
        default="tcp",
        earlier="tcp",
        phrases={"tcp": "TCP", "udp": "UDP"},
    )
    direction: Literal["upload", "download"] = factor(
        "An upload goes from the client, a download to it.", default="upload", earlier="upload"
    )
    streams: Annotated[int, Field(ge=1, le=MAX_STREAMS)] = factor(
        "Parallel streams, through each tunnel.",
        default=1,
        earlier=1,
        phrase="{} streams",
        phrases={1: "one stream"},
    )
    packet_size: Annotated[PacketSize | None, Field(validate_default=True)] = factor(
        "For UDP, the bytes of payload in a datagram (1300 if not given). For TCP, the maximum "
        "segment size. `imix` sends UDP in IP packets of 64, 576 and 1,400 bytes, mixed in the "
        "ratio 7:4:1.",
        default=None,
        earlier=None,
        phrase="{} B packets",
        phrases={"imix": "IMIX"},
    )
    rate: Annotated[int, Field(ge=10_000, le=10**12)] | None = factor(
        "The rate of UDP payload, in bit/s. With a rate, pings are also sent during the flow, to "
        "measure latency under load. Without a rate, the flow is as fast as possible.",
        default=None,
        earlier=None,
        phrase="at {} bit/s",
    )


#: The levels of the published study's flow.
ONE_TCP_FLOW = describe_factors(FlowFactors)["earlier"]


class Flow(FlowFactors):
    """One flow: a level of each factor, and a length. It is recorded as the evidence `flow`."""

    def __init__(self, duration_s: int, **levels: object) -> None:
        self.duration_s = duration_s
        vars(self).update(ONE_TCP_FLOW, **levels)

    @property
    def datagram_b(self) -> int:
        """The payload of each datagram of a UDP flow that has one size."""
        return int(self.packet_size or DATAGRAM_B)

    def payloads_b(self, address: str) -> list[int]:
        """Return the payloads that a UDP flow to this address sends in turn."""
        if self.packet_size != "imix":
            return [self.datagram_b]
        return [size - headers_b(address) for size in IMIX_B]


def headers_b(address: str) -> int:
    """Return the bytes of IP's and UDP's headers in a datagram to this address."""
    return 48 if ":" in address else 28


@dataclass(frozen=True)
class Datagrams:
    """The counts of a UDP flow."""

    sent: int
    arrived: int
    #: Sent too late for the receiver to count, and so neither arrived nor lost.
    in_flight: int
    sending_s: float
    #: The mean payload of those that were sent.
    payload_b: float
    #: The bytes of payload that arrived, and the time in which they did.
    arrived_b: int
    arriving_s: float
    #: How many keep a pace of their own. Each may end one datagram short of the rate.
    senders: int

    @property
    def throughput(self) -> float:
        return 8 * self.arrived_b / self.arriving_s


@dataclass(frozen=True)
class Count:
    """What arrived of a flow, whichever program sent it."""

    arrived_b: int
    lasted_s: float
    throughput: float
    #: What only that program can tell: its own rows, problems and caveats.
    reading: Reading
    datagrams: Datagrams | None = None
    #: The bytes that arrived through each tunnel, by its number, if they were counted so.
    by_tunnel: Mapping[int, int] = field(default_factory=dict)

    @classmethod
    def of_datagrams(cls, datagrams: Datagrams, reading: Reading) -> "Count":
        arrived_b, lasted_s = datagrams.arrived_b, datagrams.sending_s
        return cls(arrived_b, lasted_s, datagrams.throughput, reading, datagrams)


@dataclass(frozen=True)
class IperfReport:
    """What iperf3 reported of a flow."""

    #: The flow that it was asked for.
    flow: Flow
    #: By the parser's names for the metrics.
    totals: dict[str, float]
    warnings: tuple[Caveat, ...]
    output: str

    @property
    def sends_in_bursts(self) -> bool:
        """Whether this is a version before 3.2, which paces a flow only every 0.1 s."""
        return bool(re.search(r'"version":\s*"iperf 3\.[01]\b', self.output))


def read(record: Record) -> IperfReport:
    """Return the report of the step `iperf3`."""
    flow, output = Flow(**record.evidence["flow"]), record.steps["iperf3"].stdout
    values = iperf3.parse(output)
    totals = {value.metric: value.value for value in values}
    return IperfReport(flow, totals, log_caveats(values, {name: name for name in _RATES}), output)


def flow_problems(report: IperfReport) -> tuple[str, ...]:
    """Check that iperf3's own account of the test is the flow that it was asked for."""
    flow, header = report.flow, report.output.partition('"intervals"')[0]
    reported = dict(re.findall(r'"(\w+)":\s*"?(\w+)', header))
    asked = {
        "protocol": flow.protocol.upper(),
        "num_streams": flow.streams,
        "reverse": int(flow.direction == "download"),
        "blksize" if flow.protocol == "udp" else "tcp_mss": flow.packet_size,
    }
    return tuple(
        f"iperf3 ran with {key} {reported.get(key)}, not {level}"
        for key, level in asked.items()
        if level is not None and reported.get(key) != str(level)
    )


def duration_problems(flow: Flow, lasted_s: float, drain_s: float) -> tuple[str, ...]:
    """Check that a flow was neither cut off nor stalled. Queues may take `drain_s` to empty."""
    as_asked = 0.9 * flow.duration_s <= lasted_s <= 1.1 * flow.duration_s + drain_s
    return failed((as_asked, f"the flow lasted {lasted_s:.1f} s, not {flow.duration_s:g} s"))


def count_datagrams(report: IperfReport) -> Datagrams:
    """Count a UDP flow from its bytes. iperf3's own loss leaves out all after the last arrival."""
    flow, totals = report.flow, report.totals
    arrived = round(_received_bytes(report) / flow.datagram_b)
    sent = round(totals["sent_bytes"] / flow.datagram_b)
    if not sent:
        raise ParseError("iperf3 sent no datagram")
    sending_s = 8 * totals["sent_bytes"] / totals["sent_throughput"]
    unaccounted = max(0, sent - arrived - int(totals.get("lost_packets", 0)))
    in_flight = min(unaccounted, flow.streams + int(sent * _IN_FLIGHT_S / sending_s))
    size = flow.datagram_b
    return Datagrams(
        sent, arrived, in_flight, sending_s, size, arrived * size, sending_s, flow.streams
    )


def _received_bytes(report: IperfReport) -> float:
    if "received_bytes" in report.totals:
        return report.totals["received_bytes"]
    # Before 3.10, the receiver's count of a UDP flow stands only in its own intervals.
    try:
        whole: Any = json.loads(re.sub(r"-?\b(nan|inf)\b", "null", report.output))
        receiver = whole if report.flow.direction == "download" else whole["server_output_json"]
        return float(sum(each["sum"]["bytes"] for each in receiver["intervals"]))
    except (ValueError, KeyError, TypeError):
        raise ParseError("iperf3 does not say how much of the UDP flow arrived") from None
