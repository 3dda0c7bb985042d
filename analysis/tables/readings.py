"""What the tables take from each record. It can be kept, so that a record is parsed only once."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from analysis.tables import stamps
from analysis.tables.cleaned import CleanFolder
from experiments.reading import Judged
from experiments.registry import judge, upgraded
from store.folder import RunFolder
from store.records import Record, canonical, digest

#: What decides whether a record counts, and what the table of trials shows of it.
_KEPT = (
    *("experiment", "placement", "device", "factors", "repetition", "outcome", "facts"),
    *("conditions", "series", "launch", "attempt", "started", "ended", "measuring_s", "planned"),
    "parameters",
)


class Entry(NamedTuple):
    checksum: str
    #: The values of `_KEPT`, with today's factors, and the key of its point.
    fields: list[Any]
    point: str
    #: The columns that all of its rows share, beside its factors.
    shared: dict[str, Any]
    #: Which of the `shapes` its rows have, and their values.
    shape: int
    values: list[float | None]


@dataclass(frozen=True)
class _Brief(Record):
    """Without output and evidence. It has its names at hand, which take long to work out."""

    names: tuple[str, str] = ("", "")

    @property
    def point(self) -> str:
        return self.names[0]

    @property
    def trial(self) -> str:
        return self.names[1]


@dataclass
class Readings:
    #: By trial, in the folder's order.
    entries: dict[str, Entry] = field(default_factory=dict)
    #: Rows without their values. Most records of an experiment have the same few.
    shapes: list[list[dict[str, Any]]] = field(default_factory=list)

    def records(self) -> list[Record]:
        return [
            _Brief(**dict(zip(_KEPT, entry.fields, strict=True)), names=(entry.point, trial))
            for trial, entry in self.entries.items()
        ]


def read(folder: RunFolder, experiment: str, *, cached: bool = False) -> Readings:
    """A kept entry is used only for the same bytes, read by the same code with the same secrets."""
    path = folder.path / "logs" / "read" / f"{experiment}.json"
    key = _key(folder, experiment) if cached else ""
    earlier = Readings()
    with suppress(OSError, ValueError, KeyError, TypeError):
        if cached and (kept := json.loads(path.read_bytes()))["key"] == key:
            entries = {trial: Entry(*entry) for trial, entry in kept["entries"].items()}
            earlier = Readings(entries, kept["shapes"])

    found, fresh = Readings(shapes=earlier.shapes), 0
    places = {canonical(shape): place for place, shape in enumerate(found.shapes)}
    names = folder.checksums(experiment) if cached else dict.fromkeys(folder.names(experiment), "")
    for name, checksum in names.items():
        entry = earlier.entries.get(trial := f"{experiment}/{name}")
        if entry is None or entry.checksum != checksum:
            record, fresh = folder.record(trial), fresh + 1
            result = judge(record)
            shape = list(_rows(result))
            values = [row.pop("value", None) for row in shape]
            if (place := places.setdefault(canonical(shape), len(places))) == len(found.shapes):
                found.shapes.append(shape)
            today = upgraded(record)
            fields = [getattr(today, name) for name in _KEPT]
            entry = Entry(checksum, fields, today.point, _shared(record, result), place, values)
        found.entries[trial] = entry
    # A few new records are read again sooner than all are written.
    if cached and fresh > len(names) // 100:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"key": key, **vars(found)}, separators=(",", ":")))
    return found


def _key(folder: RunFolder, experiment: str) -> str:
    clean = CleanFolder(folder.path)
    withheld = [sorted(clean.secrets.pairs), sorted(clean.public)]
    return digest([stamps.code(), stamps.rules(folder, experiment), withheld])


def _rows(result: Judged) -> Iterator[dict[str, Any]]:
    if not result.rows:
        yield {}
    for row in result.rows:
        yield {**row.levels, **{name: it for name, it in vars(row).items() if name != "levels"}}
    yield from map(asdict, result.gaps)


def _shared(record: Record, result: Judged) -> dict[str, Any]:
    levels = [f"{name}={level}" for name, level in record.factors.items() if level is not None]
    return {
        "point": " ".join(levels),
        "status": result.status,
        "reason": result.reason,
        **result.labels,
        "source": f"{record.source.file}:{record.source.line}" if record.source else "",
    }
