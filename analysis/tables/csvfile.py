"""Writes data frames as CSV and reads them back: the same bytes each time, and text stays text."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

#: How a float is written.
FLOATS = "%.12g"
# A spreadsheet runs a cell that starts like this. The apostrophe is escaped too, to be reversible.
_FORMULA_START = re.compile(r"^(?=[=+\-@'])")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]+")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_ROWS_AT_ONCE = 50_000
_PANDAS_TYPES: dict[type, str] = {str: "str", int: "Int64", float: "float64", bool: "bool"}


def typed(table: pd.DataFrame, types: Mapping[str, type]) -> pd.DataFrame:
    """Return the table with these types of columns. Missing text is `""`; a missing number is NA.

    A column of whole numbers may also have words, as `packet_size` has `imix`.
    """
    present = {name: kind for name, kind in types.items() if name in table}
    for name in [name for name, kind in present.items() if kind is int and _has_word(table[name])]:
        table = table.assign(**{name: _numbers_and_words(table[name])})
        del present[name]
    blanks = {name: "" for name, kind in present.items() if kind is str}
    filled = table.astype(dict.fromkeys(blanks, "object")).fillna(blanks)
    return filled.astype({name: _PANDAS_TYPES[kind] for name, kind in present.items()})


def _has_word(cells: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(cells):
        return False
    return any(isinstance(cell, str) and cell.isalpha() for cell in cells.unique())


def _numbers_and_words(cells: pd.Series) -> pd.Series:
    def level(cell: Any) -> Any:
        if pd.isna(cell) or cell == "":
            return pd.NA
        return cell if isinstance(cell, str) and cell.isalpha() else int(cell)

    return pd.Series(list(map(level, cells)), cells.index, "object")


def write(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(_chunks(table))


def encoded(table: pd.DataFrame) -> bytes:
    """Return the bytes that `write` would store."""
    return b"".join(_chunks(table))


def _chunks(table: pd.DataFrame) -> Iterator[bytes]:
    """Yield what `to_csv` gives, with formulas defused.

    Most cells repeat, and are formatted and quoted once. On a large table, `to_csv` takes more than
    twice as long, and the `csv` module half as long again.
    """
    yield (",".join(_quoted(str(name)) for name in table.columns) + "\n").encode()
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = table.iloc[start : start + _ROWS_AT_ONCE]
        columns = [_formatted(column) for _, column in rows.items()]
        # A row of one empty cell is quoted, since readers skip an empty line.
        lines = (line or '""' for line in map(",".join, zip(*columns, strict=True)))
        yield ("\n".join(lines) + "\n").encode()


def _formatted(column: pd.Series) -> list[str]:
    if pd.api.types.is_float_dtype(column):
        values = column.to_numpy(float).tolist()
        return ["" if math.isnan(value) else FLOATS % value for value in values]
    if column.dtype == "object":  # Where 1, 1.0 and True are not the same cell.
        return ["" if pd.isna(value) else _cell(value) for value in column]
    codes, distinct = pd.factorize(column)
    # A missing cell has the code -1.
    return list(np.array([*map(_cell, distinct), ""], "object")[codes].tolist())


def _cell(value: object) -> str:
    return _quoted(_defused(value) if isinstance(value, str) else str(value))


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def _defused(cell: str) -> str:
    return _FORMULA_START.sub("'", _CONTROL_CHARACTERS.sub(" ", cell).strip())


def read(path: Path, types: Mapping[str, type]) -> pd.DataFrame:
    """Return a stored table.

    Columns that `types` does not name are text, so a device called `1.10` or `NA` survives.
    """
    columns = {}
    for name, cells in pd.read_csv(path, dtype="object", na_filter=False).items():
        # Most cells repeat, so each distinct one is converted once.
        codes, distinct = pd.factorize(cells.to_numpy())
        columns[name] = _parsed(distinct.tolist(), types.get(str(name), str)).array.take(codes)
    return pd.DataFrame(columns)


def _parsed(cells: list[str], kind: type) -> pd.Series:
    if kind is str:
        return pd.Series([cell.removeprefix("'") for cell in cells], dtype="str")
    if kind is bool:
        return pd.Series([cell == "True" for cell in cells], dtype="bool")
    texts = pd.Series(cells, dtype="object")
    if kind is int and _has_word(texts):
        return _numbers_and_words(texts)
    return pd.Series(pd.to_numeric(texts), dtype=_PANDAS_TYPES[kind])


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the table's rows, with None for an empty level. An empty float stays NaN."""
    # Several times as fast as to_dict, which a tidy table's tens of thousands of rows need.
    columns = [
        [None if cell is pd.NA else cell for cell in column.tolist()] for _, column in table.items()
    ]
    names = list(map(str, table.columns))
    return [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]
