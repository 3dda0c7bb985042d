"""The pure half of an experiment: how it describes itself, and how a record becomes rows."""

import functools
import importlib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, cast

from parsers import ParseError, Value
from store.errors import UserError, unknown
from store.records import Level, Record, Row, Status

FOLDER = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Goal:
    """A metric that advice and adaptive effort attend to. Less latency is better."""

    name: Literal["latency", "throughput"]
    metric: str
    #: The goal applies only to points with these levels.
    where: Mapping[str, Level] = field(default_factory=dict)


@dataclass(frozen=True)
class Modes:
    """A factor whose levels are ways to do the same work on one device. Advice compares them."""

    factor: str
    #: The levels that need no hardware, plainest first. Each is held against those before it, and
    #: any other level against the best of them.
    software: tuple[str, ...]


@dataclass(frozen=True)
class Mask:
    """The level that hides the CPU's crypto instructions. Nobody would choose to run with it, so
    advice uses it only for a device that has no other."""

    factor: str
    level: str


@dataclass(frozen=True)
class Aside:
    """A factor that the study itself holds at one level. Advice on the others is given apart."""

    factor: str
    usual: Level
    #: What the other levels are called after a goal, such as `with more workers`.
    phrase: str


@dataclass(frozen=True)
class Description:
    title: str
    #: What a trial does, for the paper's method section. Its numbers come from the sweep.
    method: str
    #: The table's factor columns, each with the type of its levels.
    factors: Mapping[str, type[str] | type[int] | type[float]]
    goals: tuple[Goal, ...]
    #: Columns that say how a trial turned out to run. Rows that differ in one are never pooled.
    labels: tuple[str, ...] = ()
    #: Rates of a fixed amount of work. Their mean is total work over total time: the harmonic mean.
    harmonic: tuple[str, ...] = ()
    #: The numeric factor along which the advice may flip.
    axis: str | None = None
    modes: Modes | None = None
    mask: Mask | None = None
    aside: Aside | None = None
    #: How advice words a level: by `factor=level`, or by `factor` with `{}` for the level.
    phrases: Mapping[str, str] = field(default_factory=dict)
    #: `main` runs with `all`, `companion` with `companions`, `extra` only by its own name.
    group: Literal["main", "companion", "extra"] = "main"
    #: Experiments are run and shown in this order.
    position: int = 100


@dataclass(frozen=True)
class Gap:
    """A metric that a trial cannot give, though its other metrics stand."""

    metric: str
    unit: str
    status: Literal["unsupported", "invalid"]
    reason: str


@dataclass(frozen=True)
class Reading:
    rows: tuple[Row, ...] = ()
    #: The checks that failed. Any one of them makes the trial invalid.
    problems: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    gaps: tuple[Gap, ...] = ()


class Reader(Protocol):
    """What every `experiments/<name>/read.py` provides."""

    DESCRIPTION: Description

    def read(self, record: Record) -> Reading: ...


@dataclass(frozen=True)
class Judged:
    status: Status
    reason: str
    rows: tuple[Row, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    gaps: tuple[Gap, ...] = ()


@functools.cache
def descriptions() -> dict[str, Description]:
    """Every experiment by name, in order."""
    found = {path.parent.name: _module(path.parent.name) for path in FOLDER.glob("*/read.py")}
    ordered = sorted(found, key=lambda name: (found[name].DESCRIPTION.position, name))
    return {name: found[name].DESCRIPTION for name in ordered}


def describe(experiment: str) -> Description:
    if experiment not in descriptions():
        raise UserError(unknown("experiment", experiment, descriptions()))
    return descriptions()[experiment]


def _module(experiment: str) -> Reader:
    return cast(Reader, importlib.import_module(f"experiments.{experiment}.read"))


def judge(record: Record) -> Judged:
    """A record's final status and rows. Output that cannot be read makes it invalid."""
    if record.source is not None:
        return Judged(record.outcome, record.reason, record.source.rows, _noted_labels(record))
    if record.outcome != "ok":
        return Judged(record.outcome, record.reason, (), _noted_labels(record))
    try:
        reading = _module(record.experiment).read(record)
    except ParseError as error:
        return Judged("invalid", f"unreadable output: {error}", (), _noted_labels(record))
    except KeyError as error:
        return Judged(
            "invalid", f"the record or its output lacks {error}", (), _noted_labels(record)
        )
    problems = list(reading.problems)
    if not reading.rows and not problems:
        problems.append("the output holds no result")
    problems += [
        f"{row.metric} is not a finite number"
        for row in reading.rows
        if not math.isfinite(row.value)
    ]
    return Judged(
        "invalid" if problems else "ok",
        "; ".join(problems),
        reading.rows + _cpu_rows(record),
        {**_noted_labels(record), **reading.labels},
        () if problems else reading.gaps,
    )


def _noted_labels(record: Record) -> dict[str, str]:
    wanted = describe(record.experiment).labels
    return {name: str(record.evidence[name]) for name in wanted if name in record.evidence}


def _cpu_rows(record: Record) -> tuple[Row, ...]:
    """What the trial loop sampled around the load: CPU seconds, and cores kept busy."""
    rows: list[Row] = []
    for role, sample in record.evidence.get("cpu", {}).items():
        rows.append(Row(f"cpu_time_{role}", sample["busy_s"], "s"))
        if sample["window_s"] > 0:
            rows.append(Row(f"cpu_load_{role}", sample["busy_s"] / sample["window_s"], "ratio"))
    return tuple(rows)


def metrics(parse: Callable[[str], Iterable[Value]], text: str) -> dict[str, float]:
    """The values of a tool that reports each metric once, by name."""
    return {value.metric: value.value for value in parse(text)}


def failed(*checks: tuple[object, str]) -> tuple[str, ...]:
    """Of `(what must be true, what to say if it is not)` pairs, the words of those that are not."""
    return tuple(words for holds, words in checks if not holds)
