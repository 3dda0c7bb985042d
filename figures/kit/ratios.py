"""One picture of every ratio with its interval: a line for each workload and goal.

`lay_out` says where everything goes. `draw` makes the paper's image of that, and the report sets it as links.
"""

import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import blended_transform_factory

from analysis import caveats, naming, words
from analysis.answer import Answer
from analysis.comparisons import CORE, Comparison
from analysis.pairing import grouped
from analysis.results import Result
from analysis.statements import Series
from analysis.statistics.intervals import UNKNOWN, Estimate
from analysis.verdicts import EQUIVALENT, KEEP, OFFLOAD, UNDECIDED, WITHHELD
from figures.kit import theme
from figures.kit.page import FORMATS
from figures.kit.style import Style

WIDTH_IN = 6.9
#: A line grows with its marks, between these heights.
_MARK_IN, _LINE_IN, _TALLEST_IN = 0.036, 0.125, 0.4
_MARGINS_IN, _LABELS_IN = 1.1, 3.1
#: By outcome: its words, colour and marker. The shapes tell them apart in greyscale too.
LOOKS = {
    OFFLOAD: ("Offloading wins", "#00794d", ">"),
    KEEP: ("Offloading loses", "#0064a0", "<"),
    EQUIVALENT: ("About equal", "#555555", "o"),
    UNDECIDED: ("Too noisy to tell", "#777777", "x"),
    WITHHELD: ("Measured only once", "#555555", "D"),
}
#: A ratio beyond this is drawn at the edge.
_FARTHEST = 1000
#: The factors that have a tick on each side of 1: the first set that fits.
_TICKS = ((10, 100, 1000), (10, 100), (3, 10, 30), (3, 10), (2, 4), (2,))


@dataclass(frozen=True)
class Mark:
    comparison: Comparison
    #: Its size or load in a few characters, or "" if its line has no others.
    level: str
    #: Its ratio and interval, as fractions of the axis. They are unknown if it is not drawn.
    place: Estimate

    @property
    def obstacle(self) -> str:
        """Why it is not drawn, or "" if it is."""
        withheld = self.comparison.withheld
        if self.place.is_known or not withheld:
            return ""
        return f"No verdict: {words.lower(caveats.title(withheld.check))}"


@dataclass(frozen=True)
class Line:
    """One workload and goal, from its smallest size or load to its largest. A heading has no marks."""

    name: str
    marks: Sequence[Mark] = ()


@dataclass(frozen=True)
class Picture:
    lines: Sequence[Line]
    #: Each tick's label, by its fraction of the axis.
    ticks: dict[float, str]
    #: The ends of the band within which two sides are about equal.
    band: tuple[float, float]

    @property
    def looks(self) -> dict[str, tuple[str, str, str]]:
        """The part of `LOOKS` that the picture uses."""
        marks = (mark for line in self.lines for mark in line.marks if mark.place.is_known)
        used = {mark.comparison.outcome for mark in marks}
        return {outcome: look for outcome, look in LOOKS.items() if outcome in used}


def lay_out(answers: Sequence[Answer]) -> Picture:
    gains = {each: _gain(each) for answer in answers for each in answer.comparisons}
    farthest = max((abs(math.log(it.value)) for it in gains.values() if it.is_known), default=0)
    reach = max(math.log(2.4), 1.15 * farthest)

    def fraction(gain: float) -> float:
        return min(max(0.5 + math.log(gain) / reach / 2, 0), 1)

    places = {each: gain.map(fraction) for each, gain in gains.items()}
    factors = next(each for each in _TICKS if math.log(each[-1]) < 0.95 * reach)
    ticks = {
        fraction(factor**side): f"{factor}×+" if factor == _FARTHEST else f"{factor}×"
        for factor in factors
        for side in (-1, 1)
    }
    margin = answers[0].comparisons[0].margin
    lines = [line for answer in answers for line in _lines(answer, places)]
    return Picture(lines, ticks | {0.5: "equal"}, (fraction(1 / margin), fraction(margin)))


def reading_order(point: Result) -> list[str]:
    """Return a key that sorts points by their levels, with numbers as numbers: 64 before 1024."""
    levels = [*point.series_levels.values(), point.axis_level]
    texts = (f"{it:024.6f}" if isinstance(it, int | float) else str(it) for it in levels)
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(24), text) for text in texts]


def _lines(answer: Answer, places: dict[Comparison, Estimate]) -> Iterator[Line]:
    def is_core_for_core(series: Series) -> bool:
        return all(each.scope == CORE for each in series.comparisons)

    for topic, own in grouped(answer.series, lambda series: series.topic).items():
        # The heading says what all of its lines have in common.
        one_goal, all_core = len({it.goal for it in own}) == 1, all(map(is_core_for_core, own))
        common = [own[0].goal if one_goal else "", "core for core" if all_core else ""]
        yield Line(", ".join(filter(None, [f"{topic} on {answer.subject}", *common])))
        for series in sorted(own, key=lambda it: (it.goal, reading_order(it.comparisons[0].point))):
            parts = [series.workload, "" if one_goal and series.workload else series.goal]
            if is_core_for_core(series) and not all_core:
                parts.append("core for core")
            first = series.comparisons[0].point
            # A size has a unit, so it needs no name.
            if (axis := first.axis) not in ("", "size"):
                parts.append(f"by {naming.factor(first.experiment, axis)}")
            marks = [
                Mark(it, words.level(axis, it.point.axis_level) if axis else "", places[it])
                for it in series.comparisons
            ]
            yield Line(", ".join(filter(None, parts)), marks)


def _gain(comparison: Comparison) -> Estimate:
    """Return the ratio, turned so that more favours offloading. An unfair one would mislead."""
    if not comparison.ratio.value >= 0 or not (
        comparison.lacks_only_repetitions or not comparison.withheld
    ):
        return UNKNOWN
    ratio = comparison.ratio.map(lambda end: min(max(end, 1 / _FARTHEST), _FARTHEST))
    return ratio.inverse() if comparison.result.sign < 0 else ratio


def draw(
    answers: Sequence[Answer], style: Style, origin: str, formats: Iterable[str]
) -> tuple[dict[str, bytes], float]:
    """Return the picture in each format, and its height in inches."""
    picture = lay_out(answers)
    heights = [min(max(_LINE_IN, _MARK_IN * len(it.marks)), _TALLEST_IN) for it in picture.lines]
    height = sum(heights) + _MARGINS_IN
    with theme.context(style):
        figure = Figure(figsize=(WIDTH_IN, height))
        left = _LABELS_IN / WIDTH_IN
        axes = figure.add_axes((left, 0.62 / height, 0.98 - left, 1 - _MARGINS_IN / height))
        _draw_axes(axes, picture, sum(heights))
        for number, line in enumerate(picture.lines):
            _draw_line(figure, line, sum(heights[:number]), heights[number])
        handles = [
            Line2D([], [], label=name, linewidth=0, **_marker(outcome))  # type: ignore[arg-type]
            for outcome, (name, _, _) in picture.looks.items()
        ]
        figure.legend(handles=handles, loc="upper right", ncols=len(LOOKS), fontsize=6.5)
        origin = words.clipped(origin, 150)
        figure.text(0.01, 0.04 / height, origin, size=6, color=theme.MUTED, va="bottom")
        files = {}
        for kind in formats:
            figure.savefig(out := io.BytesIO(), format=kind, dpi=200, metadata=FORMATS[kind])
            files[kind] = out.getvalue()
    return files, height


def _draw_axes(axes: Axes, picture: Picture, height_in: float) -> None:
    axes.set(xlim=(0, 1), ylim=(height_in, 0), yticks=[])
    axes.axvspan(*picture.band, color="#eeeeee", linewidth=0)
    axes.axvline(0.5, color=theme.INK, linewidth=0.6)
    axes.set_xticks(list(picture.ticks), list(picture.ticks.values()))
    axes.tick_params("x", top=True, labeltop=True, labelsize=6.5)
    axes.spines["left"].set_visible(False)
    axes.set_xlabel("← offloading is worse        offloading is better →", size=7)


def _draw_line(figure: Figure, line: Line, top: float, height: float) -> None:
    axes, middle, name = figure.axes[0], top + height / 2, words.clipped(line.name, 52)
    # x is a fraction of the whole figure, and y is in inches from the first line.
    across = blended_transform_factory(figure.transFigure, axes.transData)
    if not line.marks:
        figure.add_artist(Rectangle((0, top), 1, height, color="#dde3ea", lw=0, transform=across))
        figure.text(
            0.01, middle, words.clipped(line.name, 140), size=6.3, va="center", transform=across
        )
        return
    if levels := " to ".join(dict.fromkeys([line.marks[0].level, line.marks[-1].level])):
        name += f" ({levels})"
    figure.text(0.025, middle, name, size=6.3, va="center", transform=across)
    figure.add_artist(
        Line2D([0.025, 0.98], [top + height] * 2, color="#dddddd", lw=0.4, transform=across)
    )
    ys = [top + height * (number + 1) / (len(line.marks) + 1) for number in range(len(line.marks))]
    axes.plot([mark.place.value for mark in line.marks], ys, color="#aaaaaa", linewidth=0.4)
    drawn = [(mark, y) for mark, y in zip(line.marks, ys, strict=True) if mark.place.is_known]
    for outcome, own in grouped(drawn, lambda each: each[0].comparison.outcome).items():
        at, values, lows, highs = zip(
            *((y, it.place.value, it.place.low, it.place.high) for it, y in own), strict=True
        )
        axes.hlines(at, lows, highs, color=LOOKS[outcome][1], linewidth=0.6)
        axes.plot(values, at, linewidth=0, **_marker(outcome))  # type: ignore[arg-type]
    if not drawn:
        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
        axes.text(0.5, middle, line.marks[0].obstacle, size=6, ha="center", va="center", bbox=box)


def _marker(outcome: str) -> dict[str, object]:
    _, colour, marker = LOOKS[outcome]
    fill = "white" if outcome == WITHHELD else colour
    return {"marker": marker, "color": colour, "mfc": fill, "markersize": 3, "mew": 0.6}
