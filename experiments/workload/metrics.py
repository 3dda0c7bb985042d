"""One number from a tool's output: by a pattern, a path in JSON, or one of our parsers."""

import importlib
import json
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from experiments.workload.units import in_base_units
from parsers import ParseError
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
#: The modules of `parsers`, by what `nicbench parse` calls them.
PARSERS = {name: name for name in ("ab", "iperf3", "ping", "radclient", "radperf", "wrk")} | {
    "openssl-speed": "openssl_speed"
}
_NUMBER = re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{3})+|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?", re.ASCII)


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

    def read(self, stdout: str, output: str) -> Row:
        """`output` has stderr too."""
        if self.pattern is not None:
            found = self._matched(self.pattern, output)
        elif self.json is not None:
            found = [in_base_units(_number(each), self.unit) for each in _at(self.json, stdout)]
        else:
            found = self._parsed(output)
        values = [value for value, _ in found]
        if self.take is None and len(set(values)) > 1:
            raise ParseError(
                f"the output has {len(values)} values, from {min(values):g} to {max(values):g}. "
                f"Narrow it, or add `take:` with one of {', '.join(_TAKES)}"
            )
        return Row(self.name, _TAKES[self.take or "first"](values), found[0][1])

    def _matched(self, pattern: str, output: str) -> list[tuple[float, str]]:
        found = []
        for match in re.finditer(pattern, output, re.M):
            named = match.groupdict()
            group = "value" if "value" in named else 1
            printed = named.get("unit") or self.unit
            value, unit = in_base_units(_number(match[group]), printed)
            if unit != in_base_units(1, self.unit)[1]:
                raise ParseError(f"{printed!r} cannot be converted to {self.unit}")
            before, after = output[: match.start(group)][-2:], output[match.end(group) :][:3]
            if re.search(r"\d\.?$|\d[eE]$|[eE][-+]$", before) or re.match(
                r"\.?\d|[eE][-+]\d", after
            ):
                whole = f"{before}{match[group]}{after}".strip()
                raise ParseError(f"`{pattern}` takes only a part of the number in {whole!r}")
            found.append((value, unit))
        if not found:
            raise ParseError(f"the pattern `{pattern}` found nothing in the output")
        return found

    def _parsed(self, output: str) -> list[tuple[float, str]]:
        if self.parser not in PARSERS:
            raise ParseError(f"this nicbench has no parser {self.parser!r}")
        values = list(importlib.import_module(f"parsers.{PARSERS[self.parser]}").parse(output))
        wanted = self.metric or self.name
        found = [
            (each.value, each.unit)
            for each in values
            if each.metric == wanted
            and all(str(each.labels.get(name)) == level for name, level in self.where.items())
        ]
        if not found:
            given = ", ".join(dict.fromkeys(each.metric for each in values))
            raise ParseError(f"{self.parser} gave no such {wanted}. It gave {given or 'nothing'}")
        return found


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
