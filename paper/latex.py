"""The templates in templates/latex, and a table as LaTeX floats."""

import functools

import jinja2

from analysis import words
from analysis.text import Citation, Text
from figures.kit.latex import escape
from paper import files
from paper.document import Table, TableRow
from paper.outline import Outline

#: A float cannot break, so a table of more lines than this is continued in another.
_LINES_PER_FLOAT = 60
#: By whether the table is wide.
_LETTERS_PER_LINE = {False: 28, True: 62}


def render(template: str, **values: object) -> str:
    return _environment().get_template(f"{template}.tex.j2").render(**values)


@functools.cache
def _environment() -> jinja2.Environment:
    """Jinja's usual braces mean something else in LaTeX."""
    environment = jinja2.Environment(
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<",
        variable_end_string=">>",
        comment_start_string="<#",
        comment_end_string="#>",
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
        loader=jinja2.FileSystemLoader(files.TEMPLATES / "latex"),
    )
    environment.filters["tex"] = lambda text: escape(str(text))
    return environment


def table(shown: Table, outline: Outline) -> str:
    """Return a table's floats. One that is copied out still says whom it cites and where it is from."""
    notes = " ".join(map(str, shown.notes))
    cited = [part for part in Text.of(shown.caption).parts if isinstance(part, Citation)]
    credits = [f"{part} {outline.sources.references[part.study]}" for part in cited]
    if outline.front.origin and not shown.states_origin:
        credits.append(words.typeset(outline.front.origin))
    pages = _pages(shown, notes)
    return render("table", table=shown, notes=notes, credits=" ".join(credits), pages=pages)


def _pages(shown: Table, notes: str) -> list[list[TableRow]]:
    """Divide the rows among floats, by a rough count of the lines that each takes."""
    letters = _LETTERS_PER_LINE[shown.wide]
    letters_per_cell = letters // max(1, shown.align.count("p") - 1)
    most = _LINES_PER_FLOAT - len(notes) // (2 * letters)
    pages: list[list[TableRow]] = [[]]
    lines = 0
    for row in shown.rows:
        height = bool(row.group) + max(
            1 + len(str(cell.text)) // letters_per_cell + bool(cell.detail) for cell in row.cells
        )
        if pages[-1] and lines + height > most:
            pages.append([])
            lines = 0
        pages[-1].append(row)
        lines += height
    return pages
