"""What iperf3 prints with -J or --json-stream."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from parsers import logs
from parsers.iperf3.totals import Datagrams, Options, Side, both_directions, total_values
from parsers.values import Condition, ParseError, Value, with_conditions

_OPENING = re.compile(r'\{\s*"(?:start|intervals|end|error|event|data|title|extra_data)"\s*:')
_END = re.compile(r'"end"\s*:\s*\{')
# Old versions print C's spelling of 0/0, which is not JSON.
_NOT_A_NUMBER = re.compile(r'(?<=":)[ \t]?-?(?:nan|inf)\b')
_REVERSE_SUFFIX = "_bidir_reverse"
_MAX_NUMBER = 2**64


@dataclass(frozen=True)
class _Document:
    """One JSON document, with its text and the line of the log on which it starts."""

    data: dict[str, Any]
    text: str
    line: int

    def line_of(self, key: str) -> int:
        """Return the line of one of the totals. The intervals before them use the same keys."""
        end = _END.search(self.text)
        position = self.text.find(f'"{key}"', end.start() if end else 0)
        return self.line + self.text.count("\n", 0, max(position, 0))


def extract(text: str) -> tuple[list[list[Value]], str]:
    """Return the values of each test given as JSON, and the text with blank lines in its place."""
    text = _NOT_A_NUMBER.sub("null", text)
    decoder = json.JSONDecoder(object_pairs_hook=_keep_repeated_keys)
    documents, rest, position, line = [], [], 0, 1
    while opening := _OPENING.search(text, position):
        before = text[position : opening.start()]
        line += before.count("\n")
        try:
            data, position = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError) as error:
            raise logs.cut_off("the JSON", getattr(error, "lineno", line)) from None
        document = _Document(data, text[opening.start() : position], line)
        if "Server JSON output:" not in before:
            documents.append(document)
        line_feeds = document.text.count("\n")
        line += line_feeds
        rest += [before, "\n" * line_feeds]
    return list(_parse_runs(documents)), "".join([*rest, text[position:]])


def _keep_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object. In older versions, --bidir gives both directions the same keys."""
    content: dict[str, Any] = {}
    for key, value in pairs:
        content[key + _REVERSE_SUFFIX if key in content else key] = value
    return content


def _parse_runs(documents: list[_Document]) -> Iterator[list[Value]]:
    start_event: _Document | None = None
    streamed_end = None
    for document in documents:
        data = document.data
        event = data.get("event")
        error = data.get("data") if event == "error" else data.get("error")
        if error is not None:
            # Ctrl-C is how a server ends. Between two tests, it spoils neither.
            in_test = start_event or data.get("intervals") or '"test_start"' in document.text
            if in_test or "server has terminated" not in str(error):
                cause = f"iperf3 did not finish: {str(error)[:200]}"
                raise ParseError(cause, document.line_of("error"))
        elif event == "start":
            if start_event:
                raise logs.cut_off("the 'end' event", document.line)
            start_event = document
        elif event == "end":
            if not start_event:
                raise logs.cut_off("the 'start' event", document.line)
            streamed_end = data.get("data")
            yield _parse_run(start_event.data.get("data"), streamed_end, document)
            start_event = None
        # --json-stream-full-output repeats the streamed test as one document.
        elif event is None and (streamed_end is None or data.get("end") != streamed_end):
            yield _parse_run(data.get("start"), data.get("end"), document)
    if start_event:
        raise logs.cut_off("the 'end' event", documents[-1].line)


def _parse_run(start: Any, end: Any, document: _Document) -> list[Value]:
    try:
        values = _direction_values(start, end, "", document)
        if any(key.startswith("sum") and key.endswith(_REVERSE_SUFFIX) for key in end):
            reverse = _direction_values(start, end, _REVERSE_SUFFIX, document)
            values = both_directions(values, reverse)
        return with_conditions(values, _conditions(start, end))
    except KeyError as error:
        raise logs.cut_off(f"the JSON's {error}", document.line) from None
    except (TypeError, AttributeError, OverflowError):
        raise logs.cut_off("the JSON's totals", document.line) from None


def _conditions(start: Any, end: Any) -> dict[str, Condition]:
    test = start["test_start"]
    stated = {
        "protocol": test["protocol"].lower(),
        "streams": test.get("num_streams"),
        "reverse": test.get("reverse"),
        "target_rate": test.get("target_bitrate", start.get("target_bitrate")),
        "block_size": test.get("blksize"),
        "tos": test.get("tos"),
        "pacing_rate": test.get("fqrate"),
        "mss": start.get("tcp_mss"),
        "window": start.get("sock_bufsize"),
        "congestion": end.get("sender_tcp_congestion"),
    }
    return {
        name: each if isinstance(each, str) else round(each)
        for name, each in stated.items()
        if each is not None
    }


def _direction_values(start: Any, end: Any, suffix: str, document: _Document) -> list[Value]:
    """Return the values in the totals whose keys end with `suffix`."""
    test = start["test_start"]
    if test["protocol"] not in ("TCP", "UDP", "SCTP"):
        raise ParseError(f"iperf3 has no protocol {str(test['protocol'])[:40]!r}", document.line)
    udp = test["protocol"] == "UDP"
    ends_by_size = test.get("bytes") or test.get("blocks")
    options = Options(
        server="accepted_connection" in start,
        omitted=bool(test.get("omit")),
        asked_s=0 if ends_by_size else test.get("duration", 0),
    )
    sent_key, received_key = f"sum_sent{suffix}", f"sum_received{suffix}"
    if udp and received_key not in end:
        return _single_udp_total(end[f"sum{suffix}"], document.line_of(f"sum{suffix}"), options)
    sent = _side(end[sent_key], document.line_of(sent_key))
    received = _side(end[received_key], document.line_of(received_key))
    datagrams = _datagrams(end[received_key], received.line) if udp else None
    if not options.server:
        return total_values(sent, received, datagrams, options, received.line)
    # The server prints before the two ends swap results, so the client's side is zero.
    if sent.size_bytes:
        return total_values(sent, None, None, options, sent.line)
    return total_values(None, received, datagrams, options, received.line)


def _single_udp_total(total: Any, line: int, options: Options) -> list[Value]:
    """Read the one total of versions such as 3.9: the sender's rate with the receiver's loss."""
    if options.server:
        raise ParseError("this version's server gives no UDP totals; use the client's log", line)
    datagrams = _datagrams(total, line)
    if datagrams.packets and not datagrams.lost and not datagrams.jitter_s:
        raise ParseError("no jitter and no loss: the receiver reported no datagram", line)
    return total_values(_side(total, line), None, datagrams, options, line)


def _side(total: Any, line: int) -> Side:
    duration_s = _number(total, "seconds", line)
    size_bytes = _number(total, "bytes", line)
    bit_s = _number(total, "bits_per_second", line)
    # Where the system cannot count retransmits, they are negative.
    counted = total.get("retransmits", -1) >= 0
    retransmits = int(_number(total, "retransmits", line)) if counted else None
    return Side(line, duration_s, size_bytes, bit_s, retransmits)


def _datagrams(total: Any, line: int) -> Datagrams:
    return Datagrams(
        line,
        packets=int(_number(total, "packets", line)),
        lost=int(_number(total, "lost_packets", line)),
        jitter_s=_number(total, "jitter_ms", line) / 1000,
    )


def _number(total: Any, key: str, line: int) -> float:
    number: float = total[key]
    is_number = type(number) in (int, float)
    if not is_number or not 0 <= number < _MAX_NUMBER:
        fault = "negative" if is_number and number < 0 else "no measurement"
        raise ParseError(f"'{key}' is {str(number)[:40]!r}, which is {fault}", line)
    return number
