"""iperf3's table for people."""

import re
from typing import NamedTuple

from parsers import runs
from parsers.iperf3_totals import Datagrams, Side, both_ways, values
from parsers.values import COUNT, NUMBER, ParseError, Value, scaled

# Searched for, not matched, because -T and --timestamps put text before each line.
_START = re.compile(r"Connecting to host |Accepted connection from ")
_DONE = re.compile(r"iperf Done\.")
_STREAM = re.compile(r"\[ ?\d+\] local .* connected to ")
_HEADER = re.compile(r"\[ ?ID\](?:\[Role\])? Interval ")
_ROW = re.compile(
    rf"\[ ?(?P<stream>\d+|SUM)\](?:\[(?P<role>[TR]X-[CS])\])? (?P<from>{NUMBER})-(?P<to>{NUMBER})"
    rf" sec (?P<size>{NUMBER}) (?P<size_unit>[KMGT]?)Bytes"
    rf" (?P<rate>{NUMBER}) (?P<rate_unit>[KMGT]?)(?P<per>bits|Bytes)/sec"
    rf"(?: (?P<retransmits>-?{COUNT})"
    rf"| (?P<jitter>{NUMBER}) ms (?P<lost>-?{COUNT}|Unknown)/(?P<packets>-?{COUNT})(?: \(\S+%\))?)?"
    r"(?: (?P<side>sender|receiver))?$"
)
_PREFIXES = ("", "K", "M", "G", "T")
_REVERSE = ("RX-C", "TX-S")

Row = tuple[int, re.Match[str]]


class _Test(NamedTuple):
    server: bool
    omitted: bool
    last_line: int
    #: Only -V tells it.
    asked_s: int
    #: The rows before the totals.
    intervals: list[Row]


def extract(lines: runs.Lines) -> list[list[Value]]:
    """The values of each test in the log."""
    lines = _without_server_output(lines)
    if not any(_START.search(line) or _DONE.search(line) for _, line in lines):
        runs.refuse_on(lines, _HEADER, "the log is cut off: no 'iperf Done.' after")
        return []
    tests: list[runs.Lines] = [[]]
    for number, line in lines:
        if _START.search(line):
            tests.append([])
        tests[-1].append((number, line))
        if _DONE.search(line):
            tests.append([])
    marks = (_START, _HEADER, _DONE)
    return [_test(t) for t in tests if any(mark.search(line) for _, line in t for mark in marks)]


def _without_server_output(lines: runs.Lines) -> runs.Lines:
    """--get-server-output repeats the same test from the other end."""
    kept, quoted = [], False
    for number, line in lines:
        if line.endswith("Server output:"):
            quoted = True
        elif _DONE.search(line) or "Connecting to host " in line:
            quoted = False
        if not quoted:
            kept.append((number, line))
    return kept


def _test(lines: runs.Lines) -> list[Value]:
    server = "Accepted connection from " in lines[0][1]
    end = lines[-1][0]
    # An interrupted client still prints totals, with zeros for the other end.
    if not server and not _DONE.search(lines[-1][1]):
        raise ParseError("the test was interrupted or the log is cut off: no 'iperf Done.'", end)
    header = max((number for number, line in lines if _HEADER.search(line)), default=end)
    rows = [(n, row) for n, line in lines if n > header and (row := _ROW.search(line))]
    streams = sum(bool(_STREAM.search(line)) for _, line in lines)
    asked = runs.find(lines, rf".*Starting Test: .*, ({COUNT}) second test.*")
    test = _Test(
        server,
        any("(omitted)" in line for _, line in lines),
        end,
        int(asked[1][1]) if asked else 0,
        [(n, row) for n, line in lines if n < header and (row := _ROW.search(line))],
    )
    if any(row["role"] for _, row in rows):
        forward = [(n, row) for n, row in rows if row["role"] not in _REVERSE]
        reverse = [(n, row) for n, row in rows if row["role"] in _REVERSE]
        return both_ways(*(_totals(way, streams // 2, test) for way in (forward, reverse)))
    return _totals(rows, streams, test)


def _totals(rows: list[Row], streams: int, test: _Test) -> list[Value]:
    server, omitted, end, asked_s, intervals = test
    summed = [(n, row) for n, row in rows if row["stream"] == "SUM"]
    if summed or streams > 1 or len({row["stream"] for _, row in rows}) > 1:
        rows = summed
    sender, receiver, unnamed = (
        next(((n, row) for n, row in rows if row["side"] == side), None)
        for side in ("sender", "receiver", None)
    )
    # With no intervals before it, a row that names no side is an interval of a log that is cut off.
    if server and intervals and unnamed and unnamed[1]["jitter"] and not sender and not receiver:
        cause = "this version's server prints zero, or what it sent, as UDP totals"
        raise ParseError(f"{cause}; use the client's log", unnamed[0])
    if server:
        # The server prints before the two ends swap results: the client's side is absent or zero.
        sender = sender if sender and scaled(sender[1]["size"]) else None
        receiver = None if sender else receiver
        if not sender and not receiver:
            raise runs.cut_off("the server's row of totals", end)
    elif unnamed and unnamed[1]["jitter"] and not sender and not receiver:
        # 3.1 prints one row for UDP: the sender's rate with the receiver's loss.
        return values(_side(unnamed), None, _datagrams(unnamed, test), end, asked_s, omitted)
    elif not sender or not receiver:
        raise runs.cut_off("the sender's or the receiver's row of totals", end)
    return values(
        _side(sender) if sender else None,
        _side(receiver) if receiver else None,
        _datagrams(receiver, test) if receiver and receiver[1]["jitter"] else None,
        end,
        asked_s,
        omitted,
    )


def _side(found: Row) -> Side:
    line, row = found
    duration_s = round(scaled(row["to"]) - scaled(row["from"]), 6)
    size = scaled(row["size"], 1024 ** _PREFIXES.index(row["size_unit"]))
    power = _PREFIXES.index(row["rate_unit"])
    bit_s = scaled(row["rate"], 1000**power if row["per"] == "bits" else 8 * 1024**power)
    if size and not bit_s:
        raise ParseError("the rate is rounded to zero; run iperf3 without -f, or with -J", line)
    retransmits = int(row["retransmits"]) if (row["retransmits"] or "").isdecimal() else None
    return Side(line, duration_s, size, bit_s, retransmits)


def _datagrams(found: Row, test: _Test) -> Datagrams:
    line, row = found
    lost = None if row["lost"] == "Unknown" else int(row["lost"])
    losses = [
        int(each["lost"])
        for _, each in test.intervals
        if each.group("stream", "role") == row.group("stream", "role")
        and each["lost"] not in (None, "Unknown")
    ]
    jitter_s = scaled(row["jitter"], "1e-3")
    return Datagrams(
        line, int(row["packets"]), lost, jitter_s, test.omitted, sum(losses) if losses else None
    )
