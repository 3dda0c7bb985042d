"""Figure 4, the CPU load of the tunnel, and the card as a gateway."""

from collections.abc import Iterator, Mapping

from analysis.run import Run, describe
from figures.kit.cpu import cpu_load
from figures.kit.drawing import setup
from figures.kit.items import Item, Panel, Plot, Words, X, Y
from figures.kit.names import CIPHERS, lost
from figures.kit.points import levels, matching
from figures.kit.style import Style

WORDS: dict[str, Words] = {
    "cipher": CIPHERS,
    "offload": lambda name: f"{name} offload",
    "esp": {"kernel": "kernel ESP", "userspace": "user-space ESP"},
    "client_esp": {
        "kernel": "kernel ESP on the client",
        "userspace": "user-space ESP on the client",
    },
}
_CIPHER = X("cipher")
#: One TCP flow from the client, as in the published study. An imported log may not tell its IKE.
_FLOW = {**describe("vpn").earlier, "ike": (describe("vpn").earlier["ike"], "")}
_PUBLISHED = {**_FLOW, "cipher": tuple(CIPHERS), "placement": ("host", "nic")}
#: Where plaintext is this many times faster than a tunnel, a linear axis hides the tunnels' bars.
_WIDEST_LINEAR = 15


def items(run: Run, style: Style) -> Iterator[Item]:
    parts = {"load": "ping and iperf3", "service": "strongSwan", "traffic": "IPsec"}
    yield setup(run, "vpn", style, "fig4a-vpn-setup", "Figure 4a", **parts)
    yield Plot(
        "fig4b-vpn-latency",
        "Mean round-trip time of a ping, in plaintext and tunnelled with each 256-bit cipher.",
        [Panel("bars", _CIPHER, Y("rtt", "Round trip", "ms"), _PUBLISHED, caveat=lost)],
        "Figure 4b",
        WORDS,
    )
    yield Plot(
        "fig4c-vpn-throughput",
        "Throughput of one TCP flow, in plaintext and tunnelled with each 256-bit cipher.",
        [Panel("bars", _CIPHER, _throughput(run, _PUBLISHED), _PUBLISHED)],
        "Figure 4c",
        WORDS,
    )
    yield cpu_load("vpn-cpu", "by the VPN trial's traffic", "bars", _CIPHER, _PUBLISHED, WORDS)
    if ciphers := levels(run, "vpn", "cipher", placement="split", **_FLOW):
        yield _gateway(run, ciphers)


def _throughput(run: Run, where: Mapping[str, object]) -> Y:
    means = matching(run.summary("vpn"), {**where, "metric": "throughput"})["mean"]
    log = bool(means.max() > _WIDEST_LINEAR * means.min())
    return Y("throughput", "TCP throughput", "Gbit/s", log=log)


def _gateway(run: Run, ciphers: list[str]) -> Plot:
    known = [name for name in CIPHERS if name in ciphers]
    where = {**_FLOW, "cipher": tuple(dict.fromkeys([*known, *ciphers]))}
    shown = {
        "From the client to the application": _throughput(run, where),
        "The server's CPU": Y("cpu_per_gbit_server", "CPU seconds per gigabit"),
        "The NIC's CPU": Y("cpu_per_gbit_nic", "CPU seconds per gigabit"),
    }
    return Plot(
        "vpn-gateway",
        "The NIC as a gateway (split): the tunnel ends on it, and the flow on the server. Beside "
        "it, both ending on one device. Throughput, and what a gigabit costs each machine's CPU.",
        [Panel("bars", _CIPHER, y, where, title) for title, y in shown.items()],
        words=WORDS,
    )
