"""Tables on disk: the same bytes each time, and text that stays text."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

FLOATS = "%.12g"
# A spreadsheet runs a cell that starts like this. The apostrophe is escaped too, to be reversible.
_FORMULA = re.compile(r"^(?=[=+\-@'])")
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]+")
_SPECIAL = re.compile(r'[,"\r\n]')
_ROWS_AT_ONCE = 50_000
_PANDAS_TYPES: dict[type, str] = {str: "str", int: "Int64", float: "float64", bool: "bool"}


def typed(table: pd.DataFrame, types: Mapping[str, type]) -> pd.DataFrame:
    """Give columns their types. Missing text is `""`; a missing number is NA."""
    present = {name: kind for name, kind in types.items() if name in table}
    blanks = {name: "" for name, kind in present.items() if kind is str}
    filled = table.astype(dict.fromkeys(blanks, "object")).fillna(blanks)
    return filled.astype({name: _PANDAS_TYPES[kind] for name, kind in present.items()})


def write(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(_pieces(table))


def encoded(table: pd.DataFrame) -> bytes:
    return b"".join(_pieces(table))


def _pieces(table: pd.DataFrame) -> Iterator[bytes]:
    """What `to_csv` gives, in a third of the time: most cells repeat, and are spelt once."""
    yield (",".join(_quoted(str(name)) for name in table.columns) + "\n").encode()
    for start in range(0, len(table), _ROWS_AT_ONCE):
        columns = [_spelt(each) for _, each in table.iloc[start : start + _ROWS_AT_ONCE].items()]
        lines = (line or '""' for line in map(",".join, zip(*columns, strict=True)))
        yield ("\n".join(lines) + "\n").encode()


def _spelt(column: pd.Series) -> list[str]:
    if pd.api.types.is_float_dtype(column):
        return ["" if math.isnan(it) else FLOATS % it for it in column.to_numpy(float).tolist()]
    if column.dtype == "object":  # Where 1, 1.0 and True are not the same cell.
        return ["" if pd.isna(it) else _cell(it) for it in column]
    places, distinct = pd.factorize(column)
    # A missing cell has the place -1.
    return list(np.array([*map(_cell, distinct), ""], "object")[places].tolist())


def _cell(value: object) -> str:
    return _quoted(_defused(value) if isinstance(value, str) else str(value))


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if _SPECIAL.search(cell) else cell


def _defused(cell: str) -> str:
    return _FORMULA.sub("'", _CONTROL.sub(" ", cell).strip())


def read(path: Path, types: Mapping[str, type]) -> pd.DataFrame:
    """Columns that `types` does not name are text, so a device called `1.10` or `NA` survives."""
    columns = {}
    for name, cells in pd.read_csv(path, dtype="object", na_filter=False).items():
        # Most cells repeat, so each distinct one is converted once.
        places, distinct = pd.factorize(cells.to_numpy())
        columns[name] = _column(distinct.tolist(), types.get(str(name), str)).array.take(places)
    return pd.DataFrame(columns)


def _column(cells: list[str], kind: type) -> pd.Series:
    if kind is str:
        return pd.Series([cell.removeprefix("'") for cell in cells], dtype="str")
    if kind is bool:
        return pd.Series([cell == "True" for cell in cells], dtype="bool")
    return pd.Series(pd.to_numeric(pd.Series(cells, dtype="object")), dtype=_PANDAS_TYPES[kind])


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """With None for an empty level. An empty float stays NaN."""
    # Several times as fast as to_dict, which a tidy table's tens of thousands of rows need.
    columns = [
        [None if cell is pd.NA else cell for cell in column.tolist()] for _, column in table.items()
    ]
    names = list(map(str, table.columns))
    return [dict(zip(names, cells, strict=True)) for cells in zip(*columns, strict=True)]
