"""Confidence intervals of a mean, of two independent means, and of the greatest or least of several."""

import math
import statistics
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from scipy.special import stdtrit

CONFIDENCE = 0.95

CaseT = TypeVar("CaseT")


@dataclass(frozen=True)
class Sample:
    """The count, mean and standard deviation of one point's repetitions."""

    n: int
    mean: float
    sd: float = math.nan
    #: The mean is harmonic, and `sd / mean` is that of the inverses.
    harmonic: bool = False

    @classmethod
    def of(cls, values: Collection[float]) -> "Sample":
        count, average = len(values), statistics.fmean(values)
        if count < 2:
            return cls(count, average)
        return cls(
            count, average, math.dist(list(values), [average] * count) / math.sqrt(count - 1)
        )

    @classmethod
    def from_summary(cls, row: Mapping[Any, Any]) -> "Sample":
        """Return the sample that a row of a summary table describes."""
        harmonic = row.get("average") == "harmonic"
        return cls(int(row["n"]), float(row["mean"]), float(row["sd"]), harmonic)

    @property
    def standard_error(self) -> float:
        return self.sd / math.sqrt(self.n)


@dataclass(frozen=True)
class Estimate:
    """A value and its confidence interval. The limits are NaN where there is no interval."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.value)

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)

    def map(self, increasing: Callable[[float], float]) -> "Estimate":
        """Return the estimate with an increasing function applied to the value and both limits."""
        return Estimate(increasing(self.value), increasing(self.low), increasing(self.high))

    def inverse(self) -> "Estimate":
        return Estimate(1 / self.value, 1 / self.high, 1 / self.low)

    def rounded(self) -> "Estimate":
        """Return it with the 12 digits that a table stores, so that text and table round alike."""
        return self.map(lambda number: float(f"{number:.12g}"))


UNKNOWN = Estimate(math.nan)


def mean(sample: Sample, confidence: float = CONFIDENCE, *, signed: bool = False) -> Estimate:
    """Return the mean with Student's interval, cut off at zero unless it can be negative."""
    half = _half_width([(sample.standard_error, sample.n)], confidence)
    if sample.harmonic:
        factor = exp(half / sample.mean)
        return Estimate(sample.mean, sample.mean / factor, sample.mean * factor)
    low = sample.mean - half
    if low < 0 <= sample.mean and not signed:
        low = 0.0
    return Estimate(sample.mean, low, sample.mean + half)


def difference(first: Sample, second: Sample, confidence: float = CONFIDENCE) -> Estimate:
    """Return `first - second`, with Welch's interval."""
    half = _half_width([(each.standard_error, each.n) for each in (first, second)], confidence)
    value = first.mean - second.mean
    return Estimate(value, value - half, value + half)


def ratio(top: Sample, bottom: Sample, confidence: float = CONFIDENCE) -> Estimate:
    """Return `top / bottom`, with Welch's interval on the logarithm, so that a swap inverts it.

    There is no interval if either is a single run or `top` is zero, and no value if `bottom` is.
    """
    if not bottom.mean > 0:
        return UNKNOWN
    value = top.mean / bottom.mean
    if not value > 0:
        return Estimate(value)
    errors = [(each.standard_error / each.mean, each.n) for each in (top, bottom)]
    factor = exp(_half_width(errors, confidence))
    return Estimate(value, value / factor, value * factor)


def extremes(
    cases: Sequence[CaseT], estimate: Callable[[CaseT, float], Estimate]
) -> tuple[Estimate, Estimate]:
    """Return the least and the greatest of the cases. `estimate` takes a case and a confidence.

    The greatest of k noisy values overshoots. So its lower limit is taken at a confidence of
    1 - 0.05/k (Bonferroni), and likewise the upper limit of the least. A case without an interval
    counts as exact.
    """
    shared = 1 - 0.05 / len(cases)
    both = [(estimate(case, CONFIDENCE), estimate(case, shared)) for case in cases]
    least = _pick(min, [Estimate(usual.value, usual.low, wide.high) for usual, wide in both])
    greatest = _pick(max, [Estimate(usual.value, wide.low, usual.high) for usual, wide in both])
    return least, greatest


def _pick(extreme: Callable[[Iterable[float]], float], cases: Sequence[Estimate]) -> Estimate:
    return Estimate(
        extreme(case.value for case in cases),
        extreme(case.low if case.has_interval else case.value for case in cases),
        extreme(case.high if case.has_interval else case.value for case in cases),
    )


def exp(power: float) -> float:
    """Return e to the power, or infinity on overflow.

    With two repetitions and a confidence that is shared among many tests, t is in the thousands.
    """
    return math.inf if power > math.log(sys.float_info.max) else math.exp(power)


def _welch(errors: Sequence[tuple[float, int]]) -> tuple[float, float]:
    """Return the standard error of a sum of independent means, and its degrees of freedom.

    Each mean is given as its standard error and its count.
    """
    total = math.hypot(*(error for error, _ in errors))
    if total == 0:
        return 0.0, sum(n - 1 for _, n in errors)
    return total, 1 / sum((error / total) ** 4 / (n - 1) for error, n in errors)


def _half_width(errors: Sequence[tuple[float, int]], confidence: float) -> float:
    if any(n < 2 or math.isnan(error) for error, n in errors):
        return math.nan
    error, degrees_of_freedom = _welch(errors)
    return float(stdtrit(degrees_of_freedom, (1 + confidence) / 2)) * error
