"""Figures 2 and 3, the primitives that the original paper had no room for, and whole devices."""

from collections.abc import Iterator
from dataclasses import replace

from analysis import naming
from analysis.algorithms import ALGORITHMS, OPERATIONS
from analysis.run import Run
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.points import filter_rows, tried_levels
from figures.kit.style import Style

_SCHEMES = ("dsa2048", "rsa2048", "rsa4096", "ecdsap256")
_CURVES = ("ecdsap256", "ecdsap384", "ecdsap521")
_EXCHANGES = ("ecdhp256", "ecdhp384", "ecdhp521")
_COUNTED = {"sign": "Signatures", "verify": "Verifications", "derive": "Key exchanges"}
_THROUGHPUT = Y("throughput", "Throughput", "GB/s")


def items(run: Run, style: Style) -> Iterator[Item]:
    """Yield the plots of one core, and then those with more processes or with jobs."""
    # An imported log may not tell its processes.
    processes = 1 if tried_levels(run, "speed", "processes") else None
    one_core = {"async_jobs": None, "processes": processes}
    for plot in _plots(run):
        panels = [replace(panel, where={**panel.where, **one_core}) for panel in plot.panels]
        yield replace(plot, panels=panels)
    yield from _whole_device_plots(run)


def _whole_device_plots(run: Run) -> Iterator[Plot]:
    """Yield a plot for each operation that ran in several processes, with one process beside it."""
    rows = filter_rows(run.tidy("speed"), {"status": "ok"})
    rows = rows[rows["processes"].fillna(1) > 1]
    for operation, own in rows.groupby("operation"):
        panels = []
        for size in sorted(own["size"].dropna().unique().tolist()) or [None]:
            algorithms = tuple(filter_rows(own, {"size": size})["algorithm"].unique())
            where = {"algorithm": algorithms, "operation": operation, "size": size}
            title = naming.point("speed", {"operation": operation, "size": size})
            y = (
                _THROUGHPUT
                if size
                else Y("rate", f"{_COUNTED.get(str(operation), 'Operations')}/s", log=True)
            )
            panels.append(Panel("bars", X("algorithm"), y, where, naming.heading("speed", title)))
        work = naming.level("speed", "operation", operation)
        caption = f"Speed of {work} on one core, and in several processes at once."
        yield Plot(f"speed-whole-device-{operation}", caption, panels)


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
    x = X("size", "Message size", log=True)
    caption = f"Throughput of {title} on one core, by message size."
    return Plot(name, caption, [Panel("lines", x, _THROUGHPUT, where, title)], paper_item)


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
    caption = f"{_COUNTED[operation]} a second on one core, by {x_noun}."
    return Plot(name, caption, [panel], paper_item)
