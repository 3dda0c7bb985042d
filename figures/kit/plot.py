"""A plot on its page: legend, panels and notes, and the table of what it shows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import NullLocator

from analysis.run import Run, describe
from analysis.tables import tidy
from figures.kit import chosen, layout, marks, notes, scales, text
from figures.kit.items import Plot
from figures.kit.page import MARGIN_PT, Drawn, Page
from figures.kit.points import Point
from figures.kit.series import Filled, fill
from figures.kit.style import Style
from figures.kit.theme import MUTED, SMALL

_COLUMNS = [
    *("metric", "unit", "n", "mean", "low", "high", "status", "reason", "caveat", "panel"),
    *("legend", "x_fraction", "y_fraction", "trials", "left_out", "source"),
]
_KEY_EMS = 2.4


def draw(run: Run, experiment: str, plot: Plot, style: Style) -> Drawn | None:
    """None if the run has nothing for the plot and the original paper has no such item."""
    panels = fill(run, experiment, plot, style)
    if not panels and not plot.paper_item:
        return None
    points = [point for filled in panels for point in filled.points]
    said = notes.origin(run) + (_notes(experiment, plot, panels) if panels else [])
    rows: list[dict[str, Any]] = []
    if panels:
        page, rows = _draw_panels(panels, points, said, style)
    else:
        page = Page(style, 5 * style.font_size_pt, said)
        middle = page.at(page.width_pt / 2, 2.5 * style.font_size_pt)
        narrowed = plot.only or any(panel.x.limits != (None, None) for panel in plot.panels)
        why = "No point that the style chooses" if narrowed else "Not measured in this run"
        page.figure.text(*middle, why, ha="center", color=MUTED)
    table = pd.DataFrame(rows, columns=[*tidy.keys(experiment), *_COLUMNS])
    empty = not any(point.status == "ok" for point in points)
    return Drawn(page, table, said, empty)


def _notes(experiment: str, plot: Plot, panels: Sequence[Filled]) -> list[str]:
    points = [point for filled in panels for point in filled.points]
    method = notes.repetitions(points)
    for filled in panels:
        y, scale = scales.vertical(filled), filled.panel.y.scale
        shown = [point for point in filled.points if marks.on_axis(point, y, scale)]
        if any(any(marks.runs_off(point, y, scale)) for point in shown):
            method.append("Arrows: intervals that run off the axis.")
        if len(shown) < sum(point.has_value for point in filled.points):
            method.append(f"A value with no place on the {'log ' * y.log}axis is written out.")
        if filled.panel.kind == "bars" and not y.log and y.low > 0:
            method.append("The axis does not start at zero.")
    method += [*notes.left_out(points), *chosen.note(panels[0].hidden), *panels[0].held]
    method += [*notes.labels(panels, describe(experiment).labels), *plot.notes]
    return [
        *([" ".join(dict.fromkeys(method))] if method else []),
        *(f"{mark} {warning}" for warning, mark in notes.marks(points).items()),
        *notes.missing(panels),
        *notes.sources(points),
    ]


def _draw_panels(
    panels: Sequence[Filled], points: list[Point], said: list[str], style: Style
) -> tuple[Page, list[dict[str, Any]]]:
    cells = layout.grid(panels, style)
    title = panels[0].panel.title if len(panels) == 1 else ""
    page = _page_with_legend(panels, title, cells[0].top, said, style)
    signs = notes.marks(points)

    def signed(point: Point) -> str:
        return "".join(signs[warning] for warning in notes.warnings(point, points))

    rows = []
    for cell in cells:
        axes = page.axes(cell.left, cell.bottom, cell.width, cell.height)
        frame = marks.Frame(
            axes, cell.filled, cell.x, cell.y, cell.width, cell.height, style.font_size_pt, signed
        )
        placed = list((marks.bars if cell.filled.panel.kind == "bars" else marks.lines)(frame))
        marks.intervals(frame, placed)
        marks.guides(frame)
        _dress(frame, cell)
        for each in placed:
            x, y = page.at(cell.left + each.x * cell.width, cell.bottom + each.y * cell.height)
            place = {"x_fraction": round(x, 4), "y_fraction": round(1 - y, 4)}
            rows.append(_row(each) | place | {"panel": cell.filled.panel.title})
    return page, rows


def _page_with_legend(
    panels: Sequence[Filled], title: str, top: float, said: list[str], style: Style
) -> Page:
    size, width = style.font_size_pt, style.width_in * 72
    small = size * SMALL
    keys = {
        "\n".join(text.wrap(series.label, width - 5 * small, small)): marks.key(series.look, kind)
        for kind, all_series in ((filled.panel.kind, filled.series) for filled in panels)
        for series in all_series
    }
    columns = _legend_columns(list(keys), width - 2 * MARGIN_PT, small)
    breaks = sum(label.count("\n") for label in keys)
    legend = (math.ceil(len(keys) / columns) + breaks) * small * 1.35
    heading = text.wrap(title, width - size, size) if title else []
    page = Page(style, top + legend + len(heading) * size * 1.5, said)
    page.figure.text(
        *page.at(width / 2, top + legend + size * 0.6), "\n".join(heading), ha="center"
    )
    page.figure.legend(
        list(keys.values()),
        list(keys),
        loc="lower center",
        bbox_to_anchor=page.at(width / 2, top),
        ncols=columns,
        **{"handlelength": _KEY_EMS, "handletextpad": 0.5, "columnspacing": 1.2},
        **{"borderpad": 0, "borderaxespad": 0, "labelspacing": 0.3, "handleheight": 0.9},
    )
    return page


def _legend_columns(labels: list[str], room: float, size: float) -> int:
    """The fewest columns that give the fewest rows that fit."""
    widths = [text.width_pt(label, size) + (_KEY_EMS + 0.5) * size for label in labels]
    for rows in range(1, len(labels)):
        columns = math.ceil(len(labels) / rows)
        parts = np.array_split(widths, columns)
        if sum(part.max() for part in parts) + (columns - 1) * 1.2 * size <= room:
            return columns
    return 1


def _dress(frame: marks.Frame, cell: layout.Cell) -> None:
    axes, size = frame.axes, frame.size_pt
    if cell.x.log:
        axes.set_xscale("log")
    if cell.y.log:
        axes.set_yscale("log")
    for axis, scale in ((axes.xaxis, cell.x), (axes.yaxis, cell.y)):
        axis.set_minor_locator(NullLocator())
        axis.set_ticks(list(scale.ticks), scale.labels)
    axes.set(xlim=(cell.x.low, cell.x.high), ylim=(cell.y.low, cell.y.high))
    axes.tick_params("x", labelrotation=90 * cell.slanted)
    axes.set_xlabel(cell.x_label, va="bottom")
    axes.xaxis.set_label_coords(0.5, -cell.x_label_drop / cell.height)
    axes.set_ylabel(cell.y_label, va="top")
    axes.yaxis.set_label_coords(-cell.y_label_reach / cell.width, 0.5)
    axes.set_title(cell.title, y=1, pad=size * 0.9, size=size * SMALL)
    if not any(point.has_value for point in frame.filled.points):
        frame.write(0.5, 0.7, "No valid trial", size=size, color=MUTED)


def _row(placed: marks.Placed) -> dict[str, Any]:
    point = placed.point
    copied = ("unit", "n", "mean", "low", "high", "status", "reason", "caveat", "source")
    return {
        **point.levels,
        **{name: getattr(point, name) for name in copied},
        "legend": placed.series.label,
        "trials": " ".join(point.trials),
        "left_out": " ".join(point.left_out),
    }
