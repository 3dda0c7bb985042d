"""Finds the highest load that keeps loss and latency within bounds. docs/sizing.md has the method."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Self, SupportsFloat

from pydantic import BeforeValidator, Field, model_validator

from experiments.reading import Judged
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
#: The metrics that begin so are taken over from the step at the capacity, as the cost of that load.
_COST_METRICS = ("cpu_load_", "power_", "latency_p")
#: A last step offers this share of the capacity. There a request costs more, as each wakes the server.
_LIGHT_LOAD_SHARE = 0.25


class Search(Model):
    """In place of a factor's levels: find the highest level that stays within the bounds."""

    low: Load
    """The least load to try, such as 100 or 10M."""
    high: Load
    """The most."""
    loss: Annotated[float, BeforeValidator(share), Field(ge=0, le=0.1)] = 0.001
    """The most that may be lost, such as 0.1%."""
    latency_p99: Seconds
    """The bound on the 99th percentile of latency, such as 20ms."""
    resolution: Annotated[float, BeforeValidator(share), Field(ge=0.005, le=0.5)] = 0.04
    """The search ends when a load that passes and one that fails are this close."""
    unit: Line = "op/s"
    """That of the load, for tables and figures."""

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
    """A step failed or was unsupported, so the search cannot go on."""

    def __init__(self, step: Judged) -> None:
        self.step = step


class _Measurer:
    """Runs the steps that MLRsearch asks for, and keeps them."""

    def __init__(self, search: Search, run_step: StepRunner) -> None:
        self._search = search
        self._run_step = run_step
        self._steps: list[tuple[int, Judged]] = []

    def measure(self, intended_duration: float, intended_load: float) -> object:
        """Run a step, and return it in MLRsearch's terms, in which only loss fails a load."""
        from MLRsearch import MeasurementResult

        offered = round(intended_load)
        step = self._next_step(offered)
        self._steps.append((offered, step))
        lost = 0.0
        if _shortfall(self._search, step):
            loss = _metrics(step).get("loss", 0)
            too_lossy = loss > self._search.loss
            lost = min(loss, _MAX_REPORTED_LOSS) if too_lossy else _LOSS_FOR_SLOW_STEP
        count = 10**9
        return MeasurementResult(intended_duration, intended_load, count, math.ceil(lost * count))

    def steps_at(self, bound: SupportsFloat | None) -> list[Judged]:
        """Return the steps at the load of one of MLRsearch's bounds, if it found that bound."""
        if not bound:
            return []
        return [step for offered, step in self._steps if offered == round(float(bound))]

    def measure_light_load(self, capacity: float) -> list[Row]:
        """Return what a light load costs the server, unless that load is below the search's range."""
        offered = round(_LIGHT_LOAD_SHARE * capacity)
        if offered < self._search.low:
            return []
        step = self._next_step(offered)
        cores = _metrics(step).get("cpu_load_server")
        if not cores or _shortfall(self._search, step):
            return []
        return [
            Row("light_load", offered, self._search.unit),
            Row("cpu_load_server_light", cores, "ratio"),
        ]

    def _next_step(self, offered: int) -> Judged:
        step = self._run_step(len(self._steps) + 1, offered)
        if step.status in ("failed", "unsupported"):
            raise _Aborted(step)
        return step


def run(search: Search, run_step: StepRunner, step_s: float) -> Conclusion:
    """Search in steps that each measure for `step_s`. The same results lead to the same steps."""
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
    measurer = _Measurer(search, run_step)
    try:
        found = MultipleLossRatioSearch(config).search(measurer, debug=lambda _: None)[goal]
        highest_passing = float(found.relevant_lower_bound or 0)
        light_rows = measurer.measure_light_load(highest_passing)
    except _Aborted as aborted:
        return Conclusion(aborted.step.status, aborted.step.reason)

    at_capacity = measurer.steps_at(found.relevant_lower_bound)
    above = measurer.steps_at(found.relevant_upper_bound)
    failing = [step for step in above if _shortfall(search, step)]
    if not at_capacity:
        why = f"even at {search.low:,.0f} {search.unit}, {_shortfall(search, failing[-1])}"
        return Conclusion("invalid", f"no load was found within the bounds: {why}")
    passing = next(step for step in reversed(at_capacity) if not _shortfall(search, step))
    at_least = _at_least_caveat(search, failing)
    capacity = Row("capacity", round(highest_passing), search.unit)
    if caveat := at_least or _short_steps_caveat(search, step_s):
        capacity = caveat.marked(capacity)
    rows = (
        capacity,
        Row("capacity_at_least", 1.0 if at_least else 0.0, "ratio"),
        Row("loss_bound", search.loss, "ratio"),
        Row("latency_bound", search.latency_p99, "s"),
        *(replace(row, levels={}) for row in passing.rows if row.metric.startswith(_COST_METRICS)),
        *light_rows,
    )
    return Conclusion("ok", rows=rows, labels=passing.labels)


def _shortfall(search: Search, step: Judged) -> str:
    """Return why a step is no proof that the device carries its load, or nothing if it is."""
    metrics = _metrics(step)
    if step.limit:
        return f"{step.limit} gave out first"
    if step.status != "ok":
        return step.reason
    if metrics.get("loss", 0) > search.loss:
        return f"{metrics['loss']:.2%} was lost"
    if lacking := {"loss", "latency_p99"} - metrics.keys():
        return f"a search needs the metric {' and '.join(sorted(lacking))}"
    if metrics["latency_p99"] > search.latency_p99:
        return f"the 99th percentile of latency was {metrics['latency_p99'] * 1e3:.3g} ms"
    return ""


def _at_least_caveat(search: Search, failing: list[Judged]) -> Caveat | None:
    """Return a caveat unless the `failing` steps, just above the capacity, show the device's limit."""
    if not failing:
        why = "the search went no higher; raise `high`"
    elif inconclusive := [step for step in failing if step.limit or step.status != "ok"]:
        why = f"above it, {_shortfall(search, inconclusive[-1])}"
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


def _metrics(step: Judged) -> dict[str, float]:
    return {row.metric: row.value for row in step.rows}
