"""The files that a reader can take out of the report, packed into the page itself."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from analysis.tables import csvfile
from paper import latex
from paper.document import Figure, FlameGraph, Table, TableCell
from paper.evidence import pack
from paper.outline import Outline

_BUTTONS = {"pdf": "PDF", "svg": "SVG", "csv": "CSV", "tex": "LaTeX", "folded": "Stacks"}


@dataclass(frozen=True)
class Download:
    #: By file name, what its button says.
    buttons: Mapping[str, str]
    #: The files' contents, compressed.
    packed: str


def of(outline: Outline, item: Figure | Table) -> Download:
    if isinstance(item, FlameGraph):
        files = {"svg": item.svg.encode(), "folded": item.folded.encode()}
    elif isinstance(item, Figure):
        folder = outline.sources.run.path / item.folder
        files = {end: (folder / f"{item.name}.{end}").read_bytes() for end in ("pdf", "svg", "csv")}
    else:
        files = {
            "csv": _csv(item, outline.front.origin),
            "tex": latex.table(item, outline).encode(),
        }
    texts = {f"{item.name}.{end}": _text(end, data) for end, data in files.items()}
    return Download({f"{item.name}.{end}": _BUTTONS[end] for end in files}, pack(texts))


def _text(end: str, data: bytes) -> str:
    """Text packs far better as it is."""
    return (base64.b64encode(data) if end == "pdf" else data).decode()


def _detail(cell: TableCell) -> str:
    return " ".join(filter(None, map(str, [cell.detail, *cell.folded, *cell.links])))


def _csv(table: Table, origin: str) -> bytes:
    """Each row stands alone: it repeats its heading, and says where its numbers are from."""
    names = ["Group", *(f"{name}{end}" for name in table.columns for end in ("", " (detail)"))]
    body, group = [], ""
    for row in table.rows:
        group = row.group or group
        cells = [text for cell in row.cells for text in (str(cell.text), _detail(cell))]
        body.append([group, *cells, row.note, origin])
    frame = pd.DataFrame(body, columns=[*names, "Note", "Origin"], dtype="object")
    kept = frame.columns.isin(table.columns) | (frame != "").any().to_numpy()
    return csvfile.encoded(frame.loc[:, kept])
