"""One picture of every ratio with its interval: a line for each workload and goal."""

import io
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator
from matplotlib.transforms import blended_transform_factory

from analysis import caveats, words
from analysis.answer import Answer
from analysis.comparisons import CORE, Comparison
from analysis.results import spell
from analysis.statements import Series
from analysis.verdicts import EQUIVALENT, KEEP, OFFLOAD, UNDECIDED, WITHHELD
from figures.kit import theme
from figures.kit.page import FORMATS
from figures.kit.style import Style

WIDTH_IN = 6.9
_LINE_IN, _MARGINS_IN, _LABELS_IN = 0.135, 1.1, 3.1
#: By verdict: its words, colour and marker. The shapes tell them apart in greyscale too.
_LOOKS = {
    OFFLOAD: ("Offload", "#00794d", ">"),
    KEEP: ("Keep on the host", "#0064a0", "<"),
    EQUIVALENT: ("Equivalent", "#555555", "o"),
    UNDECIDED: ("Undecided", "#888888", "x"),
    WITHHELD: ("A single run, so no verdict", "#555555", "D"),
}
#: A ratio beyond this is drawn at the edge.
_FARTHEST = 1000
_TICKS = (1.5, 2, 4, 10, 30, 100, 1000)

Lines = Sequence[tuple[str, Sequence[Comparison]]]


def draw(
    answers: Sequence[Answer], style: Style, origin: str, formats: Iterable[str]
) -> tuple[dict[str, bytes], float]:
    """Return the picture in each format, and its height in inches."""
    lines = _lines(answers)
    height = _LINE_IN * len(lines) + _MARGINS_IN
    with theme.context(style):
        figure = Figure(figsize=(WIDTH_IN, height))
        left = _LABELS_IN / WIDTH_IN
        axes = figure.add_axes((left, 0.62 / height, 0.98 - left, 1 - _MARGINS_IN / height))
        _draw_axes(axes, lines, answers[0].comparisons[0].margin)
        _draw_ratios(axes, lines)
        _draw_labels(figure, lines)
        origin = words.clipped(origin, 150)
        figure.text(0.01, 0.04 / height, origin, size=6, color=theme.MUTED, va="bottom")
        files = {}
        for kind in formats:
            figure.savefig(out := io.BytesIO(), format=kind, dpi=200, metadata=FORMATS[kind])
            files[kind] = out.getvalue()
    return files, height


def _draw_axes(axes: Axes, lines: Lines, margin: float) -> None:
    shown = [abs(math.log(_gain(row)[0])) for _, rows in lines for row in _fair(rows)]
    reach = max(2.2, math.exp(max(shown, default=0) * 1.15))
    axes.set(xscale="log", xlim=(1 / reach, reach), ylim=(len(lines) - 0.4, -0.6))
    axes.axvspan(1 / margin, margin, color="#eeeeee", linewidth=0)
    axes.axvline(1, color=theme.INK, linewidth=0.6)
    ticks = [tick for tick in _TICKS if tick <= reach and (tick > 1.5 or reach < 6)]
    ticks = ticks[1::2] if reach > 100 else ticks
    labels = [f"{tick:g}×+" if tick == _FARTHEST else f"{tick:g}×" for tick in ticks]
    axes.set_xticks([*(1 / tick for tick in ticks), 1, *ticks], [*labels, "equal", *labels])
    axes.tick_params("x", top=True, labeltop=True, labelsize=6.5)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks([y for y, (_, rows) in enumerate(lines) if rows], [])
    axes.tick_params("y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set_xlabel("← the host is better        offloading is better →", size=7)


def _draw_ratios(axes: Axes, lines: Lines) -> None:
    by_look = defaultdict(list)
    for y, (_, rows) in enumerate(lines):
        fair = _fair(rows)
        for number, row in enumerate(fair):
            offset = 0.6 * ((number + 0.5) / len(fair) - 0.5)
            by_look[row.outcome].append((y + offset, *_gain(row)))
        if rows and not fair:
            reason = words.lower(caveats.title(rows[0].obstacles[0].check))
            box = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
            axes.text(1, y, f"No verdict: {reason}", size=6, ha="center", va="center", bbox=box)
    for kind, marks in by_look.items():
        _, colour, marker = _LOOKS[kind]
        ys, values, lows, highs = zip(*marks, strict=True)
        axes.hlines(ys, lows, highs, color=colour, linewidth=0.6)
        fill = "white" if kind == WITHHELD else colour
        axes.plot(values, ys, marker, color=colour, mfc=fill, markersize=3.4, mew=0.6)


def _draw_labels(figure: Figure, lines: Lines) -> None:
    # x is a fraction of the whole figure, and y the number of a line.
    across = blended_transform_factory(figure.transFigure, figure.axes[0].transData)
    for y, (name, rows) in enumerate(lines):
        if not rows:
            figure.add_artist(Rectangle((0, y - 0.45), 1, 0.9, color="#dde3ea", transform=across))
        x = 0.025 if rows else 0.01
        figure.text(x, y, words.clipped(name, 70), size=6.3, va="center", transform=across)
    handles = [
        Line2D([], [], color=colour, marker=marker, label=name, linewidth=0, mew=0.6)
        for name, colour, marker in _LOOKS.values()
    ]
    handles[-1].set_markerfacecolor("white")
    figure.legend(handles=handles, loc="upper right", ncols=len(handles), fontsize=6.5)


def _lines(answers: Sequence[Answer]) -> list[tuple[str, list[Comparison]]]:
    """A heading has no rows."""
    lines: list[tuple[str, list[Comparison]]] = []
    for answer in answers:
        for topic, own in itertools.groupby(answer.series, lambda series: series.topic):
            drawn, ordered = [], sorted(own, key=_line_order)
            all_core = all(map(_is_core_for_core, ordered))
            for series in ordered:
                name = ", ".join(filter(None, [series.workload, series.goal]))
                if _is_core_for_core(series) and not all_core:
                    name += " (core for core)"
                if known := [each for each in series.comparisons if each.ratio.value >= 0]:
                    drawn.append((name, known))
            if drawn:
                heading = f"{topic}, on {answer.subject}"
                lines += [(f"{heading}, core for core" if all_core else heading, []), *drawn]
    return lines


def _is_core_for_core(series: Series) -> bool:
    return all(each.scope == CORE for each in series.comparisons)


def _fair(rows: Sequence[Comparison]) -> list[Comparison]:
    """The ratio of a comparison that a caveat could reverse would mislead, so it is not drawn."""
    return [row for row in rows if not row.withheld or row.lacks_only_repetitions]


def _line_order(series: Series) -> tuple[str, str, str]:
    return series.goal, series.workload, spell(series.comparisons[0].point.series_levels)


def _gain(row: Comparison) -> tuple[float, float, float]:
    """The ratio and its limits, turned so that more favours offloading."""
    ratio = row.ratio.map(lambda end: min(max(end, 1 / _FARTHEST), _FARTHEST))
    gain = ratio.inverse() if row.result.sign < 0 else ratio
    return gain.value, gain.low, gain.high
