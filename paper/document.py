"""What the paper and the report are made of. Every string is plain text, never markup."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Ref:
    """Stands for a figure's or table's number, which each document gives out in its own order."""

    name: str
    #: Said in place of the number.
    text: str = ""
    #: The row of that table which a screen goes to.
    anchor: str = ""


@dataclass(frozen=True)
class Paragraph:
    parts: Sequence[str | Ref]
    #: A heading that runs into the text.
    lead: str = ""
    #: It goes on like this in the paper, to walk through figures that the report has side by side.
    tour: Sequence[str | Ref] = ()
    #: A part of the answer. Its value is the advice that it states, for its colour.
    tone: str = ""
    kind: str = field(default="paragraph", init=False)


@dataclass(frozen=True)
class Cell:
    text: str
    #: A second, quieter line.
    detail: str = ""
    #: The advice or verdict that the cell states, for its colour.
    tone: str = ""
    #: Where a screen can go from here.
    links: Sequence[Ref] = ()


@dataclass(frozen=True)
class Row:
    cells: Sequence[Cell]
    #: A heading over this row and those that follow.
    group: str = ""
    #: What only the report has room for.
    note: str = ""
    trials: Sequence[str] = ()
    #: What a `Ref` calls it.
    anchor: str = ""


def row(
    *cells: str | Cell,
    group: str = "",
    note: str = "",
    trials: Sequence[str] = (),
    anchor: str = "",
) -> Row:
    return Row([Cell(c) if isinstance(c, str) else c for c in cells], group, note, trials, anchor)


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    columns: Sequence[str]
    #: A letter a column: l, c or r, or p for running text that takes the room left.
    align: str
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    #: It needs both columns of a page.
    wide: bool = False
    kind: str = field(default="table", init=False)


@dataclass(frozen=True)
class Figure:
    """Its files are `figures/<name>.*` in the run folder."""

    name: str
    caption: str
    width_in: float
    height_in: float
    #: The experiment whose points it plots. Empty for a drawing.
    experiment: str = ""
    #: The small print, which the image holds already.
    notes: Sequence[str] = ()
    #: The paper moves it to the appendix.
    further: bool = False
    #: The folder of the run that has its files.
    folder: str = "figures"
    kind: str = field(default="figure", init=False)


Block = Paragraph | Table | Figure


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Sequence[Block]


def blocks(sections: Iterable[Section]) -> Iterator[Block]:
    for section in sections:
        yield from section.blocks


def numbers(sections: Iterable[Section]) -> dict[str, str]:
    """By name, `Figure 3` or `Table 1`."""
    counts: Counter[str] = Counter()
    given = {}
    for block in blocks(sections):
        if not isinstance(block, Paragraph):
            counts[block.kind] += 1
            given[block.name] = f"{block.kind.capitalize()} {counts[block.kind]}"
    return given
