"""Where a run's time went. Every record counts here, also those that were retried or redone."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from analysis.run import Run


@dataclass(frozen=True)
class Timing:
    """One experiment's row of timing.csv. Imported logs do not say how long their run took."""

    experiment: str
    trials: int
    #: The trials that are not valid, or that later ones have replaced.
    unused_trials: int
    launches: int
    #: How long the tools were asked to measure.
    measuring_s: float
    wall_s: float = math.nan
    #: The time during which at least one trial ran, and the rest.
    in_trials_s: float = math.nan
    between_trials_s: float = math.nan
    #: How many trials ran at once, on average.
    parallel: float = math.nan
    measuring_share: float = math.nan


def of(run: Run, experiment: str) -> Timing:
    trials, launches = run.trials(experiment), run.folder.launches(experiment)
    used = (trials["standing"] == "current") & (trials["status"] == "ok")
    measuring_s = float(trials["measuring_s"].sum())
    counts = Timing(experiment, len(trials), int((~used).sum()), len(launches), measuring_s)
    if not launches:
        return counts

    last_ended = trials.groupby("launch")["ended"].max().to_dict()
    wall_s = 0.0
    for launch in launches:
        finish = run.folder.finish(launch)
        ended = max(launch.started, last_ended.get(launch.number, 0), finish.ended if finish else 0)
        wall_s += ended - launch.started
    spans = [span for span in zip(trials["started"], trials["ended"], strict=True) if span[0] > 0]
    in_trials_s = _covered_s(spans)
    parallel = sum(end - start for start, end in spans) / in_trials_s if in_trials_s else math.nan
    share = measuring_s / parallel / wall_s if wall_s and parallel > 0 else math.nan
    return replace(
        counts,
        wall_s=round(wall_s, 3),
        in_trials_s=round(in_trials_s, 3),
        between_trials_s=round(max(wall_s - in_trials_s, 0.0), 3),
        parallel=round(parallel, 3),
        measuring_share=round(share, 3),
    )


def _covered_s(spans: Iterable[tuple[float, float]]) -> float:
    """Return the length of the union of these spans of time."""
    total, reached = 0.0, -math.inf
    for start, end in sorted(spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total
