"""The checks of a workload's file that span several of its keys. Each refusal names its line."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from experiments.workload import combining, factors, formulas, placeholders
from experiments.workload.schema import WorkloadFile
from store.errors import unknown
from store.yamlfile import KeyPath, refuse

#: A file's content before it is validated. Its texts know their lines, which `refuse` names.
Written = Mapping[str, Any]

_RESERVED_METRIC = re.compile(
    r"(cpu_time|cpu_load|power|energy)_(server|client|nic)|capacity(_at_least|_resolution)?"
)


def check_all(file: WorkloadFile, written: Written, levels: Mapping[str, list[str]]) -> None:
    """Refuse a file whose keys do not go together."""
    _check_commands(file, written, levels)
    _check_references(file, written, levels)
    _check_formulas(file, written, levels)
    _check_combining(file, written)


def _check_commands(file: WorkloadFile, written: Written, levels: Mapping[str, list[str]]) -> None:
    known = dict.fromkeys(
        [*levels, "duration_s", "address", "client_address", "client_cores", *file.listening]
    )
    for place, command in file.commands:
        texts: dict[tuple[str, int | str], str] = {}
        for index, argument in enumerate(command.command):
            texts["command", index] = argument
        for variable, value in command.environment.items():
            texts["environment", variable] = value
        for inner, text in texts.items():
            for name in placeholders.unknown_names(text, known):
                hint = f". For the braces themselves, write {{{{{name}}}}}"
                refuse(written, [*place, *inner], unknown("placeholder", name, known) + hint)
    if file.serve and "host" not in file.measure.model_fields_set:
        refuse(written, ["measure"], "say where the load comes from: `host: client` or `device`")


def _check_references(
    file: WorkloadFile, written: Written, levels: Mapping[str, list[str]]
) -> None:
    """Refuse a factor, level or metric that the file names but does not define, or may not."""
    for index, factor in enumerate(file.settings):
        if factor not in levels:
            refuse(written, ["settings", index], unknown("factor", factor, levels))
    for index, factor in enumerate(file.spread or ()):
        if factor not in levels:
            refuse(written, ["spread", index], unknown("factor", factor, levels))
        if factors.type_of(factor, levels[factor]) == "str":
            refuse(written, ["spread", index], f"the levels of {factor} are no numbers to divide")
    for factor, level in file.baseline.items():
        if factor not in levels:
            refuse(written, ["baseline", factor], unknown("factor", factor, levels))
        if level not in levels[factor]:
            refuse(written, ["baseline", factor], unknown(factor, level, levels[factor]))
        if level == factors.ALL and factor in factors.with_all(levels):
            refuse(written, ["baseline", factor], "`all` differs between devices, so give a number")
    for index, entry in enumerate(file.require):
        if entry.metric and entry.metric not in file.metrics:
            refuse(
                written, ["require", index, "metric"], unknown("metric", entry.metric, file.metrics)
            )
    for name in filter(_RESERVED_METRIC.fullmatch, file.metrics):
        refuse(written, ["metrics", name], f"nicbench gives {name} itself. Rename this metric")
    for factor, given in levels.items():
        if not given and not {"loss", "latency_p99"} <= file.metrics.keys():
            refuse(written, ["factors", factor], "a search needs the metrics loss and latency_p99")


def _check_formulas(file: WorkloadFile, written: Written, levels: Mapping[str, list[str]]) -> None:
    """Refuse a name in a formula that will not stand for exactly one number."""
    numbers = {"duration_s": [], **levels}

    def check(formula: str, where: KeyPath, metrics: Collection[str], advice: str) -> None:
        for name in formulas.names(formula):
            if name in metrics and name in numbers:
                refuse(written, where, f"{name} is both a metric and a factor. Rename the metric")
            elif name in numbers and factors.type_of(name, numbers[name]) == "str":
                refuse(
                    written, where, f"a formula needs numbers, and the levels of {name} are text"
                )
            elif name not in (*metrics, *numbers):
                known = unknown("name", name, [*metrics, *numbers])
                refuse(written, where, advice.format(name) if name in file.metrics else known)

    available = [name for name, entry in file.metrics.items() if not entry.formula]
    for name, entry in file.metrics.items():
        if entry.formula:
            advice = "{} is a formula too, and can only be used by those below it"
            check(entry.formula, ["metrics", name, "formula"], available, advice)
            available.append(name)
    for index, required in enumerate(file.require):
        for key in ("at_least", "at_most"):
            if isinstance(bound := getattr(required, key), str):
                advice = (
                    "a bound takes factors, and {} is a metric. Derive the ratio of the two "
                    "metrics with a `formula`, and bound that"
                )
                check(bound, ["require", index, key], (), advice)


def _check_combining(file: WorkloadFile, written: Written) -> None:
    plain = [name for name, it in file.metrics.items() if not (it.formula or it.percentile)]
    for name, entry in file.metrics.items():
        if entry.weight and entry.weight not in plain:
            refuse(written, ["metrics", name, "weight"], unknown("weight", entry.weight, plain))
        if entry.combine in ("sum", "mean") and combining.is_percentile(name, entry.metric):
            problem = (
                "percentiles cannot be added or averaged. Read it from a histogram with "
                "`percentile`, or take the slowest client's with `combine: max`"
            )
            refuse(written, ["metrics", name, "combine"], problem)
