"""`Comparison`: two sides with their ratio and verdict. Every verdict on offloading is made here.

docs/statistics.md gives the method. The schedule uses this module too, so it loads no pandas.
"""

import functools
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analysis import sizing
from analysis.caveats import CaveatIndex, checks
from analysis.pairing import Pair, grouped
from analysis.results import MIN_SERVED, Result
from analysis.statistics import intervals, significance
from analysis.statistics.intervals import UNKNOWN, Estimate
from analysis.statistics.significance import ALPHA, ASSUMED_NOISE, BestOfTest
from analysis.verdicts import EQUIVALENT, KEEP, OFFLOAD, UNCLEAR, UNDECIDED
from experiments.reading import CAPACITY
from experiments.tools import grades
from store.caveat import Caveat
from store.records import DEFAULT_MARGIN

#: With fewer, repeated points do not show how noisy a single run may be.
_MIN_DEGREES_OF_FREEDOM = 8
_ACCELERATOR_EFFECTS = {OFFLOAD: "helps", KEEP: "hurts", UNCLEAR: UNCLEAR}


class Flip(NamedTuple):
    """Two levels of an axis between which the verdict changes, and the verdict at each."""

    low: float
    high: float
    was: str
    now: str


@dataclass(frozen=True, eq=False)
class Comparison:
    """A NIC against the host, or an accelerator against software on the same device."""

    pair: Pair
    test: BestOfTest
    #: The p-value that holds for the device's whole table. It is NaN if neither side can win.
    adjusted_p: float
    #: The p-value that its own test would need for a verdict.
    p_needed: float
    #: Sides within this factor count as equivalent.
    margin: float
    #: The caveats that touch either side's best result.
    caveats: tuple[Caveat, ...] = ()
    #: The caveat that leaves it without a verdict, whatever the numbers say.
    withheld: Caveat | None = None

    # `advice.py` fills in the rest, which depends on the table that the comparison is in.

    #: Whether it speaks for a whole workload, with each side at its best setting.
    at_best: bool = False
    #: A short name that tells it from the experiment's other comparisons.
    label: str = ""
    #: Where the verdict changes among its neighbours on the axis.
    flips: tuple[Flip, ...] = ()
    #: Our result against software on the same device, if it used an accelerator.
    against_software: "Comparison | None" = None

    @property
    def result(self) -> Result:
        """Our side's best result: that of the NIC, or of the accelerator."""
        return self.pair.ours[0]

    @property
    def reference(self) -> Result:
        """The other side's best result: that of the host, or of software."""
        return self.pair.theirs[0]

    @functools.cached_property
    def point(self) -> Result:
        """The result after which the comparison is named."""
        return self.result.without_setting() if self.at_best else self.result

    @functools.cached_property
    def ratio(self) -> Estimate:
        """`result` over `reference`, with its own 95% interval."""
        return self.test.ratio.rounded()

    @property
    def single_run(self) -> bool:
        return self.test.single_run

    @property
    def decided(self) -> bool:
        return self.adjusted_p <= ALPHA and self.test.large_enough and not self.withheld

    @property
    def verdict(self) -> str:
        if not self.decided:
            return UNCLEAR
        return OFFLOAD if self.test.gain.value > 0 else KEEP

    @functools.cached_property
    def equivalent(self) -> bool:
        """Whether the sides are shown to lie within the margin. It may be decided as well."""
        sides = (self.result, self.reference)
        if self.withheld or any(side.is_lower_bound or side.gains_by_dropping for side in sides):
            return False
        return self.test.is_within(self.margin)

    @property
    def outcome(self) -> str:
        """The verdict, with "no clear difference" told apart into equivalent and undecided."""
        if self.decided:
            return self.verdict
        return EQUIVALENT if self.equivalent else UNDECIDED

    @property
    def is_open(self) -> bool:
        """Whether more repetitions could tell more."""
        return self.outcome == UNDECIDED and not self.withheld

    @property
    def accelerator_effect(self) -> str:
        return _ACCELERATOR_EFFECTS[self.against_software.verdict] if self.against_software else ""

    @property
    def proof(self) -> str:
        """The weaker of the two sides' grades of proof that an accelerator did the work."""
        return grades.weakest([self.result.proof, self.reference.proof])

    @property
    def checks(self) -> list[str]:
        """The kinds of caveat on any result that it rests on."""
        further = self.against_software.caveats if self.against_software else ()
        return checks([*self.caveats, *further])

    @functools.cached_property
    def weighty_caveats(self) -> tuple[Caveat, ...]:
        """The caveats whose error, by its size and direction, could change the outcome."""
        return () if self.withheld else tuple(filter(self._could_change, self.caveats))

    def _could_change(self, caveat: Caveat) -> bool:
        gain, reach = self.test.gain, math.log(caveat.max_factor)
        if self.decided:
            winner, loser = _leader_and_other(self.pair, self.test)
            flatters_winner = winner in caveat.results and caveat.bias >= 0
            wrongs_loser = loser in caveat.results and caveat.bias <= 0
            lead = (gain if gain.value > 0 else -gain).lower_limit() if gain.blocks > 1 else 0
            return (flatters_winner or wrongs_loser) and reach >= lead
        if self.equivalent:
            return reach >= math.log(self.margin) + min(gain.lower_limit(), (-gain).lower_limit())
        return True

    @property
    def cores_freed(self) -> Estimate:
        """The server's busy cores when it does the work, less those when the NIC does."""
        return UNKNOWN if self.saves_cpu_by_dropping else self._busy_cores_gap.rounded()

    @property
    def saves_cpu_by_dropping(self) -> Result | None:
        """The side that kept the server less busy, if it dropped load and so did less work."""
        if not self._busy_cores_gap.is_known:
            return None
        thrifty = self.result if self._busy_cores_gap.value > 0 else self.reference
        return thrifty if thrifty.served_share < MIN_SERVED else None

    @functools.cached_property
    def _busy_cores_gap(self) -> Estimate:
        nic, host = self.result, self.reference
        if not all("cpu_load_server" in side.same_point for side in (nic, host)):
            return UNKNOWN
        before, after = (side.same_point["cpu_load_server"].sample for side in (host, nic))
        if nic.metric == CAPACITY.metric and host.mean > 0:
            before = sizing.busy_cores(host, nic.mean)
        return intervals.difference(before, after)


def judge(
    pairs: Iterable[Pair],
    results: Sequence[Result],
    planned_blocks: Mapping[str, float],
    margin: float = DEFAULT_MARGIN,
    caveats: Sequence[Caveat] = (),
) -> dict[Pair, Comparison]:
    """Give each pair its verdict, with Holm's correction over all of a device's pairs.

    `results` and `planned_blocks` are as for `run_tests`.
    """
    index = CaveatIndex(caveats)
    tests = run_tests(pairs, results, planned_blocks)
    comparisons, eligible = {}, []
    for pair, test in tests.items():
        own = index.on(pair.ours[0], pair.theirs[0])
        if void := _why_neither_can_win(pair.ours[0], pair.theirs[0], own):
            comparisons[pair] = Comparison(pair, test, math.nan, 0.0, margin, own, void)
        else:
            eligible.append(pair)
    for table in grouped(eligible, lambda it: (it.ours[0].device, it.ours[0].control)).values():
        adjusted = significance.holm([tests[pair].p_value for pair in table])
        p_needed = ALPHA / max(1, sum(p > ALPHA for p in adjusted))
        for pair, p in zip(table, adjusted, strict=True):
            own = index.on(pair.ours[0], pair.theirs[0])
            withheld = _why_leader_cannot_win(*_leader_and_other(pair, tests[pair]))
            comparisons[pair] = Comparison(pair, tests[pair], p, p_needed, margin, own, withheld)
    return comparisons


def run_tests(
    pairs: Iterable[Pair], results: Sequence[Result], planned_blocks: Mapping[str, float]
) -> dict[Pair, BestOfTest]:
    """Test each pair. Those of one experiment, goal and site share a variance prior.

    `results` show how noisy a single run may be. `planned_blocks` gives, by experiment, the number
    of repetitions that every point got before the schedule looked at any.
    """
    tests: dict[Pair, BestOfTest] = {}
    for pool in grouped(dict.fromkeys(pairs), _pool_key).values():
        first = pool[0].ours[0]
        tested = significance.best_against_best(
            [(pair.ours, pair.theirs) for pair in pool],
            first.sign,
            planned_blocks.get(first.experiment, math.inf),
            _single_run_noise(first.experiment, results),
        )
        tests.update(zip(pool, tested, strict=True))
    return tests


def _pool_key(pair: Pair) -> Hashable:
    result = pair.ours[0]
    where = tuple(result.goal.where.items()) if result.goal else ()
    return result.experiment, result.goal_name, result.sign, where, result.site, result.control


def _single_run_noise(experiment: str, results: Sequence[Result]) -> float:
    """Return the experiment's worst relative noise, or failing that, the run's 90th percentile."""
    repeated = [result for result in results if result.sample.n > 1 and result.mean > 0]
    own = [result for result in repeated if result.experiment == experiment]
    worst = max((result.sample.sd / result.mean for result in own), default=0.0)
    if sum(result.sample.n - 1 for result in own) >= _MIN_DEGREES_OF_FREEDOM:
        return worst
    if sum(result.sample.n - 1 for result in repeated) < _MIN_DEGREES_OF_FREEDOM:
        return max(worst, ASSUMED_NOISE)
    usual = np.quantile([result.sample.sd / result.mean for result in repeated], 0.9)
    return max(worst, float(usual))


def _leader_and_other(pair: Pair, test: BestOfTest) -> tuple[Result, Result]:
    ours, theirs = pair.ours[0], pair.theirs[0]
    return (ours, theirs) if test.gain.value > 0 else (theirs, ours)


def _why_neither_can_win(ours: Result, theirs: Result, caveats: Sequence[Caveat]) -> Caveat | None:
    if ours.is_baseline:
        message = "A baseline does no security work, so it decides nothing."
        return Caveat("baseline", message, voids=True)
    for side, other in ((theirs, ours), (ours, theirs)):
        broken = side.unmasked_status in ("invalid", "failed")
        # Nothing shows that the host lacks the instructions which the card ran with.
        untried = side.on_host and not other.masked and side.unmasked_status != "unsupported"
        if side.masked and (broken or untried):
            message = (
                f"No verdict: {side.device_label} has valid trials only with its crypto "
                "instructions masked."
            )
            return Caveat("masked", message, voids=True)
    if ours.is_lower_bound and theirs.is_lower_bound:
        return Caveat(
            "at least", "No verdict: neither side was driven to its own limit.", voids=True
        )
    return next((caveat for caveat in caveats if caveat.voids), None)


def _why_leader_cannot_win(leader: Result, other: Result) -> Caveat | None:
    if leader.gains_by_dropping:
        message = (
            f"{leader.device_label} cannot win: it served only {leader.served_share:.1%} of the "
            "offered load."
        )
        return Caveat("shortfall", message, voids=True)
    if other.is_lower_bound:
        message = f"{other.device_label} cannot lose: it was not driven to its own limit."
        return Caveat("at least", message, voids=True)
    return None
