"""Figure 4, and the CPU load of the tunnel."""

from collections.abc import Iterator

from analysis.run import Run
from figures.kit.cpu import cpu_load
from figures.kit.drawing import setup
from figures.kit.items import Item, Panel, Plot, Words, X, Y
from figures.kit.names import CIPHERS, lost
from figures.kit.style import Style

WORDS: dict[str, Words] = {
    "cipher": CIPHERS,
    "offload": lambda name: f"{name} offload",
    "esp": {"kernel": "kernel ESP", "userspace": "user-space ESP"},
}
_CIPHER = X("cipher")
#: Where plaintext is this many times faster than a tunnel, a linear axis hides the tunnels' bars.
_WIDEST_LINEAR = 15


def items(run: Run, style: Style) -> Iterator[Item]:
    parts = {"load": "ping and iperf3", "service": "strongSwan", "traffic": "IPsec"}
    yield setup(run, "vpn", style, "fig4a-vpn-setup", "Figure 4a", **parts)
    yield Plot(
        "fig4b-vpn-latency",
        "Mean round-trip time of a ping, in plaintext and tunnelled with each 256-bit cipher.",
        [Panel("bars", _CIPHER, Y("rtt", "Round trip", "ms"), caveat=lost)],
        "Figure 4b",
        WORDS,
    )
    means = run.summary("vpn").query("metric == 'throughput' and variant == ''")["mean"]
    log = bool(means.max() > _WIDEST_LINEAR * means.min())
    yield Plot(
        "fig4c-vpn-throughput",
        "Throughput of one TCP flow, in plaintext and tunnelled with each 256-bit cipher.",
        [Panel("bars", _CIPHER, Y("throughput", "TCP throughput", "Gbit/s", log=log))],
        "Figure 4c",
        WORDS,
    )
    yield cpu_load("vpn-cpu", "by the VPN trial's traffic", "bars", _CIPHER, {}, WORDS)
