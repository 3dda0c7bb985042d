"""How often the advice errs, and how often it decides: in simulation, and against a real twin.

python -m benchmarks.advice [--runs 200] [--fit RUN]       seeded simulation
python -m benchmarks.advice --twins 5 [--sweeps DIR]       real runs on the lab, 7 minutes each
"""

import argparse
import math
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

from analysis import verdict_tables
from analysis.run import Run
from benchmarks import simulated_lab
from benchmarks.simulated_lab import Layout, Noise, Study

TWIN = "format: 1\nlab: true\nnics:\n  twin: {profile: generic}\n"
#: The true factor, and the budget in planned times of the default run, which has none.
CASES = ((1.0, 0), (2.0, 0), (1.0, 3), (1.5, 3))


@dataclass(frozen=True)
class Outcome:
    #: The share of runs with a verdict where the sides are equal.
    false_runs: float
    #: The share of true differences that were decided, and how many the wrong way.
    decided: float
    wrong_way: int
    coverage: float
    #: The share of equal sides that were shown to be equivalent.
    equivalent: float
    minutes: float


def simulate(
    points: Mapping[str, Sequence[Layout]], noise: Noise, runs: int, factor: float, budget: float
) -> Outcome:
    false, decided, wrong, covered, equivalent, minutes = [], [], 0, [], [], []
    for seed in range(runs):
        study = Study(noise, seed, factor)
        ruled = [each for each in study.play(points, budget) if not each.withheld]
        truths = [(each, study.truth[each.result]) for each in ruled]
        false.append(any(each.decided for each, truth in truths if not truth))
        equivalent += [each.equivalent for each, truth in truths if not truth]
        decided += [each.decided for each, truth in truths if truth]
        for each, truth in truths:
            wrong += bool(each.decided and truth * each.test.gain.value < 0)
            ratio = each.ratio
            covered.append(ratio.low <= math.exp(each.test.sign * truth) <= ratio.high)
        minutes.append(study.time_s / 60)
    share = fmean(decided) if decided else math.nan
    return Outcome(fmean(false), share, wrong, fmean(covered), fmean(equivalent), max(minutes))


def harsher(noise: Noise) -> Noise:
    """Worse than the lab in each way that the method could trip over."""
    return replace(
        noise,
        outliers=max(noise.outliers, 0.03),
        noisier=max(noise.noisier, 2.0),
        scatter=max(noise.scatter, 0.4),
    )


def simulations(fitted_to: Path, runs: int, jobs: int | None) -> None:
    points = simulated_lab.layout(Run(simulated_lab.EXAMPLE))
    fitted = simulated_lab.fit(Run(fitted_to))
    default = simulated_lab.fit(Run(simulated_lab.EXAMPLE))
    fitted = replace(fitted, deviations={**default.deviations, **fitted.deviations})
    print("Targets: false verdicts in at most 5% of runs, 90% decided, none wrong, 93% covered")
    for name, noise in (("Fitted", fitted), ("Harsher", harsher(fitted))):
        print(
            f"{name} noise, {runs} runs a line: deviation up to {max(noise.deviations.values()):.2f}, "
            f"{noise.drift:.0%} drift over {noise.memory_s:.0f} s, {noise.outliers:.1%} outliers, "
            f"one side {noise.noisier:.1f} times noisier, points scatter by {noise.scatter:.2f}"
        )
        with ProcessPoolExecutor(jobs) as pool:
            outcomes = list(
                pool.map(partial(simulate, points, noise, runs), *zip(*CASES, strict=True))
            )
        for (factor, _), found in zip(CASES, outcomes, strict=True):
            decided = f"{found.decided:.1%} decided, {found.wrong_way} wrong; " * (factor > 1)
            print(
                f"  factor {factor:3g}, at most {found.minutes:4.1f} min: {decided}false verdicts in "
                f"{found.false_runs:.1%} of runs; {found.coverage:.1%} covered; "
                f"{found.equivalent:.0%} of equals equivalent",
                flush=True,
            )


def twins(count: int, folder: Path, sweeps: Path | None) -> None:
    """A finished run in `folder` is only judged again."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "twin.yaml").write_text(TWIN)
    for seed in range(1, count + 1):
        results = folder / f"run-{seed}"
        settings = [f"testbed={folder / 'twin.yaml'}", f"results={results}", f"seed={seed}"]
        settings += [f"sweeps={sweeps}"] if sweeps else []
        targets = ["speed", "vpn", "radius", "https", "tables"]
        command = [sys.executable, "-m", "nicbench", "run", *targets, "--config", *settings]
        with (folder / f"run-{seed}.log").open("a") as log:
            subprocess.run(command, stdout=log, stderr=log, check=False)
        print(f"Run {seed}: {summed_up(Run(results))}", flush=True)


def summed_up(run: Run) -> str:
    rows, timing = verdict_tables.table(run, "advice"), verdict_tables.table(run, "timing")
    bounded = rows.dropna(subset="low")
    covered = (bounded["low"] <= 1) & (bounded["high"] >= 1)
    return (
        f"{(rows['advice'] != 'no clear difference').sum()} verdicts in {len(rows)} rows, "
        f"{rows['equivalent'].sum()} equivalent; {covered.sum()} of {len(bounded)} intervals hold 1, "
        f"and the median spans {(bounded['high'] / bounded['low']).median():.2f}; "
        f"{timing['wall_s'].sum() / 60:.1f} min"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    parser.add_argument("--fit", type=Path, default=simulated_lab.EXAMPLE, help="a run folder")
    parser.add_argument("--twins", type=int, default=0)
    parser.add_argument("--sweeps", type=Path, help="smaller sweeps for the real runs")
    parser.add_argument("--keep", type=Path, help="a folder for the real runs")
    given = parser.parse_args()
    if given.twins:
        twins(given.twins, given.keep or Path(tempfile.mkdtemp(prefix="twins-")), given.sweeps)
    else:
        simulations(given.fit, given.runs, given.jobs)


if __name__ == "__main__":
    main()
