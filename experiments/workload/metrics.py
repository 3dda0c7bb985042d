"""A workload's metric: one number from a tool's output, in base units.

It is found by a pattern, by a path in JSON, or by one of our parsers.
"""

import json
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import parsers
from experiments.workload import placeholders
from experiments.workload.numbers import whole_number
from experiments.workload.units import in_base_units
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
_NUMBER = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?", re.ASCII)
_PREFIXES = ("k", "K", "M", "G", "Ki", "Mi", "Gi")
#: A key in a path. Only `.`, brackets and `"` are special, so `a.99` and `a.p(95)` work, which
#: JSONPath would refuse.
_PATH_KEY = re.compile(r"""(?<=")[^"]+(?="(?:[].[]|$))|[^]."[]+""")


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
            if (
                printed_unit in _PREFIXES
            ):  # As in `5.82k`, where the rest of the unit is not printed.
                printed_unit += self._base_unit
            number, unit = in_base_units(_number(match[group]), printed_unit)
            if unit != self._base_unit:
                raise ParseError(f"{printed_unit!r} cannot be converted to {self.unit}")
            if whole := whole_number(match, group, printed_unit):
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
