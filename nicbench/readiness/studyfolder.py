"""Which folder is the user's study: the one with their workloads, experiments and style."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from experiments import registry
from figures.kit.style import SETTINGS
from hosts.config import inventory
from store.errors import UserError

_SIGNS = ("workloads", "experiments", "style.yaml", "style.yml")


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
    return {key: config[key] for key in SETTINGS if config.get(key) not in (None, "")}
