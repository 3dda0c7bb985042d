"""`Comparison`: two sides with their ratio and verdict. Every verdict on offloading is made here.

docs/statistics.md gives the method. The schedule uses this module too, so it loads no pandas.
"""

import functools
import math
import sys
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from analysis import host_cores, sizing, words
from analysis.caveats import TOO_GOOD, CaveatIndex, checks
from analysis.pairing import Pair, grouped
from analysis.results import Result
from analysis.statistics import intervals, significance
from analysis.statistics.intervals import UNKNOWN, Estimate, Sample
from analysis.statistics.significance import ALPHA, SINGLE_RUN, BestOfTest
from analysis.verdicts import ALL_SERVED, EQUIVALENT, KEEP, OFFLOAD, UNCLEAR, UNDECIDED, WITHHELD
from experiments.reading import CAPACITY
from experiments.tools import grades
from store.caveat import Caveat
from store.limit import OFFERED_LOAD, ROUND_TRIP
from store.records import DEFAULT_MARGIN

#: The scope of a comparison: equal numbers of cores, or each side with all that it can use.
CORE, DEVICE = "core", "device"
#: Under these obstacles the ratio is still what it seems, and can be given in host cores.
_FAIR_RATIO = ("at least", ALL_SERVED, "fewer-cores", "resolution", SINGLE_RUN)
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
    #: The p-value that holds for the device's whole table. It is NaN if there was no test.
    adjusted_p: float
    #: The p-value that its own test would need for a verdict.
    p_needed: float
    #: Sides within this factor count as equivalent.
    margin: float
    #: The caveats that touch either side's best result.
    caveats: tuple[Caveat, ...] = ()
    #: The caveats that leave it without a verdict, whatever the numbers say. The chief one is first.
    obstacles: tuple[Caveat, ...] = ()
    #: Whether the sides are shown to lie within the margin. It may have a verdict as well.
    equivalent: bool = False
    #: For the capacity of a card in front of the host, that card's capacity when it serves by itself.
    alone: Result | None = None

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
    def subject(self) -> tuple[str, ...]:
        """What the verdict is about: a card in one placement, or one of the host's accelerators."""
        result = self.result
        return (*result.site, result.accelerator) if result.placement == "host" else result.site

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
        """`result` over `reference`, with its own 95% interval and what a search left unresolved."""
        found = self.test.ratio
        ours, theirs = map(sizing.resolution_factor, (self.result, self.reference))
        return Estimate(found.value, found.low / theirs, found.high * ours).rounded()

    @property
    def single_run(self) -> bool:
        return self.test.single_run

    @property
    def withheld(self) -> Caveat | None:
        return self.obstacles[0] if self.obstacles else None

    @property
    def decided(self) -> bool:
        return self.adjusted_p <= ALPHA and not self.withheld

    @property
    def direction(self) -> str:
        """The verdict that the numbers point to, whether or not they show it."""
        return OFFLOAD if self.test.gain.value > 0 else KEEP

    @property
    def verdict(self) -> str:
        return self.direction if self.decided else UNCLEAR

    @property
    def outcome(self) -> str:
        """The verdict, with "no clear difference" told apart by its reason."""
        if self.decided:
            return self.verdict
        if self.withheld:
            return WITHHELD
        return EQUIVALENT if self.equivalent else UNDECIDED

    @property
    def lacks_only_repetitions(self) -> bool:
        """Whether it is a single run that is fair in every other way."""
        return self.withheld is not None and self.withheld.check == SINGLE_RUN

    @property
    def is_open(self) -> bool:
        """Whether more repetitions could tell more."""
        return self.outcome == UNDECIDED or self.lacks_only_repetitions

    @property
    def scope(self) -> str:
        """`device` if it speaks for the whole devices, else `core`, or "" if the cores are unknown.

        A side that beats the whole other device with fewer cores would also do so with all of them.
        """
        leaders, others = _leaders_and_others(self.pair, self.test)
        if not all(result.cores for result in (*leaders, *others)):
            return ""
        if (
            self.result.placement == "handover"
        ):  # The whole card helps some of the server's workers.
            return DEVICE if _is_whole(self.pair.ours) and _is_whole(self.pair.theirs) else ""
        one_each = all(result.cores == 1 for result in (*leaders, *others))
        whole = _is_whole(others) and (_is_whole(leaders) or (self.decided and not one_each))
        return DEVICE if whole else CORE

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

    @property
    def is_whole_card(self) -> bool:
        """Whether our side was tried with all that it can use."""
        return _is_whole(self.pair.ours)

    @functools.cached_property
    def host_cores(self) -> Estimate:
        """How many of the host's cores, in software, do the work of our side's best setting."""
        if any(caveat.check not in _FAIR_RATIO for caveat in self.obstacles):
            return UNKNOWN
        # Such a caveat cannot reverse the card's loss, but it would overstate the card's worth.
        if any(it.bias == TOO_GOOD and self.result in it.results for it in self.caveats):
            return UNKNOWN
        return host_cores.equal_to(self.result, self.pair.theirs).rounded()

    @functools.cached_property
    def cores_freed(self) -> Estimate:
        """The cores that the server needs for the NIC's load, less those that it keeps busy beside it."""
        nic, host = self.result, self.reference
        if not all("cpu_load_server" in side.same_point for side in (nic, host)):
            return UNKNOWN
        if nic.metric == CAPACITY.metric and host.mean > 0:
            return sizing.cores_freed(host, nic, self.alone).rounded()
        before, after = (side.same_point["cpu_load_server"].sample for side in (host, nic))
        load = host.load
        if load is None or load.metric not in nic.same_point:
            return UNKNOWN
        share = nic.mean_of(load.metric) / load.mean
        needed = Sample(before.n, before.mean * share, before.sd * share)
        return intervals.difference(needed, after).rounded()


def judge(
    pairs: Iterable[Pair],
    planned_blocks: Mapping[str, float],
    margin: float = DEFAULT_MARGIN,
    caveats: Sequence[Caveat] = (),
) -> dict[Pair, Comparison]:
    """Give each pair its verdict, with Holm's correction over all of a device's pairs."""
    index, tests = CaveatIndex(caveats), run_tests(pairs, planned_blocks)
    voids = {pair: list(_why_neither_can_win(pair, index)) for pair in tests}
    capacities = [it for pair in tests for it in pair.ours if it.metric == CAPACITY.metric]
    comparisons = {}
    for table in grouped(tests, lambda pair: (pair.ours[0].device, pair.ours[0].control)).values():
        tested = [pair for pair in table if not voids[pair] and not tests[pair].single_run]
        p_values = significance.holm([tests[pair].p_value for pair in tested])
        adjusted = dict(zip(tested, p_values, strict=True))
        p_needed = ALPHA / max(1, sum(p > ALPHA for p in p_values))
        for pair in table:
            test, p = tests[pair], adjusted.get(pair, math.nan)
            obstacles = voids[pair] or list(_why_leader_cannot_win(pair, test, p <= ALPHA, index))
            is_capacity = pair.ours[0].metric == CAPACITY.metric
            comparisons[pair] = Comparison(
                pair,
                test,
                p,
                p_needed,
                margin,
                index.on(pair.ours[0], pair.theirs[0]),
                tuple(dict.fromkeys(obstacles)),
                equivalent=not obstacles and _is_equivalent(pair, test, margin, index),
                alone=sizing.by_itself(pair.ours[0], capacities) if is_capacity else None,
            )
    return comparisons


def run_tests(pairs: Iterable[Pair], planned_blocks: Mapping[str, float]) -> dict[Pair, BestOfTest]:
    """Test each pair. Those of one experiment, goal and site share a variance prior.

    `planned_blocks` gives, by experiment, the number of repetitions that every point got before the
    schedule looked at any.
    """
    tests: dict[Pair, BestOfTest] = {}
    for pool in grouped(dict.fromkeys(pairs), _pool_key).values():
        first = pool[0].ours[0]
        sides = [(pair.ours, pair.theirs) for pair in pool]
        planned = planned_blocks.get(first.experiment, math.inf)
        tests.update(
            zip(pool, significance.best_against_best(sides, first.sign, planned), strict=True)
        )
    return tests


def _pool_key(pair: Pair) -> Hashable:
    result = pair.ours[0]
    where = tuple(result.goal.where.items()) if result.goal else ()
    return result.experiment, result.goal_name, result.sign, where, result.site, result.control


def _leaders_and_others(pair: Pair, test: BestOfTest) -> tuple[Sequence[Result], Sequence[Result]]:
    """Return the settings of the side that is ahead, and those of the other side."""
    return (pair.ours, pair.theirs) if test.gain.value > 0 else (pair.theirs, pair.ours)


def _is_whole(settings: Sequence[Result]) -> bool:
    """Return whether a side was tried with all of its device's cores, and with work for them."""
    return any(
        result.cores >= (result.device_cores or math.inf) and result.limit != ROUND_TRIP
        for result in settings
    )


def _had_fewer_cores(settings: Sequence[Result], other: Result) -> bool:
    """Return whether a side had cores to spare, and yet was tried with fewer than `other` had."""
    return 0 < max(result.cores for result in settings) < other.cores and not _is_whole(settings)


def held_back(settings: Sequence[Result]) -> Result | None:
    """Return a setting that may be its side's best, had something else not limited it."""
    best = settings[0]
    could_be_best = [
        each
        for each in settings
        if each is best or (best.sign > 0 and (each.cores > best.cores or each.in_hardware))
    ]
    return next((each for each in could_be_best if each.is_lower_bound), None)


def _at_least(message: str, held: Result) -> Caveat:
    unknown = (
        "The client, the link or the highest load of the search set the limit; see checks.csv."
    )
    return Caveat("at least", message, remedy=held.load_limit.limit_evidence or unknown)


def _why_neither_can_win(pair: Pair, index: CaveatIndex) -> Iterator[Caveat]:
    ours, theirs = pair.ours[0], pair.theirs[0]
    if ours.is_baseline:
        yield Caveat("baseline", "A baseline does no security work, so it decides nothing.")
    for side, other in ((theirs, ours), (ours, theirs)):
        yield from (caveat for caveat in index.between(side, other) if caveat.voids)
        broken = side.unmasked_status in ("invalid", "failed")
        # Nothing shows that the host lacks the instructions which the card ran with.
        untried = side.on_host and not other.masked and side.unmasked_status != "unsupported"
        if side.masked and (broken or untried):
            message = f"{words.capital(side.who)} has valid trials only with its crypto instructions masked."
            yield Caveat("masked", message, remedy="Measure it with `instructions: native` too.")
    if ours.is_lower_bound and theirs.is_lower_bound:
        if ours.limit == theirs.limit == OFFERED_LOAD and ours.metric != CAPACITY.metric:
            message = "Both sides served all that they were offered, so either can do more."
            yield Caveat(ALL_SERVED, message, remedy="Offer more, or search for the capacity.")
        else:
            yield _at_least("Both sides may be able to do more than was measured.", theirs)


def _why_leader_cannot_win(
    pair: Pair, test: BestOfTest, significant: bool, index: CaveatIndex
) -> Iterator[Caveat]:
    leaders, others = _leaders_and_others(pair, test)
    leader, other = leaders[0], others[0]
    if leader.gains_by_dropping:
        yield Caveat(
            "shortfall",
            f"{words.capital(leader.who)} served only {leader.served_share:.1%} of the offered load, "
            "which may be why it is ahead.",
            remedy="Offer a load that both sides carry.",
        )
    if held := held_back(others):
        yield _at_least(f"Something else held {other.who} back, so it may be the better one.", held)
    gains = test.ours if leaders is pair.ours else test.theirs
    for setting, gain in zip(others, gains, strict=True):
        # Without a verdict yet, only a caveat that no number of repetitions can overcome counts.
        lead = gain.lower_limit() if significant else sys.float_info.max
        yield from index.could_undo(leader, setting, lead)
    if significant and 0 < gains[0].lower_limit() <= math.log(sizing.resolution_factor(other)):
        message = "The gap may be smaller than the search can resolve."
        yield Caveat("resolution", message, remedy="Lower the search's `resolution`.")
    if _had_fewer_cores(others, leader):
        most = max(setting.cores for setting in others)
        yield Caveat(
            "fewer-cores",
            f"{words.capital(other.who)} was tried with at most "
            f"{words.counted(int(most), 'core')}, and {leader.who} with more.",
            remedy="Give both sides all of their cores in the sweep.",
        )
    if test.single_run:
        message = "At least one side was measured only once, so its variation is unknown."
        yield Caveat(SINGLE_RUN, message)


def _is_equivalent(pair: Pair, test: BestOfTest, margin: float, index: CaveatIndex) -> bool:
    ours, theirs = pair.ours[0], pair.theirs[0]
    if any(held_back(side) or side[0].gains_by_dropping for side in (pair.ours, pair.theirs)):
        return False
    # Equal results of unequal numbers of cores say nothing about the side that had some to spare.
    if _had_fewer_cores(pair.ours, theirs) or _had_fewer_cores(pair.theirs, ours):
        return False
    margin /= max(map(sizing.resolution_factor, (ours, theirs)))
    return test.is_within(margin) and not (
        index.could_undo(ours, theirs, math.log(margin) + test.gain.lower_limit())
        or index.could_undo(theirs, ours, math.log(margin) + (-test.gain).lower_limit())
    )
