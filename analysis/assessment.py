"""All that is concluded from a run. The tables, the paper and the report read it, and add nothing."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from analysis import advice, answer, checks, comparisons, pairing, timing, unjudged
from analysis.advice import NextStep
from analysis.answer import Answer
from analysis.claims import health, model, verdicts
from analysis.claims.health import HealthCheck
from analysis.claims.verdicts import ClaimVerdict
from analysis.comparisons import Comparison
from analysis.loading import load_results
from analysis.pairing import Pair
from analysis.results import CONTROL, Label, Result
from analysis.run import Run
from analysis.statistics.intervals import Estimate
from analysis.timing import Timing
from analysis.unjudged import Unjudged
from store.caveat import Caveat


@dataclass(frozen=True)
class ControlSummary:
    """How the server fared against itself in one goal of one experiment: a row of control.csv."""

    experiment: str
    goal: str
    comparisons: int
    false_alarms: int
    #: How many comparisons have an interval, and how many of those leave out 1.
    intervals: int
    missed: int
    equivalent: int
    largest_gap: float | None
    #: The least factor that would be decided nine times in ten: the median, and the worst.
    detectable: float
    detectable_worst: float


class Assessment:
    """Each part is worked out when it is first asked for."""

    def __init__(self, run: Run, label: Label = str) -> None:
        """`label` gives the name by which a sentence calls a host."""
        self.run, self.label = run, label
        #: By experiment.
        self.results = {name: load_results(run, name, label) for name in run.experiments}

    @cached_property
    def caveats(self) -> list[Caveat]:
        return checks.run_all(self.run, self.results, self.label)

    @cached_property
    def at_equal_settings(self) -> list[Comparison]:
        """The comparisons of advice.csv."""
        experiments = self.results.values()
        return [each for own in experiments for each in advice.at_equal_settings(own, self._judged)]

    @cached_property
    def at_best_settings(self) -> list[Comparison]:
        """The comparisons of best.csv, on which the answer rests."""
        experiments = self.results.values()
        return [each for own in experiments for each in advice.at_best_settings(own, self._judged)]

    @cached_property
    def answers(self) -> list[Answer]:
        return answer.answers(self.run, self.at_best_settings, self.next_steps)

    @cached_property
    def next_steps(self) -> dict[Comparison, NextStep]:
        both = [*self.at_equal_settings, *self.at_best_settings]
        return advice.next_steps(self.run, both, self._goal_results)

    @cached_property
    def costs(self) -> dict[Result, Estimate]:
        """Each side's best result over its own baseline, such as a tunnel over the plain path."""
        pairs = []
        for own in self.results.values():
            compared = pairing.at_best_settings(own)
            bests = [side[0] for pair in compared for side in (pair.ours, pair.theirs)]
            pairs += pairing.with_baseline(bests, own)
        tests = comparisons.run_tests(pairs, planned_blocks={})
        return {pair.ours[0]: test.ratio.rounded() for pair, test in tests.items()}

    @cached_property
    def claims(self) -> list[ClaimVerdict]:
        return verdicts.judge(model.studies(), self.run, self.results, self.caveats)

    @cached_property
    def health(self) -> list[HealthCheck]:
        return health.check_all(self.run, self.results, self.caveats, self.label)

    @cached_property
    def unjudged(self) -> list[Unjudged]:
        found = (unjudged.find(self.run, name, own) for name, own in self.results.items())
        return [each for own in found for each in own]

    @cached_property
    def timing(self) -> list[Timing]:
        return [timing.of(self.run, experiment) for experiment in self.results]

    @cached_property
    def control(self) -> list[ControlSummary]:
        p_needed = min((self._judged[pair].p_needed for pair in self._pairs), default=1)
        controls = (self._judged[pair] for pair in self._control_pairs)
        tested = [each for each in controls if not math.isnan(each.adjusted_p)]
        goals = pairing.grouped(
            tested, lambda each: (each.result.experiment, each.result.goal_name)
        )
        return [_summarise_control(*goal, own, p_needed) for goal, own in goals.items()]

    def touched_by(self, caveat: Caveat) -> list[Comparison]:
        """Return the comparisons of best.csv that rest on a result which the caveat touches."""
        return self._touched.get(caveat, [])

    def could_change(self, caveat: Caveat) -> list[Comparison]:
        """Return those of them that have no verdict because the caveat could reverse it."""
        return [each for each in self.touched_by(caveat) if caveat in each.obstacles]

    @cached_property
    def _touched(self) -> dict[Caveat, list[Comparison]]:
        touched: dict[Caveat, list[Comparison]] = {}
        for comparison in self.at_best_settings:
            for caveat in dict.fromkeys([*comparison.caveats, *comparison.obstacles]):
                touched.setdefault(caveat, []).append(comparison)
        return touched

    @cached_property
    def _judged(self) -> dict[Pair, Comparison]:
        """All comparisons are judged together, since the error rate holds for all of them."""
        planned = {name: advice.planned_blocks(self.run, name) for name in self.results}
        pairs = [*self._pairs, *self._control_pairs]
        return comparisons.judge(pairs, planned, self.run.margin, self.caveats)

    @cached_property
    def _pairs(self) -> list[Pair]:
        return [pair for own in self.results.values() for pair in pairing.all_pairs(own)]

    @cached_property
    def _control_pairs(self) -> list[Pair]:
        return [
            Pair((control,), (host,))
            for name, own in self.results.items()
            for control, host in pairing.with_host(pairing.goal_results(self._controls[name]), own)
        ]

    @cached_property
    def _controls(self) -> dict[str, list[Result]]:
        return {name: load_results(self.run, name, variant=CONTROL) for name in self.results}

    @cached_property
    def _goal_results(self) -> list[Result]:
        experiments = (*self.results.values(), *self._controls.values())
        return [result for own in experiments for result in own if result.goal]


def _summarise_control(
    experiment: str, goal: str, tested: Sequence[Comparison], p_needed: float
) -> ControlSummary:
    """`p_needed` is the p-value that a NIC's verdict needs in this run."""
    ratios = [each.test.ratio for each in tested]
    gaps = [max(ratio.value, 1 / ratio.value) for ratio in ratios if ratio.value > 0]
    detectable = [each.test.detectable_factor(min(p_needed, each.p_needed)) for each in tested]
    return ControlSummary(
        experiment,
        goal,
        comparisons=len(tested),
        false_alarms=sum(each.decided for each in tested),
        intervals=sum(ratio.has_interval for ratio in ratios),
        missed=sum(ratio.low > 1 or ratio.high < 1 for ratio in ratios),
        equivalent=sum(each.equivalent for each in tested),
        largest_gap=max(gaps, default=None),
        detectable=statistics.median(detectable),
        detectable_worst=max(detectable),
    )
