"""What a run folder holds: trial records, launches and the manifest."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

#: The version of the run folder and of the inventory that this release writes.
FORMAT = 1
#: Sides within this factor of each other count as equivalent, unless a run sets another `margin`.
DEFAULT_MARGIN = 1.25

#: The value of a factor or a parameter.
Level = str | int | float | None
#: What is known of one host, such as its `cpu` and its programs' `versions`.
Facts = Mapping[str, Any]
Status = Literal["ok", "invalid", "failed", "unsupported"]
STATUSES: tuple[Status, ...] = ("ok", "invalid", "failed", "unsupported")


def canonical(content: object) -> str:
    """Return JSON content as a text that is the same for equal content."""
    return json.dumps(content, sort_keys=True, separators=(",", ":"))


def digest(content: object, length: int = 12) -> str:
    """Return a short hash of JSON content, which is the same on every machine."""
    return hashlib.sha256(canonical(content).encode()).hexdigest()[:length]


def format_levels(levels: Mapping[str, Level]) -> str:
    """Return the levels that are set, in the form `size=16 workers=2`."""
    return " ".join(f"{name}={level}" for name, level in levels.items() if level is not None)


@dataclass(frozen=True)
class Step:
    """One command on one host. Times are the controller's, in seconds since the epoch."""

    host: str
    command: str
    stdout: str
    stderr: str = ""
    exit_status: int = 0
    started: float = 0.0
    ended: float = 0.0


@dataclass(frozen=True)
class Row:
    """One number. `levels` adds to or overrides the record's factors for this row alone."""

    metric: str
    value: float
    unit: str
    levels: Mapping[str, Level] = field(default_factory=dict)
    #: A doubt about the value, and the name under which doubts of its kind are grouped.
    warning: str = ""
    check: str = ""
    #: The grade of the proof that an accelerator did this work.
    proof: str = ""


@dataclass(frozen=True)
class Source:
    """Where an imported trial stands in someone else's logs, and what was read there."""

    file: str
    line: int
    rows: tuple[Row, ...]


class RecordName(NamedTuple):
    """The parts of a record's file name. Of two attempts at a trial, the later sorts last."""

    point: str
    launch: int
    repetition: int
    attempt: int

    def __str__(self) -> str:
        return f"{self.point}-l{self.launch:03}-r{self.repetition:03}-a{self.attempt}"

    @classmethod
    def parse(cls, name: str) -> "RecordName | None":
        """Return the parts of a file name without its ending, or None if it is no record's."""
        try:
            point, launch, repetition, attempt = name.split("-")
            return cls(point, int(launch[1:]), int(repetition[1:]), int(attempt[1:]))
        except ValueError:
            return None


@dataclass(frozen=True)
class Record:
    """One attempt at one repetition of one point."""

    experiment: str
    placement: str
    device: str
    factors: Mapping[str, Level]
    repetition: int
    #: Settings that are no column of the table, such as `duration_s`.
    parameters: Mapping[str, Level] = field(default_factory=dict)
    #: `ok` says only that the trial ran to its end; `read.py` may still find it invalid.
    outcome: Status = "ok"
    reason: str = ""
    steps: Mapping[str, Step] = field(default_factory=dict)
    evidence: Mapping[str, Any] = field(default_factory=dict)
    #: For each host that took part, by inventory name, the digest of its facts.
    facts: Mapping[str, str] = field(default_factory=dict)
    #: A digest of all that must be equal for two records of a point to be pooled.
    conditions: str = ""
    #: `redo` starts a new series, which replaces a point's last once it is whole.
    series: int = 1
    launch: int = 1
    attempt: int = 1
    started: float = 0.0
    ended: float = 0.0
    #: How long the tools were asked to measure.
    measuring_s: float = 0.0
    source: Source | None = None
    #: How many repetitions its point was to get at least.
    planned: int = 0

    @property
    def point(self) -> str:
        """The key that all records of its point on its device share."""
        return point_key(self.placement, self.device, self.factors)

    @property
    def name(self) -> RecordName:
        """The name of its file within its experiment's folder."""
        return RecordName(self.point, self.launch, self.repetition, self.attempt)

    @property
    def label(self) -> str:
        """The levels that its `name` was made from, as text."""
        return format_levels(self.factors)

    @property
    def trial(self) -> str:
        """The record's id in the tables. It is stored as `raw/<trial>.json`."""
        return f"{self.experiment}/{self.name}"


def point_key(placement: str, device: str, factors: Mapping[str, Level]) -> str:
    """Return the digest that names a point on a device. A factor with no level has no part in it."""
    levels = {name: level for name, level in factors.items() if level is not None}
    return digest([placement, device, levels])


@dataclass(frozen=True)
class TrialCount:
    """The count of trials with which a launch began. It is stored under `trials` in its `config`."""

    done: int
    planned: int
    #: Whether some of its points are searches, whose steps are records but no planned trials.
    searching: bool = False
    #: False if `planned` is an estimate.
    exact: bool = True
    #: The first launch whose records add to `done`, if that is not this one.
    since_launch: int | None = None


@dataclass(frozen=True)
class Launch:
    """One start of one experiment's trial loop, written before its first trial."""

    experiment: str
    number: int
    series: int
    redo: bool
    #: A digest of the inventory and the sweep, to tell without a host whether work is left.
    plan: str
    #: The run's settings, such as `effort` and `seed`, with the `inventory` and the `sweep`.
    config: Mapping[str, Any]
    toolkit: Mapping[str, str]
    started: float

    @property
    def only(self) -> Mapping[str, Sequence[str]]:
        """The levels that the launch was limited to, by factor. It is empty for the whole sweep."""
        return dict(self.config.get("only", {}))

    @property
    def redo_id(self) -> str | None:
        """The id that all launches of one `redo` share, however often it was resumed."""
        return self.config.get("redo")


@dataclass(frozen=True)
class Finish:
    """The end of a launch, written when it has been through all of its trials."""

    experiment: str
    number: int
    ended: float
    #: Trials that the next launch tries again: failed ones, and those that a host was not ready for.
    left: int
    #: How many records the experiment had by then, to notice one that has been taken away.
    records: int = 0
    #: Points at which adaptive effort stopped short of the precision, each with the reason.
    capped: Mapping[str, str] = field(default_factory=dict)
    #: How many of `left` failed. The others lack something, such as a program.
    failed: int = 0


@dataclass(frozen=True)
class Device:
    """A host as analysis sees it."""

    role: Literal["client", "server", "nic"]
    profile: str = "generic"
    emulated: bool = False
    #: It has records here, but is no longer in the inventory.
    retired: bool = False
    #: The facts that say which device it is, as they were last seen.
    identity: Mapping[str, Any] = field(default_factory=dict)
    #: The product, as a profile of the user's own names it.
    title: str = ""


@dataclass(frozen=True)
class Manifest:
    """What the run is. Unlike a record, it is rewritten when the inventory grows."""

    testbed: str
    devices: Mapping[str, Device]
    #: The whole testbed is one machine, or one of its devices only stands in for a card.
    emulated: bool = False
    #: For an imported run, the study that the logs come from: `study`, `citation`, `source`.
    imported: Mapping[str, str] | None = None
    config: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    toolkit: Mapping[str, str] = field(default_factory=dict)
    format: int = FORMAT
