import sys
import zipfile

import pytest

from analysis import importers
from analysis.importers import import_logs
from analysis.run import Run
from nicbench.commands import main
from parsers import ParseError
from store.errors import UserError
from store.folder import RunFolder
from tests.support import authors_tree
from tests.support.authors_tree import IPSEC, NGINX, RADIUS

SWEEP = f"{RADIUS}/throughput/request_rate_single_thread_radperf_nic.txt"
PING = f"{IPSEC}/aes256gcm128/tmp_smartnic_ping.txt"
FLOW = f"{IPSEC}/aes256gcm128/server_aes256gcm.txt"
TABLE = f"{NGINX}/data/smartnic_result.csv"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return authors_tree.write(tmp_path_factory.mktemp("clone"))


@pytest.fixture(scope="module")
def run(source, tmp_path_factory):
    results = tmp_path_factory.mktemp("run")
    import_logs(source, results)
    return Run(results)


def means(run, experiment, *columns, **levels):
    table = run.summary(experiment)
    for name, level in levels.items():
        table = table[table[name] == level]
    assert not table.duplicated(list(columns)).any()
    return table.set_index(list(columns))["mean"].to_dict()


def test_devices_are_found_by_name_and_only_cards_count_as_cards(run):
    assert run.devices("nic") == ["mellanox", "bf2", "octeon_10"]
    assert means(run, "speed", "placement", "device", algorithm="sha256", operation="hash") == {
        ("host", "server"): 500e3,
        ("host", "rented"): 310e3,
        ("nic", "mellanox"): 110e3,
        ("nic", "octeon_10"): 700e3,
    }


def test_the_only_card_of_a_repository_is_its_smartnic_whatever_its_name(tmp_path):
    source = authors_tree.write(tmp_path)
    for path in list((source / "basic/results").glob("mellanox*")):
        path.unlink()
    cards = {each.device for each in importers.read(source).records if each.experiment == "https"}
    assert cards == {"octeon_10"}


def test_public_key_rows(run):
    assert means(run, "speed", "algorithm", "operation", "accelerator", metric="rate") == {
        ("rsa2048", "sign", "none"): 1000,
        ("rsa2048", "verify", "none"): 9000,
        ("ecdhp256", "derive", "none"): 900,
        ("ecdsap384", "sign", "pka"): 200,
        ("ecdsap384", "verify", "pka"): 100,
    }


def test_vpn_rows(run):
    assert means(run, "vpn", "cipher", "variant", metric="rtt") == {
        ("plaintext", ""): 2e-4,
        ("plaintext", "second-baseline"): 1.5e-4,
        ("aes-256-gcm", ""): 3e-4,
    }
    flows = means(run, "vpn", "device", metric="throughput")
    assert flows == {"server": 9e8, "mellanox": 7e8, "bf2": 8e8}


def test_radius_rows(run):
    assert means(run, "radius", "device", metric="batch_time") == {"mellanox": 0.4}
    ratios = means(run, "radius", "device", "threading", "variant", metric="throughput_ratio")
    assert ratios == pytest.approx(
        {
            ("mellanox", "single", ""): 0.8,
            ("mellanox", "multi", ""): 0.125,
            ("mellanox", "multi", "sweep-2"): 0.5,
            ("bf2", "multi", ""): 1,
        }
    )
    early = run.tidy("radius").query("status == 'invalid'")
    assert set(early["source"]) == {f"{SWEEP}:8"}
    assert "Failed adding event" in run.folder.record(early["trial"].iloc[0]).steps["log"].stdout


def test_https_rows(run):
    assert means(run, "https", "tls", "metric", size=1024, workers=1) == {
        ("1.3", "latency_mean"): 7.5e-4,
        ("1.3", "latency_max"): 1.5,
        ("1.3", "request_rate"): 400.5,
        ("1.3", "request_time"): pytest.approx(50 / 400.5),
        ("1.3", "throughput"): 500 * 1024 * 8,
        ("1.3", "timeout_limit"): 2,
        ("1.2", "latency_mean"): 9e-4,
        ("1.2", "request_rate"): 390,
        ("1.2", "request_time"): pytest.approx(50 / 390),
        ("1.2", "timeout_limit"): 2,
    }
    assert means(run, "https", "size", workers=4, metric="request_rate") == {10 << 20: 12}


def test_the_papers_facts_are_not_given_to_another_machine(run):
    facts = run.facts("speed")
    assert facts["server"]["cores"] == 10
    assert facts["mellanox"]["kernel"] == "6.1.0-other"
    assert "cores" not in facts["mellanox"]
    assert run.manifest.devices["mellanox"].profile == "generic"


def test_a_long_log_is_shown_by_its_two_ends(run):
    shown = [each for each in run.folder.records("vpn") if each.source.file == PING]
    lines = shown[0].steps["log"].stdout.splitlines()
    assert (lines[0][:4], lines[12], lines[-1][:3]) == ("PING", "[22 lines left out]", "rtt")


def test_a_ping_without_replies_is_invalid(tmp_path):
    silent = "PING x (192.0.2.5) 56(84) bytes of data.\n"
    silent += "3 packets transmitted, 0 received, 100% packet loss, time 2000ms\n"
    study = importers.read(authors_tree.write(tmp_path, {PING: silent}))
    assert [each.outcome for each in study.records if each.source.file == PING] == ["invalid"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_logs_saved_on_windows_give_the_same_records(source, tmp_path, encoding):
    saved = authors_tree.write(tmp_path, encode=lambda s: s.replace("\n", "\r\n").encode(encoding))
    assert importers.read(saved) == importers.read(source)


def test_a_table_saved_with_decimal_commas_gives_the_same_rows(source, tmp_path):
    saved = authors_tree.table("smartnic").replace(",", ";").replace(".", ",") + ";;;;;;;\n"
    studies = map(importers.read, (source, authors_tree.write(tmp_path, {TABLE: saved})))
    first, second = ([record.source for record in study.records] for study in studies)
    assert first == second


@pytest.mark.parametrize(
    ("name", "cut_from", "line"),
    [
        ("basic/results/server", "600.00", 8),
        ("basic/results/server", "0kB/s", 8),
        ("basic/results/mellanox_asymmetric", "0.0\n", 2),
        (PING, "0.000 ms", 45),
        (FLOW, "receiver", 8),
        (SWEEP, "00s\nuser", 8),
        (SWEEP, "sys", 10),
        (SWEEP, "\nreal", 6),
        (TABLE, "GB", 3),
        (TABLE, ",12,", 3),
        (f"{NGINX}/latency/single_core_latency.dat", "0  0.75", 2),
    ],
)
def test_a_cut_log_is_named_and_nothing_is_written(tmp_path, name, cut_from, line):
    cut = authors_tree.files()[name].rpartition(cut_from)[0]
    with pytest.raises(ParseError) as refusal:
        import_logs(authors_tree.write(tmp_path / "clone", {name: cut}), tmp_path / "run")
    assert (refusal.value.file, refusal.value.line) == (name, line)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("basic/results/server", "", "line 1: the log is empty"),
        ("basic/results/server", authors_tree.symmetric(1) + "Killed\n", "line 5: .*'Killed'"),
        (SWEEP, authors_tree.timed("0m1.000"), "line 2: this run has no 'requests"),
        (SWEEP, "requests: 5 count: 5\n" + authors_tree.timed("0m0.000"), "line 3: .*no time"),
        (TABLE, "hardware,thread\n", "line 1: .*no column 'worker_processes'"),
        (TABLE, authors_tree.table("x").replace("400.5", "nan"), "line 2: cannot read 'nan'"),
    ],
)
def test_an_odd_log_is_named(tmp_path, name, text, cause):
    with pytest.raises(ParseError, match=f"{name}, {cause}"):
        importers.read(authors_tree.write(tmp_path, {name: text}))


def test_importing_again_changes_nothing_and_another_run_is_refused(source, run, tmp_path):
    def state():
        return {path: path.stat().st_mtime_ns for path in run.path.rglob("*")}

    before = state()
    assert not import_logs(source, run.path).written
    other = authors_tree.write(tmp_path, {PING: authors_tree.ping("0.201")})
    with pytest.raises(UserError, match="holds another run"):
        import_logs(other, run.path)
    assert state() == before


def test_a_failed_write_leaves_nothing(source, tmp_path, monkeypatch):
    def full(*_):
        raise OSError("no space")

    monkeypatch.setattr(RunFolder, "write_manifest", full)
    with pytest.raises(OSError, match="no space"):
        import_logs(source, tmp_path / "run")
    assert list(tmp_path.iterdir()) == []


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return path


def test_a_downloaded_zip_is_read_like_the_clone(source, tmp_path):
    members = {f"repo-main/{name}": text for name, text in authors_tree.files().items()}
    members["__MACOSX/basic/results/._server"] = "\0"
    assert importers.read(zipped(tmp_path / "main.zip", members)) == importers.read(source)


def test_sources_that_are_refused(tmp_path, monkeypatch):
    for name in ("one", "two"):
        authors_tree.write(tmp_path / "both" / name)
    (tmp_path / "hollow/basic/results").mkdir(parents=True)
    (tmp_path / "text.zip").write_text("no archive")
    zipped(tmp_path / "outside.zip", {"../escaped": ""})
    zipped(tmp_path / "large.zip", {"file": "x" * 101})
    zipped(tmp_path / "other.zip", {"file": ""})
    monkeypatch.setattr(importers, "MAX_ZIP_BYTES", 100)
    for name, cause in {
        "absent": "does not exist",
        "both": r"more than one study \(one, two\)",
        "hollow": "no log in them",
        "text.zip": "neither a folder nor a whole .zip",
        "outside.zip": "lies outside",
        "large.zip": "the limits are",
        "other.zip": "holds no logs that nicbench knows. It reads .*smarNIC-crypto",
    }.items():
        with pytest.raises(UserError, match=cause):
            importers.read(tmp_path / name)


def test_the_command_says_what_came_in(source, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["nicbench", "import", str(source), f"--results={tmp_path}"])
    with pytest.raises(SystemExit) as ended:
        main.main()
    assert ended.value.code == 0
    assert "6 trials on bf2 and mellanox; 1 invalid" in capsys.readouterr().out
