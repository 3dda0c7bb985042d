"""The paper's tables in booktabs, its numbers as macros, and the documents that use them."""

import re
from collections.abc import Iterator, Sequence

from analysis.tables import words
from figures.kit.latex import escape
from paper import document, files, macros
from paper.content import Content
from paper.document import Cell, Row, Section, Table
from paper.latex_draft import Draft

HEADER = "% Written by nicbench. The next build replaces this file.\n"
#: A float cannot break, so a table of more lines than this is continued in another.
_LINES = 60
_LETTERS_A_LINE = {False: 28, True: 62}


def write(content: Content, sections: Sequence[Section], appendix: Sequence[Section] = ()) -> None:
    folder = content.sources.run.path / "paper"
    tables = [each for each in document.blocks([*sections, *appendix]) if isinstance(each, Table)]
    draft = Draft(content, sections, appendix, dict(macros.totals(content.sources)))
    texts = {f"tables/{each.name}.tex": _floats(each, content) for each in tables}
    texts["numbers.tex"] = macros.definitions(
        content.sources, escape, content.front.origin, draft.definitions()
    )
    texts["example.tex"] = _example(tables)
    for old in (folder / "tables").glob("*.tex"):
        if old.read_bytes().startswith(HEADER.encode()):
            old.unlink()
    for name, lines in texts.items():
        files.write(folder / name, (HEADER + "".join(f"{line}\n" for line in lines)).encode())
    draft.write(folder)


def table(shown: Table, content: Content) -> str:
    """Its floats, which need only booktabs and tabularx."""
    return "".join(f"{line}\n" for line in _floats(shown, content))


def _example(tables: Sequence[Table]) -> Iterator[str]:
    yield r"\documentclass[twocolumn]{article}"
    yield r"\usepackage[margin=0.75in]{geometry}"
    yield r"\usepackage{booktabs,tabularx}"
    yield rf"\extrafloats{{{2 * len(tables)}}}"
    yield r"\input{numbers}"
    yield r"\begin{document}"
    yield r"The run has \nicbench{run/valid} valid trials of \nicbench{run/trials}."
    yield from (rf"\input{{tables/{table.name}}}" for table in tables)
    yield r"\end{document}"


def _floats(table: Table, content: Content) -> Iterator[str]:
    kind = "table*" if table.wide else "table"
    columns = table.align.replace("p", r">{\raggedright\arraybackslash}X")
    begin, end = rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}", r"\end{tabular}"
    if "p" in table.align:
        begin, end = rf"\begin{{tabularx}}{{\linewidth}}{{@{{}}{columns}@{{}}}}", r"\end{tabularx}"
    notes = " ".join(_notes(table, content))
    for place, rows in enumerate(_parts(table, notes)):
        yield rf"\begin{{{kind}}}[tp]"
        yield r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"
        if place:
            yield rf"Table~\ref{{tab:{table.name}}}, continued.\par\smallskip"
        else:
            yield rf"\caption{{{escape(table.caption)}}}\label{{tab:{table.name}}}\smallskip"
        yield from (
            begin,
            r"\toprule",
            " & ".join(map(escape, table.columns)) + r" \\",
            r"\midrule",
        )
        for index, row in enumerate(rows):
            if row.group:
                span = rf"\multicolumn{{{len(table.columns)}}}{{@{{}}l}}"
                yield r"\addlinespace" * bool(index) + rf"{span}{{\emph{{{escape(row.group)}}}}} \\"
            yield " & ".join(map(_cell, row.cells, table.align)) + r" \\"
        yield from (r"\bottomrule", end)
        if notes:
            yield rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {escape(notes)}}}"
        yield rf"\end{{{kind}}}"


def _notes(table: Table, content: Content) -> Iterator[str]:
    """A table that is copied out must still say where it is from, and whom it cites."""
    yield from table.notes
    for place in re.findall(r"\[(\d+)\]", table.caption):
        yield from (f"[{place}] {each}" for each in content.references[int(place) - 1 :][:1])
    said = any(note.startswith(("Emulated", "Data:", "Source:")) for note in table.notes)
    if content.front.origin and not said:
        yield words.typeset(content.front.origin)


def _parts(table: Table, notes: str) -> list[list[Row]]:
    parts: list[list[Row]] = [[]]
    room = _LETTERS_A_LINE[table.wide] // max(1, table.align.count("p") - 1)
    lines, most = 0, _LINES - len(notes) // (2 * _LETTERS_A_LINE[table.wide])
    for row in table.rows:
        height = bool(row.group) + max(
            1 + len(cell.text) // room + bool(cell.detail) for cell in row.cells
        )
        if parts[-1] and lines + height > most:
            parts.append([])
            lines = 0
        parts[-1].append(row)
        lines += height
    return parts


def _cell(cell: Cell, side: str) -> str:
    text = escape(cell.text)
    if not cell.detail:
        return text
    if not text:
        return rf"\quad {escape(cell.detail)}"
    detail = rf"{{\scriptsize {escape(cell.detail)}}}"
    if side == "p":
        return rf"{text}\newline{detail}"
    return rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{text}\\{detail}\end{{tabular}}"
