"""The paper: `paper/paper.pdf`, and beside it the tables and numbers for LaTeX."""

import json
from dataclasses import replace
from pathlib import Path

import matplotlib as mpl
import typst

from analysis.run import Run
from analysis.text import Text
from figures.kit.style import Style
from paper import document, files, latex
from paper.document import Figure, Paragraph, Section, Table
from paper.latex_draft import Draft
from paper.outline import Outline
from store.errors import UserError

#: A column follows `figure_width` between these widths. A wider figure takes both columns.
_COLUMN_IN = (3.2, 3.6)
_TEXT_PT = (8.0, 12.0)


def build(run: Run, style: Style) -> Path:
    with files.explained():
        outline, folder = Outline(run, style), run.path / "paper"
        body, appendix = _order(outline)
        path = run.folder.outputs.write(folder / "paper.pdf", _typeset(outline, body, appendix))
        draft = Draft(outline, body, appendix)
        tables = [each for each in document.floats(body) if isinstance(each, Table)]
        latex.write(folder, outline, tables, draft.values)
        draft.write(folder)
    return path


def _order(outline: Outline) -> tuple[list[Section], list[Section]]:
    """Return the sections of the body, and those of the appendix."""
    sections = [outline.introduction, outline.answer, outline.background, outline.testbed]
    sections += [outline.method, *outline.results, outline.claims, outline.threats]
    further = [it for it in document.floats(sections) if isinstance(it, Figure) and it.in_appendix]
    body = [replace(s, blocks=[it for it in s.blocks if it not in further]) for s in sections]
    return body, [Section("further", "Further figures", further)] if further else []


def _as_json(item: object) -> object:
    """Return a part of the document as paper.typ reads it."""
    if isinstance(item, Text):
        return str(item)
    if isinstance(item, Paragraph):
        return {"kind": item.kind, "lead": item.lead, "parts": item.with_tour.words_and_links()}
    return {**vars(item), "kind": getattr(item, "kind", "")}


def _typeset(outline: Outline, body: list[Section], appendix: list[Section]) -> bytes:
    run, style = outline.sources.run, outline.sources.style
    data = {
        "front": outline.front,
        "body": body,
        "appendix": appendix,
        "references": outline.references,
        "numbers": document.numbers(body + appendix),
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
            f"{run.path / 'figures'} and run `snakemake paper`."
        ) from error
