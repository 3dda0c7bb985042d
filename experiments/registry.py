"""Knows the experiments, ours and a study's, and judges a record by its own experiment's rules."""

import functools
import importlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from experiments import sources
from experiments.reading import Description, Judged, Reading, concluded
from experiments.sources import Source
from experiments.tools.energy import joules
from experiments.workload import kept
from parsers import ParseError
from store.errors import UserError, unknown
from store.folder import RunFolder
from store.records import Record, Row, digest
from store.upgrade import upgrade_record

if TYPE_CHECKING:
    from experiments.definition import Experiment

FOLDER = Path(__file__).resolve().parent

_of_study: dict[str, Source] = {}
_of_runs: dict[str, Source] = {}


@functools.cache
def _shipped() -> dict[str, Source]:
    return {path.parent.name: sources.in_python(path.parent) for path in FOLDER.glob("*/read.py")}


@functools.cache
def _sources() -> dict[str, Source]:
    found = _of_runs | _of_study | _shipped()
    ordered = sorted(found, key=lambda name: (found[name].description.position, name))
    return {name: found[name] for name in ordered}


def _source(experiment: str) -> Source:
    if experiment not in _sources():
        raise UserError(unknown("experiment", experiment, _sources()))
    return _sources()[experiment]


def add_study(study: Path | None, *, workloads: bool = True) -> None:
    """Know this study's experiments, in place of any other's. It runs their Python.

    What only reads a run leaves `workloads` out, and so goes by the rules that the run has kept.
    """
    _of_study.clear()
    _sources.cache_clear()
    found = sources.of_study(study, FOLDER, _shipped())
    if study and workloads:
        # By name, since analysis must not come to import what reads the user's files.
        files = importlib.import_module("experiments.workload.file")
        found |= files.of_study(study, [*_shipped(), *found])
    _of_study.update(found)


def add_run(run: RunFolder) -> None:
    """Know how to read the workloads that a run holds. Those rules are data: nothing is executed."""
    found = {name: rules.source() for name, rules in kept.latest(run).items()}
    if found:
        _of_runs.update(found)
        _sources.cache_clear()


def keep(run: RunFolder, measuring: str = "") -> None:
    """Leave in a run the rules of the workload about to be measured, and corrections to others'."""
    held = kept.latest(run)
    for name, source in _of_study.items():
        same = source.rules and name in held and held[name].commands == source.rules.commands
        if source.rules and (same or name == measuring):
            kept.add(run, name, source.rules)


def fingerprint(run: RunFolder, experiment: str = "") -> str:
    """Changes with a study's Python, and with the rules that the run has kept: one's, or all."""
    folders = [
        it.folder for name, it in _of_study.items() if it.folder and experiment in (name, "")
    ]
    files = [
        (path.name, path.read_text("utf-8", "replace"))
        for each in folders
        for path in sorted(each.rglob("*"))
        if path.suffix in (".py", ".yaml")
    ]
    rules = {name: repr(it) for name, it in kept.latest(run).items() if experiment in (name, "")}
    return digest([files, rules])


def descriptions() -> dict[str, Description]:
    """Every experiment by name, in order."""
    return {name: source.description for name, source in _sources().items()}


def describe(experiment: str) -> Description:
    return _source(experiment).description


def is_shipped(name: str) -> bool:
    return name in _shipped()


def folder(name: str) -> Path | None:
    """Where its `read.py` is, and any `claims.yaml` or `figures.py`. A workload has no folder."""
    return _source(name).folder


def sweep_file(name: str) -> Path:
    """The file that lists its points: `sweep.yaml`, or the workload's own."""
    if path := _source(name).sweep_file:
        return path
    raise UserError(
        f"the run holds records of {name}, but this study has no workloads/{name}.yaml to measure "
        "it with. `tables figures paper report` build from the records alone."
    )


def efforts(name: str) -> Mapping[str, Any] | None:
    """What a workload's `sweep.yaml` would say. None where `sweep_file` is to be read."""
    return _source(name).efforts


def load(name: str) -> "Experiment[Any]":
    """Its measuring half. Analysis never asks for that, and so loads nothing that reaches a host."""
    return _source(name).load()  # type: ignore[no-any-return]


def upgraded(record: Record) -> Record:
    """Return the record with all that its experiment's records have today."""
    description = describe(record.experiment)
    return upgrade_record(record, description.factors, description.earlier)


def judge(record: Record) -> Judged:
    """A record's final status and rows. Output that cannot be read makes it invalid."""
    record = upgraded(record)
    if record.source is not None:
        review = _source(record.experiment).review
        seen = review(record) if review else Reading(record.source.rows)
        labels = {**_noted_labels(record), **seen.labels}
        return Judged(record.outcome, record.reason, seen.marked_rows, labels)
    if record.outcome != "ok":
        return Judged(record.outcome, record.reason, (), _noted_labels(record))
    read = concluded if "search" in record.evidence else _source(record.experiment).read
    try:
        reading = read(record)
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
    metered, unmetered = joules.rows(record)
    return Judged(
        "invalid" if problems else "ok",
        "; ".join(problems),
        reading.marked_rows + _cpu_rows(record) + metered,
        {**_noted_labels(record), **reading.labels},
        () if problems else reading.gaps + unmetered,
        limit=reading.limit,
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
