"""radperf with -s.

Metrics: `sent`, `retransmits`, `accepted`, `rejected`, `lost`, `duration` and `request_rate`.
"""

import re
from collections.abc import Iterator

from parsers import checks, logs, prefixes
from parsers.values import COUNT, NUMBER, ParseError, Value, join_runs, scaled
from store.caveat import Caveat

_START = re.compile(r"Total sent ?:")
_RESULT = re.compile(r"^Total succeeded")
_COUNT_LABELS = {
    "sent": "Total sent",
    "retransmits": "Total retransmits",
    "accepted": "Total succeeded",
    "rejected": "Total failed",
    "lost": "Total no reply",
}
_ROUNDING_S = 0.0005


def parse(text: str) -> list[Value]:
    """Return the values of each run of radperf in the log."""
    lines = logs.numbered_lines(prefixes.stripped(text))
    runs = logs.split_runs(lines, _START, _RESULT, "radperf -s")
    return join_runs([_parse_run(run) for run in runs])


def _parse_run(lines: logs.Lines) -> list[Value]:
    values = []
    for metric, label in _COUNT_LABELS.items():
        line, match = logs.require(lines, rf"{label} ?: ({COUNT})", f"'{label}'")
        values.append(Value(metric, int(match[1]), "count", line))
    if not values[0].value:
        raise ParseError("radperf sent no request", values[0].line)
    line, match = logs.require(lines, rf"Total time \(s\) ?: ({NUMBER})", "'Total time'")
    values.append(Value("duration", scaled(match[1]), "s", line))
    line, match = logs.require(lines, rf"Packets/s ?: ({NUMBER})", "'Packets/s'")
    values.append(Value("request_rate", scaled(match[1]), "req/s", line))
    logs.require(lines, rf"< ?100 ?s ?: {COUNT}", "the table of response times")
    return checks.checked(checks.without_zero_times(values), _caveats)


def _caveats(numbers: checks.Numbers) -> Iterator[Caveat]:
    sent, replies = numbers["sent"], numbers["accepted"] + numbers["rejected"]
    outcomes = replies + numbers["lost"]
    if outcomes != sent:
        reason = f"{sent} requests were sent, but the outcomes add up to {outcomes}"
        yield checks.caveat(reason, *numbers)
    # Its source is closed, so the rate may be that of the successes, replies or requests.
    mismatches = [
        list(checks.rate(numbers, "request_rate", amount, _ROUNDING_S))
        for amount in (numbers["accepted"], replies, sent)
    ]
    if all(mismatches):
        yield from mismatches[0]
    yield from checks.failures(numbers)
