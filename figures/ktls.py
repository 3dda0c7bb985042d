"""Figures 2 to 9 of Novais and Verdi's kTLS study. Each compares the TLS modes in one quantity."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from analysis import words
from analysis.run import Run
from figures.kit.items import Item, Panel, Plot, X, Y
from figures.kit.points import tried_levels
from figures.kit.shared import inflated_latency
from figures.kit.style import Style

_TOTALS = (
    "Each value is NGINX's share over one series of downloads. The data do not say how many bytes a "
    "series sent, so the values can be compared only if all sent as many."
)
#: A tuple of counts, or 0 for bare metal.
_Containers = int | tuple[int, ...]


@dataclass(frozen=True)
class _Quantity:
    name: str
    title: str
    y: Y
    #: The number of the study's figure on bare metal. That with containers comes four later.
    figure: int = 0
    #: For a total over a series of downloads, the metric that has the series' length.
    duration_metric: str = ""


_THROUGHPUT = _Quantity("throughput", "Throughput", Y("throughput", "Throughput", "Gbit/s"), 3)
_LATENCY = _Quantity("latency", "Mean latency", Y("latency_mean", "Mean latency", "ms"), 4)
_MEASURED = (
    _Quantity("cpu", "CPU time", Y("cpu_time_per_gb", "CPU seconds per GB"), 2),
    _THROUGHPUT,
    _LATENCY,
    _Quantity("energy", "Energy", Y("energy_per_gb", "Joules per GB"), 5),
)
#: The study's data do not say how many bytes were sent, and their latencies are wrk's own.
_PUBLISHED = (
    _Quantity("cpu", "CPU time", Y("cpu_time_nginx", "CPU time (s)"), 2, "cpu_series_time"),
    _THROUGHPUT,
    _LATENCY,
    _Quantity("energy", "Energy", Y("energy_nginx", "Energy", "kJ"), 5, "energy_series_time"),
    _Quantity("power", "Mean power", Y("power_nginx", "Mean power (W)"), 0, "energy_series_time"),
)
_DOWNLOAD = _Quantity("download", "Mean time of a download", Y("request_time", "Mean time", "ms"))


def items(run: Run, style: Style) -> Iterator[Item]:
    published = tried_levels(run, "ktls", "metric", metric=("cpu_time_nginx", "energy_nginx"))
    quantities = _PUBLISHED if published else _MEASURED
    for quantity in quantities:
        yield _bare_metal(run, style, quantity)
    if published:
        yield _bare_metal(run, style, _DOWNLOAD)
    for quantity in quantities:
        yield from _with_containers(run, style, quantity)


def _bare_metal(run: Run, style: Style, quantity: _Quantity) -> Plot:
    """Return a plot of the modes side by side, with a panel for each number of connections."""
    where = _where(run, quantity, 0)
    counts = tried_levels(run, "ktls", "connections", **where)
    panels = [_panel(quantity, X("mode"), where, count) for count in counts]
    plot = _plot(run, style, quantity, 0, panels, "on bare metal")
    # A latency grows with the connections, which would flatten the first panel.
    return replace(plot, same_scale=quantity not in (_LATENCY, _DOWNLOAD))


def _with_containers(run: Run, style: Style, quantity: _Quantity) -> Iterator[Plot]:
    """Yield a plot for each number of connections. The first has the plain name."""
    containers = tuple(count for count in tried_levels(run, "ktls", "containers") if count)
    where = _where(run, quantity, containers)
    for place, count in enumerate(tried_levels(run, "ktls", "connections", **where)):
        panel = _panel(quantity, X("containers", "Containers"), where, count)
        setting = f"with containers behind a load balancer and {panel.title}"
        plot = _plot(run, style, quantity, containers, [panel], setting)
        if len(tried_levels(run, "ktls", "device")) == 1:
            plot = replace(plot, words={"device": lambda _: ""})
        yield replace(plot, name=f"{plot.name}-{count}") if place else plot


def _plot(
    run: Run,
    style: Style,
    quantity: _Quantity,
    containers: _Containers,
    panels: list[Panel],
    setting: str,
) -> Plot:
    name = f"{'bare' if containers == 0 else 'containers'}-{quantity.name}"
    caption = f"{quantity.title} in each TLS mode, {setting}."
    if quantity.figure:
        number = quantity.figure + (0 if containers == 0 else 4)
        name = f"fig{number}-{name}"
        caption += f" It follows Figure {number} of the kTLS study."
    notes = _notes(run, style, quantity, containers)
    return Plot(f"ktls-{name}", caption, panels, notes=notes)


def _panel(quantity: _Quantity, x: X, where: dict[str, Any], connections: int) -> Panel:
    caveat = partial(inflated_latency, connections=connections) if quantity is _LATENCY else None
    title = words.counted(connections, "connection")
    return Panel("bars", x, quantity.y, where | {"connections": connections}, title, caveat=caveat)


def _where(run: Run, quantity: _Quantity, containers: _Containers) -> dict[str, Any]:
    """Return the levels to show. A factor with only one is fixed, and so kept out of the legend."""
    where: dict[str, Any] = {"containers": containers}
    for column in ("size", "tls", "workers"):
        levels = tried_levels(run, "ktls", column, **where)
        # The study's series of downloads are filed with no size, and everything else with one.
        if not levels or (column == "size" and quantity.duration_metric):
            where[column] = None
        else:
            where[column] = levels[0] if len(levels) == 1 else tuple(levels)
    return where


def _notes(run: Run, style: Style, quantity: _Quantity, containers: _Containers) -> list[str]:
    if quantity.duration_metric:
        times = tried_levels(
            run, "ktls", "value", metric=quantity.duration_metric, containers=containers
        )
        lengths = " to ".join(map(words.number, dict.fromkeys(times[:1] + times[-1:])))
        return [_TOTALS, f"The series took {lengths} s."]
    if quantity is _DOWNLOAD:
        return [
            "The time is the number of connections divided by the rate of downloads (Little's law)."
        ]
    if quantity.name == "cpu":
        return ["CPU time is that of the whole device that serves."]
    sources = {host: facts.get("energy") for host, facts in run.facts("ktls").items()}
    return [
        f"Energy of {style.label(host)}: {source}."
        for host, source in sources.items()
        if source and quantity.name == "energy"
    ]
