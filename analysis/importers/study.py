"""What importers share: the log files that they read, and the `StudyLogs` that they return."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from parsers import ParseError, Value, logs
from parsers.values import grouped
from store.records import Device, Level, Manifest, Record, Row, Source, Step

#: A device in the name of a log, where an underscore separates the parts.
DEVICE = r"(?P<device>[A-Za-z][A-Za-z0-9-]{0,62})"
_TESTBEDS = Path(__file__).resolve().parents[2] / "data" / "testbeds"
_EXCERPT_END_LINES = 12


@dataclass(frozen=True)
class StudyLogs:
    """All that an importer has read: the content of a run folder."""

    manifest: Manifest
    records: Sequence[Record]
    #: Every set of facts to whose digest a record refers.
    facts: Sequence[Mapping[str, Any]] = ()
    #: What the user should know of how the logs were read.
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class ToolRun:
    """One run of a tool, with the part of the log that it wrote."""

    values: Sequence[Value]
    text: str
    excerpt: str


class Log:
    """One file of a study. Its lines count from 1, as in an editor."""

    def __init__(self, root: Path, path: Path) -> None:
        self.name = path.relative_to(root).as_posix()
        with self._naming_errors():
            self.text = logs.read(path)
        self._lines = self.text.split("\n")

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except ParseError as error:
            raise error.in_file(self.name) from error

    def error(self, cause: str, line: int) -> ParseError:
        """Return an error that names this file and the line."""
        return ParseError(cause, line, self.name)

    def numbered_lines(self) -> logs.Lines:
        """Return the lines that are not blank, stripped. A log without any is refused."""
        lines = [(at, line.strip()) for at, line in enumerate(self._lines, 1) if line.strip()]
        if not lines:
            raise self.error("the log is empty", 1)
        return lines

    def match(self, pattern: re.Pattern[str], line: int, expected: str) -> re.Match[str]:
        """Match a whole line, or raise an error that says what should have stood there."""
        content = self._lines[line - 1].strip() if line <= len(self._lines) else ""
        if match := pattern.fullmatch(content):
            return match
        instead = repr(content[:80]) if content else "nothing (is the log cut off?)"
        raise self.error(f"expected {expected}, found {instead}", line)

    def runs(self, parse: Callable[[str], list[Value]]) -> Iterator[ToolRun]:
        """Yield each run that a tool's parser finds in the log."""
        with self._naming_errors():
            runs = grouped(parse(self.text), "run")
        first = 1
        for values in runs:
            last = len(self._lines) if values is runs[-1] else max(value.line for value in values)
            text = "\n".join(self._lines[first - 1 : last])
            yield ToolRun(values, text, self.excerpt(first, last))
            first = last + 1

    def table(
        self, columns: Mapping[str, str], *, has_heading: bool = True
    ) -> list[tuple[int, dict[str, str]]]:
        """Read the log as CSV. Return each row's line, and its cells in the wanted columns.

        `columns` gives the pattern that the cells under each heading must match. A file with no
        heading must have just these columns. A decimal comma is returned as a point.
        """
        heading_line, first_line = self.numbered_lines()[0]
        # A spreadsheet saves with semicolons where the comma is the decimal mark.
        separator = next((mark for mark in ";\t" if mark in first_line), ",")
        with self._naming_errors():
            rows = csv_rows([line.strip() for line in self._lines], separator, heading_line)
        names = rows.pop(0)[1] if has_heading else list(columns)
        if missing := [name for name in columns if name not in names]:
            raise self.error(f"the heading has no column {missing[0]!r}", heading_line)
        table = []
        for line, cells in rows:
            if not any(cells):
                continue
            if len(cells) != len(names):
                raise self.error(f"expected {len(names)} cells, found {len(cells)}", line)
            row = {name: cells[names.index(name)].replace(",", ".") for name in columns}
            for name, cell in row.items():
                if not re.fullmatch(columns[name], cell):
                    raise self.error(f"cannot read {cell[:40]!r} as {name!r}", line)
            table.append((line, row))
        return table

    def excerpt(self, first: int, last: int) -> str:
        """Return these lines for a record to show. A long stretch loses its middle."""
        lines = self._lines[first - 1 : last]
        left_out = len(lines) - 2 * _EXCERPT_END_LINES
        if left_out > 1:
            lines[_EXCERPT_END_LINES:-_EXCERPT_END_LINES] = [f"[{left_out} lines left out]"]
        return "\n".join(lines).strip("\n") + "\n"

    def row_excerpt(self, line: int) -> str:
        """Return the heading of a table and one of its rows, for a record to show."""
        heading = next(at for at, text in enumerate(self._lines, 1) if text.strip())
        return self.excerpt(heading, heading) + self.excerpt(line, line)

    def record(
        self,
        experiment: str,
        device: str,
        factors: Mapping[str, Level],
        rows: Iterable[Row],
        *,
        line: int,
        excerpt: str,
        host: str = "client",
        placement: str = "",
        problem: str = "",
        **fields: Any,
    ) -> Record:
        """Return the record of a trial whose result stands at `line`.

        `host` ran the tool. A `problem` makes the trial invalid. `fields` are further fields of the
        record, and `with_repetitions` gives it its repetition later.
        """
        return Record(
            experiment,
            placement,
            device,
            factors,
            repetition=0,
            outcome="invalid" if problem else "ok",
            reason=problem,
            steps={"log": Step(host, "", excerpt)},
            source=Source(self.name, line, tuple(rows)),
            **fields,
        )


def csv_rows(lines: Sequence[str], separator: str, first: int) -> list[tuple[int, list[str]]]:
    """Read CSV from line `first` on. Return each row's number in a spreadsheet, and its cells."""
    reader = csv.reader(
        (f"{line}\n" for line in lines[first - 1 :]),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    rows: list[tuple[int, list[str]]] = []
    try:
        for number, cells in enumerate(reader, first):
            rows.append((number, [cell.strip() for cell in cells]))
    except csv.Error as error:
        cause = f"not valid CSV ({error}). Check this row's quotation marks"
        raise ParseError(cause, first + len(rows)) from None
    return rows


def matching_files(folder: Path, pattern: str) -> Iterator[tuple[Path, re.Match[str]]]:
    """Yield, in order, the files whose whole path within `folder` matches `pattern`."""
    same_depth = "*/" * pattern.count("/") + "*"
    for path in sorted(folder.glob(same_depth)):
        match = re.fullmatch(pattern, path.relative_to(folder).as_posix())
        if match and path.is_file():
            yield path, match


def with_repetitions(records: Iterable[Record]) -> list[Record]:
    """Number each point's records in the order in which they were read."""
    counts: Counter[tuple[str, str]] = Counter()
    numbered = []
    for record in records:
        point = (record.experiment, record.point)
        counts[point] += 1
        numbered.append(replace(record, repetition=counts[point]))
    return numbered


def published_testbed(name: str) -> dict[str, Any]:
    """Return what a study's paper says of its hosts, from `data/testbeds/`."""
    return dict(yaml.safe_load((_TESTBEDS / f"{name}.yaml").read_text(encoding="utf-8")))


def published_manifest(testbed: Mapping[str, Any], devices: Mapping[str, Device]) -> Manifest:
    """Return the manifest of a published study, given its `published_testbed`."""
    imported = {key: testbed[key] for key in ("study", "citation", "source")}
    return Manifest(testbed=testbed["study"], devices=devices, imported=imported)
