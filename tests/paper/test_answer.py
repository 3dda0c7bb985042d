"""The sentences of the answer: what they say, in what order, and that all three places share them."""

import re

import pytest

from analysis import naming, terminal, verdicts, words
from figures.kit.style import Style
from paper.document import Paragraph
from paper.outline import write_picture
from paper.sections import answer, front
from paper.sources import Sources
from tests.support.documents import CBC, GCM, prepared
from tests.support.runs import MadeUp, around

pytestmark = pytest.mark.slow

HASH = {"algorithm": "sha256", "operation": "hash", "accelerator": "none", "processes": 1}


def read(made):
    return Sources(prepared(made.path, figures=False), Style())


def text(sources):
    paragraphs = [each for each in answer.section(sources).blocks if isinstance(each, Paragraph)]
    return " ".join(f"{each.lead} {each.text}" for each in paragraphs)


def hashed(path, ratios):
    made = MadeUp(path)
    for size, ratio in ratios.items():
        made.add("speed", "server", {**HASH, "size": size}, throughput=around(1e9))
        made.add("speed", "card", {**HASH, "size": size}, throughput=around(ratio * 1e9))
    return made


def test_where_it_depends_the_terminal_the_report_and_the_abstract_say_on_what(tmp_path):
    sources = read(hashed(tmp_path, {64: 3, 256: 1.5, 1024: 0.5, 8192: 0.25}))
    sentence = (
        "Cryptographic primitives (SHA-256 hashing): it depends. Core for core, the card has 1.5 to "
        "3.0 times the throughput at sizes up to 256 B. The host has 2.0 to 4.0 times the throughput "
        "at sizes from 1 KiB up."
    )
    printed = "\n".join(terminal.answer_lines(tmp_path / "tables"))
    for place in (printed, text(sources), str(front.front(sources).abstract)):
        assert sentence in words.plain(place)


def test_a_verdict_does_not_reach_over_a_size_that_has_none(tmp_path):
    said = words.plain(text(read(hashed(tmp_path, {64: 3, 256: 1, 1024: 3}))))
    assert (
        "3.0 times the throughput at 64 B. The card has 3.0 times the throughput at 1 KiB." in said
    )
    assert "At 256 B, neither is clearly ahead in throughput, and any gap is under 25%." in said


def test_a_rate_is_said_with_its_unit(tmp_path):
    made = MadeUp(tmp_path)
    for rate, share in ((500, 1), (9500, 0.25)):
        point = {"workload": "sustained", "rate": rate, "threading": "single"}
        made.add("radius", "server", point, throughput_ratio=around(0.9))
        made.add("radius", "card", point, throughput_ratio=around(0.9 * share))
    assert "the host has 4.0 times the throughput at 9,500 requests a second" in text(read(made))


def test_each_experiment_is_heard_before_any_speaks_twice(tmp_path):
    made = hashed(tmp_path, {64: 1.5})
    for point, ratio in ((GCM, 9), (CBC, 3)):
        made.add("vpn", "server", point, throughput=around(1e8))
        made.add("vpn", "card", point, throughput=around(ratio * 1e8))
    (found,) = read(made).assessment.answers
    assert [each.workloads for each in found.statements] == [
        ["AES-256-GCM"],
        ["SHA-256 hashing"],
        ["AES-256-CBC"],
    ]


def test_a_level_that_ran_nowhere_is_in_no_finding_or_heading(tmp_path):
    made = MadeUp(tmp_path)
    for device, rate in (("server", 4e9), ("card", 1e9)):
        point = {"containers": 0, "connections": 1}
        made.add("ktls", device, {**point, "mode": "userspace"}, throughput=around(rate))
        lacking = {"outcome": "unsupported", "reason": "no tls module"}
        made.add("ktls", device, {**point, "mode": "software-ktls"}, lacking)
    sources = read(made)
    assert sources.title("ktls") == "TLS in user space"
    assert naming.unmeasured(sources.run, "ktls") == ["mode software-ktls"]
    for place in (text(sources), "\n".join(terminal.answer_lines(tmp_path / "tables"))):
        assert "the host has 4.0 times the throughput" in place
        assert "TLS in user space" in place and "kernel" not in place.lower()


def test_each_accelerator_is_advised_at_every_level_also_where_another_is_better(tmp_path):
    made = MadeUp(tmp_path, ())
    rates = {"userspace": (2, 2, 2, 2), "coprocessor": (3, 3, 3, 5), "inline": (1, 8, 8, 1)}
    for mode, own in rates.items():
        for connections, rate in zip((1, 8, 16, 32), own, strict=True):
            point = {"mode": mode, "containers": 0, "connections": connections}
            made.add("ktls", "server", point, throughput=around(rate * 1e9))
    assert {
        found.comparisons[0].result.accelerator: [
            str(levels.where) for each in found.statements for levels in each.ranges
        ]
        for found in read(made).assessment.answers
    } == {
        "coprocessor": [""],
        "inline": ["at one connection", "from 8 to 16 connections", "at 32 connections"],
    }


def test_an_accelerator_that_loses_is_not_hidden_behind_one_that_wins(tmp_path):
    made = MadeUp(tmp_path, ())
    for mode, rate in (("userspace", 2), ("coprocessor", 1), ("inline", 4)):
        point = {"mode": mode, "containers": 0, "connections": 8}
        made.add("ktls", "server", point, throughput=around(rate * 1e9))
    said = words.plain(str(answer.abstract(read(made))))
    assert "“inline”: use the accelerator." in said and "“coprocessor”: use software." in said


def test_a_short_abstract_still_has_every_kind_of_advice(tmp_path):
    made = hashed(tmp_path, {64: 1.5})
    for point, ratio in ((GCM, 9), (CBC, 0.25)):
        made.add("vpn", "server", point, throughput=around(1e8))
        made.add("vpn", "card", point, throughput=around(ratio * 1e8))
    for device in ("server", "card"):
        made.add("radius", device, {"workload": "batch", "threading": "single"}, batch_time=1)
    said = str(answer.abstract(read(made)))
    assert (
        "In VPN tunnels, the card is better for AES-256-GCM, by a factor of 9.0 in throughput."
        in said
    )
    assert "The host is better for AES-256-CBC, by a factor of 4.0 in throughput." in said
    assert "The data give no verdict on RADIUS authentication." in said
    assert len(said.split()) < 130 and "nicbench run" not in said


def test_the_picture_comes_with_its_data_and_goes_with_the_last_comparison(tmp_path):
    sources = read(hashed(tmp_path, {64: 3, 1024: 0.5}))
    assert write_picture(sources, "")
    assert (tmp_path / "paper/ratios.csv").read_text() == (tmp_path / "tables/best.csv").read_text()
    sources.assessment.answers = []
    assert write_picture(sources, "") is None
    assert not list((tmp_path / "paper").iterdir())


def test_every_sentence_of_the_answer_begins_with_a_capital(tmp_path):
    made = hashed(tmp_path, {16: 1, 64: 1, 256: 1, 1024: 1, 8192: 3})
    said = text(read(made))
    assert "At 4 of the sizes between" in said
    assert not re.search(r"\. [a-z]", said)


def test_the_rate_and_the_latency_of_one_workload_are_one_entry(tmp_path):
    made = MadeUp(tmp_path)
    rate, latency = {"workload": "rate"}, {"workload": "latency", "connections": 4}
    for device, scale in (("server", 1), ("card", 0.5)):
        made.add("handshake", device, rate, handshake_rate=around(scale * 1000))
        made.add("handshake", device, latency, latency_p99=around(scale * 0.01))
    (entry,) = read(made).assessment.answers[0].entries
    assert entry.advice == verdicts.TRADE_OFF


@pytest.mark.parametrize(
    ("level", "named"), [({"packet_size": 1000}, "1000 B packets"), ({"rate": 10**6}, "bit/s")]
)
def test_a_factor_that_only_one_workload_has_tells_it_from_its_twin(tmp_path, level, named):
    made = MadeUp(tmp_path)
    for point, ratio in ((GCM, 0.25), (GCM | level, 4)):
        made.add("vpn", "server", point, throughput=around(1e8))
        made.add("vpn", "card", point, throughput=around(ratio * 1e8))
    entries = read(made).assessment.answers[0].entries
    workloads = {each.advice: words.plain(each.workloads[0]) for each in entries}
    assert workloads[verdicts.KEEP] == "AES-256-GCM" and named in workloads[verdicts.OFFLOAD]
