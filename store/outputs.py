"""Writes what is built from the records, and loses nothing that anyone else wrote.

A file counts as ours only while it has the checksum with which we wrote it. Any other file is
never deleted, and is copied to `kept/` before a new one takes its name. A LaTeX file that is meant
to be edited is not replaced at all. It carries its checksum in its first line, so that it can go to
an editor on another machine and come back.
"""

import functools
import hashlib
import itertools
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from store import upgrade
from store.files import atomic_write, checksum

_KEPT = "kept"
#: Has a file with the checksum of each output, under the same path. Jobs run side by side, and so
#: cannot share one list.
CHECKSUMS = ".written"
_EDITABLE_HEADER = "% Edit freely: nicbench replaces this file only while it has the checksum "
#: Opens a LaTeX file that is not meant to be edited, as it did the tables of earlier releases.
_GENERATED_HEADER = "% Written by nicbench. The next build replaces this file.\n"


class Outputs:
    """The built files under one folder. Every path that is given to it lies in that folder."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def write(self, path: Path, content: bytes) -> Path:
        """Replace a file at once, so that a viewer that has it open never sees half of it."""
        if not self._is_ours(path) and path.is_file() and path.read_bytes() != content:
            self._keep_copy(path)
        with atomic_write(path) as file:
            file.write(content)
        self._note(path)
        return path

    def write_editable(self, path: Path, text: str) -> bool:
        """Write a LaTeX file, unless it has been edited. Return whether it was written."""
        if path.exists() and not self._is_ours(path) and not _is_generated(path):
            return False
        self.write(path, f"{_header(text)}\n{text}".encode())
        return True

    def write_generated(self, path: Path, text: str) -> None:
        """Write a LaTeX file that must follow every build, and say so in its first line."""
        self.write(path, (_GENERATED_HEADER + text).encode())

    @contextmanager
    def replacing(self, paths: Iterable[Path]) -> Iterator[None]:
        """Let the block write these files by its own means."""
        paths = list(paths)
        self.keep_foreign(paths)
        before = [_identity(path) for path in paths]
        try:
            yield
        finally:
            for path, was in zip(paths, before, strict=True):
                if _identity(path) not in (was, None):
                    self._note(path)

    def keep_foreign(self, paths: Iterable[Path]) -> None:
        """Copy those of the files that are not ours to `kept/`, since they are about to go."""
        for path in paths:
            if path.is_file() and not self._is_ours(path):
                self._keep_copy(path)

    def remove(self, paths: Iterable[Path]) -> None:
        """Delete those of the files that we wrote under that name, and that are unchanged."""
        for path in list(paths):
            if self._recorded_checksum(path) and self._is_ours(path):
                path.unlink(missing_ok=True)
                self._note_path(path).unlink(missing_ok=True)

    def _is_ours(self, path: Path) -> bool:
        recorded = self._recorded_checksum(path)
        if not path.is_file():
            return False
        return checksum(path) == recorded or _has_own_checksum(path)

    def _recorded_checksum(self, path: Path) -> str | None:
        try:
            return self._note_path(path).read_text("ascii", "replace").strip()
        except FileNotFoundError:
            return self._listed_checksums.get(path.relative_to(self._root).as_posix())

    @functools.cached_property
    def _listed_checksums(self) -> dict[str, str]:
        return upgrade.listed_checksums(self._root)

    def _note_path(self, path: Path) -> Path:
        # The ending keeps a search for `*.tex` or `*.pdf` from finding these.
        return self._root / CHECKSUMS / f"{path.relative_to(self._root)}.sum"

    def _note(self, path: Path) -> None:
        with atomic_write(self._note_path(path)) as file:
            file.write(f"{checksum(path)}\n".encode())

    def _keep_copy(self, path: Path) -> None:
        """Copy a file to `kept/`, unless it is there already. No earlier copy is replaced."""
        copy = first = self._root / _KEPT / path.relative_to(self._root)
        for number in itertools.count(2):
            if not copy.exists():
                break
            if checksum(copy) == checksum(path):
                return
            copy = first.with_stem(f"{first.stem}-{number}")
        with path.open("rb") as source, atomic_write(copy) as target:
            shutil.copyfileobj(source, target)
        print(f"{path} may hold changes of yours, so it is saved as {copy} before it is rebuilt.")


def _header(text: str) -> str:
    return f"{_EDITABLE_HEADER}{hashlib.sha256(text.encode()).hexdigest()[:16]}."


def _has_own_checksum(path: Path) -> bool:
    if path.suffix != ".tex":
        return False
    header, _, text = path.read_text("utf-8", "replace").partition("\n")
    return header == _header(text)


def _is_generated(path: Path) -> bool:
    return path.read_text("utf-8", "replace").startswith(_GENERATED_HEADER)


def _identity(path: Path) -> tuple[int, str] | None:
    """Return what changes when a file is written, or None if there is no such file."""
    return (path.stat().st_mtime_ns, checksum(path)) if path.is_file() else None
