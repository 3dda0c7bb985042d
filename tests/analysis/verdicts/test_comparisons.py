"""The statistics behind a verdict, against SciPy and against seeded chance."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from analysis.run import Run
from analysis.statistics import noise
from analysis.statistics.intervals import Sample
from analysis.statistics.significance import PAIRED, Gain, best_against_best, holm
from benchmarks import advice, simulated_lab


@dataclass(eq=False)
class Side:
    sample: Sample
    logs: dict


def side(logs, first=0):
    values = np.exp(logs)
    sample = Sample(len(values), values.mean(), values.std(ddof=1))
    return Side(sample, dict(enumerate(logs, first)))


def test_one_point_alone_gets_the_paired_t_interval_and_swapping_inverts_it():
    ours, theirs = np.log([10, 31, 19, 44]), np.log([5, 14, 10, 20])
    (found,) = best_against_best([([side(ours)], [side(theirs)])], 1)
    (swapped,) = best_against_best([([side(theirs)], [side(ours)])], -1)
    expected = stats.ttest_rel(ours, theirs)
    assert (found.ratio.low, found.ratio.high) == pytest.approx(
        np.exp(expected.confidence_interval())
    )
    tails = [
        stats.ttest_1samp(ours - theirs, math.log(f), alternative="greater") for f in (1.1, 1 / 1.1)
    ]
    assert found.p_value == pytest.approx(2 * sum(each.pvalue for each in tails))
    assert (swapped.ratio.low, swapped.p_value) == pytest.approx(
        (1 / found.ratio.high, found.p_value)
    )


def test_sides_without_common_blocks_are_not_paired():
    logs = np.log([10, 31, 19, 44])
    (found,) = best_against_best([([side(logs + 0.7)], [side(logs, first=10)])], 1)
    assert found.gain.method == "unpaired"
    assert found.ratio.low < 1 < found.ratio.high


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_points_that_are_alike_lend_much_and_a_lucky_one_is_corrected():
    deviations = 0.1 * np.sqrt(np.random.default_rng(1).chisquare(2, 30) / 2)
    moderated, freedoms = noise.moderate([0.002, *deviations], [2] * 31)
    assert np.median(freedoms) > 10
    assert 0.05 < moderated[0] < 0.12


@pytest.mark.parametrize("others", [[0.0] * 6, [0.01, 0.02, 0.005, 0.015] * 8])
def test_a_noisy_point_is_not_made_to_look_as_quiet_as_the_rest(others):
    moderated, freedoms = noise.moderate([0.2, *others], [2] * (len(others) + 1))
    assert moderated[0] > 0.1
    assert freedoms[0] < 4


def test_the_best_of_many_equal_settings_does_not_win_by_having_been_picked():
    random, wins, naive = np.random.default_rng(2), 0, 0
    for _ in range(150):
        ours = [side(each) for each in random.normal(0, 0.1, (12, 8))]
        ours.sort(key=lambda each: -each.sample.mean)
        host = [side(random.normal(0, 0.01, 8))]
        wins += best_against_best([(ours, host)], 1)[0].ratio.low > 1
        naive += best_against_best([(ours[:1], host)], 1)[0].ratio.low > 1
    assert wins <= 8 < 25 <= naive


def test_looking_after_every_block_keeps_the_error_rate():
    random, level, counts = np.random.default_rng(3), 0.002, np.arange(1, 101)
    scores = abs(random.normal(size=(100_000, 100)).cumsum(axis=1) / np.sqrt(counts))[:, 2:]
    looks = np.array(
        [Gain(0, 1, 1, n, PAIRED, extra_blocks=n - 3).look_penalty for n in counts[2:]]
    )
    crossed = (scores > stats.norm.isf(level / 2 / looks)).any(axis=1).mean()
    unpriced = (scores > stats.norm.isf(level / 2)).any(axis=1).mean()
    assert crossed < 1.5 * level < 5 * level < unpriced


def test_the_blocks_that_are_said_to_settle_it_are_about_those_that_do():
    def found(blocks):
        gaps = math.log(1.5) + np.resize([-0.2, 0.2], blocks)
        return best_against_best([([side(gaps)], [side(np.zeros(blocks))])], 1, planned_blocks=4)[0]

    more = found(4).blocks_to_settle(0.001, 1.25)
    assert not found(4 + more // 2).is_settled(0.001, 1.25)
    assert found(4 + more).is_settled(0.001, 1.25)


@pytest.mark.slow
def test_the_simulated_default_run_decides_and_does_not_err():
    run = Run(simulated_lab.EXAMPLE)
    points, fitted = simulated_lab.layout(run), simulated_lab.fit(run)
    twin, apart = (advice.simulate(points, fitted, 25, factor, 0) for factor in (1.0, 2.0))
    assert twin.false_runs <= 0.05
    assert (apart.decided >= 0.88, apart.wrong_way) == (True, 0)
    assert min(twin.coverage, apart.coverage) >= 0.93
    assert apart.minutes < 8
