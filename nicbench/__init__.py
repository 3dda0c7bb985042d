"""The command line, and the one place that makes the project's folders importable."""

import sys
from pathlib import Path

_HERE = Path(__file__).resolve().parent

#: Holds `workflow/`, `hosts/` and the rest: inside the package in a wheel, beside it in a clone.
ROOT = _HERE / "tree" if (_HERE / "tree").is_dir() else _HERE.parent

if sys.path[:1] != [str(ROOT)]:
    sys.path.insert(0, str(ROOT))
