"""The stopping rule: when a point has been repeated enough, and which point to repeat next.

Stopping at the first narrow interval favours runs whose spread happens to be too small, so the
intervals miss the true mean too often. As in Stein's two-stage method, the number of repetitions is
therefore set by a pilot: here the first half of the values, taken at the upper confidence limit of
its standard deviation. The second half has almost no say in when to stop, and so corrects a lucky
pilot. docs/statistics.md gives the coverage.

A point stops when both its own interval and the one with the pilot's deviation are within the
precision. Under a budget, points are ranked by the wider of the two.
"""

import functools
import math
from collections.abc import Iterable

#: The fewest repetitions in which both halves have a spread.
MIN_REPETITIONS = 4
#: By default a point is given up here. That is enough for 2% precision at about 7% noise.
DEFAULT_CAP = 100


class RunningSample:
    """Values in the order measured, with running sums, so that each statistic takes constant time."""

    def __init__(self, values: Iterable[float] = ()) -> None:
        self.values: list[float] = []
        self._total = 0.0
        #: After each value, the mean and the sum of squared deviations so far (Welford).
        self._moments = [(0.0, 0.0)]
        for value in values:
            self.add(value)

    def add(self, value: float) -> None:
        self.values.append(value)
        before, squares = self._moments[-1]
        self._total += value
        mean = self._total / len(self.values)
        self._moments.append((mean, squares + (value - before) * (value - mean)))

    @property
    def all_zero(self) -> bool:
        return self._moments[-1] == (0, 0)

    def relative_width(self) -> float:
        """Return half of the tables' 95% Student t interval over the mean, or infinity."""
        count = len(self.values)
        return self._width(self._deviation(count)) if count > 1 else math.inf

    def trusted_width(self) -> float:
        """Return the finest precision that the values can be trusted to have.

        A time budget goes to the point with the widest. Ranking by `relative_width` instead would
        leave the lucky points alone, and bring back the bias of stopping early.
        """
        if len(self.values) < MIN_REPETITIONS:
            return math.inf
        pilot = (len(self.values) + 1) // 2
        bound = self._deviation(pilot) * _deviation_limit(pilot - 1)
        return max(self.relative_width(), self._width(bound))

    def _deviation(self, count: int) -> float:
        """Return the standard deviation of the first `count` values."""
        return math.sqrt(abs(self._moments[count][1]) / (count - 1))

    def _width(self, deviation: float) -> float:
        mean, count = abs(self._moments[-1][0]), len(self.values)
        if not 0 < mean < math.inf:
            return math.inf
        return _t_quantile(count - 1) * deviation / math.sqrt(count) / mean


@functools.cache
def _t_quantile(degrees_of_freedom: int) -> float:
    # SciPy is imported late: most runs of fixed effort never need it.
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975))


@functools.cache
def _deviation_limit(degrees_of_freedom: int) -> float:
    """Return how many times the sample's deviation the true one is at most, with 95% confidence."""
    from scipy.special import chdtri

    return math.sqrt(degrees_of_freedom / chdtri(degrees_of_freedom, 0.95))
