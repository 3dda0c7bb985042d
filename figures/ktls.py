"""Figures 2 to 9 of Novais and Verdi's kTLS study."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

from analysis.run import Run
from figures.kit import text
from figures.kit.items import Item, Panel, Plot, Words, X, Y
from figures.kit.points import levels
from figures.kit.style import Style

WORDS: dict[str, Words] = {
    "mode": {"userspace": "user space", "software-ktls": "software kTLS"},
    "size": text.size,
    "tls": {"1.2": "TLS 1.2", "1.3": "TLS 1.3"},
}
_CONNECTIONS = X("connections", "Connections")
_CONTAINERS = X("containers", "Containers")
_THROUGHPUT = Y("throughput", "Throughput", "Gbit/s")
_LATENCY = Y("latency_mean", "Mean latency", "ms")
_CPU = Y("cpu_time_per_gb", "CPU seconds per GB")
_ENERGY = Y("energy_per_gb", "Joules per GB")
#: What the study's data have in their place: they do not say how many bytes were sent.
_CPU_TOTAL = Y("cpu_time_nginx", "CPU time (s)")
_ENERGY_TOTAL = (Y("energy_nginx", "Energy", "kJ"), Y("power_nginx", "Mean power (W)"))
_TOTALS = (
    "NGINX's share, over one series of downloads. The data do not give its bytes, so totals "
    "compare only if the series were alike."
)


def items(run: Run, style: Style) -> Iterator[Item]:
    counts = tuple(count for count in levels(run, "ktls", "containers") if count)
    for first, place, containers in ((2, "bare", 0), (6, "containers", counts)):
        during = "behind a balancer with containers" if first == 6 else "on bare metal"
        for number, (name, what, ys) in enumerate(
            [
                ("cpu", "CPU time", (_CPU, _CPU_TOTAL)),
                ("throughput", "Throughput", (_THROUGHPUT,)),
                ("latency", "Mean latency of a download", (_LATENCY,)),
                ("energy", "Energy", (_ENERGY, *_ENERGY_TOTAL)),
            ],
            start=first,
        ):
            yield Plot(
                f"ktls-fig{number}-{place}-{name}",
                f"{what} in each TLS mode, {during}. It follows Figure {number} of the kTLS study.",
                [panel for y in ys for panel in _panels(run, y, containers)],
                words=WORDS,
                notes=_notes(run, style, name, containers),
                same_scale=name == "throughput",
            )


def _panels(run: Run, y: Y, containers: int | tuple[int, ...]) -> Iterator[Panel]:
    is_total = y in (_CPU_TOTAL, *_ENERGY_TOTAL)
    if is_total and not _has_totals(run):
        return
    # The study's series of downloads are filed with no size, and everything else with one.
    where: dict[str, Any] = {"containers": containers}
    where["size"] = None if is_total else _lone(levels(run, "ktls", "size", **where))
    for column in ("tls", "workers"):
        where[column] = _lone(levels(run, "ktls", column, **where))
    caveat = _inflated if y is _LATENCY else None
    if containers == 0:
        x, fixed = (X("mode"), {"connections": 1}) if is_total else (_CONNECTIONS, {})
        yield Panel("bars", x, y, where | fixed, caveat=caveat)
        return
    for count in levels(run, "ktls", "connections", **where):
        kind: Literal["bars", "lines"] = "bars" if is_total else "lines"
        title = "" if is_total else text.counted(count, "connection")
        x = replace(_CONTAINERS, log=not is_total)
        yield Panel(kind, x, y, where | {"connections": count}, title, caveat=caveat)


def _lone(found: list[Any]) -> Any:
    """A factor with one level is fixed, which keeps it out of the legend."""
    return tuple(found) if len(found) > 1 else next(iter(found), None)


def _has_totals(run: Run) -> bool:
    return bool(levels(run, "ktls", "metric", metric=("cpu_time_nginx", "energy_nginx")))


def _notes(run: Run, style: Style, name: str, containers: int | tuple[int, ...]) -> list[str]:
    if name in ("cpu", "energy") and _has_totals(run):
        series = levels(run, "ktls", "value", metric=f"{name}_series_time", containers=containers)
        lengths = " to ".join(text.number(each) for each in series[:1] + series[1:][-1:])
        return [_TOTALS, f"The series took {lengths} s."]
    if name == "cpu":
        return ["CPU time is that of the whole device that serves."]
    sources = {host: facts.get("energy") for host, facts in run.facts("ktls").items()}
    return [
        f"Energy of {style.label(host)}: {source}."
        for host, source in sources.items()
        if source and name == "energy"
    ]


def _inflated(means: Mapping[str, float]) -> str:
    if means["latency_mean"] > 2 * means.get("request_time", float("inf")):
        return "Over twice the time that a download took: wrk adds samples for each stall."
    return ""
