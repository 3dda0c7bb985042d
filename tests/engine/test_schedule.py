import cProfile
import pstats
import random
from dataclasses import replace
from itertools import islice

import pytest

from experiments.reading import Judged
from experiments.speed.measure import Settings
from experiments.trial import Site
from nicbench.engine import stopping
from nicbench.engine.request import Request
from nicbench.engine.schedule import TrialSchedule
from nicbench.engine.sweep import Point
from nicbench.engine.treatment import MAX_FAILURES, Treatment
from store.records import Row

SITES = [Site("host", "server", ("server",)), Site("nic", "card", ("card",))]


def make_schedule(budgeted=False, spare_s=0.0, **settings):
    effort = "adaptive" if "precision" in settings else "quick"
    return TrialSchedule(
        Request(effort=effort, budget="1h" if budgeted else None, **settings), spare_s
    )


def treatments(sizes=(16, 64, 256, 1024), repetitions=3, sites=SITES):
    points = [
        Point("speed", Settings(algorithm="sha256", size=size, duration_s=1), repetitions)
        for size in sizes
    ]
    return [Treatment(site, point, 1.0) for site in sites for point in points]


def play(schedule, waiting, noise=lambda size: 0.0, most=10_000, status="ok"):
    chance = random.Random(1)
    order = []
    for treatment, repetition in islice(schedule.trials(waiting), most):
        size = treatment.point.factors["size"]
        row = Row("throughput", chance.gauss(1, noise(size)), "B/s")
        treatment.done[repetition] = Judged(status, "", (row,))
        order.append((repetition, size, treatment.site.device))
    return order


def test_each_round_has_every_point_once_with_its_placements_side_by_side():
    order = play(make_schedule(seed=7), treatments())
    assert len(order) == len(set(order)) == 24
    assert [trial[0] for trial in order] == sorted(trial[0] for trial in order)
    pairs = list(zip(order[::2], order[1::2], strict=True))
    assert all(first[:2] == second[:2] for first, second in pairs)
    assert {first[2] for first, _ in pairs} == {"server", "card"}


def test_the_order_follows_the_seed_and_survives_a_restart():
    whole = play(make_schedule(seed=7), treatments())
    assert play(make_schedule(seed=8), treatments()) != whole
    resumed = treatments()
    assert (
        play(make_schedule(seed=7), resumed, most=11) + play(make_schedule(seed=7), resumed)
        == whole
    )


def test_an_unsupported_point_is_tried_once():
    assert len(play(make_schedule(seed=1), treatments(sizes=[16]), status="unsupported")) == 2


def test_a_point_that_keeps_failing_is_left_for_the_next_launch():
    (treatment,) = waiting = treatments(sizes=[16], repetitions=10, sites=SITES[:1])
    for _, repetition in make_schedule(seed=1).trials(waiting):
        treatment.failed.add(repetition)
    assert len(treatment.failed) == MAX_FAILURES


def test_adaptive_effort_repeats_only_what_is_noisy():
    steady, noisy, hopeless = waiting = treatments(sizes=[16, 64, 256], sites=SITES[:1])
    schedule = make_schedule(seed=1, precision=0.02, cap=60)
    play(schedule, waiting, {16: 0.0001, 64: 0.03, 256: 0.3}.get)
    assert stopping.MIN_REPETITIONS == len(steady.done) < len(noisy.done) < len(hopeless.done) == 60
    assert [schedule.is_imprecise(treatment) for treatment in waiting] == [False, False, True]


def test_a_budget_goes_where_the_intervals_are_widest():
    steady, noisy = waiting = treatments(sizes=[16, 64], sites=SITES[:1])
    play(
        make_schedule(seed=1, precision=0.02, budgeted=True),
        waiting,
        {16: 0.0001, 64: 0.1}.get,
        most=50,
    )
    assert (len(steady.done), len(noisy.done)) == (
        stopping.MIN_REPETITIONS,
        50 - stopping.MIN_REPETITIONS,
    )


@pytest.mark.parametrize("budgeted", [False, True])
def test_invalid_trials_do_not_swallow_the_time(budgeted):
    schedule = make_schedule(seed=1, precision=0.02, budgeted=budgeted)
    assert (
        len(play(schedule, treatments(sizes=[16], sites=SITES[:1]), status="invalid"))
        == stopping.MIN_REPETITIONS
    )


def gaps(schedule, waiting, factors, most=10_000):
    """The card is `factors[size]` times as fast. Gives the trials beyond the planned ones."""
    chance, order = random.Random(1), []
    for treatment, repetition in islice(schedule.trials(waiting), most):
        size = treatment.point.factors["size"]
        mean = factors[size] if treatment.site.device == "card" else 1
        row = Row("throughput", mean * chance.lognormvariate(0, 0.1), "B/s")
        treatment.done[repetition] = Judged("ok", "", (row,))
        if repetition > schedule.min_repetitions(treatment):
            order.append((repetition, size, treatment.site.device))
    return order


FACTORS = {16: 30, 64: 1.4, 256: 1, 1024: 30, 2048: 30, 4096: 30}


def test_spare_time_goes_in_pairs_to_what_seems_to_differ_and_is_spent_once():
    schedule, waiting = make_schedule(seed=1, spare_s=3), treatments(FACTORS)
    order = gaps(schedule, waiting, FACTORS)
    assert {size for _, size, _ in order} == {64}
    assert [trial[0] for trial in order] == [4, 4]
    assert (
        gaps(schedule, waiting, FACTORS)
        == gaps(make_schedule(seed=1), treatments(FACTORS), FACTORS)
        == []
    )


def test_a_budget_settles_open_comparisons_before_it_narrows_intervals():
    close = FACTORS | {64: 1.15}
    order = gaps(
        make_schedule(seed=1, precision=0.02, budgeted=True), treatments(close), close, most=400
    )
    sizes = [size for _, size, _ in order]
    assert sizes[0] in (64, 256)
    assert set(sizes) == set(FACTORS)
    assert [trial[:2] for trial in order[::2]] == [trial[:2] for trial in order[1::2]]


def test_a_control_is_measured_beside_its_point():
    waiting = treatments()
    controls = [
        replace(treatment, point=replace(treatment.point, marks={"variant": "control"}), done={})
        for treatment in waiting[:4]
    ]
    order = play(make_schedule(seed=3), waiting + controls)
    assert all(len({trial[:2] for trial in order[at : at + 3]}) == 1 for at in range(0, 36, 3))


@pytest.mark.parametrize("budgeted", [False, True])
def test_the_work_between_two_trials_does_not_grow_with_the_records(budgeted):
    def calls(records):
        schedule = make_schedule(seed=1, budgeted=budgeted)
        waiting = treatments(sizes=[16, 64], repetitions=records + 100)
        for treatment in waiting:
            rows = [Row("throughput", 1.0 + number % 3, "B/s") for number in range(records)]
            treatment.done = {
                number: Judged("ok", "", (row,)) for number, row in enumerate(rows, 1)
            }
        profile = cProfile.Profile()
        for number, (treatment, repetition) in enumerate(islice(schedule.trials(waiting), 40)):
            treatment.done[repetition] = treatment.done[1]
            if number == 4:
                profile.enable()
        profile.disable()
        return pstats.Stats(profile).total_calls

    assert calls(3000) < 1.2 * calls(150)
