"""What a run folder holds: trial records, launches and the manifest."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

#: The version of the run folder and of the inventory that this release writes.
FORMAT = 1

Level = str | int | float | None
Status = Literal["ok", "invalid", "failed", "unsupported"]
STATUSES: tuple[Status, ...] = ("ok", "invalid", "failed", "unsupported")


def canonical(content: object) -> str:
    return json.dumps(content, sort_keys=True, separators=(",", ":"))


def digest(content: object, length: int = 12) -> str:
    """A short name for any JSON value that is the same on every machine."""
    return hashlib.sha256(canonical(content).encode()).hexdigest()[:length]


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
    #: The grade of the proof that an accelerator did this work; see experiments/tools/grades.py.
    proof: str = ""


@dataclass(frozen=True)
class Source:
    """Where an imported trial stands in someone else's logs, and what was read there."""

    file: str
    line: int
    rows: tuple[Row, ...]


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
        return point_key(self.placement, self.device, self.factors)

    @property
    def trial(self) -> str:
        """The record's name: it is stored as `raw/<trial>.json`."""
        return (
            f"{self.experiment}/{self.point}"
            f"-l{self.launch:03}-r{self.repetition:03}-a{self.attempt}"
        )


def point_key(placement: str, device: str, factors: Mapping[str, Level]) -> str:
    # Empty levels are left out so that a later release can add a factor.
    levels = {name: level for name, level in factors.items() if level is not None}
    return digest([placement, device, levels])


@dataclass(frozen=True)
class Launch:
    """One start of one experiment's trial loop, written before its first trial."""

    experiment: str
    number: int
    series: int
    redo: bool
    #: A digest of the inventory and the sweep, to tell without a host whether work is left.
    plan: str
    #: `effort`, `seed`, `precision`, `budget_s`, `inventory` and `sweep`, all resolved.
    config: Mapping[str, Any]
    toolkit: Mapping[str, str]
    started: float


@dataclass(frozen=True)
class Finish:
    """Written when a launch has been through all of its trials."""

    experiment: str
    number: int
    ended: float
    #: Trials that the next launch tries again: failed ones, and those that a host was not ready for.
    left: int
    #: How many records the experiment had by then, to notice one that has been taken away.
    records: int = 0
    #: Points at which adaptive effort stopped short of the precision, each with the reason.
    capped: Mapping[str, str] = field(default_factory=dict)
    #: Those of `left` that failed. The others lack something, such as a program.
    failed: int = 0


@dataclass(frozen=True)
class Device:
    """A host as analysis sees it."""

    role: Literal["client", "server", "nic"]
    profile: str = "generic"
    emulated: bool = False
    #: It has records here, but is no longer in the inventory.
    retired: bool = False
    #: What it was when last seen; see `standing.identity`.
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
