"""SmartTLS's Figures 4 to 6, with a panel for each kind of handshake, and the set-up."""

from collections.abc import Iterator, Mapping
from typing import Any

from analysis.run import Run
from analysis.verdicts.crosschecks import client_limit
from figures.kit import theme
from figures.kit.cpu import cpu_load
from figures.kit.items import Box, Drawing, Item, Link, Panel, Plot, Words, X, Y
from figures.kit.points import levels
from figures.kit.style import Style

_KEYS = {
    **{f"rsa{bits}": f"RSA {bits}" for bits in (2048, 3072, 4096)},
    **{"ecdsap256": "ECDSA P-256", "ecdsap384": "ECDSA P-384", "ed25519": "Ed25519"},
}
_EXCHANGES = {
    "rsa": "RSA key transport",
    "prime256v1": "P-256",
    "secp384r1": "P-384",
    "secp521r1": "P-521",
}
WORDS: dict[str, Words] = {
    "accelerator": lambda name: f"+ {name}",
    "software": {"nginx": "NGINX", "own": "the user's own server"},
}
_WORKERS = X("workers", "Workers")
_SHORT = X("connections", "Short connections at once")


def items(run: Run, style: Style) -> Iterator[Item]:
    yield _setup()
    yield Plot(
        "handshake-rate",
        "Full TLS handshakes a second by the number of workers.",
        _panels(run, "rate", _WORKERS, Y("handshake_rate", "Handshakes/s")),
        words=WORDS,
    )
    yield Plot(
        "handshake-latency",
        "99th-percentile time of a 1-byte download by concurrency, on log scales.",
        _panels(
            run,
            "latency",
            X(_SHORT.column, _SHORT.label, log=True),
            Y("latency_p99", "99th percentile", "ms", log=True),
        ),
        words=WORDS,
        notes=["The time includes the TCP and TLS handshakes."],
    )
    yield Plot(
        "handshake-mixed",
        "Throughput of bulk downloads as short connections are added.",
        _panels(run, "mixed", _SHORT, Y("throughput", "Bulk throughput", "Gbit/s")),
        words=WORDS,
    )
    for title, where in _kinds(run, "rate", "workers")[:1]:
        yield cpu_load(
            "handshake-cpu", f"by full handshakes ({title})", "lines", _WORKERS, where, WORDS
        )


def _panels(run: Run, workload: str, x: X, y: Y) -> list[Panel]:
    return [
        Panel("lines", x, y, where, title, caveat=_caveat)
        for title, where in _kinds(run, workload, x.column)
    ]


def _kinds(run: Run, workload: str, along: str) -> list[tuple[str, dict[str, Any]]]:
    """The title and levels of each kind of handshake that the run tried."""
    kinds: list[dict[str, Any]] = [{"workload": workload}]
    for column in ["tls", "key", "exchange", *(["workers"] if along != "workers" else [])]:
        kinds = [
            kind | {column: level}
            for kind in kinds
            for level in levels(run, "handshake", column, **kind)
        ]
    # An imported log may not tell its kind. The further plots draw those.
    kinds = [kind for kind in kinds if all(kind.values()) and kind["key"] in _KEYS]
    kinds.sort(key=lambda kind: (kind["tls"], list(_KEYS).index(kind["key"])))
    return [(_title(kind), kind) for kind in kinds]


def _title(kind: Mapping[str, Any]) -> str:
    parts = [
        f"TLS {kind['tls']}",
        _KEYS[kind["key"]],
        _EXCHANGES.get(kind["exchange"], kind["exchange"]),
    ]
    if workers := kind.get("workers"):
        parts.append(f"{workers} worker{'s' * (workers > 1)}")
    return ", ".join(parts)


def _caveat(means: Mapping[str, float]) -> str:
    cause = client_limit(means)
    return cause and f"{cause}, so the device may do better."


def _setup() -> Drawing:
    server, nic = (theme.look(number).colour for number in (0, 1))
    boxes = [
        Box("client", 0, 0, 21, 44, frame=True),
        Box("NIC", 41, 0, 25, 44, frame=True),
        Box("server", 75, 0, 25, 44, frame=True),
        Box("ab, wrk", 2, 2, 17, 35),
        Box("TLS, pages", 76.5, 28, 22, 9, server),
        Box("TLS, pages", 42.5, 15, 22, 9, nic),
        Box("TLS", 42.5, 2, 22, 9, nic),
        Box("pages", 76.5, 2, 22, 9, server),
    ]
    links = [
        Link([(19, 32.5), (42.5, 32.5), (76.5, 32.5)], "host"),
        Link([(19, 19.5), (42.5, 19.5)], "nic"),
        Link([(19, 6.5), (42.5, 6.5)], "split"),
        Link([(64.5, 6.5), (76.5, 6.5)], dashed=True),
    ]
    caption = "Set-up: where TLS ends and where the pages are, in each placement."
    return Drawing("handshake-setup", caption, 44, boxes, links, notes=["Dashed: plain HTTP."])
