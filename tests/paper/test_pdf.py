import re
import shutil
import subprocess
import unicodedata
from dataclasses import replace

import pytest
from pypdf import PdfReader

from analysis.run import Run
from figures.kit.style import Style
from paper import pdf, report
from paper.document import TableCell, row
from paper.outline import Outline
from store.errors import UserError
from tests.support.documents import GCM, HTML, JINJA, LATEX, TYPST, prepared
from tests.support.runs import MadeUp, around

pytestmark = pytest.mark.slow


def squeezed(text):
    """Without what typesetting adds or moves: spaces, and hyphens at the ends of lines."""
    return re.sub(r"[\s\u200b\u00ad-]", "", unicodedata.normalize("NFKC", text))


class Printed:
    def __init__(self, path):
        self.pages = [squeezed(page.extract_text()) for page in PdfReader(path).pages]

    def __contains__(self, text):
        return squeezed(text) in "".join(self.pages)

    def has_in_order(self, texts):
        places = ["".join(self.pages).index(squeezed(text)) for text in texts]
        return places == sorted(places)


def built(run, style=None):
    pdf.build(run, style or Style())
    return run.path / "paper/paper.pdf"


@pytest.fixture(scope="module")
def paper(hostile):
    return Printed(built(hostile))


def copy(run, tmp_path):
    return Run(shutil.copytree(run.path, tmp_path / "copy"), stored=True)


def test_it_holds_the_whole_study(hostile, paper):
    for text in (
        *("Abstract", "Conclusion", "Testbed", "Method", "Published claims", "References"),
        *("duration 7 s", "seed 41", "Cores 12", "400 µs", "4.0 times the throughput"),
        *("1 trial on card was invalid", "1 trial on card failed", "on spare was unsupported"),
        *("same version of openssl", "card (powersave)", "tested on spare"),
    ):
        assert text in paper, text
    assert "RADIUS" not in paper and "BlueField" not in paper
    # The run's own figures, and the picture of all ratios.
    count = len(list((hostile.path / "figures").glob("*vpn*.pdf"))) + 1
    assert paper.has_in_order(f"Figure {number}. " for number in (1, count))
    assert f"Figure {count + 1}" not in paper


def test_emulation_is_in_the_title_block_abstract_threats_and_every_page(paper):
    assert squeezed("on the emulated testbed") in paper.pages[0]
    assert squeezed("The testbed was emulated") in paper.pages[0]
    assert "Emulation. The machines card and spare were emulated." in paper
    assert all(squeezed("not a measurement of a real SmartNIC") in page for page in paper.pages)


def test_hostile_text_stays_text(paper):
    for text in (HTML, TYPST, LATEX, JINJA):
        assert text in paper, text
    assert "W" * 200 not in paper


def test_both_documents_are_the_same_bytes_in_another_folder(hostile, paper, tmp_path):
    report.build(hostile, Style())
    other = copy(hostile, tmp_path)
    shutil.rmtree(other.path / "paper")
    mine = other.path / "paper" / "tables" / "mine.tex"
    mine.parent.mkdir(parents=True)
    mine.write_text("The author's own table")
    copied = shutil.copy(hostile.path / "paper/tables/testbed.tex", mine.with_name("copy.tex"))
    documents = [built(other), report.build(other, Style())]
    assert mine.exists() and copied.exists()
    mine.unlink()
    copied.unlink()
    for path in [*documents, *(other.path / "paper").rglob("*.tex")]:
        assert path.read_bytes() == (hostile.path / path.relative_to(other.path)).read_bytes(), path


@pytest.mark.parametrize(
    "lost", ["figures/vpn.json", "figures/fig4b-vpn-latency.pdf", "tables/vpn.csv"]
)
def test_a_missing_input_is_named(hostile, tmp_path, lost):
    other = copy(hostile, tmp_path)
    (other.path / lost).unlink()
    with pytest.raises(UserError, match=re.escape(lost)):
        pdf.build(other, Style())


def test_a_server_alone_in_another_style_with_an_experiment_that_never_worked(tmp_path):
    style = Style(width_in=9, font_size_pt=14, labels={"server": "Big Iron"})
    made = MadeUp(tmp_path, nics=())
    made.add("vpn", "server", GCM, rtt=around(8e-4))
    made.add(
        "radius", "server", {"workload": "batch"}, {"outcome": "failed", "reason": "no daemon"}
    )
    run = prepared(made.path, style)
    printed, page = Printed(built(run, style)), report.build(run, style).read_text("utf-8")
    for text in ("nothing to compare", "a host (Big Iron)", "no daemon"):
        assert text in printed and text in page, text
    assert "On Big Iron, the latency is 800 µs" in printed and "SmartNIC" not in printed
    assert "No trial of this experiment was valid" in printed
    assert "the card has" not in printed and "wins" not in printed and "mulated" not in printed


def test_a_wide_table_taller_than_a_page_loses_no_row(hostile, tmp_path, monkeypatch):
    other = copy(hostile, tmp_path)
    outline = Outline(other, Style())
    rows = [row(TableCell(f"Load {n}!", "latency"), "a", "b", "c", "d") for n in range(90)]
    text, table = outline.testbed.blocks
    outline.testbed = replace(outline.testbed, blocks=[text, replace(table, rows=rows)])
    monkeypatch.setattr(pdf, "Outline", lambda run, style: outline)
    pages = Printed(built(other)).pages
    counts = [len(re.findall(r"Load\d+!", page)) for page in pages]
    assert sum(counts) == 90 and max(counts) < 60
    assert "continued" in (other.path / "paper/tables/testbed.tex").read_text()


def pdflatex(folder, name):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", name]
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=300
    )


def test_the_latex_compiles_and_gives_the_runs_numbers(hostile, paper, tmp_path):
    folder = shutil.copytree(hostile.path / "paper", tmp_path / "latex")
    key = "vpn/card/cipher=aes-256-gcm/esp=kernel"
    uses = (
        rf"A \nicbench{{{key}/throughput}} B \nicbench[n]{{{key}/rtt}} C \nicbench{{ratio/{key}/rtt}} "
        rf"D \nicbench[advice]{{ratio/{key}/throughput}} E \nicbench{{{key}/cpu_load_server}} "
        r"F \nicbench[verdict]{claim/card/7}\par"
    )
    tables = sorted(path.stem for path in (folder / "tables").glob("*.tex"))
    inputs = "".join(rf"\input{{tables/{name}}}" for name in tables)
    mine = (
        r"\documentclass[twocolumn]{article}\usepackage[margin=0.75in]{geometry}"
        r"\usepackage{booktabs,tabularx}\extrafloats{100}\input{numbers}"
        rf"\begin{{document}}{uses} \nicbench{{run/valid}} {inputs}\end{{document}}"
    )
    (folder / "mine.tex").write_text(mine)
    done = pdflatex(folder, "mine.tex")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout and "too large" not in done.stdout
    printed = Printed(folder / "mine.pdf")
    assert "A 500 Mbit/s B 3 C 0.500 D keep on host E 0.250 F holds" in printed
    assert "input{absent} 100%" in printed and "[U+7F51]" in printed
    for table in (folder / "tables").glob("*.tex"):
        assert r"\toprule" in table.read_text() and "mulated testbed" in table.read_text(), table

    (folder / "typo.tex").write_text(mine.replace("run/valid", "run/vaild"))
    assert "This run has no value for run/vaild" in pdflatex(folder, "typo.tex").stdout
