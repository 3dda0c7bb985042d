"""wrk 4 and wrk2, with or without --latency.

Metrics: `requests`, `duration`, `bytes`, `request_rate`, `transfer_rate`, `latency_mean`,
`latency_sd`, `latency_max`, `connect_errors`, `read_errors`, `write_errors`, `timeouts`,
`error_replies` and `error_ratio`. `--latency` adds `latency_p50`, `_p75`, `_p90` and `_p99`.

wrk leaves timed-out replies out of its latencies and counts error replies in its rates, so those
values get a `warning`. A run with no completed request, or with only time-outs, is refused.
"""

import re
from collections.abc import Iterator, Mapping

from parsers import laws, runs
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
_WRK2 = re.compile(
    r"Thread calibration|HdrHistogram|^Req/Sec ?-?nan|^#\[Mean|Initialised \d+ threads"
)
_TIMED = ("duration", "request_rate", "transfer_rate")
_FEW_ERRORS = 0.01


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
    values = [
        Value("requests", int(total[1]), "count", line),
        Value("duration", seconds(total[2]), "s", line),
        Value("bytes", size(total[3]), "B", line),
        Value("request_rate", scaled(rate[1]), "req/s", rate_line),
        Value("transfer_rate", size(transfer[1]), "B/s", last_line),
        *_latencies(lines),
        *errors,
        Value("error_ratio", errors[-1].value / int(total[1]), "ratio", errors[-1].line),
    ]
    values = laws.measured(values)
    return laws.upheld(values, _objections(lines, laws.numbers(values)))


def _objections(lines: runs.Lines, found: laws.Numbers) -> Iterator[laws.Objection]:
    duration_s = found.get("duration", 0)
    if asked := re.search(rf"Running ({COUNT})([smh]) test @", lines[0][1]):
        # It is rounded to whole minutes from 51 s on, and likewise to hours.
        whole, unit_s = int(asked[1]), int(_SECONDS[asked[2]])
        half = 0.5 * (unit_s > 1)
        yield from laws.lasted(
            duration_s,
            max(whole - half, min(whole, 0.85) if half else whole) * unit_s,
            (whole + half) * unit_s,
            _TIMED,
        )
    yield from laws.rate_of(found, "request_rate", found["requests"])
    yield from laws.rate_of(found, "transfer_rate", found["bytes"])
    yield from laws.ordered(found, "latency_")
    yield from laws.within_run(found, "latency_max", duration_s, (*_TIMED, "latency_"))
    # wrk2 counts from when a request was due, so its requests may wait in any number.
    paced = any(_WRK2.search(text) for _, text in lines)
    if not paced and (load := runs.find(lines, rf"{COUNT} threads and ({COUNT}) connections")):
        yield from laws.in_flight(found, int(load[1][1]))
    if found["read_errors"] + found["write_errors"] > _FEW_ERRORS * found["requests"]:
        yield _TIMED[1:], "connections broke, and their requests are not counted"


def _latencies(lines: runs.Lines) -> list[Value]:
    # The columns touch when a figure fills its width.
    row = rf"Latency ?({_TIME}) ?({_TIME}) ?({_TIME}) ?\S+%"
    if runs.find(lines, r"Latency ?-?nan.*"):  # wrk2, where the test ended in its calibration.
        return []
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
