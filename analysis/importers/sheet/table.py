"""The sheet itself, as a spreadsheet saves it, with a row for each log."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

from analysis.importers.study import csv_rows
from experiments.registry import describe, descriptions
from parsers import ParseError, logs
from store.errors import UserError, unknown
from store.records import Level

MAX_ROWS = 10_000
REQUIRED = ("file", "experiment", "device", "placement")
_IGNORED_COLUMNS = ("note", "notes", "comment", "comments", "remark", "remarks", "date")
_EMPTY_CELLS = ("-", "n/a", "#n/a", "na", "nan", "null")
_PLACEMENTS = ("host", "nic", "split")
#: Their levels are OpenSSL's names, which have capitals. All others are in lower case.
_CASE_SENSITIVE = ("curve", "exchange", "suite")


@dataclass(frozen=True)
class Entry:
    """One row of the sheet: a log, and what the user says of it."""

    file: str
    experiment: str
    device: str
    placement: str
    #: The levels in the further cells that are not empty.
    levels: Mapping[str, Level]


def rows(sheet: Path) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Yield each row's number, and the column and text of each of its cells that is not empty.

    A title above the heading, comments, empty rows and repeated headings are passed over.
    """
    lines = logs.read(sheet).split("\n")
    heading_row, separator = _find_heading(sheet, lines)
    try:
        (_, heading), *body = csv_rows(lines, separator, heading_row)
    except ParseError as error:
        raise UserError(f"{sheet}, row {error.line}: {error.cause}") from None
    names = list(map(_column_name, heading))
    _check_heading(f"{sheet}, row {heading_row}", names)
    for number, cells in body:
        if not any(cells):
            continue
        if number > heading_row + MAX_ROWS:
            raise UserError(f"{sheet} has more than the limit of {MAX_ROWS:,} rows")
        if not cells[0].startswith("#") and list(map(_column_name, cells)) != names:
            yield (
                number,
                [(name, cell) for name, cell in zip_longest(names, cells, fillvalue="") if cell],
            )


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


def entry(cells: list[tuple[str, str]]) -> Entry:
    """Check the cells of one row, as `rows` gives them, and return its entry."""
    given = {name: cell for name, cell in cells if name not in _IGNORED_COLUMNS}
    if "" in given:
        raise UserError(f"{given[''][:40]!r} stands under no heading")
    if missing := [name for name in REQUIRED if name not in given]:
        raise UserError(f"it has no {missing[0]}")
    file, experiment, device, placement = (given.pop(name) for name in REQUIRED)
    experiment, placement = experiment.lower(), placement.lower()
    kinds = {**describe(experiment).factors, "variant": str}
    if placement not in _PLACEMENTS:
        raise UserError(unknown("placement", placement, _PLACEMENTS))
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,39}", device) or device.lower() == "client":
        raise UserError(
            f"{device[:60]!r} cannot name a device: use up to 40 letters, digits, '.', '_' or '-'"
        )
    given = {name: cell for name, cell in given.items() if cell.lower() not in _EMPTY_CELLS}
    if foreign := [name for name in given if name not in kinds]:
        raise UserError(f"{experiment} has no factor {foreign[0]}; leave that cell empty")
    levels: dict[str, Level] = {
        name: _text_level(name, cell) if kinds[name] is str else _number_level(name, cell)
        for name, cell in given.items()
    }
    return Entry(file.replace("\\", "/"), experiment, device, placement, levels)


def _text_level(name: str, cell: str) -> str:
    if not re.fullmatch(r"[\w .,()+/:-]{1,60}", cell):
        raise UserError(f"cannot read {cell[:60]!r} as {name}")
    if name == "tls":  # A spreadsheet takes 1.3 for a number.
        if version := re.fullmatch(r"(?i)(?:tls ?v?)?1[.,]([0-3])0*(?:e\+00)?", cell):
            return f"1.{version[1]}"
        raise UserError(f"cannot read {cell!r} as tls: write 1.2 or 1.3")
    return cell if name in _CASE_SENSITIVE else cell.lower()


def _number_level(name: str, cell: str) -> int:
    """Read a whole number such as `2,500` or `20M`. In a size, `k` is 1,024."""
    # The levels are whole, so three digits after a mark are thousands.
    plain = re.sub(r"(?<=\d)[ ,.'’](?=\d{3}(?!\d))", "", cell.lower()).replace(",", ".")
    match = re.fullmatch(r"(\d{1,15}(?:\.\d{1,6})?) ?([kmg]?)(i?b|bytes)?", plain)
    if match and (name.endswith("size") or not match[3]):
        step = 1024 if name.endswith("size") else 1000
        number = Decimal(match[1]) * step ** ("", *"kmg").index(match[2])
        if number == int(number) and number:
            return int(number)
    raise UserError(f"cannot read {cell[:60]!r} as {name}: write a whole number, such as 1024")
