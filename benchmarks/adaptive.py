"""Coverage of the stopping rule in simulation, and its cost and error on the authors' logs.

python -m benchmarks.adaptive [FOLDER]    FOLDER is `basic/results` of the authors' repository
"""

import heapq
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from nicbench.engine import stopping

NOISES = (0.005, 0.01, 0.015, 0.02, 0.03, 0.04, 0.05, 0.07, 0.10)
PRECISION = 0.02
TRIAL_S, SLEEP_S = 3, 6
LOGS = Path(__file__).resolve().parents[2] / "shared/published/smartnic-crypto/basic/results"

Rule = Callable[[Sequence[float]], float]


def relative_width(values: Sequence[float]) -> float:
    return stopping.RunningSample(values).relative_width()


def trusted_width(values: Sequence[float]) -> float:
    """The rule of adaptive effort."""
    return stopping.RunningSample(values).trusted_width()


def is_precise(values: Sequence[float], precision: float) -> bool:
    return trusted_width(values) <= precision


def first_narrow(values: Sequence[float]) -> float:
    """The biased rule, for comparison: from three repetitions on, trust the interval's width."""
    return relative_width(values) if len(values) >= 3 else float("inf")


def repeat(source: Iterable[float], rule: Rule = trusted_width) -> list[float]:
    """What adaptive effort would have measured before it stopped, or `source` ran out."""
    values: list[float] = []
    for value in source:
        values.append(value)
        if rule(values) <= PRECISION:
            break
    return values


def simulate(noise: float, runs: int, rule: Rule = trusted_width) -> list[list[float]]:
    """Points whose true mean is 1."""
    draw = random.Random(f"precision {noise}").gauss
    return [
        repeat((draw(1, noise) for _ in range(stopping.DEFAULT_CAP)), rule) for _ in range(runs)
    ]


def spend(noises: Sequence[float], trials: int, rule: Rule, seed: int) -> list[list[float]]:
    """A study with a point per noise. Each trial goes to the point that `rule` ranks first."""
    draw = random.Random(f"budget {seed}").gauss
    points: list[list[float]] = [[] for _ in noises]
    queue = [(-rule([]), index) for index in range(len(noises))]
    for _ in range(trials):
        index = queue[0][1]
        points[index].append(draw(1, noises[index]))
        heapq.heapreplace(queue, (-rule(points[index]), index))
    return points


def budgeted(each: int, studies: int, rule: Rule = trusted_width) -> dict[float, float]:
    """Coverage by noise, in studies that can afford `each` trials a point on average."""
    results = [spend(NOISES, each * len(NOISES), rule, seed) for seed in range(studies)]
    return dict(zip(NOISES, map(coverage, zip(*results, strict=True)), strict=True))


def coverage(points: Iterable[Sequence[float]]) -> float:
    return fmean(abs(1 - 1 / fmean(each)) <= relative_width(each) for each in points)


@dataclass(frozen=True)
class Replay:
    points: int
    trials: int
    #: Points at which the logged runs were used up before the rule was content.
    exhausted: int
    worst_error: float
    time_share: float


def replay(folder: Path) -> Replay:
    """Feed each point's logged runs to the rule, in the order in which they were measured."""
    logged: dict[tuple[str, str], list[float]] = defaultdict(list)
    for device in ("server", "mellanox"):
        lines = (folder / device).read_text().splitlines()
        for label, figure in zip(lines[::2], lines[1::2], strict=True):
            logged[device, label].append(float(figure.removesuffix("kB/s")))
    pairs = [(repeat(runs), runs) for runs in logged.values()]
    trials = sum(len(taken) for taken, _ in pairs)
    return Replay(
        points=len(pairs),
        trials=trials,
        exhausted=sum(not is_precise(taken, PRECISION) for taken, _ in pairs),
        worst_error=max(abs(fmean(taken) / fmean(runs) - 1) for taken, runs in pairs),
        time_share=trials * TRIAL_S / (sum(len(runs) for _, runs in pairs) * (TRIAL_S + SLEEP_S)),
    )


def main() -> None:
    runs = 20_000
    print(f"Coverage at 2% precision, {runs} points a noise (target: at least 93%)")
    for noise in NOISES:
        ours, naive = simulate(noise, runs), simulate(noise, runs, first_narrow)
        capped = fmean(not is_precise(each, PRECISION) for each in ours)
        print(
            f"  noise {noise:5.1%}: {coverage(ours):.1%} in {fmean(map(len, ours)):5.1f} "
            f"repetitions, {capped:4.0%} capped; first narrow interval {coverage(naive):.1%}"
        )
    print(f"Lowest coverage of any noise under a budget, {runs} studies (target: at least 93%)")
    for each in (7, 12, 30):
        held, widest = (budgeted(each, runs, rule) for rule in (trusted_width, first_narrow))
        print(
            f"  {each:2} trials a point: {min(held.values()):.1%}; "
            f"widest interval first {min(widest.values()):.1%}"
        )
    folder = Path(sys.argv[1]) if sys.argv[1:] else LOGS
    if not folder.is_dir():
        sys.exit(f"No replay: the authors' logs are not in {folder}")
    result = replay(folder)
    print(
        f"Replay: {result.trials} trials at {result.points} points, of which {result.exhausted} "
        f"used up their logged runs\n"
        f"  largest error {result.worst_error:.2%} (target: at most 2%)\n"
        f"  share of the script's time {result.time_share:.2%} (target: at most 10%)"
    )


if __name__ == "__main__":
    main()
