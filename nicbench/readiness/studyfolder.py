"""The user's study folder: finding it, and reading its inventory, experiments and figure style."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from experiments import registry
from figures.kit.choice import Refused
from figures.kit.style import SETTINGS, Style
from hosts.config import inventory as inventories
from store import yamlfile
from store.errors import UserError, unknown

_STYLE_FILES = ("style.yaml", "style.yml", "style.yaml.txt")
#: A folder that holds any of these is a study folder.
_STUDY_ENTRIES = ("workloads", "experiments", *_STYLE_FILES)
_BRITISH_SPELLING = {"colors": "colours", "grayscale": "greyscale"}
#: How the names of the main study's own figures and tables begin.
_NUMBERED_FIGURE = re.compile(r"(fig[1-6][abc]?|table[1-3])-")


def find(testbed: str | None = None) -> Path:
    """Return the inventory's folder if that is a study folder, or else the present folder."""
    with suppress(UserError):  # A target that contacts no host needs no inventory.
        folder = inventories.find(testbed or inventories.default()).parent
        if any((folder / name).exists() for name in _STUDY_ENTRIES):
            return folder
    return Path()


def add(testbed: str | None = None) -> Path:
    """Register the study folder's experiments beside the shipped ones, and return the folder."""
    folder = find(testbed)
    registry.add_study(folder)
    return folder


def style(folder: Path, config: Mapping[str, object]) -> dict[str, Any]:
    """Return the figures' settings, for `Style.from_config`. `config` wins over `style.yaml`."""
    paths = [
        path for path in sorted(folder.glob("[Ss]tyle.*")) if path.name.lower() in _STYLE_FILES
    ]
    if len(paths) > 1:
        raise UserError(f"{paths[0]} and {paths[1]} are both there; keep one")
    from_file = _read_style(paths[0]) if paths else {}
    return from_file | {key: config[key] for key in SETTINGS if config.get(key) not in (None, "")}


def _read_style(path: Path) -> dict[str, Any]:
    document = yamlfile.load(path)
    key_in_file = {_BRITISH_SPELLING.get(key, key): key for key in document if key != "format"}
    for key in key_in_file:
        if key not in SETTINGS:
            yamlfile.refuse(document, [key], unknown("setting", key, SETTINGS))
    settings = {str(key): document[spelling] for key, spelling in key_in_file.items()}
    try:
        figures = Style.from_config(settings).figures
    except Refused as error:
        where = [key_in_file.get(error.path[0], ""), *error.path[1:]]
        yamlfile.refuse(document, where, str(error))
    experiments = [*registry.descriptions(), "overview"]
    prefixes = tuple(f"{experiment}-" for experiment in experiments)
    for name in figures:
        if not f"{name}-".startswith(prefixes) and not _NUMBERED_FIGURE.match(name):
            problem = unknown("figure or experiment", name, experiments)
            yamlfile.refuse(document, ["figures", name], problem)
    return settings
