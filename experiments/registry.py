"""Finds the experiments by their folders, and judges a record by its own experiment's rules."""

import functools
import importlib
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from experiments.reading import Description, Judged, Reader
from parsers import ParseError
from store.errors import UserError, unknown
from store.records import Record, Row

if TYPE_CHECKING:
    from experiments.definition import Experiment

FOLDER = Path(__file__).resolve().parent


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


def load(name: str) -> "Experiment[Any]":
    """Its measuring half. Analysis never asks for that, and so loads nothing that reaches a host."""
    describe(name)
    return cast(
        "Experiment[Any]", importlib.import_module(f"experiments.{name}.measure").EXPERIMENT
    )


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
