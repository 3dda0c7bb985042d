"""Numbers and checks from records written for the test, and the sweep."""

import json

import pytest

from experiments.registry import evaluate
from nicbench.engine import sweep
from store.errors import UserError
from store.records import Record, Step


def spread(p50, p99):
    return {"mean": p50, "p50": p50, "p95": p99, "p99": p99, "max": p99}


def judged(rate=1000, output=None, generator="nicbench", threads="Threads:\t1\n", **changed):
    result = {
        **dict.fromkeys(("rejected", "unverified", "bunched", "drops", "lost"), 0),
        **{"count": 2000, "accepted": 2000, "rate": rate, "errors": {}, "unsent": 0, "busy": 0.4},
        "last_reply_s": 1.9992,
        "awaited": 2000,
        "window": None if rate else 64,
        "latency_s": spread(0.0002, 0.006),
        "send_delay_s": spread(0.00005, 0.004) if rate else None,
    }
    steps = {
        "load": Step("client", "", json.dumps(result | changed) if output is None else output),
        "threads": Step("server", "", threads),
    }
    factors = {"workload": "sustained" if rate else "batch", "rate": rate, "threading": "single"}
    record = Record(
        *("radius", "host", "server", factors, 1, {"requests": 2000}),
        steps=steps,
        evidence={"generator": generator, "load": {"requests": 2000, "rate": rate}},
    )
    verdict = evaluate(record)
    return verdict, {row.metric: row.value for row in verdict.rows}


@pytest.mark.parametrize(
    ("changed", "served"),
    [
        ({}, 1000),
        ({"last_reply_s": 2.5}, 800),
        ({"accepted": 500, "lost": 1500, "last_reply_s": 0.5}, 250),
        ({"accepted": 1000, "lost": 1000, "bunched": 20}, 500),
        ({"bunched": 500, "send_delay_s": spread(0.001, 0.04)}, 1000),
    ],
    ids=["all served", "a queue", "silent at the end", "overload", "ordinary jitter"],
)
def test_a_sustained_load_gives_the_served_share_of_the_asked_rate(changed, served):
    verdict, values = judged(**changed)
    assert verdict.status == "ok"
    assert (values["served_rate"], values["throughput_ratio"]) == (served, served / 1000)
    assert (values["latency_p50"], values["latency_p99"]) == (0.0002, 0.006)


def test_a_batch_gives_its_time():
    verdict, values = judged(
        rate=None, last_reply_s=0.25, busy=0.97, latency_s=spread(0.0078, 0.009)
    )
    assert verdict.status == "ok"
    assert (values["batch_time"], values["served_rate"]) == (0.25, 8000)
    assert "throughput_ratio" not in values


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        ({"accepted": 1999, "rejected": 1}, "the server rejected 1"),
        ({"unverified": 1}, "1 replies could not be verified"),
        ({"accepted": 0, "lost": 2000, "latency_s": None}, "no request was answered"),
        ({"errors": {"ECONNREFUSED": 3}}, "the server could not be reached (ECONNREFUSED)"),
        (
            {"accepted": 1990, "unsent": 10, "errors": {"EAGAIN": 20}},
            "the generator accounts for 1990 of 2000",
        ),
        ({"accepted": 1990, "lost": 10, "drops": 10}, "the generator's own sockets dropped 10"),
        ({"send_delay_s": spread(0.003, 0.006)}, "the generator fell behind: half"),
        ({"send_delay_s": spread(0.0001, 0.06)}, "the generator fell behind: 1%"),
        (
            {"accepted": 1970, "lost": 30, "bunched": 90},
            "the generator fell behind: it sent bursts",
        ),
        ({"rate": None, "busy": 0.99, "awaited": 900}, "the generator set the batch's pace"),
        ({"rate": None, "awaited": 64}, "the generator set the batch's pace"),
        ({"rate": None, "accepted": 1999, "lost": 1}, "1 requests were lost"),
        (
            {"rate": None, "latency_s": spread(0.1, 0.2)},
            "by Little's law, the latencies imply 100.0",
        ),
        (
            {"rate": None, "latency_s": spread(0.005, 0.2)},
            "by Little's law, the latencies imply 5.0",
        ),
        ({"threads": "Threads:\t3\n"}, "FreeRADIUS had a thread count of 3"),
        ({"threads": ""}, "FreeRADIUS was gone"),
        ({"output": '{"count": 20'}, "unreadable output"),
        ({"output": "", "generator": "radperf"}, "unreadable output"),
    ],
)
def test_each_check_fails_alone_with_its_reason(changed, reason):
    verdict, _ = judged(**changed)
    assert verdict.status == "invalid"
    assert verdict.reason.startswith(reason)
    assert "; " not in verdict.reason or "output" in changed
    assert verdict.limit == ("the load generator" if reason.startswith("the generator") else "")


def test_an_overloaded_server_is_a_result_with_its_loss():
    verdict, values = judged(accepted=1500, lost=500)
    assert (verdict.status, verdict.limit, values["loss"]) == ("ok", "", 0.25)


def radperf(accepted, rejected, lost, time_s=4.0, sent=2000, again=7, slowest="10s"):
    names = ("10 usec", "100 usec", "msec", "10 msec", "0.1s", "s", "10s", "100s")
    table = "".join(f"< {name} : {(accepted + rejected) * (name == slowest)}\n" for name in names)
    counts = f"Total succeeded : {accepted}\nTotal failed : {rejected}\nTotal no reply : {lost}"
    rest = f"Total time (s) : {time_s:.3f}\nPackets/s : {accepted / time_s:.0f}\n{table}"
    return f"Total sent : {sent}\nTotal retransmits : {again}\n{counts}\n{rest}"


def test_radperf_is_held_to_the_same_rules():
    verdict, values = judged(output=radperf(1900, 0, 100), generator="radperf")
    assert (verdict.status, values["throughput_ratio"], values["retransmits"]) == ("ok", 0.475, 7)
    for counts in ((1900, 100, 0), (0, 0, 2000), (1500, 0, 0)):
        assert judged(output=radperf(*counts), generator="radperf")[0].status == "invalid"


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        (radperf(2000, 0, 0, 2.003, again=0, slowest="10 msec"), ""),
        (radperf(2000, 0, 0, 2.9, again=0, slowest="s"), ""),
        (radperf(2000, 0, 0, 7.1), ""),
        (radperf(900, 0, 1100, 32), ""),
        (radperf(2000, 0, 0, 0.25, again=0, slowest="10 msec"), "it ended after 0.25 s, not 2 s"),
        (radperf(2000, 0, 0, 2.9, again=0, slowest="10 msec"), "it still sent after 2.89 s"),
        (radperf(700, 0, 0, 2, sent=700), "it stopped after 700 of 2000"),
    ],
    ids=["on time", "a queue", "sent again", "answered fewer", "unpaced", "too slow", "cut short"],
)
def test_radperf_must_have_sent_at_the_rate_asked(log, reason):
    verdict, _ = judged(output=log, generator="radperf")
    assert (verdict.status, bool(verdict.limit)) == (("invalid", True) if reason else ("ok", False))
    assert reason in verdict.reason


def test_paper_effort_is_the_published_protocol():
    found = [
        (p.factors["rate"], p.parameters["requests"], p.repetitions)
        for p in sweep.load("radius", "paper")
    ]
    assert found[:-1] == [
        (None, 1000, 100),
        *((rate, 10_000, 20) for rate in range(500, 9501, 500)),
    ]


def test_a_duration_sets_the_number_of_requests(tmp_path):
    (tmp_path / "radius.yaml").write_text("paper: {duration_s: 2, rate: 700}")
    assert [p.parameters["requests"] for p in sweep.load("radius", "paper", tmp_path)][:-1] == [
        1000,
        1400,
    ]


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ("workload: batch, rate: 5", "the others take none"),
        ("workload: sustained", "needs a `rate`"),
        ("workload: sustained, rate: 1, duration_s: 0.1", "number of requests must be"),
        ("workload: sustained, rate: 900000, duration_s: 2", "add processes"),
    ],
)
def test_an_impossible_point_is_refused_with_its_line(tmp_path, block, cause):
    (tmp_path / "radius.yaml").write_text(f"quick:\n  points:\n    - {{{block}}}\n")
    with pytest.raises(UserError, match=f"radius.yaml, line 3.*{cause}"):
        sweep.load("radius", "quick", tmp_path)
