"""Released names that the project itself no longer needs."""

import re
from pathlib import Path
from typing import Any

from analysis.tables.words import clipped, point
from hosts.config import profile
from hosts.errors import HostError
from hosts.host import Host
from nicbench.readiness import hostsettings


def levels(text: str) -> dict[str, str]:
    """A table's `size=16 accelerator=none`, by factor."""
    pairs = (pair.partition("=") for pair in re.split(r" (?=\w+=)", text))
    return {name: value for name, _, value in pairs}


def spelt(text: str) -> str:
    """Such levels as `point` words them."""
    found = levels(text).items()
    return clipped(point({name: int(at) if at.isdecimal() else at for name, at in found}))


def reason(host: Host, error: Exception) -> str:
    return error.about(host.name) if isinstance(error, HostError) else str(error)


def relabelled(self: Any, message: str) -> str:
    if not self.style.labels:
        return message
    names = "|".join(map(re.escape, self.style.labels))
    named = rf"(?<![\w=-])(?<![Tt]he )({names})(?![\w-])"
    return re.sub(named, lambda found: self.label(found[0]), message)


def load_profile(path: Path) -> profile.Profile:
    loaded = profile.read(path)
    hostsettings.check_profile(path)
    return loaded
