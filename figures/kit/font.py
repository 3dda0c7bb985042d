"""The figures' font. Ours come with matplotlib, and so are the same everywhere."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

import matplotlib as mpl
from fontTools import subset  # type: ignore[import-untyped]
from matplotlib import font_manager

from store.errors import UserError, unknown

#: STIX is a Times.
_OURS = {"sans": ("DejaVuSans", "DejaVu Sans"), "serif": ("STIXGeneral", "STIXGeneral")}
_USUAL = "".join(map(chr, range(0x20, 0x7F))) + "µ×–−…†‡§¶●◐○’"


@functools.cache
def families(font: str = "sans") -> list[str]:
    """The font, then those that stand in for a letter that it lacks."""
    if font in _OURS:
        return list(dict.fromkeys([_cut(font), _OURS[font][1], "DejaVu Sans"]))
    installed = {each.name.lower(): each.name for each in font_manager.fontManager.ttflist}
    if font.lower() not in installed:
        known = [*_OURS, *sorted(set(installed.values()))[:40]]
        raise UserError(f"font: it is not installed: {unknown('font', font, known)}")
    return [installed[font.lower()], "DejaVu Sans"]


def _cut(font: str) -> str:
    """A font of the usual letters alone.

    Each PDF embeds its own subset. Cutting that from all 6,000 glyphs would double the time
    that a figure takes.
    """
    name = f"Nicbench{font.title()}"
    options = subset.Options(hinting=False, legacy_kern=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    whole = Path(mpl.get_data_path()) / "fonts" / "ttf" / f"{_OURS[font][0]}.ttf"
    folder = tempfile.mkdtemp(prefix="nicbench-font-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    cut = Path(folder) / f"{name}.ttf"
    with subset.load_font(whole, options, dontLoadGlyphNames=True) as loaded:
        subsetter = subset.Subsetter(options)
        subsetter.populate(text=_USUAL)
        subsetter.subset(loaded)
        # SVG names a glyph by font and number, so the two fonts must not share a name.
        for record in loaded["name"].names:
            if record.nameID in (1, 4, 6):
                record.string = name
        loaded.save(cut)
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(str(cut), name=name, size="scalable")
    )
    return name
