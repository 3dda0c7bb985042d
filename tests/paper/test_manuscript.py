"""The paper of a study of one workload of a user's own, and what becomes of the user's edits."""

import re
import shutil
import tarfile

import pytest

from analysis import bundle
from analysis.run import Run
from experiments.tools.limits.load import FULL
from figures.kit.style import Style, StyleError
from paper import document, manuscript, pdf, pdflatex
from paper.document import Paragraph
from paper.outline import Outline
from store.errors import UserError
from store.folder import RunFolder
from tests.paper import studies
from tests.paper.test_pdf import Printed
from workflow import building
from workflow.stamps import Job, Stamps

pytestmark = pytest.mark.slow
MINE = "These words are my own."
NAMES = ["Zoë O'Neil", r"A. \input{x} & 100% Writer"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return studies.dns(tmp_path_factory.mktemp("study")).path


@pytest.fixture
def run(built, tmp_path):
    return Run(shutil.copytree(built, tmp_path / "run"), stored=True)


def printed(run, **settings):
    pdf.build(run, Style.from_config(settings))
    return Printed(run.path / "paper/paper.pdf")


def add_to_introduction(run, text):
    path = run.path / "paper/sections/introduction.tex"
    path.write_text(f"{path.read_text()}\n{text}\n")
    return path


def needs_latex(venue=""):
    if missing := pdflatex.missing(venue):
        pytest.skip(f"TeX lacks {', '.join(missing)}")


def test_it_gives_the_finding_its_cause_and_the_figure_and_nothing_that_did_not_run(run):
    paper = printed(run)
    expected = [
        "Host or SmartNIC? A study of DNS queries",
        "we read the kernel’s counters",
        f"at least {FULL:.0%} busy",
        "the number of host cores that would do the same work",
        "At 64 clients, the whole card does the work of 4.0",
        "all 8 cores of card were 99% busy",
        "Figure 1 shows the",
    ]
    assert paper.has_in_order(expected)
    for foreign in (
        *("RADIUS", "IPsec", "TLS", "BlueField", "Background", "claim", "Zhao", "capacity"),
        *("harmonic", "Add workers", "nicbench run", "./run", "`"),
    ):
        assert foreign not in paper, foreign


def test_floats_are_numbered_as_they_are_cited_and_no_note_comes_twice(hostile):
    sections = manuscript.of(Outline(hostile, Style())).sections
    texts = [it.text for each in sections for it in each.blocks if isinstance(it, Paragraph)]
    cited = [part.name for text in texts for part in text.parts if hasattr(part, "anchor")]
    floats = list(document.floats(sections))
    assert len(floats) > 8 and list(dict.fromkeys(cited)) == [each.name for each in floats]
    notes = [str(note) for each in floats if each.kind == "table" for note in each.notes]
    assert notes and len(notes) == len(set(notes))


@pytest.mark.parametrize(("preset", "name"), [("ieee", "IEEEtran"), ("acm-wide", "acmart")])
def test_a_preset_uses_its_venues_class(run, preset, name):
    needs_latex(preset.partition("-")[0])
    paper = printed(run, preset=preset, title="DNS: 5% & more", authors=NAMES)
    assert f"Document Class: {name}" in (run.path / "logs/pdflatex.log").read_text()
    for text in ("DNS: 5% & more", "Neil", "input{x} & 100% Writer", "200,000 req/s"):
        assert text in paper, text
    assert "??" not in paper and "U+" not in paper and "have changed" not in paper


def test_an_edit_is_built_once_and_stays(run, monkeypatch, capsys):
    needs_latex()
    job = Job("paper")

    def is_current():
        """Whether the paper's own files would let the workflow rest."""
        stamps = Stamps(RunFolder(run.path))
        monkeypatch.setattr(stamps, "_expected_digest", stamps.made_from)
        return stamps.is_current(job)

    def build():
        building.build(job, run.path, {})
        assert is_current()
        return Printed(run.path / "paper/paper.pdf")

    build()
    edited = add_to_introduction(run, rf"{MINE} \cite{{mine}}")
    (run.path / "paper/mine.bib").write_text("@misc{mine, title={My earlier work}, key={a}}")
    add_to_introduction(run, r"\bibliographystyle{plain}\bibliography{mine}")
    mine = edited.read_bytes()
    assert not is_current()

    with monkeypatch.context() as without_tex:
        without_tex.setenv("PATH", "")
        assert "does not have your edits to sections/introduction.tex" in build()
    (line,) = capsys.readouterr().out.splitlines()
    assert re.search(r"your edits to sections/introduction.tex.*apt install .*texlive-latex", line)
    assert not is_current()

    paper = build()
    assert MINE in paper and "My earlier work" in paper and "does not have" not in paper
    assert edited.read_bytes() == mine and not capsys.readouterr().out
    assert not list(run.path.glob("paper/*.aux"))

    add_to_introduction(run, r"\nonsense")
    with pytest.raises(UserError, match=r"introduction.tex, line \d+: Undefined control sequence"):
        building.build(job, run.path, {})
    assert not is_current()


def test_the_authors_are_in_the_paper_and_not_in_a_blind_bundle(run, tmp_path):
    building.build(Job("paper"), run.path, {"authors": "Ada Lovelace, #panic()"})
    assert "Ada Lovelace, #panic()" in Printed(run.path / "paper/paper.pdf")
    made = bundle.make(run.path, tmp_path / "blind.tar.gz", anonymize=True)
    with tarfile.open(made.path) as archive:
        contents = [archive.extractfile(each).read() for each in archive if each.isfile()]
    assert len(contents) > 20 and not any(b"Lovelace" in each for each in contents)


@pytest.mark.parametrize(
    "settings", [{"title": {"DNS": "a study"}}, {"authors": [{"name": "A"}]}, {"title": "x" * 300}]
)
def test_a_title_or_a_name_that_is_no_line_of_text_is_refused(settings):
    with pytest.raises(StyleError, match=f"{next(iter(settings))} must be"):
        Style.from_config(settings)
