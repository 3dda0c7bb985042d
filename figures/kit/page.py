"""A figure's sheet: a body of known size above its notes, saved the same way each time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from figures.kit import text
from figures.kit.style import Style
from figures.kit.theme import FINE, MUTED

FORMATS = ("pdf", "svg", "png")
_UNDATED: dict[str, dict[str, str | None]] = {
    "pdf": {"CreationDate": None, "Creator": "nicbench", "Producer": None},
    "svg": {"Date": None, "Creator": "nicbench"},
    "png": {"Software": "nicbench"},
}
_DPI = 288
MARGIN_PT = 2.0


class Page:
    """Lengths are in points from the body's lower left corner.

    Laying out by arithmetic takes a fraction of the time of matplotlib's layout engines.
    """

    def __init__(
        self, style: Style, body_pt: float, notes: Sequence[str], width_pt: float | None = None
    ) -> None:
        size = style.font_size_pt * FINE
        # Whole pixels, so that a fraction of the page is the same place in every format.
        self.width_pt = round((width_pt or style.width_in * 72) * 4) / 4
        room = self.width_pt - 2 * MARGIN_PT
        if style.small_print == "caption":
            # A picture may travel without its caption, and must never pass for a real card's.
            notes = [
                note.partition(":")[0] for note in notes if note.startswith("Emulated testbed")
            ]
        lines = [line for note in notes for line in text.wrap(text.plain(note), room, size)]
        self._floor_pt = MARGIN_PT + (len(lines) + 0.5 * bool(lines)) * size * text.LEADING
        self.height_pt = round((self._floor_pt + body_pt + MARGIN_PT) * 4) / 4
        self.figure = Figure((self.width_pt / 72, self.height_pt / 72), dpi=_DPI)
        for place, line in enumerate(reversed(lines)):
            baseline = MARGIN_PT + (place * text.LEADING + 0.25) * size
            x, y = MARGIN_PT / self.width_pt, baseline / self.height_pt
            self.figure.text(x, y, line, size=size, color=MUTED)

    def at(self, x_pt: float, y_pt: float) -> tuple[float, float]:
        """A place in the body, as fractions of the figure."""
        return x_pt / self.width_pt, (self._floor_pt + y_pt) / self.height_pt

    def axes(self, x_pt: float, y_pt: float, width_pt: float, height_pt: float) -> Axes:
        extent = (width_pt / self.width_pt, height_pt / self.height_pt)
        return self.figure.add_axes((*self.at(x_pt, y_pt), *extent))

    def save(self, folder: Path, name: str) -> None:
        for kind in FORMATS:
            self.figure.savefig(folder / f"{name}.{kind}", metadata=_UNDATED[kind])


@dataclass(frozen=True)
class Drawn:
    page: Page
    #: What the page shows.
    data: pd.DataFrame
    notes: Sequence[str]
    #: It shows no valid measurement, though it is meant to.
    empty: bool = False
