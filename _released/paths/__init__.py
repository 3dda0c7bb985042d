"""Where the names of earlier releases are now. Each module here adds to the three tables."""

import importlib
import pkgutil

#: Whole modules.
MODULES: dict[str, str] = {}
#: By old module, the names that have left it: `module`, or `module:name` for a new name.
NAMES: dict[str, dict[str, str]] = {}
#: By a class's present module, the methods and properties that it has lost.
ATTRIBUTES: dict[str, dict[tuple[str, str], str]] = {}

# The layout comes first, so that a module that has moved again can be redirected.
for _name in sorted((each.name for each in pkgutil.iter_modules(__path__)), key="layout".__ne__):
    _part = vars(importlib.import_module(f"{__name__}.{_name}"))
    MODULES |= _part.get("MODULES", {})
    for _module, _names in _part.get("NAMES", {}).items():
        NAMES.setdefault(_module, {}).update(_names)
    for _module, _attributes in _part.get("ATTRIBUTES", {}).items():
        ATTRIBUTES.setdefault(_module, {}).update(_attributes)
