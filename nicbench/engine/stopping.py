"""When a point has been repeated enough, and which point to repeat next.

Stopping at the first narrow interval favours runs whose spread happens to be too small, so the
intervals miss the true mean too often. As in Stein's two-stage method, the number of repetitions is
therefore set by a pilot: here the first half of the values, taken at the upper confidence limit of
its standard deviation. The second half has almost no say in when to stop, and so corrects a lucky
pilot. docs/adaptive.md gives the coverage.
"""

import functools
import math
from collections.abc import Sequence

#: The fewest repetitions in which both halves have a spread.
MINIMUM = 4
#: By default a point is given up here. That is enough for 2% precision at about 7% noise.
CAP = 100


def relative_width(values: Sequence[float]) -> float:
    """Half of the tables' 95% Student t interval, over the mean; infinite where unknown."""
    return _width(values, _deviation(values)) if len(values) > 1 else math.inf


def priority(values: Sequence[float]) -> float:
    """The finest precision that `values`, in the order measured, can be trusted to have.

    A time budget goes to the point with the highest. Ranking by `relative_width` instead would
    leave the lucky points alone, and bring back the bias of stopping early.
    """
    if len(values) < MINIMUM:
        return math.inf
    pilot = values[: (len(values) + 1) // 2]
    bound = _deviation(pilot) * _upper_limit(len(pilot) - 1)
    return max(relative_width(values), _width(values, bound))


def enough(values: Sequence[float], precision: float) -> bool:
    """Whether to stop. If so, the tables' interval is within `precision` (0.02 for 2%)."""
    return priority(values) <= precision


def _deviation(values: Sequence[float]) -> float:
    mean = sum(values) / len(values)
    return math.dist(values, [mean] * len(values)) / math.sqrt(len(values) - 1)


def _width(values: Sequence[float], deviation: float) -> float:
    mean = abs(sum(values) / len(values))
    if not 0 < mean < math.inf:
        return math.inf
    return _student(len(values) - 1) * deviation / math.sqrt(len(values)) / mean


@functools.cache
def _student(freedom: int) -> float:
    # SciPy is imported late: a run of fixed effort never needs it.
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


@functools.cache
def _upper_limit(freedom: int) -> float:
    """With 95% confidence, the true deviation is at most this many times the sample's."""
    from scipy.special import chdtri

    return math.sqrt(freedom / chdtri(freedom, 0.95))
