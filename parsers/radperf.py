"""radperf with -s."""

import re
from collections.abc import Iterator

from parsers import laws, runs
from parsers.text import lines as lines_of
from parsers.values import COUNT, NUMBER, ParseError, Value, join_runs, scaled

_START = re.compile(r"Total sent ?:")
_RESULT = re.compile(r"^Total succeeded")
_COUNTS = {
    "sent": "Total sent",
    "retransmits": "Total retransmits",
    "accepted": "Total succeeded",
    "rejected": "Total failed",
    "lost": "Total no reply",
}


def parse(text: str) -> list[Value]:
    return join_runs(
        [_run(run) for run in runs.split(lines_of(text), _START, _RESULT, "radperf -s")]
    )


def _run(lines: runs.Lines) -> list[Value]:
    values = []
    for metric, name in _COUNTS.items():
        line, found = runs.need(lines, rf"{name} ?: ({COUNT})", f"'{name}'")
        values.append(Value(metric, int(found[1]), "count", line))
    if not values[0].value:
        raise ParseError("radperf sent no request", values[0].line)
    line, found = runs.need(lines, rf"Total time \(s\) ?: ({NUMBER})", "'Total time'")
    values.append(Value("duration", scaled(found[1]), "s", line))
    line, found = runs.need(lines, rf"Packets/s ?: ({NUMBER})", "'Packets/s'")
    values.append(Value("request_rate", scaled(found[1]), "req/s", line))
    runs.need(lines, rf"< ?100 ?s ?: {COUNT}", "the table of response times")
    values = laws.measured(values)
    return laws.upheld(values, _objections(laws.numbers(values)))


def _objections(found: laws.Numbers) -> Iterator[laws.Objection]:
    settled = found["accepted"] + found["rejected"] + found["lost"]
    if settled != found["sent"]:
        yield ("",), f"{found['sent']} requests were sent, but the outcomes add up to {settled}"
    # Its source is closed, so the rate may be that of the successes, replies or requests.
    amounts = (found["accepted"], settled - found["lost"], found["sent"])
    against = [list(laws.rate_of(found, "request_rate", each, 0.0005)) for each in amounts]
    if all(against):
        yield from against[0]
