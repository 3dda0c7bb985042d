"""Parsers for loads (`50k/s`, `2Gbit/s`) and fractions (`2%`) as people type them."""

import re
from decimal import Decimal

_SI_PREFIXES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_LOAD = re.compile(
    r"(?P<number>\d{1,15}(?:\.\d{1,9})?(?:e\+?\d{1,2})?) ?(?P<prefix>[kKMGT]?)"
    r"(?:(?P<bits>bit/s|bps|b/s)|(?P<operations>(?:req|op)?/s))?"
)


def load_and_kind(text: object) -> tuple[float, str]:
    """Return a load and its unit: `bit/s`, `op/s` for any count a second, or "" for a bare number."""
    match = _LOAD.fullmatch(str(text).strip())
    if not match:
        raise ValueError(f"cannot read {str(text)[:60]!r}; write it like 2000/s, 50k/s or 2Gbit/s")
    # In floating point, 4.1M would not be 4,100,000.
    value = float(Decimal(match["number"]) * _SI_PREFIXES[match["prefix"]])
    if match["bits"]:
        return value, "bit/s"
    return value, "op/s" if match["operations"] else ""


def load(text: object) -> float:
    """Return a load as a number a second, whatever its unit."""
    return load_and_kind(text)[0]


def share(text: object) -> float:
    """Return `2%` or `0.02` as a fraction."""
    written = str(text).strip()
    try:
        return float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError:
        raise ValueError(f"cannot use {written[:60]!r}; write it like 2% or 0.02") from None
