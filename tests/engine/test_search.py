"""The search for a capacity, against a queue whose limit is known, and the sizing that follows."""

import itertools
import json
import math

import pytest

from analysis import sizing, verdict_tables
from analysis.run import Run
from experiments.reading import Judged
from nicbench.engine import search
from store.errors import UserError
from store.records import Row
from tests.support import hostless
from tests.support.hostless import LIMIT, Bench, busy
from tests.support.lab import nicbench

SEARCH = {"low": 100, "high": "50k", "latency_p99": "20ms", "unit": "req/s"}
#: Where the toy's 99th percentile reaches 20 ms.
TRUE = {"server": LIMIT["generic"] - 230, "zeta": LIMIT["emulated"] - 230}
#: The toy host's busy cores while the card serves.
OTHER_WORK = 0.01


@pytest.fixture
def bench(tmp_path, monkeypatch):
    hostless.report_served_rate(monkeypatch)
    made = Bench(tmp_path)
    made.sweep(rate={"search": SEARCH}, repetitions=2)
    return made


def found(bench, metric="capacity"):
    return {device: values for (device, _), values in bench.table(metric=metric).items()}


def test_it_finds_the_limit_in_a_quarter_of_a_grids_trials_and_devices_take_turns(bench):
    begun = bench.run()
    for device, values in found(bench).items():
        assert [0.95 <= value / TRUE[device] <= 1 for value in values] == [True, True]
    assert found(bench, "capacity_at_least") == {"server": [0, 0], "zeta": [0, 0]}
    assert len(begun) / 4 <= math.log(500) / 0.05 / 4
    assert {device for device, _ in begun[: len(begun) // 2]} == {"server", "zeta"}
    advice = verdict_tables.table(Run(bench.results), "advice").query("goal == 'capacity'")
    assert list(advice["ratio"]) == pytest.approx([TRUE["zeta"] / TRUE["server"]], rel=0.05)


def searched(metrics, bounds=None, units=None, **options):
    """Search a device whose trials give `metrics(load)`. Return the conclusion and the loads."""
    offered = []

    def step(_, load):
        offered.append(load)
        said = {"loss": 0, "latency_p99": 0.001} | metrics(load)
        rows = (Row(name, value, (units or {}).get(name, "")) for name, value in said.items())
        return Judged("ok", "", tuple(rows))

    bounds = search.Search.model_validate(SEARCH | (bounds or {}))
    return search.run(bounds, step, 1, **options), offered


def values(conclusion):
    return {row.metric: row.value for row in conclusion.rows}


def test_a_server_that_collapses_under_overload_is_not_searched_from_the_bottom():
    conclusion, offered = searched(
        lambda load: {"loss": 0.999 * (load > 1500), "served_rate": load},
        {"low": 10, "high": "10k"},
    )
    assert 1425 <= values(conclusion)["capacity"] <= 1500
    assert offered[:2] == [10_000, pytest.approx(1000, rel=0.05)]


@pytest.mark.parametrize(
    ("served", "unit"),
    [
        (lambda load: {"served_rate": min(load, 19_000)}, "req/s"),
        (lambda load: {"throughput_ratio": min(1, 19_000 / load)}, "req/s"),
        (lambda load: {"throughput": min(load, 19_000) / 8}, "bit/s"),
    ],
)
def test_a_tool_that_slows_down_and_loses_nothing_gives_the_rate_that_it_achieved(served, unit):
    conclusion, _ = searched(served, {"high": "300k", "unit": unit}, {"throughput": "B/s"})
    assert values(conclusion)["capacity"] == pytest.approx(19_000, rel=0.01)
    assert values(conclusion)["capacity_at_least"] == 0


def test_the_wait_for_the_last_replies_fails_no_step():
    conclusion, _ = searched(
        lambda load: {"served_rate": load / 1.3, "latency_p99": 0.3}, {"latency_p99": "400ms"}
    )
    assert values(conclusion)["capacity"] == 50_000


@pytest.mark.parametrize("metrics", [lambda _: {}, lambda load: {"throughput": 1e6 * load}])
def test_a_search_that_cannot_tell_what_was_served_stops_and_names_the_metric(metrics):
    conclusion, offered = searched(metrics)
    assert (conclusion.status, len(offered)) == ("failed", 1)
    assert "needs the metric served_rate" in conclusion.reason


def test_what_a_gateway_leaves_to_the_host_is_measured_until_the_clock_resolves_it():
    busy_s = [0.0]

    def metrics(load):
        before = busy_s[0]
        busy_s[0] += 6e-6 * min(load, 1000)
        ticks = math.floor(100 * busy_s[0]) - math.floor(100 * before)
        return {"served_rate": min(load, 1000), "cpu_load_server": ticks / 100}

    found = values(searched(metrics, {"low": 10}, gateway=True)[0])
    assert found["cpu_load_server"] == pytest.approx(0.006, abs=0.001)
    assert found["light_load"] == 10
    assert found["cpu_window"] >= 10 and found["cpu_window_light"] >= 10


def test_a_gateway_that_keeps_the_host_busy_is_not_measured_for_longer():
    conclusion, _ = searched(
        lambda load: {"served_rate": min(load, 1000), "cpu_load_server": load / 2000}, gateway=True
    )
    assert values(conclusion)["cpu_window"] <= 3


def test_a_stopped_search_goes_on_where_it_was(bench, tmp_path):
    whole = bench.run(results=tmp_path / "other", seed=1)
    resumed = bench.run(kill_after=7, seed=1) + bench.run(seed=1)
    assert [(device, at.rate) for device, at in resumed] == [
        (device, at.rate) for device, at in whole
    ]


def hiccup_at(number):
    trials = itertools.count(1)
    return lambda *_: "a hiccup" if next(trials) == number else ""


def test_one_hiccup_decides_nothing(bench):
    for at in range(1, 12):
        bench.sweep(rate={"search": SEARCH}, size=at)
        bench.run(only="device=zeta", before=hiccup_at(at))
    assert [
        0.95 <= each / TRUE["zeta"] <= 1 for (each,) in bench.table(metric="capacity").values()
    ] == [True] * 11


@pytest.mark.parametrize(
    ("high", "limit", "words"),
    [(50_000, 3000, "the load generator gave out first"), (3000, math.inf, "raise `high`")],
)
def test_where_something_else_gives_out_the_result_is_at_least(bench, high, limit, words):
    bench.sweep(rate={"search": SEARCH | {"high": high}})
    bench.run(
        before=lambda device, point: (
            "the load generator" if point.rate > limit and device == "server" else ""
        )
    )
    assert found(bench, "capacity_at_least") == {"server": [1], "zeta": [0]}
    (row,) = Run(bench.results).tidy("toy").query("check == 'at-least'").itertuples()
    assert words in row.warning
    assert 2850 <= row.value <= 3000


def test_a_device_that_misses_the_bounds_at_the_lowest_load_has_no_capacity(bench):
    bench.sweep(rate={"search": SEARCH | {"low": 2000}})
    bench.run()
    (row,) = Run(bench.results).tidy("toy").query("status != 'ok'").itertuples()
    assert (row.device, row.status) == ("zeta", "invalid")
    assert "even at 2,000 req/s, 15.00% was lost" in row.reason


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (SEARCH | {"high": 100}, "must lie well above"),
        (SEARCH | {"los": "1%"}, "Did you mean 'loss'"),
        ({"low": 1, "high": 9}, "latency_p99 is missing"),
        (SEARCH | {"low": "many"}, "write it like 2000/s"),
    ],
)
def test_a_mistake_in_a_search_is_refused_with_its_line(bench, given, words):
    bench.sweep(rate={"search": given})
    with pytest.raises(UserError, match=rf"toy\.yaml, line \d+: .*{words}"):
        bench.run()


def test_a_part_load_costs_what_was_measured_and_not_its_share_of_the_capacitys_cost(bench):
    bench.run()
    run = Run(bench.results)
    own = sizing.capacities(run)["zeta"]
    (offer,) = own["toy"]

    def sized(load):
        (found,) = sizing.size(run, "zeta", own, {"toy": load})
        return found.costs, "A lighter load can take more" in " ".join(found.notes)

    for load in (2000, 4000, 7000):
        costs, extrapolated = sized(load)
        assert (costs.host_cores.value, extrapolated) == (
            pytest.approx(busy(load) - OTHER_WORK),
            False,
        )
    costs, extrapolated = sized(offer.card.sample.mean)
    assert extrapolated
    assert sizing.cores_freed(offer.host, offer.card) == costs.cores_freed
    advice = verdict_tables.table(run, "advice").query("goal == 'capacity'")
    assert list(advice["cores_freed"]) == pytest.approx([costs.cores_freed.value], rel=0.01)


@pytest.mark.slow
def test_size_gives_cores_and_cards_in_proportion_to_the_load(bench):
    bench.run()
    capacity, full = found(bench)["zeta"][0], found(bench)["server"][0]
    cores = 16_000 * (busy(full) - OTHER_WORK) / full
    done = nicbench(bench.folder, "size", "run", "toy=16k/s", "--headroom", "50%", "--json")
    answer = json.loads(done.stdout)["cards"]["zeta"]
    assert answer["host_cores"]["value"] == pytest.approx(cores)
    assert answer["cards"]["value"] == pytest.approx(2 * 16_000 / capacity)
    assert answer["cores_freed"]["value"] == pytest.approx(cores)
    assert answer["card_watts"] is None

    said = nicbench(bench.folder, "size", "run", "toy=16000").stdout
    assert said.startswith(
        "This testbed is emulated, so the answer says nothing about a real card."
    )
    assert (
        f"You would need {math.ceil(20_000 / capacity)} cards like “zeta”, with 20% headroom"
        in said
    )
    assert "each further core adds as much capacity" in said
    assert "99% answered within 20.0 ms" in said

    for wrong, words in {
        "toy=2Gbit/s": "toy is measured in req/s",
        "vpn=1Gbit/s": "nicbench run capacity --config results=run only=workload=vpn",
        "tyo=1": "Did you mean 'toy'",
        "toy=0": "must be above 0",
    }.items():
        refused = nicbench(bench.folder, "size", "run", wrong)
        assert (refused.returncode, words in refused.stdout) == (1, True), refused.stdout
