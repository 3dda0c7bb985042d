"""Figure 4, the CPU load of the tunnel, and the card as a gateway."""

from collections.abc import Iterator, Mapping

import pandas as pd

from analysis import naming
from analysis.run import Run, describe
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.points import filter_rows, tried_levels
from figures.kit.shared import CIPHERS, cpu_plot, lost_pings, setup_drawing
from figures.kit.style import Style

_CIPHER = X("cipher")
_USUAL = describe("vpn").earlier
#: One TCP flow from the client, as in the published study. An imported log may not tell its IKE.
_FLOW = {**_USUAL, "ike": (_USUAL["ike"], "")}
_PAPER = {**_FLOW, "cipher": CIPHERS, "placement": ("host", "nic")}
#: Where plaintext is this many times faster than a tunnel, a linear axis hides the tunnels' bars.
_MAX_LINEAR_RATIO = 15


def items(run: Run, style: Style) -> Iterator[Item]:
    yield setup_drawing(
        run,
        "vpn",
        style,
        "fig4a-vpn-setup",
        "Figure 4a",
        load="ping and iperf3",
        service="strongSwan",
        traffic="IPsec",
    )
    yield Plot(
        "fig4b-vpn-latency",
        "Mean round-trip time of a ping, in plaintext and tunnelled with each 256-bit cipher.",
        [Panel("bars", _CIPHER, Y("rtt", "Round trip", "ms"), _PAPER, caveat=lost_pings)],
        "Figure 4b",
    )
    yield Plot(
        "fig4c-vpn-throughput",
        "Throughput of one TCP flow, in plaintext and tunnelled with each 256-bit cipher.",
        [Panel("bars", _CIPHER, _throughput_axis(run, _PAPER), _PAPER)],
        "Figure 4c",
    )
    yield cpu_plot("vpn-cpu", "by one TCP flow", "bars", _CIPHER, _PAPER)
    if ciphers := tried_levels(run, "vpn", "cipher", placement="split", **_FLOW):
        yield _gateway(run, ciphers)
    if set(tried_levels(run, "vpn", "tunnels")) - {1}:
        yield _by_tunnels(run)


def _throughput_axis(run: Run, where: Mapping[str, object]) -> Y:
    means = filter_rows(run.summary("vpn"), {**where, "metric": "throughput"})["mean"]
    log = bool(means.max() > _MAX_LINEAR_RATIO * means.min())
    return Y("throughput", "TCP throughput", "Gbit/s", log=log)


def _gateway(run: Run, ciphers: list[str]) -> Plot:
    known = [name for name in CIPHERS if name in ciphers]
    where = {**_FLOW, "cipher": tuple(dict.fromkeys([*known, *ciphers]))}
    axes = {
        "From the client to the application": _throughput_axis(run, where),
        "The server's CPU": Y("cpu_per_gbit_server", "CPU seconds per gigabit"),
        "The card's CPU": Y("cpu_per_gbit_nic", "CPU seconds per gigabit"),
    }
    return Plot(
        "vpn-gateway",
        "Throughput and CPU cost with the card as a gateway (split), which ends the tunnel and passes "
        "the flow on to the server. In the other series, the tunnel and the flow end on one device.",
        [Panel("bars", _CIPHER, y, where, title) for title, y in axes.items()],
    )


def _by_tunnels(run: Run) -> Plot:
    """Return a panel for each flow and cipher that was measured through several tunnels."""
    rows = filter_rows(run.summary("vpn"), {"metric": "throughput"})
    shapes = rows.loc[rows["tunnels"] > 1, ["packet_size", "protocol", "cipher"]].drop_duplicates()
    x, y = X("tunnels", "Tunnels"), Y("throughput", "Throughput", "Gbit/s")
    panels = []
    for size, protocol, cipher in shapes.itertuples(index=False):
        where = {
            "cipher": cipher,
            "protocol": protocol,
            "packet_size": None if pd.isna(size) else size,
        }
        panels.append(Panel("bars", x, y, where, naming.heading("vpn", naming.point("vpn", where))))
    return Plot(
        "vpn-tunnels",
        "Throughput of all tunnels together. Each has its own addresses, so that they spread over "
        "the device's cores. In plaintext, the same flows go without the tunnels.",
        panels,
    )
