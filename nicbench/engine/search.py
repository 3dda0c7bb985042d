"""The highest load that keeps loss and latency within bounds. docs/sizing.md gives the method."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from experiments.reading import Doubt, Judged
from hosts.config.fields import Line, Seconds
from hosts.config.yamlfile import Model
from store.loads import load, share
from store.records import Row, Status

Load = Annotated[float, BeforeValidator(load), Field(ge=1)]
#: A step that is only too slow loses nothing. The search is told this, so that it steps down.
_AS_IF_LOST = 0.2
#: The next load is what got through. Far above its capacity a server answers next to nothing in time,
#: so the search is told of no greater loss than this, or it would climb back from the bottom.
_MOST_LOST = 0.9
#: What the step at the knee shows of the cost of that load.
_COSTS = ("cpu_load_", "power_", "latency_p")
#: A last step offers this share of the capacity. There a request costs more, as each wakes the server.
_LIGHT = 0.25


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
    def _has_room(self) -> Self:
        if self.high * (1 - self.resolution) ** 2 <= self.low:
            raise ValueError("`high` must lie well above `low`")
        return self

    @property
    def steps(self) -> int:
        """About how many trials it takes."""
        return round(math.log2(math.log(self.high / self.low) / self.resolution)) + 7


@dataclass(frozen=True)
class Conclusion:
    status: Status
    reason: str = ""
    rows: tuple[Row, ...] = ()
    #: The step at the knee.
    knee: Judged | None = None


class _Ended(Exception):
    def __init__(self, step: Judged) -> None:
        self.step = step


class _Measurer:
    def __init__(self, search: Search, step: Callable[[int, int], Judged]) -> None:
        self._search, self._step = search, step
        self.steps: list[tuple[int, Judged]] = []

    def measure(self, intended_duration: float, intended_load: float) -> object:
        from MLRsearch import MeasurementResult

        offered = round(intended_load)
        result = self._step(len(self.steps) + 1, offered)
        if result.status in ("failed", "unsupported"):
            raise _Ended(result)
        self.steps.append((offered, result))
        lost = 0.0
        if self.misses(result):
            loss = _values(result).get("loss", 0)
            lost = min(loss, _MOST_LOST) if loss > self._search.loss else _AS_IF_LOST
        whole = 10**9
        return MeasurementResult(intended_duration, intended_load, whole, math.ceil(lost * whole))

    def lightly(self, capacity: float) -> Iterator[Row]:
        """What a light load costs the server, unless that load is below the search's range."""
        if (offered := round(_LIGHT * capacity)) >= self._search.low:
            self.measure(1, offered)
            _, step = self.steps.pop()
            if not self.misses(step) and (cores := _values(step).get("cpu_load_server")):
                yield Row("light_load", offered, self._search.unit)
                yield Row("cpu_load_server_light", cores, "ratio")

    def misses(self, step: Judged) -> str:
        """Why the step is no proof that the device carries its load."""
        values = _values(step)
        if step.limit or step.status != "ok":
            return f"{step.limit} gave out first" if step.limit else step.reason
        if values.get("loss", 0) > self._search.loss:
            return f"{values['loss']:.2%} was lost"
        if lacking := {"loss", "latency_p99"} - values.keys():
            return f"a search needs the metric {' and '.join(sorted(lacking))}"
        if values["latency_p99"] > self._search.latency_p99:
            return f"the 99th percentile of latency was {values['latency_p99'] * 1e3:.3g} ms"
        return ""


def run(search: Search, step: Callable[[int, int], Judged], step_s: float) -> Conclusion:
    """`step(number, load)` gives a trial's result. The same results lead to the same steps."""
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
    measurer = _Measurer(search, step)
    try:
        found = MultipleLossRatioSearch(config).search(measurer, debug=lambda _: None)[goal]
        light = list(measurer.lightly(float(found.relevant_lower_bound or 0)))
    except _Ended as ended:
        return Conclusion(ended.step.status, ended.step.reason)
    lower, upper = (
        [each for offered, each in measurer.steps if bound and offered == round(float(bound))]
        for bound in (found.relevant_lower_bound, found.relevant_upper_bound)
    )
    failing = [each for each in upper if measurer.misses(each)]
    if not lower:
        why = f"even at {search.low:,.0f} {search.unit}, {measurer.misses(failing[-1])}"
        return Conclusion("invalid", f"no load was found within the bounds: {why}")
    knee = next(each for each in reversed(lower) if not measurer.misses(each))
    limit = ""
    if not failing:
        limit = "the search went no higher; raise `high`"
    elif others := [each for each in failing if each.limit or each.status != "ok"]:
        limit = f"above it, {measurer.misses(others[-1])}"
    capacity = Row("capacity", round(float(found.relevant_lower_bound)), search.unit)
    if limit:
        capacity = Doubt("at-least", f"The capacity is at least this: {limit}.").marked(capacity)
    elif (excess := search.latency_p99 / step_s) > search.resolution:
        words = (
            f"In steps of {step_s:g} s, a queue that only grows stays within the bound on latency "
            f"up to {excess:.0%} above the true capacity. Raise duration_s."
        )
        capacity = Doubt("short-steps", words).marked(capacity)
    rows = (
        capacity,
        Row("capacity_at_least", float(bool(limit)), "ratio"),
        Row("loss_bound", search.loss, "ratio"),
        Row("latency_bound", search.latency_p99, "s"),
        *(replace(row, levels={}) for row in knee.rows if row.metric.startswith(_COSTS)),
        *light,
    )
    return Conclusion("ok", rows=rows, knee=knee)


def _values(step: Judged) -> dict[str, float]:
    return {row.metric: row.value for row in step.rows}
