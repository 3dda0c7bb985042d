"""The page that every figure is drawn on, the room that text takes, and tables and drawings."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
import matplotlib.path
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.textpath import text_to_path

from analysis import words
from figures.kit.items import Drawing, Table
from figures.kit.notes import EMULATED, EMULATED_BRIEFLY
from figures.kit.style import Style
from figures.kit.theme import FINE, INK, MUTED, SMALL, tint

#: Each file format, with metadata that leave out the date and so keep the bytes the same.
FORMATS: dict[str, dict[str, str | None]] = {
    "pdf": {"CreationDate": None, "Creator": "nicbench", "Producer": None},
    "svg": {"Date": None, "Creator": "nicbench"},
    "png": {"Software": "nicbench"},
}
MARGIN_PT = 2.0
#: The height of a line of text, as a multiple of its size.
LEADING = 1.25
_PIXELS_PER_PT = 4
_MAX_CELL_EMS = 17
_ALIGNMENTS = {"l": ("left", 0.0), "c": ("center", 0.5), "r": ("right", 1.0)}


class Page:
    """A matplotlib figure that has a body of the given height above its notes."""

    def __init__(
        self, style: Style, body_pt: float, notes: Sequence[str], width_pt: float | None = None
    ) -> None:
        self.notes = notes
        self.width_pt = _whole_pixels(width_pt or style.width_in * 72)
        if style.small_print == "caption":
            # A picture may travel without its caption, and must never pass for a real card's.
            notes = [EMULATED_BRIEFLY] if EMULATED in notes else []
        size, room = style.font_size_pt * FINE, self.width_pt - 2 * MARGIN_PT
        lines = [line for note in notes for line in wrap(words.plain(note), room, size, cut=True)]
        self._notes_pt = MARGIN_PT + ((len(lines) + 0.5) * size * LEADING if lines else 0)
        self.height_pt = _whole_pixels(self._notes_pt + body_pt + MARGIN_PT)
        self.figure = Figure((self.width_pt / 72, self.height_pt / 72), dpi=72 * _PIXELS_PER_PT)
        for number, line in enumerate(reversed(lines)):
            baseline = MARGIN_PT + (number * LEADING + 0.25) * size
            x, y = MARGIN_PT / self.width_pt, baseline / self.height_pt
            self.figure.text(x, y, line, size=size, color=MUTED)

    def at(self, x_pt: float, y_pt: float) -> tuple[float, float]:
        """Convert points from the body's lower left corner to fractions of the figure."""
        return x_pt / self.width_pt, (self._notes_pt + y_pt) / self.height_pt

    def save(self, folder: Path, name: str) -> None:
        for suffix, metadata in FORMATS.items():
            self.figure.savefig(folder / f"{name}.{suffix}", metadata=metadata)


@dataclass(frozen=True)
class Rendered:
    """An item's page, with the data that it shows."""

    page: Page
    data: pd.DataFrame
    #: It shows no valid measurement, though it is meant to.
    empty: bool = False


def _whole_pixels(length_pt: float) -> float:
    """Round a length, so that a fraction of the page is the same place in every format."""
    return round(length_pt * _PIXELS_PER_PT) / _PIXELS_PER_PT


def text_width(text: str, size_pt: float) -> float:
    """Return the width in points of the text's longest line, in the current font."""
    width = functools.partial(_character_ems, tuple(mpl.rcParams["font.family"]))
    return size_pt * max(sum(map(width, line)) for line in text.split("\n"))


@functools.cache
def _character_ems(families: tuple[str, ...], character: str) -> float:
    font = FontProperties(family=list(families), size=1)
    with_it, without = (
        text_to_path.get_text_width_height_descent(sample, font, ismath=False)[0]
        for sample in (f"|{character}|", "||")
    )
    return float(with_it - without)


def wrap(text: str, room_pt: float, size_pt: float, *, cut: bool = False) -> list[str]:
    """Break text into lines at spaces and, with `cut`, inside a word that is wider than the room.

    matplotlib wraps only at the figure's edge, and only once the figure has its size.
    """
    lines = [""]
    for word in text.split(" "):
        joined = f"{lines[-1]} {word}".lstrip()
        if not lines[-1] or text_width(joined, size_pt) <= room_pt:
            lines[-1] = joined
        else:
            lines.append(word)
        while cut and len(lines[-1]) > 1 and text_width(lines[-1], size_pt) > room_pt:
            last, end = lines.pop(), 1
            while text_width(last[: end + 1], size_pt) <= room_pt:
                end += 1
            lines += [last[:end], last[end:]]
    return lines


def render_table(table: Table, style: Style, origin: Sequence[str]) -> Rendered:
    """Draw a table with three rules, as wide as a figure or, if its text needs it, wider."""
    size = style.font_size_pt * SMALL

    def column_widths(rows: Sequence[Sequence[list[str]]]) -> list[float]:
        columns = zip(*rows, strict=True)
        return [max(text_width("\n".join(cell), size) for cell in column) for column in columns]

    def total_width(widths: Sequence[float]) -> float:
        return sum(widths) + len(widths) * size + 2 * MARGIN_PT

    body = [
        [wrap(words.plain(cell), _MAX_CELL_EMS * size, size, cut=True) for cell in row]
        for row in table.rows
    ]
    head = [[heading] for heading in table.columns]
    # Headings are broken to the width of their cells only where the table would be too wide.
    rooms = [max(5 * size, width) for width in column_widths([head, *body])]
    if total_width(rooms) > style.width_in * 72:
        blank = [[""] for _ in head]  # A table may have no rows.
        rooms = [max(5 * size, width) for width in column_widths([blank, *body])]
        head = [wrap(name, room, size) for name, room in zip(table.columns, rooms, strict=True)]
    rows = [head, *body]
    widths = column_widths(rows)
    width = max(style.width_in * 72, total_width(widths))
    gap = (width - 2 * MARGIN_PT - sum(widths)) / len(widths)
    heights = [(max(map(len, row)) * LEADING + 0.55) * size for row in rows]
    top = sum(heights)

    page = Page(style, top, [*origin, *table.notes], width)
    for y, weight in ((top, 0.8), (top - heights[0], 0.4), (0, 0.8)):
        xs, ys = zip(page.at(MARGIN_PT, y), page.at(width - MARGIN_PT, y), strict=True)
        page.figure.add_artist(Line2D(xs, ys, color=INK, linewidth=weight))
    for row, height in zip(rows, heights, strict=True):
        left = MARGIN_PT + gap / 2
        for lines, room, letter in zip(row, widths, table.align, strict=True):
            side, share = _ALIGNMENTS[letter]
            for number, line in enumerate(lines, start=1):
                x, y = page.at(left + share * room, top - number * LEADING * size)
                page.figure.text(x, y, line, size=size, ha=side)
            left += room + gap
        top -= height
    data = pd.DataFrame([list(row) for row in table.rows], columns=list(table.columns))
    if table.trials:
        data["trials"] = [" ".join(trials) for trials in table.trials]
    return Rendered(page, data, table.empty)


def render_drawing(drawing: Drawing, style: Style, origin: Sequence[str]) -> Rendered:
    """Draw boxes and arrows. On a wide page they keep the size that suits their text."""
    unit_pt = min(style.width_in * 72 - 2 * MARGIN_PT, style.font_size_pt * 38) / 100
    size = min(style.font_size_pt * SMALL, unit_pt * 3)
    width, height = 100 * unit_pt, drawing.height * unit_pt
    page = Page(style, height, [*origin, *drawing.notes])
    corner = page.at((page.width_pt - width) / 2, 0)
    axes = page.figure.add_axes((*corner, width / page.width_pt, height / page.height_pt))
    axes.set(xlim=(0, 100), ylim=(0, drawing.height))
    axes.set_axis_off()
    for box in drawing.boxes:
        fill = tint(box.colour, 0.93 if box.frame else 0.7)
        shape = FancyBboxPatch((box.x, box.y), box.width, box.height, "round,pad=0,rounding_size=1")
        shape.set(facecolor=fill, edgecolor=box.colour, linewidth=0.7, clip_on=False)
        axes.add_artist(shape)
        band = 7 if box.frame else box.height
        text, text_size = _fit(box.text, (box.width - 1.5) * unit_pt, band * unit_pt, size)
        x, y = box.x + box.width / 2, box.y + box.height - band / 2
        axes.text(x, y, text, size=text_size, ha="center", va="center")
    for link in drawing.links:
        path = mpl.path.Path(link.path)
        arrow = FancyArrowPatch(path=path, arrowstyle=link.heads, mutation_scale=size)
        dashes = (0, (3, 1.5)) if link.dashed else "-"
        arrow.set(color=link.colour, linewidth=0.9, linestyle=dashes, clip_on=False, zorder=2)
        axes.add_artist(arrow)
        (x0, y0), (x1, y1) = link.path[:2]
        x, y = (x0 + x1) / 2, (y0 + y1) / 2
        if y0 == y1:
            axes.text(x, y + 1, link.text, size=size * 0.9, ha="center", va="bottom")
        else:
            axes.text(x + 1.5, y, link.text, size=size * 0.9, ha="left", va="center")
    parts = [("box", box.text) for box in drawing.boxes]
    parts += [("link", link.text) for link in drawing.links if link.text]
    return Rendered(page, pd.DataFrame(parts, columns=["part", "text"]))


def _fit(text: str, width_pt: float, height_pt: float, size_pt: float) -> tuple[str, float]:
    """Return the text broken into lines, and the size to which it must shrink to fit a box."""
    while True:
        lines = wrap(words.plain(text), width_pt, size_pt, cut=size_pt < 4)
        joined = "\n".join(lines)
        if len(lines) * size_pt * 1.15 <= height_pt and text_width(joined, size_pt) <= width_pt:
            return joined, size_pt
        size_pt *= 0.93
