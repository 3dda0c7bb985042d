"""The capacity of each device. The kit adds latency against load, as for any search."""

from collections.abc import Iterator

from analysis import words
from analysis.run import Run
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.style import Style

_WORKLOADS = (
    ("handshake", "TLS handshakes", X("key"), Y("capacity", "Handshakes/s")),
    ("radius", "RADIUS", X("workers", "Workers"), Y("capacity", "Requests/s")),
    ("vpn", "VPN", X("cipher"), Y("capacity", "Payload", "Mbit/s")),
)


def items(run: Run, style: Style) -> Iterator[Item]:
    for workload, title, x, y in _WORKLOADS:
        yield Plot(
            f"capacity-{workload}",
            f"{title}: the highest load within the bounds on loss and latency.",
            [Panel("bars", x, y, {"workload": workload}, title)],
            words={"size": lambda size: f"{words.size(int(size))} page"},
        )
