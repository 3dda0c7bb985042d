"""The parts of seaborn that figures use, loaded without its optional scipy.stats.

That module takes a third of a drawing process's start-up, and seaborn wants it only for densities.
"""

import sys
from typing import Any, cast

_hide = "scipy.stats" not in sys.modules
if _hide:
    sys.modules["scipy.stats"] = cast(Any, None)
try:
    from seaborn import axes_style, barplot, color_palette, lineplot
finally:
    if _hide:
        del sys.modules["scipy.stats"]

__all__ = ["axes_style", "barplot", "color_palette", "lineplot"]
