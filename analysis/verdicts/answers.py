"""The answers that advice gives, and advice.csv's rows condensed for the terminal and the paper.

Light: it imports no pandas.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from analysis.tables import words

OFFLOAD, KEEP, UNCLEAR = "offload", "keep on host", "no clear difference"
DEPENDS = "depends"
LEADS = {OFFLOAD: "Offload", DEPENDS: "It depends", KEEP: "Keep on the host"}
_COUNTED = {
    OFFLOAD: "offloading wins",
    KEEP: "the host wins",
    UNCLEAR: "there is no clear difference",
}

#: A row of advice.csv. An empty number is NaN.
Point = Mapping[str, Any]


class Flip(NamedTuple):
    """The levels on both sides of a change in the advice, and the answers there."""

    low: float
    high: float
    was: str
    now: str


@dataclass(frozen=True)
class Span:
    """Neighbouring levels of the axis that share an answer."""

    advice: str
    #: Such as `16 B to 256 B`; empty if the answer holds at every level that was compared.
    stretch: str
    points: Sequence[Point]

    @property
    def levels(self) -> str:
        return self.stretch and f"{words.setting(self.points[0]['axis'])} {self.stretch}"

    @property
    def freed(self) -> str:
        cores = words.cores(point["cores_freed"] for point in self.points)
        return cores and f"offloading frees {cores} host cores"


@dataclass(frozen=True)
class Line:
    """Workloads that get the same advice."""

    workloads: Sequence[str]
    spans: Sequence[Span]
    #: Such as `pka helps`.
    accelerator: str


def condense(points: Iterable[Point]) -> list[Line]:
    """The points must be of one device, placement, experiment and goal."""
    series: dict[tuple[str, str], list[Point]] = defaultdict(list)
    for point in points:
        series[point["workload"], point["metric"]].append(point)

    groups = defaultdict(list)
    for own in series.values():
        own.sort(key=lambda point: 0 if math.isnan(point["level"]) else point["level"])
        runs = [list(run) for _, run in itertools.groupby(own, lambda point: point["advice"])]
        pattern = tuple((run[0]["advice"], _stretch(run) if runs[1:] else "") for run in runs)
        groups[pattern, _accelerator(own)].append(runs)

    return [
        Line(
            [runs[0][0]["label"] for runs in members],
            [
                Span(*key, [point for runs in members for point in runs[place]])
                for place, key in enumerate(pattern)
            ],
            accelerator,
        )
        for (pattern, accelerator), members in groups.items()
    ]


def tally(points: Sequence[Point]) -> str:
    """Such as `offloading wins at 3 of 91 points and the host wins at 88`."""
    counts = Counter(point["advice"] for point in points)
    total = counts.total()
    said = [(_COUNTED[advice], counts[advice]) for advice in _COUNTED if counts[advice]]
    if len(said) == 1:
        where = {1: "the one point", 2: "both points"}.get(total, f"all {total:,} points")
        return f"{said[0][0]} at {where}"
    return words.listed(
        f"{verb} at {count:,}" + f" of {total:,} points" * (place == 0)
        for place, (verb, count) in enumerate(said)
    )


def ratios(points: Sequence[Point]) -> str:
    """One point's ratio with its interval, or the range of several points' ratios."""
    if len(points) == 1:
        return words.estimate(*(points[0][name] for name in ("ratio", "low", "high")))
    return words.span(point["ratio"] for point in points)


def single_runs(points: Iterable[Point]) -> int:
    return sum(point["basis"] == "single run" for point in points)


def flags(points: Iterable[Point]) -> list[str]:
    return sorted({flag for point in points for flag in point["flags"].split()})


def caveats(points: Sequence[Point]) -> str:
    """What weakens these points' answer. Claims have the same."""
    due = {
        "single run": single_runs(points),
        "has a warning": any(point["flags"] for point in points),
    }
    return ", ".join(caveat for caveat, holds in due.items() if holds)


def effect(answer: str) -> str:
    """An `accelerator_effect` as a verb."""
    return f"makes {answer}" if answer == UNCLEAR else answer


def _stretch(run: Sequence[Point]) -> str:
    ends = (words.level(point["axis"], point["level"]) for point in (run[0], run[-1]))
    return " to ".join(dict.fromkeys(ends))


def _accelerator(points: Sequence[Point]) -> str:
    first = points[0]
    effects = {point["accelerator_effect"] for point in points} - {""}
    # On the host, the effect is the advice itself.
    if not effects or (first["placement"] == "host" and first["accelerator"] in first["label"]):
        return ""
    said = effect(effects.pop()) if len(effects) == 1 else "has mixed effects"
    return f"{first['accelerator']} {said}"
