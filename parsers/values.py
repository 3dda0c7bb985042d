"""What every parser returns, and how it refuses."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Value:
    """One number in base units, and the line of the log that it came from."""

    metric: str
    value: float
    unit: str
    line: int
    labels: Mapping[str, str | int] = field(default_factory=dict)


class ParseError(ValueError):
    """The log holds no trustworthy result."""

    def __init__(self, cause: str, line: int | None = None, file: str | None = None) -> None:
        place = ", ".join(filter(None, [file, f"line {line}" if line else None]))
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause = cause
        self.line = line
        self.file = file
