"""One number from a tool's output: by a pattern, a path in JSON, or one of our parsers."""

import functools
import importlib
import json
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from experiments.workload import placeholders
from experiments.workload.units import in_base_units
from parsers import ParseError, Value, cautions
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
_PRINTED = re.compile(
    r"((?<![^\s(])[1-9]\d{0,2}(,\d{3})+(?=(\.\d+)?[^\d,.]|$)|\d+)(\.\d+)?([eE][-+]\d+)?", re.ASCII
)
_NUMBER = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?", re.ASCII)


@functools.cache
def parsers() -> list[str]:
    """The tools whose output we read, as `nicbench parse` calls them."""
    modules = sorted(Path(cautions.__file__).parent.glob("*.py"))
    own = [path.stem for path in modules if "\ndef parse(" in path.read_text("utf-8")]
    return [
        name.replace("_", "-") for name in own if name.partition("_")[0] not in set(own) - {name}
    ]


@dataclass(frozen=True)
class Metric:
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
        """`output` has stderr too."""
        warning = ""
        if self.pattern is not None:
            found = self._matched(placeholders.in_pattern(self.pattern, levels), output)
        elif self.json is not None:
            path = placeholders.in_text(self.json, levels)
            found = [in_base_units(_number(each), self.unit) for each in _at(path, stdout)]
        else:
            parsed = self._parsed(output, levels)
            found = [(each.value, each.unit) for each in parsed]
            warning = str(parsed[0].labels.get("warning", ""))
        values = [value for value, _ in found]
        if self.take is None and len(set(values)) > 1:
            raise ParseError(
                f"the output has {len(values)} values, from {min(values):g} to {max(values):g}. "
                f"Narrow it, or add `take:` with one of {', '.join(_TAKES)}"
            )
        value, check = _TAKES[self.take or "first"](values), cautions.CHECK if warning else ""
        return Row(
            self.name,
            value,
            found[0][1],
            check=check,
            warning=warning and cautions.sentence(warning),
        )

    def _matched(self, pattern: str, output: str) -> list[tuple[float, str]]:
        found = []
        for match in re.finditer(pattern, output, re.M):
            named = match.groupdict()
            group = "value" if "value" in named else 1
            printed = named.get("unit") or self.unit
            value, unit = in_base_units(_number(match[group]), printed)
            if unit != in_base_units(1, self.unit)[1]:
                raise ParseError(f"{printed!r} cannot be converted to {self.unit}")
            if whole := _around(output, *match.span(group)):
                raise ParseError(f"`{pattern}` takes only a part of the number in {whole!r}")
            found.append((value, unit))
        if not found:
            raise ParseError(f"the pattern `{pattern}` found nothing in the output")
        return found

    def _parsed(self, output: str, levels: Mapping[str, str]) -> list[Value]:
        if self.parser is None or self.parser not in parsers():
            raise ParseError(f"this nicbench has no parser {self.parser!r}")
        module = importlib.import_module(f"parsers.{self.parser.replace('-', '_')}")
        values = cautions.attach(module.parse(output))
        where = {name: placeholders.in_text(it, levels) for name, it in self.where.items()}
        wanted = self.metric or self.name
        found = [
            each
            for each in values
            if each.metric == wanted
            and all(str(each.labels.get(name)) == level for name, level in where.items())
        ]
        if not found:
            given = ", ".join(dict.fromkeys(each.metric for each in values))
            raise ParseError(f"{self.parser} gave no such {wanted}. It gave {given or 'nothing'}")
        return found


def _around(output: str, start: int, end: int) -> str:
    """The longer number that this stretch is cut from, if any: `5` of `12.5`, `345` of `12,345`."""
    offset = max(0, start - 40)
    for found in _PRINTED.finditer(output[offset : end + 40]):
        first, last = found.start() + offset, found.end() + offset
        if first < end and start < last and (first < start or end < last):
            return found[0]
    return ""


def _number(text: object) -> float:
    if isinstance(text, bool) or not _NUMBER.fullmatch(str(text).strip()):
        raise ParseError(f"{str(text)[:40]!r} is not a number")
    return float(str(text).replace(",", ""))


def _at(path: str, stdout: str) -> list[Any]:
    """What a path such as `results[0].mean` leads to, in each JSON document. `*` takes all."""
    found = _documents(stdout)
    for key in re.findall(r"""(?<=")[^"]+(?="(?:[].[]|$))|[^]."[]+""", path.removeprefix("$")):
        found = [inner for each in found for inner in _under(each, key)]
        if not found:
            raise ParseError(f"the JSON output has no {key!r} on the path {path}")
    return found


def _under(content: Any, key: str) -> list[Any]:
    if isinstance(content, list):
        content = {str(at): content[at] for at in range(-len(content) * (key != "*"), len(content))}
    if not isinstance(content, dict):
        return []
    return [value for name, value in content.items() if key in (name, "*")]


def _documents(stdout: str) -> list[Any]:
    """Tools print a banner before their JSON, or a document on each line."""
    found, end = [], 0
    for start in re.finditer(r"^[ \t]*(?=[{\[])", stdout, re.M):
        if start.end() >= end:
            try:
                document, end = json.JSONDecoder().raw_decode(stdout, start.end())
            except json.JSONDecodeError as error:
                # What stands inside a document that is cut off is no document.
                end = error.pos
            else:
                found.append(document)
    if not found:
        raise ParseError("the output holds no JSON")
    return found
