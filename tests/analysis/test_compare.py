import math
import random

import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

from analysis.compare import compare
from nicbench.commands import main
from store.errors import UserError
from tests.support.runs import MadeUp, around

pytestmark = pytest.mark.slow
GCM = {"cipher": "aes-256-gcm"}


def hashing(size):
    return {"algorithm": "sha256", "operation": "hash", "size": size}


def tunnel(path, card="card", rtt=None, throughput=None, record=None, **options):
    made = MadeUp(path, [card], **options)
    made.add("vpn", "server", GCM, rtt=around(8e-4), throughput=around(2e9))
    results = {"rtt": rtt or around(4e-4), "throughput": throughput or around(1e9)}
    made.add("vpn", card, GCM, record, **results)
    return made.path


def of_card(comparison):
    return {each.metric: each for each in comparison.changes if each.device != "server"}


def warnings(comparison):
    return "\n".join(each.text for own in comparison.caveats.values() for each in own)


def call(tmp_path, *arguments):
    words = ["compare", *map(str, arguments), "--out", str(tmp_path / "out")]
    return CliRunner().invoke(main.build(), words)


def test_more_throughput_is_better_and_more_latency_is_worse(tmp_path):
    after = tunnel(tmp_path / "after", rtt=around(8e-4), throughput=around(2e9))
    comparison = compare([tunnel(tmp_path / "before"), after])
    rtt, throughput = of_card(comparison)["rtt"], of_card(comparison)["throughput"]
    assert (throughput.verdict, rtt.verdict) == ("better", "worse")
    assert comparison.regressions == [rtt]
    error = math.sqrt(2) * stats.sem(around(1))
    for bounds, share in (
        ((rtt.low, rtt.high), 0.025),
        ((rtt.joint_low, rtt.joint_high), 0.025 / 4),
    ):
        factor = math.exp(stats.t.isf(share, 8) * error)
        assert bounds == pytest.approx((2 / factor, 2 * factor))
    assert (warnings(comparison), comparison.differences) == ("", [])


def test_a_new_card_meets_the_old_one_and_the_server_the_server(tmp_path):
    runs = [tunnel(tmp_path / "old", "bf1"), tunnel(tmp_path / "new", "bf3", rtt=around(1e-4))]
    found = {(c.device, c.baseline_device): c.ratio for c in compare(runs).changes if c.unit == "s"}
    assert found == pytest.approx({("server", "server"): 1, ("bf3", "bf1"): 0.25})
    chosen = of_card(compare(runs, pair={"bf3": "server"}))["rtt"]
    assert (chosen.baseline_device, chosen.ratio) == ("server", pytest.approx(0.125))
    with pytest.raises(UserError, match="Did you mean 'bf1'"):
        compare(runs, pair={"bf3": "bf-1"})


def test_cards_of_the_same_name_are_not_crossed(tmp_path):
    for name in ("a/run", "b/run", "c"):
        made = MadeUp(tmp_path / name, ["one", "two"])
        for card in ("one", "two"):
            made.add("vpn", card, GCM, rtt=around(1e-3))
    changes = compare([tmp_path / "a/run", tmp_path / "b/run", tmp_path / "c"]).changes
    assert [(c.baseline, c.run, c.device, c.baseline_device) for c in changes] == [
        ("a/run", run, card, card) for run in ("b/run", "c") for card in ("one", "two")
    ]


def test_a_certain_but_trivial_loss_is_no_regression(tmp_path):
    runs = [
        tunnel(tmp_path / name, throughput=around(mean, 0.001))
        for name, mean in (("before", 1e9), ("after", 0.98e9))
    ]
    assert of_card(compare(runs))["throughput"].verdict == "worse"
    assert not compare(runs).regressions
    assert len(compare(runs, threshold=0.01).regressions) == 1


def test_noise_at_many_points_is_no_regression(tmp_path):
    noise = random.Random(1)
    for name in ("before", "after"):
        made = MadeUp(tmp_path / name)
        for size in range(1, 121):
            made.add("speed", "card", hashing(size), throughput=[noise.gauss(9, 1) for _ in "1234"])
    comparison = compare([tmp_path / "before", tmp_path / "after"])
    assert any(each.verdict == "worse" and each.ratio < 0.95 for each in comparison.changes)
    assert not comparison.regressions


def test_a_point_that_no_longer_works_is_a_regression(tmp_path):
    broken = {"outcome": "unsupported", "reason": "the cipher does not load"}
    before = tunnel(tmp_path / "before")
    lost = compare([before, tunnel(tmp_path / "after", record=broken)]).regressions
    assert {(each.verdict, each.note) for each in lost} == {
        ("lost", "unsupported: the cipher does not load")
    }
    another = compare([before, tunnel(tmp_path / "other", "bf3", record=broken)])
    assert not another.regressions
    assert "not compared: 2 of 4 in before" in warnings(another)


def test_what_differs_in_testbed_and_protocol(tmp_path):
    for name, openssl, seconds, esp in (("a", "1.1.1f", 60, "kernel"), ("b", "3.5.0", 1.0, "user")):
        facts = {"card": {"cores": 8, "versions": {"openssl": openssl}, "extra": {name: "1"}}}
        made = MadeUp(tmp_path / name, facts=facts, emulated=name == "b")
        record = {"parameters": {"duration_s": seconds, "pings": 100}, "evidence": {"esp": esp}}
        made.add("vpn", "card", GCM, record, rtt=around(1e-3))
        gcm = {"algorithm": "aes-256-gcm", "operation": "encrypt", "size": 16}
        made.add("speed", "card", gcm, throughput=around(1e8))
    made.add("radius", "card", {"workload": "batch"}, batch_time=around(1))
    comparison = compare([tmp_path / "a", tmp_path / "b"])
    assert [(each.fact, each.baseline_value, each.value) for each in comparison.differences] == [
        ("extra.a", "1", ""),
        ("extra.b", "", "1"),
        ("versions.openssl", "1.1.1f", "3.5.0"),
    ]
    said = warnings(comparison)
    for words in (
        "b was measured on an emulated testbed",
        "duration_s is 1 in b, and 60 in a",
        "esp is user in b, and kernel in a",
        "AES-GCM on card is not comparable",
        "Only b has this experiment",
    ):
        assert words in said
    assert "pings" not in said


def test_comparisons_that_are_refused(tmp_path):
    one = tunnel(tmp_path / "one")
    MadeUp(tmp_path / "two").add("speed", "card", hashing(16), throughput=around(1))
    for folders, options, cause in (
        ([one], {}, "two run folders or more"),
        ([one, tmp_path], {}, "not a run folder"),
        ([one, tmp_path / "two"], {}, "no valid point in common"),
        ([one, one], {"threshold": math.nan}, "percentage"),
    ):
        with pytest.raises(UserError, match=cause):
            compare(folders, **options)


def test_the_exit_status(tmp_path):
    before, after = tunnel(tmp_path / "before"), tunnel(tmp_path / "[/a]", rtt=around(9e-4))
    gated = ("--no-figures", "--fail-on-regression")
    assert call(tmp_path, before, after, "--no-figures").exit_code == 0
    assert call(tmp_path, after, before, *gated).exit_code == 0
    failed = call(tmp_path, before, after, *gated)
    assert failed.exit_code == 3
    row = next(line for line in failed.output.splitlines() if "REGRESSION" in line)
    assert " ".join(row.split()) == "aes-256-gcm rtt 400 µs 900 µs 2.25 [2.22, 2.28] REGRESSION"


def test_a_result_is_lost_also_if_the_invalid_trial_has_no_row_for_it(tmp_path):
    after = MadeUp(tmp_path / "after")
    after.add("vpn", "card", GCM, {"outcome": "invalid", "reason": "no flow"}, rtt=around(4e-4))
    found = of_card(compare([tunnel(tmp_path / "before"), after.path]))["throughput"]
    assert (found.verdict, found.regression, found.note) == ("lost", True, "invalid: no flow")


def test_a_fall_to_zero_in_every_repetition_is_a_regression(tmp_path):
    runs = [tunnel(tmp_path / "before"), tunnel(tmp_path / "after", throughput=[0] * 5)]
    fall, rise = (of_card(compare(order))["throughput"] for order in (runs, runs[::-1]))
    assert (fall.ratio, fall.verdict, fall.regression) == (0, "worse", True)
    assert (rise.verdict, rise.regression) == ("better", False)


def test_single_runs_get_no_interval_and_cannot_pass_the_gate(tmp_path):
    for name, rtt in (("before", 1e-3), ("after", 9e-3)):
        MadeUp(tmp_path / name).add("vpn", "card", GCM, rtt=rtt)
    runs = tmp_path / "before", tmp_path / "after"
    result = call(tmp_path, *runs, "--no-figures", "--fail-on-regression")
    assert "cannot test after for a regression" in str(result.exception)
    row = pd.read_csv(tmp_path / "out/comparison.csv").iloc[0]
    assert (row["ratio"], row["verdict"], math.isnan(row["low"])) == (9, "single run", True)


def test_figures_hold_both_runs_and_name_the_emulated_one(tmp_path):
    users_own = tmp_path / "out/figures/compare-earlier.png"
    users_own.parent.mkdir(parents=True)
    users_own.touch()
    lab = tunnel(tmp_path / "lab", rtt=around(6e-4), emulated=True)
    assert call(tmp_path, tunnel(tmp_path / "real"), lab).exit_code == 0
    (path,) = users_own.parent.glob("compare-fig4b*.csv")
    shown = pd.read_csv(path).set_index("device")["mean"].to_dict()
    assert shown == {
        "real: server": 8e-4,
        "real: card": 4e-4,
        "lab: server (emulated)": 8e-4,
        "lab: card (emulated)": 6e-4,
    }
    assert "lab: Emulated testbed" in path.with_suffix(".svg").read_text()
    assert users_own.exists()


def by_processes(path, rates, cores=4):
    made = MadeUp(path, facts={"card": {"cores": cores}})
    for processes, rate in rates.items():
        for size in (16, 64):
            point = hashing(size) | {"processes": processes}
            record = None if rate else {"outcome": "invalid", "reason": "wrong"}
            made.add("speed", "card", point, record, throughput=around(size * rate))
    made.add("vpn", "card", GCM, throughput=around(1e9))
    return made


def test_two_levels_of_one_run_get_the_statistics_of_two_runs(tmp_path):
    run = by_processes(tmp_path / "run", {1: 100, 2: 190, 4: 300}).path
    apart = [by_processes(tmp_path / str(rate), {1: rate}).path for rate in (100, 190)]
    expected = compare(apart).changes[0]
    comparison = compare([run], levels="processes=1,2,all")
    assert [each.ratio for each in comparison.changes] == pytest.approx([1.9, 1.9, 3, 3])
    change = comparison.changes[0]
    assert (change.low, change.high, change.verdict) == (expected.low, expected.high, "better")
    assert (change.run, change.baseline) == ("run processes=2", "run processes=1")
    assert "processes" not in change.point
    assert warnings(comparison) == ""


def test_each_of_two_runs_gives_one_level(tmp_path):
    runs = [by_processes(tmp_path / str(it), {1: it, 2: 2 * it}).path for it in (100, 400)]
    changes = compare(runs, levels="processes=2,1").changes
    assert [each.ratio for each in changes] == pytest.approx([2, 2])


def test_a_point_that_fails_at_the_second_level_is_lost(tmp_path):
    made = by_processes(tmp_path, {1: 100, 4: 0})
    made.add("speed", "card", hashing(16) | {"processes": 2}, throughput=around(3000))
    assert compare([made.path], levels="processes=1,2").regressions == []
    failed = {"outcome": "invalid", "reason": "wrong"}
    made.add("speed", "card", hashing(64) | {"processes": 2}, failed, throughput=around(1))
    (lost,) = compare([made.path], levels="processes=1,2").regressions
    assert (lost.verdict, lost.levels["size"]) == ("lost", 64)


@pytest.mark.parametrize(
    ("levels", "runs", "said"),
    [
        ("processes=1", 1, "two different levels"),
        ("proceses=1,2", 1, "Did you mean 'processes'"),
        ("processes=1,3", 1, "no valid result at processes=3. It has 1, 2"),
        ("processes=1,2", 3, "one for each level"),
        ("processes=1,all", 1, "no valid points that differ in processes alone"),
    ],
)
def test_levels_that_cannot_be_compared_are_refused(tmp_path, levels, runs, said):
    run = by_processes(tmp_path, {1: 100, 2: 190}, cores=1).path
    with pytest.raises(UserError, match=said):
        compare([run] * runs, levels=levels)


def test_each_level_is_a_series_of_the_figure(tmp_path):
    run = by_processes(tmp_path / "run", {1: 100, 2: 190, 4: 300}).path
    done = call(tmp_path, run, "--levels", "processes=1,2")
    assert done.exit_code == 0 and "This level" in done.output and "This run" not in done.output
    drawn = pd.read_csv(tmp_path / "out" / "figures" / "compare-speed-throughput.csv")
    assert drawn.groupby("device")["mean"].max().to_dict() == {
        "run processes=1: card": pytest.approx(6400),
        "run processes=2: card": pytest.approx(12160),
    }


@pytest.mark.parametrize(("before", "said"), [({}, "unset"), ({"packet_size": 1000}, "1000")])
def test_other_work_is_no_regression_even_if_neither_run_varies_it(tmp_path, before, said):
    runs = []
    for name, levels, rate in (("before", before, 1e9), ("after", {"packet_size": 500}, 5e8)):
        made = MadeUp(tmp_path / name)
        made.add("vpn", "card", {"cipher": "aes-256-gcm"} | levels, throughput=around(rate))
        runs.append(made.run().folder.path)
    comparison = compare(runs)
    (change,) = comparison.changes
    assert change.withheld == "unlike-setup" and not change.regression
    (warning,) = comparison.caveats["after"]
    assert f"packet_size is 500 in after, and {said} in before" in warning.text


def test_the_latency_of_more_connections_is_no_regression(tmp_path):
    runs = []
    for name, connections in (("before", 4), ("after", 50)):
        made = MadeUp(tmp_path / name)
        point = {"tls": "1.3", "handshake": "full", "size": 1024, "connections": connections}
        made.add("https", "card", point, request_time=around(connections / 1000))
        runs.append(made.run().folder.path)
    (change,) = compare(runs).changes
    assert change.ratio == pytest.approx(12.5)
    assert change.withheld == "unlike-setup" and not change.regression
