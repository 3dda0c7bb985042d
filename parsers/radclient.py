"""FreeRADIUS's radclient with -s."""

import re

from parsers import runs
from parsers.text import lines as lines_of
from parsers.values import COUNT, ParseError, Value, join_runs

_START = re.compile(r"Packet summary:")
_RESULT = re.compile(r"^Accepted ?:")
_EXCHANGE = re.compile(r"^(?:Sent|Received) [A-Za-z-]+ Id \d")
_FAILED = re.compile(r"^radclient: |^Usage: radclient")


def parse(text: str) -> list[Value]:
    lines = lines_of(text)
    last = max((number for number, line in lines if _RESULT.match(line)), default=0)
    unsummed = [(number, line) for number, line in lines if number > last]
    if not last:
        runs.refuse_on(lines, _FAILED, "radclient failed")
    runs.refuse_on(unsummed, _EXCHANGE, "the log is cut off, or -s was not given; no summary after")
    return join_runs([_run(run) for run in runs.split(lines, _START, _RESULT, "radclient -s")])


def _run(lines: runs.Lines) -> list[Value]:
    values = []
    for name in ("Accepted", "Rejected", "Lost"):
        line, found = runs.need(lines, rf"{name} ?: ({COUNT})", f"the count '{name}'")
        values.append(Value(name.lower(), int(found[1]), "count", line))
    runs.need(lines, rf"Failed filter ?: {COUNT}", "the summary's last line")
    sent = sum(value.value for value in values)
    if not sent:
        raise ParseError("radclient counted no request", values[0].line)
    return [Value("sent", sent, "count", values[0].line), *values]
