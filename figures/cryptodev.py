"""Throughput and latency through DPDK's crypto drivers."""

from collections.abc import Iterator

from analysis.algorithms import NAMES
from analysis.run import Run
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.points import tried_levels
from figures.kit.style import Style

_SIZE = X("size", "Buffer size", log=True)
_VIEWS = {
    "throughput": (Y("throughput", "Throughput", "Gbit/s"), "Throughput of one core and one queue"),
    "latency": (
        Y("latency_mean", "Mean latency", "µs", log=True),
        "Time from handing a burst to the driver until an operation comes back",
    ),
}


def items(run: Run, style: Style) -> Iterator[Item]:
    for algorithm in tried_levels(run, "cryptodev", "algorithm"):
        where = {"algorithm": algorithm}
        bursts = tried_levels(run, "cryptodev", "burst", **where)
        for view, (y, quantity) in _VIEWS.items():
            yield Plot(
                f"cryptodev-{algorithm}-{view}",
                f"{quantity}, for {NAMES.get(algorithm, algorithm)} through DPDK, by buffer size.",
                [Panel("lines", _SIZE, y, where | {"burst": n}, f"Bursts of {n}") for n in bursts],
                same_scale=True,
            )
