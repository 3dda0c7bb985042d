import math

import numpy as np
import pytest
from scipy import stats

from analysis.statistics.intervals import Sample, difference, mean, ratio


def sample(values):
    return Sample(len(values), float(np.mean(values)), float(np.std(values, ddof=1)))


def test_mean_and_difference_agree_with_scipy():
    first, second = [5.1, 4.7, 5.6, 5.0], [3.0, 4.1, 3.3]
    found = difference(sample(first), sample(second))
    welch = stats.ttest_ind(first, second, equal_var=False).confidence_interval()
    assert (found.low, found.high) == pytest.approx(welch)
    found = mean(sample(first))
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(first, 0).confidence_interval()
    )


@pytest.mark.parametrize(("n_top", "n_bottom"), [(3, 3), (10, 10), (4, 20)])
@pytest.mark.parametrize("noise", [0.005, 0.1])
def test_the_interval_on_a_ratio_covers_the_truth(n_top, n_bottom, noise):
    random = np.random.default_rng(1)
    tops = random.normal(3, 3 * noise, (1000, n_top))
    bottoms = random.normal(4, 2 * noise, (1000, n_bottom))
    found = [ratio(sample(top), sample(bottom)) for top, bottom in zip(tops, bottoms, strict=True)]
    assert 0.93 <= np.mean([each.low <= 0.75 <= each.high for each in found]) <= 0.98


def test_swapping_the_sides_inverts_the_interval():
    one, other = Sample(5, 2, 0.3), Sample(9, 7, 0.2)
    assert ratio(one, other).low == pytest.approx(1 / ratio(other, one).high)


def test_single_runs_and_zeros_get_no_interval():
    many = Sample(5, 4, 0.1)
    assert (ratio(Sample(1, 2), many).value, ratio(Sample(1, 2), many).has_interval) == (0.5, False)
    assert (ratio(Sample(5, 0, 0), many).value, ratio(Sample(5, 0, 0), many).has_interval) == (
        0,
        False,
    )
    assert math.isnan(ratio(many, Sample(5, 0, 0)).value)


def test_two_noisy_repetitions_among_many_tests_give_an_unbounded_interval():
    found = ratio(sample([1, 2]), sample([1, 1]), 1 - 0.05 / 400)
    assert (found.value, found.low, found.high) == (1.5, 0, math.inf)
