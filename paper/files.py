"""Reading the templates, and writing what is built from them."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.text import Template
from store.errors import UserError

TEMPLATES = Path(__file__).resolve().parent / "templates"


def prose(section: str) -> Template:
    """Return the sentences of a section, from templates/text."""
    return Template(TEMPLATES / "text" / f"{section}.j2")


@contextmanager
def explained() -> Iterator[None]:
    """Turn a file that cannot be read or written into the user's error."""
    try:
        yield
    except FileNotFoundError as error:
        raise UserError(f"{error.filename} is missing. Run `snakemake tables figures`.") from error
    except OSError as error:
        raise UserError(f"cannot use {error.filename}: {error.strerror}.") from error


def write(path: Path, content: bytes) -> Path:
    """Replace a file at once, so that a viewer that has it open never sees half of it."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return path
