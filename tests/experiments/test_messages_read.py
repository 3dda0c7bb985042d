"""The checks, sweeps, claims, advice and figures of `messages`, on made-up reports."""

import json
import re
from dataclasses import replace

import pandas as pd
import pytest

from analysis import verdict_tables
from experiments.messages.measure import Settings
from experiments.registry import evaluate
from figures.kit import build
from figures.kit.style import Style
from figures.messages import published
from nicbench.engine import sweep
from store.records import Step
from tests.support.messages import record
from tests.support.runs import MadeUp, around


def times(count=20_000, mean=1.2e-3, **others):
    return {"count": count, "mean": mean, "p50": mean, "p99": 2 * mean} | others


def load(**changes):
    """0.2 s at 100,000 a second, with 120 messages under way."""
    zeros = ("rightly_rejected", "declined", "unprocessed", "forgery_accepted", "wrong")
    usual = dict.fromkeys((*zeros, "duplicates", "bunched", "drops"), 0)
    usual |= {"latency": times(), "compute": times(0, 0), "send_delay": times(mean=1e-6)}
    return usual | {"right": 25_000, "served": 20_000, "fastest_s": 2e-5, "error": ""} | changes


def lone(**changes):
    """The same time, with one message under way."""
    return load(latency=times(160), send_delay=times(160, 1e-6), served=160) | changes


def responder(**changes):
    said = {"samples": 450, "aes": 0, "multiply": 0, "answered": 25_000, "unsent": 0}
    return '{"listening": true}\n' + json.dumps(said | {"span_s": 1, "idle_s": 0.01} | changes)


def values(result):
    return {row.metric: row.value for row in result.rows}


@pytest.mark.parametrize(
    ("acceleration", "seen", "reason"),
    [
        ("none", {}, ""),
        ("none", {"aes": 1}, "not shown to be off"),
        ("none", {"multiply": 30}, "not shown to be off"),
        ("none", {"samples": 0}, "not shown to be off"),
        ("aes-instructions", {"aes": 130, "multiply": 30}, ""),
        ("aes-instructions", {}, "were not used"),
        ("aes-instructions", {"aes": 130}, "were not used"),
        ("none", {"answered": 24_999}, "the responder sent only 24999"),
    ],
)
def test_the_responder_must_have_done_what_the_label_says(acceleration, seen, reason):
    result = evaluate(record(lone(), responder(**seen), acceleration=acceleration))
    assert result.status == ("invalid" if reason else "ok")
    assert reason in result.reason


@pytest.mark.parametrize(
    ("report", "ours", "reason"),
    [
        (load(), responder(), ""),
        (load(), responder(idle_s=0.4), "idle 40%"),
        (load(), responder(unsent=900), "link refused"),
        (load(drops=900), responder(), "client dropped"),
        (load(), None, ""),
        (load(latency=times(mean=3e-4)), None, "30 of 128 messages"),
        (load(fastest_s=1.1e-3), None, "raise `window`"),
    ],
)
def test_a_rate_is_the_devices_only_if_it_was_saturated(report, ours, reason):
    result = evaluate(record(report, ours, workload="saturation"))
    found = values(result)
    assert (result.status, found["served_rate"], found["unsaturated"]) == ("ok", 1e5, bool(reason))
    assert found.get("saturation_rate") == (None if reason else 1e5)
    assert [reason in gap.reason for gap in result.gaps] == [True] * bool(reason)


@pytest.mark.parametrize(
    ("workload", "report", "status", "warned"),
    [
        ("latency", lone(), "ok", False),
        ("latency", lone(latency=times(160, 3e-3)), "invalid", False),
        ("latency", lone(latency=times(160, 2e-4)), "ok", True),
        ("saturation", load(), "ok", False),
        ("saturation", load(latency=times(mean=3e-3)), "invalid", False),
        ("saturation", load(latency=times(mean=2e-4)), "ok", True),
    ],
)
def test_a_closed_loop_obeys_littles_law(workload, report, status, warned):
    result = evaluate(record(report, responder(), workload=workload))
    assert (result.status, "Little's law" in result.reason) == (status, status == "invalid")
    assert any("Little's law" in row.warning for row in result.rows) == warned


def offered(**changes):
    return evaluate(record(load(**changes), workload="offered", rate=100_000))


def test_an_overloaded_device_is_a_result():
    found = values(offered(served=5000, latency=times(5000)))
    assert (found["served_rate"], found["throughput_ratio"], found["loss"]) == (25_000, 0.25, 0.75)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"send_delay": times(15_000, 1e-6)}, "sent 15000 of 20000"),
        ({"send_delay": times(mean=0.003)}, "half its messages"),
        ({"send_delay": times(mean=1e-6, p99=0.06)}, "1% of its messages"),
        ({"drops": 500}, "own socket"),
        ({"bunched": 900, "latency": times(19_000)}, "may explain 900 lost"),
    ],
)
def test_a_generator_that_fell_behind_is_not_blamed_on_the_device(changes, reason):
    result = offered(**changes)
    assert result.status == "invalid"
    assert re.match(f"the generator fell behind: .*{reason}", result.reason)


@pytest.mark.parametrize(("idle_s", "status"), [(0.01, "ok"), (0.2, "invalid")])
def test_bursts_excuse_no_loss_of_a_responder_that_never_rested(idle_s, status):
    report = load(bunched=3000, served=9000, latency=times(9000))
    trial = record(report, responder(idle_s=idle_s), workload="offered", rate=100_000)
    assert evaluate(trial).status == status


def test_only_the_latency_that_the_generator_made_is_withheld():
    result = offered(send_delay=times(mean=1e-6, p99=0.002))
    assert [(gap.metric, gap.status) for gap in result.gaps] == [("latency_p99", "invalid")]
    assert {"latency_p50", "latency_p99"} & set(values(result)) == {"latency_p50"}


@pytest.mark.parametrize(
    ("compute", "status"),
    [(times(0, 0), "unsupported"), (times(10, 1e-6), "invalid"), (times(160, 1), "invalid")],
)
def test_no_split_without_believable_compute_times(compute, status):
    result = evaluate(record(lone(compute=compute)))
    assert {gap.metric: gap.status for gap in result.gaps} == dict.fromkeys(
        ["compute_time", "other_time"], status
    )
    assert values(result)["latency_mean"] == 1.2e-3


@pytest.mark.parametrize("output", ["", "{", '{"right": 1}', "Segmentation fault"])
def test_broken_output_is_invalid(output):
    broken = replace(record(load()), steps={"load": Step("client", "generator", output)})
    assert evaluate(broken).reason.startswith("unreadable output")


def test_silence_and_a_stepped_clock_are_invalid():
    assert "no message was answered" in evaluate(record(load(right=0))).reason
    assert "clock" in evaluate(record(load(fastest_s=-1))).reason


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"workload": "offered"}, "needs a `rate`"),
        ({"rate": 1000}, "take none"),
        ({"workload": "offered", "rate": 5}, "at least 10 messages"),
        ({"algorithm": "none"}, "needs an `algorithm`"),
        ({"acceleration": "aes-instructions"}, "no use for AES"),
        ({"size": 40}, "41"),
    ],
)
def test_impossible_points_are_refused(changes, complaint):
    usual = {
        "workload": "latency",
        "primitive": "enc",
        "algorithm": "chacha20-poly1305",
        "size": 64,
    }
    with pytest.raises(ValueError, match=complaint):
        Settings.model_validate(usual | changes)


def test_paper_effort_has_every_primitive_algorithm_and_size():
    points = [point.settings for point in sweep.load("messages", "paper")]
    assert len({(each.algorithm, each.primitive) for each in points}) == 1 + 3 * 6
    assert {each.size for each in points} == set(published()["poster"]["host_compute_us"])


def test_published_numbers_stand_in_the_papers(shared):
    poster = (shared / "papers/aes-gcm-fpga-poster.txt").read_text()
    printed = re.findall(r"^(\d+)\t([\d.]+)\t([\d.]+)\t([\d.]+)$", poster, re.M)
    columns = [column for column in published()["poster"].values() if isinstance(column, dict)]
    ours = [(size, *(column[size] for column in columns)) for size in columns[0]]
    assert ours == [tuple(map(float, row)) for row in printed]
    paper = " ".join((shared / "papers/chacha-netronome.txt").read_text().split())
    factors = re.findall(r"(\S+) primitive provides ([\d.]+)×, ([\d.]+)×, and ([\d.]+)×", paper)
    assert published()["chacha"]["slowdown"] == {
        name.lower(): dict(zip((64, 128, 256), map(float, rest), strict=True))
        for name, *rest in factors
    }


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """An external card, and a host, that behave as the two studies' did."""
    made = MadeUp(tmp_path_factory.mktemp("run"))
    chacha, poster = published()["chacha"], published()["poster"]

    def add(device, acceleration, workload, primitive, algorithm, size, **metrics):
        factors = {"workload": workload, "primitive": primitive, "algorithm": algorithm}
        factors |= {"acceleration": acceleration, "size": size}
        units = dict.fromkeys(metrics, "s" if workload == "latency" else "req/s")
        spread = {name: around(value, 0.001, 3) for name, value in metrics.items()}
        made.add("messages", device, factors, units=units, loss=0, unsaturated=0, **spread)

    def rate(device, acceleration, primitive, size, value):
        algorithm = "none" if primitive == "forward" else "chacha10-insecure"
        where = (device, acceleration, "saturation", primitive, algorithm, size)
        add(*where, saturation_rate=value, served_rate=value)

    for size in (64, 128, 256):
        rate("card", "external", "forward", size, 19e6)
        rate("server", "none", "enc", size, 6e4)
        for primitive, factors in chacha["slowdown"].items():
            rate("card", "external", primitive, size, 19e6 / factors[size])
        lone = ("latency", "enc", "chacha10-insecure", size)
        add("card", "external", *lone, latency_mean=34e-6)
        add("server", "none", *lone, latency_mean=200e-6)
    for size, compute in poster["host_compute_us"].items():
        lone = ("latency", "auth_set+enc", "aes-256-gcm", size)
        host_s = poster["host_end_to_end_us"][size] * 1e-6
        add("server", "aes-instructions", *lone, latency_mean=host_s, compute_time=compute * 1e-6)
        add("server", "none", *lone, latency_mean=2 * host_s)
        add("card", "external", *lone, latency_mean=poster["fpga_end_to_end_us"][size] * 1e-6)
    return made.run()


@pytest.mark.slow
def test_the_claims_hold_on_the_studies_own_numbers(run):
    claims = verdict_tables.table(run, "claims").query("experiment == 'messages'")
    found = dict(zip(claims["claim"], claims["verdict"], strict=True))
    assert found == {f"messages-{number}": "holds" for number in range(1, 10)}


@pytest.mark.slow
def test_advice_holds_a_card_against_the_host_with_its_aes_instructions(run):
    advice = verdict_tables.table(run, "advice").query("device == 'card' and level == 1464")
    assert list(advice["advice"]) == ["offload"]
    assert list(advice["ratio"]) == [pytest.approx(29.16 / 253.73)]


@pytest.mark.slow
def test_using_the_hosts_own_instructions_is_not_called_offloading(run):
    assert set(verdict_tables.table(run, "advice")["device"]) == {"card"}


@pytest.mark.slow
def test_figures_cite_published_values_and_mark_chacha10(run):
    build.build(run, "messages", Style.from_config({}))
    folder = run.path / "figures"
    items = {
        each["name"]: each for each in json.loads((folder / "messages.json").read_text())["items"]
    }
    for name in (
        "messages-chacha10-insecure-throughput",
        "messages-throughput",
        "messages-slowdown",
    ):
        assert "unfit to protect data" in " ".join(items[name]["notes"])
    bars = pd.read_csv(folder / "messages-chacha10-insecure-throughput.csv")
    assert set(bars.query("device == 'card'")["legend"]) == {"card, external responder"}
    split = pd.read_csv(folder / "messages-aes-256-gcm-split.csv").query("status == 'published'")
    assert (len(split), split["source"].str.startswith("Poster").all()) == (18, True)
    table = pd.read_csv(run.path / items["messages-slowdown"]["files"]["table"])
    assert table.query("Device == 'card'")["256 B"].iloc[0].startswith("4.6")
