"""A whole plot on its page: legend, panels and notes, and the table of what it shows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.layout_engine import ConstrainedLayoutEngine

from analysis import words
from analysis.run import Run, describe
from analysis.tables import tidy
from figures.kit import notes
from figures.kit.items import Plot, Y
from figures.kit.page import LEADING, MARGIN_PT, Page, Rendered, text_width, wrap
from figures.kit.panel import PanelAxes, legend_handle
from figures.kit.scales import Scale, x_scale, y_scale
from figures.kit.series import PanelData, PlotData, gather
from figures.kit.style import Style
from figures.kit.theme import MUTED, SMALL

_POINT_COLUMNS = ("unit", "n", "mean", "low", "high", "status", "reason", "caveat")
_MARK_COLUMNS = ("panel", "legend", "x_fraction", "y_fraction", "trials", "left_out", "source")
#: The legend's place, and its lengths in ems.
_LEGEND: dict[str, Any] = {
    "loc": "outside upper center",
    "handlelength": 2.4,
    "handleheight": 0.9,
    "handletextpad": 0.5,
    "columnspacing": 1.2,
    "labelspacing": 0.4,
    "borderpad": 0,
    "borderaxespad": 0.4,
}


def render_plot(run: Run, experiment: str, plot: Plot, style: Style) -> Rendered | None:
    """Draw a plot. Return None if the run has nothing for it, unless it is a `paper_item`."""
    data = gather(run, experiment, plot, style)
    at_least = describe(experiment).limit_columns["at_least"]
    columns = [*tidy.keys(experiment), "metric", *_POINT_COLUMNS, at_least, *_MARK_COLUMNS]
    if not data.panels:
        if not plot.paper_item:
            return None
        return Rendered(_empty_page(run, plot, style), pd.DataFrame(columns=columns), empty=True)

    scaled = [
        (panel, y_scale(panel, data.points if plot.same_scale else panel.points))
        for panel in data.panels
    ]
    footnotes = notes.Footnotes(data.points)
    small_print = [
        *notes.origin(run),
        *_method_note(experiment, plot, data, scaled),
        *footnotes.lines(),
        *_off_axis_note(scaled),
        *notes.missing(data),
        *notes.sources(data.points),
    ]
    page, panels = _lay_out(scaled, small_print, footnotes, style)
    rows = [row for panel in panels for row in _draw_panel(page, panel, at_least)]
    empty = not any(point.status == "ok" for point in data.points)
    return Rendered(page, pd.DataFrame(rows, columns=columns), empty)


def _empty_page(run: Run, plot: Plot, style: Style) -> Page:
    page = Page(style, 5 * style.font_size_pt, notes.origin(run))
    is_narrowed = plot.only or any(panel.x.limits != (None, None) for panel in plot.panels)
    reason = "No point that the style chooses" if is_narrowed else "Not measured in this run"
    x, y = page.at(page.width_pt / 2, 2.5 * style.font_size_pt)
    page.figure.text(x, y, reason, ha="center", color=MUTED)
    return page


def _method_note(
    experiment: str, plot: Plot, data: PlotData, scaled: Sequence[tuple[PanelData, Scale]]
) -> list[str]:
    """Return the paragraph that says how the values were got and how the axes show them."""
    sentences = notes.repetitions(data.points)
    for panel, y in scaled:
        for point in panel.points:
            mean, *ends = (it / panel.panel.y.scale for it in (point.mean, point.low, point.high))
            if y.holds(mean) and not all(math.isnan(it) or y.reaches(mean, it) for it in ends):
                sentences.append("A dotted arrow marks an interval that is too wide to draw.")
    if all(y.log for _, y in scaled if y.ticks) and any(y.log for _, y in scaled):
        both = all(panel.form == "lines" and panel.panel.x.log for panel, _ in scaled)
        sentences.append(f"{'Both axes are' if both else 'The vertical axis is'} logarithmic.")
    sentences += notes.left_out(data.points) + notes.selection(data)
    description, metrics = describe(experiment), {point.levels["metric"] for point in data.points}
    for label in description.labels:
        if metrics.intersection(description.apart.get(label, metrics)):
            sentences += notes.labels(data, label)
    sentences += notes.accelerators(data.points)
    sentences += plot.notes
    return [" ".join(dict.fromkeys(sentences))] if sentences else []


def _off_axis_note(scaled: Sequence[tuple[PanelData, Scale]]) -> list[str]:
    """List the values that a line leaves out. A bar or a mark has its value in its slot."""
    values = [
        f"{series.label} at {panel.tick_label(level)}, {words.amount(point.mean, point.unit)}"
        for panel, y in scaled
        for series in panel.series
        for level, point in series.points.items()
        if panel.form == "lines" and point.has_value
        if not y.holds(point.mean / panel.panel.y.scale)
    ]
    return [f"↑↓ Off the axis: {'; '.join(values)}."] if values else []


def _lay_out(
    scaled: Sequence[tuple[PanelData, Scale]],
    small_print: Sequence[str],
    footnotes: notes.Footnotes,
    style: Style,
) -> tuple[Page, list[PanelAxes]]:
    """Return a page of the style's width, and its empty axes as matplotlib has arranged them.

    The lengths here are estimates, in points. They say where to break labels and how tall to make
    the page, which constrained layout does not decide.
    """
    em, small, page_width = style.font_size_pt, style.font_size_pt * SMALL, style.width_in * 72
    min_column_width = em * (24 if len(scaled) <= 3 else 15)
    columns = max(1, min(len(scaled), int(page_width // min_column_width)))
    column_width = page_width / columns
    parts = [(part, y) for data, y in scaled for part in _fold(data, int(column_width / em) - 8)]
    rows = math.ceil(len(parts) / columns)

    aspect = 0.3 if columns == 1 and rows > 1 else 0.46
    height = max(em * (10 if len(parts) == 1 else 8.5), min(column_width * aspect, em * 20))
    y_labels = [wrap(_y_label(data.panel.y), height + 2 * em, em) for data, _ in parts]
    y_ticks_width = text_width("\n".join(label for _, y in parts for label in y.labels), small)
    y_axis_width = max(map(len, y_labels)) * em * LEADING + y_ticks_width + 10
    width = max(em, column_width - y_axis_width - em)
    xs = [x_scale(data, width, small) for data, _ in parts]
    x_labels = _x_labels([data for data, _ in parts], columns)
    titles = [wrap(data.panel.title, width + em, small) for data, _ in parts]

    handles, legend_columns, legend_height = _legend([data for data, _ in scaled], style)
    row_height = height + em * 1.3 + 6 + max(_tick_labels_height(x, small) for x in xs)
    if any(map(any, titles)):
        row_height += max(map(len, titles)) * em * 1.2
    labelled_rows = len({n // columns for n, label in enumerate(x_labels) if label})
    page = Page(style, legend_height + rows * row_height + labelled_rows * em * 1.3, small_print)

    page.figure.legend(handles.values(), handles.keys(), ncols=legend_columns, **_LEGEND)
    grid = page.figure.add_gridspec(rows, columns)
    panels = []
    for n, (data, y) in enumerate(parts):
        axes = page.figure.add_subplot(grid[n])
        axes.set_title("\n".join(titles[n]), y=1, pad=em * 0.9, size=small)
        axes.set_xlabel(x_labels[n], labelpad=em * 0.3)
        if n % columns == 0 or y_labels[n] != y_labels[n - 1]:
            axes.set_ylabel("\n".join(y_labels[n]), labelpad=em * 0.4)
        panels.append(PanelAxes(axes, data, xs[n], y, footnotes))
    page.figure.align_labels()
    _, bottom = page.at(0, -MARGIN_PT)
    # The engine runs once, and not at each save, so that a mark has one place in all formats.
    ConstrainedLayoutEngine(
        h_pad=em * 0.55 / 72,  # This leaves room for the crosses above the axes.
        w_pad=MARGIN_PT / 72,
        hspace=0,
        wspace=columns * em / page_width,
        rect=(0, bottom, 1 - (em - MARGIN_PT) / page_width, 1 - bottom),
    ).execute(page.figure)
    # The last digits of its solution vary from one process to the next, and would change the files.
    for axes in page.figure.axes:
        x, y, box_width, box_height = (round(each, 6) for each in axes.get_position().bounds)
        axes.set_position((x, y, box_width, box_height))
    return page, panels


def _fold(data: PanelData, max_bars: int) -> Iterator[PanelData]:
    """Split a panel that has too many bars into several, by x level."""
    levels = data.levels
    parts = math.ceil(len(levels) / max(1, max_bars // len(data.series)))
    step = math.ceil(len(levels) / parts) if data.form != "lines" else len(levels)
    for start in range(0, len(levels), step):
        part = set(levels[start : start + step])
        series = [
            replace(whole, points={x: point for x, point in whole.points.items() if x in part})
            for whole in data.series
        ]
        yield replace(data, series=series)


def _y_label(y: Y) -> str:
    return f"{y.label} ({y.unit})" if y.unit else y.label


def _tick_labels_height(x: Scale, size_pt: float) -> float:
    if x.rotated:
        return text_width("\n".join(x.labels), size_pt)
    return max(label.count("\n") + 1 for label in x.labels) * size_pt * LEADING


def _x_labels(panels: Sequence[PanelData], columns: int) -> list[str]:
    """Return each panel's x label. One that all panels share stands only under each column."""
    labels = [data.panel.x.label for data in panels]
    if len(set(labels)) > 1:
        return labels
    return [label if n + columns >= len(labels) else "" for n, label in enumerate(labels)]


def _legend(panels: Sequence[PanelData], style: Style) -> tuple[dict[str, Artist], int, float]:
    """Return the legend's entries, as many columns as fit the page, and its height in points."""
    size, width = style.font_size_pt * SMALL, style.width_in * 72
    handles = {}
    for data in panels:
        for series in data.series:
            label = "\n".join(wrap(series.label, width - 5 * size, size, cut=True))
            if label not in handles or data.form == "lines":
                handles[label] = legend_handle(series, data.form)
    beside_text = _LEGEND["handlelength"] + _LEGEND["handletextpad"] + _LEGEND["columnspacing"]
    ems = [beside_text + text_width(label, 1) for label in handles]
    room_ems = (width - 2 * MARGIN_PT) / size + _LEGEND["columnspacing"]
    for rows in range(1, len(ems) + 1):
        columns = math.ceil(len(ems) / rows)
        if sum(column.max() for column in np.array_split(ems, columns)) <= room_ems:
            break
    return handles, columns, (rows + "".join(handles).count("\n")) * size * 1.35


def _draw_panel(page: Page, panel: PanelAxes, at_least: str) -> Iterator[dict[str, Any]]:
    """Draw a panel's marks, and yield the CSV's row for each point. `at_least` names a column."""
    for series, point, position in panel.draw():
        x, y = page.figure.transFigure.inverted().transform(position)
        yield {
            **point.levels,
            **{name: getattr(point, name) for name in _POINT_COLUMNS},
            at_least: point.at_least,
            "panel": panel.data.panel.title,
            "legend": series.label,
            "x_fraction": round(x, 4),
            "y_fraction": round(1 - y, 4),
            "trials": " ".join(point.trials),
            "left_out": " ".join(point.left_out),
            "source": point.source,
        }
