"""Imported logs are repetitions, and are judged against each other, only where they did the same work."""

import functools
import re

import pytest

from analysis.assessment import Assessment
from analysis.importers import read
from analysis.run import Run
from store.errors import UserError
from tests.support.logs import log
from tests.support.sheets import (
    CARD,
    HOST,
    ab,
    dpdk,
    imported,
    iperf3_udp,
    iperf3_udp_text,
    openssl,
    wrk,
)

MASKED = "CPUINFO: OPENSSL_armcap=0x0 env:0\n"
ENGINE = 'Engine "pka" set.\n'
WRK2 = "  Thread calibration: mean lat.: 2.417ms, rate sampling interval: 10ms\n"


def pinged(payload_b, rtt_ms):
    return (
        f"PING 192.0.2.1 (192.0.2.1) {payload_b}({payload_b + 28}) bytes of data.\n"
        "4 packets transmitted, 4 received, 0% packet loss, time 3004ms\n"
        f"rtt min/avg/max/mdev = 0.100/{rtt_ms}.000/9.000/0.016 ms\n"
    )


def repetitions(folder):
    """How many of a sheet's records are at each point and setup, with the fewest first."""
    records = read(folder / "sheet.csv").records
    points = [(record.point, record.evidence.get("setup")) for record in records]
    return sorted(map(points.count, set(points)))


UNLIKE = {
    "without -evp": ("speed", openssl, openssl(3, name="aes-128 cbc")),
    "mask in CPUINFO": ("speed", openssl, openssl(3, build=MASKED)),
    "mask in the command": ("speed", openssl, "$ OPENSSL_armcap=0 " + openssl(3, "-elapsed")[2:]),
    "mask as a factor": ("scaling", openssl, openssl(3, build=MASKED)),
    "async jobs": ("speed", openssl, openssl(3, "-async_jobs 8")),
    "async jobs as a factor": ("scaling", openssl, openssl(3, "-async_jobs 8")),
    "decrypting": ("modern", openssl, openssl(3, "-decrypt")),
    "-aead": ("speed", openssl, openssl(3, "-aead")),
    "provider": ("speed", openssl, openssl(3, "-provider default -provider qatprovider")),
    "version": (
        "speed",
        lambda rate: openssl(rate, build="version: 3.0.13\n"),
        openssl(3, build="version: 3.0.20\n"),
    ),
    "page's path": ("https", wrk, wrk(3000, url="https://192.0.2.1/other")),
    "page's size": ("ktls", wrk, wrk(3000, page_b=8192)),
    "plain HTTP": ("https", wrk, wrk(3000, url="http://192.0.2.1/page")),
    "wrk's command": (
        "https",
        lambda rate: f"$ wrk -c8 https://192.0.2.1/page\n{wrk(rate)}",
        f"$ wrk -c8 -H 'Connection: close' https://192.0.2.1/page\n{wrk(3000)}",
    ),
    "wrk2": ("https", wrk, wrk(3000, said=WRK2)),
    "key": ("handshake", ab, ab(3, ",2048,", ",4096,")),
    "key that may be of two kinds": ("handshake", ab, ab(3, ",2048,", ",256,")),
    "suite": ("https", ab, ab(3, "AES_256_GCM_SHA384", "AES_128_GCM_SHA256")),
    "curve": ("handshake", ab, ab(3, "X25519 253", "ECDH P-384 384")),
    "keep-alive": ("https", ab, ab(3, "Total tr", "Keep-Alive requests: 78\nTotal tr")),
    "datagram": ("vpn", iperf3_udp, iperf3_udp(3, datagram_b=200)),
    "target rate": ("vpn", iperf3_udp, iperf3_udp(3, target=100_000_000)),
    "datagram in text": ("vpn", iperf3_udp_text, iperf3_udp_text(100, datagram_b=200)),
    "rate in text": ("openvpn", iperf3_udp_text, iperf3_udp_text(700)),
    "payload": ("vpn", lambda rate: pinged(56, rate - 99), pinged(1400, 3)),
    "key size": ("cryptodev", dpdk, dpdk(3, key_b=32)),
    "direction": ("cryptodev", dpdk, dpdk(3, operation="decrypt")),
}


@pytest.mark.parametrize("difference", UNLIKE)
def test_logs_are_repetitions_only_if_their_conditions_agree(tmp_path, difference):
    experiment, usual, other = UNLIKE[difference]
    texts = (usual(100), other, usual(102))
    imported(tmp_path, [(text, f"{experiment},{CARD}") for text in texts])
    assert repetitions(tmp_path) == [1, 2]
    assert set(Run(tmp_path / "run").summary(experiment)["n"]) == {1, 2}


def test_the_summary_names_what_differs_and_nothing_else(tmp_path):
    options = ("", "-elapsed", "-elapsed -misalign 8", "-elapsed -async_jobs 8")
    texts = map(openssl, (100, 104, 50, 30), options)
    summary = imported(tmp_path, [(text, f"speed,{CARD}") for text in texts]).summary("speed")
    assert summary[["async_jobs", "setup", "n", "mean"]].fillna(0).values.tolist() == [
        [8, "misalign=0", 1, 30_000],
        [0, "misalign=0", 2, 102_000],
        [0, "misalign=8", 1, 50_000],
    ]


def test_a_command_holds_for_every_run_of_its_loop_unless_it_has_a_variable(tmp_path):
    for options, expected in {"-async_jobs 8": [2], "-async_jobs $n": [1, 1]}.items():
        folder = tmp_path / options[-1]
        folder.mkdir()
        loop = f"$ for n in 4 8; do openssl speed {options}; done\n{openssl(100)}{openssl(102)}"
        imported(folder, [(loop, f"scaling,{CARD}")])
        assert repetitions(folder) == expected


def test_a_command_does_not_hold_past_the_next_prompt(tmp_path):
    text = f"{openssl(100, '-provider qatprovider')}zoe@nic:~$ ./software.sh\n{openssl(102)}"
    summary = imported(tmp_path, [(text, f"speed,{CARD}")]).summary("speed")
    assert list(summary["accelerator"]) == ["none", "qatprovider"]


@pytest.mark.parametrize(
    ("text", "experiment", "levels"),
    [
        (openssl(1, "-provider qatprovider"), "speed", {"accelerator": "qatprovider"}),
        (openssl(1, "-provider legacy"), "speed", {"accelerator": "none"}),
        (openssl(1, "-async_jobs 8", build=MASKED), "scaling", {"instructions": "masked"}),
        (ab(1), "handshake", {"key": "rsa2048", "exchange": "X25519", "cipher": "aes-256-gcm"}),
        (wrk(100, url="http://192.0.2.1/"), "https", {"variant": "plain-http"}),
        (iperf3_udp(1, 10**8, streams=2), "vpn", {"rate": 2 * 10**8, "packet_size": 1300}),
        (dpdk(1, key_b=32), "cryptodev", {"algorithm": "aes-256-gcm", "accelerator": "qat"}),
        (dpdk(1, "", device="0000:01:00.1_qat_sym"), "cryptodev", {"accelerator": "qat"}),
        (dpdk(1, "", device="crypto_openssl"), "cryptodev", {"accelerator": "none"}),
    ],
    ids=lambda value: "" if isinstance(value, str) else str(value),
)
def test_a_condition_that_is_a_factor_gives_its_level(tmp_path, text, experiment, levels):
    imported(tmp_path, [(text, f"{experiment},{CARD}")])
    [record] = read(tmp_path / "sheet.csv").records
    assert levels.items() <= record.factors.items()


@pytest.mark.parametrize(
    ("experiment", "column", "cell", "cause", "text"),
    [
        ("https", "tls", "1.3", "plain HTTP", wrk(100, url="http://192.0.2.1/")),
        ("handshake", "notes", "", "plain HTTP", re.sub("SSL/TLS.*", "", ab(1))),
        ("https", "size", "1 MiB", "the log says about 1020", wrk(1000)),
        ("handshake", "key", "rsa4096", "the log says rsa2048", ab(1)),
        ("handshake", "key", "rsa2048", "ecdsap256 or ed25519", ab(1, ",2048,", ",256,")),
        ("speed", "accelerator", "none", "loaded qatprovider", openssl(1, "-provider qatprovider")),
        ("speed", "operation", "decrypt", "the log says encrypt", openssl(1, "-elapsed")),
        ("speed", "operation", "decrpt", "encrypt or decrypt", openssl(1)),
        ("speed", "notes", "", "from a variable", openssl(1, "-engine $e")),
        ("scaling", "instructions", "native", "the log says masked", openssl(1, build=MASKED)),
        ("vpn", "rate", "100M", "the log says 700000000", iperf3_udp(1)),
        ("vpn", "rate", "100M", "the log says unlimited", iperf3_udp(1, target=0)),
        ("vpn", "rate", "100M", "the log says about 700000000", iperf3_udp_text(700)),
        ("vpn", "packet_size", "200", "the log says about 1300", iperf3_udp_text(700)),
        ("cryptodev", "algorithm", "aes-256-gcm", "the log says aes-128-gcm", dpdk(1)),
        ("cryptodev", "accelerator", "none", "driver is crypto_qat", dpdk(1)),
        ("cryptodev", "accelerator", "qat", "is crypto_openssl", dpdk(1, "crypto_openssl")),
        ("cryptodev", "notes", "", "does not show which driver", dpdk(1, "")),
    ],
    ids=lambda value: value[:12],
)
def test_a_row_that_its_log_contradicts_is_refused(tmp_path, experiment, column, cell, cause, text):
    with pytest.raises(UserError, match=f"row 2: .*{cause}"):
        imported(tmp_path, [(text, f"{experiment},{CARD},{cell}")], column)


def compared(folder, experiment, on_host, on_card, host=HOST):
    """The best comparisons of five runs on a host with five on a card that is three times as fast."""
    rows = [(on_host(1000 + 8 * step), f"{experiment},{host}") for step in range(5)]
    rows += [(on_card(3000 + 8 * step), f"{experiment},{CARD}") for step in range(5)]
    best = Assessment(imported(folder, rows)).at_best_settings
    return [each for each in best if each.result.goal_name == "throughput"]


@pytest.mark.parametrize(
    ("on_host", "on_card"),
    [
        (lambda rate: openssl(rate, processes=8), lambda rate: openssl(rate, processes=4)),
        (openssl, lambda rate: openssl(rate, "-elapsed -engine pka -async_jobs 8")),
        (
            lambda rate: openssl(rate, said="", build="version: 3.0.13\n"),
            lambda rate: openssl(rate, build="OpenSSL 1.1.1n\n"),
        ),
    ],
    ids=["both -multi", "an engine with a queue", "versions and software's clock"],
)
def test_what_may_differ_between_two_devices_leaves_the_verdict(tmp_path, on_host, on_card):
    [comparison] = compared(tmp_path, "speed", on_host, on_card)
    assert (comparison.verdict, comparison.checks) == ("offload", [])


def test_a_host_that_ran_fewer_processes_than_the_card_cannot_lose(tmp_path):
    on_host, on_card = (functools.partial(openssl, processes=count) for count in (2, 16))
    [comparison] = compared(tmp_path, "speed", on_host, on_card)
    assert [caveat.check for caveat in comparison.obstacles] == ["fewer-cores"]
    assert not comparison.decided


@pytest.mark.parametrize(
    ("experiment", "on_host", "on_card", "setups"),
    [
        ("speed", openssl, lambda rate: openssl(rate, processes=8), ("multi=no", "multi=yes")),
        (
            "https",
            wrk,
            lambda rate: wrk(rate, url="https://192.0.2.2/small?token=secret"),
            ("page=/page", "page=/small"),
        ),
    ],
    ids=["-multi against one process", "different pages"],
)
def test_unlike_sides_have_different_labels(tmp_path, experiment, on_host, on_card, setups):
    [comparison] = compared(tmp_path, experiment, on_host, on_card)
    assert (comparison.reference.labels["setup"], comparison.result.labels["setup"]) == setups
    assert comparison.withheld


@pytest.mark.parametrize(
    "on_card",
    [
        lambda rate: openssl(rate, said=ENGINE),
        lambda rate: openssl(rate, "-engine pka", said=""),
        lambda rate: openssl(rate, said="").replace("3.00s", "0.02s"),
    ],
    ids=["engine", "engine in the command", "far less time than asked"],
)
def test_an_engine_timed_in_cpu_time_has_its_caveat(tmp_path, on_card):
    [comparison] = compared(tmp_path, "speed", openssl, on_card)
    assert "cpu-time" in comparison.checks
    assert comparison.withheld


@pytest.mark.parametrize(
    ("command", "is_withheld"), [("", True), ("$ openssl speed -elapsed\n", False)]
)
def test_an_engines_table_alone_gets_no_verdict_until_it_shows_its_clock(
    tmp_path, command, is_withheld
):
    def on_card(rate):
        return f"{command}{ENGINE}type 64 bytes\naes-128-cbc {rate}.00k\n"

    [comparison] = compared(tmp_path, "speed", openssl, on_card)
    assert ("cpu-time" in comparison.checks, bool(comparison.withheld)) == (is_withheld,) * 2


def test_the_host_may_have_any_name(tmp_path):
    [comparison] = compared(tmp_path, "speed", openssl, openssl, host="xeon,host")
    assert comparison.verdict == "offload"


def test_of_several_hosts_one_must_be_called_the_server(tmp_path):
    sites = ("xeon,host", "epyc,host", CARD)
    with pytest.raises(UserError, match=r"xeon, epyc\. Give the name `server`"):
        imported(tmp_path, [(openssl(n), f"speed,{site}") for n, site in enumerate(sites, 1)])


def test_a_log_that_is_listed_twice_or_copied_is_one_run(tmp_path):
    first, second = wrk(100), wrk(102)
    copies = (first, f"$ ./bench\n{first}$ ".replace("\n", "\r\n"), second + first, second)
    run = imported(tmp_path, [(text, f"https,{CARD}") for text in copies])
    assert set(run.summary("https")["n"]) == {2}
    with (tmp_path / "sheet.csv").open("a") as sheet:
        sheet.write(f"./0.txt,https,{CARD}\n")
    assert repetitions(tmp_path) == [2]


def test_two_runs_with_the_same_totals_are_two(tmp_path):
    texts = (iperf3_udp_text(100), iperf3_udp_text(100).replace("33041", "40112"))
    imported(tmp_path, [(text, f"vpn,{CARD}") for text in texts])
    assert repetitions(tmp_path) == [2]


@pytest.mark.parametrize(
    ("text", "kind", "warnings"),
    [
        (wrk(1000, latency_ms=50), "wrk-filled", 1),
        (wrk(1000, latency_ms=50, said=WRK2), "wrk2-corrected", 0),
        (log("ab-2.4-tls"), "ab-with-connecting", 0),
    ],
    ids=["wrk", "wrk2", "ab"],
)
def test_each_generators_latency_is_named_and_checked_once(tmp_path, text, kind, warnings):
    tidy = imported(tmp_path, [(text, f"https,{CARD}")]).tidy("https")
    [row] = tidy[tidy["metric"] == "latency_mean"].to_dict("records")
    assert (row["latencies"], row["warning"].count("in flight")) == (kind, warnings)
    assert row["check"] == ("littles-law" if warnings else "")
