import json
import shutil
from dataclasses import replace

import pytest

from store.errors import UserError
from store.files import Damaged, atomic_write
from store.folder import RunFolder
from store.ledger import Ledger
from store.records import Device, Manifest, Record, Step

RECORD = Record(
    "speed",
    "host",
    "server",
    {"size": 16},
    1,
    steps={"speed": Step("server", "x", "ü\0\n")},
    conditions="a",
)


@pytest.fixture
def folder(tmp_path):
    made = RunFolder(tmp_path)
    made.write_manifest(Manifest("rack", {"server": Device("server")}))
    made.add(RECORD)
    return made


def stored(folder):
    return folder.raw / f"{RECORD.trial}.json"


def test_a_record_comes_back_as_it_was_and_is_never_replaced(folder):
    with pytest.raises(UserError, match="never replaced"):
        folder.add(replace(RECORD, reason="other"))
    assert list(folder.records("speed")) == [RECORD]


def test_a_half_written_record_is_not_read(folder):
    stored(folder).with_name(".next.json.partial").write_text('{"experiment": "sp')
    assert list(folder.records("speed")) == [RECORD]


@pytest.mark.parametrize("harm", [lambda text: text[:-40], lambda text: text.replace("16", "17")])
def test_a_damaged_record_is_named(folder, harm):
    stored(folder).write_text(harm(stored(folder).read_text()))
    with pytest.raises(Damaged, match=stored(folder).name):
        list(folder.records("speed"))


def test_a_record_whose_line_ends_were_changed_on_the_way_still_opens(folder):
    stored(folder).write_bytes(stored(folder).read_bytes().replace(b"\n", b"\r\n"))
    assert list(folder.records("speed")) == [RECORD]


def test_a_stray_copy_is_not_counted_twice(folder):
    shutil.copy(stored(folder), stored(folder).with_name("copy.json"))
    with pytest.raises(Damaged, match="is a copy of"):
        list(folder.records("speed"))


def test_a_write_that_breaks_off_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), atomic_write(path) as file:
        file.write(b"half")
        raise ZeroDivisionError
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "old")]


def test_a_newer_format_is_refused(folder):
    (folder.raw / "manifest.json").write_text(json.dumps({"format": 2, "unheard of": True}))
    with pytest.raises(UserError, match=r"format 2.*Upgrade nicbench"):
        folder.manifest()


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ({"repetition": 2}, "current"),
        ({"attempt": 2}, "retried"),
        ({"launch": 2, "repetition": 2, "conditions": "b"}, "superseded"),
        ({"launch": 2, "repetition": 2, "conditions": "", "outcome": "failed"}, "current"),
        ({"launch": 2, "series": 2}, "redone"),
        ({"launch": 2, "series": 2, "factors": {"size": 64}}, "current"),
    ],
)
def test_what_a_later_record_does_to_an_earlier_one(folder, later, expected):
    newer = replace(RECORD, **later)
    standings = Ledger(folder).standings([newer, RECORD])
    assert standings == {RECORD.trial: expected, newer.trial: "current"}
