"""Reads a load generator's report, and checks that the generator kept its pace."""

import json
from collections.abc import Mapping
from typing import Any

from experiments.reading import failed
from parsers import ParseError
from store.records import Row

#: The JSON object that a generator prints.
Report = Mapping[str, Any]

#: A reading's `limit` where the generator gave out before the device did.
LIMIT = "the load generator"
#: A process that used more of its core than this made requests wait.
MAX_BUSY = 0.9
#: How late requests may leave. A scheduler delays a few of them by some milliseconds; a generator
#: that cannot hold the rate delays most, and by ever more.
MAX_DELAY_S = {"p50": 0.002, "p99": 0.05}
#: The share of the requests whose loss may be due to the bursts in which a generator caught up.
MAX_BURST_LOSS = 0.01
#: The share of a latency that the generator's own delay may make up.
MAX_DELAY_SHARE = 0.25


def parse(output: str) -> Report:
    """Return the report that a generator printed."""
    try:
        return dict(json.loads(output))
    except (ValueError, TypeError):
        raise ParseError("the generator printed no result") from None


def load_duration_s(count: int, rate: float, last_reply_s: float) -> float:
    """Return how long an open loop lasted. That is count / rate even if its last requests are lost."""
    return max(count / rate, last_reply_s)


def latency_rows(report: Report) -> list[Row]:
    """Return a row for each statistic of the latency. A load without any reply has none."""
    latencies_s = report.get("latency_s") or {}
    return [Row(f"latency_{name}", time_s, "s") for name, time_s in latencies_s.items()]


def delay_problems(delays_s: Mapping[str, float], noun: str) -> tuple[str, ...]:
    """Check the percentiles of how late a generator sent. `noun` is what it sent, in the plural."""
    p50, p99 = delays_s["p50"], delays_s["p99"]
    return failed(
        (p50 <= MAX_DELAY_S["p50"], f"half its {noun} left {p50 * 1e3:.1f} ms late"),
        (p99 <= MAX_DELAY_S["p99"], f"1% of its {noun} left {p99 * 1e3:.0f} ms late"),
    )


def burst_problems(suspect: int, sent: int, noun: str) -> tuple[str, ...]:
    """Check how many of the losses may be due to a generator's catching up in bursts."""
    return failed((suspect <= MAX_BURST_LOSS * sent, f"its bursts may have lost {suspect} {noun}"))


def fell_behind(problems: tuple[str, ...]) -> tuple[str, ...]:
    """Return the first of a generator's problems of pacing, as the reason for an invalid trial."""
    return (f"the generator fell behind: {problems[0]}",) if problems else ()
