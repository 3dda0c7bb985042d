"""Decides which trial comes next. It is pure: it knows only the results so far."""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from experiments.registry import describe
from nicbench.engine import stopping
from nicbench.engine.request import Request
from nicbench.engine.treatment import Treatment
from store.records import Level, canonical, digest

#: What the default run may add to each experiment. It keeps the whole run well within 12 minutes.
SPARE_S = 24.0
#: Sides that seem equal take long to be shown so, and get a block only in one round of this many.
_EQUAL_SIDES_EVERY = 3
#: About what a trial takes beside its measuring.
_SETUP_S = 0.2

#: Treatments with one repetition number, to be measured one right after the other.
Block = list[tuple[Treatment, int]]


@dataclass(frozen=True)
class TrialSchedule:
    """The order and the number of one experiment's trials."""

    request: Request
    #: The time that a fixed effort may add, where the sides seem to differ.
    spare_s: float = 0.0
    #: Whether an earlier launch has been through these trials, so that it has added all that it would.
    finished: bool = False

    def min_repetitions(self, treatment: Treatment) -> int:
        """Return how many repetitions a treatment gets, whatever they show."""
        if not self.request.adaptive or treatment.profiled:
            return treatment.point.repetitions
        return min(stopping.MIN_REPETITIONS, self.request.cap)

    def is_imprecise(self, treatment: Treatment) -> bool:
        """Return whether a treatment has an interval that is too wide for adaptive effort."""
        if not self.request.adaptive:
            return False
        samples = treatment.samples.running.values()
        return any(sample.trusted_width() > self.request.precision for sample in samples)

    def trials(self, treatments: list[Treatment]) -> Iterator[tuple[Treatment, int]]:
        """Yield every trial, as its treatment and repetition. Each must be measured before the next."""
        yield from self.planned_trials(treatments)
        for block in self.extra_blocks(treatments):
            yield from block

    def planned_trials(self, treatments: list[Treatment]) -> Iterator[tuple[Treatment, int]]:
        """Yield the trials that each treatment needs for itself.

        They come round by round, so that drift hits all points alike.
        """
        while waiting := [each for each in treatments if self._needs_trial(each)]:
            repetition = min(each.next_repetition for each in waiting)
            for treatment in self._shuffled(waiting, repetition):
                if treatment.next_repetition == repetition and self._needs_trial(treatment):
                    yield treatment, repetition

    def extra_blocks(self, treatments: list[Treatment]) -> Iterator[Block]:
        """Yield what follows the planned trials of all sites. Each must be measured before the next."""
        if self.finished:
            return
        compared = [each for each in treatments if not each.point.search]
        if compared and (self.request.adaptive or self.spare_s):
            yield from self._blocks_for_open_comparisons(_grouped(compared, _workload_levels))
        if self.request.budgeted:
            yield from self._blocks_for_widest_intervals(_grouped(treatments, _point_levels))

    def _blocks_for_open_comparisons(self, workloads: list[list[Treatment]]) -> Iterator[Block]:
        """Yield, in rounds, a block for each undecided workload, the nearest to a verdict first."""
        treatments = list(itertools.chain.from_iterable(workloads))
        planned = min(map(self.min_repetitions, treatments))
        if planned < 2 or len({each.site for each in treatments}) < 2:
            return
        # Late, since it needs SciPy.
        from nicbench.engine import open_questions

        adaptive = self.request.adaptive
        left_s = math.inf if adaptive else self.spare_s - self._spare_spent_s(treatments)
        questions = open_questions.Questions(
            workloads, self.request.margin, planned, self.request.cap
        )
        idle = False
        for round_number in itertools.count(1):
            equal_sides_too = adaptive and (idle or round_number % _EQUAL_SIDES_EVERY == 0)
            measured = []
            for index in questions.open(seeming_equal=equal_sides_too):
                chosen = [each for each in workloads[index] if _is_worth_repeating(each)]
                if (
                    not _has_both_sides(chosen)
                    or max(each.tried for each in chosen) >= self.request.cap
                ):
                    continue
                block_s = sum(map(_trial_s, chosen))
                if block_s <= left_s:
                    left_s -= block_s
                    measured.append(index)
                    yield self._block(chosen)
            idle = not measured
            if idle and (equal_sides_too or not adaptive):
                return
            questions.review(measured)

    def _spare_spent_s(self, treatments: list[Treatment]) -> float:
        """Return the spare time that earlier launches have used."""
        return sum(
            _trial_s(each) * max(0, each.tried - self.min_repetitions(each)) for each in treatments
        )

    def _blocks_for_widest_intervals(self, points: list[list[Treatment]]) -> Iterator[Block]:
        """Yield a block for the point whose interval is the widest, again and again."""
        queue = [(-_widest(treatments), index) for index, treatments in enumerate(points)]
        heapq.heapify(queue)
        while queue and queue[0][0] < 0:
            index = queue[0][1]
            if chosen := [each for each in points[index] if _is_worth_repeating(each)]:
                yield self._block(chosen)
            heapq.heapreplace(queue, (-_widest(points[index]), index))

    def _block(self, treatments: list[Treatment]) -> Block:
        """Return a trial of each treatment, under a repetition number that none of them has used."""
        used = [max([each.samples.highest_repetition, *each.failed]) for each in treatments]
        repetition = max(used) + 1
        return [(treatment, repetition) for treatment in self._shuffled(treatments, repetition)]

    def _needs_trial(self, treatment: Treatment) -> bool:
        if not treatment.measurable:
            return False
        if treatment.next_repetition <= self.min_repetitions(treatment):
            return True
        below_cap = treatment.next_repetition <= self.request.cap
        return not self.request.budgeted and below_cap and self.is_imprecise(treatment)

    def _shuffled(self, treatments: list[Treatment], repetition: int) -> list[Treatment]:
        """Return the treatments in a seeded order that survives a restart.

        It keeps a workload's settings together, and within them a point's placements and its control.
        """

        def position(treatment: Treatment) -> list[str]:
            own = [treatment.site.placement, treatment.site.device, treatment.point.factors]
            groups = (_workload_levels(treatment), _point_levels(treatment), own)
            return [digest([self.request.seed, repetition, group]) for group in groups]

        return sorted(treatments, key=position)


def _point_levels(treatment: Treatment) -> dict[str, Level]:
    """Return the levels that a point shares with its control."""
    return {name: level for name, level in treatment.point.factors.items() if name != "variant"}


def _workload_levels(treatment: Treatment) -> dict[str, Level]:
    """Return the levels that say what the work is, without those that say how it is done."""
    description = describe(treatment.point.experiment)
    tunable = {*description.settings, "accelerator", "offload"}
    if ways := description.modes or description.mask:
        tunable.add(ways.factor)
    return {name: level for name, level in _point_levels(treatment).items() if name not in tunable}


def _grouped(
    treatments: list[Treatment], key: Callable[[Treatment], object]
) -> list[list[Treatment]]:
    groups = defaultdict(list)
    for treatment in treatments:
        groups[canonical(key(treatment))].append(treatment)
    return list(groups.values())


def _trial_s(treatment: Treatment) -> float:
    return treatment.measuring_s + _SETUP_S


def _is_worth_repeating(treatment: Treatment) -> bool:
    # A point that mostly fails its checks would swallow the time.
    return treatment.measurable and treatment.samples.statuses["ok"] * 2 >= len(treatment.done) > 0


def _has_both_sides(treatments: list[Treatment]) -> bool:
    placements = {each.site.placement for each in treatments if "variant" not in each.point.factors}
    return "host" in placements and len(placements) > 1


def _widest(treatments: list[Treatment]) -> float:
    """Return the widest relative interval among those of the treatments that are worth repeating."""
    widths = [
        sample.trusted_width()
        for treatment in filter(_is_worth_repeating, treatments)
        for sample in treatment.samples.running.values()
        if not sample.all_zero
    ]
    return max(widths, default=0)
