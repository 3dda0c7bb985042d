"""What the client saw in the step that `wrk.load` records."""

import re
from dataclasses import dataclass

from experiments.reading import failed, metrics
from parsers import ParseError, wrk
from store.records import Record, Row

_LATENCIES = ("latency_mean", "latency_p50", "latency_p99", "latency_max")


@dataclass(frozen=True)
class Fetched:
    replies: float
    duration_s: float
    received_bytes: float
    rows: tuple[Row, ...]
    problems: tuple[str, ...]


def read(record: Record, timeout_s: float) -> Fetched:
    step = record.steps["wrk"]
    said = metrics(wrk.parse, step.stdout)
    exact = re.search(r"^unrounded((?: [\d.]+){6})$", step.stderr, re.MULTILINE)
    if not exact:
        raise ParseError("wrk did not print its unrounded figures")
    duration_us, received, *latencies_us = map(float, exact[1].split())
    duration_s, replies = duration_us / 1e6, said["requests"]
    broken = sum(said[f"{kind}_errors"] for kind in ("connect", "read", "write"))
    rows = (
        *(Row(name, us / 1e6, "s") for name, us in zip(_LATENCIES, latencies_us, strict=True)),
        Row("request_rate", replies / duration_s, "req/s"),
        Row("throughput", 8 * received / duration_s, "bit/s"),
        Row("timeouts", said["timeouts"], "count"),
        Row("timeout_limit", timeout_s, "s"),
    )
    problems = failed(
        (not said["error_replies"], f"{said['error_replies']:g} replies were errors"),
        (not broken, f"{broken:g} connections broke"),
        (
            not said["timeouts"],
            f"{said['timeouts']:g} requests timed out, and wrk leaves them out of its latency",
        ),
    )
    return Fetched(replies, duration_s, received, rows, problems)


def request_time(connections: int, replies: float, duration_s: float) -> Row:
    """The mean time of a download by Little's law, since every connection is always busy."""
    return Row("request_time", connections * duration_s / replies, "s")
