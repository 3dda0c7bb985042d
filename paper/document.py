"""What the paper and the report are made of. Every string is plain text, never markup."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from analysis.text import Ref, Text
from paper.flame_graph import FlameBox


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: Text
    #: A heading that runs into the text.
    lead: str = ""
    #: The verdict that the paragraph states, for its colour.
    tone: str = ""
    #: What a `Ref` calls it. Only the entries of the answer have one.
    anchor: str = ""


@dataclass(frozen=True)
class TableCell:
    text: str | Text
    #: A second, quieter line.
    detail: str | Text = ""
    #: The verdict that the cell states, for its colour.
    tone: str = ""
    #: Where a reader can go from here on a screen.
    links: Sequence[Ref] = ()
    #: What a reader can unfold on a screen: the line that shows, and the text behind it.
    folded: tuple[str, str] = ("", "")


@dataclass(frozen=True)
class TableRow:
    cells: Sequence[TableCell]
    #: A heading over this row and those that follow.
    group: str = ""
    #: What only the report has room for.
    note: str = ""
    #: The trials that a reader can open from it.
    trials: Sequence[str] = ()
    #: What a `Ref` calls it.
    anchor: str = ""


def row(
    *cells: str | Text | TableCell,
    group: str = "",
    note: str = "",
    trials: Sequence[str] = (),
    anchor: str = "",
) -> TableRow:
    wrapped = [cell if isinstance(cell, TableCell) else TableCell(cell) for cell in cells]
    return TableRow(wrapped, group, note, trials, anchor)


def under(heading: str, rows: Iterable[TableRow]) -> list[TableRow]:
    """Return the rows with a heading over the first."""
    rows = list(rows)
    return [replace(rows[0], group=heading), *rows[1:]] if rows else []


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    name: str
    caption: str | Text
    columns: Sequence[str]
    #: A letter for each column: l, c or r, or p for running text that takes the room left.
    align: str
    rows: Sequence[TableRow]
    notes: Sequence[str | Text] = ()
    #: Whether it needs both columns of a page.
    wide: bool = False
    #: Whether its notes already say where its numbers come from.
    states_origin: bool = False


@dataclass(frozen=True)
class Figure:
    """Its files are `<folder>/<name>.*` in the run folder."""

    kind: ClassVar[str] = "figure"
    name: str
    caption: Text
    width_in: float
    height_in: float
    #: The experiment whose points it plots. Empty for a drawing.
    experiment: str = ""
    #: The small print, which the image holds already.
    notes: Sequence[str] = ()
    folder: str = "figures"


@dataclass(frozen=True, kw_only=True)
class FlameGraph(Figure):
    """A figure that only the report has. It has no files, and takes the width of the page."""

    kind: ClassVar[str] = "flame graph"
    boxes: Sequence[FlameBox]
    #: What a reader can download: the picture with its scripts, and the stacks behind it.
    svg: str
    folded: str
    #: Whether it shows before a reader opens it.
    unfolded: bool = False


Block = Paragraph | Table | Figure


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


def paragraphs(*led: tuple[str, Text]) -> list[Paragraph]:
    """Return a paragraph for each heading whose text is not empty."""
    return [Paragraph(text, lead) for lead, text in led if text]


def floats(sections: Iterable[Section]) -> Iterator[Table | Figure]:
    for section in sections:
        yield from (block for block in section.blocks if not isinstance(block, Paragraph))


def numbers(sections: Iterable[Section]) -> dict[str, str]:
    """Return what each figure and table is called, such as `Figure 3`, by its name."""
    counts: Counter[str] = Counter()
    called = {}
    for block in floats(sections):
        counts[block.kind] += 1
        called[block.name] = f"{block.kind.capitalize()} {counts[block.kind]}"
    return called
