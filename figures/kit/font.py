"""The figures' font: DejaVu Sans, which comes with matplotlib and so is the same everywhere."""

import atexit
import functools
import shutil
import tempfile
from pathlib import Path

import matplotlib as mpl
from fontTools import subset  # type: ignore[import-untyped]
from matplotlib import font_manager

_CUT = "NicbenchSans"
_USUAL = "".join(map(chr, range(0x20, 0x7F))) + "µ×–−…†‡§¶●◐○’"


@functools.cache
def families() -> list[str]:
    """A cut of the usual letters, then the whole font for any other.

    Each PDF embeds its own subset. Cutting that from all 6,000 glyphs would double the time
    that a figure takes.
    """
    options = subset.Options(hinting=False, legacy_kern=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    whole = Path(mpl.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"
    folder = tempfile.mkdtemp(prefix="nicbench-font-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    cut = Path(folder) / f"{_CUT}.ttf"
    with subset.load_font(whole, options, dontLoadGlyphNames=True) as font:
        subsetter = subset.Subsetter(options)
        subsetter.populate(text=_USUAL)
        subsetter.subset(font)
        # SVG names a glyph by font and number, so the two fonts must not share a name.
        for record in font["name"].names:
            if record.nameID in (1, 4, 6):
                record.string = _CUT
        font.save(cut)
    font_manager.fontManager.ttflist.append(
        font_manager.FontEntry(str(cut), name=_CUT, size="scalable")
    )
    return [_CUT, "DejaVu Sans"]
