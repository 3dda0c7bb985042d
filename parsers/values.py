"""The values that every parser returns, their caveats, and the error with which it refuses a log."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

from store.caveat import Caveat
from store.records import Row

# Some locales print a decimal comma. None of the tools groups thousands.
NUMBER = r"[0-9]{1,20}(?:[.,][0-9]{1,20})?"
COUNT = r"[0-9]{1,20}"

#: The id of a parser's caveat, unless its kind has an id of its own.
CHECK = "doubtful-log"
#: The id of a caveat on a rate that is per second of CPU time.
CPU_TIME = "cpu-time"


@dataclass(frozen=True)
class Range:
    """A number that a log does not print, but that its other numbers put between two bounds."""

    low: float
    high: float
    likely: float

    @classmethod
    def around(cls, number: float, tolerance: float) -> "Range":
        return cls(number * (1 - tolerance), number * (1 + tolerance), number)

    def __contains__(self, number: object) -> bool:
        return isinstance(number, int | float) and self.low <= number <= self.high

    def __str__(self) -> str:
        if self.low <= 0:
            return f"at most {self.high:.0f}"
        return f"about {float(f'{self.likely:.3g}'):.0f}"


#: The value of one thing that a log states about how its tool was run, such as a key's size.
Condition = str | int | Range


@dataclass(frozen=True)
class Value:
    """One number in base units, and the line of the log that it came from."""

    metric: str
    value: float
    unit: str
    line: int
    labels: Mapping[str, str | int] = field(default_factory=dict)
    #: What the rest of the log says against this number. Each message is a clause.
    caveats: tuple[Caveat, ...] = ()
    #: All else that the log states about how it was measured. What the log does not show is absent.
    conditions: Mapping[str, Condition] = field(default_factory=dict)

    @property
    def warning(self) -> str:
        """The messages of all its caveats on one line, or an empty string."""
        return "; ".join(caveat.message for caveat in self.caveats)

    def marked(self, row: Row) -> Row:
        """Return a row that derives from this value, with the value's caveats in its `warning`."""
        if not self.caveats:
            return row
        check = next((each.check for each in self.caveats if each.check != CHECK), CHECK)
        return replace(_table_caveat(self.warning), check=check).marked(row)


class ParseError(ValueError):
    """The log holds no trustworthy result."""

    def __init__(self, cause: str, line: int | None = None, file: str | None = None) -> None:
        place = ", ".join(filter(None, [file, f"line {line}" if line else None]))
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause = cause
        self.line = line
        self.file = file

    def in_file(self, file: object) -> "ParseError":
        """Return the same error, naming the file that the text came from."""
        return ParseError(self.cause, self.line, str(file))


def log_caveats(values: Iterable[Value], row_metrics: Mapping[str, str]) -> tuple[Caveat, ...]:
    """Return the caveats of a log's values, for the rows that an experiment makes of them.

    `row_metrics` maps the parser's name for a metric to the row's. Other metrics are left out.
    """
    touched: dict[str, list[str]] = {}
    for value in values:
        if value.caveats and value.metric in row_metrics:
            touched.setdefault(value.warning, []).append(row_metrics[value.metric])
    return tuple(_table_caveat(warning, metrics) for warning, metrics in touched.items())


def _table_caveat(warning: str, metrics: Iterable[str] = ()) -> Caveat:
    return Caveat(CHECK, f"The tool's log is in doubt: {warning}.", tuple(dict.fromkeys(metrics)))


def scaled(number: str, factor: int | str = 1) -> float:
    """Return a printed number times a factor, in decimal, so that 0.093 ms is 9.3e-05 s."""
    return float(Decimal(number.replace(",", ".")) * Decimal(factor))


def labelled(values: Sequence[Value], **labels: str | int) -> list[Value]:
    """Return the values with these labels added."""
    return [replace(value, labels={**value.labels, **labels}) for value in values]


def with_conditions(
    values: Sequence[Value], conditions: Mapping[str, Condition | None]
) -> list[Value]:
    """Return the values with these conditions added, but for those that are None."""
    stated = {name: each for name, each in conditions.items() if each is not None}
    return [replace(value, conditions={**value.conditions, **stated}) for value in values]


def grouped(values: Iterable[Value], *labels: str) -> list[list[Value]]:
    """Group the values that agree in these labels, in the order in which they first appear."""
    groups: dict[object, list[Value]] = {}
    for value in values:
        groups.setdefault(tuple(map(value.labels.get, labels)), []).append(value)
    return list(groups.values())


def join_runs(runs: Sequence[Sequence[Value]]) -> list[Value]:
    """Return the values of all the runs in a log. With several runs, each gets the label `run`."""
    if len(runs) == 1:
        return list(runs[0])
    return [value for number, run in enumerate(runs, 1) for value in labelled(run, run=number)]
