"""Nothing that a user wrote is lost to a build."""

import json

import pytest
from typer.testing import CliRunner

from nicbench.commands import main
from store.files import checksum
from store.outputs import Outputs
from tests.support.runs import MadeUp


def visible(root):
    paths = (path for path in root.rglob("*") if path.is_file() and ".written" not in path.parts)
    return {str(path.relative_to(root)): path.read_text() for path in paths}


def test_our_own_file_is_replaced_and_removed_without_a_trace(tmp_path, capsys):
    for content in (b"one", b"two"):
        Outputs(tmp_path).write(tmp_path / "a/b.svg", content)
    assert visible(tmp_path) == {"a/b.svg": "two"}
    Outputs(tmp_path).remove(tmp_path.glob("a/*"))
    assert visible(tmp_path) == {}
    assert capsys.readouterr().out == ""


def test_every_version_of_the_users_is_kept_once(tmp_path, capsys):
    path = tmp_path / "report.html"
    for mine in ("never ours", "edited", "edited"):
        path.write_text(mine)
        Outputs(tmp_path).write(path, b"built")
    assert visible(tmp_path) == {
        "report.html": "built",
        "kept/report.html": "never ours",
        "kept/report-2.html": "edited",
    }
    assert capsys.readouterr().out.count("is saved as") == 2


def test_an_edited_file_or_a_copy_is_not_removed(tmp_path):
    outputs = Outputs(tmp_path)
    outputs.write_editable(tmp_path / "a.tex", "text")
    (tmp_path / "copy.tex").write_bytes((tmp_path / "a.tex").read_bytes())
    (tmp_path / "a.tex").write_text("edited")
    before = visible(tmp_path)
    outputs.remove(tmp_path.glob("*.tex"))
    assert not outputs.write_editable(tmp_path / "a.tex", "new")
    assert visible(tmp_path) == before


def test_a_block_that_fails_before_writing_does_not_make_a_file_ours(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("mine")
    with pytest.raises(KeyError), Outputs(tmp_path).replacing([path]):
        raise KeyError
    Outputs(tmp_path).remove([path])
    assert path.read_text() == "mine"


def test_what_the_first_release_built_is_known_by_its_stamps(tmp_path):
    same, edited, table = (tmp_path / name for name in ("same.pdf", "edited.pdf", "table.tex"))
    stamp = tmp_path / "logs/stamps/paper/4f53cd"
    stamp.parent.mkdir(parents=True)
    for path in (same, edited):
        path.write_text("old")
    stamp.write_text(json.dumps({"files": {path.name: checksum(path) for path in (same, edited)}}))
    edited.write_text("mine")
    # It kept no checksum of a table, which so may have been edited.
    table.write_text("% Written by nicbench. The next build replaces this file.\nold")
    for path in (same, edited):
        Outputs(tmp_path).write(path, b"new")
    assert Outputs(tmp_path).write_editable(table, "new")
    assert set(visible(tmp_path / "kept")) == {"edited.pdf", "table.tex"}


@pytest.mark.slow
def test_compare_removes_its_last_figures_and_loses_none_of_the_users(tmp_path):
    runs, out = [tmp_path / "before", tmp_path / "after"], tmp_path / "out"
    for run in runs:
        MadeUp(run).add("vpn", "server", {"cipher": "plaintext"}, rtt=[1.0, 1.1])
    command = ["compare", *map(str, runs), "--out", str(out)]
    assert CliRunner().invoke(main.build(), command).exit_code == 0
    edited = next(out.glob("figures/*.svg"))
    mine = [edited, out / "figures/compare-mine.pdf", out / "comparison.csv"]
    for path in mine:
        with path.open("a") as file:
            file.write("my edit")
    assert CliRunner().invoke(main.build(), [*command, "--no-figures"]).exit_code == 0
    assert set(out.glob("figures/*")) == set(mine[:2])
    assert (out / "kept/comparison.csv").read_text().endswith("my edit")
