import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parsers import ParseError, iperf3, ping, radclient, wrk
from tests.support.logs import LOGS, by_metric, log, outcome, parser_of

PING_FORMS = (
    "{0} packets transmitted, {1} received, +{2} duplicates, +1 corrupted, +2 errors, "
    "0% packet loss, time 9ms\nrtt min/avg/max/mdev = {3}/{3}/{3}/0.000 ms, pipe 2\n",
    "{0} packets transmitted, {1} packets received, {2} duplicates, 0% packet loss\n"
    "round-trip min/avg/max = {3}/{3}/{3} ms\n",
    "{0} packets transmitted, {1} packets received, +{2} duplicates, 0% packet loss\n"
    "round-trip min/avg/max/stddev = {3}/{3}/{3}/-nan ms\n",
)
counts = st.integers(1, 10**6)


@given(st.sampled_from(PING_FORMS), counts, counts, counts, counts, st.sampled_from(".,"))
def test_ping_takes_loss_from_the_counts(form, received, lost, duplicates, us, point):
    ms = f"{us // 1000}{point}{us % 1000:03}"
    found = by_metric(ping.parse(form.format(received + lost, received, duplicates, ms)))
    assert found["loss"] == lost / (received + lost)
    assert found["duplicates"] == duplicates
    assert found["rtt_mean"] == pytest.approx(us / 1e6)


@pytest.mark.parametrize(
    ("convert", "text", "value"),
    [
        (wrk.seconds, "638.03us", 0.00063803),
        (wrk.seconds, "1.57ms", 0.00157),
        (wrk.seconds, "1.50m", 90),
        (wrk.size, "1.50MB", 1572864),
        (wrk.size, "320.00B", 320),
    ],
)
def test_wrk_units(convert, text, value):
    assert convert(text) == value


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (wrk.seconds, "1.57", "not a time"),
        (wrk.size, "1.5kB", "not a size"),
        (wrk.parse, re.sub(r"[\d.]+ms", "0.00us", log("wrk-4.1-plain")), "every reply timed out"),
        (wrk.parse, log("wrk-4.2-not-found").replace(", timeout 0", ""), "Socket errors"),
        (ping.parse, "ping: connect: Network is unreachable\n", "unreachable"),
        (ping.parse, "0 packets transmitted, 0 received, 0% packet loss\n", "sent no packet"),
        (ping.parse, "1 packets transmitted, 2 received, 0% packet loss\n", "loss is unknown"),
        (radclient.parse, "radclient: Nothing to send\n", "Nothing to send"),
        (iperf3.parse, '{"start": {}, "end": {}, "error": "server is busy"}', "server is busy"),
        (iperf3.parse, '{"event": "error", "data": "server is busy"}', "server is busy"),
        (iperf3.parse, '{"start":' + "[" * 100_000, "JSON"),
        (iperf3.parse, log("iperf3-json-stream-written").replace("450000", "0"), "are zero"),
        (iperf3.parse, log("iperf3-json-stream-written").replace("1800000", "NaN"), "no measure"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_refusals(parse, text, cause):
    with pytest.raises(ParseError, match=cause):
        parse(text)


def test_udp_with_nothing_received_is_all_lost():
    text = re.sub(
        r"sec .* receiver",
        "sec  0.00 Bytes  0.00 bits/sec  0.000 ms  0/0 (0%)  receiver",
        log("iperf3-3.12-udp-loss"),
    )
    found = by_metric(iperf3.parse(text))
    assert (found["loss"], found["throughput"], "jitter" in found) == (1, 0, False)


def test_losses_of_omitted_seconds_are_not_passed_off_as_the_tests():
    text = log("iperf3-3.12-udp-loss-omit")
    for lost in ("1900", "Unknown"):
        assert "loss" not in by_metric(iperf3.parse(text.replace("2562", lost)))
    assert by_metric(iperf3.parse(text.replace("2562", "1281")))["loss"] == 1281 / 2496


def test_old_udp_json_gives_no_received_rate():
    data = json.loads(log("iperf3-3.12-udp-loss-omit-reverse-json"))
    del data["end"]["sum_sent"], data["end"]["sum_received"], data["start"]["test_start"]["omit"]
    found = by_metric(iperf3.parse(json.dumps(data)))
    assert "throughput" not in found
    assert found["loss"] == 1298 / 2576
    data["end"]["sum"].update(jitter_ms=0, lost_packets=0)
    with pytest.raises(ParseError, match="reported no datagram"):
        iperf3.parse(json.dumps(data))


def test_json_may_be_reformatted_or_repeat_its_keys():
    text = log("iperf3-3.12-bidir-json")
    whole = outcome(iperf3.parse, text)
    assert outcome(iperf3.parse, json.dumps(json.loads(text), sort_keys=True)) == whole
    assert outcome(iperf3.parse, text.replace("_bidir_reverse", "")) == whole


def test_text_and_json_in_one_log_are_both_read():
    values = iperf3.parse(log("iperf3-3.12-reverse") + log("iperf3-json-stream-written"))
    rates = [(v.labels["run"], v.value) for v in values if v.metric == "throughput"]
    assert rates == [(1, 21e6), (2, 1.8e6)]


def test_a_server_stopped_between_tests_keeps_its_results():
    text = log("iperf3-3.12-server-of-udp")
    stop = "^Ciperf3: interrupt - the server has terminated\n"
    idle = "-----\nServer listening on 5201\n-----\n"
    assert outcome(iperf3.parse, text + idle + stop) == outcome(iperf3.parse, text)
    assert outcome(iperf3.parse, text + stop) is None


@given(st.data())
def test_a_damaged_log_is_refused_or_gives_sound_numbers(data):
    """Any exception but ParseError fails the test too."""
    for path in data.draw(st.lists(st.sampled_from(LOGS), min_size=5, max_size=5)):
        text = path.read_text()
        start = data.draw(st.integers(0, len(text)))
        patch = data.draw(st.text('0123456789.:-+k \n"{}[]', max_size=4))
        text = text[:start] + patch + text[start + data.draw(st.integers(0, 80)) :]
        for _, value, _, _ in outcome(parser_of(path.name), text) or []:
            assert 0 <= value < float("inf")
