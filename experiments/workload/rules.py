"""The rules of a workload: what it is, and how its output becomes rows. All of it is data.

A run stores its workloads' rules, so that it alone is enough to rebuild their tables. The fields of
`Rules`, `Requirement` and `Metric` are the keys of that file. Like a record, the file is never
changed: a correction gets the next number, and the last one holds.
"""

import importlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from experiments.discovery import Registration, check_name
from experiments.reading import Description, Gap, Goal, Reading
from experiments.tools import merging, searching
from experiments.workload import combining, formulas, placeholders
from experiments.workload.metrics import Metric, Output
from experiments.workload.units import in_base_units
from parsers import ParseError
from store import files
from store.caveat import Caveat
from store.conditions import DEFINITION
from store.folder import RunFolder
from store.records import Level, Record, Row, Step

LevelType = Literal["str", "int", "float"]
TYPES: dict[str, type[str] | type[int] | type[float]] = {"str": str, "int": int, "float": float}
#: The step whose output is read.
STEP = "measure"
#: The evidence of a load that several clients sent: each one's name, and its share of the levels.
SHARES = "shares"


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
    #: A number in base units, or a formula of factors whose value is in `unit`.
    at_least: float | str | None = None
    at_most: float | str | None = None
    unit: str = ""

    def output_problem(self, output: Output) -> str:
        """Return what is wrong with one host's output, or an empty string."""
        pattern = placeholders.in_pattern(self.pattern or self.absent or "", output.level_texts)
        if self.pattern and not re.search(pattern, output.text, re.M):
            return self.reason or f"the output lacks `{pattern}`"
        if self.absent and re.search(pattern, output.text, re.M):
            return self.reason or f"the output has `{pattern}`"
        return ""

    def range_problem(self, value: float, levels: Mapping[str, Level]) -> str:
        """Return how the metric's value is out of bounds, or an empty string."""
        try:
            if self.at_most is not None and value > (most := self._bound(self.at_most, levels)):
                return self.reason or f"{self.metric} is {value:g}, above {most:g}"
            if self.at_least is not None and value < (least := self._bound(self.at_least, levels)):
                return self.reason or f"{self.metric} is {value:g}, below {least:g}"
        except ParseError as error:
            return f"the bound on {self.metric}: {error}"
        return ""

    def _bound(self, bound: float | str, levels: Mapping[str, Level]) -> float:
        if not isinstance(bound, str):
            return bound
        # Rounded, so that 110 is not below `1.1 * 100`.
        return in_base_units(float(f"{formulas.value(bound, levels):.12g}"), self.unit)[0]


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
    #: The load's numeric factors of which the file does not say whether clients are to share them.
    undivided: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        """Return the rules in a stored file's content."""
        typed = {
            "factors": tuple((name, kind) for name, kind in content["factors"]),
            "metrics": tuple(Metric(**each) for each in content["metrics"]),
            "require": tuple(Requirement(**each) for each in content["require"]),
            "settings": tuple(content["settings"]),
            "decimals": tuple(content["decimals"]),
            "undivided": tuple(content.get("undivided", ())),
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
        levels = {**record.factors, "duration_s": record.parameters.get("duration_s")}
        shares = {each["client"]: each["levels"] for each in record.evidence.get(SHARES, ())}
        outputs = [
            self._output(step, levels | shares.get(step.host, {}))
            for step in merging.steps(record.steps, STEP)
        ]
        reading = self._read_metrics(outputs, levels)
        broken = [
            problem
            for each in self.require
            for problem in self._problems(each, outputs, reading, levels)
        ]
        if shares and record.factors.get("variant") == "step":
            broken += _search_problems(shares, reading)
        if shares and self.undivided:
            reading = replace(reading, warnings=(_whole_level(self.undivided, len(shares)),))
        return replace(reading, problems=(*dict.fromkeys(filter(None, broken)), *reading.problems))

    def _output(self, step: Step, levels: Mapping[str, Level]) -> Output:
        text = "\n".join(filter(None, [step.stdout, step.stderr])).replace("\r\n", "\n")
        return Output(step.stdout, text, levels, self.level_texts(levels))

    def _read_metrics(self, outputs: Sequence[Output], levels: Mapping[str, Level]) -> Reading:
        """Return the metrics over these outputs. Its problems are the metrics that are unreadable."""
        by_name = {metric.name: metric for metric in self.metrics}
        found: dict[str, Row | Gap] = {}
        unread = []
        for metric in sorted(self.metrics, key=lambda each: each.formula is not None):
            try:
                if metric.formula is None:
                    found[metric.name] = combining.read(metric, outputs, by_name)
                else:
                    found[metric.name] = _derive(metric, metric.formula, found, levels)
            except ParseError as error:
                unread.append(f"{metric.name}: {error}")
        return Reading(
            tuple(each for each in found.values() if isinstance(each, Row)),
            tuple(unread),
            gaps=tuple(each for each in found.values() if isinstance(each, Gap)),
        )

    def _problems(
        self,
        required: Requirement,
        outputs: Sequence[Output],
        reading: Reading,
        levels: Mapping[str, Level],
    ) -> Iterator[str]:
        """Yield how a requirement fails. A metric that has no total is checked on each client."""
        yield from map(required.output_problem, outputs)
        for row in reading.rows:
            if row.metric == required.metric:
                yield required.range_problem(row.value, levels)
        if any(gap.metric == required.metric for gap in reading.gaps):
            for output in outputs:
                own = self._read_metrics([output], output.levels)
                yield from own.problems
                yield from self._problems(required, [output], own, output.levels)


def _derive(
    metric: Metric, formula: str, found: Mapping[str, Row | Gap], levels: Mapping[str, Level]
) -> Row | Gap:
    """Return a formula's row. It takes over the gaps and the warnings of the metrics that it uses."""
    rows = {name: each for name, each in found.items() if isinstance(each, Row)}
    used = formulas.names(formula)
    for name in used:
        if isinstance(gap := found.get(name), Gap):
            return replace(
                gap, metric=metric.name, unit=metric.base_unit, reason=f"{name}: {gap.reason}"
            )
    numbers = {**levels, **{name: row.value for name, row in rows.items()}}
    derived = Row(metric.name, formulas.value(formula, numbers), metric.base_unit)
    for row in (rows[name] for name in used if name in rows and rows[name].warning):
        derived = Caveat(row.check, row.warning).marked(derived)
    return derived


def _whole_level(factors: Sequence[str], clients: int) -> Caveat:
    return Caveat(
        "whole-level",
        f"Each of {clients} clients ran with the whole level of {' and '.join(factors)}.",
        remedy="List the factors that are totals under `spread`, or write `spread: []` if none is.",
    )


def _search_problems(shares: Mapping[str, Mapping[str, Level]], reading: Reading) -> list[str]:
    """Return why a step of a search cannot be judged when several clients sent its load."""
    needed = ("loss", "latency_p99", *searching.SERVED_METRICS)
    problems = [f"{gap.metric}: {gap.reason}" for gap in reading.gaps if gap.metric in needed]
    if not any(shares.values()):
        problems.append("every client sent the whole load. List the searched factor under `spread`")
    return problems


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
