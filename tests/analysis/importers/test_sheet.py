"""`nicbench import SHEET.csv`: one's own logs."""

import csv
import shutil

import pytest

from analysis import importers
from analysis.tables import tidy
from store.errors import UserError
from store.folder import RunFolder
from tests.support import lab
from tests.support.logs import FIXTURES, log

HEAD = "file,experiment,device,placement,cipher,size,rate,notes\n"
SHEET = (
    HEAD
    + "logs/openssl-1.1.1-mix.txt,speed,server,host,,,,\nlogs/wrk-4.1-plain.txt,https,bf2,nic,,16,,Zoë's\n"
)


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(FIXTURES, tmp_path / "logs")
    return tmp_path


def imported(folder, text, encoding="utf-8"):
    (folder / "sheet.csv").write_bytes(text.encode(encoding))
    return importers.import_logs(folder / "sheet.csv", folder / "run")


@pytest.mark.parametrize(
    ("name", "cells", "where", "value"),
    [
        (
            "openssl-1.1.1-mix",
            "speed,,,",
            {"algorithm": "sha256", "operation": "hash", "size": 64},
            125581440,
        ),
        (
            "openssl-1.1.1-multi-gcm",
            "scaling,,,",
            {"processes": 2, "operation": "encrypt"},
            414620870,
        ),
        (
            "iperf3-3.12-reverse",
            "vpn,AES-256-GCM,,",
            {"cipher": "aes-256-gcm", "direction": "download"},
            21e6,
        ),
        (
            "iperf3-3.12-udp-loss",
            "openvpn,,,20M",
            {"metric": "loss", "protocol": "udp", "rate": 20_000_000},
            1260 / 2488,
        ),
        ("ping-iputils-errors", "vpn,plaintext,,", {"metric": "loss", "status": "invalid"}, 1),
        (
            "wrk-4.1-plain",
            "https,,16 B,",
            {"metric": "request_rate", "size": 16, "connections": 2},
            646.27,
        ),
        (
            "ab-2.4-tls",
            "handshake,,,",
            {"metric": "handshake_rate", "tls": "1.3", "connections": 4},
            77,
        ),
        (
            "radperf-written",
            'radius,,,"2,500"',
            {"metric": "throughput_ratio", "workload": "sustained"},
            0.5,
        ),
        ("radperf-written", "radius,,,", {"metric": "batch_time", "check": "doubtful-log"}, 3.12),
        (
            "dpdk/22.11-throughput",
            "cryptodev,,,",
            {"metric": "operation_rate", "size": 64},
            1357600 + 710000,
        ),
        ("radclient-3.2-lost", "radius,,,", {"metric": "loss", "status": "invalid"}, 1),
    ],
)
def test_each_tool_gives_its_experiments_rows(folder, name, cells, where, value):
    experiment, more = cells.split(",", 1)
    imported(folder, f"{HEAD}logs/{name}.txt,{experiment},bf2,nic,{more}\n")
    rows = tidy.build(RunFolder(folder / "run"), experiment).tidy.to_dict("records")
    [row] = [row for row in rows if where.items() <= row.items()]
    assert row["value"] == pytest.approx(value)
    assert row["source"].startswith(f"logs/{name}.txt:")


def test_logs_of_one_point_and_runs_of_one_log_are_its_repetitions(folder):
    (folder / "twice.txt").write_text(log("openssl-3.6-rsa") * 2)
    (folder / "more.txt").write_text(log("openssl-3.6-rsa").replace("0s ", "1s ", 1))
    rows = "twice.txt,speed,BF2,nic\nmore.txt,speed,bf2,nic\n"
    records = imported(folder, HEAD + rows).study.records
    assert [(each.device, each.repetition) for each in records] == [("BF2", n) for n in (1, 2, 3)]
    assert {"sign", "verify"} <= {row.levels["operation"] for row in records[0].source.rows}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SHEET.replace(",", ";").replace("\n", "\r\n"), "utf-8-sig"),
        (SHEET.replace(",", "\t"), "utf-16"),
        (SHEET.replace("host,,", "host,N/A,"), "utf-8"),
        (
            f"My logs,,\n\n{SHEET.replace(HEAD, HEAD.title() + ',,,')},,,,\n".replace(
                ",,,logs", ",,,\nlogs"
            ),
            "cp1252",
        ),
        (SHEET.replace("speed,server,host", ' Speed , "Server",HOST').replace("/", "\\"), "utf-8"),
    ],
)
def test_however_it_was_saved_importing_it_again_adds_nothing(folder, text, encoding):
    assert imported(folder, SHEET).written
    assert not imported(folder, text, encoding).written


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("logs/none.txt,speed,server,host", "no file"),
        ("logs/ping-busybox.txt,sped,server,host", "unknown experiment"),
        ("logs/ping-busybox.txt,vpn,server,", "no placement"),
        ("logs/ping-busybox.txt,https,server,host", "no log of wrk or ab"),
        ("logs/ping-busybox.txt,vpn,bf2,host", "bf2 is a host here, but a NIC in row 3"),
        ("logs/ping-busybox.txt,vpn,../x,nic", "cannot name a device"),
        (
            "logs/openssl-1.1.1-engine.txt,speed,bf2,nic",
            "line 1: the engine or provider did not load",
        ),
        ("./logs/openssl-1.1.1-mix.txt,speed,bf2,nic", "same run as the log in row 2"),
        ("logs/openssl-1.1.1-mix.txt,speed,bf2,nic,,16", "says size 16, but the log says 64"),
        ("logs/openssl-1.1.1-mix.txt,speed,bf2,nic,aes", "speed has no factor cipher"),
        ("logs/ab-2.4-tls.txt,https,server,host,,1k", "says size 1024, but the log says 1"),
        ("logs/ping-busybox.txt,vpn,server,host,aes-256-gmc", "Did you mean 'aes-256-gcm'"),
        ("#logs/ping-busybox.txt,vpn,server,host", "To leave a log out, delete its row"),
        ('logs/ping-busybox.txt,vpn,bf2,nic,,,,"left open\nlogs/none.txt', "quotation marks"),
        ("logs/wrk-4.1-plain.txt,https,server,host,,big", "cannot read 'big' as size"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(folder, row, cause):
    with pytest.raises(UserError, match=f"sheet.csv, row 4: .*{cause}"):
        imported(folder, f"{SHEET}{row}\n")
    assert not (folder / "run").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no heading"),
        (HEAD, "lists no log"),
        (SHEET.replace("cipher", "ciper"), "column 'ciper'"),
    ],
)
def test_a_bad_sheet(folder, text, cause):
    with pytest.raises(UserError, match=cause):
        imported(folder, text)


@pytest.mark.slow
def test_a_sheet_gives_figures_a_comparison_and_the_warnings_of_its_logs(tmp_path):
    rows = [HEAD]
    for device, rates in {"server,host": (900, 910, 905), "bf2,nic": (300, 305, 302)}.items():
        for rate in rates:
            said = "Doing sha256 for 1s on 64 size blocks: 5 sha256's in 0.01s\n" * (rate == 302)
            (tmp_path / f"{rate}.txt").write_text(f"{said}type 64 bytes\nsha256 {rate}.00k\n")
            rows.append(f"{rate}.txt,speed,{device}\n")
    (tmp_path / "sheet.csv").write_text("".join(rows))
    said = lab.nicbench(tmp_path, "import", "sheet.csv", "--results", "run").stdout
    assert "302.txt: The tool's log is in doubt" in said
    built = lab.nicbench(tmp_path, "run", "tables", "figures", "--config", "results=run")
    assert built.returncode == 0, built.stdout
    [advice] = csv.DictReader((tmp_path / "run/tables/advice.csv").read_text().splitlines())
    assert "cpu-time" in advice["flags"]
    assert "per CPU second" in (tmp_path / "run/tables/checks.csv").read_text()
    assert list((tmp_path / "run/figures").glob("*sha256*.pdf"))
