"""The one way in which a parser, a reader or a cross-check casts doubt on a number."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Literal

from store.records import Level, Row

#: Stands between the ids in the `check` of a row that has several caveats.
SEPARATOR = "; "


@dataclass(frozen=True)
class Place:
    """Where in a run a caveat arose. The last three fields are empty if it is about a whole device."""

    experiment: str = ""
    device: str = ""
    placement: str = ""
    levels: tuple[tuple[str, Level], ...] = ()
    metric: str = ""


@dataclass(frozen=True)
class Caveat:
    """One doubt about some numbers. It withholds every verdict that it could reverse.

    A parser or a reader gives the first four fields. The analysis, which knows the whole run, gives
    the others.
    """

    #: The id under which caveats of this kind are grouped, such as `littles-law`.
    check: str
    #: What is in doubt and why, in whole sentences.
    message: str
    #: The metrics of a trial that it touches. If empty, it touches all of them.
    metrics: tuple[str, ...] = ()
    #: What the user can do about it, in whole sentences.
    remedy: str = ""

    kind: Literal["reading", "cross-check", "stability"] = "reading"
    place: Place = Place()
    #: The `Result`s that it touches, and the trials that show it.
    results: tuple[Hashable, ...] = ()
    trials: tuple[str, ...] = field(default=(), compare=False)
    #: If it is about a difference between two sides, the results on the other side.
    against: tuple[Hashable, ...] = ()
    #: Whether a comparison of a result that it touches must go without a verdict.
    voids: bool = False
    #: 1 if the results may look better than the device is, -1 if worse, and 0 if either.
    bias: int = 0
    #: The largest factor by which the results may be off.
    max_factor: float = math.inf

    @property
    def text(self) -> str:
        """The message, followed by the remedy."""
        return f"{self.message} {self.remedy}".strip()

    def marked(self, row: Row) -> Row:
        """Return the row with this caveat in its `check` and `warning`, if it touches the row."""
        if self.metrics and row.metric not in self.metrics:
            return row
        checks = dict.fromkeys(filter(None, [*row.check.split(SEPARATOR), self.check]))
        warning = f"{row.warning} {self.text}".strip()
        return replace(row, check=SEPARATOR.join(checks), warning=warning)
