"""Boxes and arrows, and the set-up drawing that the case studies share."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from analysis.run import Run
from figures.kit import text, theme
from figures.kit.items import Box, Drawing, Link
from figures.kit.page import MARGIN_PT, Drawn, Page
from figures.kit.style import Style


def draw(drawing: Drawing, style: Style, origin: Sequence[str]) -> Drawn:
    # On a wide page the drawing keeps the size that suits its text, in the middle.
    unit = min(style.width_in * 72 - 2 * MARGIN_PT, style.font_size_pt * 38) / 100
    size = min(style.font_size_pt * theme.SMALL, unit * 3)
    said = [*origin, *drawing.notes]
    page = Page(style, drawing.height * unit, said)
    axes = page.axes((page.width_pt - 100 * unit) / 2, 0, 100 * unit, drawing.height * unit)
    axes.set(xlim=(0, 100), ylim=(0, drawing.height))
    axes.set_axis_off()
    for box in drawing.boxes:
        fill = theme.tint(box.colour, 0.93 if box.frame else 0.7)
        shape = FancyBboxPatch((box.x, box.y), box.width, box.height, "round,pad=0,rounding_size=1")
        shape.set(facecolor=fill, edgecolor=box.colour, linewidth=0.7, clip_on=False)
        axes.add_artist(shape)
        band = 7 if box.frame else box.height
        words, fitted = _fitted(box.text, (box.width - 1.5) * unit, band * unit, size)
        middle = (box.x + box.width / 2, box.y + box.height - band / 2)
        axes.text(*middle, words, size=fitted, ha="center", va="center")
    for link in drawing.links:
        arrow = FancyArrowPatch(path=Path(link.path), arrowstyle=link.heads, mutation_scale=size)
        dashes = (0, (3, 1.5)) if link.dashed else "-"
        arrow.set(color=link.colour, linewidth=0.9, linestyle=dashes, clip_on=False, zorder=2)
        axes.add_artist(arrow)
        (x0, y0), (x1, y1) = link.path[:2]
        side = {"ha": "center", "va": "bottom"} if y0 == y1 else {"ha": "left", "va": "center"}
        place = ((x0 + x1) / 2 + (y0 != y1) * 1.5, (y0 + y1) / 2 + (y0 == y1))
        axes.text(*place, link.text, side, size=size * 0.9)
    parts = [("box", box.text) for box in drawing.boxes]
    parts += [("link", link.text) for link in drawing.links if link.text]
    return Drawn(page, pd.DataFrame(parts, columns=["part", "text"]), said)


def _fitted(words: str, width: float, height: float, size: float) -> tuple[str, float]:
    """Break the words into lines, and shrink them until they fit."""
    while True:
        lines = text.wrap(text.plain(words), width, size, cut=size < 4)
        joined = "\n".join(lines)
        if len(lines) * size * 1.15 <= height and text.width_pt(joined, size) <= width:
            return joined, size
        size *= 0.93


def setup(
    run: Run,
    experiment: str,
    style: Style,
    name: str,
    paper_item: str = "",
    *,
    load: str,
    service: str,
    traffic: str,
) -> Drawing:
    """The client, the run's NICs and its server, with a path to the service on each."""
    numbers = theme.numbers(run)
    tried = set(run.tidy(experiment)["device"]) or set(numbers)
    nics = [nic for nic in style.ordered(run.devices("nic")) if nic in tried]
    servers = [host for host in numbers if host in tried and host not in nics][:1]
    row, pitch = 23, 26
    height = max(1, len(nics)) * pitch - (pitch - row)
    boxes = [Box("client", 0, 0, 21, height, frame=True), Box(load, 2, 2, 17, height - 9)]
    links = []
    for place, nic in enumerate(nics):
        y, colour = height - row - place * pitch, theme.look(numbers[nic]).colour
        boxes += [
            Box(style.label(nic), 41, y, 25, row, colour, frame=True),
            Box(service, 42.5, y + 8, 22, 8, colour),
        ]
        links.append(Link([(19, y + 12), (42.5, y + 12)], traffic, colour))
    for server in servers:
        colour = theme.look(numbers[server]).colour
        boxes += [
            Box(style.label(server), 75, 0, 25, height, colour, frame=True),
            Box(service, 76.5, 2, 22, height - 9, colour),
        ]
        # The server is one hop further: its traffic crosses a card without stopping.
        links.append(Link([(19, 4.5), (42.5, 4.5), (76.5, 4.5)], traffic, colour))
    places = " or ".join(["on a NIC"] * bool(nics) + ["on the server"] * bool(servers))
    caption = f"Set-up: the client runs {load} against {service} {places}."
    several = len(nics) > 1 and bool(servers)
    notes = ["Schematic: the server's traffic may cross any of the cards."] * several
    return Drawing(name, caption, height, boxes, links, paper_item, notes)
