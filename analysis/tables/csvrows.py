"""Reads a stored table as rows of text.

This is for what the workflow prints at its end, where importing pandas would take longer than
reading the tables.
"""

import csv
from collections.abc import Collection
from pathlib import Path


def read(path: Path, columns: Collection[str] | None = None) -> list[dict[str, str]]:
    """Return the table's rows, with all columns or just `columns`. A missing table has no rows."""
    if not path.exists():
        return []
    csv.field_size_limit(max(csv.field_size_limit(), path.stat().st_size))
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.reader(file)
        header = enumerate(next(rows, []))
        wanted = [(index, name) for index, name in header if columns is None or name in columns]
        return [
            {name: row[index].removeprefix("'") for index, name in wanted} for row in rows if row
        ]
