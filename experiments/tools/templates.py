"""Renders daemons' configuration files, in which a user's or a host's text stays text."""

import functools
import re
from pathlib import Path

import jinja2

from experiments.trial import Invalid


def render(template: Path, **values: object) -> str:
    """Fill a daemon's Jinja template. A value that could end a directive or a string is refused."""
    return _template(template).render(values)


@functools.cache
def _template(path: Path) -> jinja2.Template:
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined,
        finalize=_require_plain,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.from_string(path.read_text())


def _require_plain(value: object) -> object:
    if not re.fullmatch(r"[\w./:@+=,\[\] -]*", str(value), re.ASCII):
        raise Invalid(f"{str(value)[:60]!r} cannot go into a daemon's configuration")
    return value
