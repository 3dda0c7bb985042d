"""Compiles `paper/main.tex`. The Snakefile loads this module, so it imports nothing heavy."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from store.errors import UserError

#: For any paper, and for each venue that has a class: a file of each Debian package that it needs.
_NEEDS = {
    "": {"booktabs.sty": "texlive-latex-recommended"},
    "ieee": {"IEEEtran.cls": "texlive-publishers", "ptmr7t.tfm": "texlive-fonts-recommended"},
    "acm": {
        "acmart.cls": "texlive-publishers",
        "totpages.sty": "texlive-latex-extra",
        "ptmr7t.tfm": "texlive-fonts-recommended",
    },
}
_SOURCE_ENDINGS = (".tex", ".bib", ".bst", ".cls", ".sty", ".pdf", ".png", ".jpg", ".jpeg")
_PRODUCTS = ("paper.pdf", "main.pdf")
_MAX_PASSES = 5
_TIME_LIMIT_S = 120
_ERROR = re.compile(r"^(?:(?:\./)?(?P<file>\S+\.\w+):(?P<line>\d+):|!) (?P<problem>.*)", re.M)
#: numbers.tex reports through this package, and marks the place in the PDF too.
_OUTDATED = re.compile(r"Package nicbench Warning: .*?([\w/.-]+\.tex)")


@dataclass(frozen=True)
class Basis:
    """What a paper's PDF was made from, beyond the run."""

    #: The checksum of each file in paper/ that LaTeX may read.
    sources: Mapping[str, str]
    #: The files of TeX that it needed, and that were not installed.
    missing: Sequence[str] = ()

    def still_holds(self, folder: Path) -> bool:
        return self.sources == sources(folder) and not any(map(_is_installed, self.missing))


def sources(folder: Path) -> dict[str, str]:
    return {
        path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in sorted(folder.rglob("[!.]*"))
        if path.suffix.lower() in _SOURCE_ENDINGS and path.name not in _PRODUCTS and path.is_file()
    }


def has_class(venue: str) -> bool:
    return bool(venue) and venue in _NEEDS


def missing(venue: str) -> dict[str, str]:
    """Return the files that a venue's paper needs and TeX lacks, each with its Debian package."""
    needed = _NEEDS[""] | _NEEDS.get(venue, {})
    return {file: package for file, package in needed.items() if not _is_installed(file)}


def _is_installed(file: str) -> bool:
    if not (shutil.which("pdflatex") and shutil.which("kpsewhich")):
        return False
    return subprocess.run(["kpsewhich", file], capture_output=True).returncode == 0


def typeset(folder: Path, log: Path) -> tuple[bytes, Basis]:
    """Return the PDF of `main.tex`. LaTeX's own files stay out of the folder."""
    with tempfile.TemporaryDirectory(prefix="nicbench-") as name:
        work = Path(name)
        for subfolder in folder.glob("*/"):  # `\include` writes beside the name that it reads.
            (work / subfolder.name).mkdir()
        earlier = None
        for number in range(_MAX_PASSES):
            basis = Basis(sources(folder))
            output = _pass(folder, work, log)
            labels = (work / "paper.aux").read_bytes()
            if number == 0 and rb"\bibdata" in labels:
                _bibtex(folder, work)
            elif labels == earlier:
                break
            earlier = labels
        if outdated := sorted(set(_OUTDATED.findall(output))):
            print(
                f"The run or its settings have changed since you edited {', '.join(outdated)}. "
                f"The PDF marks each place, and {folder / 'fresh'} has the new text."
            )
        return (work / "paper.pdf").read_bytes(), basis


def _pass(folder: Path, work: Path, log: Path) -> str:
    """Run pdflatex once, and return its output. Its first error becomes the user's."""
    options = ["-interaction=nonstopmode", "-file-line-error", "-no-shell-escape", "-jobname=paper"]
    # Without an id and a time of its own, the same text gives the same bytes.
    command = ["pdflatex", *options, f"-output-directory={work}", r"\pdftrailerid{}\input{main}"]
    output = _run(command, folder, SOURCE_DATE_EPOCH="0", max_print_line="10000").stdout
    log.parent.mkdir(exist_ok=True)
    log.write_text(output, "utf-8")
    errors = [it for it in _ERROR.finditer(output) if "Package nicbench" not in it["problem"]]
    # A bad command in a user's text stops nothing, so the PDF alone is no sign of success.
    fatal = [it for it in errors if it["file"] or "Error" in it["problem"]]
    if fatal or not (work / "paper.pdf").exists():
        first = next(iter(fatal or errors), None)
        place = f"{folder / first['file']}, line {first['line']}" if first and first["file"] else ""
        problem = first["problem"].rstrip(".") if first else "it gave no pages"
        raise UserError(f"LaTeX stopped at {place or folder / 'main.tex'}: {problem}. See {log}.")
    return output


def _bibtex(folder: Path, work: Path) -> None:
    search = f"{folder.resolve()}{os.pathsep}"
    done = _run(["bibtex", "-terse", "paper"], work, BIBINPUTS=search, BSTINPUTS=search)
    if done.returncode:
        raise UserError(f"BibTeX stopped on the paper: {' '.join(done.stdout.splitlines()[:2])}")


def _run(command: list[str], folder: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TIME_LIMIT_S,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"{command[0]} did not finish the paper in {_TIME_LIMIT_S} s.") from None
