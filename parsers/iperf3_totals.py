"""What the totals of an iperf3 test mean, whether it printed them as text or as JSON."""

from collections.abc import Iterator
from dataclasses import dataclass

from parsers import laws
from parsers.values import ParseError, Value, labelled

# Text gives bytes to three digits, so the loss that they imply is rough.
_LOSS_SLACK = 1.1
#: The share of what was sent that may be on its way, or rounded off, when a test ends.
_IN_FLIGHT = 0.04
_TIMED = ("duration", "throughput", "sent_throughput")
_COUNTED = ("loss", "lost_packets", "packets")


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
    #: The sum of what the intervals lost, where the log has them.
    lost_in_intervals: int | None = None


def values(
    sent: Side | None,
    received: Side | None,
    udp: Datagrams | None,
    line: int,
    asked_s: float = 0,
    omitted: bool = False,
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
    found += _delivery(udp, sent, received) if udp else []
    numbers = laws.numbers(found)
    return laws.upheld(
        found,
        laws.lasted(timed.duration_s, asked_s, asked_s, _TIMED) if asked_s else (),
        _against_sides(sent, received, omitted),
        _against_datagrams(udp, numbers, omitted) if udp else (),
    )


def _against_sides(
    sent: Side | None, received: Side | None, omitted: bool
) -> Iterator[laws.Objection]:
    for side, rate in ((sent, "sent_throughput"), (received, "throughput")):
        if side:
            found = {rate: side.bit_s, "duration": side.duration_s}
            yield from laws.rate_of(found, rate, 8 * side.size_bytes, 0.005)
    if (
        sent
        and sent.retransmits
        and (sent.retransmits > sent.size_bytes or laws.wrapped(sent.retransmits))
    ):
        yield ("retransmits",), "there cannot have been so many retransmits: the counter wrapped"
    if sent and received and sent.size_bytes:
        short, long = sorted((sent.duration_s, received.duration_s))
        if long > 1.25 * short + 2:
            yield _TIMED, f"one end timed {short:g} s and the other {long:g} s"
        # Each end leaves out the first seconds by its own clock.
        if received.size_bytes > sent.size_bytes * (2 if omitted else 1 + _IN_FLIGHT):
            yield (*_TIMED[1:], "received_bytes", "sent_bytes"), "more was received than was sent"


def _against_datagrams(
    udp: Datagrams, found: laws.Numbers, omitted: bool
) -> Iterator[laws.Objection]:
    yield from laws.within_run(found, "jitter", found["duration"], ("jitter",))
    if not udp.jitter_s:
        yield ("jitter",), "a jitter of zero was rounded away, or never measured"
    if "packets" not in found:
        return
    lost, summed = found["lost_packets"], udp.lost_in_intervals
    if laws.wrapped(udp.packets):
        yield _COUNTED, "the count of datagrams ran over"
    elif summed is not None and not omitted and summed > lost * _LOSS_SLACK + 1:
        yield _COUNTED, f"the intervals lost {summed} datagrams, but the total says {lost}"
    if found.get("sent_bytes") and "received_bytes" in found and not omitted:
        missing = 1 - found["received_bytes"] / found["sent_bytes"]
        if abs(missing - found["loss"]) > _IN_FLIGHT:
            yield (
                _COUNTED,
                f"the bytes show a loss of {missing:.0%}, and the count one of {found['loss']:.0%}",
            )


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
