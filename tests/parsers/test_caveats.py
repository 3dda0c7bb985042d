"""Logs in which a number looks right and is not. Each is a sound log with one thing changed."""

import json
import re

import pytest

from parsers import ParseError, littles_law, logs
from parsers.values import log_caveats
from tests.support.logs import LOGS, by_metric, log, outcome, parser_of

WRK, AB, TCP, UDP = "wrk-4.1-plain", "ab-2.4-tls", "iperf3-3.12-reverse", "iperf3-3.12-udp-loss"
SERVER, JSON = "iperf3-3.12-server-of-udp", "iperf3-3.12-server-of-tcp-json"
SSL, PING = "openssl-1.1.1-mix", "ping"
RATES = "duration request_rate transfer_rate"
COUNTS = "loss lost_packets packets"
RTT = "rtt_min rtt_mean rtt_max rtt_sd"
PINGED = """--- 127.0.0.1 ping statistics ---
5 packets transmitted, 4 received, 20% packet loss, time 4005ms
rtt min/avg/max/mdev = 0.031/0.052/0.090/0.022 ms
"""


def changed(name, *pairs):
    content = PINGED if name == PING else log(name)
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in content
        content = content.replace(old, new)
    return parser_of(name)(content)


def warned(values):
    """By algorithm where there is one, or else by metric."""
    return {v.labels.get("algorithm", v.metric): v.warning for v in values if v.caveats}


@pytest.mark.parametrize(
    ("change", "doubted", "why"),
    [
        ((WRK, "Running 1s", "Running 30s"), RATES, "ended early"),
        ((WRK, "in 1.01s", "in 9.00h"), RATES, "clock jumped"),
        ((WRK, "646.27", "446.27"), "duration request_rate", "count and duration"),
        (
            (WRK, "3.20ms", "9.20ms"),
            "latency_mean latency_sd",
            "5.95 requests in flight, where the connections allow 2",
        ),
        ((WRK, "14.45ms", "3.00ms"), "latency_mean latency_sd latency_max", "out of order"),
        (
            (WRK, "Requests/", "Socket errors: connect 1, read 0, write 0, timeout 0\nRequests/"),
            "request_rate transfer_rate",
            "never opened",
        ),
        ((AB, "..done", ""), "duration requests request_rate", "interrupted"),
        (
            (AB, ".....done", "\nCompleted 50 requests"),
            "duration requests request_rate",
            "interrupted",
        ),
        ((TCP, "   0    ", " 4294967290 "), "retransmits", "wrapped"),
        ((TCP, "21.0 Mbits", "42.0 Mbits"), "duration throughput", "count and duration"),
        ((UDP, "1260/2488 (51%)", "0/1228 (0%)"), COUNTS, "bytes show a loss of 51%"),
        ((UDP, "1.250 ms", "9250.000 ms"), "jitter", "longer than the whole run"),
        ((SERVER, "0/77 (0%)  \n", "9/77 (12%)\n"), COUNTS, "intervals lost 9"),
        ((SERVER, "0/77 (0%)  r", "0/2147483647 (0%)  r"), COUNTS, "ran over"),
        ((JSON, '"duration":\t1', '"duration":\t60'), "duration throughput", "ended early"),
        ((PING, "20%", "0%"), "loss received transmitted", "contradict"),
        ((PING, "0.090", "86400000.090"), RTT, "clock is wrong"),
        (
            ("radperf-written", ":  96", ":  0", ":  4\n", ":  0\n"),
            "sent retransmits accepted rejected lost duration request_rate",
            "add up to 3900",
        ),
        ((SSL, "sha256's in 1.00s", "sha256's in 0.04s"), "sha256", "per CPU second"),
        ((SSL, "cbc's in 1.01s", "cbc's in 900.01s"), "aes-128-cbc", "clock jumped"),
        ((SSL, "1962210", "queue is full, falling back to SW\n1962210"), "sha256", "fell back"),
        (
            (SSL, "You have", "no device: using software\nYou have"),
            "sha256 rand ghash aes-128-cbc hmac(md5)",
            "fell back",
        ),
        ((SSL, "230339", "Failed to reseed\n230339"), "rand", "reported a failure"),
        (
            (SSL, "Doing rand", "ghash is not supported, skipping\nDoing rand"),
            "ghash",
            "passed over",
        ),
        ((SSL, "801419.52k", "801419000.52k"), "ghash", "cannot have done its work"),
        (("openssl-1.1.1-multi-gcm", "1.030000", "0.030000"), "aes-256-gcm", "per CPU second"),
    ],
)
def test_what_is_doubted_and_why(change, doubted, why):
    found = warned(changed(*change))
    assert set(found) == set(doubted.split())
    assert all(why in warning for warning in found.values())


@pytest.mark.parametrize(("mean_ms", "doubted"), [(3.23, False), (3.31, True)])
def test_a_log_and_a_trial_break_littles_law_at_the_same_share(mean_ms, doubted):
    share = littles_law.timed_share(646.27, mean_ms / 1000, 2)
    assert bool(littles_law.too_long(share)) == doubted
    assert ("latency_mean" in warned(changed(WRK, "3.20ms", f"{mean_ms}ms"))) == doubted


def test_a_caveat_on_times_that_the_log_lacks_touches_nothing_else():
    timeouts = "Socket errors: connect 0, read 0, write 0, timeout 3\nRequests/"
    no_times = ("3.20ms    2.85ms  14.45ms", "-nanus -nanus 0.00us")
    assert warned(changed(WRK, *no_times, "Requests/", timeouts)) == {}


def test_sound_logs_get_no_warning():
    faulty = ("not-found", "lost", "radperf")
    sound = [path for path in LOGS if not any(word in path.name for word in faulty)]
    read = [path for path in sound if outcome(parser_of(path.name), path.read_text())]
    assert len(read) > 50
    assert [path.name for path in read if warned(changed(path.stem))] == []
    assert warned(changed(PING)) == {}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ((WRK, "646.27", "-646.27"), "negative"),
        ((WRK, "646.27", "inf"), "not a number"),
        ((PING, "0.031", "-0.031"), "negative"),
        ((SSL, "14741.70k", "-64.00 "), "negative"),
        (
            (
                SERVER,
                "2.41 MBytes  20.2 Mbits/sec  0.015 ms  0/77 (0%)  receiver",
                "0.00 Bytes  0.00 bits/sec  0.015 ms  0/77 (0%)",
            ),
            "client's log",
        ),
    ],
)
def test_what_is_refused(change, cause):
    with pytest.raises(ParseError, match=cause):
        changed(*change)


def test_a_time_of_zero_is_left_out():
    found = by_metric(changed(AB, "50%     44", "50%      0", "20   48", "0   0"))
    assert ("latency_p50" in found, found["latency_mean"]) == (False, 0.051951)
    found = by_metric(changed(WRK, "3.20ms    2.85ms  14.45ms", "-nanus -nanus 0.00us"))
    assert [name for name in found if "latency" in name] == []


def test_the_other_algorithms_are_read_where_one_failed():
    stack = "rand error!\n7F00:error:0308010C:routines:unsupported\n"
    values = changed(SSL, "230339 rand's in 1.00s\n", stack, "14741.70k", "0.00 ")
    assert [v.labels["algorithm"] for v in values] == [
        "hmac(md5)",
        "aes-128-cbc",
        "sha256",
        "ghash",
    ]
    assert warned(values) == {}


def test_calls_as_quick_for_large_messages_as_for_small_did_no_work():
    table = "type 16 bytes 8192 bytes\nidle 80000.00k 40960000.00k\nqueue 800.00k 409600.00k\n"
    assert set(warned(parser_of(SSL)(table))) == {"idle"}


@pytest.mark.parametrize(
    "counts",
    [
        "5 paquets transmis, 4 reçus, 20 % paquets perdus, temps 4005 ms",
        "送信パケット数 5, 受信パケット数 4, 20% packet loss, time 4005ms",
        "5 paket iletildi, 4 alındı, %20 paket kaybı, süre 4005ms",  # noqa: RUF001
        "5 packets transmitted, 4 empfangen, 20% packet loss, time 4005ms",
    ],
)
def test_a_translated_ping(counts):
    found = changed(PING, PINGED.splitlines()[1], counts, "min/avg/max", "min/moy/max", "0.", "0,")
    assert found == changed(PING)


def test_a_servers_empty_last_report_spoils_nothing():
    idle = '{"start": {}, "intervals": [], "error": "interrupt - the server has terminated"}'
    assert parser_of(JSON)(log(JSON) + idle) == changed(JSON)


def test_warnings_become_doubts_under_the_tables_names():
    [doubt] = log_caveats(
        changed(WRK, "Running 1s", "Running 30s"), {"transfer_rate": "throughput"}
    )
    assert (doubt.check, doubt.metrics) == ("doubtful-log", ("throughput",))
    assert "ended early" in doubt.message


def test_logs_like_those_of_public_bug_reports(shared):
    cases = json.loads((shared / "field-logs/expected.json").read_text())
    assert cases
    for name, case in cases.items():
        try:
            values = parser_of(case["tool"])(logs.read(shared / "field-logs" / name))
        except ParseError as error:
            assert "values" not in case, name
            assert re.search("|".join(case.get("cause", [""])), error.cause), name
            continue
        assert "refuse" not in case, name
        sound = [v for v in values if not v.caveats]
        assert not {v.metric for v in sound} & set(case.get("doubted", ())), name
        for each in case.get("values", ()):
            wanted = (each["metric"], pytest.approx(each["value"], rel=1e-5), each["unit"])
            assert wanted in [(v.metric, v.value, v.unit) for v in sound], name
