"""A card's worth in host cores, and what the limits of the two sides do to a verdict."""

import math

import pytest

from analysis import verdict_tables
from store.limit import Limit
from tests.support.runs import MadeUp, around

FULL = {"tls": "1.3", "handshake": "full", "size": 1024}
FACTS = {"server": {"cores": 32}, "card": {"cores": 16}}
ONE, ALL = Limit("one core", "One was busy."), Limit("all cores", "All were busy.")
CLIENT = Limit("client", "The client was busy. Add clients.", True)


def serve(made, device, workers, rate, limit, busy=None, **levels):
    metrics = {"request_rate": around(rate), "request_time": [50 / it for it in around(rate)]}
    if busy:
        metrics["cpu_load_server"] = busy
    point = FULL | {"workers": workers, "connections": 50} | levels
    made.add("https", device, point, limit=limit, units={"request_time": "s"}, **metrics)


def best(made, goal="throughput"):
    (row,) = verdict_tables.table(made.run(), "best").query("goal == @goal").itertuples()
    return row


def said(made):
    answer = verdict_tables.table(made.run(), "answer").fillna("")
    return " ".join(answer["headline"] + " " + answer["sentence"]).replace("\u00a0", " ")


def test_the_answer_leads_with_the_whole_cards_worth_and_its_limit(tmp_path):
    made = MadeUp(tmp_path, facts=FACTS)
    serve(made, "server", 1, 1000, ONE, busy=1)
    serve(made, "server", 32, 24_000, ALL, busy=32)
    serve(made, "card", 1, 100, ONE)
    serve(made, "card", 16, 3100, Limit("accelerator", "It waited."), accelerator="pka")
    row = best(made)
    assert (row.advice, row.scope) == ("keep on host", "device")
    assert (row.nic_limit, row.host_limit) == ("accelerator", "all cores")
    assert row.host_cores_low < row.host_cores == pytest.approx(3.1) and row.host_cores_high > 3.1
    assert math.isnan(best(made, "latency").host_cores)
    assert verdict_tables.table(made.run(), "unjudged").empty
    text = said(made)
    assert text.index("whole card does the work of 3.1 host cores (the host has 32)") < text.index(
        "keep it"
    )
    assert "The card was limited by its accelerator." in text


@pytest.mark.parametrize(
    ("card", "cores"), [(500, 0.5), (8000, 8), (23_000, 23), (30_000, 40)], ids=str
)
def test_a_card_that_beats_the_whole_host_is_worth_more_cores_than_it_has(tmp_path, card, cores):
    made = MadeUp(tmp_path, facts=FACTS)
    serve(made, "server", 1, 1000, ONE)
    serve(made, "server", 32, 24_000, ALL)
    serve(made, "card", 16, card, ALL)
    assert best(made).host_cores == pytest.approx(cores)


def test_a_host_that_the_client_held_back_cannot_lose_but_still_gives_the_cores(tmp_path):
    made = MadeUp(tmp_path, facts=FACTS)
    serve(made, "server", 1, 1000, ONE, busy=1)
    serve(made, "server", 32, 900, CLIENT, busy=1.5)
    serve(made, "card", 16, 3000, ALL)
    row = best(made)
    assert (row.advice, row.withheld) == ("no clear difference", "at least")
    assert row.host_cores == pytest.approx(3)
    assert "Add clients." in said(made)


def test_a_side_that_was_held_back_wins_by_at_least_its_lead(tmp_path):
    made = MadeUp(tmp_path, facts=FACTS)
    serve(made, "server", 1, 3000, CLIENT, busy=0.5)
    serve(made, "card", 1, 1000, ONE)
    row = best(made)
    assert (row.advice, row.host_at_least, row.nic_at_least) == ("keep on host", True, False)
    assert row.host_cores == pytest.approx(0.5 / 3, rel=1e-3)
    assert "the host has at least 3.0 times the throughput" in said(made)


@pytest.mark.parametrize(
    "limit", [CLIENT, Limit("link", "Full.", True), Limit("unknown", "Idle.", True)]
)
def test_sides_that_were_both_held_back_are_neither_ranked_nor_equivalent(tmp_path, limit):
    made = MadeUp(tmp_path, facts=FACTS)
    serve(made, "server", 1, 1000, limit)
    serve(made, "card", 1, 1000, limit)
    for goal in ("throughput", "latency"):
        assert (best(made, goal).withheld, best(made, goal).equivalent) == ("at least", False)
    assert math.isnan(best(made).host_cores)


def test_the_limit_of_a_flow_leaves_the_pings_before_it_alone(tmp_path):
    made = MadeUp(tmp_path, facts=FACTS)
    for device, rtt in (("server", 8e-4), ("card", 4e-4)):
        point = {"cipher": "aes-256-gcm"}
        made.add("vpn", device, point, limit=CLIENT, rtt=around(rtt), throughput=around(1e9))
    assert (best(made, "latency").advice, best(made).withheld) == ("offload", "at least")


def test_too_few_connections_do_not_make_a_whole_device(tmp_path):
    made = MadeUp(tmp_path, facts=FACTS)
    serve(made, "server", 32, 1000, Limit("round trip", "They took turns."))
    serve(made, "card", 16, 2000, ALL)
    assert best(made).scope != "device"


def test_a_share_of_an_offered_load_gives_no_host_cores_without_cpu_time(tmp_path):
    made = MadeUp(tmp_path, facts=FACTS)
    point = {"workload": "sustained", "rate": 9500, "threading": "single"}
    for device, share in (("server", 0.1), ("card", 0.9)):
        made.add("radius", device, point, throughput_ratio=around(share), served_rate=9500 * share)
    assert math.isnan(best(made).host_cores)


def test_a_card_whose_lost_trials_may_flatter_it_is_given_no_worth(tmp_path):
    made = MadeUp(tmp_path, facts=FACTS)
    serve(made, "server", 32, 24_000, ALL, busy=32)
    serve(made, "card", 16, 3100, ALL)
    assert best(made).host_cores > 0
    for _ in range(5):
        lost = {"outcome": "invalid", "reason": "212 requests were lost"}
        made.add("https", "card", FULL | {"workers": 16, "connections": 50}, lost)
    row = best(made)
    assert row.advice == "keep on host" and math.isnan(row.host_cores)


@pytest.mark.parametrize("cause", [CLIENT, Limit("offered load", "Raise `high`.", True)])
def test_a_capacity_that_is_a_lower_bound_says_why_one_search_ended_early(tmp_path, cause):
    made = MadeUp(tmp_path, facts=FACTS)
    for capacity, limit in ((18_000, ONE), (22_000, cause), (20_000, ONE)):
        for device, its in (("server", limit), ("card", ONE)):
            search = {"capacity": [capacity], "capacity_at_least": [float(its.at_least)]}
            made.add("capacity", device, {"workload": "radius"}, limit=its, **search)
    answer = said(made)
    assert (
        f"In 1 of 3 searches, the device did not reach its limit. {cause.limit_evidence}" in answer
    )
    assert "The host may be able to do more than was measured. In 1 of 3" in answer
    assert ("clients" in answer) == (cause is CLIENT)
    assert "The host was limited by" not in answer and "Each side was limited" not in answer


def test_the_range_of_the_whole_cards_worth_says_which_workloads_it_covers(tmp_path):
    made = MadeUp(tmp_path, facts=FACTS)
    for tls, rate in (("1.3", 8000), ("1.2", 2000)):
        serve(made, "server", 32, 32_000, ALL, tls=tls)
        serve(made, "card", 16, rate, ALL, tls=tls)
    assert "2.0 to 8.0 host cores" in said(made) and "Some workloads" not in said(made)
    serve(made, "server", 1, 1000, ONE, handshake="resumed")
    serve(made, "card", 1, 10, ONE, handshake="resumed")
    assert "2.0 to 8.0 host cores" in said(
        made
    ) and "Some workloads were measured with all" in said(made)
