"""Reads our generator's report of a shared flow, and checks its tunnels' shares and its sizes."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from experiments.reading import Reading, failed
from experiments.tools.iperf3.read import SHARED_STEP, Count, Datagrams, Flow
from experiments.tools.load_generator import read as load_generator
from experiments.tools.load_generator.read import Report
from parsers import ParseError
from store.caveat import Caveat
from store.records import Record, Row

#: Where a tunnel's even share is fewer packets than this, some may not have had their turn: TCP
#: begins with ten in each.
_FEW_PACKETS = 20
#: How far a size's share of the datagrams may be from the mix's, beside one turn for each process.
_MAX_MIX_ERROR = 0.01
#: The mean size of what arrived may be this far from that of what was sent.
_MAX_SIZE_SHIFT = 0.05


def read(record: Record, flow: Flow) -> Count:
    """Return what arrived of a flow, from all clients together."""
    report = load_generator.merge(load_generator.reports(record.steps, SHARED_STEP))
    by_tunnel = _counts(report, "arrived_by_tunnel")
    arrived_b = sum(by_tunnel.values())
    if flow.protocol == "udp":
        datagrams = _datagrams(report, record.evidence["pause_s"])
        count = Count.of_datagrams(datagrams, _read_sizes(report, flow, datagrams))
        packets = datagrams.arrived
    else:
        lasted_s = report["last_reply_s"]
        count = Count(arrived_b, lasted_s, 8 * arrived_b / lasted_s, Reading())
        packets = arrived_b // flow.datagram_b
    asked = record.evidence.get("tunnel", {}).get("tunnels", 1)
    reading = _with_shares(count.reading, by_tunnel, asked, packets)
    return replace(count, reading=reading, by_tunnel=by_tunnel)


def _with_shares(
    reading: Reading, by_tunnel: Mapping[int, int], asked: int, packets: int
) -> Reading:
    """Add how evenly the tunnels shared the `packets` that arrived, and check that each had some."""
    if len(by_tunnel) != asked:
        return reading.with_problems(f"the flow used {len(by_tunnel)} tunnels, not {asked}")
    idle = sum(not each for each in by_tunnel.values())
    if idle == asked or (idle and packets >= _FEW_PACKETS * asked):
        return reading.with_problems(f"nothing arrived through {idle} of {asked} tunnels")
    if idle:
        message = f"The flow was too short for {asked} tunnels: nothing arrived through {idle}."
        caveat = Caveat("idle-tunnels", message, ("throughput",), "Raise `duration_s`.")
        reading = replace(reading, warnings=(*reading.warnings, caveat))
    if asked == 1:
        return reading
    smallest = min(by_tunnel.values()) * asked / sum(by_tunnel.values())
    return replace(reading, rows=(Row("smallest_share", smallest, "ratio"),))


def _counts(report: Report, name: str) -> dict[int, int]:
    return {int(key): int(count) for key, count in report[name].items()}


def _datagrams_by_size(report: Report, name: str) -> dict[int, int]:
    return {size: count_b // size for size, count_b in _counts(report, name).items()}


def _datagrams(report: Report, pause_s: float) -> Datagrams:
    sent = sum(_datagrams_by_size(report, "sent_by_size").values())
    if not sent:
        raise ParseError("the generator sent no datagram")
    sending_s = report["last_send_s"]
    return Datagrams(
        sent=sent,
        arrived=sum(_datagrams_by_size(report, "arrived_by_size").values()),
        in_flight=0,
        sending_s=sending_s,
        payload_b=sum(report["sent_by_size"].values()) / sent,
        arrived_b=int(sum(report["arrived_by_size"].values())),
        # A queue that takes longer to empty than the pause and a round trip is part of the flow.
        arriving_s=max(sending_s, report["last_reply_s"] - 2 * pause_s),
        senders=report["processes"],
    )


def _read_sizes(report: Report, flow: Flow, datagrams: Datagrams) -> Reading:
    """Check that the named sizes were sent in their proportions, and that the receiver saw them."""
    turn = flow.payloads_b(report["address"])
    sent = _datagrams_by_size(report, "sent_by_size")
    allowed = _MAX_MIX_ERROR * datagrams.sent + len(turn) * report["processes"]
    is_as_named = sent.keys() == set(turn) and all(
        abs(sent[size] - datagrams.sent * weight / len(turn)) <= allowed
        for size, weight in Counter(turn).items()
    )
    odd = [size for size, count_b in _counts(report, "arrived_by_size").items() if count_b % size]
    problems = failed(
        (is_as_named, f"the datagrams were {_in_words(sent)}, not as {_in_words(Counter(turn))}"),
        (not odd, "the receiver's bytes are no whole number of datagrams of the named size"),
    )
    arrived_mean_b = datagrams.arrived_b / max(1, datagrams.arrived)
    if not datagrams.arrived or abs(arrived_mean_b / datagrams.payload_b - 1) <= _MAX_SIZE_SHIFT:
        return Reading(problems=problems)
    message = (
        f"Loss changed the mix: the datagrams that arrived had {arrived_mean_b:.0f} B on average, "
        f"and those sent {datagrams.payload_b:.0f} B."
    )
    remedy = "Set a `rate` that the device can carry, or search for it with `capacity`."
    return Reading(problems=problems, warnings=(Caveat("mix", message, ("throughput",), remedy),))


def _in_words(counts: Mapping[int, int]) -> str:
    return ", ".join(f"{count:,} of {size} B" for size, count in sorted(counts.items()))
