"""What the client saw in the step that `wrk.load` records."""

import re
from dataclasses import dataclass

from experiments.reading import Doubt, Reading, failed
from experiments.tools import little, logs
from parsers import ParseError, wrk
from store.records import Record, Row

#: The label that says what `latency_*` are: the measured times, or wrk's own figures, with the
#: samples that it adds. Imported logs have only the second kind.
LABEL, MEASURED, FILLED = "latencies", "measured", "wrk-filled"
#: The metrics that are not the same quantity under those two.
BY_KIND = ("latency_mean", "latency_p50", "latency_p99")

#: The parser's metrics whose doubts concern our rows. Time-outs make a trial invalid anyway.
_FROM_LOG = {"request_rate": "request_rate", "transfer_rate": "throughput"}


@dataclass(frozen=True)
class Fetched:
    replies: float
    duration_s: float
    received_bytes: float
    rows: tuple[Row, ...]
    problems: tuple[str, ...]
    warnings: tuple[Doubt, ...] = ()
    #: `MEASURED` or `FILLED`.
    kind: str = FILLED
    #: Where the measured times fall short of Little's law, the words for it.
    untimed: tuple[str, ...] = ()


def read(
    record: Record, timeout_s: float, connections: int = 0, least: float = little.LEAST
) -> Fetched:
    """Given `connections`, Little's law is checked. `least` is as for `little.problems`."""
    step = record.steps["wrk"]
    values = wrk.parse(step.stdout)
    said = {value.metric: value.value for value in values}
    duration_us, received, *filled_us, longest_us = _line(step.stderr, "unrounded", 6)
    duration_s, replies = duration_us / 1e6, said["requests"]
    broken = sum(said[f"{kind}_errors"] for kind in ("connect", "read", "write"))
    problems = failed(
        (not said["error_replies"], f"{said['error_replies']:g} replies were errors"),
        (not broken, f"{broken:g} connections broke"),
        (
            not said["timeouts"],
            f"{said['timeouts']:g} requests timed out, and wrk leaves them out of its latency",
        ),
    )
    kind, times_us, rows = record.evidence[LABEL], filled_us, []
    if kind == MEASURED:
        samples, *times_us = _line(step.stderr, "measured", 4)
        rows += _times("wrk_filled_", filled_us)
        words = f"wrk's histogram gives {samples:g} measured times for {replies:g} replies"
        problems += failed((samples + said["timeouts"] == replies, words))
    rows += [
        *_times("", times_us),
        Row("latency_max", longest_us / 1e6, "s"),
        Row("request_rate", replies / duration_s, "req/s"),
        Row("throughput", 8 * received / duration_s, "bit/s"),
        Row("timeouts", said["timeouts"], "count"),
        Row("timeout_limit", timeout_s, "s"),
    ]
    warnings = logs.doubts(values, _FROM_LOG)
    untimed: tuple[str, ...] = ()
    if connections:
        share = little.share(replies / duration_s, times_us[0] / 1e6, connections)
        if kind == MEASURED:
            rows.append(Row("timed_share", share, "ratio"))
            problems += little.too_long(share)
            # Each connection's last request is cut off, and may have lasted as the longest did.
            untimed = little.too_short(share + longest_us / duration_us, least)
        else:
            warnings += little.inflated(share, *BY_KIND)
    return Fetched(replies, duration_s, received, tuple(rows), problems, warnings, kind, untimed)


def reviewed(record: Record) -> Reading:
    """An imported record's rows, marked where they break Little's law."""
    rows = record.source.rows if record.source else ()
    said = {row.metric: row.value for row in rows}
    connections, rate = record.factors.get("connections"), said.get("request_rate")
    warnings: tuple[Doubt, ...] = ()
    if connections and rate and "latency_mean" in said:
        share = little.share(rate, said["latency_mean"], float(connections))
        warnings = little.inflated(share, *BY_KIND)
    by_wrk = said.keys() & {"request_rate", *BY_KIND}
    return Reading(rows, labels={LABEL: FILLED} if by_wrk else {}, warnings=warnings)


def request_time(connections: int, replies: float, duration_s: float) -> Row:
    """The mean time of a download by Little's law, since every connection is always busy."""
    return Row("request_time", connections * duration_s / replies, "s")


def _line(text: str, name: str, count: int) -> list[float]:
    found = re.search(rf"^{name}((?: -?[\d.]+){{{count}}})$", text, re.MULTILINE)
    if not found:
        raise ParseError(f"wrk did not print its {name} figures")
    return [float(word) for word in found[1].split()]


def _times(prefix: str, times_us: list[float]) -> list[Row]:
    return [Row(prefix + name, us / 1e6, "s") for name, us in zip(BY_KIND, times_us, strict=True)]
