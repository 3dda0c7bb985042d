"""The test of one side's best setting against another's. docs/statistics.md gives the method."""

import functools
import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from scipy.special import stdtr, stdtrit

from analysis.statistics import intervals, noise
from analysis.statistics.intervals import Estimate, Sample

#: The chance of any false verdict in a NIC's whole table.
ALPHA = 0.05
#: A verdict must show at least this factor. Stalls, drift and the days between two runs make
#: smaller differences between equal devices.
MIN_FACTOR = 1.1
#: The standard deviation of a trial's logarithm that is assumed for a single run, only to say how
#: many repetitions would settle it. It is that of a noisy machine.
ASSUMED_NOISE = 0.2

PAIRED, UNPAIRED, SINGLE_RUN = "paired", "unpaired", "single run"
_FURTHER_BLOCKS_TO_TRY = (1, 2, 3, 4, 6, 8, 11, 15, 20, 30, 45, 70, 100, 200, 500, 1000)


class Repetitions(Protocol):
    """The repetitions of one metric at one point on one device."""

    @property
    def sample(self) -> Sample: ...

    @property
    def logs(self) -> Mapping[Hashable, float]:
        """The logarithm of the value in each block. Empty without blocks, or if a value is zero."""


@dataclass(frozen=True)
class Gain:
    """By how much one point is better than another, as the logarithm of a factor."""

    value: float
    standard_error: float
    degrees_of_freedom: float
    blocks: int
    method: str
    #: Blocks beyond the planned ones. Each gave the schedule a further chance to stop.
    extra_blocks: int = 0
    #: A mean is not positive, so `value` is the difference as a share of the larger mean.
    linear: bool = False

    def __neg__(self) -> "Gain":
        return replace(self, value=-self.value)

    @property
    def look_penalty(self) -> int:
        """The factor on a p-value for repeated looks: 2 at the planned one, and 2 more at each further.

        Successive looks share most of their data, so together they use about the nominal rate.
        """
        return 2 * (self.extra_blocks + 1)

    def p_value(self, null: float = 0.0) -> float:
        """Return the p-value of a true gain of at most `null`, wherever the schedule stopped."""
        return min(1.0, self.look_penalty * self._tail(null))

    def threshold_p_value(self) -> float:
        """Return the p-value of the true factor being within `MIN_FACTOR`, for a lead of this side.

        It is TREAT (McCarthy and Smyth, 2009).
        """
        threshold = math.log(MIN_FACTOR)
        return min(1.0, self.look_penalty * (self._tail(threshold) + self._tail(-threshold)))

    def _tail(self, null: float) -> float:
        return float(stdtr(self.degrees_of_freedom, (null - self.value) / self.standard_error))

    def lower_limit(self, miss_rate: float = 0.025) -> float:
        return self.value + float(stdtrit(self.degrees_of_freedom, miss_rate)) * self.standard_error

    def projected(self, more_blocks: int) -> "Gain":
        """Return the gain as it would be if further blocks showed the same value and noise."""
        blocks = self.blocks + more_blocks
        known = 0 if self.method == SINGLE_RUN else self.degrees_of_freedom
        return replace(
            self,
            standard_error=self.standard_error * math.sqrt(self.blocks / blocks),
            degrees_of_freedom=known + more_blocks,
            blocks=blocks,
            method=PAIRED,
            extra_blocks=self.extra_blocks + more_blocks,
        )


@dataclass(frozen=True)
class BestOfTest:
    """The test between two sides that may each have been measured with several settings.

    Picking the best of k noisy means favours luck. So a side wins only if its best setting beats
    every setting of the other side, and its p-value is multiplied by k.
    """

    #: The gain of our best setting over each of theirs, starting with their best.
    ours: Sequence[Gain]
    #: The gain of their best setting over each of ours, starting with our best.
    theirs: Sequence[Gain]
    #: 1 if more is better, and -1 if less is.
    sign: int
    #: Our best result over theirs.
    quotient: float

    @property
    def gain(self) -> Gain:
        """The gain of our best setting over their best."""
        return self.ours[0]

    @property
    def single_run(self) -> bool:
        return self.gain.method == SINGLE_RUN

    @functools.cached_property
    def p_value(self) -> float:
        """The p-value of neither side being better by `MIN_FACTOR`. Single runs have none."""
        if self.single_run:
            return math.nan
        p_values = (
            settings * max(gain.threshold_p_value() for gain in gains)
            for gains, settings in self._directions
        )
        return min(1.0, *p_values)

    @functools.cached_property
    def ratio(self) -> Estimate:
        """Our best result over theirs, with its own 95% interval."""
        if self.single_run or self.gain.linear:
            return Estimate(self.quotient)
        low, high = (
            min(gain.lower_limit(0.025 / settings) for gain in gains if not gain.linear)
            for gains, settings in self._directions
        )
        limits = sorted(intervals.exp(self.sign * limit) for limit in (low, -high))
        return Estimate(self.quotient, *limits)

    def is_within(self, margin: float) -> bool:
        """Return whether two one-sided tests show that the sides lie within this factor."""
        if self.single_run or self.gain.linear:
            return False
        return all(
            settings * gain.p_value(-math.log(margin)) <= ALPHA
            for gains, settings in self._directions
            for gain in gains
        )

    def is_settled(self, p_needed: float, margin: float) -> bool:
        return self.p_value <= p_needed or self.is_within(margin)

    def blocks_to_settle(self, p_needed: float, margin: float) -> int | None:
        """Return about how many more blocks would settle it, if they showed the same gain and noise."""
        for more in _FURTHER_BLOCKS_TO_TRY:
            ours = [gain.projected(more) for gain in self.ours]
            theirs = [gain.projected(more) for gain in self.theirs]
            if replace(self, ours=ours, theirs=theirs).is_settled(p_needed, margin):
                return more
        return None

    def detectable_factor(self, p_needed: float) -> float:
        """Return the least true factor that would be decided nine times in ten."""
        gain = self.gain
        miss_rate = p_needed / gain.look_penalty
        noise_needs = 2 * gain.value - gain.lower_limit(miss_rate) - gain.lower_limit(0.1)
        return MIN_FACTOR * intervals.exp(noise_needs)

    @property
    def _directions(self) -> list[tuple[Sequence[Gain], int]]:
        """Each side's gains, with the number of settings from which its best was picked."""
        return [(self.ours, len(self.theirs)), (self.theirs, len(self.ours))]


def best_against_best(
    sides: Sequence[tuple[Sequence[Repetitions], Sequence[Repetitions]]],
    sign: int,
    planned_blocks: float = math.inf,
) -> list[BestOfTest]:
    """Test each pair of sides. The pairs must be of one kind, since they share a variance prior.

    Each side lists its settings with the best first. `planned_blocks` is the number of blocks that
    every point got, whatever they showed.
    """
    needed: dict[tuple[Repetitions, Repetitions], None] = {}
    for ours, theirs in sides:
        needed |= dict.fromkeys((ours[0], other) for other in theirs)
        needed |= dict.fromkeys((other, theirs[0]) for other in ours)
    gains = _paired_gains(list(needed))
    for pair in needed:
        gain = gains.get(pair) or _unpaired_gain(pair[0].sample, pair[1].sample)
        extra_blocks = int(max(0, gain.blocks - planned_blocks))
        gains[pair] = replace(gain, value=sign * gain.value, extra_blocks=extra_blocks)

    tests = []
    for ours, theirs in sides:
        best = gains[ours[0], theirs[0]]
        if best.method == PAIRED:
            quotient = intervals.exp(sign * best.value)
        else:
            quotient = intervals.ratio(ours[0].sample, theirs[0].sample).value
        our_gains = [gains[ours[0], other] for other in theirs]
        their_gains = [-gains[other, theirs[0]] for other in ours]
        tests.append(BestOfTest(our_gains, their_gains, sign, quotient))
    return tests


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values by Holm's method, so that they hold together however they are related."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = min(1.0, max(highest, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def _paired_gains(
    pairs: Sequence[tuple[Repetitions, Repetitions]],
) -> dict[tuple[Repetitions, Repetitions], Gain]:
    """Return the gains of those pairs that have at least half of their trials in common blocks."""
    gaps: dict[tuple[Repetitions, Repetitions], Sample] = {}
    for ours, theirs in pairs:
        common = [
            log - theirs.logs[block] for block, log in ours.logs.items() if block in theirs.logs
        ]
        if len(common) > 1 and 2 * len(common) >= max(ours.sample.n, theirs.sample.n):
            gaps[ours, theirs] = Sample.of(common)
    if not gaps:
        return {}
    uses = Counter(side for pair in gaps for side in pair)
    deviations, freedoms = noise.moderate(
        [gap.sd for gap in gaps.values()],
        [gap.n - 1 for gap in gaps.values()],
        [1 / max(uses[side] for side in pair) for pair in gaps],
    )
    return {
        pair: Gain(gap.mean, float(deviation) / math.sqrt(gap.n), float(freedom), gap.n, PAIRED)
        for (pair, gap), deviation, freedom in zip(gaps.items(), deviations, freedoms, strict=True)
    }


def _unpaired_gain(ours: Sample, theirs: Sample) -> Gain:
    blocks = min(ours.n, theirs.n)
    linear = not min(ours.mean, theirs.mean) > 0
    larger = max(abs(ours.mean), abs(theirs.mean)) or 1.0
    value = (ours.mean - theirs.mean) / larger if linear else math.log(ours.mean / theirs.mean)
    if blocks < 2:
        # No noise on the log scale says how often a value is zero by chance.
        error = math.inf if linear else ASSUMED_NOISE * math.sqrt(1 / ours.n + 1 / theirs.n)
        return Gain(value, error, math.inf, blocks, SINGLE_RUN, linear=linear)
    # Welch's degrees of freedom trust a side that is quiet by luck, so the smaller side's are taken.
    errors = [
        max(each.sd / (larger if linear else each.mean), noise.RESOLUTION) / math.sqrt(each.n)
        for each in (ours, theirs)
    ]
    return Gain(value, math.hypot(*errors), blocks - 1, blocks, UNPAIRED, linear=linear)
