"""SmartTLS's Figures 4 to 6, with a panel for each kind of handshake, and the set-up."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from analysis import naming
from analysis.checks.crosschecks import client_limit
from analysis.run import Run
from figures.kit.items import Box, Drawing, Item, Link, Panel, Plot, X, Y
from figures.kit.points import tried_levels
from figures.kit.shared import cpu_plot
from figures.kit.style import Style
from figures.kit.theme import Palette

_KEYS = ("rsa2048", "rsa3072", "rsa4096", "ecdsap256", "ecdsap384", "ed25519")
_HANDOVER = (
    "In a handover, the card does handshakes on all of its cores and passes each connection to the "
    "server. The workers are then the server's. With opportunistic offload, the server does the "
    "handshakes that the card has no room for."
)
_WORKERS = X("workers", "Workers")
_CONNECTIONS = X("connections", "Short connections at once")
_LATENCY = Y("latency_p99", "99th-percentile time", "ms", log=True)


def items(run: Run, style: Style) -> Iterator[Item]:
    handover = [_HANDOVER] if tried_levels(run, "handshake", "device", placement="handover") else []
    yield _setup(Palette(run, style))
    yield Plot(
        "handshake-rate",
        "Full TLS handshakes a second by the number of workers.",
        _panels(run, "rate", _WORKERS, Y("handshake_rate", "Handshakes/s")),
        notes=handover,
    )
    yield Plot(
        "handshake-latency",
        "99th-percentile time of a 1-byte download by the number of connections at once.",
        _panels(run, "latency", replace(_CONNECTIONS, log=True), _LATENCY),
        notes=["The time includes the TCP and TLS handshakes.", *handover],
    )
    yield Plot(
        "handshake-mixed",
        "Throughput of bulk downloads as short connections are added.",
        _panels(run, "mixed", _CONNECTIONS, Y("throughput", "Bulk throughput", "Gbit/s")),
        notes=handover,
    )
    for title, where in _kinds(run, "rate", "workers")[:1]:
        yield cpu_plot("handshake-cpu", f"by full handshakes ({title})", "lines", _WORKERS, where)


def _panels(run: Run, workload: str, x: X, y: Y) -> list[Panel]:
    return [
        Panel("lines", x, y, where, title, caveat=_client_limited)
        for title, where in _kinds(run, workload, x.column)
    ]


def _kinds(run: Run, workload: str, x_column: str) -> list[tuple[str, dict[str, Any]]]:
    """Return the title and levels of each kind of handshake that the run tried."""
    kinds: list[dict[str, Any]] = [{"workload": workload}]
    for column in ("tls", "key", "exchange", "workers"):
        if column == x_column:
            continue
        kinds = [
            kind | {column: level}
            for kind in kinds
            for level in tried_levels(run, "handshake", column, **kind)
        ]
    # An imported log may not tell its kind. The automatic plots draw those.
    kinds = [kind for kind in kinds if all(kind.values()) and kind["key"] in _KEYS]
    kinds.sort(key=lambda kind: (kind["tls"], _KEYS.index(kind["key"])))
    return [(_title(kind), kind) for kind in kinds]


def _title(kind: Mapping[str, Any]) -> str:
    names = [naming.level("handshake", column, kind[column]) for column in ("key", "exchange")]
    if kind["exchange"] == "rsa":
        names[1] = "RSA key transport"
    workers = naming.point("handshake", {"workers": kind.get("workers")})
    return ", ".join(filter(None, [f"TLS {kind['tls']}", *names, workers]))


def _client_limited(means: Mapping[str, float]) -> str:
    cause = client_limit(means)
    return f"{cause}, so the device may do better." if cause else ""


def _setup(palette: Palette) -> Drawing:
    server, nic = (palette.look(number).colour for number in (0, 1))
    boxes = [
        Box("client", 0, 0, 21, 57, frame=True),
        Box("NIC", 41, 0, 25, 57, frame=True),
        Box("server", 75, 0, 25, 57, frame=True),
        Box("ab, wrk", 2, 2, 17, 48),
        Box("TLS, pages", 76.5, 41, 22, 9, server),
        Box("TLS, pages", 42.5, 28, 22, 9, nic),
        Box("TLS", 42.5, 15, 22, 9, nic),
        Box("pages", 76.5, 15, 22, 9, server),
        Box("handshake", 42.5, 2, 22, 9, nic),
        Box("TLS, pages", 76.5, 2, 22, 9, server),
    ]
    links = [
        Link([(19, 45.5), (42.5, 45.5), (76.5, 45.5)], "host"),
        Link([(19, 32.5), (42.5, 32.5)], "nic"),
        Link([(19, 19.5), (42.5, 19.5)], "split"),
        Link([(64.5, 19.5), (76.5, 19.5)], dashed=True),
        Link([(19, 6.5), (42.5, 6.5)], "handover"),
        Link([(64.5, 6.5), (76.5, 6.5)]),
    ]
    caption = "Set-up: where TLS ends and where the pages are, in each placement."
    return Drawing("handshake-setup", caption, 57, boxes, links, notes=["Dashed: plain HTTP."])
