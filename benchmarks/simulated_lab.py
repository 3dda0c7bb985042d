"""The default run played through the real schedule and the real rules, on made-up measurements.

The points, the trials' times and the noise are those of a recorded lab run.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import cast

import numpy as np
from scipy import stats

from analysis import comparisons, pairing
from analysis.checks import stability
from analysis.comparisons import Comparison
from analysis.loading import load_results, tuples
from analysis.results import Result
from analysis.run import Run
from analysis.statistics.intervals import Sample
from experiments.reading import Judged
from experiments.trial import Site
from nicbench.engine import schedule
from nicbench.engine.request import Request
from nicbench.engine.schedule import TrialSchedule
from nicbench.engine.sweep import Point
from nicbench.engine.treatment import Treatment
from store.records import Level, Row

EXAMPLE = Path(__file__).resolve().parents[1] / "data/example-run"
SITES = (Site("host", "server", ("server",)), Site("nic", "twin", ("twin",)))
#: An outlier is a trial that is slower by this many deviations.
OUTLIER = 4.0
#: One run is too short to show rarer ones, so this share is assumed where it shows fewer.
FEWEST_OUTLIERS = 0.01
STALL_S = 3.0


@dataclass(frozen=True)
class Noise:
    #: Of one trial's logarithm, by experiment and metric.
    deviations: Mapping[tuple[str, str], float]
    #: The share of the variance that is drift, and the seconds in which drift forgets itself.
    drift: float
    memory_s: float
    #: The share of trials that are outliers.
    outliers: float
    #: How many times noisier one side is, apart from drift.
    noisier: float
    #: The deviation of the logarithm of the points' own noise.
    scatter: float
    #: The share of the time in which the testbed stalls, and trials take 1.5 to 4 times as long.
    stalls: float = 0.0
    #: By what share the twin alone slows down in ten minutes.
    own_drift: float = 0.0
    #: If not zero, the sides share no blocks, and the twin was this share slower on its day.
    offset: float = 0.0


@dataclass(frozen=True)
class Layout:
    """A point of the recorded run, with the server's results there as a pattern."""

    factors: Mapping[str, Level]
    measuring_s: float
    results: Sequence[Result]


def layout(run: Run) -> dict[str, list[Layout]]:
    found = {}
    for experiment in run.experiments:
        points = defaultdict(list)
        for cell in load_results(run, experiment):
            if cell.goal and cell.on_host:
                points[cell.trials[0]].append(cell)
        records = map(run.folder.record, points)
        found[experiment] = [
            Layout(record.factors, record.measuring_s, points[record.trial]) for record in records
        ]
    return found


def fit(run: Run) -> Noise:
    """By the moments of each trial's distance from the mean of its point."""
    deviations, scores, variances = {}, [], []
    for experiment in run.experiments:
        started = dict(tuples(run.trials(experiment), ["trial", "started"]))
        metrics = defaultdict(list)
        for cell in load_results(run, experiment):
            if cell.goal and cell.logs and cell.sample.n > 2:
                metrics[cell.metric].append(cell)
        for metric, own in metrics.items():
            logs = {cell: cell.sign * np.log(cell.values) for cell in own}
            deviation = math.sqrt(np.mean([each.var(ddof=1) for each in logs.values()]))
            deviations[experiment, metric] = deviation
            for cell, each in logs.items() if deviation > 0.01 else ():
                scaled = (each - each.mean()) / deviation / math.sqrt(1 - 1 / len(each))
                times = [started[trial] for trial in cell.trials]
                scores += [(*at, cell.on_host) for at in zip(times, scaled, strict=True)]
                variances.append((scaled @ scaled / len(each), len(each) - 1))
    time, score, host = np.array(sorted(scores)).T
    apart, products = abs(time[:, None] - time), np.outer(score, score)
    near, far = ((apart > low) & (apart <= high) for low, high in ((0, 2.5), (2.5, 8)))
    close, distant = (max(products[lag].mean(), 0.01) for lag in (near, far))
    memory_s = (apart[far].mean() - apart[near].mean()) / max(math.log(close / distant), 0.1)
    drift = min(close * math.exp(apart[near].mean() / memory_s), 0.8)
    # Taking off the mean of three halves the excess kurtosis.
    excess = 2 * max(stats.kurtosis(score), 0.0)
    sides = sorted(max(score[host == side].var() - drift, 0.05) for side in (0, 1))
    variance, freedom = np.array(variances).T
    spread = (variance**2 * freedom / (freedom + 2)).mean() / variance.mean() ** 2
    return Noise(
        deviations,
        drift,
        memory_s,
        outliers=max(excess / OUTLIER**4, FEWEST_OUTLIERS),
        noisier=math.sqrt(sides[1] / sides[0]),
        scatter=math.sqrt(math.log(max(spread, 1.0))) / 2,
    )


class Study:
    """One run. Of its points, `share` truly differ by `factor`, in either direction."""

    def __init__(self, noise: Noise, seed: int, factor: float = 1.0, share: float = 0.5) -> None:
        self.time_s = 0.0
        #: For each of the twin's results, the logarithm of the factor by which it is better.
        self.truth: dict[Result, float] = {}
        self._noise, self._seed, self._factor, self._share = noise, seed, factor, share
        self._random = np.random.default_rng([seed, round(100 * factor)])
        self._drift = self._random.normal()
        #: When the last stall ends, and the logarithm of its slowdown.
        self._stall = (0.0, 0.0)

    def play(self, points: Mapping[str, Sequence[Layout]], budget: float = 0) -> list[Comparison]:
        """At quick effort, or with a budget of this many times its planned time."""
        trial_schedule = TrialSchedule(Request(seed=self._seed), spare_s=schedule.SPARE_S)
        if budget:
            # The schedule asks only whether there is a budget. The deadline is kept here.
            trial_schedule = TrialSchedule(Request(seed=self._seed, budget="1h"))
        measured = [
            list(self._measure(name, own, trial_schedule, budget)) for name, own in points.items()
        ]
        pairs = [pair for own in measured for pair in pairing.all_pairs(own)]
        planned = dict.fromkeys(points, 4 if budget else 3)
        caveats = [caveat for own in measured for caveat in stability.check(own)]
        return list(comparisons.judge(pairs, planned, caveats=caveats).values())

    def _measure(
        self,
        experiment: str,
        points: Sequence[Layout],
        trial_schedule: TrialSchedule,
        budget: float,
    ) -> Iterator[Result]:
        waiting, about = [], {}
        for each in points:
            point = SimpleNamespace(
                experiment=experiment, factors=each.factors, repetitions=3, search=None
            )
            differs = self._random.random() < self._share
            gain = differs * self._random.choice([-1, 1]) * math.log(self._factor)
            scale = math.exp(self._noise.scatter * (self._random.normal() - self._noise.scatter))
            for site in SITES:
                waiting.append(Treatment(site, cast(Point, point), each.measuring_s))
                about[id(waiting[-1])] = (each, gain * (site.placement == "nic"), scale)
        planned_s = 6 * sum(each.results[0].trial_s for each in points)
        deadline = self.time_s + budget * planned_s if budget else math.inf
        for cell, repetition in trial_schedule.trials(waiting):
            if self.time_s + cell.measuring_s > deadline:
                break
            cell.done[repetition] = self._trial(cell.site, *about[id(cell)])
        for cell in waiting:
            each, gain, _ = about[id(cell)]
            for place, pattern in enumerate(each.results):
                values = [result.rows[place].value for result in cell.done.values()]
                result = Result(
                    experiment,
                    cell.site.placement,
                    cell.site.device,
                    pattern.levels,
                    pattern.metric,
                    sample=Sample.of(values),
                    values=values,
                    trials=[f"{id(cell)}-{repetition}" for repetition in cell.done],
                    blocks=() if self._noise.offset else [*cell.done],
                )
                self.truth[result] = gain
                yield result

    def _trial(self, site: Site, point: Layout, gain: float, scale: float) -> Judged:
        noise, trial_s = self._noise, point.results[0].trial_s
        self.time_s += trial_s
        kept = math.exp(-trial_s / noise.memory_s)
        fresh, shared, *own = self._random.normal(size=2 + len(point.results))
        self._drift = kept * self._drift + math.sqrt(1 - kept**2) * fresh
        side = (noise.noisier if site.placement == "nic" else 1) / math.hypot(noise.noisier, 1)
        outlier = OUTLIER * (self._random.random() < noise.outliers)
        if noise.stalls and self._random.random() < noise.stalls * trial_s / STALL_S:
            self._stall = (self.time_s + STALL_S, math.log(self._random.uniform(1.5, 4)))
        if self.time_s < self._stall[0]:
            gain -= self._stall[1]
        if site.placement == "nic":
            gain += math.log1p(-noise.offset) + math.log1p(-noise.own_drift * self.time_s / 600)
        rows = []
        for result, apart in zip(point.results, own, strict=True):
            # The results of one trial have half of its noise in common.
            score = math.sqrt(noise.drift) * self._drift - outlier
            score += math.sqrt(1 - noise.drift) * side * scale * (shared + apart)
            score /= math.sqrt(1 + noise.outliers * OUTLIER**2)
            log = gain + noise.deviations[result.experiment, result.metric] * score
            levels = {n: at for n, at in result.levels.items() if point.factors.get(n, at) != at}
            rows.append(Row(result.metric, math.exp(result.sign * log), "", levels))
        return Judged("ok", "", tuple(rows))
