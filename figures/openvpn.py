"""Round trip and throughput through OpenVPN."""

from collections.abc import Iterator

from analysis.run import Run, describe
from figures.kit.cpu import cpu_load
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.names import CIPHERS, lost
from figures.kit.style import Style

WORDS = {"cipher": CIPHERS}
#: One TCP flow from the client.
_FLOW = dict(describe("openvpn").earlier)


def items(run: Run, style: Style) -> Iterator[Item]:
    cipher = X("cipher")
    yield Plot(
        "openvpn",
        "Mean round-trip time of a ping, and throughput of one TCP flow, through OpenVPN.",
        [
            Panel("bars", cipher, Y("rtt", "Round trip", "ms"), _FLOW, caveat=lost),
            Panel("bars", cipher, Y("throughput", "TCP throughput", "Gbit/s"), _FLOW),
        ],
        words=WORDS,
    )
    yield cpu_load("openvpn-cpu", "by the OpenVPN trial's traffic", "bars", cipher, _FLOW, WORDS)
