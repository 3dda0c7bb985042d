"""The manual is held to the product: its commands run, its files load, and its links lead somewhere."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
import typer
import yaml
from snakemake.cli import get_argument_parser

from analysis import verdicts
from analysis.claims import model as claims
from experiments import registry
from experiments.workload import loader as workload
from figures.kit import style
from hosts.config import profile
from nicbench.commands.main import build
from nicbench.engine import request, sweep
from nicbench.readiness import study_folder
from store.placements import Placement
from store.records import Status
from tests.support.lab import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
#: These two pages are for people who have a clone.
FOR_USERS = [page for page in PAGES if page.name not in ("contributing.md", "performance.md")]
ONLY_IN_A_CLONE = re.compile(
    r"\./run\b|pip install \.|\.venv|(?<![\w/.-])(data|tests|benchmarks|config)/|-m (benchmarks|docs)\."
)
#: What a page's commands must leave behind, beyond an exit status of 0.
LEAVES = {
    "add-a-nic.md": ["study/inventory.yaml", "study/style.yaml", "study/sweeps/speed.yaml"],
    "comparing.md": ["comparison/comparison.csv"],
    "lab.md": ["results/lab-smoke/tables/speed.csv"],
    "publishing.md": [
        "results/lab-quick/report.html",
        "results/lab-quick/paper/paper.pdf",
        "results/lab-quick/paper/main.tex",
        "results/lab-quick/tables/answer.csv",
        "submission.tar.gz",
    ],
    "reproducing.md": ["results/mine/tables/speed.csv"],
    "run-folder.md": ["sha256.pdf"],
    "python-experiments.md": ["study/experiments/tenseal/read.py"],
    "workloads.md": ["results/lab-smoke/figures/http2-throughput.pdf"],
}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```$", page.read_text(), re.S | re.M)


def is_run(language, text):
    return language in ("sh", "python") and not text.startswith(("# Needs", "# experiments/"))


def each(language):
    return [
        pytest.param(text, id=f"{page.stem}-{place}")
        for page in PAGES
        for place, (kind, text) in enumerate(blocks(page))
        if kind == language
    ]


def written(text, folder):
    """A YAML block names its file in its first line."""
    path = folder / re.match(r"# (\S+\.yaml)\n", text)[1]
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def parse(words):
    assert words[0] == "nicbench"
    context = typer.main.get_command(build()).commands[words[1]].make_context(words[1], words[2:])
    if words[1] == "run":
        given = get_argument_parser().parse_args(context.args)
        known = {*request.GROUPS, *registry.descriptions(), "tables", "figures", "paper", "report"}
        known |= {"paced", "tenseal"}  # The manual's own examples.
        assert set(given.targets or ()) <= known
        request.parse(dict(each.split("=", 1) for each in given.config or ()), style.SETTINGS)


def test_the_readme_gives_the_test_command_of_ci():
    command = (ROOT / ".ci/run").read_text().split("exec ")[1].strip()
    assert f"\n    {command} " in PAGES[0].read_text()


def test_the_readme_leads_to_every_page():
    reached = {*re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text())}
    for name in set(reached):
        reached |= {*re.findall(r"\(([\w-]+\.md)", (ROOT / "docs" / name).read_text())}
    assert reached == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]


def needs_a_clone(text):
    """What a user who installed with pip cannot follow. A paragraph may say that it is for a clone."""
    links = re.findall(r"\]\((?!http|#)([^)#]*)", text)
    paragraphs = [it for it in re.split(r"\n\n(?!    )", text) if "clone" not in it]
    return [link for link in links if not re.fullmatch(r"(docs/)?[\w-]+\.(md|png)", link)] + [
        found[0] for paragraph in paragraphs for found in ONLY_IN_A_CLONE.finditer(paragraph)
    ]


@pytest.mark.parametrize("page", FOR_USERS, ids=lambda page: page.stem)
def test_a_page_works_without_a_clone(page):
    assert needs_a_clone(page.read_text()) == []


@pytest.mark.parametrize(
    "text",
    ["./run speed", "results=data/example-run", "[it](../parsers)", "python -m benchmarks.advice"],
)
def test_what_needs_a_clone_would_be_found(text):
    assert needs_a_clone(text)


def test_only_the_readme_says_that_a_clone_has_run():
    assert [page.name for page in FOR_USERS if "./run" in page.read_text()] == ["README.md"]


def test_the_modules_that_the_manual_names_are_installed():
    text = "".join(page.read_text() for page in FOR_USERS)
    named = re.findall(r"[`']((?:experiments|parsers|store|figures)(?:\.\w+)+)[`']", text)
    modules = [name for name in named if not name.endswith((".py", ".md"))]
    assert len(modules) > 3
    assert [name for name in modules if not importlib.util.find_spec(name)] == []


def test_the_code_that_is_shown_is_that_of_the_example():
    shown = [text for _, text in blocks(ROOT / "docs/python-experiments.md") if text[0] == "#"]
    files = dict(text[2:].split("\n", 1) for text in shown if text.startswith("# experiments/"))
    assert len(files) == 2
    assert files == {name: (ROOT / "nicbench/examples" / name).read_text() for name in files}


def test_the_glossary_has_every_headline_verdict_status_and_placement():
    glossary = (ROOT / "docs/glossary.md").read_text()
    codes = [verdicts.OFFLOAD, verdicts.KEEP, verdicts.UNCLEAR]
    codes += [*get_args(Status), *get_args(Placement)]
    wanted = [f"| {words} |" for words in verdicts.ADVICE.values()] + [f"`{it}`" for it in codes]
    assert [each for each in wanted if each not in glossary] == []


@pytest.mark.parametrize("text", [it for it in each("sh") if not is_run("sh", *it.values)])
def test_commands_that_need_hardware_or_minutes_are_parsed_and_not_run(text):
    commands = [words for line in text.splitlines() if (words := shlex.split(line, comments=True))]
    assert commands
    for words in commands:
        parse(words)


@pytest.mark.parametrize("wrong", ["doctor --tri", "run sped", "run --config efort=smoke"])
def test_the_parsers_would_catch_a_mistake(wrong):
    with pytest.raises(Exception, match=r"tri|sped|efort"):
        parse(["nicbench", *wrong.split()])


@pytest.mark.parametrize("text", each("yaml"))
def test_files_load(text, tmp_path):
    path, content = written(text, tmp_path), yaml.safe_load(text)
    loaders = {
        "inventory.yaml": lambda: study_folder.load_inventory(str(path)).hosts,
        "profiles": lambda: profile.read(path).title,
        "sweeps": lambda: all(sweep.load(path.stem, effort, path.parent) for effort in content),
        "workloads": lambda: workload.load(path, path.stem),
        "claims.yaml": lambda: claims.load([path])[0].claims,
        "style.yaml": lambda: (
            set(content) <= set(style.SETTINGS) and style.Style.from_config(content)
        ),
    }
    assert loaders[path.relative_to(tmp_path).parts[0]]()


@pytest.mark.lab
@pytest.mark.parametrize(
    "page",
    [it for it in PAGES if any(is_run(*each) for each in blocks(it))],
    ids=lambda it: it.stem,
)
def test_commands_run_as_a_reader_types_them(page, tmp_path):
    # A recorded run stands in for the one that the reader's first `nicbench run` leaves.
    shutil.copytree(ROOT / "data/example-run/raw", tmp_path / "results/lab-quick/raw")
    if page.name == "lab.md":  # Another test runs the whole of this sweep.
        (tmp_path / "sweeps").mkdir()
        (tmp_path / "sweeps/speed.yaml").write_text(
            "smoke: {points: [{algorithm: sha256, size: 1k}]}"
        )
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for language, text in blocks(page):
        # No inventory is written, so no command can reach for an example's hosts.
        if text.startswith("# workloads/"):
            written(text, tmp_path)
        elif language == "csv":
            (tmp_path / "sheet.csv").write_text(text)
        elif is_run(language, text):
            done = subprocess.run(
                ["sh", "-ec", text] if language == "sh" else [sys.executable, "-c", text],
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, text + done.stdout + done.stderr
    assert [name for name in LEAVES[page.name] if not (tmp_path / name).exists()] == []
