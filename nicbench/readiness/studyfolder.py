"""Which folder is the user's study: the one with their workloads, experiments and style."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from experiments import registry
from figures.kit.choice import Refused
from figures.kit.style import SETTINGS, Style
from hosts.config import inventory, yamlfile
from hosts.config.yamlfile import refuse
from store.errors import UserError, unknown

_STYLES = ("style.yaml", "style.yml", "style.yaml.txt")
_SIGNS = ("workloads", "experiments", *_STYLES)
_SPELLINGS = {"colors": "colours", "grayscale": "greyscale"}


def find(testbed: str | None = None) -> Path:
    """The inventory's folder if it has any of those, or else the present one, as for sweeps."""
    with suppress(UserError):  # A target that contacts no host needs no inventory.
        beside = inventory.find(testbed or inventory.default()).parent
        if any((beside / name).exists() for name in _SIGNS):
            return beside
    return Path()


def add(testbed: str | None = None) -> Path:
    """From here on, its experiments are known as the shipped ones are."""
    folder = find(testbed)
    registry.add_study(folder)
    return folder


def style(folder: Path, config: Mapping[str, object]) -> dict[str, Any]:
    """The figures' settings, for `Style.from_config`. `--config` wins over `style.yaml`."""
    given = {key: config[key] for key in SETTINGS if config.get(key) not in (None, "")}
    paths = [path for path in sorted(folder.glob("[Ss]tyle.*")) if path.name.lower() in _STYLES]
    if paths[1:]:
        raise UserError(f"{paths[0]} and {paths[1]} are both there; keep one")
    if not paths:
        return given
    written = yamlfile.load(paths[0])
    named = {_SPELLINGS.get(key, key): key for key in written if key != "format"}
    for key in (key for key in named if key not in SETTINGS):
        refuse(written, [key], unknown("setting", key, SETTINGS))
    settings = {str(key): written[as_written] for key, as_written in named.items()}
    try:
        chosen = Style.from_config(settings)
    except Refused as error:
        refuse(written, [named.get(error.path[0], ""), *error.path[1:]], str(error))
    experiments = [*registry.descriptions(), "overview"]
    for name in chosen.figures:
        if not any(f"{name}-".startswith(f"{each}-") for each in experiments) and not re.match(
            r"(fig[1-6][abc]?|table[1-3])-", name
        ):
            refuse(written, ["figures", name], unknown("figure or experiment", name, experiments))
    return settings | given
