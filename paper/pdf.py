"""The paper: `paper/paper.pdf`, and beside it the same paper in LaTeX.

Typst sets the PDF, and needs no installation. Once the user has edited the LaTeX, or has chosen a
venue's class, pdflatex sets it.
"""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import matplotlib as mpl
import typst

from analysis import words
from analysis.run import Run
from analysis.text import Text
from figures.kit.style import Style
from paper import document, files, latex_draft, manuscript, pdflatex
from paper.document import Paragraph
from paper.manuscript import Manuscript
from paper.outline import Outline
from paper.pdflatex import Basis
from store.errors import UserError

SAY = files.prose("front")
#: A column follows `figure_width` between these widths. A wider figure takes both columns.
_COLUMN_IN = (3.2, 3.6)
_TEXT_PT = (8.0, 12.0)


def build(run: Run, style: Style) -> Basis:
    """Write the paper's files, and return what its PDF was made from."""
    with files.explained():
        outline, folder = Outline(run, style), run.path / "paper"
        paper = manuscript.of(outline)
        edited = latex_draft.write(folder, outline, paper)
        wants_latex = bool(edited) or pdflatex.has_class(style.venue)
        missing = pdflatex.missing(style.venue) if wants_latex else {}
        if wants_latex and not missing:
            content, basis = pdflatex.typeset(folder, run.path / "logs" / "pdflatex.log")
        else:
            basis = Basis(pdflatex.sources(folder), list(missing))
            if edited:
                paper = replace(paper, notices=[SAY.without_edits(edited), *paper.notices])
            content = _with_typst(outline, paper)
        path = run.folder.outputs.write(folder / "paper.pdf", content)
    if missing:
        lacking = f"your edits to {words.listed(edited)}" if edited else f"the {style.venue} class"
        print(_how_to_install(path, lacking, missing.values()))
    return basis


def _how_to_install(path: Path, lacking: str, packages: Iterable[str]) -> str:
    command = " ".join(["sudo apt install --no-install-recommends", *sorted(set(packages))])
    return (
        f"{path} does not have {lacking}. For that, install TeX Live and run this again: {command}"
    )


def _as_json(item: object) -> object:
    """Return a part of the document as paper.typ reads it."""
    if isinstance(item, Text):
        return str(item)
    if isinstance(item, Paragraph):
        return {"kind": item.kind, "lead": item.lead, "parts": item.text.words_and_links()}
    return {**vars(item), "kind": getattr(item, "kind", "")}


def _with_typst(outline: Outline, paper: Manuscript) -> bytes:
    run, style = outline.sources.run, outline.sources.style
    data = {
        **vars(paper),
        "front": outline.front,
        "references": outline.references,
        "numbers": document.numbers(paper.sections),
        "column_in": min(max(style.width_in, _COLUMN_IN[0]), _COLUMN_IN[1]),
        "text_pt": min(max(style.font_size_pt + 2, _TEXT_PT[0]), _TEXT_PT[1]),
    }
    try:
        # The content goes in as data, so no text of a host is ever read as Typst.
        # The wheel's stubs wrongly ask for paths of the template's type.
        return typst.compile(  # type: ignore[misc]
            (files.TEMPLATES / "paper.typ").read_bytes(),
            root=run.path.resolve(),
            font_paths=[Path(mpl.get_data_path()) / "fonts" / "ttf"],
            ignore_system_fonts=True,
            sys_inputs={"content": json.dumps(data, default=_as_json)},
        )
    except typst.TypstError as error:
        raise UserError(
            f"cannot typeset the paper: {error}. If a figure is missing or damaged, delete "
            f"{run.path / 'figures'} and build the paper again."
        ) from error
