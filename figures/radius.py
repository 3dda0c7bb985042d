"""Figure 5 and Table III, per-request latency, and full load and more threads where a run has them."""

from collections.abc import Iterator, Mapping

from analysis import words
from analysis.run import Run
from figures.kit import notes
from figures.kit.items import Item, Panel, Plot, Table, X, Y
from figures.kit.points import Point, tried_levels
from figures.kit.series import gather
from figures.kit.shared import cpu_plot, setup_drawing
from figures.kit.style import Style

_PERCENTILES = {
    "latency_p50": "Median",
    "latency_p95": "95th percentile",
    "latency_p99": "99th percentile",
}
_BATCH = {"workload": "batch", "threading": "single"}
_SUSTAINED = {"workload": "sustained", "threading": "single"}
_RATE = X("rate", "Offered load (requests/s)")
_RATIO = Y("throughput_ratio", "Share served", "%")


def items(run: Run, style: Style) -> Iterator[Item]:
    generators = [
        "a load generator" if name == "nicbench" else name
        for name in tried_levels(run, "radius", "generator", workload=("batch", "sustained"))
        if name
    ]
    load = " or ".join(generators) or "a load generator"
    yield setup_drawing(
        run,
        "radius",
        style,
        "fig5a-radius-setup",
        "Figure 5a",
        load=load,
        service="FreeRADIUS",
        traffic="RADIUS",
    )
    yield Plot(
        "fig5b-radius-throughput",
        "Throughput ratio of RADIUS on one thread: the share of the offered load that was served.",
        [Panel("lines", _RATE, _RATIO, _SUSTAINED)],
        "Figure 5b",
    )
    yield _batch_table(run, style)
    percentiles = Y(tuple(_PERCENTILES), "Latency", "ms")
    yield Plot(
        "radius-batch-latency",
        "Percentiles of the latency of single RADIUS requests within a batch.",
        [Panel("bars", X("metric"), percentiles, _BATCH, caveat=_lost)],
        words={"metric": _PERCENTILES},
    )
    yield Plot(
        "radius-latency",
        "Latency of single RADIUS requests by offered load. Each is timed from when it was due.",
        [
            Panel(
                "lines",
                _RATE,
                Y(metric, "Latency", "ms", log=True),
                _SUSTAINED,
                title,
                caveat=_lost,
            )
            for metric, title in _PERCENTILES.items()
        ],
        same_scale=True,
    )
    if "multi" in tried_levels(run, "radius", "threading", workload="sustained"):
        yield Plot(
            "radius-threads",
            "Throughput ratio of RADIUS on one thread and on many.",
            [Panel("lines", _RATE, _RATIO, {"workload": "sustained"})],
        )
    yield Plot(
        "radius-full-load",
        "RADIUS requests served a second, when the clients send them as fast as they are answered.",
        [Panel("bars", X("threading"), Y("served_rate", "Requests/s"), {"workload": "saturating"})],
    )
    yield cpu_plot("radius-cpu", "by sustained RADIUS load", "lines", _RATE, _SUSTAINED)


def _lost(means: Mapping[str, float]) -> str:
    return (
        "Some requests were lost, and the percentiles leave them out."
        if means.get("lost", 0) > 0
        else ""
    )


def _batch_table(run: Run, style: Style) -> Table:
    has_threads = "multi" in tried_levels(run, "radius", "threading", workload="batch")
    where = {"workload": "batch"} if has_threads else _BATCH
    # The rows are the series of a bar plot, and get their names and notes as those would.
    panel = Panel("bars", X("workload"), Y("batch_time", ""), where)
    wording = {"workload": {"batch": ""}}
    data = gather(run, "radius", Plot("", "", [panel], words=wording), style)
    rows = [
        [series.label, *_batch_cells(point)]
        for panel_data in data.panels
        for series in panel_data.series
        for point in series.points.values()
    ]
    method = ["Percentiles are of whole batches, not of requests."]
    if any(point.n == 1 for point in data.points):
        method.append("One batch gives no interval or percentile.")
    method += notes.left_out(data.points) + notes.labels(data, "generator")
    return Table(
        "table3-radius-batch",
        "Time to serve a batch of RADIUS requests: mean, and 95th and 99th percentile of batches.",
        ["Device", "Batches", "Mean (s)", "95% interval", "p95 (s)", "p99 (s)"],
        rows,
        "lrrrrr",
        "Table III",
        [" ".join(method), *notes.missing(data)] if rows else ["Not measured in this run."],
        [point.trials for point in data.points],
        empty=not any(point.has_value for point in data.points),
    )


def _batch_cells(point: Point) -> list[str]:
    if point.n < 2:
        mean = words.number(point.mean) if point.has_value else point.status
        return [str(point.n), mean, "–", "–", "–"]
    mean, low, high, p95, p99 = map(
        words.number, (point.mean, point.low, point.high, point.p95, point.p99)
    )
    return [str(point.n), mean, f"[{low}, {high}]", p95, p99]
