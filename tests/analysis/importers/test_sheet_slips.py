"""Whatever a user wrote in a sheet is used as it was meant, or refused with its row."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import importers
from analysis.importers.sheet import levels
from store.errors import UserError
from tests.support.sheets import iperf3_udp_text, wrk

ROWS = [
    "notes,file,experiment,device,placement,handshake,key,workers,size,rate,remarks",
    '#2 after reboot,a.txt,https,server,host,full,rsa2048,2,1 KiB,,"warm, 5"" fan"',
    "first,b.txt,https,bf2,nic,resumed,ecdsap256,16,1024,,cold",
    ",c.txt,vpn,bf2,nic,,,,,0.5G,",
    "last,d.txt,https,server,host,full,rsa2048,4,,,",
]
SHEET = "\n".join(ROWS) + "\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    for name, text in zip(
        "abcd", (wrk(100), wrk(200), iperf3_udp_text(100), wrk(300)), strict=True
    ):
        (folder / f"{name}.txt").write_text(text)
    return folder


def listed(folder, text):
    """What the import takes each log to be, by the log's name."""
    (folder / "sheet.csv").write_text(text)
    return {
        record.source.file: {"device": record.device, "placement": record.placement}
        | dict(record.factors)
        for record in importers.read(folder / "sheet.csv").records
    }


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.integers(0, len(SHEET) - 1), st.sampled_from(["", *"\",;#.- \n\t'05kel"]), st.integers(0, 1)
)
def test_a_slip_changes_nothing_or_just_its_own_cell_or_is_refused(folder, at, typed, removed):
    try:
        slipped = listed(folder, SHEET[:at] + typed + SHEET[at + removed :])
    except UserError:
        return
    meant = listed(folder, SHEET)
    assert slipped.keys() == meant.keys()
    changed = {
        (name, column)
        for name, cells in meant.items()
        for column in cells
        if slipped[name][column] != cells[column]
    }
    start = SHEET.rfind("\n", 0, at) + 1
    row = SHEET[start:].partition("\n")[0].split(",")
    columns = [*ROWS[0].split(","), "remarks"]
    column = columns[SHEET.count(",", start, at)]
    # A name or a number can become another. A level from a fixed list cannot.
    assert changed <= {(row[1], column)}
    assert not changed or column in ("device", "workers", "size", "rate")


def test_a_row_that_starts_with_a_hash_is_a_row_and_prose_is_a_comment(folder):
    commented = SHEET.replace("first,", "# The card, on the host's port\nfirst,")
    assert list(listed(folder, commented)) == ["a.txt", "b.txt", "c.txt", "d.txt"]


def test_a_note_may_have_several_lines(folder):
    assert listed(folder, SHEET.replace("cold", '"cold,\nthen warm"')) == listed(folder, SHEET)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SHEET.replace("cold", '"cold').replace("last", 'last"'), "row 3: a quotation mark"),
        (f"{ROWS[2]}\n{SHEET}", "row 1: it lists a log, but stands above the heading"),
        (SHEET.replace("rsa2048,4,,,", "rsa2048,1,6,,,"), "row 5: .*wrong columns"),
        (SHEET.replace("full", "ful", 1), "row 2: unknown handshake 'ful'. Did you mean 'full'"),
    ],
    ids=["two lone quotes", "above the heading", "a separator too many", "misspelt"],
)
def test_what_would_lose_or_move_a_cell_is_refused(folder, text, cause):
    with pytest.raises(UserError, match=cause):
        listed(folder, text)


@pytest.mark.parametrize(
    ("experiment", "name", "cell", "level"),
    [
        ("https", "size", "0.125 KiB", 128),
        ("https", "size", "0.500 MB", 512 * 1024),
        ("https", "size", "0,5k", 512),
        ("https", "size", "1,024 KB", 2**20),
        ("https", "size", "1.048.576", 2**20),
        ("https", "size", "16 384 bytes", 16384),
        ("https", "size", "1,024.00", 1024),
        ("radius", "rate", "1,000", 1000),
        ("radius", "rate", "2.500", 2500),
        ("vpn", "rate", "0.100G", 10**8),
        ("ktls", "containers", "0", 0),
        ("https", "key", "RSA 2048", "rsa2048"),
        ("https", "key", "RSA-1024", "rsa1024"),
        ("https", "curve", "x25519", "X25519"),
        ("ktls", "mode", "Software kTLS", "software-ktls"),
        ("ktls", "mode", "Inline", "inline"),
        ("speed", "accelerator", "No", "none"),
    ],
)
def test_a_level_is_read_as_it_was_meant(experiment, name, cell, level):
    assert levels.read(experiment, name, cell) == level


@pytest.mark.parametrize(
    ("experiment", "name", "cell", "cause"),
    [
        ("https", "size", "1.500 KiB", "could be 1536 or 1536000"),
        ("https", "workers", "16.000", "could be 16 or 16000"),
        ("https", "workers", "0", "whole number"),
        ("https", "size", "1.3", "whole number"),
        ("https", "key", "rsa2084", "Did you mean 'rsa2048'"),
        ("ktls", "mode", "userspac", "Did you mean 'userspace'"),
        ("speed", "accelerator", "nome", "Did you mean 'none'"),
        ("vpn", "offload", "all", "a log has one offload"),
    ],
)
def test_a_level_that_is_not_clear_is_refused(experiment, name, cell, cause):
    with pytest.raises(UserError, match=cause):
        levels.read(experiment, name, cell)


def test_a_folder_with_the_users_own_files_is_left_alone(folder, tmp_path):
    (folder / "sheet.csv").write_text(SHEET)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(UserError, match="not a run folder, and holds report"):
        importers.import_logs(folder / "sheet.csv", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
