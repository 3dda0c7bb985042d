"""iperf3 from 3.1 on: text, -J and --json-stream, from the client or the server."""

import re

from parsers import iperf3_json, iperf3_text, runs
from parsers.text import clean
from parsers.text import lines as lines_of
from parsers.values import Value, join_runs

_FAILED = re.compile(r"iperf3: (?:error|interrupt|parameter error|the client has|the server has)")
_STOPPED = "iperf3: interrupt - the server has terminated"


def parse(text: str) -> list[Value]:
    found, rest = iperf3_json.extract(clean(text))
    lines = lines_of(rest)
    runs.refuse_on(_without_idle_stop(lines), _FAILED, "iperf3 did not finish")
    found += iperf3_text.extract(lines)
    if not found:
        raise runs.nothing(lines_of(text), "iperf3")
    return join_runs(sorted(found, key=lambda values: values[0].line))


def _without_idle_stop(lines: runs.Lines) -> runs.Lines:
    """Ctrl-C is how a server ends. Between two tests, it spoils neither."""
    return [
        (number, line)
        for index, (number, line) in enumerate(lines)
        if _STOPPED not in line
        or not any("Server listening" in text for _, text in lines[max(0, index - 2) : index])
    ]
