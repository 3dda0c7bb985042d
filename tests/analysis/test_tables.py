"""Tidy tables, summaries, and their way to disk and back."""

import pandas as pd
import pytest
from scipy import stats

from analysis.run import Run
from analysis.statistics import intervals
from analysis.tables import csvfile
from store.records import Finish, Launch
from tests.support.runs import MadeUp

GCM = {"cipher": "aes-256-gcm"}
SUSTAINED = {"workload": "sustained", "rate": 1000, "threading": "single"}


def test_only_valid_trials_are_summarised_and_the_rest_stay_listed(tmp_path):
    made = MadeUp(tmp_path)
    made.add("vpn", "card", GCM, rtt=[1.0, 2.0, 6.0])
    made.add("vpn", "card", GCM, {"outcome": "invalid", "reason": "plaintext"}, rtt=99)
    made.add("vpn", "server", GCM, {"outcome": "unsupported", "reason": "no ESP"})
    run = made.run()
    (row,) = run.summary("vpn").itertuples()
    assert (row.n, row.mean, row.median, row.average) == (3, 3, 2, "arithmetic")
    low, high = stats.ttest_1samp([1, 2, 6], 0).confidence_interval()
    assert low < 0
    assert (row.low, row.high) == (0, pytest.approx(high))
    rest = run.tidy("vpn").query("status != 'ok'")
    assert set(rest["reason"]) == {"plaintext", "no ESP"}
    assert rest.query("status == 'unsupported'")["value"].isna().all()


def test_labels_are_not_pooled_and_a_single_run_has_no_spread(tmp_path):
    made = MadeUp(tmp_path)
    for esp in ("kernel", "userspace"):
        made.add("vpn", "card", GCM, {"evidence": {"esp": esp}}, rtt=1)
    summary = made.run().summary("vpn")
    assert list(summary["n"]) == [1, 1]
    assert summary[["sd", "low", "high", "p95", "p99"]].isna().all(axis=None)


def test_a_retried_attempt_is_listed_but_not_counted(tmp_path):
    made = MadeUp(tmp_path)
    made.add("vpn", "card", GCM, rtt=5)
    made.add("vpn", "card", GCM, {"repetition": 1, "attempt": 2}, rtt=7)
    run = made.run()
    assert list(run.tidy("vpn")["value"]) == [7]
    assert list(run.trials("vpn")["standing"]) == ["retried", "current"]


def test_a_rate_of_fixed_work_is_the_work_over_the_mean_time(tmp_path):
    times = {"card": [1.0, 2.0, 3.0], "server": [0.5, 0.6, 0.4]}
    made = MadeUp(tmp_path)
    for device, own in times.items():
        made.add("radius", device, SUSTAINED, served_rate=[600 / t for t in own], batch_time=own)
    made.add("radius", "card", SUSTAINED | {"rate": 9}, served_rate=[0.0, 8.0])
    summary = made.run().summary("radius").set_index(["metric", "rate", "device"])
    rate, time = (
        {
            device: intervals.Sample.from_summary(summary.loc[metric, 1000, device])
            for device in times
        }
        for metric in ("served_rate", "batch_time")
    )
    assert rate["card"].mean == pytest.approx(300)
    by_rate = intervals.ratio(rate["card"], rate["server"])
    by_time = intervals.ratio(time["server"], time["card"])
    assert (by_rate.low, by_rate.high) == pytest.approx((by_time.low, by_time.high))
    row, own = summary.loc["served_rate", 1000, "card"], intervals.mean(rate["card"])
    assert 0 < row["low"] < 300 < row["high"]
    assert (own.low, own.high) == pytest.approx((row["low"], row["high"]))
    assert list(summary.loc["served_rate", 9, "card"][["mean", "average"]]) == [4, "arithmetic"]


def test_points_that_hit_the_cap_are_marked(tmp_path):
    made = MadeUp(tmp_path)
    capped, _ = made.add("vpn", "card", GCM, rtt=[1, 2])
    made.add("vpn", "server", GCM, rtt=[1, 2])
    made.folder.add_launch(Launch("vpn", 1, 1, False, "", {}, {}, 0))
    made.folder.add_finish(Finish("vpn", 1, 0, 0, capped={capped.point: "cap"}))
    assert list(made.run().summary("vpn").query("capped")["device"]) == ["card"]


@pytest.mark.parametrize("outcome", ["ok", "failed"])
def test_stored_tables_equal_built_ones(tmp_path, outcome):
    made = MadeUp(tmp_path, nics=["1.10", "NA"])
    for device in ("1.10", "NA"):
        made.add("https", device, {"tls": "1.3"}, {"outcome": outcome}, request_rate=[1.5, 2.5])
    built, stored = made.run(), Run(tmp_path, stored=True)
    built.write_tables("https")
    for table in (Run.tidy, Run.summary, Run.trials):
        pd.testing.assert_frame_equal(table(stored, "https"), table(built, "https"))


def test_facts_are_those_of_the_hosts_that_took_part(tmp_path):
    made = MadeUp(tmp_path, facts={host: {"cpu": host} for host in ("client", "server", "card")})
    made.add("vpn", "card", GCM, rtt=1)
    assert made.run().facts("vpn") == {"card": {"cpu": "card"}, "client": {"cpu": "client"}}


@pytest.mark.parametrize("rows", [0, 3, 120_000])
def test_a_table_is_written_as_pandas_writes_it(rows):
    cells = {
        "text": pd.array(['a,"b"', "", None], "str"),
        'odd,"name"': pd.array([1, 1.0, True], "object"),
        "gaps": pd.array(["x,y", None, float("nan")], "object"),
        "whole": pd.array([10**15, None, -1], "Int64"),
        "value": [-0.0, float("nan"), 1 / 3],
        "edge": [float("inf"), 0.0, 1e22],
        "flag": [True, False, True],
    }
    whole = pd.DataFrame(cells).iloc[[at % 3 for at in range(rows)]]
    for table in (whole, whole[["text"]]):
        theirs = table.to_csv(index=False, lineterminator="\n", float_format=csvfile.FLOATS)
        assert csvfile.encoded(table) == theirs.encode()


def test_text_is_never_a_formula_and_comes_back(tmp_path):
    texts = ["=1+1", "-x", "@a", "'quoted", 'a,"b"', ""]
    csvfile.write(pd.DataFrame({"text": [*texts, "two\nlines"], "value": -1.0}), tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines[1:4] == ["'=1+1,-1", "'-x,-1", "'@a,-1"]
    assert list(csvfile.read(tmp_path / "t.csv", {"value": float})["text"]) == [*texts, "two lines"]
