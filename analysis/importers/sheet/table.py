"""The sheet itself, as a spreadsheet saves it: a row for each log."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from experiments.registry import describe, descriptions
from parsers import ParseError, text
from store.errors import UserError, unknown
from store.records import Level

MAX_ROWS = 10_000
REQUIRED = ("file", "experiment", "device", "placement")
_FOR_PEOPLE = ("note", "notes", "comment", "comments", "remark", "remarks", "date")
_EMPTY = ("-", "n/a", "#n/a", "na", "nan", "null")
_PLACEMENTS = ("host", "nic", "split")
#: Their levels are OpenSSL's names, which have capitals. All others are in lower case.
_CASED = ("curve", "exchange", "suite")


@dataclass(frozen=True)
class Entry:
    file: str
    experiment: str
    device: str
    placement: str
    #: The further cells that are not empty.
    levels: Mapping[str, Level]


def rows(sheet: Path) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """Each row's number, and its cells under their headings. What stands above these is a title."""
    content = text.read(sheet)
    lines = content.split("\n")
    top, separator = _heading(sheet, lines)
    reader = csv.reader(
        io.StringIO("\n".join(lines[top:])),
        delimiter=separator,
        skipinitialspace=True,
        strict=False,
    )
    try:
        names = list(map(_column, next(reader)))
        _check_heading(f"{sheet}, row {top + 1}", names)
        for number, cells in enumerate(reader, top + 2):
            cells = [cell.strip() for cell in cells]
            if number > MAX_ROWS + top + 1 and any(cells):
                raise UserError(f"{sheet} has more than the limit of {MAX_ROWS:,} rows")
            if any(cells) and not cells[0].startswith("#") and list(map(_column, cells)) != names:
                padded = names + [""] * (len(cells) - len(names))
                yield number, [each for each in zip(padded, cells, strict=False) if each[1]]
    except csv.Error as error:
        raise ParseError(f"not a CSV file: {error}", top + reader.line_num, str(sheet)) from None


def _heading(sheet: Path, lines: list[str]) -> tuple[int, str]:
    for top, line in enumerate(lines[:100]):
        for separator in ",;\t|":
            if len({*map(_column, line.split(separator))} & set(REQUIRED)) > 1:
                return top, separator
    raise UserError(f"{sheet} has no heading. Its first row must be: {','.join(REQUIRED)}")


def _column(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip(' "').lower())


def _check_heading(place: str, names: list[str]) -> None:
    factors = {name for each in descriptions().values() for name in each.factors}
    known = [*REQUIRED, *sorted(factors), "variant", *_FOR_PEOPLE]
    for name in filter(None, names):
        # Passed over, a misspelt factor would pool the logs that it was to keep apart.
        if name not in known:
            raise UserError(f"{place}: {unknown('column', name, known)}. Any other must be `notes`")
        if names.count(name) > 1 and name not in _FOR_PEOPLE:
            raise UserError(f"{place}: the column {name!r} stands twice")
    if missing := [name for name in REQUIRED if name not in names]:
        raise UserError(f"{place}: there is no column {missing[0]!r}")


def entry(cells: list[tuple[str, str]]) -> Entry:
    given = {name: cell for name, cell in cells if name not in _FOR_PEOPLE}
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
    given = {name: cell for name, cell in given.items() if cell.lower() not in _EMPTY}
    for name in given.keys() - kinds.keys():
        raise UserError(f"{experiment} has no factor {name}; leave that cell empty")
    levels = {name: _level(name, cell, kinds[name]) for name, cell in given.items()}
    return Entry(file.replace("\\", "/"), experiment, device, placement, levels)


def _level(name: str, cell: str, kind: type) -> Level:
    if kind is str:
        if not re.fullmatch(r"[\w .,()+/:-]{1,60}", cell):
            raise UserError(f"cannot read {cell[:60]!r} as {name}")
        if name == "tls":  # A spreadsheet takes 1.3 for a number.
            if version := re.fullmatch(r"(?i)(?:tls ?v?)?1[.,]([0-3])0*(?:e\+00)?", cell):
                return f"1.{version[1]}"
            raise UserError(f"cannot read {cell!r} as tls: write 1.2 or 1.3")
        return cell if name in _CASED else cell.lower()
    # The levels are whole, so three digits after a mark are thousands.
    plain = re.sub(r"(?<=\d)[ ,.'’](?=\d{3}(?!\d))", "", cell.lower()).replace(",", ".")
    found = re.fullmatch(r"(\d{1,15}(?:\.\d{1,6})?) ?([kmg]?)(i?b|bytes)?", plain)
    if found and (name.endswith("size") or not found[3]):
        step = 1024 if name.endswith("size") else 1000
        number = Decimal(found[1]) * step ** ("", *"kmg").index(found[2])
        if number == int(number) and number:
            return int(number)
    raise UserError(f"cannot read {cell[:60]!r} as {name}: write a whole number, such as 1024")
