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
from nicbench.engine.schedule import MAX_FAILURES, Cell, Policy
from nicbench.engine.sweep import Point
from store.records import Row

SITES = [Site("host", "server", ("server",)), Site("nic", "card", ("card",))]


def cells(sizes=(16, 64, 256, 1024), repetitions=3, sites=SITES):
    points = [
        Point("speed", Settings(algorithm="sha256", size=size, duration_s=1), repetitions)
        for size in sizes
    ]
    return [Cell(site, point, 1.0) for site in sites for point in points]


def play(policy, waiting, noise=lambda size: 0.0, most=10_000, status="ok"):
    chance = random.Random(1)
    order = []
    for cell, repetition in islice(policy.trials(waiting), most):
        size = cell.point.factors["size"]
        row = Row("throughput", chance.gauss(1, noise(size)), "B/s")
        cell.done[repetition] = Judged(status, "", (row,))
        order.append((repetition, size, cell.site.device))
    return order


def test_each_round_has_every_point_once_with_its_placements_side_by_side():
    order = play(Policy(seed=7), cells())
    assert len(order) == len(set(order)) == 24
    assert [trial[0] for trial in order] == sorted(trial[0] for trial in order)
    pairs = list(zip(order[::2], order[1::2], strict=True))
    assert all(first[:2] == second[:2] for first, second in pairs)
    assert {first[2] for first, _ in pairs} == {"server", "card"}


def test_the_order_follows_the_seed_and_survives_a_restart():
    whole = play(Policy(seed=7), cells())
    assert play(Policy(seed=8), cells()) != whole
    resumed = cells()
    assert play(Policy(seed=7), resumed, most=11) + play(Policy(seed=7), resumed) == whole


def test_an_unsupported_point_is_tried_once():
    assert len(play(Policy(seed=1), cells(sizes=[16]), status="unsupported")) == 2


def test_a_point_that_keeps_failing_is_left_for_the_next_launch():
    (cell,) = waiting = cells(sizes=[16], repetitions=10, sites=SITES[:1])
    for _, repetition in Policy(seed=1).trials(waiting):
        cell.failed.add(repetition)
    assert len(cell.failed) == MAX_FAILURES


def test_adaptive_effort_repeats_only_what_is_noisy():
    steady, noisy, hopeless = waiting = cells(sizes=[16, 64, 256], sites=SITES[:1])
    policy = Policy(seed=1, precision=0.02, cap=60)
    play(policy, waiting, {16: 0.0001, 64: 0.03, 256: 0.3}.get)
    assert stopping.MINIMUM == len(steady.done) < len(noisy.done) < len(hopeless.done) == 60
    assert [policy.short(cell) for cell in waiting] == [False, False, True]


def test_a_budget_goes_where_the_intervals_are_widest():
    steady, noisy = waiting = cells(sizes=[16, 64], sites=SITES[:1])
    play(Policy(seed=1, precision=0.02, budgeted=True), waiting, {16: 0.0001, 64: 0.1}.get, most=50)
    assert (len(steady.done), len(noisy.done)) == (stopping.MINIMUM, 50 - stopping.MINIMUM)


@pytest.mark.parametrize("budgeted", [False, True])
def test_invalid_trials_do_not_swallow_the_time(budgeted):
    policy = Policy(seed=1, precision=0.02, budgeted=budgeted)
    assert (
        len(play(policy, cells(sizes=[16], sites=SITES[:1]), status="invalid")) == stopping.MINIMUM
    )


def gaps(policy, waiting, factors, most=10_000):
    """The card is `factors[size]` times as fast. Gives the trials beyond the planned ones."""
    chance, order = random.Random(1), []
    for cell, repetition in islice(policy.trials(waiting), most):
        size = cell.point.factors["size"]
        mean = factors[size] if cell.site.device == "card" else 1
        row = Row("throughput", mean * chance.lognormvariate(0, 0.1), "B/s")
        cell.done[repetition] = Judged("ok", "", (row,))
        order += [(repetition, size, cell.site.device)] * (repetition > policy.least(cell))
    return order


FACTORS = {16: 30, 64: 1.4, 256: 1, 1024: 30, 2048: 30, 4096: 30}


def test_spare_time_goes_in_pairs_to_what_seems_to_differ_and_is_spent_once():
    policy, waiting = Policy(seed=1, spare_s=3), cells(FACTORS)
    order = gaps(policy, waiting, FACTORS)
    assert {size for _, size, _ in order} == {64}
    assert [trial[0] for trial in order] == [4, 4]
    assert gaps(policy, waiting, FACTORS) == gaps(Policy(seed=1), cells(FACTORS), FACTORS) == []


def test_a_budget_settles_open_comparisons_before_it_narrows_intervals():
    close = FACTORS | {64: 1.15}
    order = gaps(Policy(seed=1, precision=0.02, budgeted=True), cells(close), close, most=400)
    sizes = [size for _, size, _ in order]
    assert sizes[0] in (64, 256)
    assert set(sizes) == set(FACTORS)
    assert [trial[:2] for trial in order[::2]] == [trial[:2] for trial in order[1::2]]


def test_a_control_is_measured_beside_its_point():
    waiting = cells()
    controls = [
        replace(cell, point=replace(cell.point, marks={"variant": "control"}), done={})
        for cell in waiting[:4]
    ]
    order = play(Policy(seed=3), waiting + controls)
    assert all(len({trial[:2] for trial in order[at : at + 3]}) == 1 for at in range(0, 36, 3))


@pytest.mark.parametrize("budgeted", [False, True])
def test_the_work_between_two_trials_does_not_grow_with_the_records(budgeted):
    def calls(records):
        policy = Policy(seed=1, precision=0.02 if budgeted else None, budgeted=budgeted)
        waiting = cells(sizes=[16, 64], repetitions=records + 100)
        for cell in waiting:
            rows = [Row("throughput", 1.0 + number % 3, "B/s") for number in range(records)]
            cell.done = {number: Judged("ok", "", (row,)) for number, row in enumerate(rows, 1)}
        profile = cProfile.Profile()
        for number, (cell, repetition) in enumerate(islice(policy.trials(waiting), 40)):
            cell.done[repetition] = cell.done[1]
            if number == 4:
                profile.enable()
        profile.disable()
        return pstats.Stats(profile).total_calls

    assert calls(3000) < 1.2 * calls(150)
