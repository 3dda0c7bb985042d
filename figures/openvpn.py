"""Round trip and throughput through OpenVPN."""

from collections.abc import Iterator

from analysis.run import Run, describe
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.shared import cpu_plot, lost_pings
from figures.kit.style import Style

#: The usual levels: one TCP flow from the client.
_FLOW = dict(describe("openvpn").earlier)


def items(run: Run, style: Style) -> Iterator[Item]:
    cipher = X("cipher")
    yield Plot(
        "openvpn",
        "Mean round-trip time of a ping, and throughput of one TCP flow, through OpenVPN.",
        [
            Panel("bars", cipher, Y("rtt", "Round trip", "ms"), _FLOW, caveat=lost_pings),
            Panel("bars", cipher, Y("throughput", "TCP throughput", "Gbit/s"), _FLOW),
        ],
    )
    yield cpu_plot("openvpn-cpu", "by one TCP flow through OpenVPN", "bars", cipher, _FLOW)
