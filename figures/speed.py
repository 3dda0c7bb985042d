"""Figures 2 and 3, and the primitives that the original paper had no room for."""

from collections.abc import Iterator
from dataclasses import replace

from analysis.algorithms import ALGORITHMS, OPERATIONS
from analysis.run import Run
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.points import tried_levels
from figures.kit.shared import SPEED_WORDS
from figures.kit.style import Style

_SCHEMES = ("dsa2048", "rsa2048", "rsa4096", "ecdsap256")
_CURVES = ("ecdsap256", "ecdsap384", "ecdsap521")
_EXCHANGES = ("ecdhp256", "ecdhp384", "ecdhp521")
_COUNTED = {"sign": "Signatures", "verify": "Verifications", "derive": "Key exchanges"}


def items(run: Run, style: Style) -> Iterator[Item]:
    """Yield the plots of one core. Points with more processes or with jobs are drawn apart."""
    fewest = min(tried_levels(run, "speed", "processes"), default=None)
    one_core = {"async_jobs": None, "processes": fewest}
    for plot in _plots(run):
        panels = [replace(panel, where={**panel.where, **one_core}) for panel in plot.panels]
        yield replace(plot, panels=panels)


def _plots(run: Run) -> Iterator[Plot]:
    yield _by_size("fig2a-aes-256-gcm", "aes-256-gcm", "encrypt", "Figure 2a")
    yield _by_size("fig2b-sha256", "sha256", "hash", "Figure 2b")
    yield _by_size("fig2c-sha512", "sha512", "hash", "Figure 2c")
    yield _by_scheme("fig3-signatures", _SCHEMES, "sign", "scheme", "Figure 3")
    yield _by_size("speed-aes-256-gcm-decrypt", "aes-256-gcm", "decrypt")
    for cipher in ("aes-256-cbc", "chacha20-poly1305"):
        for operation in ("encrypt", "decrypt"):
            yield _by_size(f"speed-{cipher}-{operation}", cipher, operation)
    yield _by_scheme("speed-verification", _SCHEMES, "verify", "scheme")
    if tried_levels(run, "speed", "algorithm", algorithm=_CURVES[1:]):
        yield _by_scheme("speed-curves-sign", _CURVES, "sign", "curve")
        yield _by_scheme("speed-curves-verify", _CURVES, "verify", "curve")
    yield _by_scheme("speed-ecdh", _EXCHANGES, "derive", "curve")


def _by_size(name: str, algorithm: str, operation: str, paper_item: str = "") -> Plot:
    title = f"{ALGORITHMS[algorithm]} {OPERATIONS[operation]}"
    where = {"algorithm": algorithm, "operation": operation}
    x, y = X("size", "Message size (bytes)", log=True), Y("throughput", "Throughput", "GB/s")
    caption = f"Throughput of {title} by message size."
    return Plot(name, caption, [Panel("lines", x, y, where, title)], paper_item, SPEED_WORDS)


def _by_scheme(
    name: str, algorithms: tuple[str, ...], operation: str, x_noun: str, paper_item: str = ""
) -> Plot:
    panel = Panel(
        "bars",
        X("algorithm"),
        Y("rate", f"{_COUNTED[operation]}/s", log=True),
        {"algorithm": algorithms, "operation": operation},
        # One trial both signs and verifies.
        filed_under={"operation": "sign"} if operation == "verify" else {},
    )
    caption = f"{_COUNTED[operation]} a second by {x_noun}, on a log scale."
    return Plot(name, caption, [panel], paper_item, SPEED_WORDS)
