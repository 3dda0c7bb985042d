"""A workload's metric: one number from a tool's output, in base units.

It is found by a pattern, by a path in JSON, or by one of our parsers.
"""

import json
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

import parsers
from experiments.workload import placeholders
from parsers import ParseError, Value
from store.records import Row

Take = Literal["first", "last", "mean", "sum", "min", "max"]
_TAKES: dict[str, Callable[[Sequence[float]], float]] = {
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "mean": statistics.fmean,
    "sum": sum,
    "min": min,
    "max": max,
}
#: Commas group thousands only in a word that has no others, as a line of CSV would.
_PRINTED_NUMBER = re.compile(
    r"((?<![^\s(])[1-9]\d{0,2}(,\d{3})+(?=(\.\d+)?[^\d,.]|$)|\d+)(\.\d+)?([eE][-+]\d+)?", re.ASCII
)
_NUMBER = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?", re.ASCII)
#: A key in a path. Only `.`, brackets and `"` are special, so `a.99` and `a.p(95)` work, which
#: JSONPath would refuse.
_PATH_KEY = re.compile(r"""(?<=")[^"]+(?="(?:[].[]|$))|[^]."[]+""")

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


@dataclass(frozen=True)
class Metric:
    """How one number is found. Exactly one of `pattern`, `json` and `parser` is given."""

    name: str
    #: As the tool prints it.
    unit: str = ""
    better: Literal["higher", "lower"] | None = None
    pattern: str | None = None
    json: str | None = None
    parser: str | None = None
    #: The parser's name for it, and the labels that pick one of several.
    metric: str | None = None
    where: Mapping[str, str] = field(default_factory=dict)
    take: Take | None = None

    def read(self, stdout: str, output: str, levels: Mapping[str, str]) -> Row:
        """Return the metric's row, or raise `ParseError`. `output` is `stdout` and standard error."""
        if self.parser is not None:
            values = self._parsed(self.parser, output, levels)
            row = Row(self.name, self._take([value.value for value in values]), values[0].unit)
            return values[0].marked(row)
        if self.pattern is not None:
            numbers = self._matched(placeholders.in_pattern(self.pattern, levels), output)
        else:
            selected = _select(placeholders.in_text(self.json or "", levels), stdout)
            numbers = [in_base_units(_number(item), self.unit)[0] for item in selected]
        return Row(self.name, self._take(numbers), self._base_unit)

    @property
    def _base_unit(self) -> str:
        return in_base_units(1, self.unit)[1]

    def _take(self, numbers: Sequence[float]) -> float:
        if self.take is None and len(set(numbers)) > 1:
            raise ParseError(
                f"the output has {len(numbers)} values, from {min(numbers):g} to {max(numbers):g}. "
                f"Narrow it, or add `take:` with one of {', '.join(_TAKES)}"
            )
        return _TAKES[self.take or "first"](numbers)

    def _matched(self, pattern: str, output: str) -> list[float]:
        numbers = []
        for match in re.finditer(pattern, output, re.M):
            named = match.groupdict()
            group = "value" if "value" in named else 1
            printed_unit = named.get("unit") or self.unit
            number, unit = in_base_units(_number(match[group]), printed_unit)
            if unit != self._base_unit:
                raise ParseError(f"{printed_unit!r} cannot be converted to {self.unit}")
            if whole := _longer_number(output, *match.span(group)):
                raise ParseError(f"`{pattern}` takes only a part of the number in {whole!r}")
            numbers.append(number)
        if not numbers:
            raise ParseError(f"the pattern `{pattern}` found nothing in the output")
        return numbers

    def _parsed(self, tool: str, output: str, levels: Mapping[str, str]) -> list[Value]:
        values = parsers.parse(tool, output)
        labels = {name: placeholders.in_text(text, levels) for name, text in self.where.items()}
        metric = self.metric or self.name
        chosen = [
            value
            for value in values
            if value.metric == metric
            and all(str(value.labels.get(name)) == label for name, label in labels.items())
        ]
        if not chosen:
            given = ", ".join(dict.fromkeys(value.metric for value in values))
            raise ParseError(f"{tool} gave no such {metric}. It gave {given or 'nothing'}")
        return chosen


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


def _longer_number(output: str, start: int, end: int) -> str:
    """Return the longer number that a stretch is cut from, if any, such as `12.5` around `5`."""
    offset = max(0, start - 40)
    for match in _PRINTED_NUMBER.finditer(output[offset : end + 40]):
        first, last = match.start() + offset, match.end() + offset
        if first < end and start < last and (first < start or end < last):
            return match[0]
    return ""


def _number(text: object) -> float:
    if isinstance(text, bool) or not _NUMBER.fullmatch(str(text).strip()):
        raise ParseError(f"{str(text)[:40]!r} is not a number")
    return float(str(text).replace(",", ""))


def _select(path: str, stdout: str) -> list[Any]:
    """Return what a path such as `results[0].mean` leads to in each JSON document. `*` takes all."""
    items = _json_documents(stdout)
    for key in _PATH_KEY.findall(path.removeprefix("$")):
        items = [child for item in items for child in _children(item, key)]
        if not items:
            raise ParseError(f"the JSON output has no {key!r} on the path {path}")
    return items


def _children(item: Any, key: str) -> list[Any]:
    if isinstance(item, dict):
        return [child for name, child in item.items() if key in (name, "*")]
    if not isinstance(item, list):
        return []
    if key == "*":
        return item
    return [item[index] for index in range(-len(item), len(item)) if str(index) == key]


def _json_documents(stdout: str) -> list[Any]:
    """Return the JSON in the output. Tools print a banner before it, or a document on each line."""
    documents, end = [], 0
    for start in re.finditer(r"^[ \t]*(?=[{\[])", stdout, re.M):
        if start.end() >= end:
            try:
                document, end = json.JSONDecoder().raw_decode(stdout, start.end())
            except json.JSONDecodeError as error:
                # What stands inside a document that is cut off is no document.
                end = error.pos
            else:
                documents.append(document)
    if not documents:
        raise ParseError("the output holds no JSON")
    return documents
