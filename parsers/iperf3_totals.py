"""What the totals of an iperf3 test mean, whether it printed them as text or as JSON."""

from dataclasses import dataclass

from parsers.values import ParseError, Value, labelled

# Text gives bytes to three digits, so the loss that they imply is rough.
_LOSS_SLACK = 1.1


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
    after_omitting: bool


def values(
    sent: Side | None, received: Side | None, udp: Datagrams | None, line: int
) -> list[Value]:
    timed = received or sent
    if not timed or not timed.duration_s or not any(s and s.size_bytes for s in (sent, received)):
        raise ParseError("iperf3 reports no transfer", line)
    if received and not received.size_bytes and not udp:
        raise ParseError("the receiver's totals are zero: the test did not finish", received.line)
    found = [Value("duration", timed.duration_s, "s", timed.line)]
    if received:
        found.append(Value("throughput", received.bit_s, "bit/s", received.line))
        found.append(Value("received_bytes", received.size_bytes, "B", received.line))
    if sent:
        found.append(Value("sent_throughput", sent.bit_s, "bit/s", sent.line))
        found.append(Value("sent_bytes", sent.size_bytes, "B", sent.line))
        if sent.retransmits is not None:
            found.append(Value("retransmits", sent.retransmits, "count", sent.line))
    return found + (_delivery(udp, sent, received) if udp else [])


def _delivery(udp: Datagrams, sent: Side | None, received: Side | None) -> list[Value]:
    # The receiver finds losses by gaps between the datagrams that arrive: with none, it says 0%.
    if not (received.size_bytes if received else udp.packets):
        return [Value("loss", 1.0, "ratio", udp.line)]
    found = [Value("jitter", udp.jitter_s, "s", udp.line)]
    if udp.lost is None or _overcounted(udp, sent, received):
        return found
    if not 0 <= udp.lost < udp.packets:
        raise ParseError(f"iperf3 miscounted: {udp.lost} of {udp.packets} datagrams lost", udp.line)
    return [
        *found,
        Value("packets", udp.packets, "count", udp.line),
        Value("lost_packets", udp.lost, "count", udp.line),
        Value("loss", udp.lost / udp.packets, "ratio", udp.line),
    ]


def _overcounted(udp: Datagrams, sent: Side | None, received: Side | None) -> bool:
    """With -O, a sending client may count the omitted seconds' losses too, as 3.12 does."""
    if not (udp.after_omitting and udp.lost and sent):
        return False
    if not received or not sent.size_bytes:
        return True
    missing = udp.packets * (1 - received.size_bytes / sent.size_bytes)
    return udp.lost > missing * _LOSS_SLACK


def both_ways(forward: list[Value], reverse: list[Value]) -> list[Value]:
    """A --bidir test. Forward is from the client to the server."""
    return labelled(forward, direction="forward") + labelled(reverse, direction="reverse")
