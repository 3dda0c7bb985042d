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
        ruled = [each for each in study.play(points, budget) if not each.result.is_baseline]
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


def troubled(noise: Noise) -> dict[str, Noise]:
    """Return the kinds of noise that the method could trip over.

    Small errors show only on a quiet testbed, so most of these have a tenth of the lab's own noise.
    """
    quiet = replace(noise, deviations={key: each / 10 for key, each in noise.deviations.items()})
    return {
        "stalls in 3% of the time": replace(quiet, stalls=0.03),
        "one side drifts by 5% in 10 min": replace(quiet, own_drift=0.05),
        "unlike points": replace(quiet, scatter=1.0),
        "unlike sides": replace(quiet, noisier=5.0),
        "3% offset between days": replace(quiet, offset=0.03),
        "the lab's noise with all but the offset": replace(
            noise, stalls=0.03, own_drift=0.05, scatter=1.0, noisier=5.0
        ),
    }


def simulations(fitted_to: Path, runs: int, jobs: int | None) -> None:
    points = simulated_lab.layout(Run(simulated_lab.EXAMPLE))
    fitted = simulated_lab.fit(Run(fitted_to))
    default = simulated_lab.fit(Run(simulated_lab.EXAMPLE))
    fitted = replace(fitted, deviations={**default.deviations, **fitted.deviations})
    print("Targets: false verdicts in at most 5% of runs, 90% decided, none wrong, 93% covered")
    print(
        f"{runs} runs a line. The fitted noise has a deviation of up to "
        f"{max(fitted.deviations.values()):.2f}, {fitted.drift:.0%} drift over "
        f"{fitted.memory_s:.0f} s and {fitted.outliers:.1%} outliers."
    )
    cases = [("fitted", fitted, factor, budget) for factor, budget in CASES]
    cases += [(name, noise, 1.0, 0) for name, noise in troubled(fitted).items()]
    with ProcessPoolExecutor(jobs) as pool:
        futures = [pool.submit(simulate, points, noise, runs, *rest) for _, noise, *rest in cases]
        for (name, _, factor, _), future in zip(cases, futures, strict=True):
            found = future.result()
            decided = (
                f"{found.decided:.1%} decided, {found.wrong_way} wrong; " if factor > 1 else ""
            )
            print(
                f"{name}, factor {factor:g}, at most {found.minutes:.1f} min: {decided}false verdicts "
                f"in {found.false_runs:.1%} of runs; {found.coverage:.1%} covered; "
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
