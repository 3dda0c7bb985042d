"""What every parser returns, and how it refuses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal

# Some locales print a decimal comma. None of the tools groups thousands.
NUMBER = r"[0-9]{1,20}(?:[.,][0-9]{1,20})?"
COUNT = r"[0-9]{1,20}"


@dataclass(frozen=True)
class Value:
    """One number in base units, and the line of the log that it came from."""

    metric: str
    value: float
    unit: str
    line: int
    labels: Mapping[str, str | int] = field(default_factory=dict)
    #: Why the rest of the log speaks against it. `cautions.attach` gives all the warnings.
    warning: str = ""

    def doubted(self, why: str) -> "Value":
        return replace(self, warning=f"{self.warning}; {why}" if self.warning else why)


class ParseError(ValueError):
    """The log holds no trustworthy result."""

    def __init__(self, cause: str, line: int | None = None, file: str | None = None) -> None:
        place = ", ".join(filter(None, [file, f"line {line}" if line else None]))
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause = cause
        self.line = line
        self.file = file

    def within(self, file: object) -> "ParseError":
        """The same error, naming the file that the text came from."""
        return ParseError(self.cause, self.line, str(file))


def scaled(number: str, factor: int | str = 1) -> float:
    """A printed number times its unit's factor, in decimal, so that 0.093 ms is 9.3e-05 s."""
    return float(Decimal(number.replace(",", ".")) * Decimal(factor))


def labelled(values: Sequence[Value], **labels: str | int) -> list[Value]:
    return [replace(value, labels={**value.labels, **labels}) for value in values]


def join_runs(runs: Sequence[Sequence[Value]]) -> list[Value]:
    """Every run's values; where a log holds several runs, each value says which is its own."""
    if len(runs) == 1:
        return list(runs[0])
    return [value for number, run in enumerate(runs, 1) for value in labelled(run, run=number)]
