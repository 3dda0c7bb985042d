"""One trial as a log shows it, and the levels that the log and its row of the sheet give it together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from analysis.importers.sheet.levels import spelling
from analysis.importers.sheet.table import Entry
from experiments.registry import describe
from parsers import Value
from parsers.values import Condition, Range
from store.errors import UserError
from store.records import Level, Row

#: It is a level of a record, but no column. It keeps a point's pings and its flows apart.
LOG_KIND = "log"


@dataclass(frozen=True)
class OneOf:
    """The levels that a log leaves possible. The sheet may say which it was."""

    levels: tuple[str, ...]

    def __contains__(self, level: object) -> bool:
        return spelling(level) in map(spelling, self.levels)

    def __str__(self) -> str:
        return " or ".join(self.levels)


#: What a log says of one condition. None says that the trial has no such thing.
Stated = Condition | OneOf | None


@dataclass(frozen=True)
class LoggedTrial:
    """One trial as a log shows it, before the sheet's levels are added."""

    rows: Sequence[Row]
    line: int
    #: All that the log says of how it was run. What is a factor stands under that factor's name.
    conditions: Mapping[str, Stated] = field(default_factory=dict)
    #: The levels that hold unless the sheet says otherwise.
    defaults: Mapping[str, Level] = field(default_factory=dict)
    #: Why the trial is invalid, if it is.
    problem: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    #: What the user should know of how the log was read.
    note: str = ""

    def merged_with(self, entry: Entry) -> tuple[dict[str, Level], dict[str, Stated]]:
        """Return the trial's levels, and the conditions that no level expresses.

        A level is the log's, or else the sheet's, or else the default. Refuse a sheet that
        contradicts the log.
        """
        factors = {**describe(entry.experiment).factors, LOG_KIND: str}
        levels = {**self.defaults, **entry.levels}
        others: dict[str, Stated] = {}
        for name, stated in self.conditions.items():
            is_exact = not isinstance(stated, Range | OneOf)
            if name in entry.levels and not _allows(stated, entry.levels[name]):
                says = f"has no {name}" if stated is None else f"says {stated}"
                raise UserError(f"the sheet says {name} {entry.levels[name]}, but the log {says}")
            if name in factors and (stated is None or isinstance(stated, factors[name])):
                levels[name] = stated
            elif stated is not None and (is_exact or levels.get(name) is None):
                others[name] = stated
        return levels, others


def _allows(stated: Stated, level: Level) -> bool:
    if isinstance(stated, Range | OneOf):
        return level in stated
    return stated is not None and spelling(stated) == spelling(level)


def by_metric(values: Iterable[Value]) -> dict[str, Value]:
    return {value.metric: value for value in values}


def rows_of(values: Mapping[str, Value], *metrics: str) -> list[Row]:
    """Return a row, with its caveats, for each of these metrics that the log has."""
    present = [values[metric] for metric in metrics if metric in values]
    return [value.marked(Row(value.metric, value.value, value.unit)) for value in present]


def mostly_errors(errors: float, requests: float) -> str:
    """Return why a trial is invalid if most of its requests failed, or else an empty string."""
    return f"{errors:g} of {requests:g} requests failed" if errors > requests / 2 else ""
