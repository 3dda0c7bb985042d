"""Round trip and throughput through OpenVPN."""

from collections.abc import Iterator

from analysis.run import Run
from figures import vpn
from figures.cpu import cpu_load
from figures.items import Item, Panel, Plot, X, Y
from figures.style import Style

WORDS = {"cipher": vpn.WORDS["cipher"]}


def items(run: Run, style: Style) -> Iterator[Item]:
    cipher = X("cipher")
    yield Plot(
        "openvpn",
        "Mean round-trip time of a ping, and throughput of one TCP flow, through OpenVPN.",
        [
            Panel("bars", cipher, Y("rtt", "Round trip", "ms"), caveat=vpn.lost),
            Panel("bars", cipher, Y("throughput", "TCP throughput", "Gbit/s")),
        ],
        words=WORDS,
    )
    yield cpu_load("openvpn-cpu", "by the OpenVPN trial's traffic", "bars", cipher, {}, WORDS)
