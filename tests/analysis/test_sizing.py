"""`size` on made-up capacities whose right answer is known.

The host carries 1,000 handshakes a second on one core and 20 W, above an idle 100 W. A card of 30 W
carries 150.
"""

import json
import math
import random

import pytest

from analysis import sizing, verdict_tables
from analysis.run import Run
from analysis.sizing.break_even import break_even
from analysis.sizing.costs import Curve
from analysis.statistics.intervals import Estimate
from analysis.verdicts import UNCLEAR
from nicbench.commands import size
from store.errors import UserError
from tests.support.runs import MadeUp, around

POINT = {"workload": "handshake", "key": "rsa3072", "workers": 16}
UNITS = {"capacity": "op/s", "served_rate": "op/s", "latency_bound": "s"}
BOUNDS = {"loss_bound": 0.01, "latency_bound": 0.05}
UNMETERED = {"capacity": [1000] * 3, "cpu_load_server": 1, **BOUNDS}


@pytest.fixture
def made(tmp_path):
    return MadeUp(tmp_path / "run", facts={"server": {"cores": 32}, "card": {"cores": 16}})


def add_host(made, other_work=0.0, point=POINT):
    made.add(
        "capacity",
        "server",
        point,
        units=UNITS,
        capacity=[1000] * 3,
        cpu_load_server=1 + other_work,
        power_server=120,
        light_load=250,
        cpu_load_server_light=0.25 + other_work,
        power_server_light=105,
        **BOUNDS,
    )


def add_card(made, placement="nic", point=POINT, record=None, **metrics):
    usual = {"capacity": [150] * 3, "cpu_load_server": 0, "power_server": 100, "power_nic": 30}
    record = {"placement": placement, **(record or {})}
    made.add("capacity", "card", point, record, UNITS, **usual | BOUNDS | metrics)


@pytest.fixture
def sized(made, capsys):
    """Gives what the command prints, and the card's part of its JSON."""

    def run(*loads, **options):
        size.command(made.path, list(loads), **options)
        said = capsys.readouterr().out
        size.command(made.path, list(loads), as_json=True, **options)
        return said, json.loads(capsys.readouterr().out)["cards"]["card"]

    return run


def test_other_work_on_the_host_is_not_the_workloads(made, sized):
    add_host(made, other_work=0.2)
    add_card(made, cpu_load_server=0.2)
    _, answer = sized("handshake=2000/s")
    assert answer["host_cores"]["value"] == pytest.approx(2)
    assert answer["cores_freed"]["value"] == pytest.approx(2)
    assert answer["host_watts_saved"]["value"] == pytest.approx(40)
    (found,) = sizing.capacities(made.run())["card"]["handshake"]
    assert sizing.cores_freed(found.host, found.card).value == pytest.approx(0.15)


@pytest.mark.parametrize("idle_from", ["the host's loads", "the card alone", "a light step"])
@pytest.mark.parametrize("other_work", [0, 0.2])
def test_a_gateways_saving_leaves_out_what_the_host_still_does(made, sized, idle_from, other_work):
    add_host(made, other_work)
    light = {}
    if idle_from == "the card alone":
        add_card(made, cpu_load_server=other_work)
    elif idle_from == "a light step":
        light = {"cpu_load_server_light": other_work + 0.005, "power_server_light": 100.1}
        light["light_load"] = 10
    add_card(made, "split", cpu_load_server=other_work + 0.075, power_server=101.5, **light)
    said, answer = sized("handshake=2000/s")
    assert answer["cores_freed"]["value"] == pytest.approx(1)
    assert answer["host_watts_saved"]["value"] == pytest.approx(20)
    assert ("was not measured without" in said) == (idle_from == "the host's loads")


def test_the_advice_frees_the_cores_that_size_frees_at_one_gateways_load(made, sized):
    """The host's other work shows only while the card serves by itself."""
    made.add("capacity", "server", POINT, units=UNITS, **UNMETERED | {"cpu_load_server": 1.2})
    add_card(made, cpu_load_server=0.2)
    add_card(made, "split", cpu_load_server=0.275)
    freed = sized("handshake=150/s")[1]["cores_freed"]
    for table in ("advice", "best"):
        (row,) = verdict_tables.table(made.run(), table).query("placement == 'split'").itertuples()
        assert row.cores_freed == pytest.approx(freed["value"]) == pytest.approx(0.075)


@pytest.mark.parametrize(("resolution", "advice"), [(0.02, "offload"), (0.3, UNCLEAR)])
def test_the_advices_ratio_allows_for_the_searchs_resolution(made, resolution, advice):
    for device, capacity in (("server", 1000), ("card", 1300)):
        found = {"capacity": around(capacity, 0.001), "capacity_resolution": resolution}
        made.add("capacity", device, POINT | {"workers": 32}, units=UNITS, **found)
    (row,) = verdict_tables.table(made.run(), "best").itertuples()
    limits = (1.3 * (1 - resolution), 1.3 / (1 - resolution))
    assert (row.low, row.high) == pytest.approx(limits, rel=0.03)
    assert row.advice == advice


def test_work_that_a_card_leaves_to_the_host_counts_in_any_placement(made, sized):
    add_host(made)
    add_card(made, cpu_load_server=0.08, light_load=37.5, cpu_load_server_light=0.02)
    assert sized("handshake=1500/s")[1]["cores_freed"]["value"] == pytest.approx(1.5 - 0.8)


@pytest.mark.parametrize(("load", "watts"), [(15, 30), (121, 60), (2000, 510)])
def test_a_card_draws_its_whole_power(made, sized, load, watts):
    add_host(made)
    add_card(made)
    assert sized(f"handshake={load}/s")[1]["card_watts"]["value"] == pytest.approx(watts)


def test_cpu_time_below_the_clocks_resolution_is_not_scaled_as_a_zero(made, sized):
    add_host(made)
    add_card(made)
    add_card(made, "split", capacity=[14.4] * 3)
    said, answer = sized("handshake=2000/s")
    assert answer["cores_freed"]["value"] is None
    # One tick in a second, on each of 139 cards.
    assert answer["cores_freed"]["low"] == pytest.approx(2 - 1.39, abs=0.03)
    assert "frees between 0.591 and 2.02 host cores" in said


@pytest.mark.parametrize(
    ("point", "why"),
    [
        (POINT | {"workers": 1}, "used 1 of its 16 cores"),
        ({"workload": "vpn"}, "one tunnel"),
        ({"workload": "vpn", "tunnels": 4}, "`tunnels: all`"),
    ],
)
def test_one_worker_or_one_tunnel_is_not_a_cards_capacity(made, sized, point, why):
    add_host(made, point=point)
    add_card(made, point=point)
    said, answer = sized(f"{point['workload']}=2000")
    assert "You would need at most 17 cards" in said and why in said
    assert answer["workloads"][point["workload"]]["card"]["at_least"]
    assert answer["whole_cards"]["low"] == 1


def test_one_worker_is_the_cards_capacity_where_all_did_no_better(made, sized):
    add_host(made)
    add_card(made, point=POINT | {"workers": 1})
    add_card(made, capacity=[140] * 3)
    assert "You would need 17 cards" in sized("handshake=2000/s")[0]


@pytest.mark.parametrize("resolution", [0.02, 0.2])
def test_equal_searches_leave_their_resolution_as_the_interval(made, sized, resolution):
    add_host(made)
    add_card(made, record={"parameters": {"search_resolution": resolution}})
    cards = sized("handshake=1200/s")[1]["cards"]
    assert (cards["low"], cards["high"]) == pytest.approx((10 * (1 - resolution), 10))


def test_the_interval_allows_for_a_queue_that_short_steps_hide(made, sized):
    add_host(made)
    add_card(made, record={"parameters": {"duration_s": 1}}, latency_p99=0.3)
    assert sized("handshake=1200/s")[1]["cards"]["high"] == pytest.approx(13)


def test_at_most_is_the_end_of_the_interval(made, sized):
    add_host(made)
    add_card(made, capacity=around(150, 0.3, n=3), capacity_at_least=1)
    said, answer = sized("handshake=2000/s")
    most = math.ceil(answer["cards"]["high"])
    assert most > 2 * answer["cards"]["value"]
    assert f"at most {most} cards" in said and f"at most {30 * most:,} W" in said


def test_one_search_gives_no_number_of_cards_to_buy(made, sized):
    add_host(made)
    add_card(made, capacity=[150])
    said, _ = sized("handshake=2000/s")
    assert "too few to say how many cards" in said and "You would need" not in said


def test_below_the_lightest_measured_load_the_interval_reaches_that_loads_cost(made, sized):
    add_host(made)
    add_card(made)
    assert sized("handshake=10/s")[1]["host_cores"]["high"] == pytest.approx(0.25, abs=0.011)


def test_a_mix_may_need_cards_for_each_workload(made, sized):
    for point in (POINT, {"workload": "radius", "workers": 16}):
        add_host(made, point=point)
        add_card(made, point=point)
    assert "You would need 1 to 2 cards" in sized("handshake=10/s", "radius=10/s")[0]


def test_a_card_is_not_sized_by_the_searches_that_it_survived(made, sized):
    add_host(made)
    add_card(made)
    for _ in range(2):
        made.add("capacity", "card", POINT, {"outcome": "invalid", "reason": "no load was found"})
    said, answer = sized("handshake=2000/s")
    assert "no answer for card" in said and "In 2 of 5 searches" in answer["withheld"][0]
    assert answer["cards"] is answer["cores_freed"] is None


@pytest.mark.parametrize(
    ("step", "why"),
    [({"loss": 0}, "Add the metric served_rate"), ({"served_rate": 40}, "served more than 40.0")],
)
@pytest.mark.parametrize("stored", [False, True])
def test_a_stored_search_that_believed_its_offered_load_gives_no_answer(made, step, why, stored):
    add_host(made)
    add_card(made)
    made.add("capacity", "card", POINT | {"rate": 150, "variant": "step"}, units=UNITS, **step)
    made.run().write_tables("capacity")
    (found,) = sizing.capacities(Run(made.path, stored=stored))["card"]["handshake"]
    assert why in found.withheld.text


def test_each_measured_placement_has_its_own_answer_and_the_gateway_leads(made, sized):
    add_host(made)
    add_card(made)
    add_card(made, "split", capacity=[100] * 3, cpu_load_server=0.05)
    said, answer = sized("handshake=2000/s")
    (alone,) = answer["other_placements"]
    assert [each["whole_cards"]["value"] for each in (answer, alone)] == [25, 17]
    assert [each["cores_freed"]["value"] for each in (answer, alone)] == pytest.approx([1, 2])
    assert said.index("“card”, as a gateway to the host") < said.index(
        "“card”, running the whole service"
    )


@pytest.mark.parametrize("policies", [["always", "opportunistic"], ["opportunistic"]])
def test_a_card_that_takes_handshakes_is_sized_without_the_hosts_help(made, sized, policies):
    point = POINT | {"workers": 1}
    add_host(made, point=point)
    for policy in policies:
        capacity = [150 if policy == "always" else 1100] * 3
        own = point | {"policy": policy}
        add_card(made, "handover", own, capacity=capacity, cpu_load_server=0.03)
    said, answer = sized("handshake=2000/s")
    assert "“card”, taking handshakes only" in said
    if "always" in policies:
        assert "You would need 17 cards" in said and "together carry 1,100 op/s" in said
        assert answer["cores_freed"]["value"] == pytest.approx(2 - 0.4)
    else:
        assert "Add `policy: always`" in said and answer["cards"] is None


def test_of_several_kinds_of_work_the_hardest_is_sized_and_named(made, sized):
    for point, capacity in ((POINT | {"resumed_percent": 90}, 900), (POINT | {"tls": "1.2"}, 150)):
        add_host(made, point=point)
        add_card(made, point=point, capacity=[capacity] * 3)
    said, _ = sized("handshake=2000/s")
    assert (
        "You would need 17 cards" in said and "(key rsa3072, tls 1.2)" in said and "2 kinds" in said
    )


#: A core costs 200 a year and a card 10. A watt costs 0.8766.
PRICES = {"card_price": ["50"], "core_price": "1k", "energy_price": "0.1"}


def add_unmetered(made):
    made.add("capacity", "server", POINT, units=UNITS, **UNMETERED)
    card = UNMETERED | {"capacity": [150] * 3, "cpu_load_server": 0}
    made.add("capacity", "card", POINT, units=UNITS, **card)


def test_the_saving_is_the_freed_cores_and_their_energy_less_whole_cards_and_theirs(made, sized):
    add_host(made)
    add_card(made)
    said, answer = sized("handshake=2000/s", **PRICES | {"core_price": "5k"}, card_watts=["999"])
    money = answer["payback"]["with_energy"]
    saving = 2 * 1000 + (40 - 17 * 30) * 0.8766 - 17 * 10
    assert money["yearly_saving"]["value"] == pytest.approx(saving)
    assert money["yearly_saving"]["low"] < saving < money["yearly_saving"]["high"]
    first = (10 + 30 * 0.8766) / (1 + 0.02 * 0.8766)
    assert money["break_even"]["handshake"]["first"]["value"] == pytest.approx(first)
    assert "It pays." in said and "spread over 5 years" in said
    assert "stated" not in said and not answer["card_watts_stated"]


def test_a_full_card_that_saves_less_than_it_costs_breaks_even_at_no_load(made, sized):
    add_host(made)
    add_card(made)
    said, answer = sized("handshake=2000/s", **PRICES | {"card_price": ["500"]})
    assert "It does not pay." in said and "no load breaks even" in said
    assert answer["payback"]["with_energy"]["break_even"]["handshake"]["exists"] is False


def test_a_card_that_may_carry_more_cannot_be_said_not_to_pay(made, sized):
    add_host(made)
    add_card(made, capacity_at_least=1)
    said, answer = sized("handshake=2000/s", **PRICES)
    assert "not clear whether it pays. The net saving is between" in said
    assert (
        "not clear whether the cards break even at any load" in said
        and answer["payback"]["pays"] is None
    )


def test_one_search_gives_no_verdict_on_the_money(made, sized):
    add_host(made)
    add_card(made, capacity=[150])
    said, answer = sized("handshake=2000/s", **PRICES | {"core_price": "1M"})
    assert "too few to say whether it pays" in said and answer["payback"]["pays"] is None


@pytest.mark.parametrize(
    ("options", "missing"),
    [
        (PRICES, ["card_watts", "core_watts"]),
        (PRICES | {"core_watts": "20"}, ["card_watts"]),
        (
            PRICES | {"energy_price": None, "core_watts": "20", "card_watts": ["5"]},
            ["energy_price"],
        ),
        (PRICES | {"card_price": None, "energy_price": "0"}, ["card_price"]),
    ],
)
def test_what_is_unknown_does_not_count_as_zero(made, sized, options, missing):
    add_unmetered(made)
    said, answer = sized("handshake=2000/s", **options)
    money = answer["payback"]
    assert (money["missing"], money["with_energy"], money["pays"]) == (missing, None, None)
    assert "Whether it pays is not known" in said and f"--{missing[0].replace('_', '-')}" in said
    assert ("Before energy, the net saving is 230 a year" in said) == (missing != ["card_price"])


def test_stated_watts_stand_in_for_a_measurement_and_are_marked(made, sized):
    add_unmetered(made)
    options = PRICES | {"core_watts": "20", "card_watts": ["1", "card=5"], "years": "2.5"}
    said, answer = sized("handshake=2000/s", **options)
    saving = 2 * 400 + (40 - 17 * 5) * 0.8766 - 17 * 20
    assert answer["payback"]["with_energy"]["yearly_saving"]["value"] == pytest.approx(saving)
    assert said.count("(stated, not measured)") == 2 and "spread over 2.5 years" in said
    assert answer["card_watts_stated"] and answer["host_watts_stated"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"core_price": "1,500"}, "--core-price: cannot read '1,500'"),
        ({"energy_price": "-1"}, "--energy-price: cannot read"),
        ({"core_watts": "5/s"}, "--core-watts: cannot read"),
        ({"years": "0"}, "--years: it must be above 0"),
        ({"card_price": ["crad=5"]}, "Did you mean 'card'"),
        ({"card_price": ["5", "6"]}, "once for all cards"),
    ],
)
def test_a_figure_that_could_be_misread_is_refused(made, sized, options, words):
    add_unmetered(made)
    with pytest.raises(UserError, match=words):
        sized("handshake=2000/s", **options)


def test_the_loads_that_break_even_are_those_found_by_trying_each_load():
    chance, kinds = random.Random(1), set()
    for _ in range(150):
        loads = (0.0, *sorted(chance.uniform(5, 100) for _ in range(chance.randint(1, 3))))
        values = [0, *(load * chance.uniform(-0.2, 2) for load in loads[1:])]
        worth = Curve(loads, tuple(Estimate(*[value] * 3) for value in values))
        cost, per_unit = chance.uniform(1, 30), chance.choice([0, 1 / chance.uniform(3, 40)])
        found = break_even(worth, Estimate(*[cost] * 3), Estimate(*[per_unit] * 3))
        first, lasting = found.first.value, found.lasting.value

        def saving(load, worth=worth, cost=cost, per_unit=per_unit):
            return worth.at(load).value - cost * max(1, math.ceil(load * per_unit))

        for load in range(1, 300, 3):
            assert saving(load) < 0 or load >= first
            assert saving(load) >= 0 or load <= lasting
        if first < math.inf:
            assert saving(first) == pytest.approx(0, abs=1e-9)
        if lasting < math.inf:
            assert saving(lasting - 1e-6) < 0 <= saving(lasting + 1e-6)
        else:
            assert saving(1e7) < 0
        kinds.add((first < math.inf, lasting < math.inf, lasting > first + 1e-6))
    assert len(kinds) == 4
