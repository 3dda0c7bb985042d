"""wrk 4 and wrk2, with or without --latency.

Metrics: `requests`, `duration`, `bytes`, `request_rate`, `transfer_rate`, `latency_mean`,
`latency_sd`, `latency_max`, `connect_errors`, `read_errors`, `write_errors`, `timeouts`,
`error_replies` and `error_ratio`. `--latency` adds `latency_p50`, `_p75`, `_p90` and `_p99`.

Conditions: `generator` (`wrk` or `wrk2`), `scheme`, `page`, `threads`, `connections` and `page_size`,
which follows from the bytes read. A command that the log echoes adds `keep_alive`, `script` and
wrk2's `target_rate`.

wrk leaves timed-out replies out of its latencies and counts error replies in its rates, so those
values get a caveat. A run with no completed request, or with only time-outs, is refused.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping

from parsers import checks, logs, prefixes
from parsers.values import (
    COUNT,
    NUMBER,
    Condition,
    ParseError,
    Range,
    Value,
    join_runs,
    scaled,
    with_conditions,
)
from store.caveat import Caveat

# wrk's `m` is minutes, and its `KB` is 1024.
_SECONDS = {"us": "1e-6", "ms": "1e-3", "s": "1", "m": "60", "h": "3600"}
_BYTES = {f"{prefix}B": str(1024**power) for power, prefix in enumerate(["", *"KMGTP"])}
_TIME = rf"{NUMBER}(?:us|ms|s|m|h)"
_SIZE = rf"{NUMBER}[KMGTP]?B"

_START = re.compile(r"Running \S+ test @")
_RESULT = re.compile(r"^Thread Stats")
_FAILED = re.compile(r"^(?:unable to (?:connect|resolve|create)|invalid URL|Usage: wrk|PANIC:)")
_WRK2 = re.compile(
    r"Thread calibration|HdrHistogram|^Req/Sec ?-?nan|^#\[Mean|Initialised \d+ threads"
)
#: The lines that wrk prints only if they are not zero: a label, the whole line, and its metrics.
_ERROR_LINES = (
    (
        "Socket errors",
        rf"Socket errors: connect ({COUNT}), read ({COUNT}), write ({COUNT}), timeout ({COUNT})",
        ("connect_errors", "read_errors", "write_errors", "timeouts"),
    ),
    ("Non-2xx", rf"Non-2xx or 3xx responses: ({COUNT})", ("error_replies",)),
)
_RATES = ("request_rate", "transfer_rate")
#: The share of requests that may end in a broken connection without a caveat.
_MAX_BROKEN = 0.01
_URL = r".*Running \S+ test @ (?P<scheme>\w+)://[^/\s]*(?P<page>[^?#\s]*).*"
_COMMAND = re.compile(r"(?:^|[ /])wrk2? (?=.*://)-")
_LOAD = rf"({COUNT}) threads and ({COUNT}) connections"
#: The bytes that a reply's headers usually add to its page, and the most that they are taken to add.
_USUAL_HEADERS_B, _MAX_HEADERS_B = 240, 1000


def parse(text: str) -> list[Value]:
    """Return the values of each run of wrk in the log."""
    lines = logs.numbered_lines(prefixes.stripped(text))
    logs.refuse_on(lines, _FAILED, "wrk failed")
    commands = [(0, ""), *((number, line) for number, line in lines if _COMMAND.search(line))]
    runs = []
    for run in logs.split_runs(lines, _START, _RESULT, "wrk"):
        # A command holds until the next one, as in a shell's loop.
        _, command = commands[bisect(commands, run[0]) - 1]
        runs.append(with_conditions(_parse_run(run), _commanded(command, run[0][0])))
    return join_runs(runs)


def seconds(text: str) -> float:
    """Convert a time as wrk prints it, such as `1.57ms`, to seconds."""
    return _convert(text, _SECONDS, "time")


def size(text: str) -> float:
    """Convert a size as wrk prints it, such as `1.67MB`, to bytes."""
    return _convert(text, _BYTES, "size")


def _convert(text: str, factors: Mapping[str, str], kind: str) -> float:
    match = re.fullmatch(rf"({NUMBER}) ?([A-Za-z]*)", text.strip())
    if not match or match[2] not in factors:
        units = ", ".join(factors)
        raise ParseError(f"{text[:40]!r} is not a {kind} as wrk prints it (units: {units})")
    return scaled(match[1], factors[match[2]])


def _parse_run(lines: logs.Lines) -> list[Value]:
    totals_pattern = rf"({COUNT}) requests in ({_TIME}), ({_SIZE}) read"
    line, totals = logs.require(lines, totals_pattern, "the count of requests")
    rate_line, rate = logs.require(lines, rf"Requests/sec: ?({NUMBER})", "Requests/sec")
    last_line, transfer = logs.require(lines, rf"Transfer/sec: ?({_SIZE})", "Transfer/sec")
    for number, text in lines:
        if number > last_line and text.startswith(("Requests/sec:", "Transfer/sec:")):
            raise logs.cut_off("the start of a later run", number)
    # What follows is a script's own report, or the shell.
    report = [(number, text) for number, text in lines if number <= last_line]
    # A count of errors that is not recognised must not pass for none.
    labels = tuple(label for label, _, _ in _ERROR_LINES)
    for number, text in lines:
        if (
            line < number < rate_line
            and re.search(r": ?\w* ?\d", text)
            and not text.startswith(labels)
        ):
            raise ParseError(f"{text[:60]!r} is no line that wrk prints among its totals", number)
    requests, errors = int(totals[1]), _errors(report, line)
    if not requests:
        counts = ", ".join(f"{error.metric} {error.value}" for error in errors if error.value)
        raise ParseError(f"no request was completed ({counts or 'no error reported'})", line)
    error_replies = errors[-1]
    values = [
        Value("requests", requests, "count", line),
        Value("duration", seconds(totals[2]), "s", line),
        Value("bytes", size(totals[3]), "B", line),
        Value("request_rate", scaled(rate[1]), "req/s", rate_line),
        Value("transfer_rate", size(transfer[1]), "B/s", last_line),
        *_latencies(report),
        *errors,
        Value("error_ratio", error_replies.value / requests, "ratio", error_replies.line),
    ]
    values = checks.without_zero_times(values)
    values = checks.checked(values, lambda numbers: _caveats(numbers, report))
    numbers = {value.metric: value.value for value in values}
    return with_conditions(values, _conditions(numbers, report))


def _commanded(command: str, line: int) -> dict[str, Condition]:
    """Return the conditions that only the command shows, for the run that begins at `line`."""
    if not command:
        return {}
    closes = re.search(r"(?i)Connection: ?close", command)
    conditions: dict[str, Condition] = {"keep_alive": "no" if closes else "yes"}
    for name, option in (("target_rate", "-R|--rate"), ("script", "-s|--script")):
        given = re.search(rf" (?:{option})[ =]?(\S+)", command)
        conditions[name] = given[1].rpartition("/")[2] if given else "none"
        if given and "$" in given[1]:  # A shell's variable may have had another value in each run.
            conditions[name] = f"unknown (line {line})"
    return conditions


def _is_wrk2(lines: logs.Lines) -> bool:
    return any(_WRK2.search(text) for _, text in lines)


def _conditions(numbers: checks.Numbers, lines: logs.Lines) -> dict[str, Condition]:
    conditions: dict[str, Condition] = {"generator": "wrk2" if _is_wrk2(lines) else "wrk"}
    if url := logs.find(lines, _URL):
        conditions |= {"scheme": url[1]["scheme"].lower(), "page": url[1]["page"] or "/"}
    if load := logs.find(lines, _LOAD):
        threads, connections = map(int, load[1].groups())
        conditions |= {"threads": threads, "connections": connections}
        if not numbers["error_replies"]:
            # The bytes include each reply that was cut off, by the end or by a broken connection.
            begun = numbers["requests"] + connections + numbers["read_errors"] + numbers["timeouts"]
            reply_b = numbers["bytes"] / numbers["requests"]
            conditions["page_size"] = Range(
                low=0.98 * numbers["bytes"] / begun - _MAX_HEADERS_B,
                high=1.02 * reply_b,
                likely=max(reply_b - _USUAL_HEADERS_B, 0),
            )
    return conditions


def _latencies(lines: logs.Lines) -> list[Value]:
    if logs.find(lines, r"Latency ?-?nan.*"):  # wrk2, where the test ended in its calibration.
        return []
    # The columns touch when a figure fills its width.
    pattern = rf"Latency ?({_TIME}) ?({_TIME}) ?({_TIME}) ?\S+%"
    line, row = logs.require(lines, pattern, "the Latency row")
    if not seconds(row[3]):
        raise ParseError("no latency was recorded: every reply timed out; raise --timeout", line)
    times = zip(("latency_mean", "latency_sd", "latency_max"), row.groups(), strict=True)
    values = {metric: Value(metric, seconds(time), "s", line) for metric, time in times}
    for number, text in lines:
        if percentile := re.fullmatch(rf"({NUMBER})% ({_TIME})", text):
            metric = f"latency_p{scaled(percentile[1]):g}"
            # wrk2 can print a second, uncorrected distribution below the one that counts.
            values.setdefault(metric, Value(metric, seconds(percentile[2]), "s", number))
    return list(values.values())


def _errors(lines: logs.Lines, totals_line: int) -> list[Value]:
    values = []
    for label, pattern, metrics in _ERROR_LINES:
        line, counts = totals_line, [0] * len(metrics)
        if printed := [(number, text) for number, text in lines if label in text]:
            line, match = logs.require(printed, pattern, f"the line '{label}'")
            counts = [int(group) for group in match.groups()]
        for metric, count in zip(metrics, counts, strict=True):
            values.append(Value(metric, count, "count", line))
    return values


def _caveats(numbers: checks.Numbers, lines: logs.Lines) -> Iterator[Caveat]:
    duration_s = numbers.get("duration", 0)
    if asked := re.search(rf"Running ({COUNT})([smh]) test @", lines[0][1]):
        min_s, max_s = _asked_range_s(int(asked[1]), asked[2])
        yield from checks.duration(duration_s, min_s, max_s, ("duration", *_RATES))
    yield from checks.rate(numbers, "request_rate", numbers["requests"])
    yield from checks.rate(numbers, "transfer_rate", numbers["bytes"])
    yield from checks.order(numbers, "latency_")
    timed = checks.metrics_with(numbers, "duration", *_RATES, "latency_")
    yield from checks.within_run(numbers, "latency_max", duration_s, timed)
    # wrk2 counts from when a request was due, so its requests may wait in any number.
    if not _is_wrk2(lines) and (load := logs.find(lines, _LOAD)):
        yield from checks.in_flight(numbers, int(load[1][2]))
    if numbers["read_errors"] + numbers["write_errors"] > _MAX_BROKEN * numbers["requests"]:
        yield checks.caveat("connections broke, and their requests are not counted", *_RATES)
    yield from checks.failures(numbers)


def _asked_range_s(printed: int, unit: str) -> tuple[float, float]:
    """Return the bounds of the duration asked for.

    wrk prints it in whole minutes from 51 s on (0.85 of a minute), and likewise in hours.
    """
    if unit == "s":
        return printed, printed
    unit_s = int(_SECONDS[unit])
    return max(printed - 0.5, min(printed, 0.85)) * unit_s, (printed + 0.5) * unit_s
