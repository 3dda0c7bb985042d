from dataclasses import asdict

import numpy as np
import pytest

from analysis.checks import stability
from analysis.loading import load_results
from analysis.results import Result
from analysis.statistics.intervals import Sample
from store.usage import Usage
from tests.support.runs import MadeUp


def warnings(table):
    """Each row of `table` is one point's repetitions, in the order in which they ran."""
    points = []
    for size, values in enumerate(table):
        trials = [f"{size}-{index}" for index in range(len(values))]
        sample = Sample(len(values), float(np.mean(values)))
        point = ("speed", "nic", "card", {"size": size})
        points.append(Result(*point, "throughput", "B/s", sample, list(values), trials))
    return list(stability.check(points))


def steady(points, n, noise, seed=0):
    return np.random.default_rng(seed).lognormal(0, noise, (points, n))


@pytest.mark.slow
@pytest.mark.parametrize(("n", "noise"), [(3, 0.1), (5, 0.1), (10, 0.02), (20, 0.1)])
def test_a_steady_experiment_rarely_gets_any_warning(n, noise):
    alarms = [bool(warnings(steady(12, n, noise, seed))) for seed in range(200)]
    assert np.mean(alarms) <= 0.05


def test_drift_at_one_point_is_found_and_sized():
    table = steady(20, 10, 0.01)
    table[7] *= np.geomspace(1, 0.8, 10)
    (found,) = warnings(table)
    assert (found.check, found.place.levels) == ("drift", (("size", 7),))
    assert "fell by 20%" in found.message or "fell by 19%" in found.message


def test_drift_of_a_whole_device_is_one_warning_even_with_three_repetitions():
    (found,) = warnings(steady(30, 3, 0.03) * [1, 0.95, 0.9])
    assert (found.check, found.place.levels, len(found.results)) == ("drift", (), 30)
    assert "slower" in found.message


def test_outliers_do_not_hide_each_other():
    table = steady(20, 10, 0.02)
    table[3, [2, 6]] = [0.5, 0]
    (found,) = warnings(table)
    assert (found.check, found.trials) == ("outlier", ("3-2", "3-6"))


def test_what_is_certain_but_tiny_is_no_warning():
    assert warnings([np.linspace(1, 1.02, 10), [1] * 9 + [1.03], [1] * 10, [0] * 10]) == []


@pytest.mark.parametrize(
    ("load", "touched"),
    [
        ({"card": 0.1, "client": 0.1}, []),
        ({"card": 1.5}, [{"card"}]),
        ({"client": 0.9}, [{"card", "server"}]),
    ],
)
def test_a_busy_host_touches_the_trials_it_took_part_in(tmp_path, load, touched):
    made = MadeUp(tmp_path)
    made.add("vpn", "server", {}, {"evidence": {"background_load": load}}, rtt=1)
    made.add("vpn", "card", {}, rtt=[1, 1])
    run = made.run()
    found = stability.busy_hosts(run, "vpn", load_results(run, "vpn"))
    assert [{result.device for result in each.results} for each in found] == touched


@pytest.mark.parametrize(("foreign_s", "is_warned_of"), [(0.04, False), (0.6, True)])
def test_other_work_that_ended_before_the_trials_is_no_flaw(tmp_path, foreign_s, is_warned_of):
    made, usage = (
        MadeUp(tmp_path),
        asdict(Usage("nic", "serves", 1, 1, {}, ["0"], foreign_s=foreign_s)),
    )
    evidence = {"background_load": {"card": 1.2}, "host_usage": {"card": usage}}
    made.add("vpn", "card", {}, {"evidence": evidence}, rtt=[1, 1])
    run = made.run()
    assert bool(list(stability.busy_hosts(run, "vpn", load_results(run, "vpn")))) == is_warned_of
