"""The authors' real logs give the study's figures, to the digits in which they are printed."""

from statistics import harmonic_mean

import pytest

from analysis.run import Run
from tests.support.authors import imported

pytestmark = pytest.mark.slow
CARD, SERVER = "mellanox", "server"
SIZES = (16, 64, 256, 1024, 8192, 16384)
KIB, MIB = 1 << 10, 1 << 20
USUAL = {"variant": "", "accelerator": "none", "threading": "single", "workers": 1, "tls": "1.3"}


@pytest.fixture(scope="module")
def run(shared, tmp_path_factory):
    return Run(imported(shared, tmp_path_factory))


def rows(table, device, metric, **levels):
    wanted = {name: level for name, level in USUAL.items() if name in table} | levels
    for name, level in (wanted | {"device": device, "metric": metric}).items():
        table = table[table[name] == level]
    return table


def figure(run, experiment, device, metric, column="mean", **levels):
    return rows(run.summary(experiment), device, metric, **levels)[column].item()


def printed(*values, digits):
    return " ".join(f"{value:.{digits}f}" for value in values)


def test_ciphers_and_hashes(run):
    def speed(device, algorithm, size):
        operation = "hash" if algorithm.startswith("sha") else "encrypt"
        levels = {"algorithm": algorithm, "operation": operation, "size": size}
        return figure(run, "speed", device, "throughput", **levels)

    def ratios(algorithm, sizes=SIZES):
        return [speed(CARD, algorithm, size) / speed(SERVER, algorithm, size) for size in sizes]

    gcm, sha512 = ratios("aes-256-gcm"), ratios("sha512")
    assert printed(min(gcm), max(gcm), digits=3) == "0.149 0.243"
    assert printed(*ratios("sha256", (256, 1024, 16384)), digits=3) == "0.764 1.040 1.247"
    large = [speed(device, "sha256", 16384) for device in (CARD, SERVER)]
    assert printed(*(each / 1e6 for each in large), digits=2) == "386.69 310.14"
    assert printed(min(sha512), max(sha512), digits=3) == "0.235 0.257"
    assert printed(speed(SERVER, "sha512", 16384) / large[1], digits=3) == "1.487"
    assert set(run.summary("speed")["n"]) == {20}


def test_signatures(run):
    def signs(algorithm):
        levels = {"algorithm": algorithm, "operation": "sign"}
        return [
            figure(run, "speed", device, "rate", accelerator=accelerator, **levels)
            for device, accelerator in ((SERVER, "none"), (CARD, "none"), (CARD, "pka"))
        ]

    assert printed(*signs("rsa2048"), digits=1) == "1194.7 88.8 205.7"
    assert printed(*signs("rsa4096"), digits=1) == "175.4 12.7 30.0"
    _, software, pka = signs("ecdsap256")
    assert printed(pka, software, 100 - 100 * pka / software, digits=1) == "452.6 4884.9 90.7"
    summary = run.summary("speed")
    assert set(summary[summary["algorithm"].str.startswith("ecdh")]["operation"]) == {"derive"}


def test_vpn(run):
    def both(metric, scale, cipher, **levels):
        return [
            figure(run, "vpn", device, metric, cipher=cipher, **levels) * scale
            for device in (CARD, SERVER)
        ]

    gcm, plain = both("rtt", 1e3, "aes-256-gcm"), both("rtt", 1e3, "plaintext")
    assert printed(*gcm, *plain, digits=3) == "0.363 0.760 0.238 0.689"
    assert printed(*both("rtt", 1e3, "aes-256-cbc"), digits=3) == "0.355 0.781"
    second = both("rtt", 1e3, "plaintext", variant="second-baseline")
    assert printed(*second, digits=3) == "0.187 0.664"
    shares = (1 - gcm[0] / gcm[1], gcm[0] / plain[0] - 1, 1 - plain[0] / gcm[0])
    assert printed(*(100 * share for share in shares), digits=1) == "52.2 52.5 34.4"
    assert printed(*both("throughput", 1e-6, "aes-256-gcm"), digits=0) == "739 1300"
    assert printed(*both("throughput", 1e-6, "aes-256-cbc"), digits=0) == "611 966"
    assert printed(*both("throughput", 1e-9, "plaintext"), digits=2) == "3.88 1.97"


def test_radius_batches(run):
    card, server = (
        [figure(run, "radius", device, "batch_time", column) for column in ("mean", "p95", "p99")]
        for device in (CARD, SERVER)
    )
    assert printed(*card, *server, digits=3) == "0.362 0.467 0.470 0.714 0.900 0.912"
    assert printed(*(100 - 100 * card[i] / server[i] for i in (0, 2)), digits=1) == "49.3 48.5"


def test_radius_under_load(run):
    def percent(device, rate):
        return 100 * figure(run, "radius", device, "throughput_ratio", rate=rate)

    assert printed(percent(CARD, 500), percent(SERVER, 500), digits=0) == "93 93"
    card, server = percent(CARD, 8000), percent(SERVER, 8000)
    assert printed(card, server, 100 - 100 * card / server, digits=1) == "36.8 83.6 56.0"
    assert printed(percent(CARD, 9500), percent(SERVER, 9500), digits=1) == "31.6 70.9"
    served = [
        figure(run, "radius", CARD, "served_rate", rate=rate) for rate in range(3500, 9501, 500)
    ]
    assert (round(served[0], -2), round(max(served), -2)) == (3000, 3900)
    assert round(min(served), -3) == 3000


def test_runs_that_ended_early_are_kept_as_invalid(run):
    last = rows(run.tidy("radius"), CARD, "throughput_ratio", rate=9500)
    early = last[last["status"] == "invalid"]
    assert list(early["repetition"]) == [1, 3, 5]
    assert all("Failed adding event" in reason for reason in early["reason"])
    # The authors plotted from a table that lacks the log's last run.
    with_them = [100 * harmonic_mean(last["value"][:count].tolist()) for count in (19, 20)]
    assert printed(*with_them, digits=1) == "34.9 35.0"
    assert (run.trials("radius")["status"] == "invalid").sum() == 40


def test_https(run):
    def both(metric, size, scale=1):
        return [figure(run, "https", each, metric, size=size) * scale for each in (CARD, SERVER)]

    latencies = [ms for size in (KIB, 10 * KIB, MIB) for ms in both("latency_mean", size, 1e3)]
    assert printed(*latencies, digits=2) == "3.17 1.57 3.47 1.64 20.74 326.28"
    assert both("latency_max", MIB)[1] == both("timeout_limit", MIB)[1] == 2
    assert printed(*both("request_rate", KIB), digits=0) == "438 1383"
    assert printed(*both("request_rate", 100 * KIB), digits=2) == "305.11 270.35"
    card, server = both("request_rate", 10 * KIB)
    assert printed(card, server, digits=2) == "422.68 1574.03"
    assert printed(100 - 100 * card / server, digits=1) == "73.1"
    older = figure(run, "https", CARD, "latency_mean", size=KIB, tls="1.2")
    assert printed(older * 1e3, digits=2) == "4.07"
    assert set(run.summary("https")["handshake"]) == {"resumed"}


def test_the_sweeps_that_the_paper_left_out(run):
    workers = run.summary("https").groupby("device")["workers"].max()
    assert workers.to_dict() == {CARD: 16, SERVER: 10}
    for device in (CARD, SERVER):
        multi = rows(run.summary("radius"), device, "throughput_ratio", threading="multi")
        assert list(multi["rate"]) == list(range(500, 9501, 500))


@pytest.mark.parametrize("experiment", ["vpn", "https"])
def test_single_runs_have_no_interval(run, experiment):
    summary = run.summary(experiment)
    assert set(summary["n"]) == {1}
    assert summary[["sd", "low", "high"]].isna().all(axis=None)


def test_every_row_leads_to_the_line_that_holds_its_number(run, shared):
    root = shared / "published" / "smartnic-crypto"
    logs = {
        path.relative_to(root).as_posix(): path.read_text().split("\n")
        for path in root.rglob("*")
        if path.is_file()
    }
    spelt = {
        ("speed", "throughput"): lambda value: f"{value / 1000:.2f}kB/s",
        ("speed", "rate"): lambda value: f" {value:.1f}",
        ("vpn", "rtt"): lambda value: f"/{value * 1000:.3f}/",
        ("vpn", "throughput"): lambda _: "receiver",
        ("radius", "batch_time"): lambda value: f"real\t{value // 60:.0f}m{value % 60:.3f}s",
        ("radius", "served_rate"): lambda _: "real",
        ("https", "request_rate"): lambda value: f"{value:g}",
    }
    for (experiment, metric), spell in spelt.items():
        table = run.tidy(experiment)
        table = table[table["metric"] == metric]
        assert len(table)
        for source, value in zip(table["source"], table["value"], strict=True):
            name, line = source.split(":")
            assert spell(value) in logs[name][int(line) - 1], source

    used = {each.split(":")[0] for name in run.experiments for each in run.tidy(name)["source"]}
    assert all(name.endswith(("_version", "_backup")) for name in set(logs) - used)


def test_the_testbed(run):
    assert list(run.manifest.devices) == ["client", SERVER, CARD]
    assert run.manifest.imported["study"] == "smartnic-crypto"
    card = run.facts("speed")[CARD]
    assert (card["architecture"], card["versions"]["openssl"]) == ("aarch64", "1.1.1f")
    assert (card["cores"], card["link_bit_s"]) == (16, 25e9)
