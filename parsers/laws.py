"""What must hold between the numbers of one run, whichever tool printed them.

Each law gives the reasons against a run's values, each with the metrics that it touches.

The laws, and the tools that are held to each:

- The run lasted from 0.9 times to 1.25 times (plus 2 s) what was asked, and was not interrupted:
  wrk, iperf3, ab.
- Rate times duration is the count, within 5%: wrk, iperf3, ab, radperf.
- Percentiles rise; the mean lies between least and greatest; no time is longer than the run: wrk,
  ab, ping, iperf3.
- Rate times mean latency is at most 1.1 times the connections (Little's law): wrk, ab.
- Loss agrees with the counts, the intervals and (within 4% of what was sent) the bytes; no counter
  is at its limit: ping, iperf3, radperf.
- No request failed, timed out or was duplicated, and every connection opened: all but openssl.
- It reports no failure and no fall-back to software, and divides by at least 0.8 of the time asked:
  openssl.
- One process does under 100 GB/s and 10 million public-key operations a second, and not millions of
  calls a second at every size: openssl.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from parsers.values import Value

#: How the names of the touched metrics begin, and why.
Objection = tuple[tuple[str, ...], str]
Numbers = Mapping[str, float]

#: Tools print three digits, and stop their clocks a little apart.
_SLACK = 0.05
#: A counter this close below a power of two has stuck there, or is a small negative number.
_NEAR_WRAP = 10_000


def upheld(values: Sequence[Value], *objections: Iterable[Objection]) -> list[Value]:
    """The values, with a warning on each that an objection touches."""
    for metrics, why in itertools.chain(*objections):
        values = [each.doubted(why) if each.metric.startswith(metrics) else each for each in values]
    return list(values)


def numbers(values: Sequence[Value]) -> dict[str, float]:
    return {each.metric: each.value for each in values}


def measured(values: Sequence[Value]) -> list[Value]:
    """Nothing takes no time: such a zero was rounded away, or never measured. A spread may be zero."""
    return [v for v in values if v.value or v.unit != "s" or v.metric.endswith("_sd")]


def lasted(
    duration_s: float, least_s: float, most_s: float, spoilt: tuple[str, ...]
) -> Iterator[Objection]:
    """A run takes the time that was asked for, which is known to lie between two bounds."""
    asked = f"{least_s:g} s" if least_s == most_s else f"{least_s:g} to {most_s:g} s"
    if duration_s < 0.9 * least_s:
        yield (
            spoilt,
            f"the run ended early, or its clock is wrong: it timed {duration_s:g} s of {asked}",
        )
    elif duration_s > 1.25 * most_s + 2:
        yield spoilt, f"the clock jumped, or the run stalled: it timed {duration_s:g} s for {asked}"


def rate_of(found: Numbers, rate: str, amount: float, rounding_s: float = 0) -> Iterator[Objection]:
    """A rate is an amount over the duration."""
    duration_s = found.get("duration", 0)
    slack = _SLACK * amount + found[rate] * rounding_s
    if not math.isclose(found[rate] * duration_s, amount, abs_tol=slack):
        yield (rate, "duration"), f"{rate} is not what the run's count and duration give"


def ordered(found: Numbers, prefix: str, rounding_s: float = 0) -> Iterator[Objection]:
    """Percentiles rise, and they and the mean lie between the least and the greatest time."""
    shares = sorted(
        (name for name in found if name.startswith(f"{prefix}p")),
        key=lambda name: float(name[len(prefix) + 1 :]),
    )
    for middle in (shares, [f"{prefix}mean"]):
        times = [found[name] for name in (f"{prefix}min", *middle, f"{prefix}max") if name in found]
        if any(a > b * 1.01 + rounding_s for a, b in itertools.pairwise(times)):
            yield (prefix,), "the least, mean, greatest and percentile times are out of order"
            return
    if found.get(f"{prefix}sd", 0) > found.get(f"{prefix}max", math.inf):
        yield (f"{prefix}sd",), "the spread of the times is greater than the longest of them"


def within_run(
    found: Numbers, time: str, run_s: float, spoilt: tuple[str, ...]
) -> Iterator[Objection]:
    if found.get(time, 0) > run_s * (1 + _SLACK):
        yield spoilt, f"{time} is longer than the whole run, so a clock is wrong"


def in_flight(found: Numbers, connections: int, rounding_s: float = 0) -> Iterator[Objection]:
    """Little's law: rate times latency is the requests in flight, of which a connection has one."""
    busy = found["request_rate"] * (found.get("latency_mean", 0) - rounding_s)
    if busy > connections * (1 + 2 * _SLACK):
        yield (
            ("latency_mean", "latency_sd", "latency_p"),
            f"rate times latency gives {busy:.3g} requests in flight on {connections} "
            "connection(s), so these are not the times of single requests",
        )


def wrapped(count: float) -> bool:
    return any(0 <= 2**bits - count <= _NEAR_WRAP for bits in (31, 32)) or count >= 2**62
