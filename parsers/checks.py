"""What must hold between the numbers of one run, whichever tool printed them.

A check yields a caveat for each thing that does not hold. The parsers check that:

- The run lasted from 0.9 times to 1.25 times (plus 2 s) what was asked, and was not interrupted:
  wrk, iperf3, ab.
- Rate times duration is the count, within 5%: wrk, iperf3, ab, radperf.
- Percentiles rise; the mean lies between least and greatest; no time is longer than the run: wrk,
  ab, ping, iperf3.
- Rate times mean latency is at most 1.05 times the connections (Little's law): wrk, ab.
- Loss agrees with the counts, the intervals and (within 4% of what was sent) the bytes; no counter
  is at its limit: ping, iperf3, radperf.
- No request failed, timed out or was duplicated, and every connection opened: wrk, ab, ping,
  radperf, radclient.
- The tool reports no failure and no fall-back to software, and divides by at least 0.8 of the time
  asked: openssl.
- One process does under 100 GB/s and 10 million public-key operations a second, and not millions of
  calls a second at every size: openssl.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from parsers import littles_law
from parsers.values import CHECK, Value
from store.caveat import Caveat

#: The numbers of one run, by metric.
Numbers = Mapping[str, float]

#: Tools print three digits, and stop their clocks a little apart.
_TOLERANCE = 0.05
#: A counter this close below a power of two has stuck there, or is a small negative number.
_NEAR_WRAP = 10_000
_RATES = ("request_rate", "transfer_rate")
#: For each count of failures: how the metrics begin that it spoils unless it is zero, and why.
_FAILURES = {
    "timeouts": (("latency_",), "latency is too low: it leaves out the replies that timed out"),
    "connect_errors": (_RATES, "some connections never opened, so the load is not the one stated"),
    "error_replies": (_RATES, "the rate includes error replies"),
    "failed": (("request_rate",), "the rate includes failed requests"),
    "rejected": (("request_rate", "accepted"), "the server rejected requests"),
    "lost": (("request_rate", "accepted"), "requests got no reply"),
    "duplicates": (("rtt_",), "the times include duplicate replies"),
}


def checked(values: Sequence[Value], check: Callable[[Numbers], Iterable[Caveat]]) -> list[Value]:
    """Return one run's values, each with the caveats of `check` that name its metric."""
    caveats = list(check({value.metric: value.value for value in values}))
    if not caveats:
        return list(values)
    return [
        replace(value, caveats=tuple(each for each in caveats if value.metric in each.metrics))
        for value in values
    ]


def caveat(reason: str, *metrics: str) -> Caveat:
    """Return a parser's caveat on these metrics. `reason` is a clause."""
    return Caveat(CHECK, reason, metrics)


def metrics_with(numbers: Numbers, *prefixes: str) -> list[str]:
    """Return the run's metrics that begin with one of the prefixes."""
    return [metric for metric in numbers if metric.startswith(prefixes)]


def without_zero_times(values: Sequence[Value]) -> list[Value]:
    """Drop each time of zero, which was rounded away or never measured. A spread may be zero."""
    return [
        value
        for value in values
        if value.value or value.unit != "s" or value.metric.endswith("_sd")
    ]


def has_wrapped(count: float) -> bool:
    """Tell whether a counter has run into, or over, its limit."""
    return any(0 <= 2**bits - count <= _NEAR_WRAP for bits in (31, 32)) or count >= 2**62


def overran(duration_s: float, expected_s: float) -> bool:
    """Tell whether something took so much longer than expected that a clock must have jumped."""
    return duration_s > 1.25 * expected_s + 2


def duration(
    duration_s: float, min_s: float, max_s: float, metrics: Sequence[str]
) -> Iterator[Caveat]:
    """Check that the run took the time asked for, which is known to lie between two bounds."""
    asked = f"{min_s:g} s" if min_s == max_s else f"{min_s:g} to {max_s:g} s"
    if duration_s < 0.9 * min_s:
        reason = f"the run ended early, or its clock is wrong: it timed {duration_s:g} s of {asked}"
        yield caveat(reason, *metrics)
    elif overran(duration_s, max_s):
        reason = f"the clock jumped, or the run stalled: it timed {duration_s:g} s for {asked}"
        yield caveat(reason, *metrics)


def rate(numbers: Numbers, metric: str, amount: float, rounding_s: float = 0) -> Iterator[Caveat]:
    """Check that the rate `metric` is `amount` over the run's duration."""
    tolerance = _TOLERANCE * amount + numbers[metric] * rounding_s
    if not math.isclose(numbers[metric] * numbers.get("duration", 0), amount, abs_tol=tolerance):
        yield caveat(f"{metric} is not what the run's count and duration give", metric, "duration")


def order(numbers: Numbers, prefix: str, rounding_s: float = 0) -> Iterator[Caveat]:
    """Check that percentiles rise, and that they and the mean lie between the extremes."""
    percentiles = sorted(
        metrics_with(numbers, f"{prefix}p"), key=lambda name: float(name.removeprefix(f"{prefix}p"))
    )
    for middle in (percentiles, [f"{prefix}mean"]):
        rising = (f"{prefix}min", *middle, f"{prefix}max")
        times = [numbers[name] for name in rising if name in numbers]
        if any(low > high * 1.01 + rounding_s for low, high in itertools.pairwise(times)):
            reason = "the least, mean, greatest and percentile times are out of order"
            yield caveat(reason, *metrics_with(numbers, prefix))
            return
    if numbers.get(f"{prefix}sd", 0) > numbers.get(f"{prefix}max", math.inf):
        yield caveat("the spread of the times is greater than the longest of them", f"{prefix}sd")


def within_run(
    numbers: Numbers, time: str, run_s: float, metrics: Sequence[str]
) -> Iterator[Caveat]:
    """Check that the metric `time` is no longer than the whole run."""
    if numbers.get(time, 0) > run_s * (1 + _TOLERANCE):
        yield caveat(f"{time} is longer than the whole run, so a clock is wrong", *metrics)


def in_flight(numbers: Numbers, connections: int, rounding_s: float = 0) -> Iterator[Caveat]:
    """Check by Little's law that the latencies put at most one request on each connection."""
    if not connections:
        return
    mean_s = numbers.get("latency_mean", 0) - rounding_s
    share = littles_law.timed_share(numbers["request_rate"], mean_s, connections)
    if littles_law.too_long(share):
        yield Caveat(
            littles_law.CHECK,
            f"rate times latency gives {share * connections:.3g} requests in flight, where "
            f"the connections allow {connections}, so these are not the times of single requests",
            tuple(metrics_with(numbers, "latency_mean", "latency_sd", "latency_p")),
        )


def failures(numbers: Numbers) -> Iterator[Caveat]:
    """Check that the tool counted no failed, lost or duplicated request."""
    for count, (prefixes, reason) in _FAILURES.items():
        if numbers.get(count):
            yield caveat(reason, *metrics_with(numbers, *prefixes))
