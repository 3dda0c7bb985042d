"""Other people's logs, with values that were worked out without these parsers."""

import json
import re

import pytest

from parsers import ParseError, iperf3, logs, ping
from tests.support.logs import by_metric, outcome, parser_of

OUR_NAMES = {
    "encaps": "encapsulate",
    "decaps": "decapsulate",
    "kem_encaps": "kem_encapsulate",
    "rtt_avg": "rtt_mean",
    "received_rate": "throughput",
    "sent_rate": "sent_throughput",
    "requests_per_second": "request_rate",
    "packets_per_second": "request_rate",
    "latency_avg": "latency_mean",
    "error_responses": "error_replies",
    "succeeded": "accepted",
    "failed": "rejected",
    "no_reply": "lost",
}


@pytest.fixture
def cases(shared):
    folder = shared / "tool-output"
    expected = json.loads((folder / "expected.json").read_text())
    assert expected
    return [(name, logs.read(folder / name), case) for name, case in expected.items()]


def test_every_sample_gives_its_values_or_is_refused_with_a_line(cases):
    for name, log, case in cases:
        if "refuse" in case:
            with pytest.raises(ParseError) as refusal:
                parser_of(name)(log)
            assert refusal.value.line, name
            continue
        found = {
            v.metric + (f"_{v.labels['size']}" if "size" in v.labels else ""): (v.value, v.unit)
            for v in parser_of(name)(log)
        }
        for value in case["values"]:
            metric = OUR_NAMES.get(value["metric"], value["metric"])
            assert found[metric] == (pytest.approx(value["value"], rel=1e-12), value["unit"]), name


@pytest.mark.slow
def test_a_sample_cut_short_is_refused_or_unchanged(cases):
    for name, log, _ in cases:
        parse = parser_of(name)
        whole = outcome(parse, log)
        for end in range(0, len(log), 7):
            assert outcome(parse, log[:end]) in (None, whole), (name, end)


def test_the_authors_ping_and_iperf3_logs(shared):
    paths = list((shared / "published/smartnic-crypto/cases/ipsec/result/data").glob("*/*.txt"))
    assert paths
    for path in paths:
        log = logs.read(path)
        if "ping" in path.name:
            times = [float(ms) / 1000 for ms in re.findall(r"time=(\S+)", log)]
            mean = by_metric(ping.parse(log))["rtt_mean"]
            assert mean == pytest.approx(sum(times) / len(times), rel=0.02), path
        else:
            found = by_metric(iperf3.parse(log))
            rate = found["sent_bytes"] * 8 / found["duration"]
            assert found["sent_throughput"] == pytest.approx(rate, rel=0.01), path
            assert ("throughput" in found) == ("udp" not in path.name)
