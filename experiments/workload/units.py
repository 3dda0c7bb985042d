"""The units that tools print, and their sizes in base units."""

import re
from decimal import Decimal

#: The spellings of each unit of time, by its size in seconds.
_TIME_UNITS = {
    "1e-9": "ns nsec nanoseconds",
    "1e-6": "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec usecs microseconds",
    "1e-3": "ms msec msecs milliseconds",
    "1": "s sec secs second seconds",
    "60": "min minute minutes",
    "3600": "h hour hours",
}
#: The spellings of each base unit that takes a prefix.
_AMOUNT_UNITS = {
    "B": "B byte bytes Byte Bytes",
    "bit": "b bit bits",
    "op": "op ops operations",
    "req": "req reqs requests",
    "packet": "packet packets pkt",
    "J": "J",
    "W": "W",
    "Hz": "Hz",
}
_ABBREVIATIONS = {"bps": "bit/s", "Bps": "B/s", "pps": "packet/s", "rps": "req/s"}


def _known_units() -> dict[str, tuple[Decimal, str]]:
    """Return each spelling of a unit, with its size in a base unit and that base unit."""
    units = dict.fromkeys(("%", "percent"), (Decimal("0.01"), "ratio"))
    for seconds, spellings in _TIME_UNITS.items():
        units |= dict.fromkeys(spellings.split(), (Decimal(seconds), "s"))
    prefixes = {"": 1, "k": 1000, "ki": 1024}
    for power, prefix in enumerate("KMGT", start=1):
        prefixes |= {prefix: 1000**power, f"{prefix}i": 1024**power}
    for base, spellings in _AMOUNT_UNITS.items():
        for prefix, size in prefixes.items():
            units |= {prefix + spelling: (Decimal(size), base) for spelling in spellings.split()}
    for prefix, fraction in (("m", "1e-3"), ("u", "1e-6"), ("\N{MICRO SIGN}", "1e-6")):
        units |= {prefix + base: (Decimal(fraction), base) for base in ("J", "W")}
    return units


_UNITS = _known_units()


def in_base_units(value: float, unit: str) -> tuple[float, str]:
    """Return a value in base units, and their name. An unknown unit stays as it is.

    `k`, `M` and `G` are powers of 1,000, and `Ki`, `Mi` and `Gi` of 1,024.
    """
    written = re.sub(r"[bBpr]ps$", lambda match: _ABBREVIATIONS[match[0]], unit.strip())
    numerator, slash, denominator = (part.strip() for part in written.partition("/"))
    size, base = _UNITS.get(numerator, (Decimal(1), numerator))
    if slash:
        per_size, per_base = _UNITS.get(denominator, (Decimal(1), denominator))
        size, base = size / per_size, f"{base}/{per_base}"
    return float(Decimal(repr(value)) * size), base or "count"
