"""iperf3's -J and --json-stream."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from parsers import runs
from parsers.iperf3_totals import Datagrams, Side, both_ways, values
from parsers.values import ParseError, Value

_OPENING = re.compile(r'\{\s*"(?:start|intervals|end|error|event|data|title|extra_data)"\s*:')
_END = re.compile(r'"end"\s*:\s*\{')
# Old versions print C's spelling of 0/0, which is not JSON.
_NOT_A_NUMBER = re.compile(r'(?<=":)[ \t]?-?(?:nan|inf)\b')
_REVERSE = "_bidir_reverse"
_LARGEST = 2**64


@dataclass(frozen=True)
class _Document:
    data: dict[str, Any]
    source: str
    line: int

    def line_of(self, key: str) -> int:
        """Where one of the totals stands. The intervals before them use the same keys."""
        end = _END.search(self.source)
        position = self.source.find(f'"{key}"', end.start() if end else 0)
        return self.line + self.source.count("\n", 0, max(position, 0))


def extract(text: str) -> tuple[list[list[Value]], str]:
    """The values of each test given as JSON, and the rest of the text on its own lines."""
    text = _NOT_A_NUMBER.sub("null", text)
    decoder = json.JSONDecoder(object_pairs_hook=_keep_repeats)
    documents, rest, position, line = [], [], 0, 1
    while opening := _OPENING.search(text, position):
        before = text[position : opening.start()]
        line += before.count("\n")
        try:
            data, position = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError) as error:
            raise runs.cut_off("the JSON", getattr(error, "lineno", line)) from None
        source = text[opening.start() : position]
        if "Server JSON output:" not in before:
            documents.append(_Document(data, source, line))
        line += source.count("\n")
        rest += [before, "\n" * source.count("\n")]
    return list(_tests(documents)), "".join([*rest, text[position:]])


def _keep_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """In older versions, --bidir gives both directions the same keys."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        found[key + _REVERSE if key in found else key] = value
    return found


def _tests(documents: list[_Document]) -> Iterator[list[Value]]:
    started: _Document | None = None
    streamed = None
    for document in documents:
        data = document.data
        event = data.get("event")
        error = data.get("data") if event == "error" else data.get("error")
        if error is not None:
            # Ctrl-C is how a server ends. Between two tests, it spoils neither.
            if (
                "server has terminated" in str(error)
                and not started
                and not data.get("intervals")
                and '"test_start"' not in document.source
            ):
                continue
            cause = f"iperf3 did not finish: {str(error)[:200]}"
            raise ParseError(cause, document.line_of("error"))
        if event == "start":
            if started:
                raise runs.cut_off("the 'end' event", document.line)
            started = document
        elif event == "end":
            if not started:
                raise runs.cut_off("the 'start' event", document.line)
            streamed = data.get("data")
            yield _test(started.data.get("data"), streamed, document)
            started = None
        # --json-stream-full-output repeats the streamed test as one document.
        elif event is None and (streamed is None or data.get("end") != streamed):
            yield _test(data.get("start"), data.get("end"), document)
    if started:
        raise runs.cut_off("the 'end' event", documents[-1].line)


def _test(start: Any, end: Any, document: _Document) -> list[Value]:
    try:
        forward = _totals(start, end, "", document)
        if not any(key.startswith("sum") and key.endswith(_REVERSE) for key in end):
            return forward
        return both_ways(forward, _totals(start, end, _REVERSE, document))
    except (KeyError, TypeError, AttributeError) as error:
        what = f"the JSON's {error}" if isinstance(error, KeyError) else "the JSON's totals"
        raise runs.cut_off(what, document.line) from None


def _totals(start: Any, end: Any, way: str, document: _Document) -> list[Value]:
    udp = start["test_start"]["protocol"] == "UDP"
    omitted = bool(start["test_start"].get("omit"))
    by_size = start["test_start"].get("bytes") or start["test_start"].get("blocks")
    asked_s = 0 if by_size else start["test_start"].get("duration", 0)
    server = "accepted_connection" in start
    sent_key, received_key = f"sum_sent{way}", f"sum_received{way}"
    if udp and received_key not in end:
        return _old_udp(end[f"sum{way}"], document.line_of(f"sum{way}"), server, omitted, asked_s)
    sent = _side(end[sent_key], document.line_of(sent_key))
    received = _side(end[received_key], document.line_of(received_key))
    datagrams = _datagrams(end[received_key], received.line, omitted) if udp else None
    # The server prints before the two ends swap results, so the client's side is zero.
    if server and sent.size_bytes:
        return values(sent, None, None, sent.line, asked_s, omitted)
    return values(None if server else sent, received, datagrams, received.line, asked_s, omitted)


def _old_udp(total: Any, line: int, server: bool, omitted: bool, asked_s: float) -> list[Value]:
    """Older versions, such as 3.9, have one total: the sender's rate with the receiver's loss."""
    if server:
        raise ParseError("this version's server gives no UDP totals; use the client's log", line)
    datagrams = _datagrams(total, line, omitted)
    if datagrams.packets and not datagrams.lost and not datagrams.jitter_s:
        raise ParseError("no jitter and no loss: the receiver reported no datagram", line)
    return values(_side(total, line), None, datagrams, line, asked_s, omitted)


def _side(total: Any, line: int) -> Side:
    seconds, size, rate = (_number(total, k, line) for k in ("seconds", "bytes", "bits_per_second"))
    # Where the system cannot count them, they are negative.
    counted = total.get("retransmits", -1) >= 0
    retransmits = int(_number(total, "retransmits", line)) if counted else None
    return Side(line, seconds, size, rate, retransmits)


def _datagrams(total: Any, line: int, omitted: bool) -> Datagrams:
    packets, lost, ms = (_number(total, k, line) for k in ("packets", "lost_packets", "jitter_ms"))
    return Datagrams(line, int(packets), int(lost), ms / 1000, omitted)


def _number(total: Any, key: str, line: int) -> float:
    number: float = total[key]
    if type(number) not in (int, float) or not 0 <= number < _LARGEST:
        what = "negative" if type(number) in (int, float) and number < 0 else "no measurement"
        raise ParseError(f"'{key}' is {str(number)[:40]!r}, which is {what}", line)
    return number
