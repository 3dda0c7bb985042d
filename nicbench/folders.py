"""Makes `analysis`, `figures` and the project's other folders importable, beside a user's own."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

_HERE = Path(__file__).resolve().parent
#: Holds `workflow/`, `hosts/` and the rest: inside the package in a wheel, beside it in a clone.
ROOT = _HERE / "tree" if (_HERE / "tree").is_dir() else _HERE.parent
_FOLDERS = ("analysis", "experiments", "figures", "hosts", "paper", "parsers", "store", "workflow")

#: Our modules whose names are the user's outside `ours`.
_set_aside: dict[str, ModuleType] = {}
_lock = threading.RLock()


def add_to_path() -> None:
    """After the user's own modules, and before other people's packages."""
    installed = (at for at, entry in enumerate(sys.path) if entry.endswith("-packages"))
    sys.path.insert(next(installed, len(sys.path)), str(ROOT))


@contextmanager
def ours() -> Iterator[None]:
    """Inside, the folders' names mean our folders, even to someone who has an `analysis.py`."""
    with _lock:
        taken = [name for name in _FOLDERS if not _is_ours(name)]
        theirs = _take_out(taken)
        sys.modules.update(_set_aside)
        sys.path.insert(0, str(ROOT))
        try:
            yield
        finally:
            sys.path.remove(str(ROOT))
            _set_aside.update(_take_out(taken))
            sys.modules.update(theirs)


def _is_ours(name: str) -> bool:
    spec = sys.modules[name].__spec__ if name in sys.modules else PathFinder.find_spec(name)
    return bool(spec and spec.origin and Path(spec.origin).resolve().parents[1] == ROOT)


def _take_out(folders: list[str]) -> dict[str, ModuleType]:
    names = [name for name in sys.modules if name.partition(".")[0] in folders]
    return {name: sys.modules.pop(name) for name in names}
