"""Atomic writes, and JSON files with a checksum that shows when they have been damaged."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from store.errors import UserError
from store.records import digest

CHECKSUM_LENGTH = 32


class Damaged(UserError):
    """A file under raw/ is not what was written there."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(
            f"{path} is damaged ({cause}). Restore it from a copy, or move it out of raw/."
        )
        self.path = path


@contextmanager
def atomic_write(path: Path, *, sync: bool = False) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once the block has ended without an error.

    A reader sees the old content or the new, and never half of either. Missing folders are made.
    With `sync`, the new content also survives a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{threading.get_native_id()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if sync:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if sync:
        _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write(path: Path, content: dict[str, Any], *, replace: bool = False, sync: bool = True) -> None:
    """Store `content` as JSON with a checksum. Without `replace`, an existing file is an error."""
    sealed = {**content, "checksum": digest(content, CHECKSUM_LENGTH)}
    try:
        if not replace and path.exists():
            raise UserError(f"{path} exists already, and raw records are never replaced.")
        with atomic_write(path, sync=sync) as file:
            file.write(f"{json.dumps(sealed, indent=1)}\n".encode("ascii"))
    except OSError as error:
        raise UserError(
            f"cannot write {path}: {error.strerror}. Earlier trials are safe; "
            "put this right and run the same command again."
        ) from error


def read(path: Path) -> dict[str, Any]:
    """Return what `write` stored, or raise `Damaged`."""
    content = read_unchecked(path)
    if content.pop("checksum", None) != digest(content, CHECKSUM_LENGTH):
        raise Damaged(path, "its checksum does not match")
    return content


def read_unchecked(path: Path) -> dict[str, Any]:
    """Return a JSON file's content, with its checksum still in it and not yet checked."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise Damaged(path, f"not JSON: {error}") from error
    if not isinstance(content, dict):
        raise Damaged(path, "not a JSON object")
    return content


def checksum(path: Path | str) -> str:
    """Return a digest of the file's bytes."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs as much as the reading)
        return hashlib.sha256(file.readall()).hexdigest()[:CHECKSUM_LENGTH]
