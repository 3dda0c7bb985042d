"""From the units that tools print to the tables' own."""

import re
from decimal import Decimal

_TIMES = {
    "1e-9": "ns nsec nanoseconds",
    "1e-6": "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec usecs microseconds",
    "1e-3": "ms msec msecs milliseconds",
    "1": "s sec secs second seconds",
    "60": "min minute minutes",
    "3600": "h hour hours",
}
_SECONDS = {name: Decimal(size) for size, names in _TIMES.items() for name in names.split()}
_PREFIXES = (
    {"": Decimal(1), "K": Decimal(1000), "ki": Decimal(1024)}
    | {prefix: Decimal(1000) ** power for power, prefix in enumerate("kMGT", start=1)}
    | {f"{prefix}i": Decimal(1024) ** power for power, prefix in enumerate("KMGT", start=1)}
)
_AMOUNTS = {
    "B": "B byte bytes Byte Bytes",
    "bit": "b bit bits",
    "op": "op ops operations",
    "req": "req reqs requests",
    "packet": "packet packets pkt",
    "J": "J",
    "W": "W",
    "Hz": "Hz",
}
_SIMPLE = (
    {
        prefix + name: (size, base)
        for prefix, size in _PREFIXES.items()
        for base, names in _AMOUNTS.items()
        for name in names.split()
    }
    | {name: (size, "s") for name, size in _SECONDS.items()}
    | {
        prefix + base: (Decimal(size), base)
        for prefix, size in (("m", "1e-3"), ("u", "1e-6"), ("\N{MICRO SIGN}", "1e-6"))
        for base in "JW"
    }
    | {"%": (Decimal("0.01"), "ratio"), "percent": (Decimal("0.01"), "ratio")}
)
_SHORT = {"bps": "bit/s", "Bps": "B/s", "pps": "packet/s", "rps": "req/s"}


def in_base_units(value: float, unit: str) -> tuple[float, str]:
    """`k`, `M` and `G` are powers of 1,000, and `Ki` of 1,024. An unknown unit stays as it is."""
    written = re.sub(r"[bBpr]ps$", lambda short: _SHORT[short[0]], unit.strip())
    above, slash, below = (part.strip() for part in written.partition("/"))
    size, base = _SIMPLE.get(above, (Decimal(1), above))
    if slash:
        per, of = _SIMPLE.get(below, (Decimal(1), below))
        size, base = size / per, f"{base}/{of}"
    return float(Decimal(repr(value)) * size), base or "count"
