"""Little's law: in a closed loop, the rate times a request's mean time is the number in flight."""

from experiments.reading import Doubt, failed

CHECK = "littles-law"
#: No more can be in flight than the loop holds. This much over is rounding.
MOST = 1.05
#: Less than this, and the times leave something out. Requests that the end cuts off are some of it.
LEAST = 0.75

_SAID = "by Little's law, the request times account for {:.0%} of the connections' time, so they "


def share(rate: float, mean_s: float, held: float) -> float:
    """How much of the time of the `held` connections, or threads, the requests' times account for."""
    return rate * mean_s / held


def problems(
    share: float, *, least: float = LEAST, at_most: float | None = None
) -> tuple[str, ...]:
    """Where the mean is known only within bounds, `share` is the lower and `at_most` the upper.

    A loop that spends time outside the timed part has a lower `least`.
    """
    return too_long(share) + too_short(share if at_most is None else at_most, least)


def too_long(share: float) -> tuple[str, ...]:
    return failed((share <= MOST, _SAID.format(share) + "include waiting that never happened"))


def too_short(share: float, least: float = LEAST) -> tuple[str, ...]:
    words = _SAID.format(share) + "leave out the handshake or requests that never ended"
    return failed((share >= least, words))


def inflated(share: float, *metrics: str) -> tuple[Doubt, ...]:
    """For wrk's own figures, which cannot be corrected afterwards."""
    # No figure, so that a point's repetitions all say the same.
    said = (
        "This latency is too high: by Little's law, more requests would have been in flight than "
        "there were connections. wrk adds samples that never happened."
    )
    return (Doubt(CHECK, said, metrics),) if share > MOST else ()
