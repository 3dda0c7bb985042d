"""Finds and imports the experiments that are written in Python, both ours and a study's."""

import functools
import importlib
import re
import sys
import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from experiments.reading import Description, Reading
from store.errors import UserError
from store.records import Record

#: Targets, and the names of files and folders in a run that are no experiment's.
_RESERVED_NAMES = re.compile(
    r"all|main|companions|tables|figures|paper|report|verdicts|overview|facts|launches|manifest"
    r"|advice|best|control|unjudged|claims|checks|timing|(measure|tables|figures|build)_.*|.*-(summary|trials)"
)


@dataclass(frozen=True)
class Registration:
    """All that the registry holds of one experiment, whether it is in Python or a workload."""

    description: Description
    read: Callable[[Record], Reading]
    #: Imports the measuring half, and returns its `Experiment`.
    load: Callable[[], Any]
    folder: Path | None = None
    sweep_file: Path | None = None
    #: Only a workload has these: its sweep, and the `Rules` by which its records are read.
    efforts: Mapping[str, Any] | None = None
    rules: Any = None
    #: Labels and marks what an import has read. A `read.py` may define it.
    review: Callable[[Record], Reading] | None = None


def from_folder(folder: Path) -> Registration:
    """Import the `read.py` in an experiment's folder. Its `measure.py` is imported only on demand."""
    description = _import_name(folder, "read", "DESCRIPTION")
    reader = functools.cache(lambda: _import_name(folder, "read", "read"))
    return Registration(
        description,
        lambda record: reader()(record),
        lambda: _import_name(folder, "measure", "EXPERIMENT"),
        folder,
        folder / "sweep.yaml",
        review=getattr(sys.modules[f"experiments.{folder.name}.read"], "review", None),
    )


def _import_name(folder: Path, module: str, name: str) -> Any:
    """Return `name` from one of an experiment's modules. A mistake there is reported with its line."""
    path = folder / f"{module}.py"
    try:
        imported = importlib.import_module(f"experiments.{folder.name}.{module}")
    except SyntaxError as error:
        raise UserError(f"{error.filename}, line {error.lineno}: {error.msg}") from error
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [each for each in frames if Path(each.filename).is_relative_to(folder)]
        place = f"{own[-1].filename}, line {own[-1].lineno}" if own else path
        raise UserError(f"{place}: {type(error).__name__}: {error}") from error
    if not hasattr(imported, name):
        raise UserError(f"{path} must define {name}")
    return getattr(imported, name)


def check_name(path: Path, name: str, known: Collection[str]) -> None:
    """Refuse an experiment's name if it is malformed, reserved, or among the `known` ones."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise UserError(f"{path}: rename it, with up to 40 small letters, digits, '_' or '-'")
    if name in known or _RESERVED_NAMES.fullmatch(name):
        raise UserError(f"{path}: the name {name!r} is taken. Rename it")


def from_study(study: Path | None, ours: Path, shipped: Collection[str]) -> dict[str, Registration]:
    """Import the experiments under a study's `experiments/`, and return them by name.

    That folder joins our package, whose folder is `ours`, so that its modules import as ours do.
    """
    _unload_study(ours)
    root = study.resolve() / "experiments" if study else None
    if root is None or (root / "registry.py").exists():  # A copy of nicbench is no study.
        return {}
    folders = sorted(path.parent for path in root.glob("[!._]*/read.py"))
    for measuring in root.glob("[!._]*/measure.py"):
        if measuring.with_name("sweep.yaml").exists() and measuring.parent not in folders:
            raise UserError(f"{measuring.parent} has no read.py")
    if not folders:
        return {}
    if (root.parent / "raw" / "manifest.json").exists():
        raise UserError(
            f"{root.parent} is a run folder, and Python in one is never run. If you trust "
            f"{root}, copy it into a study folder of your own."
        )
    for folder in folders:
        check_name(folder, folder.name, [*shipped, *(path.stem for path in ours.iterdir())])
    sys.modules["experiments"].__path__.append(str(root))
    importlib.invalidate_caches()
    return {folder.name: from_folder(folder) for folder in folders}


def _unload_study(ours: Path) -> None:
    """Forget the modules of the last study: the next may have others of the same names."""
    search_path = sys.modules["experiments"].__path__
    for root in [each for each in search_path if Path(each).resolve() != ours]:
        search_path.remove(root)
        theirs = {path.name for path in Path(root).glob("*/") if not (ours / path.name).exists()}
        for name in [each for each in sys.modules if each.startswith("experiments.")]:
            if name.split(".")[1] in theirs:
                del sys.modules[name]
