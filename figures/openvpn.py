"""Round trip and throughput through OpenVPN."""

from collections.abc import Iterator

from analysis.run import Run
from figures.kit.cpu import cpu_load
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.names import CIPHERS, lost
from figures.kit.style import Style

WORDS = {"cipher": CIPHERS}


def items(run: Run, style: Style) -> Iterator[Item]:
    cipher = X("cipher")
    yield Plot(
        "openvpn",
        "Mean round-trip time of a ping, and throughput of one TCP flow, through OpenVPN.",
        [
            Panel("bars", cipher, Y("rtt", "Round trip", "ms"), caveat=lost),
            Panel("bars", cipher, Y("throughput", "TCP throughput", "Gbit/s")),
        ],
        words=WORDS,
    )
    yield cpu_load("openvpn-cpu", "by the OpenVPN trial's traffic", "bars", cipher, {}, WORDS)
