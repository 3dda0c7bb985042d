"""Loads and shares as people type them."""

import re
from decimal import Decimal

_PREFIXES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_LOAD = re.compile(
    r"(\d{1,15}(?:\.\d{1,9})?(?:e\+?\d{1,2})?) ?([kKMGT]?)(bit/s|bps|b/s|(?:req|op)?/s|)"
)


def load_and_kind(text: object) -> tuple[float, str]:
    """The kind is `bit/s`, `op/s` for any count a second, or nothing for a bare number."""
    found = _LOAD.fullmatch(str(text).strip())
    if not found:
        raise ValueError(f"cannot read {str(text)[:60]!r}; write it like 2000/s, 50k/s or 2Gbit/s")
    kind = "bit/s" if found[3].startswith("b") else "op/s" if found[3] else ""
    return float(Decimal(found[1]) * _PREFIXES[found[2]]), kind


def load(text: object) -> float:
    return load_and_kind(text)[0]


def share(text: object) -> float:
    written = str(text).strip()
    try:
        return float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError:
        raise ValueError(f"cannot use {written[:60]!r}; write it like 2% or 0.02") from None
