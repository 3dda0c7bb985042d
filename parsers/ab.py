"""ApacheBench: its report, and the file of percentiles that -e writes.

Metrics: `requests`, `failed`, `error_replies`, `connections`, `duration`, `bytes`, `body_bytes`,
`request_rate`, `latency_mean`, `latency_p50`, `_p95`, `_p99` and `latency_max`. The times include
the handshake, and ab rounds them to whole milliseconds; a mean of 0 comes from `Time per request`.

Conditions: `scheme`, `tls`, `suite`, `key_bits`, `key_share`, `page`, `page_size`, `keep_alive` and
`request_body`.

ab counts a failed handshake as a complete request and exits with 0; version 2.4.72 does so for a
refused connection too. Such a log is refused, as is one without the table of times (`-d`, or a
single request). Failed requests and error replies put a caveat on the rate.
"""

import re
from collections.abc import Iterator

from parsers import checks, logs, prefixes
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
from store.caveat import Caveat

_START = re.compile(r"This is ApacheBench")
_RESULT = re.compile(r"^Server Hostname:")
_FAILED = re.compile(r"SSL handshake failed|apr_\w+.*: .* \(\d+\)$|^ab: |^Test aborted")
#: Each total's metric, its label in the report, the rest of its line, and its unit.
_TOTALS = (
    ("requests", "Complete requests", f"({COUNT})", "count"),
    ("failed", "Failed requests", f"({COUNT})", "count"),
    ("connections", "Concurrency Level", f"({COUNT})", "count"),
    ("duration", "Time taken for tests", f"({NUMBER}) seconds", "s"),
    ("bytes", "Total transferred", f"({COUNT}) bytes", "B"),
    ("body_bytes", "HTML transferred", f"({COUNT}) bytes", "B"),
    ("request_rate", "Requests per second", rf"({NUMBER}) \[#/sec\] \(mean\)", "req/s"),
)
_TIME_PER_REQUEST = rf"Time per request: ({NUMBER}) \[ms\] \(mean\)"
_LATENCIES_MS = {
    "latency_mean": rf"Total: {COUNT} ({COUNT}) {NUMBER} {COUNT} {COUNT}",
    "latency_p50": rf"50% ({COUNT})",
    "latency_p95": rf"95% ({COUNT})",
    "latency_p99": rf"99% ({COUNT})",
    "latency_max": rf"100% ({COUNT}) \(longest request\)",
}
#: ab shows its progress in one of two ways, and says so when it comes to the end.
_PROGRESS_AND_END = (
    (r"Completed \d+ requests", r"Finished \d+ requests"),
    (r".*\(be patient\)\.\.\..*", r".*\.\.done"),
)
_ROUNDING_S = 0.0005
_CONDITIONS = (
    r"SSL/TLS Protocol: (?:TLSv)?(?P<tls>[^,]+),(?P<suite>[^,]+),(?P<key_bits>\d{1,9}),.*",
    r"Server Temp Key: (?P<key_share>.+)",
    r"Document Path: (?P<page>[^?#]*).*",
    r"Document Length: (?P<page_size>\d{1,12}) bytes",
)


def parse(text: str) -> list[Value]:
    """Return the values of each run of ab in the log."""
    lines = logs.numbered_lines(prefixes.stripped(text))
    logs.refuse_on(lines, _FAILED, "ab failed")
    return join_runs([_parse_run(run) for run in logs.split_runs(lines, _START, _RESULT, "ab")])


def percentiles(text: str) -> list[float]:
    """Return the request times in seconds at 0% to 100%, from the unrounded file of -e."""
    rows = [
        row
        for _, line in logs.numbered_lines(text)
        if (row := re.fullmatch(r"(\d{1,3}),(\d{1,12}\.\d{3})", line))
    ]
    if [int(row[1]) for row in rows] != list(range(101)):
        raise ParseError("ab's percentiles are not those from 0 to 100")
    return [scaled(row[2], "1e-3") for row in rows]


def _parse_run(lines: logs.Lines) -> list[Value]:
    values = []
    for metric, label, pattern, unit in _TOTALS:
        line, match = logs.require(lines, f"{label}: {pattern}", f"the line '{label}'")
        value = int(match[1]) if unit in ("count", "B") else scaled(match[1])
        if metric == "bytes" and not value:
            raise ParseError("no reply was received, whatever ab counted as complete", line)
        values.append(Value(metric, value, unit, line))

    line, errors = values[0].line, 0
    if printed := [(number, text) for number, text in lines if text.startswith("Non-2xx")]:
        line, match = logs.require(printed, rf"Non-2xx responses: ({COUNT})", "the line 'Non-2xx'")
        errors = int(match[1])
    values.append(Value("error_replies", errors, "count", line))

    for metric, pattern in _LATENCIES_MS.items():
        line, match = logs.require(lines, pattern, "the table of times")
        if metric == "latency_mean" and not int(match[1]):
            line, match = logs.require(lines, _TIME_PER_REQUEST, "the line 'Time per request'")
        values.append(Value(metric, scaled(match[1], "1e-3"), "s", line))
    values = checks.without_zero_times(values)
    values = checks.checked(values, lambda numbers: _caveats(numbers, lines))
    return with_conditions(values, _conditions(lines))


def _conditions(lines: logs.Lines) -> dict[str, Condition]:
    conditions: dict[str, Condition] = {
        "generator": "ab",
        "scheme": "https" if logs.find(lines, "SSL/TLS Protocol:.*") else "http",
        "keep_alive": "yes" if logs.find(lines, r"Keep-Alive requests: [1-9]\d*") else "no",
        "request_body": "yes" if logs.find(lines, "Total body sent:.*") else "no",
    }
    for pattern in _CONDITIONS:
        if found := logs.find(lines, pattern):
            for name, text in found[1].groupdict().items():
                conditions[name] = int(text) if name in ("key_bits", "page_size") else text
    if conditions.get("tls") == "1":
        conditions["tls"] = "1.0"
    return conditions


def _caveats(numbers: checks.Numbers, lines: logs.Lines) -> Iterator[Caveat]:
    for progress, end in _PROGRESS_AND_END:
        if logs.find(lines, progress) and not logs.find(lines, end):
            reason = "ab was interrupted before its last request"
            yield checks.caveat(reason, "duration", "requests", "request_rate")
    yield from checks.rate(numbers, "request_rate", numbers["requests"], _ROUNDING_S)
    yield from checks.order(numbers, "latency_", 2 * _ROUNDING_S)
    run_s = numbers.get("duration", 0) + 2 * _ROUNDING_S
    timed = checks.metrics_with(numbers, "duration", "request_rate", "latency_")
    yield from checks.within_run(numbers, "latency_max", run_s, timed)
    yield from checks.in_flight(numbers, int(numbers["connections"]), _ROUNDING_S)
    yield from checks.failures(numbers)
