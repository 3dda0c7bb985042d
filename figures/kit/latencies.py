"""What the figures of a load from wrk share."""

from collections.abc import Mapping

#: The kinds of latency that such a trial can have.
LATENCIES = {"measured": "the time of each request", "wrk-filled": "wrk's own statistics"}
#: More in flight than this many times the connections is no rounding.
_IMPOSSIBLE = 1.05


def inflated(means: Mapping[str, float], connections: float) -> str:
    """The mark of a mean latency that breaks Little's law."""
    if means.get("latency_mean", 0) * means.get("request_rate", 0) > _IMPOSSIBLE * connections:
        return "Too high by Little's law: wrk adds samples that never happened."
    return ""
