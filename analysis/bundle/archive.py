"""The archive itself: the same bytes each time, with a checksum for every file."""

import gzip
import hashlib
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from store.errors import UserError
from store.files import atomic_write

ROOT = "nicbench-run"
SUMS = "SHA256SUMS"
#: Has the code of a study's own experiments. Python at the top of a run folder would be refused.
STUDY = "study"
MAX_BYTES = 8 << 30
MAX_FILES = 1_000_000
# 2000-01-01, for every file: real times would make each archive differ, and some tools reject 0.
_MODIFIED = 946_684_800
_SUM = re.compile(r"([0-9a-f]{64}) [ *](.+)")


def _files(root: Path, within: str = "") -> list[str]:
    paths = (root / within).rglob("[!.]*")
    return sorted(path.relative_to(root).as_posix() for path in paths if path.is_file())


def _is_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not path.is_absolute() and ".." not in path.parts


def checksum(path: Path) -> str | None:
    """Return a file's SHA-256, or None if there is no such file."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_checksums(root: Path) -> None:
    """List every file under `root`, as `sha256sum` does."""
    lines = [f"{checksum(root / name)}  {name}\n" for name in _files(root)]
    (root / SUMS).write_text("".join(lines), encoding="utf-8")


def read_checksums(root: Path) -> dict[str, str]:
    """Return the listed checksum of each file."""
    listed = {}
    lines = (root / SUMS).read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for number, line in enumerate(lines, 1):
        match = _SUM.fullmatch(line)
        if not match or not _is_inside(match[2]):
            raise UserError(f"{SUMS}, line {number}: not a checksum and a file of the bundle")
        listed[match[2]] = match[1]
    return listed


def problems(root: Path) -> list[str]:
    """Name each file that is missing or damaged, and each record or code that has been added."""
    listed = read_checksums(root)
    changed = [
        f"{name} is {'missing' if actual is None else 'damaged'}"
        for name, expected in listed.items()
        if (actual := checksum(root / name)) != expected
    ]
    # Figures and a paper may be made beside the records, but one record more would alter a mean.
    watched = [name for part in ("raw", f"{STUDY}/experiments") for name in _files(root, part)]
    added = [name for name in watched if name not in listed and "__pycache__" not in name]
    return changed + [f"{name} is not part of the bundle" for name in added]


def is_bundle(path: Path) -> bool:
    """Tell whether a file is an archive that `pack` wrote, and so may be replaced."""
    try:
        with tarfile.open(path, "r:gz") as tar:
            return (first := tar.next()) is not None and first.name.startswith(f"{ROOT}/")
    except (tarfile.TarError, OSError, EOFError):
        return False


def pack(root: Path, out: Path) -> None:
    """Write the files under `root` as a .tar.gz, whole or not at all."""
    with (
        atomic_write(out) as file,
        gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for name in _files(root):
            # A bare TarInfo has no owner, whose name would give the author away.
            member = tarfile.TarInfo(f"{ROOT}/{name}")
            member.size, member.mtime = (root / name).stat().st_size, _MODIFIED
            with (root / name).open("rb") as content:
                tar.addfile(member, content)


@contextmanager
def opened(source: Path) -> Iterator[Path]:
    """Give a bundle's top folder. An archive is unpacked into a temporary one."""
    with tempfile.TemporaryDirectory(prefix="nicbench-") as name:
        folder = source if source.is_dir() else _unpack(source, Path(name))
        root = next((each for each in (folder, folder / ROOT) if (each / SUMS).is_file()), None)
        if root is None:
            raise UserError(f"{source} is not a bundle: it has no {SUMS}.")
        yield root


def _unpack(source: Path, folder: Path) -> Path:
    size = 0
    try:
        with gzip.open(source) as packed, tarfile.open(fileobj=packed, mode="r|") as tar:
            for count, member in enumerate(tar, 1):
                size += member.size
                if size > MAX_BYTES or count > MAX_FILES:
                    limits = f"{MAX_FILES:,} files or {MAX_BYTES:,} bytes"
                    raise UserError(f"{source} holds more than {limits}. Unpack it yourself.")
                if not _is_inside(member.name) or not (member.isfile() or member.isdir()):
                    raise UserError(f"{source} holds {member.name!r}, which no bundle would.")
                if content := tar.extractfile(member):
                    (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / member.name).open("wb") as file:
                        shutil.copyfileobj(content, file)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise UserError(f"{source} is not a whole .tar.gz ({error}). Fetch it again.") from error
    return folder
