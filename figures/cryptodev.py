"""Throughput and latency through DPDK's crypto drivers."""

from collections.abc import Iterator

from analysis.run import Run
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.names import NAMES, TIMED
from figures.kit.points import levels
from figures.kit.style import Style

_SIZE = X("size", "Buffer size (bytes)", log=True)
_SHOWN = {
    "throughput": (Y("throughput", "Throughput", "Gbit/s"), "Throughput of one core and one queue"),
    "latency": (
        Y("latency_mean", "Mean latency", "µs", log=True),
        "Time from handing a burst to the driver until an operation comes back",
    ),
}
_WORDS = TIMED | {"driver": lambda driver: f"the driver {driver}"}


def items(run: Run, style: Style) -> Iterator[Item]:
    for algorithm in levels(run, "cryptodev", "algorithm"):
        bursts = sorted(levels(run, "cryptodev", "burst", algorithm=algorithm))
        for name, (y, what) in _SHOWN.items():
            panels = [
                Panel(
                    "lines",
                    _SIZE,
                    y,
                    {"algorithm": algorithm, "burst": burst},
                    f"Bursts of {burst}",
                )
                for burst in bursts
            ]
            caption = f"{what}, for {NAMES.get(algorithm, algorithm)} through DPDK, by buffer size."
            yield Plot(
                f"cryptodev-{algorithm}-{name}", caption, panels, words=_WORDS, same_scale=True
            )
