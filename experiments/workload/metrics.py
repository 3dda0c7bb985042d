"""A workload's metric: one number from a tool's output, in base units.

It is found by a pattern, by a path in JSON, or by one of our parsers. The first two may also find a
histogram, of which the metric is a percentile.
"""

import json
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import parsers
from experiments.workload import placeholders
from experiments.workload.numbers import whole_number
from experiments.workload.units import in_base_units
from parsers import ParseError, Value
from store.records import Level, Row

Combine = Literal["sum", "max", "min", "mean"]
Take = Literal["first", "last", "mean", "sum", "min", "max"]
_TAKES: dict[str, Callable[[Sequence[float]], float]] = {
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "mean": statistics.fmean,
    "sum": sum,
    "min": min,
    "max": max,
}
_THOUSANDS_SEPARATOR = r"[, '\u2019\u00a0\u2009\u202f]"
_NUMBER = re.compile(
    rf"[-+]?(\d+|[1-9]\d{{0,2}}({_THOUSANDS_SEPARATOR}\d{{3}})+|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?",
    re.ASCII,
)
_PREFIXES = ("k", "K", "M", "G", "Ki", "Mi", "Gi")
#: A key in a path. Only `.`, brackets and `"` are special, so `a.99` and `a.p(95)` work, which
#: JSONPath would refuse.
_PATH_KEY = re.compile(r"""(?<=")[^"]+(?="(?:[].[]|$))|[^]."[]+""")


@dataclass(frozen=True)
class Output:
    """What the measured command printed on one host, and the levels that it ran with there."""

    stdout: str
    #: Standard output, followed by standard error.
    text: str
    levels: Mapping[str, Level]
    #: The levels as the command got them.
    level_texts: Mapping[str, str]


@dataclass(frozen=True)
class Metric:
    """How one number is found. It has exactly one of `pattern`, `json`, `parser` and `formula`."""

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
    formula: str | None = None
    #: From 0 to 100. The pattern or the path then finds a histogram.
    percentile: float | None = None
    #: How several clients' values become one, and the metric by which a mean weights them.
    combine: Combine | None = None
    weight: str | None = None

    def read(self, output: Output) -> Row:
        """Return the row of a metric that the output gives as it is, or raise `ParseError`."""
        if self.parser is not None:
            values = self._parsed(self.parser, output.text, output.level_texts)
            row = Row(self.name, self._take([value.value for value in values]), values[0].unit)
            return values[0].marked(row)
        if self.pattern is not None:
            numbers = [number for number, _ in self._matched(output)]
        else:
            numbers = [self._in_base_unit(item) for item in self._selected(output)]
        return Row(self.name, self._take(numbers), self.base_unit)

    def histogram(self, output: Output) -> dict[float, float]:
        """Return how often each value was seen, or raise `ParseError`."""
        histogram: dict[float, float] = defaultdict(float)
        for value, count in self._buckets(output):
            if count < 0:
                raise ParseError(
                    "the histogram has a negative count, or a cumulative one that falls"
                )
            histogram[value] += count
        return histogram

    @property
    def base_unit(self) -> str:
        return in_base_units(1, self.unit)[1]

    def _buckets(self, output: Output) -> Iterator[tuple[float, float]]:
        if self.pattern is None:
            for item in self._selected(output):
                if not isinstance(item, dict):
                    raise ParseError(f"{self.json} is no JSON object with a count for each value")
                yield from ((self._in_base_unit(key), _number(item[key])) for key in item)
            return
        counted = 0.0
        for value, match in self._matched(output):
            group = "cumulative" if "cumulative" in match.re.groupindex else "count"
            count = _number(match[group])
            _require_whole(match, group, "")
            yield value, count - counted
            if group == "cumulative":
                counted = count

    def _selected(self, output: Output) -> list[Any]:
        return _select(placeholders.in_text(self.json or "", output.level_texts), output.stdout)

    def _in_base_unit(self, printed: object) -> float:
        return in_base_units(_number(printed), self.unit)[0]

    def _take(self, numbers: Sequence[float]) -> float:
        if self.take is None and len(set(numbers)) > 1:
            raise ParseError(
                f"the output has {len(numbers)} values, from {min(numbers):g} to {max(numbers):g}. "
                f"Narrow it, or add `take:` with one of {', '.join(_TAKES)}"
            )
        return _TAKES[self.take or "first"](numbers)

    def _matched(self, output: Output) -> list[tuple[float, re.Match[str]]]:
        """Return each number that the pattern finds, with its match."""
        pattern = placeholders.in_pattern(self.pattern or "", output.level_texts)
        numbers = []
        for match in re.finditer(pattern, output.text, re.M):
            named = match.groupdict()
            group = "value" if "value" in named else 1
            printed_unit = named.get("unit") or self.unit
            if (
                printed_unit in _PREFIXES
            ):  # As in `5.82k`, where the rest of the unit is not printed.
                printed_unit += self.base_unit
            number, unit = in_base_units(_number(match[group]), printed_unit)
            if unit != self.base_unit:
                raise ParseError(f"{printed_unit!r} cannot be converted to {self.unit}")
            _require_whole(match, group, printed_unit)
            numbers.append((number, match))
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


def _require_whole(match: re.Match[str], group: int | str, unit: str) -> None:
    if whole := whole_number(match, group, unit):
        raise ParseError(f"`{match.re.pattern}` takes only a part of the number in {whole!r}")


def _number(text: object) -> float:
    if isinstance(text, bool) or not _NUMBER.fullmatch(str(text).strip()):
        raise ParseError(f"{str(text)[:40]!r} is not a number")
    return float(re.sub(_THOUSANDS_SEPARATOR, "", str(text)))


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
