"""What the totals of an iperf3 test mean, whether it printed them as text or as JSON."""

from dataclasses import dataclass

from parsers.values import ParseError, Value, labelled


@dataclass(frozen=True)
class Side:
    """The totals of the sender or of the receiver, over all streams."""

    line: int
    duration_s: float
    size_bytes: float
    bit_s: float
    retransmits: int | None = None


@dataclass(frozen=True)
class Datagrams:
    """The receiver's account of a UDP test. `lost` is None where iperf3 could not tell."""

    line: int
    packets: int
    lost: int | None
    jitter_s: float


def values(
    sent: Side | None, received: Side | None, udp: Datagrams | None, line: int
) -> list[Value]:
    timed = received or sent
    if not timed or not timed.duration_s or not any(s and s.size_bytes for s in (sent, received)):
        raise ParseError("iperf3 reports no transfer", line)
    found = [Value("duration", timed.duration_s, "s", timed.line)]
    if received:
        found.append(Value("throughput", received.bit_s, "bit/s", received.line))
        found.append(Value("received_bytes", received.size_bytes, "B", received.line))
    if sent:
        found.append(Value("sent_throughput", sent.bit_s, "bit/s", sent.line))
        found.append(Value("sent_bytes", sent.size_bytes, "B", sent.line))
        if sent.retransmits is not None:
            found.append(Value("retransmits", sent.retransmits, "count", sent.line))
    return found + (_delivery(udp, received) if udp else [])


def _delivery(udp: Datagrams, received: Side | None) -> list[Value]:
    # The receiver finds losses by gaps between the datagrams that arrive: with none, it says 0%.
    if not (received.size_bytes if received else udp.packets):
        return [Value("loss", 1.0, "ratio", udp.line)]
    found = [Value("jitter", udp.jitter_s, "s", udp.line)]
    if udp.lost is None:
        return found
    if not 0 <= udp.lost < udp.packets:
        raise ParseError(f"iperf3 miscounted: {udp.lost} of {udp.packets} datagrams lost", udp.line)
    return [
        *found,
        Value("packets", udp.packets, "count", udp.line),
        Value("lost_packets", udp.lost, "count", udp.line),
        Value("loss", udp.lost / udp.packets, "ratio", udp.line),
    ]


def both_ways(forward: list[Value], reverse: list[Value]) -> list[Value]:
    """A --bidir test. Forward is from the client to the server."""
    return labelled(forward, direction="forward") + labelled(reverse, direction="reverse")
