"""The pure half of an experiment: how it describes itself, and how a record becomes rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, TypeVar

from parsers import Value
from store.caveat import Caveat
from store.limit import UNKNOWN_LIMIT, Limit
from store.records import Level, Record, Row, Status

CheckT = TypeVar("CheckT")

#: The settings that count workers, each of which can keep one core busy.
WORKERS = ("workers", "processes", "threads", "tunnels")


@dataclass(frozen=True)
class Goal:
    """A metric that advice and adaptive effort attend to."""

    #: What advice calls it, such as `latency` or `throughput`.
    name: str
    metric: str
    #: The goal applies only to points with these levels.
    where: Mapping[str, Level] = field(default_factory=dict)
    #: Left out, it is `lower` for a goal called `latency`, and otherwise `higher`.
    better: Literal["higher", "lower"] | None = None
    #: False if it is measured apart from the trial's load, so that the load's limit has no bearing.
    under_load: bool = True

    @property
    def sign(self) -> int:
        """1 if more of the metric is better, and -1 if less is."""
        return -1 if self.better == "lower" or (not self.better and self.name == "latency") else 1


#: The goal of any point that is searched. `capacity_at_least` is 1 where the device was not the limit.
CAPACITY = Goal("capacity", "capacity")


@dataclass(frozen=True)
class Modes:
    """A factor whose levels are ways to do the same work on one device. Advice compares them."""

    factor: str
    #: The levels that need no hardware, plainest first. Each is held against those before it, and
    #: any other level against the best of them.
    software: tuple[str, ...]
    #: The experiment's title for a run in which only the plainest level has valid trials.
    plain_title: str = ""


@dataclass(frozen=True)
class Mask:
    """The level that hides the CPU's crypto instructions. Nobody would choose to run with it, so
    advice uses it only for a device that has no other."""

    factor: str
    level: str


@dataclass(frozen=True)
class Aside:
    """A factor that the study itself holds at one level. Advice on the others is given apart."""

    factor: str
    usual: Level
    #: What the other levels are called after a goal, such as `with more workers`.
    phrase: str


@dataclass(frozen=True)
class Primitives:
    """Marks an experiment that times algorithms alone, and so gives the ceilings of the others.

    Its factors include `algorithm`, `operation` and `size`.
    """

    #: The points on one core.
    where: Mapping[str, Level]


@dataclass(frozen=True)
class SigningCeiling:
    """Says that `handshake_rate` cannot pass the device's rate of signatures, for each worker."""

    #: Returns the algorithm that a point signs with.
    key: Callable[[Mapping[str, Level]], Level]
    #: The metric that stands in where no log has counted the full handshakes, and each request
    #: seems to be one.
    uncounted: str = ""
    #: The points at which sessions are meant to be resumed.
    resumed: Mapping[str, Level] | None = None


@dataclass(frozen=True)
class CipherCeiling:
    """Says that `throughput` in software cannot pass that of the cipher alone, for each worker."""

    #: Returns the ciphers that a point may have used. The first must have been timed.
    ciphers: Callable[[Mapping[str, Level]], Sequence[Level]]
    #: The most bytes that the program encrypts at once.
    message_b: int


@dataclass(frozen=True)
class CoreCount:
    """Marks an experiment along the number of cores, which shows how many host cores a card equals."""

    #: The points that have any of these levels are left out.
    but: Mapping[str, Level] = field(default_factory=dict)


@dataclass(frozen=True)
class Description:
    """What the tables, the advice and the paper need to know of an experiment.

    `factors`, `phrases`, `settings` and `earlier` can be written out, or derived from one
    declaration of each factor with `tools/factors.py`.
    """

    title: str
    #: What a trial does, for the paper's method section. Its numbers come from the sweep.
    method: str
    #: The table's factor columns, each with the type of its levels.
    factors: Mapping[str, type[str] | type[int] | type[float]]
    goals: tuple[Goal, ...]
    #: Columns that say how a trial turned out to run. Rows that differ in one are never pooled.
    labels: tuple[str, ...] = ()
    #: Rates of a fixed amount of work. Their mean is total work over total time: the harmonic mean.
    harmonic: tuple[str, ...] = ()
    #: The numeric factor along which the advice may flip.
    axis: str | None = None
    modes: Modes | None = None
    mask: Mask | None = None
    aside: Aside | None = None
    #: How advice words a level: by `factor=level`, or by `factor` with `{}` for the level.
    phrases: Mapping[str, str] = field(default_factory=dict)
    #: `main` runs with `all`, `companion` with `companions`, `extra` only by its own name.
    group: Literal["main", "companion", "extra"] = "main"
    #: Experiments are run and shown in this order.
    position: int = 100
    #: The factors that an operator would tune. The others say what the workload is.
    settings: tuple[str, ...] = ()
    #: The levels at which it does no security work, and shows only what the path costs.
    baseline: Mapping[str, Level] = field(default_factory=dict)
    #: How its results are held against other results.
    cross_checks: tuple[Primitives | SigningCeiling | CipherCeiling | CoreCount, ...] = ()
    #: For each factor or parameter added since a release, the level that older records ran with.
    #: Where they have a parameter of that name, its value is taken.
    earlier: Mapping[str, Level] = field(default_factory=dict)
    #: By label, the metrics that are another quantity under each of its values, and so are never
    #: compared across them.
    apart: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: The labels that follow from the accelerator, such as its driver. Sides that differ in any other
    #: label were set up differently, and get no verdict.
    accelerator_labels: tuple[str, ...] = ()
    #: The levels at which the device works on one core; `{}` for every point. At other levels it may
    #: use all of them. A setting called `workers`, `processes` or `threads` says so by itself.
    one_core: Mapping[str, Level] | None = None
    #: The factors that only some points have, each with the levels by which such a point is known.
    #: At other points they have no level, in older records too.
    only_at: Mapping[str, Mapping[str, Level]] = field(default_factory=dict)
    #: The factor that says how a card and the server share the work. The work is the same at each
    #: of its levels.
    sharing: str | None = None
    #: Further sentences of `method`, each under a condition such as `tunnels > 1`. The paper has one
    #: only if that query (pandas' `DataFrame.query`) finds a valid result in the summary table.
    method_where: Mapping[str, str] = field(default_factory=dict)

    @property
    def limit_columns(self) -> dict[str, str]:
        """The column of each field of a `Limit`. A factor or a label of that name keeps its own."""
        taken = {*self.factors, *self.labels}
        return {name: f"nicbench_{name}" if name in taken else name for name in Limit._fields}

    def declared(self, kind: type[CheckT]) -> CheckT | None:
        """Return the experiment's cross-check of this kind, if it has one."""
        return next((each for each in self.cross_checks if isinstance(each, kind)), None)


@dataclass(frozen=True)
class Gap:
    """A metric that a trial cannot give, though its other metrics stand."""

    metric: str
    unit: str
    status: Literal["unsupported", "invalid"]
    reason: str


#: The name under which the manual shows a `Caveat` to the author of a `read.py`.
Doubt = Caveat


@dataclass(frozen=True)
class Reading:
    """What a reader makes of one record."""

    rows: tuple[Row, ...] = ()
    #: The checks that failed. Any one of them makes the trial invalid.
    problems: tuple[str, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    gaps: tuple[Gap, ...] = ()
    warnings: tuple[Caveat, ...] = ()
    #: What gave out before the device did, such as `the load generator`. A search needs to know.
    limit: str = ""

    @property
    def marked_rows(self) -> tuple[Row, ...]:
        """The rows, each with the caveats that touch it in `warning`, and the first one's id."""
        rows = self.rows
        for caveat in self.warnings:
            rows = tuple(map(caveat.marked, rows))
        return rows

    def with_problems(self, *problems: str) -> "Reading":
        """Return the reading with these failed checks added to its own."""
        return replace(self, problems=self.problems + problems)


class Reader(Protocol):
    """What every `experiments/<name>/read.py` provides."""

    DESCRIPTION: Description

    def read(self, record: Record) -> Reading: ...


@dataclass(frozen=True)
class Judged:
    """A record's final status, with the reason for it and all of its rows."""

    status: Status
    reason: str
    rows: tuple[Row, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    gaps: tuple[Gap, ...] = ()
    #: What gave out before the device did, if the reader or the hosts' counters show that.
    limit: str = ""
    #: What limited its rate, by the hosts' counters.
    bottleneck: Limit = UNKNOWN_LIMIT


def read_search(record: Record) -> Reading:
    """Return the result of a search from its last record. Its steps are records of their own."""
    return Reading(tuple(Row(**row) for row in record.evidence["search"]["rows"]))


def metrics(parse: Callable[[str], Iterable[Value]], text: str) -> dict[str, float]:
    """Return the values of a tool that reports each metric once, by name."""
    return {value.metric: value.value for value in parse(text)}


def device_cpu(record: Record) -> Mapping[str, float] | None:
    """Return the device's `busy_s` and `window_s` during the load, if they were sampled."""
    samples: Mapping[str, Mapping[str, float]] = record.evidence.get("cpu", {})
    return samples.get("server" if record.placement == "host" else "nic")


def failed(*checks: tuple[object, str]) -> tuple[str, ...]:
    """Return the messages of the checks that fail. Each is `(what must be true, the message)`."""
    return tuple(message for holds, message in checks if not holds)
