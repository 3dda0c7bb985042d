"""The totals of an iperf3 test, as values with caveats, whether it printed text or JSON."""

from collections.abc import Iterator
from dataclasses import dataclass

from parsers import checks
from parsers.values import ParseError, Range, Value, labelled, with_conditions
from store.caveat import Caveat

#: Text gives bytes to three digits, so the loss that they imply is rough.
_LOSS_TOLERANCE = 1.1
#: The share of what was sent that may be on its way, or rounded off, when a test ends.
_IN_FLIGHT = 0.04
_ROUNDING_S = 0.005
#: Two runs at one target rate send within this share of it.
_PACING_TOLERANCE = 0.05
_RATES = ("throughput", "sent_throughput")
_LOSSES = ("loss", "lost_packets", "packets")


@dataclass(frozen=True)
class Options:
    """What the log shows of how the test was run."""

    #: The log is the server's.
    server: bool
    #: -O left out the first seconds.
    omitted: bool
    #: The duration that was asked for, or 0 if it is not known.
    asked_s: float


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
    #: The sum of what the intervals lost, where the log has them.
    lost_in_intervals: int = 0


def total_values(
    sent: Side | None, received: Side | None, udp: Datagrams | None, options: Options, line: int
) -> list[Value]:
    """Return the values of one direction of a test. An error that fits no side names `line`."""
    timed = received or sent
    transferred = any(side.size_bytes for side in (sent, received) if side)
    if not timed or not timed.duration_s or not transferred:
        raise ParseError("iperf3 reports no transfer", line)
    if received and not received.size_bytes and not udp:
        raise ParseError("the receiver's totals are zero: the test did not finish", received.line)
    values = [Value("duration", timed.duration_s, "s", timed.line)]
    if received:
        values.append(Value("throughput", received.bit_s, "bit/s", received.line))
        values.append(Value("received_bytes", received.size_bytes, "B", received.line))
    if sent:
        values.append(Value("sent_throughput", sent.bit_s, "bit/s", sent.line))
        values.append(Value("sent_bytes", sent.size_bytes, "B", sent.line))
        if sent.retransmits is not None:
            values.append(Value("retransmits", sent.retransmits, "count", sent.line))
    if udp:
        values += _udp_values(udp, sent, received, options)

    def caveats(numbers: checks.Numbers) -> Iterator[Caveat]:
        if asked_s := options.asked_s:
            yield from checks.duration(numbers["duration"], asked_s, asked_s, ("duration", *_RATES))
        yield from _side_caveats(sent, received, options)
        if udp:
            yield from _udp_caveats(numbers, udp, options)

    values = checks.checked(values, caveats)
    if not udp or not sent:
        return values
    implied = {"sent_rate": Range.around(sent.bit_s, _PACING_TOLERANCE)}
    # The receiver counts up to the last datagram that it got, which may be far from the last sent.
    if udp.packets and udp.lost is not None and udp.lost < udp.packets and not options.omitted:
        size_b = sent.size_bytes / udp.packets
        if received:
            size_b = received.size_bytes / (udp.packets - udp.lost)
        implied["block_size"] = Range.around(size_b, _IN_FLIGHT)
    return with_conditions(values, implied)


def both_directions(forward: list[Value], reverse: list[Value]) -> list[Value]:
    """Return the values of a --bidir test. Forward is from the client to the server."""
    return labelled(forward, direction="forward") + labelled(reverse, direction="reverse")


def _udp_values(
    udp: Datagrams, sent: Side | None, received: Side | None, options: Options
) -> list[Value]:
    # The receiver finds losses by gaps between the datagrams that arrive: with none, it says 0%.
    arrived = received.size_bytes if received else udp.packets
    if not arrived:
        return [Value("loss", 1.0, "ratio", udp.line)]
    jitter = Value("jitter", udp.jitter_s, "s", udp.line)
    if udp.lost is None or (options.omitted and _may_count_omitted_losses(udp, sent, received)):
        return [jitter]
    if not 0 <= udp.lost < udp.packets:
        raise ParseError(f"iperf3 miscounted: {udp.lost} of {udp.packets} datagrams lost", udp.line)
    return [
        jitter,
        Value("packets", udp.packets, "count", udp.line),
        Value("lost_packets", udp.lost, "count", udp.line),
        Value("loss", udp.lost / udp.packets, "ratio", udp.line),
    ]


def _may_count_omitted_losses(udp: Datagrams, sent: Side | None, received: Side | None) -> bool:
    """Tell whether a sending client's losses may include the omitted seconds', as 3.12's do."""
    if not udp.lost or not sent:
        return False
    if not received or not sent.size_bytes:
        return True
    missing = udp.packets * (1 - received.size_bytes / sent.size_bytes)
    return udp.lost > missing * _LOSS_TOLERANCE


def _side_caveats(sent: Side | None, received: Side | None, options: Options) -> Iterator[Caveat]:
    for side, metric in ((sent, "sent_throughput"), (received, "throughput")):
        if side:
            numbers = {metric: side.bit_s, "duration": side.duration_s}
            yield from checks.rate(numbers, metric, 8 * side.size_bytes, _ROUNDING_S)
    if not sent:
        return
    retransmits = sent.retransmits or 0
    if retransmits > sent.size_bytes or checks.has_wrapped(retransmits):
        reason = "there cannot have been so many retransmits: the counter wrapped"
        yield checks.caveat(reason, "retransmits")
    if received and sent.size_bytes:
        short_s, long_s = sorted((sent.duration_s, received.duration_s))
        if checks.overran(long_s, short_s):
            reason = f"one end timed {short_s:g} s and the other {long_s:g} s"
            yield checks.caveat(reason, "duration", *_RATES)
        # Each end leaves out the first seconds by its own clock.
        if received.size_bytes > sent.size_bytes * (2 if options.omitted else 1 + _IN_FLIGHT):
            reason = "more was received than was sent"
            yield checks.caveat(reason, *_RATES, "received_bytes", "sent_bytes")


def _udp_caveats(numbers: checks.Numbers, udp: Datagrams, options: Options) -> Iterator[Caveat]:
    yield from checks.within_run(numbers, "jitter", numbers["duration"], ("jitter",))
    if not udp.jitter_s:
        yield checks.caveat("a jitter of zero was rounded away, or never measured", "jitter")
    if "packets" not in numbers:
        return
    lost, loss = numbers["lost_packets"], numbers["loss"]
    if checks.has_wrapped(udp.packets):
        yield checks.caveat("the count of datagrams ran over", *_LOSSES)
    elif not options.omitted and udp.lost_in_intervals > lost * _LOSS_TOLERANCE + 1:
        reason = f"the intervals lost {udp.lost_in_intervals} datagrams, but the total says {lost}"
        yield checks.caveat(reason, *_LOSSES)
    if numbers.get("sent_bytes") and "received_bytes" in numbers and not options.omitted:
        missing = 1 - numbers["received_bytes"] / numbers["sent_bytes"]
        if abs(missing - loss) > _IN_FLIGHT:
            reason = f"the bytes show a loss of {missing:.0%}, and the count one of {loss:.0%}"
            yield checks.caveat(reason, *_LOSSES)
