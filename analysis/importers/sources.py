"""What a user may name as the source of an import: a folder, or a .zip of one."""

import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from store.errors import UserError

MAX_ZIP_BYTES = 1 << 30
MAX_ZIP_FILES = 50_000
_DEPTH = 2


@contextmanager
def opened(source: Path) -> Iterator[Path]:
    if source.is_dir():
        yield source
    elif not source.exists():
        raise UserError(f"{source} does not exist. Clone or download the logs, and name the copy.")
    else:
        with tempfile.TemporaryDirectory(prefix="nicbench-") as folder:
            _unzip(source, Path(folder))
            yield Path(folder)


def _unzip(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
            # zipfile never gives more than a member's stated size, and makes no links.
            size = sum(member.file_size for member in members)
            if size > MAX_ZIP_BYTES or len(members) > MAX_ZIP_FILES:
                raise UserError(
                    f"{source} unpacks to {len(members):,} files and {size:,} bytes; the limits "
                    f"are {MAX_ZIP_FILES:,} and {MAX_ZIP_BYTES:,}. Unpack it, and name the folder."
                )
            for member in members:
                path = PurePosixPath(member.filename)
                if path.is_absolute() or ".." in path.parts:
                    raise UserError(f"{source} holds {member.filename!r}, which lies outside it.")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{source} is neither a folder nor a whole .zip: {error}") from error


def candidates(root: Path) -> Iterator[list[Path]]:
    """The folders in which to look for a study, a level at a time."""
    level = [root]
    yield level
    for _ in range(_DEPTH):
        below = (path for folder in level for path in folder.glob("[!.]*/"))
        # Archives made on macOS repeat the whole tree, without its content, under __MACOSX.
        level = sorted(path for path in below if path.name != "__MACOSX")
        yield level
