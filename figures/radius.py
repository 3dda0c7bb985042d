"""Figure 5 and Table III, per-request latency, and more threads where a run has them."""

from collections.abc import Iterator, Mapping

from analysis.run import Run
from figures.kit import notes, text
from figures.kit.cpu import cpu_load
from figures.kit.drawing import setup
from figures.kit.items import Item, Panel, Plot, Table, Words, X, Y
from figures.kit.points import Point, levels
from figures.kit.series import fill
from figures.kit.style import Style

_PERCENTILES = {
    "latency_p50": "Median",
    "latency_p95": "95th percentile",
    "latency_p99": "99th percentile",
}
WORDS: dict[str, Words] = {
    "metric": _PERCENTILES,
    "threading": {"single": "one thread", "multi": "many threads"},
    "generator": {"nicbench": "nicbench's load generator", "radperf": "radperf"},
}
_BATCH = {"workload": "batch", "threading": "single"}
_SUSTAINED = {"workload": "sustained", "threading": "single"}
_RATE = X("rate", "Asked rate (requests/s)")
_RATIO = Y("throughput_ratio", "Served / asked", "%")


def items(run: Run, style: Style) -> Iterator[Item]:
    load = " or ".join(name for name in levels(run, "radius", "generator") if name)
    parts = {"service": "FreeRADIUS", "traffic": "RADIUS"}
    load = load.replace("nicbench", "a load generator") or "a load generator"
    yield setup(run, "radius", style, "fig5a-radius-setup", "Figure 5a", load=load, **parts)
    yield Plot(
        "fig5b-radius-throughput",
        "Throughput ratio of RADIUS on one thread: the served rate as a share of the asked rate.",
        [Panel("lines", _RATE, _RATIO, _SUSTAINED)],
        "Figure 5b",
        WORDS,
    )
    yield _batches(run, style)
    percentiles = Y(tuple(_PERCENTILES), "Latency", "ms")
    yield Plot(
        "radius-batch-latency",
        "Percentiles of the latency of single RADIUS requests within a batch.",
        [Panel("bars", X("metric"), percentiles, _BATCH, caveat=_lost)],
        words=WORDS,
    )
    yield Plot(
        "radius-latency",
        "Percentiles of the latency of single RADIUS requests, each timed from when it was due, "
        "by asked rate and on a log scale.",
        [
            Panel("lines", _RATE, Y(metric, "Latency", "ms", True), _SUSTAINED, title, caveat=_lost)
            for metric, title in _PERCENTILES.items()
        ],
        words=WORDS,
        same_scale=True,
    )
    if "multi" in levels(run, "radius", "threading", workload="sustained"):
        yield Plot(
            "radius-threads",
            "Throughput ratio of RADIUS on one thread and on many.",
            [Panel("lines", _RATE, _RATIO, {"workload": "sustained"})],
            words=WORDS,
        )
    yield cpu_load("radius-cpu", "by sustained RADIUS load", "lines", _RATE, _SUSTAINED, WORDS)


def _lost(means: Mapping[str, float]) -> str:
    return "Some requests were lost, and are in no percentile." if means.get("lost", 0) > 0 else ""


def _batches(run: Run, style: Style) -> Table:
    several = "multi" in levels(run, "radius", "threading", workload="batch")
    where = {"workload": "batch"} if several else _BATCH
    panel = Panel("bars", X("workload"), Y("batch_time", ""), where)
    words = {**WORDS, "workload": {"batch": ""}}
    filled = fill(run, "radius", Plot("", "", [panel], words=words), style)
    found = [(s.label, p) for each in filled for s in each.series for p in s.points.values()]
    points = [point for _, point in found]
    said = [
        "Percentiles are of whole batches, not of requests.",
        *["One batch gives no interval or percentile."] * any(point.n == 1 for point in points),
        *notes.left_out(points),
        *notes.labels(filled, ["generator"]),
    ]
    return Table(
        "table3-radius-batch",
        "Time to serve a batch of RADIUS requests: mean, and 95th and 99th percentile of batches.",
        ["Device", "Batches", "Mean (s)", "95% interval", "p95 (s)", "p99 (s)"],
        [[label, *_cells(point)] for label, point in found],
        "lrrrrr",
        "Table III",
        [" ".join(said), *notes.missing(filled)] if found else ["Not measured in this run."],
        [point.trials for point in points],
        empty=not any(point.has_value for point in points),
    )


def _cells(point: Point) -> list[str]:
    if point.n < 2:
        mean = text.number(point.mean) if point.has_value else point.status
        return [str(point.n), mean, "–", "–", "–"]
    mean, low, high, p95, p99 = map(
        text.number, (point.mean, point.low, point.high, point.p95, point.p99)
    )
    return [str(point.n), mean, f"[{low}, {high}]", p95, p99]
