"""The CPU load plot that the case studies share."""

from collections.abc import Mapping
from typing import Any, Literal

from figures.kit.items import Panel, Plot, Words, X, Y

_ROLES = {"server": "The server's CPU", "nic": "The NIC's CPU"}


def cpu_load(
    name: str,
    during: str,
    kind: Literal["lines", "bars"],
    x: X,
    where: Mapping[str, Any],
    words: Mapping[str, Words],
) -> Plot:
    panels = [
        Panel(kind, x, Y(f"cpu_load_{role}", "Load", "cores"), where, title)
        for role, title in _ROLES.items()
    ]
    caption = f"Cores kept busy {during}, for each placement of the service."
    words = {**words, "device": lambda label: f"service on {label}"}
    return Plot(name, caption, panels, words=words, same_scale=True)
