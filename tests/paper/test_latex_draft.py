"""The LaTeX paper: it compiles, and what its user writes survives a rerun with the new numbers."""

import re
import shutil

import pytest

from analysis.text import SENTENCE_BREAK as BREAK
from analysis.text import Citation, Number, Ref, Text
from figures.kit.style import Style
from paper import pdf
from paper.latex_draft import Prose
from paper.pdflatex import missing as pdflatex_missing
from tests.paper.test_pdf import Printed, pdflatex
from tests.support.documents import GCM, HTML, JINJA, KERNEL, LATEX, TYPST, prepared
from tests.support.runs import MadeUp, around

MINE = "These words are my own."
CHANGED = "have changed since sections/results-vpn.tex was edited"


def compiled(folder):
    for _ in range(2):
        done = pdflatex(folder, "main.tex")
        assert done.returncode == 0, done.stdout[-2000:]
    assert not re.search("undefined|multiply|too large", done.stdout), done.stdout
    return Printed(folder / "main.pdf")


def set_as(*parts, subject=""):
    prose = Prose({"a": "A", "b": "B"}, {})
    return list(prose.lines("results", Text.of(*parts), subject)), prose.numbers


def test_results_become_macros_and_names_stay_words():
    rate, cited = Number("1,200\u00a0op/s"), Citation("study", 1)
    lines, numbers = set_as("SHA-256 gives ", rate, " ", cited, " [9].", BREAK, "It is ", 2, ".")
    assert list(numbers.values()) == ["1,200~op/s", "2"]
    assert [re.sub(r"\\nicbench\{.*?\}", "N", line) for line in lines] == [
        r"SHA-256 gives N \cite{study:study} {[}9{]}.",
        "It is N.",
    ]


def test_a_key_outlasts_its_number_but_not_its_words():
    def keys(subject, amount, words, lead="Offload"):
        parts = (
            f"{subject} has ",
            Number(amount, ("gain",)),
            f" {words}.",
            BREAK,
            "That frees ",
            2,
            ".",
        )
        return set(set_as(*parts, subject=lead)[1])

    first = keys("VPN", "25%", "more")
    assert len(first) == 2 and first == keys("VPN", "40%", "more")
    assert not first & keys("VPN", "25%", "less")
    assert not first & keys("HTTPS", "25%", "more")
    assert not first & keys("VPN", "25%", "more", lead="Keep")


def test_like_sentences_keep_their_own_numbers():
    def sentence(figure, count):
        return Ref(figure), " has ", count, ".", BREAK

    both = set_as(*sentence("a", 1), *sentence("b", 2), *sentence("b", 3))[1]
    assert list(both.values()) == ["1", "2", "3"]
    assert set_as(*sentence("b", 2))[1].items() <= both.items()


@pytest.mark.slow
def test_the_whole_paper_compiles_and_hostile_text_stays_text(hostile, tmp_path):
    pdf.build(hostile, Style())
    printed = compiled(shutil.copytree(hostile.path, tmp_path / "a copy") / "paper")
    for text in (
        *("Abstract", "Testbed", "Method", "Threats to validity", "References", "400 µs"),
        *("input{absent} 100%", "#panic(", "img src=x", JINJA.strip("{} "), "[U+7F51]"),
    ):
        assert text in printed, text
    assert all("notameasurementofarealSmartNIC" in page for page in printed.pages)
    assert "havechangedsince" not in "".join(printed.pages)
    sources = "".join(path.read_text() for path in (hostile.path / "paper").rglob("*.tex"))
    assert not any(text in sources for text in (HTML, LATEX, TYPST))


def study(path, card_bps):
    """Measure afresh, and build into the same paper/."""
    shutil.rmtree(path / "raw", ignore_errors=True)
    shutil.rmtree(path / "tables", ignore_errors=True)
    made = MadeUp(path.with_name(f"records-{card_bps:.0f}"))
    for device, bps in (("server", 1e9), ("card", card_bps)):
        made.add("vpn", device, GCM, {"evidence": KERNEL}, throughput=around(bps))
    shutil.copytree(made.path / "raw", path / "raw")
    pdf.build(prepared(path), Style())
    return path / "paper"


@pytest.mark.slow
def test_the_users_text_stays_and_follows_each_rerun(tmp_path, capsys):
    if pdflatex_missing(""):
        pytest.skip("pdflatex is not installed")
    paper = study(tmp_path / "run", 1.5e9)
    results, method = paper / "sections/results-vpn.tex", paper / "sections/method.tex"
    results.write_text(f"{results.read_text()}\n{MINE}\n")
    spare = shutil.copy(method, method.with_name("spare.tex"))
    conclusion = paper / "sections/advice.tex"
    conclusion.write_bytes(conclusion.read_bytes().replace(b"\n", b"\r\n"))
    mine = {path: path.read_bytes() for path in (results, spare)}
    assert "50" not in re.sub(r"\\nicbench\w*(\{.*?\})+|^%.*", "", results.read_text())

    printed = Printed(study(tmp_path / "run", 1.7e9) / "paper.pdf")
    assert MINE in printed and CHANGED not in printed and not capsys.readouterr().out
    assert "70% more throughput" in printed and "50% more" not in printed

    printed = Printed(study(tmp_path / "run", 0.6e9) / "paper.pdf")
    assert {path: path.read_bytes() for path in mine} == mine
    assert conclusion.read_bytes() == (paper / "fresh/sections/advice.tex").read_bytes()
    assert MINE in printed and CHANGED in printed and "[no longer in the run]" in printed
    assert "since you edited sections/results-vpn.tex" in capsys.readouterr().out
    assert "This run has no value for gain/card" in pdflatex(paper, "main.tex").stdout
