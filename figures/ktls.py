"""Figures 2 to 9 of Novais and Verdi's kTLS study. Each compares the TLS modes in one quantity."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from analysis.run import Run
from figures.kit import text
from figures.kit.items import Item, Panel, Plot, Words, X, Y
from figures.kit.latencies import LATENCIES, inflated
from figures.kit.points import levels
from figures.kit.style import Style

WORDS: dict[str, Words] = {
    "mode": {"userspace": "user space", "software-ktls": "software kTLS"},
    "size": text.size,
    "tls": {"1.2": "TLS 1.2", "1.3": "TLS 1.3"},
    "latencies": LATENCIES,
}
_TOTALS = (
    "NGINX's share, over one series of downloads. The data do not give its bytes, so totals "
    "compare only if the series were alike."
)


@dataclass(frozen=True)
class _Quantity:
    name: str
    what: str
    y: Y
    #: The study's figure of it on bare metal. That with containers comes four later.
    figure: int = 0
    #: For a total over a series of downloads, the metric that has the series' length.
    series: str = ""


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
_DOWNLOAD = _Quantity("download", "True time of a download", Y("request_time", "Mean time", "ms"))


def items(run: Run, style: Style) -> Iterator[Item]:
    published = levels(run, "ktls", "metric", metric=("cpu_time_nginx", "energy_nginx"))
    quantities = _PUBLISHED if published else _MEASURED
    for quantity in (*quantities, *([_DOWNLOAD] if published else [])):
        yield _bare(run, style, quantity)
    for quantity in quantities:
        yield from _with_containers(run, style, quantity)


def _bare(run: Run, style: Style, quantity: _Quantity) -> Plot:
    """The modes side by side, under each load."""
    where = _where(run, quantity, 0)
    counts = levels(run, "ktls", "connections", **where)
    panels = [
        _panel(quantity, X("mode"), where | {"connections": count}, _connections(count))
        for count in counts
    ]
    plot = _plot(run, style, quantity, 0, panels, "on bare metal")
    # A latency grows with the connections, which would flatten the first panel.
    return replace(plot, same_scale=quantity not in (_LATENCY, _DOWNLOAD))


def _with_containers(run: Run, style: Style, quantity: _Quantity) -> Iterator[Plot]:
    """A figure for each number of connections. The first has the plain name."""
    containers = tuple(count for count in levels(run, "ktls", "containers") if count)
    where = _where(run, quantity, containers)
    for place, count in enumerate(levels(run, "ktls", "connections", **where)):
        panel = _panel(
            quantity,
            X("containers", "Containers"),
            where | {"connections": count},
            _connections(count),
        )
        during = f"behind a balancer with containers, over {_connections(count)}"
        plot = _plot(run, style, quantity, containers, [panel], during)
        if len(levels(run, "ktls", "device")) == 1:
            plot = replace(plot, words=WORDS | {"device": lambda _: ""})
        yield replace(plot, name=f"{plot.name}-{count}") if place else plot


def _plot(
    run: Run,
    style: Style,
    quantity: _Quantity,
    containers: int | tuple[int, ...],
    panels: list[Panel],
    during: str,
) -> Plot:
    name = f"{'bare' if containers == 0 else 'containers'}-{quantity.name}"
    caption = f"{quantity.what} in each TLS mode, {during}."
    if quantity.figure:
        number = quantity.figure + (0 if containers == 0 else 4)
        name, caption = (
            f"fig{number}-{name}",
            f"{caption} It follows Figure {number} of the kTLS study.",
        )
    notes = _notes(run, style, quantity, containers)
    return Plot(f"ktls-{name}", caption, panels, words=WORDS, notes=notes)


def _panel(quantity: _Quantity, x: X, where: dict[str, Any], title: str = "") -> Panel:
    def caveat(means: Mapping[str, float]) -> str:
        return inflated(means, where["connections"])

    return Panel(
        "bars", x, quantity.y, where, title, caveat=caveat if quantity is _LATENCY else None
    )


def _connections(count: int) -> str:
    return text.counted(count, "connection")


def _where(run: Run, quantity: _Quantity, containers: int | tuple[int, ...]) -> dict[str, Any]:
    # The study's series of downloads are filed with no size, and everything else with one.
    where: dict[str, Any] = {"containers": containers}
    where["size"] = None if quantity.series else _lone(levels(run, "ktls", "size", **where))
    for column in ("tls", "workers"):
        where[column] = _lone(levels(run, "ktls", column, **where))
    return where


def _lone(found: list[Any]) -> Any:
    """A factor with one level is fixed, which keeps it out of the legend."""
    return tuple(found) if len(found) > 1 else next(iter(found), None)


def _notes(
    run: Run, style: Style, quantity: _Quantity, containers: int | tuple[int, ...]
) -> list[str]:
    if quantity.series:
        series = levels(run, "ktls", "value", metric=quantity.series, containers=containers)
        lengths = " to ".join(text.number(each) for each in series[:1] + series[1:][-1:])
        return [_TOTALS, f"The series took {lengths} s."]
    if quantity is _DOWNLOAD:
        return ["By Little's law: the connections over the rate of downloads."]
    if quantity.name == "cpu":
        return ["CPU time is that of the whole device that serves."]
    sources = {host: facts.get("energy") for host, facts in run.facts("ktls").items()}
    return [
        f"Energy of {style.label(host)}: {source}."
        for host, source in sources.items()
        if source and quantity.name == "energy"
    ]
