"""iperf3 from 3.1 on, from the client or the server: text, `-J` and `--json-stream`.

It reads TCP and UDP, and the options `-P`, `-R`, `-O`, `-f`, `-T` and `--bidir`. Values are the
totals over all streams. A server's log gives only the server's side.

Metrics:

- `throughput`, `received_bytes`: The receiver's figures.
- `sent_throughput`, `sent_bytes`, `retransmits`: The sender's figures.
- `duration`: The receiver's, or else the sender's.
- `loss`, `jitter`, `packets`, `lost_packets`: UDP, as the receiver counted them.

Conditions: `protocol`, `streams` and `reverse`. JSON and `-V` add `target_rate` (of each stream; 0
is unlimited), `block_size`, `tos` and `congestion`, and JSON `mss` and `window`. Where UDP's text
has neither, `block_size` and `sent_rate` follow from the totals.

Pitfalls:

- A client's text must end with `iperf Done.`: an interrupted test prints totals too.
- UDP has no `throughput` where iperf3 gives only the sent rate, as in 3.1's text and 3.9's JSON.
- If no datagram arrived, iperf3 prints 0% loss; `loss` is then 1. The JSON of 3.9 shows this only
  as zero jitter, and is refused.
- 3.1's server prints zero for its UDP totals, and is refused.
- With `-u -O`, 3.12 adds the omitted seconds' losses to the test's. `loss`, `packets` and
  `lost_packets` are absent if the loss is over 1.1 times what the bytes imply, or cannot be
  checked.
"""

import re

from parsers import logs, prefixes
from parsers.iperf3 import json_output
from parsers.iperf3.totals import Datagrams, Options, Side, both_directions, total_values
from parsers.values import (
    COUNT,
    NUMBER,
    Condition,
    ParseError,
    Value,
    join_runs,
    scaled,
    with_conditions,
)

_FAILED = re.compile(r"iperf3: (?:error|interrupt|parameter error|the client has|the server has)")
_SERVER_STOPPED = "iperf3: interrupt - the server has terminated"
# These are searched for, not matched, because -T and --timestamps put text before each line.
_START = re.compile(r"Connecting to host |Accepted connection from ")
_DONE = re.compile(r"iperf Done\.")
_STREAM = re.compile(r"\[ ?\d+\] local .* connected to ")
_HEADING = re.compile(r"\[ ?ID\](?:\[Role\])? Interval ")
_ROW = re.compile(
    rf"\[ ?(?P<stream>\d+|SUM)\](?:\[(?P<role>[TR]X-[CS])\])? (?P<from>{NUMBER})-(?P<to>{NUMBER})"
    rf" sec (?P<size>{NUMBER}) (?P<size_unit>[KMGT]?)Bytes"
    rf" (?P<rate>{NUMBER}) (?P<rate_unit>[KMGT]?)(?P<per>bits|Bytes)/sec"
    rf"(?: (?P<retransmits>-?{COUNT})"
    rf"| (?P<jitter>{NUMBER}) ms (?P<lost>-?{COUNT}|Unknown)/(?P<packets>-?{COUNT})(?: \(\S+%\))?)?"
    r"(?: (?P<side>sender|receiver))?$"
)
_ROW_START = re.compile(
    rf"\[ ?(?:\d+|SUM)\](?:\[[TR]X-[CS]\])? {NUMBER}-{NUMBER} sec {NUMBER} \w?B"
)
#: What only -V prints.
_VERBOSE_CONDITIONS = {
    "target_rate": rf".*Target Bitrate: ({COUNT})",
    "block_size": rf".*Starting Test: .* ({COUNT}) byte blocks,.*",
    "tos": rf".*Starting Test: .*, tos ({COUNT})",
    "congestion": r".*snd_tcp_congestion (\S+)",
}
_PREFIXES = ("", "K", "M", "G", "T")
_REVERSE_ROLES = ("RX-C", "TX-S")

#: Rows of the table, each a match of `_ROW`, by the number of its line.
_Rows = dict[int, re.Match[str]]


def parse(text: str) -> list[Value]:
    """Return the values of each test in the log, which may mix text and JSON."""
    runs, other_text = json_output.extract(prefixes.stripped(text))
    lines = logs.numbered_lines(other_text)
    logs.refuse_on(_without_idle_stop(lines), _FAILED, "iperf3 did not finish")
    runs += [_parse_run(run) for run in _split_runs(_without_server_output(lines))]
    if not runs:
        raise logs.no_result(logs.numbered_lines(text), "iperf3")
    return join_runs(sorted(runs, key=lambda values: values[0].line))


def _without_idle_stop(lines: logs.Lines) -> logs.Lines:
    """Drop a Ctrl-C between two tests. That is how a server ends, and it spoils neither."""
    return [
        (number, line)
        for index, (number, line) in enumerate(lines)
        if _SERVER_STOPPED not in line
        or not any("Server listening" in text for _, text in lines[max(0, index - 2) : index])
    ]


def _without_server_output(lines: logs.Lines) -> logs.Lines:
    """Drop what --get-server-output adds, which is the same test from the other end."""
    kept, quoted = [], False
    for number, line in lines:
        if line.endswith("Server output:"):
            quoted = True
        elif _DONE.search(line) or "Connecting to host " in line:
            quoted = False
        if not quoted:
            kept.append((number, line))
    return kept


def _split_runs(lines: logs.Lines) -> list[logs.Lines]:
    if not any(_START.search(line) or _DONE.search(line) for _, line in lines):
        logs.refuse_on(lines, _HEADING, "the log is cut off: no 'iperf Done.' after")
        return []
    _refuse_concurrent_clients(lines)
    parts: list[logs.Lines] = [[]]
    for number, line in lines:
        if _START.search(line):
            parts.append([])
        parts[-1].append((number, line))
        if _DONE.search(line):
            parts.append([])
    marks = (_START, _HEADING, _DONE)
    return [part for part in parts if any(mark.search(line) for _, line in part for mark in marks)]


def _refuse_concurrent_clients(lines: logs.Lines) -> None:
    """Refuse a log in which two tests end with no start between them."""
    running = 0
    ended_one_of_several = False
    for number, line in lines:
        if "Connecting to host " in line:
            running += 1
            ended_one_of_several = False
        elif _DONE.search(line):
            if ended_one_of_several:
                cause = "several clients wrote to it at the same time. Give each a file of its own"
                raise ParseError(cause, number)
            running -= 1
            ended_one_of_several = running > 0


def _parse_run(lines: logs.Lines) -> list[Value]:
    values = _run_values(lines)
    text = "\n".join(line for _, line in lines)
    directions = 2 if values[0].labels else 1
    is_server = "Accepted connection from " in lines[0][1]
    server_sent = is_server and directions == 1 and all(v.metric != "throughput" for v in values)
    conditions: dict[str, Condition | None] = {
        "protocol": "udp" if "Datagrams" in text else "tcp",
        "streams": len(_STREAM.findall(text)) // directions or None,
        "reverse": int("Reverse mode" in text or server_sent),
    }
    for name, pattern in _VERBOSE_CONDITIONS.items():
        if found := logs.find(lines, pattern):
            conditions[name] = found[1][1] if name == "congestion" else int(found[1][1])
    return with_conditions(values, conditions)


def _run_values(lines: logs.Lines) -> list[Value]:
    end = lines[-1][0]
    asked = logs.find(lines, rf".*Starting Test: .*, ({COUNT}) second test.*")  # Only -V has it.
    options = Options(
        server="Accepted connection from " in lines[0][1],
        omitted=any("(omitted)" in line for _, line in lines),
        asked_s=int(asked[1][1]) if asked else 0,
    )
    # An interrupted client still prints totals, with zeros for the other end.
    if not options.server and not _DONE.search(lines[-1][1]):
        raise ParseError("the test was interrupted or the log is cut off: no 'iperf Done.'", end)
    heading = max((number for number, line in lines if _HEADING.search(line)), default=end)
    rows = {number: row for number, line in lines if (row := _ROW.search(line))}
    intervals = [row for number, row in rows.items() if number < heading]
    totals = {number: row for number, row in rows.items() if number > heading}
    _refuse_wrapped_totals([line for line in lines if line[0] >= heading], totals, options)
    streams = sum(1 for _, line in lines if _STREAM.search(line))
    if not any(row["role"] for row in totals.values()):
        return _direction_values(totals, intervals, streams, options, end)
    reverse = {number: row for number, row in totals.items() if row["role"] in _REVERSE_ROLES}
    forward = {number: row for number, row in totals.items() if number not in reverse}
    return both_directions(
        _direction_values(forward, intervals, streams // 2, options, end),
        _direction_values(reverse, intervals, streams // 2, options, end),
    )


def _refuse_wrapped_totals(lines: logs.Lines, totals: _Rows, options: Options) -> None:
    """Refuse a row of totals that has lost its end, which says whose figures it has.

    `lines` begin with the heading. Only the UDP rows under 3.1's `Bandwidth` name no side.
    """
    # A server's row that names no side is refused later, for a better reason.
    may_name_no_side = options.server or "Bandwidth" in lines[0][1]
    for number, line in lines[1:]:
        row = totals.get(number)
        is_whole = row and (row["side"] or (may_name_no_side and line.endswith("%)")))
        if _ROW_START.search(line) and not is_whole:
            cause = (
                "the log is cut off, or its lines were wrapped: this row of totals is incomplete"
            )
            raise ParseError(cause, number)


def _direction_values(
    totals: _Rows, intervals: list[re.Match[str]], streams: int, options: Options, end: int
) -> list[Value]:
    """Return the values in the rows of totals of one direction. `end` is the test's last line."""
    sums = {number: row for number, row in totals.items() if row["stream"] == "SUM"}
    if sums or streams > 1 or len({row["stream"] for row in totals.values()}) > 1:
        totals = sums
    sender, receiver, unnamed = (
        next((number for number, row in totals.items() if row["side"] == side), None)
        for side in ("sender", "receiver", None)
    )
    # 3.1 prints one row for UDP, which names no side: the sender's rate with the receiver's loss.
    if unnamed and totals[unnamed]["jitter"] and not sender and not receiver:
        if not options.server:
            datagrams = _datagrams(unnamed, totals[unnamed], intervals)
            return total_values(_side(unnamed, totals[unnamed]), None, datagrams, options, end)
        # With no intervals before it, the row is itself an interval of a log that is cut off.
        if intervals:
            cause = "this version's server prints zero, or what it sent, as UDP totals"
            raise ParseError(f"{cause}; use the client's log", unnamed)
    if options.server:
        # The server prints before the two ends swap results: the client's side is absent or zero.
        if sender and scaled(totals[sender]["size"]):
            receiver = None
        elif receiver:
            sender = None
        else:
            raise logs.cut_off("the server's row of totals", end)
    elif not sender or not receiver:
        raise logs.cut_off("the sender's or the receiver's row of totals", end)
    sent = _side(sender, totals[sender]) if sender else None
    received = _side(receiver, totals[receiver]) if receiver else None
    udp = None
    if receiver and totals[receiver]["jitter"]:
        udp = _datagrams(receiver, totals[receiver], intervals)
    return total_values(sent, received, udp, options, end)


def _side(line: int, row: re.Match[str]) -> Side:
    duration_s = round(scaled(row["to"]) - scaled(row["from"]), 6)
    size_bytes = scaled(row["size"], 1024 ** _PREFIXES.index(row["size_unit"]))
    power = _PREFIXES.index(row["rate_unit"])
    bit_s = scaled(row["rate"], 1000**power if row["per"] == "bits" else 8 * 1024**power)
    if size_bytes and not bit_s:
        raise ParseError("the rate is rounded to zero; run iperf3 without -f, or with -J", line)
    retransmits = int(row["retransmits"]) if (row["retransmits"] or "").isdecimal() else None
    return Side(line, duration_s, size_bytes, bit_s, retransmits)


def _datagrams(line: int, row: re.Match[str], intervals: list[re.Match[str]]) -> Datagrams:
    losses = [
        int(interval["lost"])
        for interval in intervals
        if interval.group("stream", "role") == row.group("stream", "role")
        and interval["lost"] not in (None, "Unknown")
    ]
    return Datagrams(
        line,
        packets=int(row["packets"]),
        lost=None if row["lost"] == "Unknown" else int(row["lost"]),
        jitter_s=scaled(row["jitter"], "1e-3"),
        lost_in_intervals=sum(losses),
    )
