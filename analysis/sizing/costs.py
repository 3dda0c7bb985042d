"""What a load costs the host, in busy cores or watts, and what a card leaves of that cost.

A reading of the host holds its other work, or its idle power, which is in proportion to no load.
That is taken off before anything is scaled. The limits of the intervals add up, and so err on the
wide side. docs/sizing.md gives the rule.
"""

import math
from dataclasses import astuple, dataclass

from analysis.results import Result
from analysis.statistics import intervals
from analysis.statistics.intervals import Estimate, Sample
from experiments.tools.searching import CLOCK_TICK_S
from store.placements import IN_FRONT

CORES, WATTS = "cpu_load_server", "power_server"
ZERO = Estimate(0.0, 0.0, 0.0)
#: Up to this share of a gateway's capacity, a load costs the host so little that it shows the rest.
_NEARLY_IDLE = 0.1
#: The shortest step of a shipped search. It is assumed where a search did not record its length.
_SHORTEST_WINDOW_S = 1.0


@dataclass(frozen=True)
class Curve:
    """A cost at rising loads, from zero. Beyond the last, it is in proportion to the load."""

    loads: tuple[float, ...]
    costs: tuple[Estimate, ...]

    def at(self, load: float) -> Estimate:
        if load >= self.loads[-1]:
            return scaled(self.costs[-1], load / self.loads[-1])
        above = next(index for index, known in enumerate(self.loads) if known > load)
        share = (load - self.loads[above - 1]) / (self.loads[above] - self.loads[above - 1])
        return added(scaled(self.costs[above - 1], 1 - share), scaled(self.costs[above], share))

    def times(self, factor: float) -> "Curve":
        return Curve(self.loads, tuple(scaled(cost, factor) for cost in self.costs))

    def plus(self, other: "Curve") -> "Curve":
        loads = tuple(sorted({*self.loads, *other.loads}))
        return Curve(loads, tuple(added(self.at(load), other.at(load)) for load in loads))


@dataclass(frozen=True)
class Offloading:
    """One cost to the host: if it does the work itself, and how much of that a card saves."""

    on_host: Curve | None = None
    saved: Curve | None = None
    #: Whether the host's idle reading was inferred from its loads, as none was measured.
    idle_inferred: bool = False

    @property
    def unresolved(self) -> bool:
        """Whether a reading was too small to tell from none, so that only limits are known."""
        return any(not each.costs[-1].is_known for each in (self.on_host, self.saved) if each)


def added(*parts: Estimate) -> Estimate:
    return Estimate(*map(sum, zip(*map(astuple, parts), strict=True)))


def scaled(estimate: Estimate, factor: float) -> Estimate:
    if factor < 0:
        return Estimate(factor * estimate.value, factor * estimate.high, factor * estimate.low)
    return estimate.map(lambda end: factor * end)


def offloading(metric: str, host: Result, card: Result, alone: Result | None) -> Offloading:
    """Return the cost in `metric`, given the capacities of the host and of a card.

    If the card is a gateway, `alone` is its capacity when it serves by itself, where that is known.
    """
    if metric not in host.same_point:
        return Offloading()
    idle, inferred = _idle(metric, host, card, alone)
    if idle is None:
        return Offloading()
    on_host = _host_curve(metric, host, idle)
    if metric not in card.same_point:
        return Offloading(on_host, None, inferred)
    left = _per_unit(metric, card, idle) if _leaves_work(card) else ZERO
    saved = [
        added(cost, scaled(left, -load)) if load else cost
        for load, cost in zip(on_host.loads, on_host.costs, strict=True)
    ]
    if inferred and metric == WATTS:
        # The first requests wake a CPU, so the true idle power may be any amount less.
        saved = [Estimate(each.value, min(each.low, 0), each.high) for each in saved]
    return Offloading(on_host, Curve(on_host.loads, tuple(saved)), inferred)


def per_trial(load: Result, reading: Result, idle: float = 0.0) -> Sample:
    """Return each trial's reading above `idle`, divided by that trial's load."""
    loads = dict(zip(load.trials, load.values, strict=True))
    readings = zip(reading.trials, reading.values, strict=True)
    return Sample.of([(value - idle) / loads[trial] for trial, value in readings])


def _leaves_work(card: Result) -> bool:
    """Return whether the host has a part in the card's load: as planned, or as its CPU shows."""
    if card.placement in IN_FRONT:
        return True
    if not _has_light_load(CORES, card):
        return False
    full, light = (card.same_point[name].sample for name in (CORES, f"{CORES}_light"))
    ticks = _resolution(CORES, card, "") + _resolution(CORES, card, "_light")
    return intervals.difference(full, light).low > ticks


def _idle(
    metric: str, host: Result, card: Result, alone: Result | None
) -> tuple[Estimate | None, bool]:
    """Return the host's reading without the workload, and whether it had to be inferred."""
    if _leaves_work(card):
        own, alone = _at_no_load(metric, card), alone if alone and not _leaves_work(alone) else None
        if own and card.mean_of("light_load") <= _NEARLY_IDLE * card.mean:
            return own, False
    else:
        own, alone = None, card
    if alone and metric in alone.same_point:
        return alone.same_point[metric].interval(), False
    inferred = own or _at_no_load(metric, host)
    # The host has at most as much other work as it had in all behind the gateway.
    most = card.mean_of(metric, math.inf)
    if inferred is None:
        bounded = Estimate(0.0, 0.0, most if math.isfinite(most) else 0.0)
        return bounded if metric == CORES else None, True
    value = min(inferred.value, most)
    # What seems to be other work may all be the workload's own cost of waking up.
    low = 0.0 if metric == CORES else min(inferred.low, value)
    return Estimate(value, low, max(min(inferred.high, most), value)), True


def _at_no_load(metric: str, capacity: Result) -> Estimate | None:
    """Return where the line through each search's light load and its capacity meets no load."""
    if not _has_light_load(metric, capacity):
        return None
    names = ("light_load", f"{metric}_light", capacity.metric, metric)
    searches = zip(*(capacity.same_point[name].values for name in names), strict=True)
    readings = [
        at_light - light * (at_full - at_light) / (full - light)
        for light, at_light, full, at_full in searches
    ]
    found = intervals.mean(Sample.of(readings), signed=True)
    tick = _resolution(metric, capacity, "_light")
    return added(found, Estimate(0.0, -tick, tick)).map(_not_negative)


def _host_curve(metric: str, host: Result, idle: Estimate) -> Curve:
    points = {host.mean: scaled(_per_unit(metric, host, idle), host.mean)}
    if _has_light_load(metric, host):
        light = host.mean_of("light_load")
        if (per_unit := _per_unit(metric, host, idle, "_light")).is_known:
            points = {light: scaled(per_unit, light)} | points
    # A request costs more at a lighter load. All that is known is that the whole costs no more.
    lightest = next(iter(points.values()))
    return Curve((0.0, *points), (Estimate(0.0, 0.0, lightest.high), *points.values()))


def _per_unit(metric: str, capacity: Result, idle: Estimate, suffix: str = "") -> Estimate:
    """Return the workload's own cost for one unit of load: at capacity, or at the `_light` load.

    A cost that cannot be told from none has limits, but no value.
    """
    load = capacity.same_point["light_load"] if suffix else capacity
    reading = capacity.same_point[metric + suffix]
    own = per_trial(load, reading, idle.value)
    tick = _resolution(metric, capacity, suffix)
    doubt = Estimate(0.0, idle.value - idle.high - tick, idle.value - idle.low + tick)
    found = added(intervals.mean(own, signed=True), scaled(doubt, 1 / load.mean))
    value = found.value if reading.mean - idle.value > tick else math.nan
    return Estimate(value, _not_negative(found.low), max(found.high, tick / load.mean))


def _resolution(metric: str, capacity: Result, suffix: str) -> float:
    """Return how far the clock's ticks can put a reading off."""
    if metric != CORES:
        return 0.0
    return CLOCK_TICK_S / capacity.mean_of(f"cpu_window{suffix}", _SHORTEST_WINDOW_S)


def _has_light_load(metric: str, capacity: Result) -> bool:
    """Return whether every search has `metric`, both at its capacity and at a lighter load."""
    found = [capacity.same_point.get(name) for name in (metric, f"{metric}_light", "light_load")]
    return all(each and each.trials == capacity.trials for each in found)


def _not_negative(number: float) -> float:
    """Return zero in place of a negative number. NaN stays."""
    return 0.0 if number < 0 else number
