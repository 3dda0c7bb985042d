"""The paper's tables and numbers as LaTeX files, from the templates in templates/latex."""

import functools
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from analysis import words
from analysis.text import Citation, Text
from figures.kit.latex import escape
from paper import files, macros
from paper.document import Table, TableRow
from paper.outline import Outline

#: This folder has each editable file as it would be written now.
_FRESH = "fresh"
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


def write(
    folder: Path, outline: Outline, tables: Sequence[Table], draft_values: Mapping[str, str]
) -> None:
    """Write `tables/` and `numbers.tex`. `draft_values` has the LaTeX of the draft's own keys."""
    texts, values = {}, dict(draft_values)
    for shown in tables:
        name, text = f"tables/{shown.name}", table(shown, outline)
        # A table has its numbers in it, so numbers.tex must tell when an edited one has gone stale.
        values[f"wording/{name}"] = wording = digest(text)
        texts[name] = f"\\ifdefined\\nicbenchwording{wording_check(name, wording)}\\fi\n{text}"
    write_editable(folder, outline, "tables", texts)
    origin = outline.front.origin
    entries = macros.entries(outline.sources, origin)
    numbers = render("numbers", origin=origin, entries=entries, draft_values=values)
    outline.sources.run.folder.outputs.write_generated(folder / "numbers.tex", numbers)


def write_editable(folder: Path, outline: Outline, part: str, texts: Mapping[str, str]) -> None:
    """Write each file that the user has not edited, and a fresh copy of all of them.

    `texts` has them by name. Our other files in the subfolder `part` are removed.
    """
    outputs = outline.sources.run.folder.outputs
    for root in (folder, folder / _FRESH):
        wanted = {root / f"{name}.tex": text for name, text in texts.items()}
        outputs.remove(set((root / part).glob("*.tex")) - wanted.keys())
        for path, text in wanted.items():
            outputs.write_editable(path, text)


def wording_check(name: str, wording: str) -> str:
    """Return the macro that stops LaTeX once numbers.tex has another digest for this file."""
    return rf"\nicbenchwording{{{name}}}{{{wording}}}"


def digest(text: str) -> str:
    """Return the short digest that stands for a text in a key of numbers.tex."""
    return hashlib.sha256(text.encode()).hexdigest()[:6]


def table(shown: Table, outline: Outline) -> str:
    """Return a table's floats. One that is copied out still says whom it cites and where it is from."""
    notes = [str(note) for note in shown.notes]
    for part in Text.of(shown.caption).parts:
        if isinstance(part, Citation):
            notes.append(f"{part} {outline.sources.references[part.study]}")
    if outline.front.origin and not shown.states_origin:
        notes.append(words.typeset(outline.front.origin))
    text = " ".join(notes)
    return render("table", table=shown, notes=text, pages=_pages(shown, text))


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
