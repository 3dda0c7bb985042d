"""The capacity of each device. The kit adds latency against load, as for any search."""

from collections.abc import Iterator, Mapping

from analysis import words
from analysis.algorithms import NAMES
from analysis.run import Run
from figures.kit.items import Item, Panel, Plot, Words, X, Y
from figures.kit.shared import ACCELERATOR_WORDS, IPSEC_WORDS, RADIUS_WORDS
from figures.kit.style import Style

_WORDS: dict[str, Words] = {
    **ACCELERATOR_WORDS,
    **IPSEC_WORDS,
    **RADIUS_WORDS,
    "workers": lambda count: words.counted(int(count), "worker"),
    "key": NAMES,
    "tunnels": lambda count: words.counted(int(count), "tunnel"),
    "packet_size": lambda size: "IMIX" if size == "imix" else f"{size} B packets",
    "tls": lambda version: f"TLS {version}",
    "size": lambda size: f"{words.size(int(size))} page",
    "resumed_percent": lambda percent: f"{int(percent)}% resumed",
}
_WORKLOADS = (
    ("handshake", "TLS handshakes", "key", Y("capacity", "Handshakes/s")),
    ("radius", "RADIUS", "workers", Y("capacity", "Requests/s")),
    ("vpn", "VPN", "cipher", Y("capacity", "Payload", "Mbit/s")),
)


def items(run: Run, style: Style) -> Iterator[Item]:
    for workload, title, x, y in _WORKLOADS:
        yield Plot(
            f"capacity-{workload}",
            f"{title}: the highest load within the bounds on loss and latency.",
            [Panel("bars", X(x), y, {"workload": workload}, title, caveat=_at_least)],
            words=_WORDS,
        )


def _at_least(means: Mapping[str, float]) -> str:
    if means["capacity_at_least"] > 0:
        return "At least this: the device was not what gave out."
    return ""
