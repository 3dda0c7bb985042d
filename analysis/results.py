"""`Result`: one metric at one point on one device. The schedule uses it too, so it loads no pandas."""

import functools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from analysis.statistics import intervals
from analysis.statistics.intervals import CONFIDENCE, Estimate, Sample
from experiments.reading import CAPACITY, WORKERS, Description, Goal
from experiments.registry import describe
from store.limit import OFFERED_LOAD, UNKNOWN, Limit
from store.records import Level

#: The factors that name an accelerator, and their level when none is used.
ACCELERATORS = ("accelerator", "offload")
SOFTWARE = "none"
#: The device that NICs are compared with. An import may hold further machines that are no NIC.
SERVER = "server"
#: The `variant` under which the server is measured a second time.
CONTROL = "control"
#: A device that served less than this share of the offered load fell short of it.
MIN_SERVED = 0.98
_NO_TRIALS = Sample(0, math.nan)
_NO_LIMIT = Limit("")

#: Factors with their levels, in a form that can be a dictionary's key.
Levels = tuple[tuple[str, Level], ...]
#: Gives the name by which a sentence calls a host.
Label = Callable[[str], str]


@dataclass(frozen=True, eq=False)
class Result:
    """The valid trials of one metric at one point on one device, in the order measured."""

    experiment: str
    placement: str
    device: str
    #: The point's factors. Those without a level are left out.
    levels: Mapping[str, Level]
    metric: str
    unit: str = ""
    sample: Sample = _NO_TRIALS
    values: Sequence[float] = ()
    trials: Sequence[str] = ()
    #: For each value, the block in which it was measured. Imported logs have none.
    blocks: Sequence[Hashable] = ()
    #: How its trials turned out to run, such as `esp=kernel`.
    labels: Mapping[str, str] = field(default_factory=dict)
    #: Every result of the same point, by metric. This one is among them.
    same_point: Mapping[str, "Result"] = field(default_factory=dict)
    #: The grade of the proof that its accelerator did the work.
    proof: str = ""
    #: The mean length of a trial, with its set-up.
    trial_s: float = 0.0
    #: The factors that names leave out, because they have their usual level or only one.
    implied: frozenset[str] = frozenset()
    #: For a masked point, the status of the same point without the mask, or "" if it was not tried.
    unmasked_status: str = ""
    #: Whether it is of the server's second measurement, which shows false alarms.
    control: bool = False
    #: Whether its device has left the inventory.
    retired: bool = False
    #: The name by which a sentence calls its device.
    device_label: str = ""
    #: How many cores the host of its workers has, or 0 if that is unknown.
    device_cores: int = 0
    #: The clients whose facts its experiment has recorded.
    clients: Sequence[str] = ()
    #: What limited it, if it is a rate.
    bottleneck: Limit = _NO_LIMIT

    # What was measured.

    @functools.cached_property
    def description(self) -> Description:
        return describe(self.experiment)

    @property
    def mean(self) -> float:
        return self.sample.mean

    def interval(self, confidence: float = CONFIDENCE) -> Estimate:
        """Return the mean with its confidence interval."""
        return intervals.mean(self.sample, confidence, signed=min(self.values) < 0)

    @functools.cached_property
    def logs(self) -> Mapping[Hashable, float]:
        """The logarithm of the value in each block. Empty without blocks, or if a value is zero."""
        if not self.blocks or min(self.values) <= 0:
            return {}
        return dict(zip(self.blocks, map(math.log, self.values), strict=True))

    def mean_of(self, metric: str, default: float = math.nan) -> float:
        """Return the mean of another metric at the same point."""
        return self.same_point[metric].mean if metric in self.same_point else default

    @property
    def quantity(self) -> tuple[str, ...]:
        """The metric, with the labels that change its meaning. Only equal quantities are compared."""
        apart = self.description.apart
        labels = (self.labels.get(name, "") for name in apart if self.metric in apart[name])
        return self.metric, *labels

    @functools.cached_property
    def goal(self) -> Goal | None:
        """The goal that this result serves, if any."""
        # A search's other metrics are taken at its capacity, where each side carries another load.
        searched = CAPACITY.metric in (self.metric, *self.same_point)
        goals = (CAPACITY,) if searched else self.description.goals
        return next((g for g in goals if g.metric == self.metric and self.has(g.where)), None)

    @property
    def goal_name(self) -> str:
        return self.goal.name if self.goal else ""

    @property
    def sign(self) -> int:
        """1 if more is better, and -1 if less is."""
        return self.goal.sign if self.goal else 1

    @property
    def load(self) -> "Result | None":
        """The result of the same point that says how much work was done in a second, if any."""
        rates = [it for it in self.same_point.values() if it.unit.endswith("/s") and it.mean > 0]
        return max(rates, key=lambda it: (bool(it.goal), it.metric == "served_rate"), default=None)

    @property
    def served_share(self) -> float:
        """The share of the offered load that was served. A capacity is served by definition."""
        if CAPACITY.metric in self.same_point:
            return 1.0
        return min(self.mean_of("throughput_ratio", 1.0), 1 - self.mean_of("loss", 0.0))

    @property
    def gains_by_dropping(self) -> bool:
        """Whether it looks better for having dropped load: less work takes less time and energy."""
        return self.sign < 0 and self.metric != "loss" and self.served_share < MIN_SERVED

    @property
    def is_lower_bound(self) -> bool:
        """Whether something other than the device held it back, so that the device can do better."""
        return self.mean_of("capacity_at_least", 0.0) > 0 or self.load_limit.at_least

    @functools.cached_property
    def load_limit(self) -> Limit:
        """What limited this rate or, for a latency, the load under which it was measured."""
        if self.bottleneck.limit or not self.load or not (self.goal and self.goal.under_load):
            return self.bottleneck
        found = self.load.bottleneck
        # Under a light load, a latency is the device's own. Only a closed loop ties it to the rate.
        is_light = found.limit == OFFERED_LOAD or (
            found.limit == UNKNOWN and "connections" not in self.levels
        )
        return found._replace(at_least=False) if is_light else found

    @property
    def limit(self) -> str:
        """The name of `load_limit`, or "" if it is measured under no load."""
        return self.load_limit.limit

    # Where and how it was measured.

    @property
    def site(self) -> tuple[str, str]:
        return self.placement, self.device

    @property
    def on_host(self) -> bool:
        return self.site == ("host", SERVER)

    def has(self, levels: Mapping[str, Level]) -> bool:
        return all(self.levels.get(name) == level for name, level in levels.items())

    def without(self, *factors: str | None) -> Levels:
        """Return the levels of all other factors, as a key by which to pair results."""
        return tuple(item for item in self.levels.items() if item[0] not in factors)

    @property
    def accelerator(self) -> str:
        """The accelerator or mode in use, or "" for plain software."""
        used = [self.levels.get(name, SOFTWARE) for name in ACCELERATORS]
        if self.description.modes and self.mode_rank:
            used.append(self.levels[self.description.modes.factor])
        return "+".join(str(level) for level in used if level != SOFTWARE)

    @property
    def in_hardware(self) -> bool:
        """Whether it used an accelerator. A mode that needs no hardware is none."""
        modes = self.description.modes
        hardware_mode = modes is not None and self.mode_rank == len(modes.software)
        return hardware_mode or any(
            self.levels.get(it, SOFTWARE) != SOFTWARE for it in ACCELERATORS
        )

    @functools.cached_property
    def cores(self) -> float:
        """How many cores the point let its device use: infinity for all of them, and 0 if unknown."""
        for factor in self.description.settings:
            if factor in WORKERS and factor in self.levels:
                level = self.levels[factor]
                return level if isinstance(level, int) else math.inf
        if self.description.one_core is None:
            return 0
        return 1 if self.has(self.description.one_core) else math.inf

    @property
    def mode_rank(self) -> int:
        """The place of its mode among the software modes. All hardware modes rank after them."""
        modes = self.description.modes
        if modes is None or modes.factor not in self.levels:
            return 0
        level = str(self.levels[modes.factor])
        return [*modes.software, level].index(level)

    @property
    def implementation_factor(self) -> str | None:
        """The factor, other than an accelerator, that says how the work was done: a mode or a mask."""
        declared = self.description.modes or self.description.mask
        return declared.factor if declared and declared.factor in self.levels else None

    @property
    def masked(self) -> bool:
        """Whether it ran with the CPU's crypto instructions hidden."""
        mask = self.description.mask
        return mask is not None and self.has({mask.factor: mask.level})

    @property
    def is_baseline(self) -> bool:
        """Whether it does no security work, and so shows only what the path costs."""
        return bool(self.description.baseline) and self.has(self.description.baseline)

    @property
    def work(self) -> Levels:
        """The levels without the accelerator, mode and mask. Results that share them did one job."""
        return self.without(*ACCELERATORS, self.implementation_factor, self.description.sharing)

    @functools.cached_property
    def workload(self) -> Levels:
        """The levels of `work` that an operator cannot tune. All others are its `setting`."""
        return tuple(item for item in self.work if item[0] not in self.description.settings)

    @property
    def setting(self) -> dict[str, Level]:
        return dict(self.without(*dict(self.workload), *self.implied))

    # How it is named.

    @property
    def who(self) -> str:
        """Its device as a sentence names it, such as `the host` or `the card “bf2”`."""
        if self.device == SERVER:
            return "the host"
        return f"the {'host' if self.placement == 'host' else 'card'} “{self.device_label}”"

    @property
    def named_levels(self) -> dict[str, Level]:
        """The levels by which a reader knows the point."""
        return dict(self.without(*self.implied))

    @property
    def axis(self) -> str:
        """The numeric factor along which a verdict may flip, or "" if the point has none."""
        axis = self.description.axis or ""
        return axis if axis in self.levels else ""

    @property
    def axis_level(self) -> float:
        level = self.levels.get(self.axis)
        return math.nan if level is None else float(level)

    @property
    def series_levels(self) -> dict[str, Level]:
        """The named levels and labels that it shares with its neighbours on the axis."""
        labels = {
            name: at for name, at in self.labels.items() if name not in self.description.apart
        }
        return {**dict(self.without(self.axis, *self.implied)), **labels}

    def without_setting(self) -> "Result":
        """Return a stand-in that is named after the workload alone."""
        return replace(self, levels=dict(self.workload))


def spell(levels: Mapping[str, Level]) -> str:
    """Return the levels as a table gives them, such as `algorithm=sha256 size=16`."""
    return " ".join(f"{name}={level}" for name, level in levels.items())
