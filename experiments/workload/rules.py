"""The rules of a workload: what it is, and how its output becomes rows. All of it is data.

A run stores its workloads' rules, so that it alone is enough to rebuild their tables. The fields of
`Rules`, `Requirement` and `Metric` are the keys of that file. Like a record, the file is never
changed: a correction gets the next number, and the last one holds.
"""

import importlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from experiments.discovery import Registration, check_name
from experiments.reading import Description, Goal, Reading
from experiments.workload import placeholders
from experiments.workload.metrics import Metric
from parsers import ParseError
from store import files
from store.conditions import DEFINITION
from store.folder import RunFolder
from store.records import Level, Record, Row

LevelType = Literal["str", "int", "float"]
TYPES: dict[str, type[str] | type[int] | type[float]] = {"str": str, "int": int, "float": float}
#: The step whose output is read.
STEP = "measure"


def level_type(levels: Sequence[str]) -> LevelType:
    """Return the levels' type. `007` and `1.10` are text: as numbers they would be changed."""
    if levels and all(re.fullmatch(r"0|-?[1-9]\d{0,14}", level, re.ASCII) for level in levels):
        return "int"
    decimal = r"-?(0|[1-9]\d{0,14})(\.0|\.\d{0,8}[1-9])?"
    return "float" if all(re.fullmatch(decimal, level, re.ASCII) for level in levels) else "str"


def widest(*kinds: LevelType) -> LevelType:
    """Return the one of these types that can hold the levels of all."""
    return max(kinds, key=("int", "float", "str").index)


def recorded_level(level: str, first_type: LevelType) -> str | int | float:
    """Return a level as records hold it: in the type that its factor had at first, if it fits."""
    return TYPES[widest(first_type, level_type([level]))](level)


@dataclass(frozen=True)
class Requirement:
    """Something that must hold for a trial to be valid."""

    reason: str = ""
    pattern: str | None = None
    absent: str | None = None
    metric: str | None = None
    #: In base units.
    at_least: float | None = None
    at_most: float | None = None

    def problem(self, output: str, values: Mapping[str, float], levels: Mapping[str, str]) -> str:
        """Return why the trial is invalid, or an empty string if the requirement holds."""
        problem = self._output_problem(output, levels) or self._range_problem(values)
        return self.reason if problem and self.reason else problem

    def _output_problem(self, output: str, levels: Mapping[str, str]) -> str:
        pattern = placeholders.in_pattern(self.pattern or self.absent or "", levels)
        if self.pattern and not re.search(pattern, output, re.M):
            return f"the output lacks `{pattern}`"
        if self.absent and re.search(pattern, output, re.M):
            return f"the output has `{pattern}`"
        return ""

    def _range_problem(self, values: Mapping[str, float]) -> str:
        if self.metric is None or self.metric not in values:
            return ""
        value = values[self.metric]
        if self.at_most is not None and value > self.at_most:
            return f"{self.metric} is {value:g}, above {self.at_most:g}"
        if self.at_least is not None and value < self.at_least:
            return f"{self.metric} is {value:g}, below {self.at_least:g}"
        return ""


@dataclass(frozen=True)
class Rules:
    """All that is needed to describe a workload and to read its records."""

    title: str
    method: str
    #: A digest of all that is run. Records with another do not count.
    commands: str
    #: Each name with its key in `TYPES`. Pairs, since the stored form sorts a mapping.
    factors: tuple[tuple[str, LevelType], ...]
    metrics: tuple[Metric, ...]
    require: tuple[Requirement, ...] = ()
    axis: str | None = None
    settings: tuple[str, ...] = ()
    baseline: Mapping[str, Level] = field(default_factory=dict)
    #: Levels that were written with their `.0`, as in `tls=1.0`. A command gets them so.
    decimals: tuple[str, ...] = ()
    #: The factors whose type a later level has widened, each with the type that it had at first.
    #: `commands` and the records keep to that, so that the earlier levels still count.
    first_types: Mapping[str, LevelType] = field(default_factory=dict)

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        """Return the rules in a stored file's content."""
        typed = {
            "factors": tuple((name, kind) for name, kind in content["factors"]),
            "metrics": tuple(Metric(**each) for each in content["metrics"]),
            "require": tuple(Requirement(**each) for each in content["require"]),
            "settings": tuple(content["settings"]),
            "decimals": tuple(content["decimals"]),
        }
        return cls(**{**content, **typed})

    def reworded(self, scrub: Callable[[str], str]) -> Self:
        """Return the rules with `scrub` applied to their prose, and to nothing that bears on a result."""
        require = tuple(replace(each, reason=scrub(each.reason)) for each in self.require)
        return replace(self, title=scrub(self.title), method=scrub(self.method), require=require)

    def registration(self) -> Registration:
        """Return the workload as an experiment that reads records. Only its file can measure."""
        description = Description(
            title=self.title,
            method=self.method,
            factors={name: TYPES[kind] for name, kind in self.factors},
            goals=tuple(
                Goal(each.name, each.name, better=each.better)
                for each in self.metrics
                if each.better
            ),
            axis=self.axis,
            group="extra",
            position=200,
            settings=self.settings,
            baseline=self.baseline,
        )
        return Registration(description, self.read, _records_only, rules=self)

    def level_texts(self, levels: Mapping[str, Level]) -> dict[str, str]:
        """Return the factors' levels as the text that commands and patterns get."""
        return {
            name: str(level) if f"{name}={level}" in self.decimals else placeholders.as_text(level)
            for name, level in levels.items()
            if name in dict(self.factors)
        }

    def read(self, record: Record) -> Reading:
        """Return a row for each metric, and the problems that make the trial invalid."""
        if record.parameters.get(DEFINITION) != self.commands:
            return Reading(problems=("it ran other commands than the workload has now",))
        step = record.steps[STEP]
        output = "\n".join(filter(None, [step.stdout, step.stderr])).replace("\r\n", "\n")
        levels = self.level_texts(record.factors)
        rows: list[Row] = []
        unread = []
        for metric in self.metrics:
            try:
                rows.append(metric.read(step.stdout, output, levels))
            except ParseError as error:
                unread.append(f"{metric.name}: {error}")
        values = {row.metric: row.value for row in rows}
        broken = filter(None, (each.problem(output, values, levels) for each in self.require))
        return Reading(tuple(rows), (*broken, *unread))


def _records_only() -> Any:
    # By name, since analysis imports this module and must not come to import hosts.
    return importlib.import_module("experiments.workload.runner").RECORDS_ONLY


def stored_rules(run: RunFolder) -> dict[str, Rules]:
    """Return the latest rules of each workload in a run, by name."""
    paths = {path.name.partition(".")[0]: path for path in _rules_files(run)}
    for name, path in paths.items():
        check_name(path, name, ())
    return {name: _read_rules(path) for name, path in paths.items()}


def store_rules(run: RunFolder, name: str, rules: Rules) -> None:
    """Add a workload's rules to a run, unless they are its latest already."""
    earlier = _rules_files(run, name)
    if not earlier or _read_rules(earlier[-1]) != rules:
        number = int(earlier[-1].name.split(".")[2]) + 1 if earlier else 1
        files.write(run.raw / f"{name}.workload.{number:04}.json", asdict(rules))


def _rules_files(run: RunFolder, name: str = "[!.]*") -> list[Path]:
    return sorted(run.raw.glob(f"{name}.workload.[0-9][0-9][0-9][0-9].json"))


def _read_rules(path: Path) -> Rules:
    try:
        return Rules.from_json(files.read(path))
    except (KeyError, TypeError) as error:
        raise files.Damaged(path, f"it holds no workload's rules ({error})") from None
