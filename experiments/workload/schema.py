"""The fields of `workloads/<name>.yaml`."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from experiments.workload import formulas, metrics
from experiments.workload.units import in_base_units
from hosts.config.fields import Line, Name, Port, Seconds, Variable, matching
from hosts.config.yamlfile import Model
from parsers import TOOLS
from store.errors import unknown
from store.lists import check_arguments

FORMAT = 1


def _check_pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"this is no regular expression: {error}") from None
    if not pattern:
        raise ValueError("the pattern is empty")
    return str(pattern)


def _check_group(pattern: str) -> str:
    compiled = re.compile(pattern)
    if "value" not in compiled.groupindex and (
        not compiled.groups or compiled.groupindex.get("unit") == 1
    ):
        raise ValueError(r"put the number in brackets, as in '([\d.]+) req/s'")
    return pattern


def _parser_name(name: str) -> str:
    if (usual := name.lower().replace("_", "-")) not in TOOLS:
        raise ValueError(unknown("parser", name, sorted(TOOLS)))
    return usual


def _check_command(given: object) -> object:
    if isinstance(given, str):
        raise ValueError("write it as a list with an item for each argument, such as [gzip, -9]")
    if isinstance(given, list):
        if not given or not given[0]:
            raise ValueError("it must start with a program")
        if any(isinstance(item, dict) for item in given):
            raise ValueError('put an argument in quotes if it has braces or ": ", as in "{size}"')
        check_arguments(given)
    return given


def _check_formula(text: str) -> str:
    formulas.names(text)
    return str(text)


def _number_or_formula(given: object) -> float | str:
    if not isinstance(given, str | int | float):
        raise ValueError("give a number, or a formula of factors such as 0.95 * rate")
    try:
        number = float(given)
    except ValueError:
        return _check_formula(str(given))
    if not math.isfinite(number):
        raise ValueError(f"give a finite number, not {given!r}")
    return number


def _one_line(text: str) -> str:
    return " ".join(text.split())


Identifier = Annotated[
    str, *matching(r"[a-z][a-z0-9_]{0,39}", "use up to 40 small letters, digits and '_'")
]
Pattern = Annotated[str, AfterValidator(_check_pattern)]
Prose = Annotated[str, AfterValidator(_one_line)]
Formula = Annotated[Prose, AfterValidator(_check_formula)]
Bound = Annotated[float | str, BeforeValidator(_number_or_formula)]
Argument = Annotated[str, *matching(r"[^\x00]*", "an argument cannot hold a zero byte")]
Package = Annotated[str, *matching(r"[A-Za-z0-9][\w.+-]*", "this is no package's name")]
Packages = Annotated[
    tuple[Package, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class Command(Model):
    host: Literal["client", "device"] = "device"
    """Where the command runs. `device` means whichever device is being measured: the server or a
    card."""
    command: Annotated[tuple[Argument, ...], BeforeValidator(_check_command)]
    """The program and its arguments. No shell reads them."""
    environment: dict[Variable, Line] = {}
    """Variables for it, beside those of the inventory."""
    root: bool = False
    """Run it as root, where the inventory allows sudo."""


class Ready(Model):
    port: Port | None = None
    """It is ready once something listens on this port."""
    protocol: Literal["tcp", "udp"] = "tcp"
    """The port's protocol."""
    output: Line | None = None
    """It is ready once it has printed this text."""


class Service(Command):
    ready: Ready = Ready()
    """What to wait for before the next command."""


class Timed(Command):
    timeout_s: Seconds | None = None
    """How long the command may take. On a slow host, nicbench allows more time. Default: 10
    minutes, or a little over `{duration_s}` if the command uses that placeholder."""


class MetricEntry(Model):
    pattern: Annotated[Pattern, AfterValidator(_check_group)] | None = None
    """A regular expression whose first group captures the number. If the tool does not always
    print the same unit, capture that too, with `(?P<unit>…)`."""
    path: Line | None = Field(None, alias="json")
    """A path in the JSON that the tool prints, such as `results[0].mean`."""
    parser: Annotated[str, AfterValidator(_parser_name)] | None = None
    """One of the tools that `nicbench parse` reads."""
    formula: Formula | None = None
    """A formula that computes this metric, such as `errors / requests`. It can use factors and
    other metrics. The metrics are in base units."""
    metric: Line | None = None
    """The parser's name for the number. Default: this metric's name."""
    where: dict[Line, Line] = {}
    """If the parser gives several numbers for the metric, such as one for each size, this selects
    one. Give the fields that `nicbench parse` prints beside that number, such as `{size: 1024}`."""
    unit: Annotated[Line, Field(max_length=30)] = ""
    """The unit in which the tool prints the number, such as ms, MB/s or %. nicbench converts it to
    base units for the tables."""
    better: Literal["higher", "lower"] | None = None
    """Which direction is better. With this key, the metric becomes a goal by which devices are
    judged."""
    take: metrics.Take | None = None
    """Which value counts, where the output has several."""
    percentile: Annotated[float, Field(gt=0, le=100)] | None = None
    """The percentile to take from a histogram. A `pattern` must match each bucket with two named
    groups: `value`, and either `count` or `cumulative`. A `json` path must lead to an object that
    maps values to counts."""
    combine: metrics.Combine | None = None
    """How the values from several clients are combined. By default, rates and counts are summed."""
    weight: Identifier | None = None
    """For `combine: mean`: the metric that says how much each client did, such as its requests."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.pattern, self.path, self.parser, self.formula].count(None) != 3:
            raise ValueError("give one of `pattern`, `json`, `parser` and `formula`")
        if not self.parser and (self.metric or self.where):
            raise ValueError("`metric` and `where` go with `parser`")
        if "(?P<unit>" in (self.pattern or "") and not self.unit:
            raise ValueError("give a `unit` too, to say which kind the pattern may find")
        if (self.combine == "mean") != bool(self.weight):
            raise ValueError("`combine: mean` goes with a `weight`, such as the metric of requests")
        return self

    @model_validator(mode="after")
    def _formula_makes_sense(self) -> Self:
        if self.formula and (self.take or self.combine or self.percentile):
            raise ValueError("a `formula` takes no `take`, `combine` or `percentile`")
        size, base = in_base_units(1, self.unit)
        if self.formula and size != 1:
            raise ValueError(
                f"a formula works in base units, so write `unit: {base}` and convert nothing in it"
            )
        return self

    @model_validator(mode="after")
    def _histogram_makes_sense(self) -> Self:
        if not self.percentile:
            return self
        if self.parser or self.take or self.combine:
            raise ValueError("a `percentile` takes no `parser`, `take` or `combine`")
        if self.percentile < 1:
            raise ValueError("a `percentile` is from 1 to 100, so write 99 and not 0.99")
        groups = re.compile(self.pattern or "").groupindex.keys()
        if self.pattern and ("value" not in groups or len(groups & {"count", "cumulative"}) != 1):
            raise ValueError(
                "a histogram's pattern needs the groups (?P<value>…) and (?P<count>…). Call the "
                "second `cumulative` if it includes the buckets before it"
            )
        return self


class RequireEntry(Model):
    pattern: Pattern | None = None
    """The output must match this."""
    absent: Pattern | None = None
    """The output must not match this."""
    metric: Identifier | None = None
    """This metric must lie within `at_least` and `at_most`."""
    at_least: Bound | None = None
    """The lowest value allowed, in the metric's `unit`. Give a number, or a formula of factors such
    as `0.95 * rate`."""
    at_most: Bound | None = None
    """The highest value allowed, written in the same way as `at_least`."""
    reason: Prose = Field("", alias="else")
    """What to say if it does not hold."""

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if [self.pattern, self.absent, self.metric].count(None) != 2:
            raise ValueError("give one of `pattern`, `absent` and `metric`")
        if bool(self.metric) == (self.at_least is None and self.at_most is None):
            raise ValueError("`metric` goes with `at_least` or `at_most`")
        return self


class ProgramEntry(Model):
    apt: Packages = ()
    """What `nicbench provision` installs on Debian and Ubuntu."""
    dnf: Packages = ()
    """What `nicbench provision` installs on Red Hat's systems."""
    version: tuple[Line, ...] = ()
    """The arguments that make it print its version, which is then recorded."""


class WorkloadFile(Model):
    """A nicbench workload."""

    format: Annotated[int, Field(ge=1, le=FORMAT)] = FORMAT
    """The version of this format."""
    title: Annotated[Prose, Field(max_length=120)] = ""
    """What figures, paper and report call it. Default: the file's name."""
    method: Prose = ""
    """What a trial does, for the paper's method section."""
    factors: Annotated[dict[Identifier, Any], Field(max_length=12)] = {}
    """The factors by name, each with its levels or a `search`. Every combination is measured. If a
    factor is called `workers`, `processes`, `threads` or `tunnels`, the level `all` stands for the
    device's number of cores."""
    spread: tuple[Identifier, ...] | None = None
    """The factors whose values are divided among the clients.
    Default: `rate`, `connections` and any factor that has a `search`."""
    settings: tuple[Identifier, ...] = ()
    """The factors that an operator would tune. Each device is compared at its best levels of
    these."""
    baseline: dict[Identifier, Line] = {}
    """The levels at which the workload does no security work, such as with encryption off."""
    repetitions: Annotated[int, Field(ge=1, le=1000)] = 3
    """How often each point is measured. Effort `smoke` measures it once, and `paper` at least ten
    times."""
    duration_s: Seconds = 1
    """The value of the placeholder `{duration_s}`. If the `measure` command does not use the
    placeholder, give roughly how long that command takes."""
    programs: dict[Name, ProgramEntry] = {}
    """The programs that the commands use, by name. Each entry says which packages install the
    program, and how to get its version."""
    files: dict[Name, Any] = {}
    """Files to put in the folder where the commands run. Give each file's text, or `{from: PATH}`
    with a path relative to the workload file."""
    prepare: Annotated[tuple[Timed, ...], Field(max_length=20)] = ()
    """Commands that run first in each trial, and are not measured."""
    serve: Annotated[tuple[Service, ...], Field(max_length=20)] = ()
    """Commands that keep running during the trial. Each must stay in the foreground."""
    measure: Timed
    """The command whose output is read."""
    metrics: Annotated[dict[Identifier, MetricEntry], Field(min_length=1, max_length=50)]
    """The numbers to take from the output, by name."""
    require: tuple[RequireEntry, ...] = ()
    """What must hold, or the trial is invalid."""

    @property
    def commands(self) -> list[tuple[tuple[str | int, ...], Command]]:
        """All commands in the order in which they run, each with its place in the file."""
        return [
            *((("prepare", at), each) for at, each in enumerate(self.prepare)),
            *((("serve", at), each) for at, each in enumerate(self.serve)),
            (("measure",), self.measure),
        ]

    def uses(self, name: str, role: str = "") -> bool:
        """Return whether a command has this placeholder. With `role`, only its commands count."""
        return any(
            f"{{{name}}}" in text
            for _, command in self.commands
            if role in ("", command.host)
            for text in (*command.command, *command.environment.values())
        )

    @property
    def listening(self) -> dict[str, Service]:
        """The services that have a port, by its placeholder: `port`, `port2` and so on."""
        services = [service for service in self.serve if service.ready.port]
        return {
            "port" if number == 1 else f"port{number}": service
            for number, service in enumerate(services, 1)
        }
