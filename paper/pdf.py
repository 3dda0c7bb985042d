"""The paper: `paper/paper.pdf`, and beside it the tables and numbers for LaTeX."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import matplotlib as mpl
import typst

from analysis.run import Run
from figures.kit.style import Style
from paper import document, files, latex
from paper.content import Content
from paper.document import Figure, Section
from store.errors import UserError

#: A column follows `figure_width` between these widths. A wider figure takes both columns.
_COLUMN_IN = (3.2, 3.6)
_TEXT_PT = (8.0, 12.0)


def build(run: Run, style: Style) -> Path:
    with files.explained():
        content = Content(run, style)
        body, appendix = _order(content)
        path = files.write(run.path / "paper" / "paper.pdf", _typeset(content, body, appendix))
        latex.write(content, body, appendix)
    return path


def _order(content: Content) -> tuple[list[Section], list[Section]]:
    sections = [
        *(content.introduction, content.advice, content.background, content.testbed),
        *(content.method, *content.results, content.claims, content.threats),
    ]
    further = [b for b in document.blocks(sections) if isinstance(b, Figure) and b.further]
    body = [replace(s, blocks=[b for b in s.blocks if b not in further]) for s in sections]
    return body, [Section("further", "Further figures", further)] if further else []


def _typeset(content: Content, body: list[Section], appendix: list[Section]) -> bytes:
    run, style = content.sources.run, content.sources.style
    data = {
        "front": asdict(content.front),
        "body": [asdict(section) for section in body],
        "appendix": [asdict(section) for section in appendix],
        "references": content.references,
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
            sys_inputs={"content": json.dumps(data)},
        )
    except typst.TypstError as error:
        raise UserError(
            f"cannot typeset the paper: {error}. If a figure is missing or damaged, delete "
            f"{run.path / 'figures'} and run `snakemake paper`."
        ) from error
