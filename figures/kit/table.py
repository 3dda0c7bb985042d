"""A table drawn with three rules, as wide as a figure or, if its words need it, wider."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.lines import Line2D

from figures.kit import text
from figures.kit.items import Table
from figures.kit.page import MARGIN_PT, Drawn, Page
from figures.kit.style import Style
from figures.kit.theme import INK, SMALL

_ALIGN = {"l": ("left", 0.0), "c": ("center", 0.5), "r": ("right", 1.0)}
#: Text wider than this is broken into lines.
_WIDEST_EMS = 17


def draw(table: Table, style: Style, origin: Sequence[str]) -> Drawn:
    size = style.font_size_pt * SMALL
    body = [[text.wrap(text.plain(c), _WIDEST_EMS * size, size) for c in row] for row in table.rows]
    widths = [
        max([5 * size, *(text.width_pt(line, size) for row in body for line in row[column])])
        for column in range(len(table.columns))
    ]
    natural = [max(w, text.width_pt(c, size)) for c, w in zip(table.columns, widths, strict=True)]
    if _needed(natural, size) <= style.width_in * 72:
        widths = natural
    head = [text.wrap(c, w, size, cut=False) for c, w in zip(table.columns, widths, strict=True)]
    rows = [head, *body]
    widths = [
        max(text.width_pt(line, size) for row in rows for line in row[column])
        for column in range(len(widths))
    ]
    width = max(style.width_in * 72, _needed(widths, size))
    gap = (width - 2 * MARGIN_PT - sum(widths)) / len(widths)
    heights = [(max(map(len, row)) * text.LEADING + 0.55) * size for row in rows]
    said = [*origin, *table.notes]
    page = Page(style, sum(heights), said, width)

    top = sum(heights)
    for y, weight in ((top, 0.8), (top - heights[0], 0.4), (0, 0.8)):
        xs, ys = zip(page.at(MARGIN_PT, y), page.at(width - MARGIN_PT, y), strict=True)
        page.figure.add_artist(Line2D(xs, ys, color=INK, linewidth=weight))
    for row, height in zip(rows, heights, strict=True):
        left = MARGIN_PT + gap / 2
        for lines, room, letter in zip(row, widths, table.align, strict=True):
            side, share = _ALIGN[letter]
            for number, line in enumerate(lines):
                place = page.at(left + share * room, top - (1.25 + number * text.LEADING) * size)
                page.figure.text(*place, line, size=size, ha=side)
            left += room + gap
        top -= height
    data = pd.DataFrame([list(row) for row in table.rows], columns=list(table.columns))
    if table.trials:
        data["trials"] = [" ".join(names) for names in table.trials]
    return Drawn(page, data, said, table.empty)


def _needed(widths: Sequence[float], size: float) -> float:
    return sum(widths) + len(widths) * size + 2 * MARGIN_PT
