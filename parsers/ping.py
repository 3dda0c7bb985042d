"""ping from iputils, BusyBox and inetutils."""

import re

from parsers import runs
from parsers.text import lines as lines_of
from parsers.values import COUNT, NUMBER, ParseError, Value, join_runs, scaled

_START = re.compile(r"^PING \S+ ?\(|PING6?[ (].{1,400}bytes")
_COUNTS = re.compile(
    rf"^({COUNT}) packets transmitted, ({COUNT}) (?:packets )?received,"
    rf"((?: \+?{COUNT} [a-z]+,)*)(?: -?{NUMBER}% packet loss| -- somebody)?"
)
_COUNTS_START = re.compile(r"\d packets transmitted")
_RTT = (
    r"(?:rtt|round-trip) min/avg/max(?:/[a-z-]+)? = "
    rf"((?:{NUMBER}/){{2,3}}{NUMBER})(?:/-?nan)? ms\b.*"
)
_PAYLOAD = re.compile(rf"({COUNT})(?:\({COUNT}\) bytes of data| data bytes)")
_FAILED = re.compile(r"^(?:\S*/)?ping6?: ")
# A smaller payload has no room for the time of sending, so ping times nothing.
_TIMESTAMP_BYTES = 16


def parse(text: str) -> list[Value]:
    lines = lines_of(text)
    if not any(_COUNTS_START.search(line) for _, line in lines):
        runs.refuse_on(lines, _FAILED, "ping failed")
    return join_runs([_run(run) for run in runs.split(lines, _START, _COUNTS_START, "ping")])


def _run(lines: runs.Lines) -> list[Value]:
    line, counts = runs.need(lines, _COUNTS.pattern + ".*", "the count of packets, in English,")
    sent, received = int(counts[1]), int(counts[2])
    if not sent:
        raise ParseError("ping sent no packet", line)
    if received > sent:
        raise ParseError(f"{received} replies to {sent} packets: the loss is unknown", line)
    if "packet loss" not in counts[0]:
        raise runs.cut_off("the count of packets", line)
    extra = {name: int(count) for count, name in re.findall(r"(\d+) ([a-z]+)", counts[3])}
    values = [
        Value("transmitted", sent, "count", line),
        Value("received", received, "count", line),
        Value("duplicates", extra.get("duplicates", 0), "count", line),
        Value("errors", extra.get("errors", 0), "count", line),
        # Not the printed percentage, which BusyBox and inetutils truncate.
        Value("loss", (sent - received) / sent, "ratio", line),
    ]
    if not received:
        return values
    after = [(number, text) for number, text in lines if number > line]
    if found := runs.find(after, _RTT):
        names = ("rtt_min", "rtt_mean", "rtt_max", "rtt_sd")
        times = zip(names, found[1][1].split("/"), strict=False)
        return values + [Value(name, scaled(ms, "1e-3"), "s", found[0]) for name, ms in times]
    if _timed(lines):
        raise runs.cut_off("the line of round-trip times", lines[-1][0])
    return values


def _timed(lines: runs.Lines) -> bool:
    """Whether ping timed the replies, and so owes a line of round-trip times."""
    if replies := [line for _, line in lines if " bytes from " in line]:
        return any("time" in line for line in replies)
    payload = _PAYLOAD.search(lines[0][1])
    return not payload or int(payload[1]) >= _TIMESTAMP_BYTES
