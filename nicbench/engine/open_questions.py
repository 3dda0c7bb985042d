"""Which workloads have a comparison that the results so far leave open."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from analysis import comparisons, pairing
from analysis.results import Levels, Result
from analysis.statistics.intervals import Sample
from analysis.statistics.significance import ALPHA
from experiments.registry import describe
from nicbench.engine.treatment import Treatment

#: The table's size is not known until every experiment has run. A guess that is too large costs a
#: block or so; one that is too small would stop at comparisons that the table then leaves open.
TABLE_ROWS = 100
#: So many workloads lend their variance to the ones under review. More would tell little more about
#: the noise, and make the pause between trials grow with the run.
_LENDERS = 24


class Questions:
    """Each of `workloads` has the points of all its settings and sites, and is known by its index."""

    def __init__(
        self, workloads: Sequence[Sequence[Treatment]], margin: float, planned: int, cap: int
    ) -> None:
        self._workloads = workloads
        self._margin = margin
        self._planned_blocks = {own[0].point.experiment: planned for own in workloads}
        self._p_needed = ALPHA / max(TABLE_ROWS, sum(map(len, workloads)))
        #: For each open workload: whether its sides seem to lie within the margin, and its p-value.
        self._open: dict[int, tuple[bool, float]] = {}
        below_cap = [index for index, own in enumerate(workloads) if len(own[0].done) < cap]
        self._lenders = below_cap[:: max(1, len(below_cap) // _LENDERS)]
        self.review(below_cap)

    def open(self, *, seeming_equal: bool) -> list[int]:
        """Return the open workloads, with the one that is nearest to a verdict first."""
        wanted = [index for index, (close, _) in self._open.items() if seeming_equal or not close]
        return sorted(wanted, key=self._open.__getitem__)

    def review(self, measured: Sequence[int]) -> None:
        """Test these workloads again, as best.csv will test them."""
        workload_of = {}
        for index in sorted({*measured, *self._lenders}) if measured else ():
            self._open.pop(index, None)
            results = [
                result for treatment in self._workloads[index] for result in _results(treatment)
            ]
            for pair in pairing.at_best_settings(results):
                if pair.ours[0].placement != "host":
                    workload_of[pair] = index
        for pair, test in comparisons.run_tests(workload_of, self._planned_blocks).items():
            both_zero = test.gain.linear and test.gain.value == 0
            if not (both_zero or test.is_settled(self._p_needed, self._margin)):
                p_value = 1.0 if test.single_run else test.p_value
                rank = (abs(test.gain.value) <= math.log(self._margin), p_value)
                index = workload_of[pair]
                self._open[index] = min(rank, self._open.get(index, rank))


def _results(treatment: Treatment) -> Iterator[Result]:
    """Yield the results so far of a point's goals. A control and a search have none."""
    point, site = treatment.point, treatment.site
    if point.factors.get("variant") or point.search:
        return
    goal_metrics = {goal.metric for goal in describe(point.experiment).goals}
    by_repetition: dict[tuple[str, Levels], dict[int, float]] = defaultdict(dict)
    for repetition, trial in treatment.done.items():
        for row in trial.rows if trial.status == "ok" else ():
            if row.metric in goal_metrics:
                by_repetition[row.metric, tuple(row.levels.items())][repetition] = row.value
    for (metric, own_levels), values in by_repetition.items():
        levels = {**point.factors, **dict(own_levels)}
        yield Result(
            point.experiment,
            site.placement,
            site.device,
            {name: level for name, level in levels.items() if level is not None},
            metric,
            sample=Sample.of(values.values()),
            values=list(values.values()),
            blocks=list(values),
        )
