"""ApacheBench: its report, and the file of percentiles that -e writes.

Metrics: `requests`, `failed`, `error_replies`, `connections`, `duration`, `bytes`, `body_bytes`,
`request_rate`, `latency_mean`, `latency_p50`, `_p95`, `_p99` and `latency_max`. The times include
the handshake, and ab rounds them to whole milliseconds; a mean of 0 comes from `Time per request`.

ab counts a failed handshake as a complete request and exits with 0; version 2.4.72 does so for a
refused connection too. Such a log is refused, as is one without the table of times (`-d`, or a
single request). Failed requests and error replies bring a `warning`.
"""

import re
from collections.abc import Iterator

from parsers import laws, runs
from parsers.text import lines as lines_of
from parsers.values import COUNT, NUMBER, ParseError, Value, join_runs, scaled

_START = re.compile(r"This is ApacheBench")
_RESULT = re.compile(r"^Server Hostname:")
# ab counts a failed handshake as a complete request, and exits with 0.
_FAILED = re.compile(r"SSL handshake failed|apr_\w+.*: .* \(\d+\)$|^ab: |^Test aborted")
_FIGURES = (
    ("requests", rf"Complete requests: ({COUNT})", "count"),
    ("failed", rf"Failed requests: ({COUNT})", "count"),
    ("connections", rf"Concurrency Level: ({COUNT})", "count"),
    ("duration", rf"Time taken for tests: ({NUMBER}) seconds", "s"),
    ("bytes", rf"Total transferred: ({COUNT}) bytes", "B"),
    ("body_bytes", rf"HTML transferred: ({COUNT}) bytes", "B"),
    ("request_rate", rf"Requests per second: ({NUMBER}) \[#/sec\] \(mean\)", "req/s"),
)
_ROUNDING_S = 0.0005
_TIME_PER_REQUEST = rf"Time per request: ({NUMBER}) \[ms\] \(mean\)"
_MILLISECONDS = (
    ("latency_mean", rf"Total: {COUNT} ({COUNT}) {NUMBER} {COUNT} {COUNT}"),
    *((f"latency_p{share}", rf"{share}% ({COUNT})") for share in (50, 95, 99)),
    ("latency_max", rf"100% ({COUNT}) \(longest request\)"),
)


def parse(text: str) -> list[Value]:
    lines = lines_of(text)
    runs.refuse_on(lines, _FAILED, "ab failed")
    return join_runs([_run(run) for run in runs.split(lines, _START, _RESULT, "ab")])


def _run(lines: runs.Lines) -> list[Value]:
    values = []
    for metric, pattern, unit in _FIGURES:
        line, found = runs.need(lines, pattern, f"the line '{pattern.partition(':')[0]}'")
        value = int(found[1]) if unit in ("count", "B") else scaled(found[1])
        if metric == "bytes" and not value:
            raise ParseError("no reply was received, whatever ab counted as complete", line)
        values.append(Value(metric, value, unit, line))

    line, errors = values[0].line, 0
    if printed := [each for each in lines if each[1].startswith("Non-2xx")]:
        line, found = runs.need(printed, rf"Non-2xx responses: ({COUNT})", "the line 'Non-2xx'")
        errors = int(found[1])
    values.append(Value("error_replies", errors, "count", line))

    for metric, pattern in _MILLISECONDS:
        line, found = runs.need(lines, pattern, "the table of times")
        if metric == "latency_mean" and not int(found[1]):
            line, found = runs.need(lines, _TIME_PER_REQUEST, "the line 'Time per request'")
        values.append(Value(metric, scaled(found[1], "1e-3"), "s", line))
    values = laws.measured(values)
    return laws.upheld(values, _objections(lines, laws.numbers(values)))


def _objections(lines: runs.Lines, found: laws.Numbers) -> Iterator[laws.Objection]:
    # It shows its progress in one of two ways, and says so when it comes to the end.
    for going, ended in (
        (r"Completed \d+ requests", r"Finished \d+ requests"),
        (r".*\(be patient\)\.\.\..*", r".*\.\.done"),
    ):
        if runs.find(lines, going) and not runs.find(lines, ended):
            yield ("duration", "request"), "ab was interrupted before its last request"
    yield from laws.rate_of(found, "request_rate", found["requests"], _ROUNDING_S)
    yield from laws.ordered(found, "latency_", 2 * _ROUNDING_S)
    run_s = found.get("duration", 0) + 2 * _ROUNDING_S
    yield from laws.within_run(
        found, "latency_max", run_s, ("duration", "request_rate", "latency_")
    )
    yield from laws.in_flight(found, int(found["connections"]), _ROUNDING_S)


def percentiles(text: str) -> list[float]:
    """The request times in seconds at 0% to 100%. The report rounds them to milliseconds."""
    rows = [re.fullmatch(r"(\d{1,3}),(\d{1,12}\.\d{3})", line) for _, line in lines_of(text)]
    found = [row for row in rows if row]
    if [int(row[1]) for row in found] != list(range(101)):
        raise ParseError("ab's percentiles are not those from 0 to 100")
    return [scaled(row[2], "1e-3") for row in found]
