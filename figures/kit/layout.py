"""Where each panel goes. The width is the style's, and the height is what the panels need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from figures.kit import scales, text
from figures.kit.items import Y
from figures.kit.page import MARGIN_PT
from figures.kit.series import Filled, folded
from figures.kit.style import Style
from figures.kit.theme import SMALL

#: A tick and the gaps around its label.
_TICK_PT = 7


@dataclass(frozen=True)
class Cell:
    """A panel's axes and their labels. Lengths are in points."""

    filled: Filled
    x: scales.Scale
    y: scales.Scale
    left: float
    bottom: float
    width: float
    height: float
    #: The upper edge of the room for its title.
    top: float
    title: str
    x_label: str
    x_label_drop: float
    y_label: str
    y_label_reach: float
    #: The ticks' labels are too wide to lie flat.
    slanted: bool


def grid(panels: Sequence[Filled], style: Style) -> list[Cell]:
    size, small = style.font_size_pt, style.font_size_pt * SMALL
    narrowest = size * (24 if len(panels) <= 3 else 15)
    across = max(1, min(len(panels), int(style.width_in * 72 // narrowest)))
    room = style.width_in * 72 / across
    # A lone panel's title goes above the legend.
    titled = len(panels) > 1 and any(filled.panel.title for filled in panels)
    panels = [part for each in panels for part in folded(each, int(room / size) - 8)]
    share, least = (0.46, 10) if len(panels) == 1 else (0.46 if across > 1 else 0.3, 8.5)
    height = max(size * least, min(room * share, size * 20))

    ys = [scales.vertical(filled) for filled in panels]
    names = [text.wrap(_name(f.panel.y), height + 2 * size, size, cut=False) for f in panels]
    ticks = max(text.width_pt(label, small) for y in ys for label in ["", *y.labels])
    reach = max(map(len, names)) * size * text.LEADING + ticks + _TICK_PT + 1
    width = max(size, room - MARGIN_PT - reach - size)

    xs = [scales.horizontal(filled, width, small) for filled in panels]
    widest = [max(text.width_pt(label, small) for label in x.labels) for x in xs]
    slanted = [
        filled.panel.kind == "bars" and wide > width / len(x.labels) - 1
        for filled, x, wide in zip(panels, xs, widest, strict=True)
    ]
    lines = max(label.count("\n") + 1 for x in xs for label in x.labels)
    upright = [wide for wide, turned in zip(widest, slanted, strict=True) if turned]
    below = _TICK_PT - 1 + max([lines * small * text.LEADING, *upright])
    x_labels = [filled.panel.x.label for filled in panels]
    label_room = size * 1.3 * any(x_labels)
    # Panels that share an x axis name it once a column.
    shared = len(set(x_labels)) == 1
    titles = [text.wrap(f.panel.title, width + size, small, cut=False) for f in panels]
    more_lines = max(1, *map(len, titles)) - 1
    above = size * 2.5 + more_lines * small * text.LEADING if titled else size * 1.3
    pitch = above + height + below + (0 if shared else label_room)
    top = pitch * math.ceil(len(panels) / across) + (label_room if shared else 0)
    return [
        Cell(
            filled,
            xs[n],
            ys[n],
            left=n % across * room + MARGIN_PT + reach,
            bottom=top - n // across * pitch - above - height,
            width=width,
            height=height,
            top=top - n // across * pitch,
            title="\n".join(titles[n]) if titled else "",
            x_label="" if shared and n + across < len(panels) else x_labels[n],
            x_label_drop=below + label_room - 1,
            y_label="\n".join(names[n]),
            y_label_reach=reach,
            slanted=slanted[n],
        )
        for n, filled in enumerate(panels)
    ]


def _name(y: Y) -> str:
    return f"{y.label} ({y.unit})" if y.unit else y.label
