"""What the tables take from each record, with a cache so that a record is parsed only once."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from analysis.tables.redaction import RedactedFolder
from experiments.reading import Judged
from experiments.registry import describe
from store.folder import RunFolder
from store.records import Record, canonical, digest

#: The fields that decide whether a record counts, or that the table of trials shows.
_KEPT_FIELDS = (
    "experiment",
    "placement",
    "device",
    "factors",
    "repetition",
    "outcome",
    "facts",
    "conditions",
    "series",
    "launch",
    "attempt",
    "started",
    "ended",
    "measuring_s",
    "planned",
    "parameters",
)


@dataclass(frozen=True)
class Cache:
    """What decides whether a cached reading still holds."""

    #: A digest of the code that reads the records.
    code: str
    #: The checksum of each record, by name.
    checksums: Mapping[str, str]


class ParsedRecord(NamedTuple):
    """What the tables take from one record."""

    checksum: str
    #: The values of `_KEPT_FIELDS`.
    fields: list[Any]
    #: The key of the record's point.
    point: str
    #: The columns that all of its rows share, beside its factors.
    shared_columns: dict[str, Any]
    #: The index of its rows in `Readings.layouts`.
    layout: int
    #: The value of each of those rows.
    values: list[float | None]


@dataclass(frozen=True)
class _BriefRecord(Record):
    """A record without output and evidence, whose names need not be hashed again."""

    point_key: str = ""
    trial_name: str = ""

    @property
    def point(self) -> str:
        return self.point_key

    @property
    def trial(self) -> str:
        return self.trial_name


@dataclass
class Readings:
    """What the tables take from all of one experiment's records."""

    #: By trial, in the folder's order.
    parsed: dict[str, ParsedRecord] = field(default_factory=dict)
    #: Lists of rows without their values. Most records of an experiment have one of a few.
    layouts: list[list[dict[str, Any]]] = field(default_factory=list)

    def records(self) -> list[Record]:
        """Return the records, with only the fields that the ledger and the tables need."""
        return [
            _BriefRecord(
                **dict(zip(_KEPT_FIELDS, parsed.fields, strict=True)),
                point_key=parsed.point,
                trial_name=trial,
            )
            for trial, parsed in self.parsed.items()
        ]


def read(folder: RunFolder, experiment: str, cache: Cache | None = None) -> Readings:
    """Parse an experiment's records. With `cache`, reuse and update what `logs/read/` holds.

    A cached reading is used only for the same bytes, read by the same code with the same secrets.
    """
    folder = RedactedFolder(folder.path)
    if cache is None:
        return _parse(folder, experiment, dict.fromkeys(folder.names(experiment), ""), Readings())
    path = folder.path / "logs" / "read" / f"{experiment}.json"
    key = digest([cache.code, sorted(folder.secrets.pairs), sorted(folder.public)])
    earlier = _load(path, key)
    readings = _parse(folder, experiment, cache.checksums, earlier)
    new = sum(parsed is not earlier.parsed.get(trial) for trial, parsed in readings.parsed.items())
    # Parsing a few new records again takes less time than writing all of them.
    if new > len(readings.parsed) // 100:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"key": key, **vars(readings)}, separators=(",", ":")))
    return readings


def _load(path: Path, key: str) -> Readings:
    """Return the cached readings, or none if the file is missing, damaged or has another key."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        content = json.loads(path.read_bytes())
        if content["key"] == key:
            parsed = {trial: ParsedRecord(*each) for trial, each in content["parsed"].items()}
            return Readings(parsed, content["layouts"])
    return Readings()


def _parse(
    folder: RedactedFolder, experiment: str, checksums: Mapping[str, str], earlier: Readings
) -> Readings:
    """Return the readings of the named records, taking from `earlier` those that are unchanged."""
    readings = Readings(layouts=list(earlier.layouts))
    indexes = {canonical(layout): index for index, layout in enumerate(readings.layouts)}
    for name, checksum in checksums.items():
        trial = f"{experiment}/{name}"
        parsed = earlier.parsed.get(trial)
        if parsed is None or parsed.checksum != checksum:
            record, evaluation = folder.evaluated(trial)
            layout = list(_rows(evaluation))
            values = [row.pop("value", None) for row in layout]
            index = indexes.setdefault(canonical(layout), len(indexes))
            if index == len(readings.layouts):
                readings.layouts.append(layout)
            fields = [getattr(record, kept) for kept in _KEPT_FIELDS]
            shared = _shared_columns(record, evaluation)
            parsed = ParsedRecord(checksum, fields, record.point, shared, index, values)
        readings.parsed[trial] = parsed
    return readings


def _rows(evaluation: Judged) -> Iterator[dict[str, Any]]:
    """Yield the cells of each of a trial's rows. A trial without a number still gets one row."""
    if not evaluation.rows:
        yield {}
    for row in evaluation.rows:
        cells = dict(vars(row))
        yield {**cells.pop("levels"), **cells}
    yield from map(asdict, evaluation.gaps)


def _shared_columns(record: Record, evaluation: Judged) -> dict[str, Any]:
    limit_columns = describe(record.experiment).limit_columns.values()
    return {
        "point": record.label,
        "status": evaluation.status,
        "reason": evaluation.reason,
        **evaluation.labels,
        **dict(zip(limit_columns, evaluation.bottleneck, strict=True)),
        "source": f"{record.source.file}:{record.source.line}" if record.source else "",
    }
