import math
import subprocess
import sys
from pathlib import Path
from statistics import fmean, stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from benchmarks import adaptive
from benchmarks.adaptive import is_precise, relative_width, trusted_width
from nicbench.engine import stopping


def coverage(points, noise):
    """The coverage and its standard error.

    With normal noise the mean is independent of the spreads on which a rule decides, so each
    interval's chance to cover is known. Averaging these needs a tenth of the runs of counting hits.
    """
    half_widths = [relative_width(each) * fmean(each) * len(each) ** 0.5 for each in points]
    chances = [2 * float(ndtr(width / noise)) - 1 for width in half_widths]
    return fmean(chances), stdev(chances) / len(chances) ** 0.5


@pytest.mark.slow
@pytest.mark.parametrize("noise", adaptive.NOISES)
def test_intervals_at_the_stop_cover_the_true_mean(noise):
    points = adaptive.simulate(noise, 12_000 if noise < 0.03 else 4000 if noise < 0.07 else 1000)
    share, error = coverage(points, noise)
    assert share - 3 * error >= 0.93
    assert adaptive.coverage(points) == pytest.approx(share, abs=3 * (0.06 / len(points)) ** 0.5)
    assert all(relative_width(p) <= 0.02 or len(p) == stopping.DEFAULT_CAP for p in points)


@pytest.mark.slow
def test_the_simulation_exposes_stopping_at_the_first_narrow_interval():
    share, error = coverage(adaptive.simulate(0.05, 1500, adaptive.first_narrow), 0.05)
    assert share + 3 * error < 0.93


@pytest.mark.slow
@pytest.mark.parametrize(("rule", "holds"), [(trusted_width, True), (adaptive.first_narrow, False)])
def test_a_budget_keeps_coverage_only_when_spent_by_trusted_width(rule, holds):
    noises = (0.005, 0.02, 0.05, 0.1)
    studies = [adaptive.spend(noises, 48, rule, seed) for seed in range(2500)]
    found = [
        coverage(each, noise)
        for each, noise in zip(zip(*studies, strict=True), noises, strict=True)
    ]
    assert (min(share for share, _ in found) >= 0.93) == holds
    assert fmean(len(study[-1]) for study in studies) > 3 * fmean(len(s[0]) for s in studies)


def test_replay_on_the_authors_logs(shared):
    result = adaptive.replay(shared / "published/smartnic-crypto/basic/results")
    assert result.points == 96
    assert result.worst_error <= 0.02
    assert result.time_share <= 0.1


def test_replay_charges_each_trial_and_reports_a_point_that_never_settles(tmp_path):
    (tmp_path / "server").write_text("steady\n100.0kB/s\n" * 19 + "steady\n120.0kB/s\n")
    (tmp_path / "mellanox").write_text("wild\n50.0kB/s\nwild\n150.0kB/s\n" * 10)
    result = adaptive.replay(tmp_path)
    assert (result.trials, result.exhausted) == (stopping.MIN_REPETITIONS + 20, 1)
    assert result.worst_error == pytest.approx(1 / 101)
    assert result.time_share == pytest.approx(result.trials * 3 / 360)


def test_width_is_the_student_interval():
    # t(0.975, 2) = 4.3027, and the deviation is 1.
    assert relative_width([9, 10, 11]) == pytest.approx(4.3027 / 3**0.5 / 10, rel=1e-4)


@pytest.mark.parametrize(
    "values",
    [[], [1.0], [0.0] * 9, [-1.0, 1.0] * 5, [1.0] * 8 + [math.nan], [1.0] * 8 + [math.inf]],
)
def test_an_unknown_width_is_infinite_and_never_enough(values):
    assert relative_width(values) == trusted_width(values) == math.inf
    assert not is_precise(values, 0.5)


def test_equal_values_stop_at_the_minimum_and_no_sooner():
    assert not is_precise([7.0] * (stopping.MIN_REPETITIONS - 1), 0.02)
    assert is_precise([7.0] * stopping.MIN_REPETITIONS, 0.02)


def test_a_calm_pilot_does_not_excuse_a_wide_interval():
    assert not is_precise([100, 100, 100, 100, 80, 120], 0.02)


@given(st.lists(st.floats(90, 110), max_size=40), st.floats(0.001, 0.2))
def test_enough_implies_the_precision(values, precision):
    assert not is_precise(values, precision) or relative_width(values) <= precision


def test_importing_it_loads_no_numerical_library():
    code = "import sys, nicbench.engine.stopping; print({'numpy', 'scipy'} & set(sys.modules))"
    root = Path(stopping.__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "set()\n"
