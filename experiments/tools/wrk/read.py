"""Reads what wrk reported, and checks its latencies against Little's law."""

import re
from dataclasses import dataclass

from experiments.reading import Reading, failed
from experiments.tools import merging
from parsers import ParseError, littles_law, wrk
from parsers.values import log_caveats
from store.caveat import Caveat
from store.records import Record, Row, Step

#: The label that says what `latency_*` are: the measured times, or wrk's own figures, with the
#: samples that it adds. Imported logs have only the second kind.
LABEL, MEASURED, FILLED = "latencies", "measured", "wrk-filled"
#: The metrics that are another quantity under each value of that label.
LATENCIES = ("latency_mean", "latency_p50", "latency_p99")

#: The parser's metrics whose doubts concern our rows. Time-outs make a trial invalid anyway.
_ROWS_BY_PARSER_METRIC = {"request_rate": "request_rate", "transfer_rate": "throughput"}


@dataclass(frozen=True)
class WrkReport:
    """What the client saw of one load."""

    replies: float
    duration_s: float
    received_bytes: float
    rows: tuple[Row, ...]
    problems: tuple[str, ...]
    warnings: tuple[Caveat, ...]
    #: `MEASURED` or `FILLED`.
    latency_kind: str
    #: Says so if the measured times cover too little of the connections' time. Whether that makes
    #: the trial invalid depends on the experiment.
    shortfall: tuple[str, ...]


def read(
    record: Record,
    timeout_s: float,
    connections: int,
    min_timed_share: float = littles_law.MIN_SHARE,
) -> WrkReport:
    """Return the report of the step `wrk`, over all clients that sent a part of the load.

    `min_timed_share` is how much of the connections' time the measured times should cover.
    """
    steps = merging.steps(record.steps, "wrk")
    by_client = [wrk.parse(step.stdout) for step in steps]
    values = [value for own in by_client for value in own]
    # Only the counts among these are used.
    totals = merging.add_counts({value.metric: value.value for value in own} for own in by_client)
    unrounded = [_figures(step.stderr, "unrounded", 6) for step in steps]
    durations_us, bytes_by_client, *_, longest_by_client_us = zip(*unrounded, strict=True)
    duration_us, longest_us = max(durations_us), max(longest_by_client_us)
    received_bytes, filled_us = sum(bytes_by_client), unrounded[0][2:5]
    duration_s, replies, timeouts = duration_us / 1e6, totals["requests"], totals["timeouts"]
    broken = sum(totals[f"{kind}_errors"] for kind in ("connect", "read", "write"))
    problems = failed(
        (not totals["error_replies"], f"{totals['error_replies']:g} replies were errors"),
        (not broken, f"{broken:g} connections broke"),
        (not timeouts, f"{timeouts:g} requests timed out, and wrk leaves them out of its latency"),
    )
    warnings = log_caveats(values, _ROWS_BY_PARSER_METRIC)
    rows = [
        Row("latency_max", longest_us / 1e6, "s"),
        Row("request_rate", replies / duration_s, "req/s"),
        Row("throughput", 8 * received_bytes / duration_s, "bit/s"),
        Row("timeouts", timeouts, "count"),
        Row("timeout_limit", timeout_s, "s"),
    ]

    kind = record.evidence[LABEL]
    shortfall: tuple[str, ...] = ()
    if kind == MEASURED:
        samples, *measured_us = _measured_times(steps)
        share = littles_law.timed_share(replies / duration_s, measured_us[0] / 1e6, connections)
        rows = [
            # wrk's own percentiles cannot be merged.
            *(_latency_rows(filled_us, prefix="wrk_filled_") if len(steps) == 1 else ()),
            *_latency_rows(measured_us),
            *rows,
            Row("timed_share", share, "ratio"),
        ]
        miscounted = f"wrk's histogram gives {samples:g} measured times for {replies:g} replies"
        problems += failed((samples + timeouts == replies, miscounted)) + littles_law.too_long(
            share
        )
        # Each connection's last request is cut off, and may have lasted as the longest did.
        shortfall = littles_law.too_short(share + longest_us / duration_us, min_timed_share)
    else:
        share = littles_law.timed_share(replies / duration_s, filled_us[0] / 1e6, connections)
        rows = [*_latency_rows(filled_us), *rows]
        warnings += littles_law.inflated(share, *LATENCIES)
    return WrkReport(
        replies, duration_s, received_bytes, tuple(rows), problems, warnings, kind, shortfall
    )


def review(record: Record) -> Reading:
    """Return an imported record's rows, with a caveat where wrk's figures break Little's law."""
    rows = record.source.rows if record.source else ()
    if LABEL in record.evidence:  # It is from a tool's own log, which its parser has checked.
        return Reading(rows)
    values = {row.metric: row.value for row in rows}
    connections, rate = record.factors.get("connections"), values.get("request_rate")
    warnings: tuple[Caveat, ...] = ()
    if connections and rate and "latency_mean" in values:
        share = littles_law.timed_share(rate, values["latency_mean"], float(connections))
        warnings = littles_law.inflated(share, *LATENCIES)
    is_from_wrk = values.keys() & {"request_rate", *LATENCIES}
    return Reading(rows, labels={LABEL: FILLED} if is_from_wrk else {}, warnings=warnings)


def request_time(connections: int, replies: float, duration_s: float) -> Row:
    """Return the mean time of a download, given that every connection is always busy."""
    return Row("request_time", connections * duration_s / replies, "s")


def _measured_times(steps: list[Step]) -> list[float]:
    """Return the count of the measured times, and their mean, median and 99th percentile in µs."""
    by_client = [_figures(step.stderr, "measured", 4) for step in steps]
    if len(steps) == 1:
        return by_client[0]
    histogram = merging.add_counts(_histogram(step) for step in steps)
    samples = sum(count for count, *_ in by_client)
    if sum(histogram.values()) != samples:
        raise ParseError("wrk did not print the whole of its histogram")
    mean_us = sum(count * own_mean_us for count, own_mean_us, *_ in by_client) / samples
    return [samples, mean_us, *(merging.percentile(histogram, rank) for rank in (50, 99))]


def _histogram(step: Step) -> dict[float, float]:
    bins = re.findall(r"^bin (\d+) (\d+)$", step.stderr, re.MULTILINE)
    return {float(time_us): float(count) for time_us, count in bins}


def _figures(text: str, name: str, count: int) -> list[float]:
    """Return the numbers of the line that report.lua prints under this name."""
    found = re.search(rf"^{name}((?: -?[\d.]+){{{count}}})$", text, re.MULTILINE)
    if not found:
        raise ParseError(f"wrk did not print its {name} figures")
    return [float(word) for word in found[1].split()]


def _latency_rows(times_us: list[float], prefix: str = "") -> list[Row]:
    return [Row(prefix + name, us / 1e6, "s") for name, us in zip(LATENCIES, times_us, strict=True)]
