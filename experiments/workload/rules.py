"""The pure half of a workload: what it is, and how its output becomes rows. All of it is data."""

import importlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from experiments.reading import Description, Goal, Reading
from experiments.sources import Source
from experiments.workload import placeholders
from experiments.workload.metrics import Metric
from parsers import ParseError
from store.records import Level, Record, Row
from store.standing import DEFINITION

TYPES: dict[str, type[str] | type[int] | type[float]] = {"str": str, "int": int, "float": float}
#: The step whose output is read.
STEP = "measure"


@dataclass(frozen=True)
class Requirement:
    reason: str = ""
    pattern: str | None = None
    absent: str | None = None
    metric: str | None = None
    #: In base units.
    at_least: float | None = None
    at_most: float | None = None

    def broken(self, output: str, values: Mapping[str, float], levels: Mapping[str, str]) -> str:
        """Why the trial is invalid, or nothing."""
        problem = ""
        if pattern := placeholders.in_pattern(self.pattern or self.absent or "", levels):
            found = bool(re.search(pattern, output, re.M))
            if found != bool(self.pattern):
                problem = f"the output {'has' if found else 'lacks'} `{pattern}`"
        if (value := values.get(self.metric or "")) is not None:
            if self.at_least is not None and value < self.at_least:
                problem = f"{self.metric} is {value:g}, below {self.at_least:g}"
            if self.at_most is not None and value > self.at_most:
                problem = f"{self.metric} is {value:g}, above {self.at_most:g}"
        return problem and (self.reason or problem)


@dataclass(frozen=True)
class Rules:
    title: str
    method: str
    #: A digest of all that is run. Records with another do not count.
    commands: str
    #: Each name with its key in `TYPES`. Pairs, since the stored form sorts a mapping.
    factors: tuple[tuple[str, Literal["str", "int", "float"]], ...]
    metrics: tuple[Metric, ...]
    require: tuple[Requirement, ...] = ()
    axis: str | None = None
    settings: tuple[str, ...] = ()
    baseline: Mapping[str, Level] = field(default_factory=dict)
    #: Levels that were written with their `.0`, as in `tls=1.0`. A command gets them so.
    decimals: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        typed = {
            "factors": tuple((name, kind) for name, kind in content["factors"]),
            "metrics": tuple(Metric(**each) for each in content["metrics"]),
            "require": tuple(Requirement(**each) for each in content["require"]),
            "settings": tuple(content["settings"]),
            "decimals": tuple(content["decimals"]),
        }
        return cls(**{**content, **typed})

    def reworded(self, scrub: Callable[[str], str]) -> Self:
        """With its prose changed, and nothing that bears on a result."""
        require = tuple(replace(each, reason=scrub(each.reason)) for each in self.require)
        return replace(self, title=scrub(self.title), method=scrub(self.method), require=require)

    def source(self) -> Source:
        """Enough to read records. Only the workload's own file makes it measure."""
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
        return Source(description, self.read, _without_commands, rules=self)

    def spelled(self, levels: Mapping[str, Level]) -> dict[str, str]:
        """The factors' levels, as commands and patterns get them."""
        return {
            name: str(level) if f"{name}={level}" in self.decimals else placeholders.spelled(level)
            for name, level in levels.items()
            if name in dict(self.factors)
        }

    def read(self, record: Record) -> Reading:
        if record.parameters.get(DEFINITION) != self.commands:
            return Reading(problems=("it ran other commands than the workload has now",))
        step = record.steps[STEP]
        output = "\n".join(filter(None, [step.stdout, step.stderr])).replace("\r\n", "\n")
        levels = self.spelled(record.factors)
        rows: list[Row] = []
        unread = []
        for metric in self.metrics:
            try:
                rows.append(metric.read(step.stdout, output, levels))
            except ParseError as error:
                unread.append(f"{metric.name}: {error}")
        values = {row.metric: row.value for row in rows}
        broken = filter(None, (each.broken(output, values, levels) for each in self.require))
        return Reading(tuple(rows), (*broken, *unread))


def _without_commands() -> Any:
    return importlib.import_module("experiments.workload.running").RECORDS_ONLY
