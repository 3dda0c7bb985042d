"""The best of one side against the best of another. docs/statistics.md gives the method.

The tables and the schedule both use it, so it knows nothing of runs, and imports no pandas.
"""

import functools
import math
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from scipy.special import stdtr, stdtrit

from analysis.verdicts import noise, ratios
from analysis.verdicts.ratios import Estimate, Sample

#: The chance of any false verdict in a NIC's whole table.
ALPHA = 0.05
#: The least factor that decides anything, with an interval and without.
MARGIN = 1.02
SINGLE_RUN_MARGIN = 1.25
#: The deviation of one trial's logarithm where too few repetitions show it: a noisy machine's.
ASSUMED_NOISE = 0.2

PAIRED, UNPAIRED, SINGLE = "paired", "unpaired", "single run"
_MORE_BLOCKS = (1, 2, 3, 4, 6, 8, 11, 15, 20, 30, 45, 70, 100, 200, 500, 1000)


class Side(Protocol):
    """One metric of one point on one device."""

    @property
    def sample(self) -> Sample: ...

    @property
    def logs(self) -> Mapping[Hashable, float]:
        """The logarithm of its value in each block. Empty if it has no blocks, or no logarithm."""


@dataclass(frozen=True)
class Gain:
    """By how much one point is better than another, as the logarithm of a factor."""

    value: float
    error: float
    freedom: float
    blocks: int
    method: str
    #: Blocks beyond the planned ones, each of which was a further chance to stop.
    spare: int = 0
    #: A mean is not positive, so `value` is the difference as a share of the larger mean.
    linear: bool = False

    def __neg__(self) -> "Gain":
        return replace(self, value=-self.value)

    @property
    def looks(self) -> int:
        """A p-value is multiplied by this: by 2 at the planned look, and by 2 more at each further.

        Successive looks share most of their data, so together they use about the nominal rate.
        """
        return 2 * (self.spare + 1)

    def chance(self, null: float = 0.0) -> float:
        """The p-value of a true gain of at most `null`, wherever the schedule chose to stop."""
        if self.error == 0:
            return float(self.value <= null)
        return min(1.0, self.looks * float(stdtr(self.freedom, (null - self.value) / self.error)))

    def least(self, miss: float) -> float:
        """The lower confidence limit that misses this often."""
        return self.value + float(stdtrit(self.freedom, miss)) * self.error

    def after(self, more: int) -> "Gain":
        """As it would be if further blocks showed the same gain and noise."""
        blocks = self.blocks + more
        error = self.error * math.sqrt(self.blocks / blocks)
        freedom = more + (0 if self.method == SINGLE else self.freedom)
        return Gain(self.value, error, freedom, blocks, PAIRED, self.spare + more, self.linear)


@dataclass(frozen=True)
class Comparison:
    """The best of several noisy means overshoots. So a side wins only if its best beats every
    point of the other, and at a level that is shared among the points it was picked from."""

    #: Our best over each of their points, and their best over each of ours. The bests come first.
    ours: Sequence[Gain]
    theirs: Sequence[Gain]
    #: Times this, more is better.
    sign: int
    #: Ours over theirs.
    value: float

    @property
    def gain(self) -> Gain:
        return self.ours[0]

    @property
    def single(self) -> bool:
        return self.gain.method == SINGLE

    @functools.cached_property
    def chance(self) -> float:
        """The p-value of there being no difference."""
        return min(1.0, 2 * min(self._chances(0.0)))

    @property
    def large(self) -> bool:
        return abs(self.gain.value) >= math.log(SINGLE_RUN_MARGIN if self.single else MARGIN)

    @functools.cached_property
    def ratio(self) -> Estimate:
        """With its own 95% interval."""
        if self.single or self.gain.linear:
            return Estimate(self.value)
        low, high = (
            min(gain.least(0.025 / len(picked)) for gain in gains if not gain.linear)
            for gains, picked in ((self.ours, self.theirs), (self.theirs, self.ours))
        )
        ends = sorted(ratios.exp(self.sign * end) for end in (low, -high))
        return Estimate(self.value, *ends)

    def within(self, margin: float) -> bool:
        """Whether the sides are shown to lie within this factor: two one-sided tests."""
        bounded = not (self.single or self.gain.linear)
        return bounded and max(self._chances(-math.log(margin))) <= ALPHA

    def settled(self, level: float, margin: float) -> bool:
        return (self.chance <= level and self.large) or self.within(margin)

    def more_blocks(self, level: float, margin: float) -> float:
        """About how many would settle it, if they showed the same gain and noise."""
        for more in _MORE_BLOCKS:
            ours, theirs = ([gain.after(more) for gain in own] for own in (self.ours, self.theirs))
            if Comparison(ours, theirs, self.sign, self.value).settled(level, margin):
                return more
        return math.inf

    def detectable(self, level: float) -> float:
        """The least true factor that would be decided nine times in ten at this level."""
        gain = self.gain
        miss = level / 2 / gain.looks
        return ratios.exp(2 * gain.value - gain.least(miss) - gain.least(0.1))

    def _chances(self, null: float) -> list[float]:
        return [
            len(picked) * max(gain.chance(null) for gain in gains)
            for gains, picked in ((self.ours, self.theirs), (self.theirs, self.ours))
        ]


def compare(
    sides: Sequence[tuple[Sequence[Side], Sequence[Side]]],
    sign: int,
    planned: float = math.inf,
    single_noise: float = ASSUMED_NOISE,
) -> list[Comparison]:
    """Comparisons of one kind, which borrow from each other. Each side has its best point first.

    `planned` is the number of blocks that a point got whatever they showed.
    """
    pairs = dict.fromkeys(
        pair
        for ours, theirs in sides
        for pair in (*((ours[0], each) for each in theirs), *((each, theirs[0]) for each in ours))
    )
    gains = _paired(list(pairs))
    for pair in pairs:
        gain = gains.get(pair) or _unpaired(pair[0].sample, pair[1].sample, single_noise)
        spare = int(max(0, gain.blocks - planned))
        gains[pair] = replace(gain, value=sign * gain.value, spare=spare)
    found = []
    for ours, theirs in sides:
        best = gains[ours[0], theirs[0]]
        means = ratios.ratio(ours[0].sample, theirs[0].sample).value
        found.append(
            Comparison(
                [gains[ours[0], each] for each in theirs],
                [-gains[each, theirs[0]] for each in ours],
                sign,
                ratios.exp(sign * best.value) if best.method == PAIRED else means,
            )
        )
    return found


def holm(chances: Sequence[float]) -> list[float]:
    """P-values that hold for all of them at once, however they depend on each other."""
    adjusted, highest = [1.0] * len(chances), 0.0
    for rank, at in enumerate(sorted(range(len(chances)), key=chances.__getitem__)):
        adjusted[at] = highest = min(1.0, max(highest, (len(chances) - rank) * chances[at]))
    return adjusted


def _paired(pairs: Sequence[tuple[Side, Side]]) -> dict[tuple[Side, Side], Gain]:
    """Of those pairs that have most of their trials in common blocks."""
    found = {}
    for ours, theirs in pairs:
        gaps = [
            log - theirs.logs[block] for block, log in ours.logs.items() if block in theirs.logs
        ]
        if len(gaps) > 1 and 2 * len(gaps) >= max(ours.sample.n, theirs.sample.n):
            mean = math.fsum(gaps) / len(gaps)
            deviation = math.dist(gaps, [mean] * len(gaps)) / math.sqrt(len(gaps) - 1)
            found[ours, theirs] = (mean, deviation, len(gaps))
    if not found:
        return {}
    uses = Counter(side for pair in found for side in pair)
    means, deviations, counts = zip(*found.values(), strict=True)
    moderated = noise.moderate(
        deviations,
        [count - 1 for count in counts],
        [1 / max(uses[side] for side in pair) for pair in found],
    )
    return {
        pair: Gain(mean, float(deviation) / math.sqrt(count), float(freedom), count, PAIRED)
        for pair, mean, count, deviation, freedom in zip(
            found, means, counts, *moderated, strict=True
        )
    }


def _unpaired(ours: Sample, theirs: Sample, single_noise: float) -> Gain:
    blocks = min(ours.n, theirs.n)
    linear = not min(ours.mean, theirs.mean) > 0
    larger = max(abs(ours.mean), abs(theirs.mean)) or 1.0
    value = (ours.mean - theirs.mean) / larger if linear else math.log(ours.mean / theirs.mean)
    if blocks < 2:
        # No noise on the log scale says how often a value is zero by chance.
        error = math.inf if linear else single_noise * math.sqrt(1 / ours.n + 1 / theirs.n)
        return Gain(value, error, math.inf, blocks, SINGLE, linear=linear)
    errors = [(each.error / (larger if linear else each.mean), each.n) for each in (ours, theirs)]
    return Gain(value, *ratios.welch(errors), blocks, UNPAIRED, linear=linear)
