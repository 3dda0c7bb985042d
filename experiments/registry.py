"""Knows the experiments, ours and a study's, and evaluates a record by its experiment's rules."""

import functools
import importlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from experiments import discovery
from experiments.discovery import Registration
from experiments.reading import Description, Judged, Reading, read_search
from experiments.tools.energy import read as energy
from experiments.tools.limits import read as limits
from experiments.workload.rules import store_rules, stored_rules
from parsers import ParseError
from store import upgrade
from store.errors import UserError, unknown
from store.folder import RunFolder
from store.limit import CLIENT, LINK
from store.records import Record, Row, digest

if TYPE_CHECKING:
    from experiments.definition import Experiment

FOLDER = Path(__file__).resolve().parent

_from_study: dict[str, Registration] = {}
_from_runs: dict[str, Registration] = {}


@functools.cache
def _shipped_names() -> frozenset[str]:
    return frozenset(path.parent.name for path in FOLDER.glob("*/read.py"))


@functools.cache
def _shipped(name: str) -> Registration:
    return discovery.from_folder(FOLDER / name)


def _find(name: str) -> Registration | None:
    if is_shipped(name):
        return _shipped(name)
    return _from_study.get(name) or _from_runs.get(name)


def _get(name: str) -> Registration:
    if found := _find(name):
        return found
    raise UserError(unknown("experiment", name, descriptions()))


def _gained(name: str) -> upgrade.Gained:
    """Return what an experiment's `Description.earlier` declares, for the store's upgrade."""
    found = _find(name)
    if found is None:
        return upgrade.Gained()
    levels, factors = found.description.earlier, found.description.factors
    return upgrade.Gained(
        factors={key: level for key, level in levels.items() if key in factors},
        parameters={key: level for key, level in levels.items() if key not in factors},
        only_at=found.description.only_at,
    )


upgrade.look_up_gains_with(_gained)


def add_study(study: Path | None, *, workloads: bool = True) -> None:
    """Register a study's experiments, in place of any other study's. This runs their Python.

    A command that only reads a run leaves `workloads` out, and so goes by the rules in the run.
    """
    _from_study.clear()
    found = discovery.from_study(study, FOLDER, _shipped_names())
    if study and workloads:
        # By name, since analysis must not come to import what reads the user's files.
        files = importlib.import_module("experiments.workload.loader")
        found |= files.of_study(study, [*_shipped_names(), *found])
    _from_study.update(found)
    _continue_workloads()


def add_run(run: RunFolder) -> None:
    """Register the workloads whose rules a run holds. Those rules are data: nothing is executed."""
    _from_runs.update({name: rules.registration() for name, rules in stored_rules(run).items()})
    _continue_workloads()


def _continue_workloads() -> None:
    """Load a study's workload again if a run has it with other types, so that its records count."""
    for name in _from_study.keys() & _from_runs.keys():
        own, stored = _from_study[name], _from_runs[name].rules
        if own.rules and (own.rules.factors != stored.factors or stored.first_types):
            loader = importlib.import_module("experiments.workload.loader")
            _from_study[name] = loader.load(own.sweep_file, name, stored)


def store_workload_rules(run: RunFolder, measuring: str = "") -> None:
    """Store in a run the rules of the workload about to be measured, and corrections to others'."""
    stored = stored_rules(run)
    for name, found in _from_study.items():
        if found.rules is None:
            continue
        if name == measuring or (name in stored and stored[name].commands == found.rules.commands):
            store_rules(run, name, found.rules)


def fingerprint(run: RunFolder, experiment: str = "") -> str:
    """Return a digest of a study's Python and of the run's rules, for one experiment or for all."""
    files = [
        (path.name, path.read_text("utf-8", "replace"))
        for name, found in _from_study.items()
        if found.folder and experiment in (name, "")
        for path in sorted(found.folder.rglob("*"))
        if path.suffix in (".py", ".yaml")
    ]
    rules = {name: repr(it) for name, it in stored_rules(run).items() if experiment in (name, "")}
    return digest([files, rules])


def descriptions() -> dict[str, Description]:
    """Return every experiment's description by its name, in the order in which they are run."""
    found = {name: describe(name) for name in {*_shipped_names(), *_from_study, *_from_runs}}
    return dict(sorted(found.items(), key=lambda item: (item[1].position, item[0])))


def describe(experiment: str) -> Description:
    """Return an experiment's description, or refuse an unknown name."""
    return _get(experiment).description


def is_shipped(name: str) -> bool:
    """Return whether the experiment comes with nicbench."""
    return name in _shipped_names()


def folder(name: str) -> Path | None:
    """Return the folder with an experiment's `read.py` and other files. A workload has none."""
    return _get(name).folder


def sweep_file(name: str) -> Path:
    """Return the file that lists an experiment's points: `sweep.yaml`, or the workload's own."""
    if path := _get(name).sweep_file:
        return path
    raise UserError(
        f"the run holds records of {name}, but this study has no workloads/{name}.yaml to measure "
        "it with. `tables figures paper report` build from the records alone."
    )


def efforts(name: str) -> Mapping[str, Any] | None:
    """Return a workload's sweep in the form of a `sweep.yaml`, or None if there is such a file."""
    return _get(name).efforts


def load(name: str) -> "Experiment[Any]":
    """Return an experiment's measuring half. Analysis never asks for it, and so reaches no host."""
    return _get(name).load()  # type: ignore[no-any-return]


def evaluate(record: Record) -> Judged:
    """Return a record's final status and rows. Output that cannot be read makes it invalid."""
    experiment = _get(record.experiment)
    labels = {
        name: str(record.evidence[name])
        for name in experiment.description.labels
        if name in record.evidence
    }
    if record.source is not None:
        reading = experiment.review(record) if experiment.review else Reading(record.source.rows)
        labels.update(reading.labels)
        return Judged(
            record.outcome,
            record.reason,
            reading.marked_rows,
            labels,
            bottleneck=limits.read(record, reading),
        )
    if record.outcome != "ok":
        return Judged(record.outcome, record.reason, labels=labels)

    read = read_search if "search" in record.evidence else experiment.read
    try:
        reading = read(record)
    except ParseError as error:
        return Judged("invalid", f"unreadable output: {error}", labels=labels)
    except KeyError as error:
        return Judged("invalid", f"the record or its output lacks {error}", labels=labels)
    except ZeroDivisionError:
        return Judged("invalid", "the output gives a duration or a count of zero", labels=labels)

    labels.update(reading.labels)
    metered, unmetered = energy.read(record)
    rows = reading.marked_rows + _cpu_rows(record) + metered
    bottleneck = limits.read(record, reading)
    gave_out = reading.limit
    if bottleneck.limit in (CLIENT, LINK):
        gave_out = gave_out or f"the {bottleneck.limit}"
    if problems := _problems(reading):
        return Judged("invalid", "; ".join(problems), rows, labels, (), gave_out, bottleneck)
    return Judged("ok", "", rows, labels, reading.gaps + unmetered, gave_out, bottleneck)


def _problems(reading: Reading) -> list[str]:
    """Return the checks that a reading fails: its experiment's own, and those that all share."""
    if not reading.rows and not reading.problems:
        return ["the output holds no result"]
    not_finite = [row.metric for row in reading.rows if not math.isfinite(row.value)]
    return [*reading.problems, *(f"{metric} is not a finite number" for metric in not_finite)]


def _cpu_rows(record: Record) -> tuple[Row, ...]:
    """Return what the trial loop sampled around the load: CPU seconds, and cores kept busy."""
    rows: list[Row] = []
    for role, sample in record.evidence.get("cpu", {}).items():
        rows.append(Row(f"cpu_time_{role}", sample["busy_s"], "s"))
        if sample["window_s"] > 0:
            rows.append(Row(f"cpu_load_{role}", sample["busy_s"] / sample["window_s"], "ratio"))
    return tuple(rows)
