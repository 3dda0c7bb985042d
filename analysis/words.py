"""Numbers and lists as a sentence, a cell or a tick gives them. Light: it imports no pandas."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from experiments.tools import grades

#: The level of every interval that analysis gives.
CONFIDENCE = "95%"
MISSING = "–"
_LONGEST = 300
_RATES = (("G", 1e9), ("M", 1e6), ("k", 1e3), ("", 1.0))
_PREFIXES = {
    "B/s": _RATES,
    "bit/s": _RATES,
    "s": (("", 1.0), ("m", 1e-3), ("µ", 1e-6)),
}


def number(value: float, digits: int = 3) -> str:
    """Return a number with at least `digits` significant digits, and never an exponent."""
    if value == 0:
        return "0"
    size = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(0, digits - 1 - size)}f}".replace("-", "−")


def tick(value: float) -> str:
    """Return a number exactly and briefly, as an axis gives it: `1,500`, `0.25` or `2G`."""
    for scale, suffix in ((1e9, "G"), (1e6, "M")):
        if abs(value) >= scale:
            return f"{value / scale:g}{suffix}"
    return f"{value:,.9f}".rstrip("0").rstrip(".").replace("-", "−")


def size(count: int) -> str:
    """Return a number of bytes exactly, such as `1 KiB` or `1500 B`."""
    for scale, unit in ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB")):
        if count and count % scale == 0:
            return f"{count // scale} {unit}"
    return f"{count} B"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def plain(text: str) -> str:
    """Return the text on one line and without control characters, which a host's text may hold."""
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def listed(names: Iterable[str]) -> str:
    """Return the names as `a, b and c`."""
    items = list(names)
    return "".join(before + item for before, item in zip(separators(items), items, strict=True))


def separators(items: Sequence[str]) -> list[str]:
    """Return what stands before each item of a list. Semicolons part items that are lists themselves."""
    if len(items) < 2:
        return ["" for _ in items]
    nested = any(", " in item or " and " in item for item in items)
    between, last = ("; ", "; and ") if nested else (", ", " and ")
    return ["", *(between for _ in items[2:]), last]


def clipped(text: object, longest: int = _LONGEST) -> str:
    """Return a host's text as one printable line that cannot fill a page."""
    line = plain(str(text))
    return line if len(line) <= longest else line[:longest].rstrip() + "…"


def sentence(text: str) -> str:
    return text if text.endswith((".", "…")) else f"{text}."


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def lower(text: str) -> str:
    """Return a title for the middle of a sentence. A name such as `VPN` or `ChaCha20` keeps its capital."""
    first = re.split(r"[ -]", text)[0]
    return text[:1].lower() + text[1:] if first.isalpha() and first.istitle() else text


def proof(grade: str, accelerator: str) -> str:
    """Return what a grade of proof says about the accelerator's having done the work."""
    return grades.sentence(grade, accelerator)


def typeset(text: str) -> str:
    """Return the text with curly quotes. It is for the project's own prose, not a host's."""
    return re.sub(r'"([^"]*)"', r"“\1”", text).replace("'", "’")


def scaled(value: float, unit: str) -> tuple[float, str]:
    """Return what to divide a value by, and the unit that it then has."""
    if unit == "%":
        return 0.01, "%"
    if unit in ("", "ratio", "count"):
        return 1.0, ""
    steps = _PREFIXES.get(unit, ()) if value else ()
    rounded = abs(float(f"{value:.3g}"))
    fitting = [step for step in steps if rounded >= step[1]] or list(steps[-1:]) or [("", 1.0)]
    return fitting[0][1], f"\u00a0{fitting[0][0]}{unit}"


def amount(value: float, unit: str = "") -> str:
    """Return a value with three digits and its unit, such as `739 Mbit/s`."""
    if not math.isfinite(value):
        return MISSING if math.isnan(value) else "−∞" if value < 0 else "∞"
    if unit == "count" and value == round(value):
        return f"{round(value):,}"
    scale, suffix = scaled(value, unit)
    return number(value / scale) + suffix


def brief(value: float, unit: str = "") -> str:
    """Return an amount for a message in a CSV table: in ASCII, and without trailing zeros."""
    scale, suffix = (1.0, " s") if unit == "s" else scaled(value, unit)
    shown = value / scale
    return plain((f"{shown:,.0f}" if abs(shown) >= 100 else f"{shown:.3g}") + suffix)


def interval(value: float, low: float, high: float, unit: str = "") -> str:
    """Return `[low, high]` on the scale of `amount(value)`, or "" if there is no interval."""
    if math.isnan(low) or math.isnan(high):
        return ""
    scale, _ = scaled(value, unit)
    return f"[{amount(low / scale)},\u00a0{amount(high / scale)}]"


def estimate(value: float, low: float, high: float, unit: str = "") -> str:
    return f"{amount(value, unit)} {interval(value, low, high, unit)}".rstrip()


def span(values: Iterable[float], unit: str = "") -> str:
    """Return the range of the known values, such as `1.20 ms to 3.40 ms`."""
    known = sorted(value for value in values if not math.isnan(value))
    ends = dict.fromkeys(amount(value, unit) for value in known[:1] + known[-1:])
    return " to ".join(ends) or MISSING


def cores(values: Iterable[float]) -> str:
    """Return a range of cores, such as `0.18 to 0.25`, or "" if none is known."""
    known = sorted(value for value in values if not math.isnan(value))
    ends = dict.fromkeys(f"{end:z.2f}".replace("-", "−") for end in known[:1] + known[-1:])
    return " to ".join(ends)


def brief_cores(count: float) -> str:
    """Return a number of cores with two digits, such as `0.31`, `3.1` or `31`."""
    return number(count, 2)


def duration(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{tick(float(f'{seconds / length:.3g}'))}\u00a0{unit}"
    return f"{tick(float(f'{seconds:.3g}'))}\u00a0s"


def level(name: str, value: Any) -> str:
    """Return a factor's level exactly, in the unit that the factor's name gives."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, int | float):
        return clipped(value)
    if name.rpartition("_")[2] in ("size", "bytes") and value == int(value):
        return size(int(value)).replace(" ", "\u00a0")
    return f"{tick(value)}\u00a0s" if name.endswith("_s") else tick(value)


def is_bare(text: str) -> bool:
    """Tell whether a level's text, such as `8` or `yes`, means nothing without its factor's name."""
    return bool(
        re.fullmatch(r"[\d,.−]+([KMG]|\s(s|B|[KMG]iB))?|yes|no|true|false|on|off", text, re.I)
    )


def setting(name: str) -> str:
    """Return a factor's name in words, without its unit."""
    return name.removesuffix("_s").removesuffix("_bytes").replace("_", " ")


def point(named: Mapping[str, Any]) -> str:
    """Return a point's levels in words, such as `algorithm sha256, size 1 KiB`."""
    return ", ".join(
        f"{setting(name)} {level(name, value)}"
        for name, value in named.items()
        if value not in (None, "", "none")
    )
