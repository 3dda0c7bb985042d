"""Finding logs by their names."""

import re
from collections.abc import Iterator
from pathlib import Path

#: A device in the name of a case study's log, where an underscore separates the parts.
DEVICE = r"(?P<device>[A-Za-z][A-Za-z0-9-]{0,62})"


def named(folder: Path, pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """The files whose whole path within `folder` fits `pattern`, in order."""
    for path in sorted(folder.glob("/".join("*" * (pattern.count("/") + 1)))):
        found = re.fullmatch(pattern, path.relative_to(folder).as_posix())
        if found and path.is_file():
            yield path, found
