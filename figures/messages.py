"""Per-message cryptography, beside the ChaCha study's Figure 4 and the FPGA poster's table."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from analysis import naming, words
from analysis.run import Run
from analysis.statistics import intervals
from figures.kit.items import Item, Panel, Plot, Published, Table, X, Y
from figures.kit.notes import left_out
from figures.kit.points import Point, filter_rows, select, tried_levels
from figures.kit.shared import setup_drawing
from figures.kit.style import Style
from figures.kit.theme import Palette

_FILE = Path(__file__).resolve().parent.parent / "data" / "published" / "messages.yaml"
_CHACHA10, _SEAL = "chacha10-insecure", "auth_set+enc"
_SIZE = X("size", "Message size", log=True)
_OFFERED = X("rate", "Offered load (messages/s)", log=True)
_RATE = Y("served_rate", "Messages", "million/s")
_UNFIT = "ChaCha10 with an encrypted CRC-32 is a benchmark workload, unfit to protect data."
_PRIMITIVES = (
    "ENC encrypts a message and DEC decrypts it. AUTH_set adds its tag and AUTH_test checks it."
)
_HEADER = "The measured sizes include a header of 40 B, which is not encrypted."
_SOFTWARE = "AES runs without the CPU's AES instructions unless the legend names them."


@functools.cache
def published() -> dict[str, Any]:
    return dict(yaml.safe_load(_FILE.read_text(encoding="utf-8")))


def items(run: Run, style: Style) -> Iterator[Item]:
    yield setup_drawing(
        run,
        "messages",
        style,
        "messages-setup",
        load="the generator",
        service="the responder",
        traffic="UDP",
    )
    yield _throughput_by_size(run)
    for algorithm in _tried(run, "algorithm"):
        if algorithm != "none":
            yield _throughput_by_primitive(run, algorithm)
            yield _latency_by_primitive(run, algorithm)
            yield _latency_split(algorithm)
    yield from _slowdown_table(run, style)
    yield from _offered_load_plots(run)


def _tried(run: Run, column: str, **where: Any) -> list[Any]:
    """Return the levels that the run tried, in the order of their names."""
    levels = tried_levels(run, "messages", column, **where)
    order = [*naming.known_levels("messages", column), *levels]
    return sorted(levels, key=lambda level: (level != "none", order.index(level)))


def _name(algorithm: str) -> str:
    return (
        "Forwarding only"
        if algorithm == "none"
        else naming.level("messages", "algorithm", algorithm)
    )


def _algorithm_notes(*algorithms: str) -> list[str]:
    notes = [_PRIMITIVES] if set(algorithms) - {"none"} else []
    if _CHACHA10 in algorithms:
        notes.append(_UNFIT)
    if any(name.startswith("aes") for name in algorithms):
        notes.append(_SOFTWARE)
    return notes


def _lower_bound(means: Mapping[str, float]) -> str:
    if means["unsaturated"] > 0:
        return "A lower bound: the generator or the path was the limit."
    return ""


def _lost(means: Mapping[str, float]) -> str:
    return "Some messages were lost, and the latency leaves them out." if means["loss"] > 0 else ""


def _throughput_by_size(run: Run) -> Plot:
    algorithms = _tried(run, "algorithm", workload="saturation", primitive=("forward", _SEAL))
    panels = []
    for name in algorithms:
        primitive = "forward" if name == "none" else _SEAL
        where = {"workload": "saturation", "algorithm": name, "primitive": primitive}
        panels.append(Panel("lines", _SIZE, _RATE, where, _name(name), caveat=_lower_bound))
    return Plot(
        "messages-throughput",
        "Saturation throughput by message size, of forwarding and of AUTH_set + ENC with each "
        "algorithm.",
        panels,
        notes=_algorithm_notes(*algorithms),
        same_scale=True,
    )


def _primitive_panels(run: Run, workload: str, algorithm: str, y: Y) -> list[Panel]:
    """Return a panel for each size at which more was tried than the plots by size show."""
    where = {"workload": workload, "algorithm": algorithm}
    # Forwarding is the baseline, but would leave a hole in the series with AES instructions.
    shown = algorithm if algorithm.startswith("aes") else ("none", algorithm)
    return [
        Panel(
            "bars",
            X("primitive"),
            y,
            {**where, "size": size, "algorithm": shown},
            words.size(size),
            caveat=_lost if workload == "latency" else _lower_bound,
            implied=["algorithm"],
        )
        for size in _tried(run, "size", **where)
        if _tried(run, "primitive", **where, size=size) != [_SEAL]
    ]


def _throughput_by_primitive(run: Run, algorithm: str) -> Plot:
    y = replace(_RATE, log=algorithm == _CHACHA10)
    panels = _primitive_panels(run, "saturation", algorithm, y)
    notes = _algorithm_notes(algorithm)
    if algorithm == _CHACHA10 and panels:
        study = published()["chacha"]
        rates = {name: millions * 1e6 for name, millions in study["saturation_millions"].items()}
        card = Published(study["device"], study["citation"], rates)
        panels[0] = replace(panels[0], published=[card])
        least, most = study["host_rate"]
        notes.append(
            "The study states no size for its card's rates. Its host served "
            f"{least:,} to {most:,} messages a second."
        )
    name = f"messages-{algorithm}-throughput"
    caption = f"Saturation throughput for each primitive with {_name(algorithm)}."
    return Plot(name, caption, panels, notes=notes, same_scale=True)


def _latency_by_primitive(run: Run, algorithm: str) -> Plot:
    panels = _primitive_panels(run, "latency", algorithm, Y("latency_mean", "Latency", "µs"))
    notes = _algorithm_notes(algorithm)
    if algorithm == _CHACHA10:
        study = published()["chacha"]
        least, most = study["card_latency_us"]
        notes.append(
            f"The published latency inside a saturated {study['device']} is {least} to {most} µs "
            f"({study['citation']})."
        )
    name = f"messages-{algorithm}-latency"
    caption = f"Mean round trip of a single message for each primitive with {_name(algorithm)}."
    return Plot(name, caption, panels, notes=notes, same_scale=True)


def _latency_split(algorithm: str) -> Plot:
    poster = published()["poster"]

    def from_poster(label: str, column: str) -> Published:
        seconds = {size: micros * 1e-6 for size, micros in poster[column].items()}
        return Published(label, poster["citation"], seconds)

    def panel(metric: str, title: str, *theirs: Published) -> Panel:
        where = {"workload": "latency", "algorithm": algorithm, "primitive": _SEAL}
        comparable = theirs if algorithm.startswith("aes") else ()
        y = Y(metric, "Mean time", "µs", log=True)
        return Panel("lines", _SIZE, y, where, title, comparable, caveat=_lost)

    host = "Container, AES-NI"
    totals = from_poster(host, "host_end_to_end_us"), from_poster("FPGA", "fpga_end_to_end_us")
    return Plot(
        f"messages-{algorithm}-split",
        f"The round trip of a single message with {_name(algorithm)} (AUTH_set + ENC), split "
        "into the responder's compute time and everything else.",
        [
            panel("latency_mean", "End to end", *totals),
            panel("compute_time", "Compute", from_poster(host, "host_compute_us")),
            panel("other_time", "Everything else"),
        ],
        notes=[*_algorithm_notes(algorithm), _HEADER],
    )


def _slowdown_table(run: Run, style: Style) -> Iterator[Table]:
    """Yield the ChaCha study's table with our rows, if the run tried any of its primitives."""
    study, sizes = published()["chacha"], (64, 128, 256)
    where = {"workload": "saturation", "algorithm": ("none", _CHACHA10), "size": sizes}
    panel = Panel("bars", X("primitive"), Y("saturation_rate", ""), where)
    points = {
        (point.levels["device"], point.levels["primitive"], point.levels["size"]): point
        for point in select(run, "messages", panel)
    }
    devices = style.ordered(Palette(run, style).numbers)
    rows, trials, has_ratio = [], [], False
    for primitive, slowdowns in study["slowdown"].items():
        tried = {device for device, name, _ in points if name == primitive}
        for device in (device for device in devices if device in tried):
            pairs = [
                (points.get((device, "forward", size)), points.get((device, primitive, size)))
                for size in sizes
            ]
            has_ratio |= any(all(point and point.has_value for point in pair) for pair in pairs)
            cells = [_slowdown(run, *pair) for pair in pairs]
            rows.append(
                [naming.level("messages", "primitive", primitive), style.label(device), *cells]
            )
            trials.append([trial for pair in pairs for p in pair if p for trial in p.trials])
        cells = [f"{slowdowns[size]:g}" for size in sizes]
        rows.append(
            [naming.level("messages", "primitive", primitive), "Agilio CX (published)", *cells]
        )
        trials.append([])
    if len(rows) == len(study["slowdown"]):
        return
    method = [
        "Each number is the rate of plain forwarding over that of the primitive, with its 95% "
        "interval if it has one. Trials that did not saturate the device are invalid here.",
        _PRIMITIVES,
        *left_out(list(points.values())),
        _UNFIT,
        f"Published values, from other hardware: {study['citation']}.",
    ]
    yield Table(
        "messages-slowdown",
        "How many times slower each primitive is with ChaCha10 than plain forwarding, at saturation.",
        ["Primitive", "Device", *(words.size(size) for size in sizes)],
        rows,
        "llrrr",
        notes=[" ".join(method)],
        trials=trials,
        empty=not has_ratio,
    )


def _slowdown(run: Run, forward: Point | None, primitive: Point | None) -> str:
    """Return the ratio of two points' rates with its interval, or why there is none."""
    samples = []
    for point in (forward, primitive):
        if point is None or not point.has_value:
            return point.status if point else "not run"
        (row,) = filter_rows(run.summary("messages"), point.levels).to_dict("records")
        samples.append(intervals.Sample.from_summary(row))
    ratio = intervals.ratio(samples[0], samples[1])
    if not ratio.has_interval:
        return words.number(ratio.value)
    return f"{words.number(ratio.value)} [{words.number(ratio.low)}, {words.number(ratio.high)}]"


def _offered_load_plots(run: Run) -> Iterator[Plot]:
    panels, served = [], Y("served_rate", "Served (messages/s)")
    for size in _tried(run, "size", workload="offered"):
        for name in _tried(run, "algorithm", workload="offered", size=size):
            where = {"workload": "offered", "algorithm": name, "size": size}
            for primitive in _tried(run, "primitive", **where):
                title = _name(name)
                if name != "none":
                    title += f", {naming.level('messages', 'primitive', primitive)}"
                fixed = where | {"primitive": primitive}
                panels.append(
                    Panel("lines", _OFFERED, served, fixed, f"{title}, {words.size(size)}")
                )
    notes = _algorithm_notes(*_tried(run, "algorithm", workload="offered"))
    yield Plot(
        "messages-offered-throughput",
        "Throughput against offered load.",
        panels,
        notes=notes,
        same_scale=True,
    )
    median = Y("latency_p50", "Latency", "µs", log=True)
    yield Plot(
        "messages-offered-latency",
        "Median latency against offered load, timed from when each message was due.",
        [replace(panel, y=median, caveat=_lost) for panel in panels],
        notes=notes,
        same_scale=True,
    )
