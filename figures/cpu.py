"""The CPU load plot that the case studies share."""

from collections.abc import Mapping
from typing import Any, Literal

from figures.items import Panel, Plot, Words, X, Y

_ROLES = {"server": "Load on the server", "nic": "Load on the NIC"}


def cpu_load(
    name: str,
    during: str,
    kind: Literal["lines", "bars"],
    x: X,
    where: Mapping[str, Any],
    words: Mapping[str, Words],
) -> Plot:
    panels = [
        Panel(kind, x, Y(f"cpu_load_{role}", "CPU load", "cores"), where, title)
        for role, title in _ROLES.items()
    ]
    caption = f"Cores kept busy {during}. A series is the device that runs the service."
    return Plot(name, caption, panels, words=words)
