"""Where a caveat could reverse a verdict there is none, and the answer says why."""

import math
import shutil

import pytest

from analysis import verdict_tables
from analysis.compare import compare
from analysis.run import Run
from analysis.verdicts import EQUIVALENT, NO_VERDICT, TRADE_OFF
from store.caveat import Caveat
from store.records import Launch, Record, Row, Source
from tests.support.runs import MadeUp, around

OFFLOAD, KEEP, NONE = "offload", "keep on host", "no clear difference"
TUNNEL = {"cipher": "aes-256-gcm"}
HASH = {"algorithm": "sha256", "operation": "hash", "size": 16384}
CORES = {"server": {"cores": 32}, "card": {"cores": 16}}


def best(path, goal=None):
    table = verdict_tables.table(Run(path), "best")
    return [row for row in table.itertuples() if goal in (None, row.goal)]


def verdict(path, goal=None):
    (row,) = best(path, goal)
    return row.advice, row.withheld


def answer(path):
    table = verdict_tables.table(Run(path), "answer").query("subject != ''")
    said = table["sentence"] + " " + table["command"]
    return [*zip(table["advice"].replace(NO_VERDICT, ""), said, strict=True)]


@pytest.mark.parametrize(
    ("fact", "card", "server"), [("mtu", 9000, 1500), ("esp_batching", True, False)]
)
def test_a_fact_that_differs_between_the_sides_withholds_the_verdict(tmp_path, fact, card, server):
    for name, ours in (("unlike", card), ("alike", server)):
        made = MadeUp(tmp_path / name, facts={"card": {fact: ours}, "server": {fact: server}})
        for device, rate in (("card", 500), ("server", 100)):
            made.add(
                "vpn", device, TUNNEL, {"evidence": {"esp": "kernel"}}, throughput=around(rate)
            )
    assert verdict(tmp_path / "unlike") == (NONE, "unlike-setup")
    assert verdict(tmp_path / "alike") == (OFFLOAD, "")


def test_sides_that_were_set_up_differently_get_no_verdict_either_way(tmp_path):
    for name, card in (("slower", 20), ("faster", 500), ("equal", 100)):
        made = MadeUp(tmp_path / name)
        made.add("vpn", "server", TUNNEL, {"evidence": {"esp": "kernel"}}, throughput=around(100))
        made.add("vpn", "card", TUNNEL, {"evidence": {"esp": "userspace"}}, throughput=around(card))
        assert verdict(made.path) == (NONE, "unlike-setup")
        assert not best(made.path)[0].equivalent
    ((heading, sentence),) = answer(made.path)
    assert not heading and "esp=userspace" in sentence and "./run vpn" in sentence


def test_an_accelerator_does_not_hide_a_difference_in_the_set_up(tmp_path):
    made = MadeUp(tmp_path)
    made.add("vpn", "server", TUNNEL, {"evidence": {"esp": "userspace"}}, throughput=around(100))
    offloaded = TUNNEL | {"offload": "crypto"}
    made.add("vpn", "card", offloaded, {"evidence": {"esp": "kernel"}}, throughput=around(900))
    assert verdict(tmp_path) == (NONE, "unlike-setup")


def test_an_accelerators_own_driver_is_no_difference_in_the_set_up(tmp_path):
    made, point = MadeUp(tmp_path), {"algorithm": "aes-256-gcm", "size": 64, "burst": 32}
    made.add(
        "cryptodev", "server", point, {"evidence": {"driver": "openssl"}}, throughput=around(1)
    )
    on_card = point | {"accelerator": "cpt"}
    made.add("cryptodev", "card", on_card, {"evidence": {"driver": "cn10k"}}, throughput=around(9))
    assert verdict(tmp_path) == (OFFLOAD, "")


@pytest.mark.parametrize(
    ("card_version", "card", "expected"),
    [
        ("1.1.1f", 900, (NONE, "gcm-version")),
        ("1.1.1f", 20, (KEEP, "")),
        ("3.5.0", 20, (KEEP, "")),
    ],
)
def test_the_benchmark_that_does_less_work_cannot_win(tmp_path, card_version, card, expected):
    versions = {"server": "3.0.19", "card": card_version}
    made = MadeUp(tmp_path, facts={h: {"versions": {"openssl": v}} for h, v in versions.items()})
    point = {"algorithm": "aes-256-gcm", "operation": "encrypt", "size": 16}
    made.add("speed", "server", point, throughput=around(100))
    made.add("speed", "card", point, throughput=around(card))
    assert verdict(tmp_path) == expected


@pytest.mark.parametrize(
    ("card", "expected"), [(200, (OFFLOAD, "")), (50, (NONE, "client-limit")), (100, None)]
)
def test_a_side_that_the_client_held_back_can_win_but_cannot_lose(tmp_path, card, expected):
    made = MadeUp(tmp_path)
    made.add("https", "server", {"size": 1}, request_rate=around(100))
    made.add("https", "card", {"size": 1}, request_rate=around(card), generator_load=1.0)
    assert not best(tmp_path)[0].equivalent
    assert expected in (None, verdict(tmp_path))


@pytest.mark.parametrize(
    ("server", "withheld"), [((100, 130, 150), True), ((100, 300, 600), False)]
)
def test_a_host_that_hardly_scales_cannot_lose(tmp_path, server, withheld):
    made = MadeUp(tmp_path, facts={"server": {"cores": 10}, "card": {"cores": 10}})
    for workers, rate in zip((1, 4, 10), server, strict=True):
        for device, own in (("server", rate), ("card", 200 * workers)):
            values = {"request_rate": around(own), "request_time": around(50 / own)}
            made.add("https", device, {"size": 1, "workers": workers}, **values)
    expected = (NONE, "no-scaling") if withheld else (OFFLOAD, "")
    assert verdict(tmp_path, "throughput") == verdict(tmp_path, "latency") == expected


@pytest.mark.parametrize(
    ("lost", "card", "expected"),
    [(7, 1, (NONE, "survivors")), (7, 9, (KEEP, "")), (1, 1, (OFFLOAD, ""))],
)
def test_a_side_does_not_win_on_its_survivors(tmp_path, lost, card, expected):
    made, point = MadeUp(tmp_path), {"workload": "batch", "threading": "single"}
    made.add("radius", "server", point, batch_time=around(3, n=10))
    made.add("radius", "card", point, batch_time=around(card, n=10 - lost))
    for _ in range(lost):
        made.add(
            "radius", "card", point, {"outcome": "invalid", "reason": "212 requests were lost"}
        )
    assert verdict(tmp_path) == expected
    assert ("requests were lost" in answer(tmp_path)[0][1]) == bool(expected[1])


@pytest.mark.parametrize(
    ("outcome", "expected"), [("failed", (NONE, "lost-setting")), ("unsupported", (OFFLOAD, ""))]
)
def test_a_side_whose_accelerator_never_worked_cannot_lose(tmp_path, outcome, expected):
    made, point = MadeUp(tmp_path), {"algorithm": "rsa2048", "operation": "sign"}
    made.add("speed", "server", point, rate=around(100))
    made.add("speed", "server", point | {"accelerator": "qat"}, {"outcome": outcome})
    made.add("speed", "card", point, rate=around(300))
    assert verdict(tmp_path) == expected


@pytest.mark.parametrize(("busy", "expected"), [(1.0, (OFFLOAD, "")), (20.0, (NONE, "busy-host"))])
def test_other_work_withholds_only_a_lead_that_it_could_explain(tmp_path, busy, expected):
    made = MadeUp(tmp_path, facts=CORES)
    loaded = {"evidence": {"background_load": {"server": busy}}}
    made.add("speed", "server", HASH, loaded, throughput=around(100))
    made.add("speed", "card", HASH, throughput=around(200))
    assert verdict(tmp_path) == expected


def test_a_users_own_caveat_withholds_even_behind_a_harmless_one(tmp_path):
    made = MadeUp(tmp_path)
    made.add("speed", "server", HASH, throughput=around(100))
    point = HASH | {"accelerator": "none", "processes": 1}
    for number, value in enumerate(around(300), 1):
        row = Caveat("short-steps", "Short.").marked(Row("throughput", value, "B/s"))
        source = Source("a", 1, (Caveat("cut", "It was cut off.").marked(row),))
        made.folder.add(Record("speed", "nic", "card", point, number, source=source))
    assert verdict(tmp_path) == (NONE, "cut")


def test_smoke_gives_no_advice(tmp_path):
    made = MadeUp(tmp_path)
    made.folder.add_launch(Launch("vpn", 1, 1, False, "", {"effort": "smoke"}, {}, 0))
    made.add("vpn", "server", TUNNEL, throughput=around(100))
    made.add("vpn", "card", TUNNEL, throughput=around(900))
    assert verdict(tmp_path) == (NONE, "smoke")
    ((_, sentence),) = answer(tmp_path)
    assert "effort=quick" in sentence and "too few trials for a verdict" in sentence


def test_a_gap_between_single_runs_is_reported_and_is_no_verdict(tmp_path):
    made = MadeUp(tmp_path)
    made.add("vpn", "server", {"cipher": "aes-256-cbc"}, throughput=around(100, 0.001, 20))
    made.add("vpn", "server", TUNNEL, throughput=100)
    made.add("vpn", "card", TUNNEL, throughput=400)
    (row,) = best(tmp_path)
    assert (row.advice, row.withheld, math.isnan(row.p_value)) == (NONE, "single run", True)
    assert row.more_blocks > 0
    headings, sentences = zip(*answer(tmp_path), strict=True)
    assert not any(headings) and any("4.0 times" in each for each in sentences)


@pytest.mark.parametrize("imported", [None, {"study": "theirs"}])
@pytest.mark.parametrize(("card", "expected"), [(103, NONE), (109, NONE), (125, OFFLOAD)])
def test_a_steady_offset_under_a_tenth_is_no_verdict(tmp_path, imported, card, expected):
    made = MadeUp(tmp_path, imported=imported)
    made.add("vpn", "server", TUNNEL, throughput=[100.0] * 5)
    made.add("vpn", "card", TUNNEL, throughput=[float(card)] * 5)
    assert verdict(tmp_path) == (expected, "")


def hashing(path, card_on_all_cores=None, server_cores=32):
    made = MadeUp(path, facts=CORES)
    for size in (1024, 16384):
        made.add("speed", "server", HASH | {"size": size}, throughput=around(100))
        made.add("speed", "card", HASH | {"size": size}, throughput=around(130))
    if card_on_all_cores:
        unit = {"units": {"throughput": "B/s"}}
        on_server, on_card = HASH | {"processes": server_cores}, HASH | {"processes": 16}
        made.add("scaling", "server", on_server, **unit, throughput=around(100 * server_cores))
        made.add("scaling", "card", on_card, **unit, throughput=around(card_on_all_cores))
    return path


def test_one_core_is_called_one_core(tmp_path):
    assert {row.scope for row in best(hashing(tmp_path))} == {"core"}
    (_, scope), (heading, finding) = answer(tmp_path)
    assert heading == OFFLOAD and "Core for core" in finding and "may change them" in scope


@pytest.mark.parametrize(("card", "headings"), [(2080, [KEEP]), (3200, [EQUIVALENT])])
def test_the_whole_devices_decide_and_one_core_is_a_detail(tmp_path, card, headings):
    assert [row.scope for row in best(hashing(tmp_path, card))] == ["core", "core", "device"]
    assert [heading for heading, _ in answer(tmp_path) if heading] == headings
    assert "30% more" in " ".join(sentence for _, sentence in answer(tmp_path))


def test_a_host_that_was_given_fewer_cores_cannot_lose(tmp_path):
    row = best(hashing(tmp_path, 2080, server_cores=4))[-1]
    assert (row.advice, row.withheld) == (NONE, "fewer-cores")


def test_https_latency_has_the_handshake_in_it(tmp_path):
    made, point = MadeUp(tmp_path), {"size": 1, "handshake": "full", "connections": 50}
    made.add("https", "server", point, latency_mean=around(0.02), request_rate=around(500))
    made.add("https", "card", point, latency_mean=around(0.01), request_rate=around(100))
    (row,) = best(tmp_path, "latency")
    assert (row.advice, row.host_mean) == (KEEP, pytest.approx(0.1, rel=0.01))


def test_hardware_is_held_against_the_best_software_and_software_is_no_offload(tmp_path):
    made = MadeUp(tmp_path, ())
    for connections, modes in (
        (1, {"userspace": 2, "software-ktls": 3}),
        (8, {"userspace": 2, "software-ktls": 3, "inline": 4.2}),
    ):
        for mode, rate in modes.items():
            point = {"mode": mode, "containers": 0, "connections": connections}
            made.add("ktls", "server", point, throughput=around(rate))
    for name in ("best", "advice"):
        (row,) = verdict_tables.table(made.run(), name).itertuples()
        assert (row.accelerator, row.ratio) == ("inline", pytest.approx(1.4))


def test_cores_are_freed_at_the_load_that_the_card_carries(tmp_path):
    made = MadeUp(tmp_path)
    for device, rate, busy, rtt in (("server", 2e9, 2.0, 2), ("card", 2e8, 0.01, 1)):
        values = {"throughput": around(rate), "cpu_load_server": around(busy), "rtt": around(rtt)}
        made.add("vpn", device, TUNNEL, **values)
    assert [row.cores_freed for row in best(tmp_path)] == pytest.approx([0.19, 0.19])


@pytest.mark.parametrize(
    ("after", "limited", "expected"),
    [
        (50, "after", (NONE, False, "client-limit")),
        (50, "before", ("worse", True, "")),
        (200, "before", (NONE, False, "client-limit")),
    ],
)
def test_compare_keeps_both_runs_caveats_under_the_same_rule(tmp_path, after, limited, expected):
    for name, rate in (("before", 100), ("after", after)):
        load = 1.0 if name == limited else 0.1
        made = MadeUp(tmp_path / name)
        made.add("https", "card", {"size": 1}, request_rate=around(rate), generator_load=load)
    compared = compare([tmp_path / "before", tmp_path / "after"])
    (change,) = compared.changes
    assert (change.verdict, change.regression, change.withheld) == expected
    assert [each.check for each in compared.caveats["after"]] == ["client-limit"]


def test_compare_gives_no_verdict_across_set_ups(tmp_path):
    for name, esp, rate in (("before", "kernel", 100), ("after", "userspace", 20)):
        made = MadeUp(tmp_path / name)
        made.add("vpn", "card", TUNNEL, {"evidence": {"esp": esp}}, throughput=around(rate))
    compared = compare([tmp_path / "before", tmp_path / "after"])
    assert [change.withheld for change in compared.changes] == ["unlike-setup"]
    assert compared.untested() == ["after"]


@pytest.mark.parametrize(
    ("name", "headings", "withheld"),
    [
        ("one-core", [OFFLOAD], {""}),
        ("one-core-and-all", [KEEP], {""}),
        ("unequal-loads", [TRADE_OFF], {""}),
        ("unlike-esp", [], {"unlike-setup"}),
        ("survivors", [], {"survivors"}),
    ],
)
def test_the_runs_whose_right_answer_is_known(shared, tmp_path, name, headings, withheld):
    shutil.unpack_archive(shared / "wrong-answers/runs.tar.xz", tmp_path, filter="data")
    assert [heading for heading, _ in answer(tmp_path / name) if heading] == headings
    assert {row.withheld for row in best(tmp_path / name)} == withheld
    freed = {round(row.cores_freed, 2) for row in best(tmp_path / name) if row.cores_freed > 0}
    assert freed == ({0.19} if name == "unequal-loads" else set())
