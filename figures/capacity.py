"""The capacity of each device. The kit adds latency against load, as for any search."""

from collections.abc import Iterator, Mapping

from analysis.run import Run
from figures.kit import text
from figures.kit.items import Item, Panel, Plot, Words, X, Y
from figures.kit.names import CIPHERS, NAMES
from figures.kit.style import Style

WORDS: dict[str, Words] = {
    "workers": lambda count: text.counted(int(count), "worker"),
    "key": NAMES,
    "cipher": CIPHERS,
    "accelerator": lambda name: f"+ {name}",
    "offload": lambda name: f"{name} offload",
    "esp": {"kernel": "kernel ESP", "userspace": "user-space ESP"},
    "generator": {"nicbench": "nicbench's load generator", "radperf": "radperf"},
}
_PANELS = (
    ("handshake", "TLS handshakes", "key", Y("capacity", "Handshakes/s")),
    ("radius", "RADIUS", "workers", Y("capacity", "Requests/s")),
    ("vpn", "VPN", "cipher", Y("capacity", "Payload", "Mbit/s")),
)


def items(run: Run, style: Style) -> Iterator[Item]:
    for workload, title, x, y in _PANELS:
        yield Plot(
            f"capacity-{workload}",
            f"{title}: the highest load within the bounds on loss and latency.",
            [Panel("bars", X(x), y, {"workload": workload}, title, caveat=_at_least)],
            words=WORDS,
        )


def _at_least(means: Mapping[str, float]) -> str:
    return "At least this: the device was not what gave out." * (means["capacity_at_least"] > 0)
