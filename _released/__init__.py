"""Keeps the import paths of earlier releases working. The project's own code uses none of them.

`paths/` says where each old name is now. A folder with such names imports this package, which
then answers for them. Nothing is loaded until it is asked for.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from _released.paths import ATTRIBUTES, MODULES, NAMES

_ROOT = Path(__file__).resolve().parent.parent


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, _: object = None
    ) -> ModuleSpec | None:
        known = name in MODULES or name in NAMES or name in ATTRIBUTES
        # A user's own `figures` is not ours to answer for.
        if not known or not any(Path(each).resolve().is_relative_to(_ROOT) for each in path or ()):
            return None
        if name in MODULES:
            moved = find_spec(MODULES[name])
            return moved and ModuleSpec(name, _Moved(name, str(moved.origin)))
        if (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _Thinned(name, spec.origin)
        return spec


class _Moved(SourceFileLoader):
    """The old path gives the very module that the new one does."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = importlib.import_module(MODULES[self.name])
        _restore(self.name, sys.modules[self.name])


class _Thinned(SourceFileLoader):
    """The module is where it was, but has lost some names."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _restore(self.name, module)


class _Attribute:
    def __init__(self, place: str) -> None:
        self._place = place

    def __get__(self, instance: object, owner: type) -> Any:
        return resolve_name(self._place).__get__(instance, owner)


def _restore(old: str, module: ModuleType) -> None:
    def find(name: str) -> Any:
        if name not in NAMES[old]:
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        place = NAMES[old][name]
        return resolve_name(place if ":" in place else f"{place}:{name}")

    if old in NAMES:
        vars(module)["__getattr__"] = find
    for (kind, name), place in ATTRIBUTES.get(old, {}).items():
        setattr(getattr(module, kind), name, _Attribute(place))


sys.meta_path.insert(0, _Finder())
