"""A cell of the sheet as the level of a factor. What could be meant in two ways is refused."""

import difflib
import functools
import importlib
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Literal, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter, ValidationError

from experiments import registry
from experiments.tools.openssl.algorithms import ALGORITHMS
from store.errors import UserError, unknown
from store.records import Level

#: Words for the level `none`.
_NONE = ("no", "off", "software")
#: Text that is this similar to a level with a meaning of its own is taken for a slip.
_SLIP_SIMILARITY = 0.75
#: For these, zero is a level like any other.
_MAY_BE_ZERO = ("async_jobs", "containers")
_NUMBER = re.compile(r"(?P<digits>\d[\d ,.'’]{0,24}?) ?(?P<prefix>[kmg]?)(?P<bytes>i?b|bytes)?")


def read(experiment: str, name: str, cell: str) -> Level:
    """Return the level that a cell gives the named factor, or the `variant`."""
    if registry.describe(experiment).factors.get(name, str) is not str:
        return _number(name, cell)
    if not re.fullmatch(r"[\w .,()+/:-]{1,60}", cell):
        raise UserError(f"cannot read {cell[:60]!r} as {name}")
    if name == "tls":  # A spreadsheet takes 1.3 for a number.
        if version := re.fullmatch(r"(?i)(?:tls ?v?)?1[.,]([0-3])0*(?:e\+00)?", cell):
            return f"1.{version[1]}"
        raise UserError(f"cannot read {cell!r} as tls: write 1.2 or 1.3")
    return _text(experiment, name, cell)


def spelling(level: object) -> str:
    """Return what all ways to write a level have in common, as `RSA 2048` and `rsa2048` do."""
    dashed = re.sub(r"[\s_-]+", "-", str(level).lower())
    return re.sub(r"(?<!\d)-|-(?!\d)", "", dashed)


@functools.cache
def _text(experiment: str, name: str, cell: str) -> str:
    declared = _declared_type(experiment, name)
    known = _known_levels(experiment, name, declared)
    for level in known:
        if spelling(level) == spelling(cell):
            return level
    text = cell.lower()
    if "none" in known and text in _NONE:
        return "none"
    if text == "all" and name != "variant":
        raise UserError(f"a log has one {name}, so `all` cannot be its level")
    # A log may be of a key or a cipher that no sweep offers.
    if name in ("key", "cipher", "algorithm"):
        for algorithm in ALGORITHMS:
            if spelling(algorithm) == spelling(cell):
                return algorithm
    try:
        TypeAdapter(declared).validate_python(text)
    except ValidationError as error:
        cause = unknown(name, cell, known) if known else error.errors()[0]["msg"]
        raise UserError(cause.removeprefix("Value error, ")) from None
    if meant := difflib.get_close_matches(text, known, 1, _SLIP_SIMILARITY):
        raise UserError(f"unknown {name} {cell!r}. Did you mean '{meant[0]}'?")
    return text


def _declared_type(experiment: str, name: str) -> Any:
    """Return the type that the experiment's `Factors` gives a factor, or `str` if there is none."""
    if not registry.is_shipped(experiment):
        return str
    reader = importlib.import_module(f"experiments.{experiment}.read")
    factors = getattr(reader, "Factors", object)
    return get_type_hints(factors, include_extras=True).get(name, str)


def _known_levels(experiment: str, name: str, declared: Any) -> list[str]:
    """Return the levels that have a meaning to nicbench. A factor of type `str` may have others."""
    description = registry.describe(experiment)
    known = [level for level in _choices(declared) if level != "all"]
    if name == "accelerator":
        known.append("none")
    if description.modes and name == description.modes.factor:
        known += description.modes.software
    return known


def _choices(declared: Any) -> Iterator[str]:
    if get_origin(declared) is Literal:
        yield from get_args(declared)
    else:
        for part in get_args(declared):
            yield from _choices(part)


def _number(name: str, cell: str) -> int:
    """Read a whole number such as `2,500` or `20M`. In a size, `k` is 1,024."""
    is_size = name.endswith("size")
    match = _NUMBER.fullmatch(cell.lower())
    numbers = set()
    if match and (is_size or not match["bytes"]):
        scale = (1024 if is_size else 1000) ** ("", *"kmg").index(match["prefix"])
        readings = (each * scale for each in _readings(match["digits"], scale))
        numbers = {int(each) for each in readings if each == int(each)}
    if len(numbers) > 1:
        low, high = sorted(numbers)
        raise UserError(f"{cell!r} as {name} could be {low} or {high}: write the one you mean")
    if numbers and (0 not in numbers or name in _MAY_BE_ZERO):
        return numbers.pop()
    raise UserError(f"cannot read {cell[:60]!r} as {name}: write a whole number, such as 1024")


def _readings(digits: str, scale: int) -> Iterator[Decimal]:
    """Yield the numbers that digits can stand for, as a mark may be decimal or group thousands."""
    grouped = re.fullmatch(
        r"[1-9]\d{0,2}([ ,.'’])\d{3}(?:\1\d{3}){0,3}(?!\1)([.,]\d{1,2})?", digits
    )
    if grouped:
        yield Decimal(digits.replace(grouped[1], "").replace(",", "."))
    # Nobody who writes `1,000` with no prefix means 1.
    is_plain_thousands = grouped and scale == 1 and grouped[1] == ","
    if re.fullmatch(r"\d{1,15}(?:[.,]\d{1,9})?", digits) and not is_plain_thousands:
        yield Decimal(digits.replace(",", "."))
