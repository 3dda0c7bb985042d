"""Finds the highest load that keeps loss and latency within bounds. docs/sizing.md has the method."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Self, SupportsFloat

from pydantic import BeforeValidator, Field, model_validator

from experiments.reading import Judged
from experiments.tools import searching
from hosts.config.fields import Line, Seconds
from hosts.config.yamlfile import Model
from store.caveat import Caveat
from store.loads import load, share
from store.records import Row, Status

#: Measures one step, given its number and its load.
StepRunner = Callable[[int, int], Judged]
Load = Annotated[float, BeforeValidator(load), Field(ge=1)]
#: A step that is only too slow loses nothing. The search is told this, so that it steps down.
_LOSS_FOR_SLOW_STEP = 0.2
#: The next load is what got through. Far above its capacity a server answers next to nothing in time,
#: so the search is told of no greater loss than this, or it would climb back from the bottom.
_MAX_REPORTED_LOSS = 0.9
#: The metrics that begin so are taken over from the steps at the capacity, as the cost of that load.
_COST_METRICS = ("cpu_load_", "power_", "latency_p", "handshake_rate")
#: A last step offers this share of the capacity. There a request costs more, as each wakes the server.
_LIGHT_LOAD_SHARE = 0.25
#: Behind a gateway, a load is repeated up to this many times, until the clock resolves its CPU time.
_MAX_REPEATS = 10
#: A tool that seems to have served this many times the load gives its rate in another unit.
_MAX_SERVED_SHARE = 3


class Search(Model):
    """In place of a factor's levels: find the highest level that stays within the bounds."""

    low: Load
    """The least load to try, such as 100 or 10M."""
    high: Load
    """The highest load to try."""
    loss: Annotated[float, BeforeValidator(share), Field(ge=0, le=0.1)] = 0.001
    """The largest share of the load that may be lost, such as 0.1%."""
    latency_p99: Seconds
    """The bound on the 99th percentile of latency, such as 20ms."""
    resolution: Annotated[float, BeforeValidator(share), Field(ge=0.005, le=0.5)] = 0.04
    """The search ends when a load that passes is within this share of a load that fails."""
    unit: Line = "op/s"
    """The unit of the load, for tables and figures."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.high * (1 - self.resolution) ** 2 <= self.low:
            raise ValueError("`high` must lie well above `low`")
        return self

    @property
    def steps(self) -> int:
        """About how many steps the search takes."""
        return round(math.log2(math.log(self.high / self.low) / self.resolution)) + 7


@dataclass(frozen=True)
class Conclusion:
    """How a search ended, and what it found."""

    status: Status
    reason: str = ""
    rows: tuple[Row, ...] = ()
    #: The labels of the step at the capacity.
    labels: Mapping[str, str] = field(default_factory=dict)


class _Aborted(Exception):
    """The search cannot go on."""

    def __init__(self, status: Status, reason: str) -> None:
        self.conclusion = Conclusion(status, reason)


@dataclass(frozen=True)
class _Step:
    """One trial of a search, held against the search's bounds."""

    search: Search
    offered: int
    duration_s: float
    trial: Judged

    @property
    def metrics(self) -> dict[str, float]:
        return {row.metric: row.value for row in self.trial.rows}

    @property
    def served_share(self) -> float | None:
        return searching.served_share(self.trial.rows, self.offered, self.search.unit)

    @property
    def achieved(self) -> float:
        """The load that the device was really given, which is at most the offered one.

        A tool's rate leaves out what was lost, and may count the wait for the last replies.
        """
        waited = 1 + self.metrics.get("latency_p99", 0) / self.duration_s
        answered = 1 - min(self.metrics.get("loss", 0), self.search.loss)
        return self.offered * min(1, (self.served_share or 0) * waited / answered)

    @property
    def shortfall(self) -> str:
        """Why the step is no proof that the device carries its load, or nothing if it is."""
        metrics = self.metrics
        if self.trial.limit:
            return f"{self.trial.limit} gave out first"
        if self.trial.status != "ok":
            return self.trial.reason
        if metrics.get("loss", 0) > self.search.loss:
            return f"{metrics['loss']:.2%} was lost"
        if lacking := {"loss", "latency_p99"} - metrics.keys():
            return f"a search needs the metric {' and '.join(sorted(lacking))}"
        if metrics["latency_p99"] > self.search.latency_p99:
            return f"the 99th percentile of latency was {metrics['latency_p99'] * 1e3:.3g} ms"
        if self.achieved < searching.MIN_SERVED_SHARE * self.offered:
            return f"only {self.served_share:.0%} of the offered load was served"
        return ""

    @property
    def reported_loss(self) -> float:
        """What MLRsearch is told, since in its terms only loss fails a load."""
        if not self.shortfall:
            return 0.0
        loss = self.metrics.get("loss", 0)
        if loss <= self.search.loss and self.served_share is not None:
            unserved = 1 - self.achieved / self.offered
            loss = unserved if unserved > 1 - searching.MIN_SERVED_SHARE else 0
        return min(loss, _MAX_REPORTED_LOSS) if loss > self.search.loss else _LOSS_FOR_SLOW_STEP


class _Measurer:
    """Runs the steps of one search, and keeps them."""

    def __init__(self, search: Search, run_step: StepRunner, step_s: float) -> None:
        self._search = search
        self._run_step = run_step
        self._step_s = step_s
        self._steps: list[_Step] = []

    def measure(self, intended_duration: float, intended_load: float) -> object:
        """Run a step that MLRsearch asks for."""
        from MLRsearch import MeasurementResult

        count = 10**9
        lost = math.ceil(self._next_step(round(intended_load)).reported_loss * count)
        return MeasurementResult(intended_duration, intended_load, count, lost)

    def steps_at(self, load: SupportsFloat | None) -> list[_Step]:
        """Return the steps at a load, such as one of MLRsearch's bounds if it found that."""
        return [step for step in self._steps if load and step.offered == round(float(load))]

    def passing_at(self, load: SupportsFloat | None) -> list[_Step]:
        return [step for step in self.steps_at(load) if not step.shortfall]

    def once(self, load: int) -> list[_Step]:
        """Run a step at a load, and return all passing steps at that load."""
        self._next_step(load)
        return self.passing_at(load)

    def repeat(self, load: int, wanted: Callable[[Sequence[_Step]], bool]) -> list[_Step]:
        """Repeat a load while its passing steps make another `wanted`, and return those steps."""
        for _ in range(_MAX_REPEATS):
            if not wanted(self.passing_at(load)):
                break
            self._next_step(load)
        return self.passing_at(load)

    def _next_step(self, offered: int) -> _Step:
        trial = self._run_step(len(self._steps) + 1, offered)
        if trial.status in ("failed", "unsupported"):
            raise _Aborted(trial.status, trial.reason)
        step = _Step(self._search, offered, self._step_s, trial)
        # As `failed`, the search is tried again once the metric is there.
        if trial.status == "ok" and step.served_share is None:
            raise _Aborted("failed", searching.NEEDS_SERVED_RATE)
        if trial.status == "ok" and (step.served_share or 0) > _MAX_SERVED_SHARE:
            seen = f"{step.served_share:,.0f} times the load of {offered:,} seems to be served"
            raise _Aborted("failed", f"{seen}: {searching.NEEDS_SERVED_RATE}")
        self._steps.append(step)
        return step


def run(
    search: Search, run_step: StepRunner, step_s: float, *, gateway: bool = False
) -> Conclusion:
    """Search in steps that each measure for `step_s`. The same results lead to the same steps.

    With `gateway`, the device is a card that leaves some of the work to the server.
    """
    from MLRsearch import Config, MultipleLossRatioSearch, SearchGoal

    # Time is counted in trials. A final bound needs two of three, so one hiccup decides nothing.
    goal = SearchGoal(
        loss_ratio=search.loss,
        exceed_ratio=0.5,
        duration_sum=3,
        relative_width=search.resolution,
        expansion_coefficient=4,
        fail_fast=False,
    )
    config = Config(goals=[goal], warmup_duration=0, search_duration_max=math.inf)
    # Each must lie on its side of the other whenever it is set.
    config.max_load = math.inf
    config.min_load, config.max_load = search.low, search.high
    measurer = _Measurer(search, run_step, step_s)
    try:
        found = MultipleLossRatioSearch(config).search(measurer, debug=lambda _: None)[goal]
        failing = [step for step in measurer.steps_at(found.relevant_upper_bound) if step.shortfall]
        passing = measurer.passing_at(found.relevant_lower_bound)
        if not passing:
            why = f"even at {search.low:,.0f} {search.unit}, {failing[-1].shortfall}"
            return Conclusion("invalid", f"no load was found within the bounds: {why}")
        passing, light = _measure_costs(measurer, passing, gateway)
    except _Aborted as aborted:
        return aborted.conclusion

    at_least = _at_least_caveat(failing)
    capacity = Row("capacity", _achieved(passing), search.unit)
    if caveat := at_least or _short_steps_caveat(search, step_s):
        capacity = caveat.marked(capacity)
    rows = [
        capacity,
        Row("capacity_at_least", 1.0 if at_least else 0.0, "ratio"),
        Row("capacity_resolution", search.resolution, "ratio"),
        Row("loss_bound", search.loss, "ratio"),
        Row("latency_bound", search.latency_p99, "s"),
        Row("cpu_window", len(passing) * step_s, "s"),
        *_mean_rows(passing, _COST_METRICS),
    ]
    if light_costs := _mean_rows(light, ("cpu_load_server", "power_server")):
        rows += [
            Row("light_load", _achieved(light), search.unit),
            Row("cpu_window_light", len(light) * step_s, "s"),
            *(replace(row, metric=f"{row.metric}_light") for row in light_costs),
        ]
    return Conclusion("ok", rows=tuple(rows), labels=passing[-1].trial.labels)


def _measure_costs(
    measurer: _Measurer, passing: list[_Step], gateway: bool
) -> tuple[list[_Step], list[_Step]]:
    """Return the passing steps that show the costs: at the capacity, and at a light load.

    What a gateway leaves to the server may be a few ticks of its clock, and `size` multiplies that
    by the number of cards. So it is measured for longer, and so is the server's other work, which
    is nearly all that shows at the lowest load.
    """
    search, capacity = passing[0].search, passing[0].offered
    light = round(_LIGHT_LOAD_SHARE * capacity)
    if not gateway:
        if light < search.low:
            return passing, []
        return passing, measurer.once(light)

    idle = measurer.once(round(search.low)) if light >= search.low else []

    def unresolved(steps: Sequence[_Step]) -> bool:
        if "cpu_load_server" not in steps[0].metrics:
            return False
        other_work = idle[0].metrics.get("cpu_load_server", 0) if idle else 0
        busy_s = sum(
            (step.metrics.get("cpu_load_server", 0) - other_work) * step.duration_s
            for step in steps
        )
        return busy_s * search.resolution < searching.CLOCK_TICK_S

    passing = measurer.repeat(capacity, unresolved)
    if idle:
        idle = measurer.repeat(idle[0].offered, lambda steps: len(steps) < len(passing))
    return passing, idle


def _achieved(steps: Sequence[_Step]) -> int:
    return round(statistics.fmean(step.achieved for step in steps))


def _mean_rows(steps: Sequence[_Step], prefixes: tuple[str, ...]) -> list[Row]:
    """Return the mean over the steps of each metric that begins with one of `prefixes`."""
    by_metric: dict[str, list[Row]] = {}
    for row in (row for step in steps for row in step.trial.rows):
        if row.metric.startswith(prefixes):
            by_metric.setdefault(row.metric, []).append(row)
    return [
        replace(rows[-1], value=statistics.fmean(row.value for row in rows), levels={})
        for rows in by_metric.values()
    ]


def _at_least_caveat(failing: list[_Step]) -> Caveat | None:
    """Return a caveat unless the `failing` steps, just above the capacity, show the device's limit."""
    if not failing:
        why = "the search went no higher; raise `high`"
    elif unclear := [step for step in failing if step.trial.limit or step.trial.status != "ok"]:
        why = f"above it, {unclear[-1].shortfall}"
    else:
        return None
    return Caveat("at-least", f"The capacity is at least this: {why}.")


def _short_steps_caveat(search: Search, step_s: float) -> Caveat | None:
    """Return a caveat if a step is too short for an overload to break the bound on latency."""
    excess = search.latency_p99 / step_s
    if excess <= search.resolution:
        return None
    return Caveat(
        "short-steps",
        f"In steps of {step_s:g} s, a queue that only grows stays within the bound on latency "
        f"up to {excess:.0%} above the true capacity.",
        remedy="Raise duration_s.",
    )
