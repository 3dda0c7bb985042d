"""The one look of all figures: fonts, and each device's colour, marker and hatch."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import matplotlib as mpl
import matplotlib.style
from matplotlib.colors import to_hex, to_rgb
from matplotlib.rcsetup import cycler

from analysis.run import Run
from figures.kit import font, sns
from figures.kit.style import Style

INK = "#222222"
MUTED = "#555555"
#: Sizes as shares of the style's font size.
SMALL = 0.875
FINE = 0.75

_COLOURS = [sns.color_palette("colorblind").as_hex()[place] for place in (0, 1, 2, 4, 3, 9, 5, 8)]
_MARKERS = "os^DvP<>"
_HATCHES = ["", "////", "\\\\\\\\", "xxxx", "....", "||||", "++++", "oo"]
_DASHES: list[tuple[float, ...]] = [(), (4, 1.6), (1, 1.3), (5, 1.3, 1, 1.3), (8, 2), (2, 3)]
_TINTS = [0.0, 0.62, 1.0]
#: Of lines, and the lighter ones of bars, on which a hatch must show.
_GREYS = ["#111111", "#666666", "#8c8c8c"]
_BAR_GREYS = ["#707070", "#d9d9d9", "#a6a6a6"]

#: Inside `theme`: the colours that the style gives, by device number, and whether all is grey.
_chosen: ContextVar[tuple[Mapping[int, str], bool]] = ContextVar("palette", default=({}, False))


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    hatch: str
    dashes: tuple[float, ...]
    #: The inside of a bar or a marker.
    fill: str
    #: That of a bar, where it differs.
    bar: str = ""


def look(device: int, shade: int = 0) -> Look:
    """The look of a device, by its number, and of its further series, by `shade`."""
    chosen, grey = _chosen.get()
    colour = chosen.get(device) or _COLOURS[device % len(_COLOURS)]
    # Past the palette the colours repeat, so the pairing with markers and hatches shifts.
    shape = (device + device // len(_COLOURS)) % len(_MARKERS)
    hatch = _HATCHES[shape] + "--" * (shade // len(_TINTS))
    if grey:
        colour, own = _GREYS[device % len(_GREYS)], shade % len(_TINTS) == 0
        hatch = _HATCHES[shape] + ("", "", "---")[shade % 3] + "o" * (shade // 3)
        dashes = _DASHES[(device + 3 * shade + shade // 2) % len(_DASHES)]
        bar = _BAR_GREYS[device % len(_BAR_GREYS)] if own else "#ffffff"
        return Look(colour, _MARKERS[shape], hatch, dashes, colour if own else "#ffffff", bar)
    fill = tint(colour, _TINTS[shade % len(_TINTS)])
    return Look(colour, _MARKERS[shape], hatch, _DASHES[shade % len(_DASHES)], fill)


def published_look(number: int) -> Look:
    fill = tint(MUTED, (0.75, 1.0, 0.4)[number % 3])
    return Look(MUTED, "*hpd"[number % 4], "-" * (3 + number // 3), _DASHES[2], fill)


def numbers(run: Run) -> dict[str, int]:
    """Each device's number. It follows the inventory, so no setting or subset changes a colour."""
    # An import may have further hosts. They come last, and blue stays the server's own.
    others = [name for name in run.devices("nic") + run.devices("server") if name != "server"]
    own = {"server": 0} if "server" in run.manifest.devices else {}
    return own | {name: place for place, name in enumerate(others, start=1)}


def tint(colour: str, white: float) -> str:
    red, green, blue = (part + (1 - part) * white for part in to_rgb(colour))
    return to_hex((red, green, blue))


@contextmanager
def theme(style: Style, devices: Mapping[str, int] | None = None) -> Iterator[None]:
    """Draw and save inside this. It starts from the defaults, whatever a matplotlibrc says.

    `devices` are a run's `numbers`, for the style's colours.
    """
    size = style.font_size_pt
    settings = {
        **sns.axes_style("ticks"),
        "font.family": font.families(style.font),
        "font.size": size,
        **dict.fromkeys(["axes.labelsize", "axes.titlesize"], size),
        **dict.fromkeys(["xtick.labelsize", "ytick.labelsize", "legend.fontsize"], size * SMALL),
        **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor"], INK),
        **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 0.6),
        **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 2.5),
        **dict.fromkeys(["xtick.major.pad", "ytick.major.pad"], 2),
        **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
        "axes.grid": True,
        "axes.grid.axis": "y",
        "grid.color": "#e2e2e2",
        "grid.linewidth": 0.5,
        "hatch.linewidth": 0.4,
        "lines.linewidth": size / 7,
        "lines.markersize": size / 2,
        "text.parse_math": False,
        "text.hinting": "no_hinting",
        "pdf.fonttype": 42,
        "svg.fonttype": "path",
        "svg.hashsalt": "nicbench",
    }
    del settings["image.cmap"]
    colours = {number: style.colours.get(name, "") for name, number in (devices or {}).items()}
    outer = _chosen.set((colours, style.greyscale))
    try:
        with mpl.style.context(["default", settings]):
            yield
    finally:
        _chosen.reset(outer)


@contextmanager
def for_own_plots(style: Style) -> Iterator[None]:
    """Our plots choose each colour and size. A user's gets them as matplotlib's defaults."""
    greys = cycler(color=_GREYS) + cycler(linestyle=["-", "--", ":"])
    defaults = {
        "axes.prop_cycle": greys if style.greyscale else cycler(color=_COLOURS),
        "figure.figsize": (style.width_in, style.width_in * 0.65),
        "figure.constrained_layout.use": True,
        "savefig.dpi": 300,
    }
    with theme(style), mpl.style.context(defaults):
        yield
