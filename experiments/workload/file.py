"""Finds a study's `workloads/<name>.yaml`, checks each, and makes an ordinary experiment of it."""

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from experiments.sources import Source, check_name
from experiments.workload import placeholders
from experiments.workload.metrics import Metric
from experiments.workload.model import FORMAT, WorkloadFile
from experiments.workload.rules import TYPES, Requirement, Rules
from experiments.workload.running import Workload
from experiments.workload.units import in_base_units
from hosts.config import yamlfile
from hosts.config.yamlfile import Model, refuse
from store.errors import UserError, unknown
from store.records import digest

Written = Mapping[str, Any]
Kind = Literal["str", "int", "float"]

#: Placeholders, keys of a sweep, and columns of the tables and of the figures' data.
_NO_FACTOR = {
    *(
        "address",
        "client_address",
        "duration_s",
        "definition",
        "repetitions",
        "placements",
        "points",
    ),
    *("like", "testbed", "placement", "device", "variant", "step", "repetition", "metric", "value"),
    *("unit", "status", "reason", "trial", "source", "emulated", "check", "warning", "proof", "n"),
    *("mean", "median", "sd", "low", "high", "p95", "p99", "average", "capped", "experiment"),
    *("time", "panel", "legend", "caveat", "trials", "left_out", "x_fraction", "y_fraction"),
}
_NO_METRIC = re.compile(
    r"(cpu_time|cpu_load|power|energy)_(server|client|nic)|capacity(_at_least)?"
)
_PAPER_REPETITIONS = 10


def of_study(study: Path, known: Collection[str]) -> dict[str, Source]:
    found: dict[str, Source] = {}
    for path in sorted((study / "workloads").glob("[!.]*")):
        # Notepad adds the .txt, and Windows hides it.
        if named := re.fullmatch(r"(.*)\.ya?ml(\.txt)?", path.name.lower()):
            check_name(path, named[1], [*known, *found])
            found[named[1]] = load(path, named[1])
    return found


def load(path: Path, name: str) -> Source:
    written = yamlfile.load(path)
    if not written:
        raise UserError(f"{path}, line 1: it is empty. A workload needs `measure` and `metrics`")
    if re.fullmatch(r"\d{1,8}", str(written.get("format"))) and int(written["format"]) > FORMAT:
        refuse(written, ["format"], f"this nicbench reads up to format {FORMAT}. Upgrade nicbench")
    file = yamlfile.validate(WorkloadFile, written)
    levels = {factor: _levels(written, factor) for factor in file.factors}
    files = {each: _content(path, written, each) for each in file.files}
    _check_names(file, written, levels)
    rules = _rules(name, file, levels, files)
    workload = Workload(name, file, rules, files, levels)
    return replace(
        rules.source(),
        load=functools.cache(workload.experiment),
        sweep_file=path,
        efforts=_efforts(file, written),
    )


def _levels(written: Written, factor: str) -> list[str]:
    """As they were written. A search has none."""
    given, where = written["factors"][factor], ["factors", factor]
    if factor in _NO_FACTOR or hasattr(Model, factor) or factor.startswith("model_"):
        refuse(written, where, f"{factor!r} means something else here. Rename this factor")
    if isinstance(given, dict) and "search" in given:
        return []
    levels = given if isinstance(given, list) else [given]
    if not levels or not all(isinstance(each, str) and each.isprintable() for each in levels):
        refuse(written, where, f"{factor}: give its levels as a list, such as [1, 16]")
    if "" in levels:
        refuse(written, where, f"{factor}: a level cannot be empty, as it names a row of a table")
    return levels


def _kind(levels: list[str]) -> Kind:
    """`007` and `1.10` are names: as numbers they would reach the tables changed."""
    if levels and all(re.fullmatch(r"0|-?[1-9]\d{0,14}", each, re.ASCII) for each in levels):
        return "int"
    decimal = r"-?(0|[1-9]\d{0,14})(\.0|\.\d{0,8}[1-9])?"
    return "float" if all(re.fullmatch(decimal, each, re.ASCII) for each in levels) else "str"


def _content(path: Path, written: Written, name: str) -> str:
    given, where = written["files"][name], ["files", name]
    if isinstance(given, str):
        return str(given)
    if not isinstance(given, dict) or list(given) != ["from"] or not isinstance(given["from"], str):
        refuse(written, where, f"{name}: give its text, or {{from: PATH}}")
    source = path.parent / Path(given["from"]).expanduser()
    try:
        if source.stat().st_size > yamlfile.MAX_BYTES:
            refuse(written, where, f"{source} is over {yamlfile.MAX_BYTES // 1024} KiB")
        return source.read_text("utf-8-sig")
    except OSError as error:
        refuse(written, where, f"cannot read {source}: {error.strerror}")
    except UnicodeError:
        refuse(written, where, f"{source} is no UTF-8 text. Let a `prepare` command make it")


def _check_names(file: WorkloadFile, written: Written, levels: Mapping[str, list[str]]) -> None:
    known = dict.fromkeys([*levels, "duration_s", "address", "client_address", *file.listening])
    for place, command in file.commands:
        texts = {("command", at): each for at, each in enumerate(command.command)}
        texts |= {("environment", at): each for at, each in command.environment.items()}  # type: ignore[misc]
        for inner, text in texts.items():
            for name in placeholders.unknown_names(text, known):
                hint = f". For the braces themselves, write {{{{{name}}}}}"
                refuse(written, [*place, *inner], unknown("placeholder", name, known) + hint)
    if file.serve and "host" not in file.measure.model_fields_set:
        refuse(written, ["measure"], "say where the load comes from: `host: client` or `device`")
    for at, factor in enumerate(file.settings):
        if factor not in levels:
            refuse(written, ["settings", at], unknown("factor", factor, levels))
    for factor, level in file.baseline.items():
        if factor not in levels:
            refuse(written, ["baseline", factor], unknown("factor", factor, levels))
        if level not in levels[factor]:
            refuse(written, ["baseline", factor], unknown(factor, level, levels[factor]))
    for at, each in enumerate(file.require):
        if each.metric and each.metric not in file.metrics:
            refuse(written, ["require", at, "metric"], unknown("metric", each.metric, file.metrics))
    for name in filter(_NO_METRIC.fullmatch, file.metrics):
        refuse(written, ["metrics", name], f"nicbench gives {name} itself. Rename this metric")
    for factor in (name for name, given in levels.items() if not given):
        if not {"loss", "latency_p99"} <= file.metrics.keys():
            refuse(written, ["factors", factor], "a search needs the metrics loss and latency_p99")


def _rules(
    name: str,
    file: WorkloadFile,
    levels: Mapping[str, list[str]],
    files: Mapping[str, str],
) -> Rules:
    kinds = {factor: _kind(given) for factor, given in levels.items()}
    ran = [
        [place[0], each.model_dump(include={"host", "command", "environment", "root"})]
        for place, each in file.commands
    ]
    numeric = [f for f in levels if kinds[f] != "str" and levels[f][1:] and f not in file.settings]
    on = {"client": "The client", "device": "The device"}
    doing = [("serves with", each) for each in file.serve] + [("runs", file.measure)]
    method = (f"{on[it.host]} {does} {Path(it.command[0]).name}." for does, it in doing)

    def bound(metric: str | None, value: float | None) -> float | None:
        return None if value is None else in_base_units(value, file.metrics[str(metric)].unit)[0]

    return Rules(
        title=file.title or name,
        method=file.method or " ".join(method),
        # Twelve hexadecimal digits would pass for a MAC address, which a blind bundle replaces.
        commands=digest([ran, files, kinds], 10),
        factors=tuple((str(factor), kind) for factor, kind in kinds.items()),
        metrics=tuple(
            Metric(key, **it.model_dump(by_alias=True)) for key, it in file.metrics.items()
        ),
        require=tuple(
            Requirement(
                **it.model_dump(exclude={"at_least", "at_most"}),
                at_least=bound(it.metric, it.at_least),
                at_most=bound(it.metric, it.at_most),
            )
            for it in file.require
        ),
        axis=max(numeric, key=lambda factor: len(levels[factor]), default=None),
        settings=file.settings,
        baseline={factor: TYPES[kinds[factor]](at) for factor, at in file.baseline.items()},
        decimals=tuple(
            f"{factor}={level}"
            for factor, given in levels.items()
            for level in given
            if kinds[factor] == "float" and level.endswith(".0")
        ),
    )


def _efforts(file: WorkloadFile, written: Written) -> dict[str, Any]:
    """As a `sweep.yaml` has them, with the file's own keys, which know their lines."""
    own = {key: value for key, value in written.items() if key in ("repetitions", "duration_s")}
    quick = own | {"repetitions": file.repetitions, "duration_s": f"{file.duration_s:f}"}
    quick |= written.get("factors") or {}
    paper = quick | {"repetitions": max(file.repetitions, _PAPER_REPETITIONS)}
    smoke = quick | {"repetitions": 1, "duration_s": f"{min(file.duration_s, 1):f}"}
    return {"smoke": smoke, "quick": quick, "paper": paper, "adaptive": paper}
