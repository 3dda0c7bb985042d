"""FreeRADIUS's radclient with -s.

Metrics: `sent`, `accepted`, `rejected` and `lost`. It prints no time, and so gives no rate.
"""

import re

from parsers import checks, logs, prefixes
from parsers.values import COUNT, ParseError, Value, join_runs

_START = re.compile(r"Packet summary:")
_RESULT = re.compile(r"^Accepted ?:")
_EXCHANGE = re.compile(r"^(?:Sent|Received) [A-Za-z-]+ Id \d")
_FAILED = re.compile(r"^radclient: |^Usage: radclient")


def parse(text: str) -> list[Value]:
    """Return the values of each run of radclient in the log."""
    lines = logs.numbered_lines(prefixes.stripped(text))
    last_summary = max((number for number, line in lines if _RESULT.match(line)), default=0)
    if not last_summary:
        logs.refuse_on(lines, _FAILED, "radclient failed")
    rest = [(number, line) for number, line in lines if number > last_summary]
    logs.refuse_on(rest, _EXCHANGE, "the log is cut off, or -s was not given; no summary after")
    runs = logs.split_runs(lines, _START, _RESULT, "radclient -s")
    return join_runs([_parse_run(run) for run in runs])


def _parse_run(lines: logs.Lines) -> list[Value]:
    outcomes = []
    for label in ("Accepted", "Rejected", "Lost"):
        line, match = logs.require(lines, rf"{label} ?: ({COUNT})", f"the count '{label}'")
        outcomes.append(Value(label.lower(), int(match[1]), "count", line))
    logs.require(lines, rf"Failed filter ?: {COUNT}", "the summary's last line")
    sent = Value("sent", sum(outcome.value for outcome in outcomes), "count", outcomes[0].line)
    if not sent.value:
        raise ParseError("radclient counted no request", sent.line)
    return checks.checked([sent, *outcomes], checks.failures)
