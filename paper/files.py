"""Reading the templates, and explaining a file that cannot be used."""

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
        raise UserError(
            f"{error.filename} is missing. Build the tables and figures again."
        ) from error
    except OSError as error:
        raise UserError(f"cannot use {error.filename}: {error.strerror}.") from error
