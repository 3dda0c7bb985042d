"""Little's law: in a closed loop, the rate times a request's mean time is the number in flight.

Every check of it, on a printed log, a measured trial or an imported one, goes by `timed_share` and
the bounds here.
"""

from store.caveat import Caveat

CHECK = "littles-law"
#: No more requests can be in flight than the loop holds. This much over is rounding.
MAX_SHARE = 1.05
#: Below this, the times leave something out. Requests that the end cuts off are some of it.
MIN_SHARE = 0.75

_ACCOUNT = "by Little's law, the request times account for {:.0%} of the connections' time"


def timed_share(rate: float, mean_s: float, connections: float) -> float:
    """Return the share of the connections' time that the requests' times account for."""
    return rate * mean_s / connections


def problems(
    share: float, *, least: float = MIN_SHARE, at_most: float | None = None
) -> tuple[str, ...]:
    """Return the reasons for which a share makes a trial invalid.

    Where the mean is known only within bounds, `share` is the lower and `at_most` the upper. A loop
    that spends time outside the timed part has a lower `least`.
    """
    return too_long(share) + too_short(share if at_most is None else at_most, least)


def too_long(share: float) -> tuple[str, ...]:
    """Return a reason if the times add up to more than the connections had, or else none."""
    if share <= MAX_SHARE:
        return ()
    return (f"{_ACCOUNT.format(share)}, so they include waiting that never happened",)


def too_short(share: float, least: float = MIN_SHARE) -> tuple[str, ...]:
    """Return a reason if the times cover too little of the connections' time, or else none."""
    if share >= least:
        return ()
    return (
        f"{_ACCOUNT.format(share)}, so they leave out the handshake or requests that never ended",
    )


def inflated(share: float, *metrics: str) -> tuple[Caveat, ...]:
    """Return a caveat if wrk's own latencies, which cannot be corrected afterwards, are too long."""
    if not too_long(share):
        return ()
    # It has no figure, so that a point's repetitions all say the same.
    message = (
        "The latency that wrk reported cannot be right. By Little's law, it implies more requests "
        "in flight than there were connections. The likely cause is that wrk adds latencies for "
        "requests that a stall kept it from sending."
    )
    return (Caveat(CHECK, message, metrics),)
