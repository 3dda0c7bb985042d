"""Warnings of drift, outliers and a busy host. No trial is ever dropped because of one.

A warning needs both significance and size.

Drift and outliers are sought in the goal metrics, on the logarithm. For each warning: its test, its
least size, and what it needs.

- `drift` of a device: t test on the slopes of all its points over their repetitions; 5% from first
  to last; 5 points with 2 repetitions.
- `drift` of a point: t test on its least-squares slope, unless the whole device drifts; 5% from
  first to last; 5 repetitions.
- `outlier`: The values farthest from the median, in turn, against the rest (after Rosner); at most
  one in five, and ten; 10% from the median; 5 repetitions.
- `busy-host`: CPU use before a launch's first trial; Half a core.

Each of the three tests is set to a 1% chance of any false alarm in a whole experiment (Bonferroni).
A seeded simulation in `tests/analysis/verdicts/test_stability.py` requires that at least 95% of
steady experiments, with log-normal noise of up to 10%, get no warning at all. The price is that
with five repetitions only gross faults show. Real noise has heavier tails, and gives more outliers.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from analysis.run import Run
from analysis.tables.words import brief
from analysis.verdicts.cells import SERVER, Cell
from analysis.verdicts.findings import Finding

#: For each of the three tests, the chance of a false alarm anywhere in an experiment.
ALPHA = 0.01
#: The least change from first to last repetition, and the least distance from the median.
DRIFT = 0.05
OUTLIER = 0.10
BUSY_CORES = 0.5
#: The fewest repetitions of a point, or points of a device, that are tested.
FEWEST = 5
MOST_OUTLIERS = 10


def check(cells: Sequence[Cell]) -> Iterator[Finding]:
    """Drift and outliers in the goal metrics of one experiment."""
    watched = [cell for cell in cells if cell.goal and len(cell.values) > 1]
    by_device = defaultdict(list)
    for cell in watched:
        by_device[cell.device].append(cell)
    for group in by_device.values():
        common = _device_drift(group, ALPHA / len(by_device))
        if common:
            yield common
        for cell in group:
            if len(cell.values) >= FEWEST:
                yield from _outliers(cell, ALPHA / len(watched))
                if not common:
                    yield from _point_drift(cell, ALPHA / len(watched))


def busy_hosts(
    run: Run, experiment: str, cells: Sequence[Cell], label: Callable[[str], str] = str
) -> Iterator[Finding]:
    trials = run.trials(experiment)
    counted = trials[(trials["standing"] == "current") & (trials["status"] == "ok")]
    for launch, ours in counted.groupby("launch"):
        # The load is sampled once a launch, so a device's first records hold all there is.
        launched = trials[trials["launch"] == launch]
        firsts = {
            name for each in (launched, ours) for name in each.groupby("device").head(1)["trial"]
        }
        loads: dict[str, float] = {}
        for trial in sorted(firsts):
            loads |= run.folder.record(trial).evidence.get("background_load", {})
        for host, cores in sorted(loads.items()):
            took_part = (ours["device"] == host) | (host in run.devices("client"))
            names = set(
                ours["trial"][took_part | ((ours["placement"] == "split") & (host == SERVER))]
            )
            if cores >= BUSY_CORES and names:
                message = (
                    f"{label(host)} had {brief(cores)} cores busy before launch {launch} began, which "
                    f"may have slowed its trials. Stop the other work, then use redo={experiment}."
                )
                touched = [cell for cell in cells if not names.isdisjoint(cell.trials)]
                found = Finding("busy-host", experiment, host, message, touched, sorted(names))
                yield replace(found, kind="stability", bias=-1)


def _scaled(cell: Cell) -> NDArray[np.float64]:
    """Noise in rates and times is a share of the value, so tests work on the logarithm."""
    values = np.array(cell.values, dtype="float64")
    # A zero is as far out as a value can be, and must not make the logarithm infinite.
    least = values.max() / 1000 if values.max() > 0 else 1
    return np.asarray(np.log(values.clip(min=least)))


def _chance(effect: float, error: float, freedom: int) -> float:
    """Student's two-sided p-value."""
    return float(2 * stdtr(freedom, -abs(effect) / error)) if error > 0 else float(effect == 0)


def _trend(cell: Cell) -> tuple[float, float]:
    """The fitted change of the logarithm from the first repetition to the last, and its error."""
    logs = _scaled(cell)
    place = np.linspace(-0.5, 0.5, len(logs))
    change = float(place @ logs / (place @ place))
    rest = logs - logs.mean() - change * place
    return change, math.sqrt(rest @ rest / max(len(logs) - 2, 1) / (place @ place))


def _point_drift(cell: Cell, alpha: float) -> Iterator[Finding]:
    change, error = _trend(cell)
    if abs(math.expm1(change)) >= DRIFT and _chance(change, error, len(cell.values) - 2) < alpha:
        message = (
            f"{cell.metric} on {cell.called} {'rose' if change > 0 else 'fell'} by "
            f"{abs(math.expm1(change)):.0%} over {len(cell.values)} repetitions, so its interval "
            "is not to be trusted. Look for heat, frequency scaling or other work."
        )
        yield replace(
            Finding.at(cell, "drift", message), kind="stability", size=math.exp(abs(change))
        )


def _device_drift(cells: Sequence[Cell], alpha: float) -> Finding | None:
    """A trend that the points share shows even when each has only two or three repetitions."""
    # Metrics of one trial move together, and must not count as independent witnesses.
    by_trial = defaultdict(list)
    for cell in cells:
        by_trial[cell.trials[0]].append(cell.sign * _trend(cell)[0])
    gains = np.array([np.mean(each) for each in by_trial.values()])
    if len(gains) < FEWEST:
        return None
    change = math.expm1(gains.mean())
    error = gains.std(ddof=1) / math.sqrt(len(gains))
    if abs(change) < DRIFT or _chance(gains.mean(), error, len(gains) - 1) >= alpha:
        return None
    device = cells[0].device
    message = (
        f"{cells[0].called} became {abs(change):.0%} {'faster' if change > 0 else 'slower'} from the first "
        f"repetition to the last, on average over {len(gains)} points. Look for heat, frequency "
        "scaling or other work."
    )
    trials = sorted({trial for cell in cells for trial in cell.trials})
    found = Finding("drift", cells[0].experiment, device, message, cells, trials, "stability")
    return replace(found, size=math.exp(abs(gains.mean())))


def _outliers(cell: Cell, alpha: float) -> Iterator[Finding]:
    """Rosner's test: peel off the farthest values in turn, so that two cannot hide each other."""
    logs = _scaled(cell)
    order = np.argsort(-abs(logs - np.median(logs)), kind="stable")
    steps = min(len(logs) // FEWEST, MOST_OUTLIERS)
    count = 0
    for step in range(steps):
        rest = logs[order[step + 1 :]]
        error = rest.std(ddof=1) * math.sqrt(1 + 1 / len(rest))
        chance = _chance(logs[order[step]] - rest.mean(), error, len(rest) - 1)
        if chance * (len(rest) + 1) * steps < alpha:
            count = step + 1
    median = float(np.median(cell.values))
    far = [at for at in order[:count] if abs(cell.values[at] - median) >= OUTLIER * abs(median)]
    if far:
        message = (
            f"{cell.metric} on {cell.called} is far from its median of {brief(median, cell.unit)} "
            f"in {len(far)} of {len(logs)} repetitions (farthest: "
            f"{brief(cell.values[far[0]], cell.unit)}). The mean includes them."
        )
        trials = [cell.trials[at] for at in sorted(far)]
        size = math.exp(abs(logs.mean() - np.delete(logs, far).mean()))
        found = Finding.at(cell, "outlier", message)
        yield replace(found, kind="stability", trials=trials, size=size)
