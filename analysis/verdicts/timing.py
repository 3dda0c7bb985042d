"""Where a run's time went. Every record counts here, also those that were retried or redone."""

import math
from collections.abc import Iterable

from analysis.run import Run

COLUMNS: dict[str, type] = {
    **{"experiment": str, "trials": int, "measuring_s": float, "wall_s": float},
    **dict.fromkeys(["in_trials_s", "between_trials_s", "parallel", "measuring_share"], float),
    **{"launches": int, "unused_trials": int},
}


def row(run: Run, experiment: str) -> dict[str, object]:
    trials = run.trials(experiment)
    launches = run.folder.launches(experiment)
    used = (trials["standing"] == "current") & (trials["status"] == "ok")
    measuring_s = float(trials["measuring_s"].sum())
    result: dict[str, object] = {
        "experiment": experiment,
        "trials": len(trials),
        "measuring_s": measuring_s,
        "launches": len(launches),
        "unused_trials": int((~used).sum()),
    }
    if not launches:  # Imported logs do not say how long their run took.
        return result

    last = trials.groupby("launch")["ended"].max().to_dict()
    wall_s = 0.0
    for launch in launches:
        finish = run.folder.finish(launch)
        ended = max(launch.started, last.get(launch.number, 0), finish.ended if finish else 0)
        wall_s += ended - launch.started
    spans = [span for span in zip(trials["started"], trials["ended"], strict=True) if span[0] > 0]
    in_trials_s = _covered(spans)
    parallel = sum(end - start for start, end in spans) / in_trials_s if in_trials_s else math.nan
    share = measuring_s / parallel / wall_s if wall_s and parallel > 0 else math.nan
    times = {
        "wall_s": wall_s,
        "in_trials_s": in_trials_s,
        "between_trials_s": max(wall_s - in_trials_s, 0.0),
        "parallel": parallel,
        "measuring_share": share,
    }
    return result | {name: round(value, 3) for name, value in times.items()}


def _covered(spans: Iterable[tuple[float, float]]) -> float:
    """The time during which at least one trial ran."""
    total, reached = 0.0, -math.inf
    for start, end in sorted(spans):
        total += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return total
