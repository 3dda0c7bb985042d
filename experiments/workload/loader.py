"""The loading of a study's `workloads/<name>.yaml`: each is checked and becomes an experiment."""

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from experiments.discovery import Registration, check_name
from experiments.workload import checks, factors
from experiments.workload.checks import Written
from experiments.workload.metrics import Metric
from experiments.workload.rules import (
    TYPES,
    LevelType,
    Requirement,
    Rules,
    recorded_level,
    widest,
)
from experiments.workload.runner import Workload
from experiments.workload.schema import FORMAT, RequireEntry, WorkloadFile
from experiments.workload.units import in_base_units
from hosts.config.yamlfile import Model
from store import lists, paths, yamlfile
from store.errors import UserError
from store.records import digest
from store.yamlfile import refuse

#: Placeholders, keys of a sweep, and columns of the tables and of the figures' data.
_RESERVED_FACTOR = re.compile(
    r"address|client_address|duration_s|definition|repetitions|placements|points|like|testbed"
    r"|placement|device|variant|step|repetition|metric|value|unit|status|reason|trial|source"
    r"|emulated|check|warning|proof|n|mean|median|sd|low|high|p95|p99|average|capped|experiment"
    r"|time|panel|legend|caveat|trials|left_out|x_fraction|y_fraction"
)
_PAPER_REPETITIONS = 10


def of_study(study: Path, known: Collection[str]) -> dict[str, Registration]:
    """Return a study's workloads by name. None may have one of the `known` names."""
    workloads: dict[str, Registration] = {}
    for spelling, path in paths.yaml_files(study / "workloads", one_each=True).items():
        name = spelling.lower()
        check_name(path, name, [*known, *workloads])
        workloads[name] = load(path, name)
    return workloads


def load(path: Path, name: str, stored: Rules | None = None) -> Registration:
    """Return the experiment in one file. A mistake there is reported with its line.

    `stored` are its rules in a run, whose records are to count if only the levels have changed.
    """
    written = yamlfile.load(path)
    if not written:
        raise UserError(f"{path}, line 1: it is empty. A workload needs `measure` and `metrics`")
    if re.fullmatch(r"\d{1,8}", str(written.get("format"))) and int(written["format"]) > FORMAT:
        refuse(written, ["format"], f"this nicbench reads up to format {FORMAT}. Upgrade nicbench")
    file = yamlfile.validate(WorkloadFile, written)
    levels = {factor: _levels(written, factor) for factor in file.factors}
    files = {file_name: _file_text(path, written, file_name) for file_name in file.files}
    checks.check_all(file, written, levels)
    rules = _rules(name, file, levels, files, stored)
    workload = Workload(name, file, rules, files, levels, factors.spread(file, levels))
    return replace(
        rules.registration(),
        load=functools.cache(workload.experiment),
        sweep_file=path,
        efforts=_efforts(file, written),
    )


def _levels(written: Written, factor: str) -> list[str]:
    """Return a factor's levels as they were written. A search has none."""
    given, where = written["factors"][factor], ["factors", factor]
    if _RESERVED_FACTOR.fullmatch(factor) or hasattr(Model, factor) or factor.startswith("model_"):
        refuse(written, where, f"{factor!r} means something else here. Rename this factor")
    if isinstance(given, dict) and "search" in given:
        return []
    levels = lists.levels(written["factors"], factor)
    if not levels or not all(isinstance(level, str) and level.isprintable() for level in levels):
        refuse(written, where, f"{factor}: give its levels as a list, such as [1, 16]")
    if "" in levels:
        refuse(written, where, f"{factor}: a level cannot be empty, as it names a row of a table")
    return levels


def _file_text(path: Path, written: Written, name: str) -> str:
    given, where = written["files"][name], ["files", name]
    if isinstance(given, str):
        return str(given)
    if not isinstance(given, dict) or list(given) != ["from"] or not isinstance(given["from"], str):
        refuse(written, where, f"{name}: give its text, or {{from: PATH}}")
    try:
        source = path.parent / paths.expand_home(given["from"])
    except UserError as error:
        refuse(written, where, str(error))
    try:
        if source.stat().st_size > yamlfile.MAX_BYTES:
            refuse(written, where, f"{source} is over {yamlfile.MAX_BYTES // 1024} KiB")
        return source.read_text("utf-8-sig")
    except OSError as error:
        refuse(written, where, f"cannot read {source}: {error.strerror}")
    except UnicodeError:
        refuse(written, where, f"{source} is no UTF-8 text. Let a `prepare` command make it")


def _rules(
    name: str,
    file: WorkloadFile,
    levels: Mapping[str, list[str]],
    files: Mapping[str, str],
    stored: Rules | None,
) -> Rules:
    commands: list[object] = [
        [place[0], command.model_dump(include={"host", "command", "environment", "root"})]
        for place, command in file.commands
    ]
    if set(spread := factors.spread(file, levels)) != set(factors.usual_totals(levels)):
        commands.append(["spread", sorted(spread)])

    def definition(kinds: Mapping[str, LevelType]) -> str:
        # Twelve hexadecimal digits would pass for a MAC address, which a blind bundle replaces.
        return digest([commands, files, kinds], 10)

    first_types = types = {
        factor: factors.type_of(factor, given) for factor, given in levels.items()
    }
    if stored:
        stored_types = dict(stored.factors) | dict(stored.first_types)
        if stored_types.keys() == types.keys() and definition(stored_types) == stored.commands:
            first_types = stored_types
            types = {name: widest(kind, dict(stored.factors)[name]) for name, kind in types.items()}
    workers = [factor for factor in factors.with_all(levels) if types[factor] == "int"]
    settings = tuple(map(str, dict.fromkeys([*file.settings, *workers])))
    axes = [
        factor
        for factor, given in levels.items()
        if types[factor] != "str" and len(given) > 1 and factor not in settings
    ]
    return Rules(
        title=file.title or name,
        method=file.method or _default_method(file),
        commands=definition(first_types),
        factors=tuple((str(factor), kind) for factor, kind in types.items()),
        metrics=tuple(
            Metric(key, **entry.model_dump(by_alias=True)) for key, entry in file.metrics.items()
        ),
        require=tuple(_requirement(entry, file) for entry in file.require),
        axis=max(axes, key=lambda factor: len(levels[factor]), default=None),
        settings=settings,
        baseline={factor: TYPES[types[factor]](level) for factor, level in file.baseline.items()},
        decimals=tuple(
            f"{factor}={level}"
            for factor, given in levels.items()
            for level in given
            if level.endswith(".0")
            and isinstance(recorded_level(level, first_types[factor]), float)
        ),
        undivided=factors.undivided(file, levels, files),
        first_types={factor: kind for factor, kind in first_types.items() if kind != types[factor]},
    )


def _default_method(file: WorkloadFile) -> str:
    sentences = [
        f"The {service.host} runs the server {Path(service.command[0]).name}."
        for service in file.serve
    ]
    tool = Path(file.measure.command[0]).name
    sentences.append(f"The {file.measure.host} runs {tool}, whose output gives the results.")
    return " ".join(sentences)


def _requirement(entry: RequireEntry, file: WorkloadFile) -> Requirement:
    """Return the requirement, with those of its bounds that are numbers in base units."""
    unit = file.metrics[entry.metric].unit if entry.metric else ""
    bounds = entry.at_least, entry.at_most
    at_least, at_most = (
        in_base_units(bound, unit)[0] if isinstance(bound, float) else bound for bound in bounds
    )
    return Requirement(
        entry.reason,
        entry.pattern,
        entry.absent,
        entry.metric,
        at_least,
        at_most,
        unit if any(isinstance(bound, str) for bound in bounds) else "",
    )


def _efforts(file: WorkloadFile, written: Written) -> dict[str, Any]:
    """Return the efforts as a `sweep.yaml` would give them."""
    # The file's own keys come first, because they know their lines.
    own = {key: value for key, value in written.items() if key in ("repetitions", "duration_s")}
    quick = own | {"repetitions": file.repetitions, "duration_s": f"{file.duration_s:f}"}
    quick |= written.get("factors") or {}
    paper = quick | {"repetitions": max(file.repetitions, _PAPER_REPETITIONS)}
    smoke = quick | {"repetitions": 1, "duration_s": f"{min(file.duration_s, 1):f}"}
    return {"smoke": smoke, "quick": quick, "paper": paper, "adaptive": paper}
