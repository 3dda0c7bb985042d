"""JSON files that are whole or absent, and that show when they have been damaged."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from store.errors import UserError
from store.records import digest

_CHECKSUM_LENGTH = 32


class Damaged(UserError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(
            f"{path} is damaged ({cause}). Restore it from a copy, or move it out of raw/."
        )
        self.path = path


def write(path: Path, content: dict[str, Any], *, replace: bool = False, sync: bool = True) -> None:
    """Store `content`. Without `replace`, an existing file is an error and stays as it is."""
    sealed = {**content, "checksum": digest(content, _CHECKSUM_LENGTH)}
    partial = path.with_name(f".{path.name}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not replace and path.exists():
            raise UserError(f"{path} exists already, and raw records are never replaced.")
        try:
            with partial.open("w", encoding="ascii") as file:
                file.write(json.dumps(sealed, indent=1) + "\n")
                file.flush()
                if sync:
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        if sync:
            _sync_folder(path.parent)
    except OSError as error:
        raise UserError(
            f"cannot write {path}: {error.strerror}. Earlier trials are safe; "
            "put this right and run the same command again."
        ) from error


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def load(path: Path) -> dict[str, Any]:
    """The file's content, with its checksum still in it and not yet checked."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise Damaged(path, f"not JSON: {error}") from error
    if not isinstance(content, dict):
        raise Damaged(path, "not a JSON object")
    return content


def read(path: Path) -> dict[str, Any]:
    content = load(path)
    if content.pop("checksum", None) != digest(content, _CHECKSUM_LENGTH):
        raise Damaged(path, "its checksum does not match")
    return content


def checksum(path: Path | str) -> str:
    """Of the file's bytes."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs as much as the reading)
        return hashlib.sha256(file.readall()).hexdigest()[:_CHECKSUM_LENGTH]
