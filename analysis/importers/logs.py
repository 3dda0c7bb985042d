"""What importers share: a log with numbered lines, and the study that they return."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from parsers import ParseError, text
from store.records import Level, Manifest, Record, Row, Source, Step

_KEPT_AT_EACH_END = 12


@dataclass(frozen=True)
class Study:
    manifest: Manifest
    records: Sequence[Record]
    #: Every set of facts to whose digest a record refers.
    facts: Sequence[Mapping[str, Any]] = ()
    #: What the user should know of how the logs were read.
    notes: Sequence[str] = ()


class Log:
    """One file of a source. Lines count from 1, as in an editor."""

    def __init__(self, source: Path, path: Path) -> None:
        self.name = path.relative_to(source).as_posix()
        with self.blamed():
            self.text = text.read(path)
        self.lines = self.text.split("\n")

    def numbered(self) -> list[tuple[int, str]]:
        """The lines that are not blank, stripped. A log must have some."""
        found = [(at, line.strip()) for at, line in enumerate(self.lines, 1) if line.strip()]
        if not found:
            raise self.error("the log is empty", 1)
        return found

    def error(self, cause: str, line: int) -> ParseError:
        return ParseError(cause, line, self.name)

    def match(self, pattern: re.Pattern[str], line: int, expected: str) -> re.Match[str]:
        """The line's parts, or an error that says what should have stood there."""
        content = self.lines[line - 1].strip() if line <= len(self.lines) else ""
        if found := pattern.fullmatch(content):
            return found
        instead = repr(content[:80]) if content else "nothing (is the log cut off?)"
        raise self.error(f"expected {expected}, found {instead}", line)

    @contextmanager
    def blamed(self, line: int | None = None) -> Iterator[None]:
        """Give a parser's refusal this file's name."""
        try:
            yield
        except ParseError as error:
            raise ParseError(error.cause, line or error.line, self.name) from error

    def excerpt(self, first: int, last: int) -> str:
        lines = self.lines[first - 1 : last]
        left_out = len(lines) - 2 * _KEPT_AT_EACH_END
        if left_out > 1:
            lines[_KEPT_AT_EACH_END:-_KEPT_AT_EACH_END] = [f"[{left_out} lines left out]"]
        return "\n".join(lines).strip("\n") + "\n"

    def record(
        self,
        experiment: str,
        device: str,
        factors: Mapping[str, Level],
        rows: Iterable[Row],
        *,
        line: int,
        shown: str,
        host: str = "client",
        **fields: Any,
    ) -> Record:
        """A trial whose result stands at `line`. `repeated()` later gives it its repetition."""
        return Record(
            experiment,
            fields.pop("placement", ""),
            device,
            factors,
            repetition=0,
            steps={"log": Step(host, "", shown)},
            source=Source(self.name, line, tuple(rows)),
            **fields,
        )


def repeated(records: Iterable[Record]) -> list[Record]:
    """Number each point's records in the order in which they were read."""
    counts: dict[tuple[str, str], int] = {}
    result = []
    for record in records:
        key = (record.experiment, record.point)
        counts[key] = counts.get(key, 0) + 1
        result.append(replace(record, repetition=counts[key]))
    return result
