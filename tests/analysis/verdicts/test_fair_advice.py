"""Best against best, the comparisons that cannot be won, and the kinds of not knowing."""

import csv
import shlex
import statistics
from dataclasses import replace

import pytest

from analysis import comparisons, pairing, verdict_tables
from analysis.assessment import Assessment
from analysis.run import Run
from experiments.registry import describe
from hosts.config.fields import duration_s
from store.caveat import Caveat
from store.records import Launch, Record, Row, Source
from tests.support.runs import MadeUp, around

TUNNEL = {"cipher": "aes-256-gcm"}
UNCLEAR = "no clear difference"


def table(made, name="best", **options):
    return list(verdict_tables.table(Run(made.path, **options), name).itertuples())


def pair(folder, card, server, record=None, **manifest):
    made = MadeUp(folder, **manifest)
    made.add("vpn", "server", TUNNEL, throughput=server)
    made.add("vpn", "card", TUNNEL, record, throughput=card)
    return made


def test_drift_that_both_sides_share_hides_nothing_unless_they_share_no_blocks(tmp_path):
    server, card = [100, 200, 140, 70], [151, 298, 212, 104]
    (paired,) = table(pair(tmp_path / "a", card, server))
    assert (paired.advice, paired.method, paired.blocks) == ("offload", "paired", 4)
    assert 1.45 < paired.low < paired.ratio < paired.high < 1.55
    later = pair(tmp_path / "b", card, server, {"launch": 2})
    imported = pair(tmp_path / "c", card, server, imported={"study": "theirs"})
    for (row,) in map(table, (later, imported)):
        assert (row.advice, row.method) == (UNCLEAR, "unpaired")
        assert "unpaired" in row.note


def test_equivalence_follows_the_margin(tmp_path):
    made = pair(tmp_path, around(100, 0.06), around(100, 0.001))
    (wide,), (narrow,) = table(made, "advice"), table(made, "advice", margin=1.03)
    assert (wide.advice, wide.equivalent, wide.settle) == (UNCLEAR, True, "")
    assert (narrow.equivalent, narrow.margin) == (False, 1.03)
    assert narrow.more_blocks > 0


def test_an_open_row_gives_the_time_and_the_command(tmp_path):
    made = pair(tmp_path, [120, 200, 150], [100, 101, 99])
    config = {"effort": "quick", "sweep": [{"repetitions": 3}]}
    made.folder.add_launch(Launch("vpn", 1, 1, False, "", config, {}, 0))
    (row,) = table(made)
    assert (row.advice, row.equivalent) == (UNCLEAR, False)
    assert row.settle_s == row.more_blocks * 2 * 1.5
    *command, budget = shlex.split(row.settle)
    assert command[:4] == ["./run", "vpn", "--config", "effort=quick"]
    assert "cipher=aes-256-gcm" in command[4]
    assert row.settle_s < float(budget.removeprefix("budget=").removesuffix("s"))


def commands(made, experiment, effort, **config):
    made.folder.add_launch(Launch(experiment, 1, 1, False, "", {"effort": effort, **config}, {}, 0))
    (answer,) = Assessment(made.run()).answers
    return [shlex.split(command) for command in answer.commands.values()]


@pytest.mark.parametrize("effort", ["quick", "paper"])
def test_an_open_search_is_repeated_with_the_effort_that_has_its_point(tmp_path, effort):
    made, units = MadeUp(tmp_path), {"capacity": "op/s", "served_rate": "op/s"}
    point = {"workload": "handshake", "key": "rsa4096"}
    for device, found in (("server", [339, 354, 361]), ("card", [333, 207, 426])):
        made.add("capacity", device, point, units=units, capacity=found)
        step = point | {"rate": 430, "variant": "step"}
        made.add("capacity", device, step, units=units, served_rate=[430] * 30)
    ((*_, kept, only, budget),) = commands(made, "capacity", effort)
    assert (kept, only) == (f"effort={effort}", "only=workload=handshake,key=rsa4096")
    (row,) = table(made)
    # A block has two searches, each with eleven records of 1.5 s.
    assert row.settle_s == row.more_blocks * 33 < duration_s(budget.removeprefix("budget="))


def test_noise_that_no_repetitions_would_overcome_still_gets_a_command_that_measures(tmp_path):
    made = pair(tmp_path, [1, 10_000, 100, 100], [100, 100, 1, 10_000])
    ((*_, kept, _, budget),) = commands(made, "vpn", "paper")
    assert (kept, budget) == ("effort=paper", "budget=20s")
    (row,) = table(made)
    assert row.settle == ""


def test_a_budget_that_is_spent_is_not_advised_again(tmp_path):
    made = pair(tmp_path, [1, 10_000, 100, 100], [100, 100, 1, 10_000])
    ((*_, budget),) = commands(made, "vpn", "quick", budget_s=20.0)
    assert budget == "budget=30s"


def test_a_gap_that_would_do_alone_does_not_in_a_large_table(tmp_path):
    made = pair(tmp_path, [120, 135, 150, 128], [100] * 4)
    assert table(made)[0].advice == "offload"
    for size in range(1, 30):
        for device in ("server", "card"):
            made.add("speed", device, {"algorithm": "sha256", "size": size}, throughput=around(9))
    (row,) = (each for each in table(made) if each.experiment == "vpn")
    assert (row.advice, row.low > 1) == (UNCLEAR, True)


def test_each_side_is_taken_at_its_best_setting(tmp_path):
    made = MadeUp(tmp_path)
    shares = {"server": {"single": 0.9, "multi": 0.3}, "card": {"single": 0.4, "multi": 0.5}}
    for device, own in shares.items():
        for threading, share in own.items():
            point = {"workload": "sustained", "rate": 9500, "threading": threading}
            made.add("radius", device, point, throughput_ratio=around(share))
    (row,) = table(made)
    assert (row.advice, row.ratio) == ("keep on host", pytest.approx(0.5 / 0.9))
    assert (row.nic_setting, row.host_setting) == ("threading=multi", "threading=single")
    (alike,) = (each for each in table(made, "advice") if each.advice == "offload")
    assert alike.best_advice == "keep on host"
    assert "best setting" in alike.note


def test_the_plain_path_decides_nothing_and_gives_the_tunnels_cost(tmp_path):
    made = pair(tmp_path, around(50), around(100))
    made.add("vpn", "server", {"cipher": "plaintext"}, throughput=around(400))
    made.add("vpn", "card", {"cipher": "plaintext"}, throughput=around(1000))
    (row,) = table(made)
    assert (row.nic_cost, row.host_cost) == pytest.approx((0.05, 0.25))
    assert row.nic_cost_low < 0.05 < row.nic_cost_high
    (plain,) = (each for each in table(made, "advice") if each.label == "plaintext")
    assert (plain.advice, plain.withheld, plain.ratio) == (UNCLEAR, "baseline", pytest.approx(2.5))


@pytest.mark.parametrize(("loss", "expected"), [(0.0, "offload"), (0.3, UNCLEAR)])
def test_a_side_that_drops_load_does_not_win_on_latency(tmp_path, loss, expected):
    made = MadeUp(tmp_path)
    made.add("vpn", "server", TUNNEL, rtt=around(2), loss=0.0)
    made.add("vpn", "card", TUNNEL, rtt=around(1), loss=loss)
    (row,) = table(made)
    assert row.advice == expected
    assert ("served only 70.0%" in row.note) == bool(loss)


@pytest.mark.parametrize(
    ("outcome", "expected"), [("invalid", UNCLEAR), ("unsupported", "offload")]
)
def test_a_masked_host_stands_in_only_if_it_lacks_the_instructions(tmp_path, outcome, expected):
    made = MadeUp(tmp_path)
    point = {"algorithm": "aes-256-gcm", "size": 16, "instructions": "native"}
    made.add("scaling", "card", point, throughput=around(500))
    made.add("scaling", "server", point, {"outcome": outcome}, throughput=around(900))
    made.add("scaling", "server", point | {"instructions": "masked"}, throughput=around(100))
    assert [row.advice for name in ("advice", "best") for row in table(made, name)] == [
        expected
    ] * 2


@pytest.mark.parametrize(
    ("card", "server", "expected"),
    [(0, 0, "keep on host"), (0, 1, "keep on host"), (1, 0, UNCLEAR), (1, 1, UNCLEAR)],
)
def test_a_capacity_that_is_only_at_least_cannot_lose(tmp_path, card, server, expected):
    made = MadeUp(tmp_path)
    for device, capacity, bounded, load in (("card", 50, card, 0.1), ("server", 100, server, 1.0)):
        found = {"capacity": around(capacity), "capacity_at_least": bounded, "rtt": 1}
        made.add("vpn", device, TUNNEL, **found, cpu_load_server=load)
    (row,) = table(made)
    assert (row.goal, row.advice) == ("capacity", expected)
    # The server keeps 0.1 cores busy even while the card serves, so those are not the workload's.
    host_cores_a_unit = statistics.fmean(0.9 / capacity for capacity in around(100))
    assert row.cores_freed == pytest.approx(50 * host_cores_a_unit)


def test_the_control_shows_false_alarms_and_the_least_detectable_difference(tmp_path):
    made = pair(tmp_path, around(100), around(100))
    made.add("vpn", "server", TUNNEL | {"variant": "control"}, throughput=around(100, 0.1))
    made.add("vpn", "server", {"cipher": "aes-256-cbc"}, rtt=around(1))
    made.add("vpn", "server", {"cipher": "aes-256-cbc", "variant": "control"}, rtt=around(2))
    rows = {row.goal: row for row in table(made, "control")}
    assert [(rows[goal].false_alarms, rows[goal].missed) for goal in sorted(rows)] == [
        (1, 1),
        (0, 0),
    ]
    assert 1.1 < rows["throughput"].detectable < 1.5
    assert [row.device for row in table(made)] == ["card"]


@pytest.mark.parametrize(
    ("facts", "beside", "named", "weighty"),
    [
        ({"cores": 1}, {}, "the cores", False),
        ({"cores": 16, "link_bit_s": 1e9}, {"throughput": 9.4e8}, "the link", True),
        ({"cores": 16}, {"cpu_load_server": 0.3}, "the client", True),
        ({}, {}, "The records do not show", True),
    ],
)
def test_a_side_that_does_not_scale_is_named_with_its_limit(
    tmp_path, facts, beside, named, weighty
):
    made = MadeUp(tmp_path, facts={"server": facts or {"cores": None}})
    for workers in (1, 4, 10):
        point = {"size": 1024, "workers": workers}
        made.add("https", "server", point, request_rate=around(254 + workers), **beside)
        made.add("https", "card", point, request_rate=around(100 * workers))
    (warning,) = (row for row in table(made, "checks") if row.check == "no-scaling")
    assert (warning.device, warning.advice_rows, warning.could_change) == ("server", 1, weighty)
    assert named in warning.message
    assert table(made)[0].flags == "no-scaling"


@pytest.mark.parametrize(("card", "weighty"), [(200, False), (50, True)])
def test_a_limit_of_the_client_matters_only_to_the_side_that_lost(tmp_path, card, weighty):
    made = MadeUp(tmp_path)
    made.add("https", "server", {"size": 1}, request_rate=around(100))
    made.add("https", "card", {"size": 1}, request_rate=around(card), generator_load=1.0)
    (warning,) = table(made, "checks")
    assert (warning.advice_rows, warning.could_change) == (1, weighty)


def test_a_readings_warning_and_the_grade_of_proof_reach_the_advice(tmp_path):
    made = MadeUp(tmp_path)
    point = {"algorithm": "rsa2048", "operation": "sign", "accelerator": "pka", "processes": 1}
    made.add("speed", "server", point | {"accelerator": "none"}, rate=around(100))
    for number, (value, proof) in enumerate(
        [(300, "counted"), (301, "loaded"), (299, "counted")], 1
    ):
        row = Row("rate", value, "op/s", warning="It was cut off.", check="cut", proof=proof)
        made.folder.add(
            Record("speed", "nic", "card", point, number, source=Source("a", 1, (row,)))
        )
    (warning,), (row,) = table(made, "checks"), table(made)
    assert (warning.check, warning.kind, warning.trial_count) == ("cut", "reading", 3)
    assert (row.proof, row.flags) == ("loaded", "cut")
    assert "pka is unproven" in row.note


def test_a_former_nic_is_marked(tmp_path):
    made = pair(tmp_path, around(50), around(100))
    manifest = made.folder.manifest()
    former = replace(manifest.devices["card"], retired=True)
    made.folder.write_manifest(replace(manifest, devices={**manifest.devices, "card": former}))
    assert table(made)[0].retired


def test_a_warning_on_thousands_of_trials_fits_a_cell(tmp_path):
    trials = tuple(f"speed/{number:012}-l001-r001-a1" for number in range(5000))
    assessment = Assessment(MadeUp(tmp_path).run())
    assessment.caveats = [Caveat("busy-host", "Busy.", trials=trials)]
    (row,) = verdict_tables.build(assessment, "checks").itertuples()
    assert len(row.trials) < 32_767 < csv.field_size_limit()
    assert row.trial_count == 5000


@pytest.mark.parametrize(("voids", "expected"), [(False, "offload"), (True, UNCLEAR)])
def test_a_caveat_that_voids_withholds_the_verdict(tmp_path, voids, expected):
    results = Assessment(pair(tmp_path, around(200), around(100)).run()).results["vpn"]
    caveat = Caveat("own", "In doubt.", results=(results[0],), voids=voids, max_factor=1.5)
    judged = comparisons.judge(pairing.at_best_settings(results), {}, caveats=[caveat])
    (found,) = judged.values()
    assert (found.verdict, found.caveats) == (expected, (caveat,))
    assert found.withheld == (caveat if voids else None)


def test_a_gained_factor_is_named_only_where_it_is_not_as_it_was(tmp_path):
    made = MadeUp(tmp_path)
    for device in ("server", "card"):
        made.add("vpn", device, TUNNEL, throughput=around(1))
        made.add("vpn", device, TUNNEL | {"streams": 4}, throughput=around(1))
    assert {row.workload for row in table(made, "advice")} == {
        "cipher=aes-256-gcm offload=none",
        "cipher=aes-256-gcm offload=none streams=4",
    }


def test_results_that_a_label_sets_apart_do_not_meet(tmp_path, monkeypatch):
    monkeypatch.setitem(describe("vpn").apart, "esp", ("rtt",))
    made = MadeUp(tmp_path)
    for device, way in (("server", "kernel"), ("card", "userspace")):
        made.add("vpn", device, TUNNEL, {"evidence": {"esp": way}}, rtt=1, throughput=around(9))
    assert [(row.goal, row.flags) for row in table(made)] == [("throughput", "")]
    (left,) = table(made, "unjudged")
    assert (left.goal, left.reason) == ("latency", "measured in another way")
