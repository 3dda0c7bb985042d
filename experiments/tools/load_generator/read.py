"""Reads a load generator's report, and checks that the generator kept its pace."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from experiments.reading import failed
from experiments.tools import merging
from parsers import ParseError
from store.records import Row, Step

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

#: The numbers of a report that do not add up over the clients. The largest stands for all.
_LARGEST = ("last_reply_s", "last_send_s", "busy", "timeout_s")


def parse(output: str) -> Report:
    """Return the report that a generator printed."""
    try:
        return dict(json.loads(output))
    except (ValueError, TypeError):
        raise ParseError("the generator printed no result") from None


def reports(steps: Mapping[str, Step], name: str) -> list[Report]:
    """Return the report of each client that sent a part of the load `name`."""
    return [parse(step.stdout) for step in merging.steps(steps, name)]


def merge(parts: Sequence[Report]) -> Report:
    """Return the report of a whole load from those of its clients.

    Counts and rates add up, and percentiles come from the merged histograms. Text is the first's.
    """
    if len(parts) == 1:
        return parts[0]
    merged: dict[str, Any] = {}
    for name, first in parts[0].items():
        values = [part[name] for part in parts if name in part]
        if name in parts[0].get("histograms", ()):
            merged[name] = _merge_times(parts, name)
        elif name in _LARGEST:
            merged[name] = max(values)
        elif isinstance(first, int | float):
            merged[name] = sum(values)
        elif name != "histograms":
            merged[name] = merging.add_counts(values) if isinstance(first, dict) else first
    return merged


def _merge_times(parts: Sequence[Report], name: str) -> dict[str, float] | None:
    """Return the mean, the percentiles and the maximum of all clients' times of one kind."""
    timed = [(part[name], part["histograms"][name]) for part in parts if part.get(name)]
    if not timed:
        return None
    counts = merging.add_counts(histogram for _, histogram in timed)
    histogram = {float(time_s): count for time_s, count in counts.items()}
    total_s = sum(times_s["mean"] * sum(own.values()) for times_s, own in timed)
    longest_s = max(times_s["max"] for times_s, _ in timed)
    percentiles = {
        # Rounding may have put a time above the longest.
        key: min(merging.percentile(histogram, float(key[1:])), longest_s)
        for key in timed[0][0]
        if key.startswith("p")
    }
    return {"mean": total_s / sum(histogram.values()), **percentiles, "max": longest_s}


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
    return failed(
        (
            suspect <= MAX_BURST_LOSS * sent,
            f"it sent bursts, which may explain {suspect} lost {noun}",
        )
    )


def fell_behind(problems: tuple[str, ...]) -> tuple[str, ...]:
    """Return the first of a generator's problems of pacing, as the reason for an invalid trial."""
    return (f"the generator fell behind: {problems[0]}",) if problems else ()
