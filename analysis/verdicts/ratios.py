"""Two independent means compared, with a 95% interval. docs/statistics.md gives the method."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scipy.special import stdtrit

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Sample:
    """The repetitions of one point, as a row of a summary gives them."""

    n: int
    mean: float
    sd: float = math.nan
    harmonic: bool = False

    @classmethod
    def of(cls, row: Mapping[Any, Any]) -> "Sample":
        return cls(
            int(row["n"]), float(row["mean"]), float(row["sd"]), row.get("average") == "harmonic"
        )

    @property
    def error(self) -> float:
        """The standard error of the mean."""
        return self.sd / math.sqrt(self.n)


@dataclass(frozen=True)
class Estimate:
    """A value and its interval, which is NaN where there is none."""

    value: float
    low: float = math.nan
    high: float = math.nan

    @property
    def has_interval(self) -> bool:
        return not math.isnan(self.low)


def mean(sample: Sample, confidence: float = 0.95, *, signed: bool = False) -> Estimate:
    """The interval ends at zero, unless the quantity is `signed` or its mean is negative."""
    signed = signed or sample.mean < 0
    half = _half_width([(sample.error, sample.n)], confidence)
    if sample.harmonic:
        factor = exp(half / sample.mean)
        return Estimate(sample.mean, sample.mean / factor, sample.mean * factor)
    low = sample.mean - half
    return Estimate(sample.mean, 0.0 if low < 0 and not signed else low, sample.mean + half)


def difference(first: Sample, second: Sample, confidence: float = 0.95) -> Estimate:
    """`first - second`, with Welch's interval."""
    half = _half_width([(first.error, first.n), (second.error, second.n)], confidence)
    value = first.mean - second.mean
    return Estimate(value, value - half, value + half)


def ratio(top: Sample, bottom: Sample, confidence: float = 0.95) -> Estimate:
    """`top / bottom`, with Welch's interval on the logarithm, so that swapping them inverts it.

    There is no interval if either is a single run or `top` is zero, and no value if `bottom` is.
    """
    if not bottom.mean > 0:
        return Estimate(math.nan)
    value = top.mean / bottom.mean
    if not value > 0:
        return Estimate(value)
    errors = [(each.error / each.mean, each.n) for each in (top, bottom)]
    factor = exp(_half_width(errors, confidence))
    return Estimate(value, value / factor, value * factor)


def paired(top: "pd.DataFrame", bottom: "pd.DataFrame", on: Sequence[str]) -> "pd.DataFrame":
    """Rows of two summaries that agree in the columns `on`, with their ratio.

    The result has `top`'s columns, `bottom`'s with the suffix `_base`, and `ratio`, `ratio_low`
    and `ratio_high`.
    """
    import pandas as pd  # Late, since the schedule uses this module and has no tables.

    both = top.merge(bottom, on=list(on), suffixes=("", "_base"))
    sides = [
        map(Sample, both[f"n{side}"], both[f"mean{side}"], both[f"sd{side}"])
        for side in ("", "_base")
    ]
    found = [(each.value, each.low, each.high) for each in map(ratio, *sides)]
    columns = pd.DataFrame(found, columns=["ratio", "ratio_low", "ratio_high"], dtype="float64")
    return pd.concat([both, columns], axis="columns")


def exp(power: float) -> float:
    """With two repetitions and a confidence shared among many tests, `t` is in the thousands."""
    return math.inf if power > math.log(sys.float_info.max) else math.exp(power)


def welch(errors: Sequence[tuple[float, int]]) -> tuple[float, float]:
    """The standard error of a sum of independent means, and its degrees of freedom.

    Each mean is given as its standard error and its count.
    """
    total = math.hypot(*(error for error, _ in errors))
    if total == 0:
        return 0.0, sum(n - 1 for _, n in errors)
    return total, 1 / sum((error / total) ** 4 / (n - 1) for error, n in errors)


def _half_width(errors: Sequence[tuple[float, int]], confidence: float) -> float:
    if any(n < 2 or math.isnan(error) for error, n in errors):
        return math.nan
    error, freedom = welch(errors)
    return float(stdtrit(freedom, (1 + confidence) / 2)) * error
