"""The look of all figures: matplotlib's settings, the fonts, and each device's colour and shape."""

import atexit
import functools
import shutil
import sys
import tempfile
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import matplotlib as mpl
import matplotlib.style
from fontTools import subset  # type: ignore[import-untyped]
from matplotlib import font_manager
from matplotlib.colors import to_hex, to_rgb
from matplotlib.rcsetup import cycler

from analysis.run import Run
from figures.kit.style import Style

# seaborn wants scipy.stats only for densities, and it takes a third of a drawing job's start-up.
if _hide_scipy := "scipy.stats" not in sys.modules:
    sys.modules["scipy.stats"] = cast(Any, None)
try:
    import seaborn as sns
finally:
    if _hide_scipy:
        del sys.modules["scipy.stats"]

INK = "#222222"
MUTED = "#555555"
#: The sizes of tick labels and of notes, as shares of the style's font size.
SMALL = 0.875
FINE = 0.75

_COLOURS = [sns.color_palette("colorblind").as_hex()[index] for index in (0, 1, 2, 4, 3, 9, 5, 8)]
_MARKERS = "os^DvP<>"
_HATCHES = ["", "////", "\\\\\\\\", "xxxx", "....", "||||", "++++", "oo"]
_DASHES: list[tuple[float, ...]] = [(), (4, 1.6), (1, 1.3), (5, 1.3, 1, 1.3), (8, 2), (2, 3)]
_TINTS = [0.0, 0.62, 1.0]
_LINE_GREYS = ["#111111", "#666666", "#8c8c8c"]
#: These are lighter, so that a hatch shows on them.
_BAR_GREYS = ["#707070", "#d9d9d9", "#a6a6a6"]

#: The file and family of fonts that come with matplotlib, and so are the same everywhere.
_FONTS = {"sans": ("DejaVuSans", "DejaVu Sans"), "serif": ("STIXGeneral", "STIXGeneral")}
_COMMON_CHARACTERS = "".join(map(chr, range(0x20, 0x7F))) + "µ×–−…†‡§¶≥↑↓●◐○’"


@dataclass(frozen=True)
class Look:
    """How one series is drawn, as a line or as bars."""

    colour: str
    marker: str
    hollow: bool
    dashes: tuple[float, ...]
    bar_colour: str
    hatch: str


class Palette:
    """The looks of a run's devices."""

    def __init__(self, run: Run, style: Style) -> None:
        # An import may have further hosts. They come last, and blue stays the server's own.
        others = [name for name in run.devices("nic") + run.devices("server") if name != "server"]
        #: Each device's number follows the inventory, so no order or subset changes a colour.
        self.numbers = {"server": 0} if "server" in run.manifest.devices else {}
        self.numbers |= {name: number for number, name in enumerate(others, start=1)}
        self._colours = {number: style.colours.get(name) for name, number in self.numbers.items()}
        self._greyscale = style.greyscale

    def look(self, number: int, series: int = 0) -> Look:
        """Return the look of the device with this number. `series` counts its series from 0."""
        # Past the palette the colours repeat, so their pairing with markers and hatches shifts.
        shape = (number + number // len(_COLOURS)) % len(_MARKERS)
        cycle, shade = divmod(series, len(_TINTS))
        if self._greyscale:
            colour = _LINE_GREYS[number % len(_LINE_GREYS)]
            bar_colour = "#ffffff" if shade else _BAR_GREYS[number % len(_BAR_GREYS)]
            hatch = _HATCHES[shape] + ("", "", "---")[shade] + "o" * cycle
            dashes = _DASHES[(number + 3 * series + series // 2) % len(_DASHES)]
        else:
            colour = self._colours.get(number) or _COLOURS[number % len(_COLOURS)]
            bar_colour = tint(colour, _TINTS[shade])
            hatch = _HATCHES[shape] + "--" * cycle
            dashes = _DASHES[series % len(_DASHES)]
        return Look(colour, _MARKERS[shape], shade > 0, dashes, bar_colour, hatch)


def published_look(number: int) -> Look:
    """Return the grey look of a plot's published series with this number."""
    bar_colour = tint(MUTED, (0.75, 1.0, 0.4)[number % 3])
    return Look(MUTED, "*hpd"[number % 4], True, _DASHES[2], bar_colour, "-" * (3 + number // 3))


def tint(colour: str, white: float) -> str:
    """Return the colour mixed with this share of white."""
    red, green, blue = (part + (1 - part) * white for part in to_rgb(colour))
    return to_hex((red, green, blue))


def context(style: Style) -> AbstractContextManager[None]:
    """Return the context to draw and save in. It ignores whatever a matplotlibrc says."""
    return mpl.style.context(["default", _settings(style)])


def for_own_plots(style: Style) -> AbstractContextManager[None]:
    """Return the context for a user's plots, which get our colours and size as defaults."""
    greys = cycler(color=_LINE_GREYS) + cycler(linestyle=["-", "--", ":"])
    defaults = {
        "axes.prop_cycle": greys if style.greyscale else cycler(color=_COLOURS),
        "figure.figsize": (style.width_in, style.width_in * 0.65),
        "figure.constrained_layout.use": True,
        "savefig.dpi": 300,
    }
    return mpl.style.context(["default", _settings(style), defaults])


def _settings(style: Style) -> dict[str, Any]:
    size = style.font_size_pt
    settings = {
        **sns.axes_style("ticks"),
        "font.family": _font_families(style.font),
        "font.size": size,
        "text.color": INK,
        "text.parse_math": False,
        "text.hinting": "no_hinting",
        "axes.labelsize": size,
        "axes.labelcolor": INK,
        "axes.titlesize": size,
        "axes.edgecolor": INK,
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.grid": True,
        "axes.grid.axis": "y",
        "grid.color": "#e2e2e2",
        "grid.linewidth": 0.5,
        "legend.fontsize": size * SMALL,
        "legend.frameon": False,
        "hatch.linewidth": 0.4,
        "lines.linewidth": size / 7,
        "lines.markersize": size / 2,
        "pdf.fonttype": 42,
        "svg.fonttype": "path",
        "svg.hashsalt": "nicbench",
    }
    ticks = {"labelsize": size * SMALL, "major.width": 0.6, "major.size": 2.5, "major.pad": 2}
    settings |= {f"{axis}tick.{key}": value for axis in "xy" for key, value in ticks.items()}
    del settings["image.cmap"]
    return settings


@functools.cache
def _font_families(font: str) -> list[str]:
    """Return the font's family, and then those that stand in for a letter that it lacks."""
    families = [_register_subset(font), _FONTS[font][1]] if font in _FONTS else [font]
    return list(dict.fromkeys([*families, "DejaVu Sans"]))


def _register_subset(font: str) -> str:
    """Give matplotlib a copy of the font with the common characters alone, and return its name.

    Each PDF embeds its own subset. Cutting that from all 6,000 glyphs would double the time
    that a figure takes.
    """
    name = f"Nicbench{font.title()}"
    options = subset.Options(hinting=False, legacy_kern=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    source = Path(mpl.get_data_path()) / "fonts" / "ttf" / f"{_FONTS[font][0]}.ttf"
    folder = tempfile.mkdtemp(prefix="nicbench-font-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    target = Path(folder) / f"{name}.ttf"
    with subset.load_font(source, options, dontLoadGlyphNames=True) as loaded:
        subsetter = subset.Subsetter(options)
        subsetter.populate(text=_COMMON_CHARACTERS)
        subsetter.subset(loaded)
        # SVG names a glyph by font and number, so the two fonts must not share a name.
        for record in loaded["name"].names:
            if record.nameID in (1, 4, 6):
                record.string = name
        loaded.save(target)
    entry = font_manager.FontEntry(str(target), name=name, size="scalable")
    font_manager.fontManager.ttflist.append(entry)
    return name
