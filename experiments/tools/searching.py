"""What a search for a capacity can tell from a trial. The engine and the analysis both go by it."""

from collections.abc import Iterable

from store.records import Row

#: The resolution of a host's CPU time in /proc.
CLOCK_TICK_S = 0.01
#: The metrics that say what was served, since many generators slow down and lose nothing. The
#: first that a trial has is used.
SERVED_METRICS = ("throughput_ratio", "served_rate", "throughput")
#: Why a search cannot do without them, and what to do.
NEEDS_SERVED_RATE = (
    "a search needs the metric served_rate, since a tool may send less than it was asked to. Add "
    "the rate that the tool says it achieved under that name, in the unit of the searched load"
)
#: Below this share of the offered load, a step has served clearly less.
MIN_SERVED_SHARE = 0.95


def served_share(rows: Iterable[Row], offered: float, unit: str) -> float | None:
    """Return the served share of a load that was `offered` in `unit`, or None if no row tells."""
    by_metric = {row.metric: row for row in rows}
    row = next((by_metric[name] for name in SERVED_METRICS if name in by_metric), None)
    if row is None:
        return None
    if row.metric == "throughput_ratio":
        return row.value
    return row.value / offered * (8 if (row.unit, unit) == ("B/s", "bit/s") else 1)
