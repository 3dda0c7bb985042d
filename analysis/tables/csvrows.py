"""A stored table as plain rows, for what a workflow prints at its end. It loads no pandas."""

import csv
from collections.abc import Collection
from pathlib import Path
from typing import Any


def read(path: Path, numbers: Collection[str] = ()) -> list[dict[str, Any]]:
    """Text, but for the columns in `numbers`. A table that was not made has no rows."""
    if not path.exists():
        return []
    csv.field_size_limit(max(csv.field_size_limit(), path.stat().st_size))
    with path.open(encoding="utf-8", newline="") as file:
        return [
            {
                name: float(cell or "nan") if name in numbers else cell.removeprefix("'")
                for name, cell in row.items()
            }
            for row in csv.DictReader(file)
        ]
