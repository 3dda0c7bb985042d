"""wrk 4, with or without --latency."""

import re
from collections.abc import Mapping

from parsers import runs
from parsers.text import lines as lines_of
from parsers.values import COUNT, NUMBER, ParseError, Value, join_runs, scaled

# wrk's `m` is minutes, its `k` is 1000 and its `KB` is 1024.
_SECONDS = {"us": "1e-6", "ms": "1e-3", "s": "1", "m": "60", "h": "3600"}
_BYTES = {f"{prefix}B": str(1024**n) for n, prefix in enumerate(["", *"KMGTP"])}
_COUNTS = {prefix: str(1000**n) for n, prefix in enumerate(["", *"kMGTP"])}
_TIME = rf"{NUMBER}(?:us|ms|s|m|h)"
_SIZE = rf"{NUMBER}[KMGTP]?B"

_START = re.compile(r"Running \S+ test @")
_RESULT = re.compile(r"^Thread Stats")
_FAILED = re.compile(r"^(?:unable to (?:connect|resolve|create)|invalid URL|Usage: wrk|PANIC:)")
_SOCKET = rf"Socket errors: connect ({COUNT}), read ({COUNT}), write ({COUNT}), timeout ({COUNT})"
_SOCKET_METRICS = ("connect_errors", "read_errors", "write_errors", "timeouts")


def seconds(text: str) -> float:
    """`1.57ms` in seconds."""
    return _convert(text, _SECONDS, "time")


def size(text: str) -> float:
    """`1.67MB` in bytes."""
    return _convert(text, _BYTES, "size")


def count(text: str) -> float:
    """`1.41k` as a plain number."""
    return _convert(text, _COUNTS, "count")


def _convert(text: str, factors: Mapping[str, str], kind: str) -> float:
    found = re.fullmatch(rf"({NUMBER}) ?([A-Za-z]*)", text.strip())
    if not found or found[2] not in factors:
        units = ", ".join(filter(None, factors))
        raise ParseError(f"{text[:40]!r} is not a {kind} as wrk prints it (units: {units})")
    return scaled(found[1], factors[found[2]])


def parse(text: str) -> list[Value]:
    lines = lines_of(text)
    runs.refuse_on(lines, _FAILED, "wrk failed")
    return join_runs([_run(run) for run in runs.split(lines, _START, _RESULT, "wrk")])


def _run(lines: runs.Lines) -> list[Value]:
    totals = rf"({COUNT}) requests in ({_TIME}), ({_SIZE}) read"
    line, total = runs.need(lines, totals, "the count of requests")
    rate_line, rate = runs.need(lines, rf"Requests/sec: ?({NUMBER})", "Requests/sec")
    last_line, transfer = runs.need(lines, rf"Transfer/sec: ?({_SIZE})", "Transfer/sec")
    for number, text in lines:
        if number > last_line and text.startswith(("Requests/sec:", "Transfer/sec:")):
            raise runs.cut_off("the start of a later run", number)
    # What follows is a script's own report, or the shell.
    lines = [(number, text) for number, text in lines if number <= last_line]
    errors = _errors(lines, line)
    if not int(total[1]):
        counts = ", ".join(f"{error.metric} {error.value}" for error in errors if error.value)
        raise ParseError(f"no request was completed ({counts or 'no error reported'})", line)
    return [
        Value("requests", int(total[1]), "count", line),
        Value("duration", seconds(total[2]), "s", line),
        Value("bytes", size(total[3]), "B", line),
        Value("request_rate", scaled(rate[1]), "req/s", rate_line),
        Value("transfer_rate", size(transfer[1]), "B/s", last_line),
        *_latencies(lines),
        *errors,
        Value("error_ratio", errors[-1].value / int(total[1]), "ratio", errors[-1].line),
    ]


def _latencies(lines: runs.Lines) -> list[Value]:
    # The columns touch when a figure fills its width.
    row = rf"Latency ?({_TIME}) ?({_TIME}) ?({_TIME}) ?\S+%"
    line, found = runs.need(lines, row, "the Latency row")
    if not seconds(found[3]):
        raise ParseError("no latency was recorded: every reply timed out; raise --timeout", line)
    names = ("latency_mean", "latency_sd", "latency_max")
    times = zip(names, found.groups(), strict=True)
    values = {name: Value(name, seconds(time), "s", line) for name, time in times}
    for number, text in lines:
        if percentile := re.fullmatch(rf"({NUMBER})% ({_TIME})", text):
            name = f"latency_p{scaled(percentile[1]):g}"
            # wrk2 can print a second, uncorrected distribution below the one that counts.
            values.setdefault(name, Value(name, seconds(percentile[2]), "s", number))
    return list(values.values())


def _errors(lines: runs.Lines, totals_line: int) -> list[Value]:
    """wrk prints these lines only when they are not zero."""
    values = []
    replies = rf"Non-2xx or 3xx responses: ({COUNT})"
    for mark, pattern, names in (
        ("Socket errors", _SOCKET, _SOCKET_METRICS),
        ("Non-2xx", replies, ("error_replies",)),
    ):
        line, counts = totals_line, [0] * len(names)
        if printed := [(number, text) for number, text in lines if mark in text]:
            line, found = runs.need(printed, pattern, f"the line '{mark}'")
            counts = [int(group) for group in found.groups()]
        values += [Value(name, n, "count", line) for name, n in zip(names, counts, strict=True)]
    return values
