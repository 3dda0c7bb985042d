"""Output recorded from Debian's DPDK 22.11, and rows of hardware written after its source."""

from pathlib import Path

import pytest

from parsers import ParseError, logs
from parsers.dpdk_crypto_perf import parse

FIXTURES = Path(__file__).with_name("fixtures") / "dpdk"
HEADING = (
    "lcore id Buf Size Burst Size Enqueued Dequeued Failed Enq Failed Deq MOps Gbps Cycles/Buf\n"
)


def log(name):
    return (FIXTURES / f"22.11-{name}.txt").read_text()


def values(said, **labels):
    return {
        each.metric: each.value for each in parse(said) if labels.items() <= each.labels.items()
    }


def test_the_cores_of_a_throughput_test_are_added():
    small = values(
        log("throughput"), size=64, burst=32, driver="crypto_openssl", algorithm="aes-gcm"
    )
    assert (small["cores"], small["dequeued"]) == (2, 20_000)
    assert small["operation_rate"] == pytest.approx(1_357_600 + 710_000)
    assert values(log("throughput"), size=1504)["throughput"] == pytest.approx(5.5430e9 + 4.4188e9)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("throughput-csv", {"operation_rate": 937_000, "cycles": 2765.515}),
        (
            "latency",
            {"latency_mean": 27.046e-6, "latency_max": 125.835e-6, "latency_min": 5.945e-6},
        ),
        (
            "latency-csv",
            {"latency_mean": 11.3425e-6, "latency_p50": 1.478e-6, "latency_p99": 21.207e-6},
        ),
        ("verify-wrong", {"failed_operations": 64, "dequeued": 64}),
    ],
)
def test_each_test_is_read(name, expected):
    found = values(log(name))
    assert {metric: found[metric] for metric in expected} == pytest.approx(expected)


def test_a_full_queue_is_no_failure_and_a_slow_rate_keeps_its_digits():
    found = values(f"{HEADING}3 16384 32 9000 9000 4071 3753 0.0003 0.0452 99.00")
    assert (found["short_enqueues"], found["empty_dequeues"]) == (4071, 3753)
    assert found["operation_rate"] == pytest.approx(0.0452e9 / 8 / 16384)


def test_marvells_digest_has_a_rate_for_1_2_and_4_cores():
    digest = "aes-gcm\n64: 1.5 3 5.25\n1504: 1 1 1\n<end>\nmodex\n64: 0.5 0.5 0.5\n<end>\n"
    found = {(*each.labels.values(),): each.value for each in parse(digest)}
    assert (len(found), found["aes-gcm", 64, 4], found["modex", 64, 1]) == (9, 5.25e6, 5e5)


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        (log("refused"), "does not support capabilities"),
        (HEADING, "the table under this heading"),
        (f"{HEADING}1 64 32 900 900 0 0 0.9370", "this row of results"),
        (f"{HEADING}1 64 32 900 800 0 0 0.9370 0.4797 9.00", "900 operations were sent, and 800"),
        (f"{HEADING}1 64 32 900 900 0 0 0.9370 4.7974 9.00", "contradict each other"),
        (f"{HEADING}1 64 32 900 900 0 0 0.0000 0.0000 9.00", "rounded away"),
        (log("latency").rstrip()[:-2], "the line 'time"),
        ("aes-gcm\n64: 1 2 3\n<end>\nmodex\n64: 1 1 1\n", "the end of modex"),
        ("Welcome", "no result of dpdk-test-crypto-perf"),
    ],
)
def test_what_cannot_be_trusted_is_refused(said, cause):
    with pytest.raises(ParseError, match=cause):
        parse(said)


@pytest.mark.parametrize("name", ["throughput", "throughput-csv", "latency"])
def test_a_log_as_people_save_it_gives_the_same(name):
    saved = f"me@card:~$ ./run\n{log(name)}me@card:~$ ".replace("\n", "\r\n").encode("utf-16")
    assert values(logs.text_of(saved)) == values(log(name))
    assert values(log(name) * 2, run=2) == values(log(name))
