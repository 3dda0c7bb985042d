"""Finds drift, outliers and a busy host. No trial is ever dropped because of one.

Drift and outliers are sought in the goal metrics, on the logarithm. A caveat needs both significance
and size:

- `drift` of a device: a t test on the slopes of all its points. It needs 5 points with 2 repetitions,
  and a change of 5% from the first repetition to the last.
- `drift` of a point, unless the whole device drifts: a t test on its least-squares slope. It needs 5
  repetitions, and the same change.
- `outlier`: the values farthest from the median are tested in turn against the rest (after Rosner),
  up to one in five and at most ten. It needs 5 repetitions, and a distance of 10% from the median.
- `busy-host`: half a core was busy before a launch's first trial. That is a brief look, so it
  does not count if the trials' own counters show no other work.

Each of the three tests is set to a 1% chance of any false alarm in a whole experiment (Bonferroni).
A seeded simulation in `tests/analysis/verdicts/test_stability.py` requires that at least 95% of
steady experiments, with log-normal noise of up to 10%, get no warning at all. The price is that
with five repetitions only gross faults show. Real noise has heavier tails, and gives more outliers.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from analysis import naming, words
from analysis.caveats import TOO_POOR, at_point, on_device
from analysis.pairing import grouped
from analysis.results import SERVER, Label, Result
from analysis.run import Run
from analysis.words import brief, lower
from store.caveat import Caveat, Place
from store.placements import IN_FRONT

ALPHA = 0.01
MIN_DRIFT = 0.05
MIN_OUTLIER_DISTANCE = 0.10
MIN_BUSY_CORES = 0.5
#: A host was quiet if other programs took less than this, in a sample of so many of its trials.
_QUIET_CORES, _TRIALS_READ = 0.1, 40
#: The fewest repetitions of a point, or points of a device, that are tested.
MIN_COUNT = 5
MOST_OUTLIERS = 10
_DRIFT_REMEDY = "Look for heat, frequency scaling or other work."


def check(results: Sequence[Result]) -> Iterator[Caveat]:
    """Yield the `drift` and `outlier` caveats of one experiment."""
    watched = [result for result in results if result.goal and len(result.values) > 1]
    by_device = grouped(watched, lambda result: result.device)
    for own in by_device.values():
        if device_drift := _device_drift(own, ALPHA / len(by_device)):
            yield device_drift
        for result in own:
            if len(result.values) >= MIN_COUNT:
                yield from _outliers(result, ALPHA / len(watched))
                if not device_drift:
                    yield from _point_drift(result, ALPHA / len(watched))


def busy_hosts(
    run: Run, experiment: str, results: Sequence[Result], label: Label = str
) -> Iterator[Caveat]:
    """Yield a `busy-host` caveat for each host that had other work when a launch began."""
    trials = run.trials(experiment)
    valid = trials[(trials["standing"] == "current") & (trials["status"] == "ok")]
    for launch, counted in valid.groupby("launch"):
        # The load is sampled once a launch, so a device's first records hold all there is.
        tables = (trials[trials["launch"] == launch], counted)
        firsts = {trial for table in tables for trial in table.groupby("device").head(1)["trial"]}
        loads: dict[str, float] = {}
        for trial in sorted(firsts):
            loads |= run.folder.record(trial).evidence.get("background_load", {})
        for host, cores in sorted(loads.items()):
            took_part = (counted["device"] == host) | (host in run.devices("client"))
            behind_gateway = counted["placement"].isin(IN_FRONT) & (host == SERVER)
            slowed = set(counted["trial"][took_part | behind_gateway])
            total = run.facts(experiment).get(host, {}).get("cores") or 0
            if cores >= MIN_BUSY_CORES and slowed and not _was_quiet(run, host, sorted(slowed)):
                yield Caveat(
                    "busy-host",
                    f"The machine “{label(host)}” had {brief(cores)} cores busy before the measuring "
                    "began, which may have slowed its trials.",
                    remedy="Stop the other work.",
                    kind="stability",
                    place=Place(experiment, host),
                    results=tuple(each for each in results if not slowed.isdisjoint(each.trials)),
                    trials=tuple(sorted(slowed)),
                    bias=TOO_POOR,
                    # The trials had at least the cores that were left.
                    max_factor=total / (total - cores) if total > cores else math.inf,
                )


def _was_quiet(run: Run, host: str, trials: Sequence[str]) -> bool:
    """Return whether the host's counters show that its other work had ended by these trials."""
    records = map(run.folder.record, trials[:: math.ceil(len(trials) / _TRIALS_READ)])
    usages = [it for record in records if (it := record.evidence.get("host_usage", {}).get(host))]
    foreign_s, window_s = (sum(it[key] for it in usages) for key in ("foreign_s", "window_s"))
    return foreign_s < _QUIET_CORES * window_s


def _logs(result: Result) -> NDArray[np.float64]:
    """Noise in rates and times is a share of the value, so the tests work on the logarithm."""
    values = np.array(result.values, dtype="float64")
    # A zero is as far out as a value can be, and must not make the logarithm infinite.
    floor = values.max() / 1000 if values.max() > 0 else 1
    return np.asarray(np.log(values.clip(min=floor)))


def _subject(result: Result) -> str:
    """Return the opening of a sentence about a result, such as `The throughput on card`."""
    return f"The {lower(naming.metric(result.experiment, result.metric))} on {result.who}"


def _p_value(effect: float, error: float, degrees_of_freedom: int) -> float:
    """Return Student's two-sided p-value."""
    if error > 0:
        return float(2 * stdtr(degrees_of_freedom, -abs(effect) / error))
    return float(effect == 0)


def _trend(result: Result) -> tuple[float, float]:
    """Return the fitted change of the logarithm over all repetitions, and its standard error."""
    logs = _logs(result)
    time = np.linspace(-0.5, 0.5, len(logs))
    change = float(time @ logs / (time @ time))
    residuals = logs - logs.mean() - change * time
    return change, math.sqrt(residuals @ residuals / max(len(logs) - 2, 1) / (time @ time))


def _point_drift(result: Result, alpha: float) -> Iterator[Caveat]:
    change, error = _trend(result)
    share, count = abs(math.expm1(change)), len(result.values)
    if share >= MIN_DRIFT and _p_value(change, error, count - 2) < alpha:
        caveat = Caveat(
            "drift",
            f"{_subject(result)} {'rose' if change > 0 else 'fell'} by "
            f"{share:.0%} over {count} repetitions, so its interval is not to be trusted.",
            remedy=_DRIFT_REMEDY,
            kind="stability",
            max_factor=math.exp(abs(change)),
        )
        yield at_point(caveat, result)


def _device_drift(results: Sequence[Result], alpha: float) -> Caveat | None:
    """A trend that the points share shows even when each has only two or three repetitions."""
    # The metrics of one trial move together, and must not count as independent witnesses.
    points = grouped(results, lambda result: result.trials[0]).values()
    gains = np.array([np.mean([each.sign * _trend(each)[0] for each in own]) for own in points])
    if len(gains) < MIN_COUNT:
        return None
    change = math.expm1(gains.mean())
    error = gains.std(ddof=1) / math.sqrt(len(gains))
    if abs(change) < MIN_DRIFT or _p_value(gains.mean(), error, len(gains) - 1) >= alpha:
        return None
    caveat = Caveat(
        "drift",
        f"{words.capital(results[0].who)} became {abs(change):.0%} {'faster' if change > 0 else 'slower'} "
        f"from the first repetition to the last, on average over {len(gains)} points.",
        remedy=_DRIFT_REMEDY,
        kind="stability",
        max_factor=math.exp(abs(gains.mean())),
    )
    return on_device(caveat, results)


def _outliers(result: Result, alpha: float) -> Iterator[Caveat]:
    """Rosner's test peels off the farthest values in turn, so that two cannot hide each other."""
    logs, values = _logs(result), result.values
    order = np.argsort(-abs(logs - np.median(logs)), kind="stable")
    steps = min(len(logs) // MIN_COUNT, MOST_OUTLIERS)
    count = 0
    for step in range(steps):
        rest = logs[order[step + 1 :]]
        error = rest.std(ddof=1) * math.sqrt(1 + 1 / len(rest))
        p_value = _p_value(logs[order[step]] - rest.mean(), error, len(rest) - 1)
        if p_value * (len(rest) + 1) * steps < alpha:
            count = step + 1
    median = float(np.median(values))
    far = [
        i for i in order[:count] if abs(values[i] - median) >= MIN_OUTLIER_DISTANCE * abs(median)
    ]
    if far:
        caveat = Caveat(
            "outlier",
            f"{_subject(result)} is far from its median of "
            f"{brief(median, result.unit)} in {len(far)} of {len(logs)} repetitions (farthest: "
            f"{brief(values[far[0]], result.unit)}). The mean includes them.",
            kind="stability",
            trials=tuple(result.trials[index] for index in sorted(far)),
            max_factor=math.exp(abs(logs.mean() - np.delete(logs, far).mean())),
        )
        yield at_point(caveat, result)
