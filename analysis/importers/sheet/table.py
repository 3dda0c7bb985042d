"""The sheet itself, as a spreadsheet saves it, with a row for each log."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from analysis.importers.sheet import levels
from analysis.importers.study import csv_rows
from experiments.registry import describe, descriptions
from parsers import ParseError, logs
from store.errors import UserError, unknown
from store.placements import PLACEMENTS
from store.records import Level

MAX_ROWS = 10_000
REQUIRED = ("file", "experiment", "device", "placement")
_IGNORED_COLUMNS = ("note", "notes", "comment", "comments", "remark", "remarks", "date")
_EMPTY_CELLS = ("-", "n/a", "#n/a", "na", "nan", "null")


@dataclass(frozen=True)
class Entry:
    """One row of the sheet: a log, and what the user says of it."""

    file: str
    experiment: str
    device: str
    placement: str
    #: The levels in the further cells that are not empty.
    levels: Mapping[str, Level]


@dataclass(frozen=True)
class SheetRow:
    """One row of the sheet as text."""

    number: int
    #: The column and the text of each cell that is not empty.
    cells: Sequence[tuple[str, str]]
    #: Whether it alone has a cell more or less than the others, so that its cells may have moved.
    shifted: bool = False


def rows(sheet: Path) -> list[SheetRow]:
    """Return the rows that list logs, without titles, comments, empty rows and repeated headings."""
    lines = logs.read(sheet).split("\n")
    heading_row, separator = _find_heading(sheet, lines)
    try:
        (_, heading), *body = csv_rows(lines, separator, heading_row)
    except ParseError as error:
        raise UserError(f"{sheet}, row {error.line}: {error.cause}") from None
    names = list(map(_column_name, heading))
    _check_heading(f"{sheet}, row {heading_row}", names)
    for number, line in enumerate(lines[: heading_row - 1], 1):
        if _lists_log(line.split(separator)):
            raise UserError(f"{sheet}, row {number}: it lists a log, but stands above the heading")
    listed = {}
    for number, cells in body:
        if not any(cells):
            continue
        if number > heading_row + MAX_ROWS:
            raise UserError(f"{sheet} has more than the limit of {MAX_ROWS:,} rows")
        if any(_has_swallowed_rows(cell, separator) for cell in cells):
            raise UserError(
                f"{sheet}, row {number}: a quotation mark opens a cell that runs over the next "
                "rows. Remove it, or close it"
            )
        is_comment = cells[0].startswith("#") and not _lists_log(cells)
        if not is_comment and list(map(_column_name, cells)) != names:
            listed[number] = cells
    shifted = _shifted_row(names, listed)
    return [
        SheetRow(
            number,
            [(name, cell) for name, cell in zip_longest(names, cells, fillvalue="") if cell],
            number == shifted,
        )
        for number, cells in listed.items()
    ]


def _lists_log(cells: Sequence[str]) -> bool:
    """Tell whether cells look like a row that lists a log, and not like prose."""
    words = {cell.strip(' "').lower() for cell in cells}
    has_keyword = not words.isdisjoint([*PLACEMENTS, *descriptions()])
    return has_keyword and len(cells) >= len(REQUIRED)


def _has_swallowed_rows(cell: str, separator: str) -> bool:
    return "\n" in cell and any(_lists_log(line.split(separator)) for line in cell.split("\n"))


def _shifted_row(names: Sequence[str], listed: Mapping[int, Sequence[str]]) -> int | None:
    """Return the number of the only row that is not as wide as the heading, if there is one."""
    odd = [number for number, cells in listed.items() if len(cells) != len(names)]
    if len(odd) != 1:
        return None
    cells = listed[odd[0]]
    if len(cells) > len(names):
        return odd[0]
    # People leave out the empty cells at the end of a row that they type.
    lacks_only_notes = cells[-1] and set(names[len(cells) :]) <= set(_IGNORED_COLUMNS)
    is_one_short = len(cells) == len(names) - 1 and len(listed) > 1
    return odd[0] if is_one_short and not lacks_only_notes else None


def _find_heading(sheet: Path, lines: list[str]) -> tuple[int, str]:
    """Return the number of the row that names the columns, and the separator between them."""
    for number, line in enumerate(lines[:100], 1):
        for separator in ",;\t|":
            if len({*map(_column_name, line.split(separator))} & set(REQUIRED)) > 1:
                return number, separator
    raise UserError(f"{sheet} has no heading. Its first row must be: {','.join(REQUIRED)}")


def _column_name(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip(' "').lower())


def _check_heading(place: str, names: list[str]) -> None:
    factors = {name for each in descriptions().values() for name in each.factors}
    known = [*REQUIRED, *sorted(factors), "variant", *_IGNORED_COLUMNS]
    for name in filter(None, names):
        # Passed over, a misspelt factor would pool the logs that it was to keep apart.
        if name not in known:
            raise UserError(f"{place}: {unknown('column', name, known)}. Any other must be `notes`")
        if names.count(name) > 1 and name not in _IGNORED_COLUMNS:
            raise UserError(f"{place}: the column {name!r} stands twice")
    if missing := [name for name in REQUIRED if name not in names]:
        raise UserError(f"{place}: there is no column {missing[0]!r}")


def entry(row: SheetRow) -> Entry:
    """Check the cells of one row, and return its entry."""
    given = {name: cell for name, cell in row.cells if name not in _IGNORED_COLUMNS}
    if "" in given:
        raise UserError(f"{given[''][:40]!r} stands under no heading")
    if missing := [name for name in REQUIRED if name not in given]:
        raise UserError(f"it has no {missing[0]}")
    file, experiment, device, placement = (given.pop(name) for name in REQUIRED)
    experiment, placement = experiment.lower(), placement.lower()
    factors = [*describe(experiment).factors, "variant"]
    if placement not in PLACEMENTS:
        raise UserError(unknown("placement", placement, PLACEMENTS))
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", device) or device.lower() == "client":
        raise UserError(
            f"{device[:60]!r} cannot name a device: use up to 40 letters, digits, '.', '_' or '-'"
        )
    given = {name: cell for name, cell in given.items() if cell.lower() not in _EMPTY_CELLS}
    if foreign := [name for name in given if name not in factors]:
        raise UserError(f"{experiment} has no factor {foreign[0]}; leave that cell empty")
    read = {name: levels.read(experiment, name, cell) for name, cell in given.items()}
    if row.shifted and any(name not in REQUIRED for name, _ in row.cells):
        raise UserError(
            "it alone does not have as many cells as the heading, so its levels may stand in the "
            "wrong columns. Check its separators"
        )
    return Entry(file.replace("\\", "/"), experiment, device, placement, read)
