"""Per-message cryptography, beside the ChaCha study's Figure 4 and the FPGA poster's table."""

import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from analysis.run import Run
from analysis.verdicts import ratios
from figures.kit import notes, text, theme
from figures.kit.drawing import setup
from figures.kit.items import Item, Panel, Plot, Published, Table, Words, X, Y
from figures.kit.points import Point, levels, matching, select
from figures.kit.style import Style

_FILE = Path(__file__).resolve().parent.parent / "data" / "published" / "messages.yaml"
_CHACHA10, _SEAL = "chacha10-insecure", "auth_set+enc"
_PRIMITIVES = {
    "forward": "Forward",
    "enc": "ENC",
    "dec": "DEC",
    "auth_set": "AUTH_set",
    "auth_test": "AUTH_test",
    _SEAL: "AUTH_set + ENC",
    "auth_test+dec": "AUTH_test + DEC",
}
_ALGORITHMS = {
    "none": "Forward only",
    "aes-256-gcm": "AES-256-GCM",
    "aes-128-gcm": "AES-128-GCM",
    "chacha20-poly1305": "ChaCha20-Poly1305",
    _CHACHA10: "ChaCha10",
}
WORDS: dict[str, Words] = {
    "primitive": _PRIMITIVES,
    "algorithm": _ALGORITHMS,
    "acceleration": {"aes-instructions": "AES instructions", "external": "external responder"},
}
_SIZE = X("size", "Message (bytes)", log=True)
_OFFERED = X("rate", "Offered load (messages/s)", log=True)
_RATE = Y("served_rate", "Messages", "million/s")
_UNFIT = "ChaCha10 with an encrypted CRC-32 is a benchmark workload, unfit to protect data."
_HEADER = "Our sizes include a header of 40 bytes, which is not encrypted."
_SOFTWARE = "AES runs without the CPU's AES instructions unless the legend names them."


@functools.cache
def published() -> dict[str, Any]:
    return dict(yaml.safe_load(_FILE.read_text(encoding="utf-8")))


def items(run: Run, style: Style) -> Iterator[Item]:
    parts = {"load": "the generator", "service": "the responder", "traffic": "UDP"}
    yield setup(run, "messages", style, "messages-setup", **parts)
    yield _by_size(run)
    for algorithm in _tried(run, "algorithm"):
        if algorithm != "none":
            yield from _by_primitive(run, algorithm)
            yield from _latency_split(run, algorithm)
    yield from _slowdowns(run, style)
    yield from _offered(run)


def _tried(run: Run, column: str, **where: Any) -> list[Any]:
    found = levels(run, "messages", column, **where)
    order = {"primitive": _PRIMITIVES, "algorithm": _ALGORITHMS}.get(column, found)
    return [level for level in order if level in found]


def _remarks(*algorithms: str) -> list[str]:
    aes = any(name.startswith("aes") for name in algorithms)
    return [_UNFIT] * (_CHACHA10 in algorithms) + [_SOFTWARE] * aes


def _lower_bound(means: Mapping[str, float]) -> str:
    return "A lower bound: the generator or the path was the limit." * (means["unsaturated"] > 0)


def _lost(means: Mapping[str, float]) -> str:
    return "Some messages were lost, and are in no latency." * (means["loss"] > 0)


def _primitive_panels(run: Run, workload: str, algorithm: str, y: Y) -> dict[int, Panel]:
    """By size, where more was tried than the one primitive that the plots by size show."""
    where = {"workload": workload, "algorithm": algorithm}
    # Forwarding is the baseline, but would leave a hole in the series with AES instructions.
    shown = algorithm if algorithm.startswith("aes") else ("none", algorithm)
    return {
        size: Panel(
            "bars",
            X("primitive"),
            y,
            {**where, "size": size, "algorithm": shown},
            f"{size} B",
            caveat=_lost if workload == "latency" else _lower_bound,
            implied=["algorithm"],
        )
        for size in _tried(run, "size", **where)
        if _tried(run, "primitive", **where, size=size) != [_SEAL]
    }


def _by_primitive(run: Run, algorithm: str) -> Iterator[Plot]:
    rates = _primitive_panels(run, "saturation", algorithm, _RATE)
    times = _primitive_panels(run, "latency", algorithm, Y("latency_mean", "Latency", "µs"))
    on_rates, on_times = _remarks(algorithm), _remarks(algorithm)
    if algorithm == _CHACHA10:
        study = published()["chacha"]
        printed = {name: each * 1e6 for name, each in study["saturation_millions"].items()}
        card = Published(study["device"], study["citation"], printed)
        rates = {
            size: replace(
                panel, y=replace(_RATE, log=True), published=[card] * (size == min(rates))
            )
            for size, panel in rates.items()
        }
        on_rates.append(
            "The study states no size for its card's rates. Its host served "
            "{:,} to {:,} messages a second.".format(*study["host_rate"])
        )
        on_times.append(
            "Published, inside a saturated {device}: {} to {} µs ({citation}).".format(
                *study["card_latency_us"], **study
            )
        )
    views = {
        "throughput": ("Saturation throughput", rates, on_rates),
        "latency": ("Mean round trip of a lone message", times, on_times),
    }
    for view, (what, panels, said) in views.items():
        yield Plot(
            f"messages-{algorithm}-{view}",
            f"{what} for each primitive with {_ALGORITHMS[algorithm]}.",
            list(panels.values()),
            words=WORDS,
            notes=said,
            same_scale=True,
        )


def _slowdowns(run: Run, style: Style) -> Iterator[Table]:
    study, sizes = published()["chacha"], (64, 128, 256)
    where = {"workload": "saturation", "algorithm": ("none", _CHACHA10), "size": sizes}
    panel = Panel("bars", X("primitive"), Y("saturation_rate", ""), where)
    points = {
        (each.levels["device"], each.levels["primitive"], each.levels["size"]): each
        for each in select(run, "messages", panel)
    }
    rows, trials, values = [], [], 0
    for primitive, printed in study["slowdown"].items():
        tried = {device for device, name, _ in points if name == primitive}
        for device in filter(tried.__contains__, style.ordered(theme.numbers(run))):
            pairs = [
                [points.get((device, name, size)) for name in ("forward", primitive)]
                for size in sizes
            ]
            values += sum(all(each and each.has_value for each in pair) for pair in pairs)
            cells = [_slowdown(run, *pair) for pair in pairs]
            rows.append([_PRIMITIVES[primitive], style.label(device), *cells])
            trials.append([trial for pair in pairs for p in pair if p for trial in p.trials])
        theirs = [f"{printed[size]:g}" for size in sizes]
        rows.append([_PRIMITIVES[primitive], "Agilio CX (published)", *theirs])
        trials.append([])
    if len(rows) > len(study["slowdown"]):
        said = [
            "Brackets hold 95% intervals. Trials that did not saturate the device are invalid here.",
            *notes.left_out(list(points.values())),
            _UNFIT,
            f"Published values, from other hardware: {study['citation']}.",
        ]
        yield Table(
            "messages-slowdown",
            "Cost of each primitive with ChaCha10: the saturation rate of forwarding over its own.",
            ["Primitive", "Device", *(f"{size} B" for size in sizes)],
            rows,
            "llrrr",
            notes=[" ".join(said)],
            trials=trials,
            empty=not values,
        )


def _slowdown(run: Run, forward: Point | None, primitive: Point | None) -> str:
    samples = []
    for point in (forward, primitive):
        if point is None or not point.has_value:
            return point.status if point else "not run"
        (row,) = matching(run.summary("messages"), point.levels).to_dict("records")
        samples.append(ratios.Sample.of(row))
    found = ratios.ratio(samples[0], samples[1])
    interval = (
        f" [{text.number(found.low)}, {text.number(found.high)}]" if found.has_interval else ""
    )
    return text.number(found.value) + interval


def _by_size(run: Run) -> Plot:
    where = {"workload": "saturation", "primitive": ("forward", _SEAL)}
    algorithms = _tried(run, "algorithm", **where)
    panels = [
        Panel(
            "lines",
            _SIZE,
            _RATE,
            {**where, "algorithm": name, "primitive": "forward" if name == "none" else _SEAL},
            _ALGORITHMS[name],
            caveat=_lower_bound,
        )
        for name in algorithms
    ]
    return Plot(
        "messages-throughput",
        "Saturation throughput by message size, of forwarding and of AUTH_set + ENC with each algorithm.",
        panels,
        words=WORDS,
        notes=_remarks(*algorithms),
        same_scale=True,
    )


def _latency_split(run: Run, algorithm: str) -> Iterator[Plot]:
    poster = published()["poster"]

    def printed(label: str, column: str) -> list[Published]:
        values = {size: micros * 1e-6 for size, micros in poster[column].items()}
        return [Published(label, poster["citation"], values)] * algorithm.startswith("aes")

    host = "Container, AES-NI"
    parts = {
        "latency_mean": (
            "End to end",
            printed(host, "host_end_to_end_us") + printed("FPGA", "fpga_end_to_end_us"),
        ),
        "compute_time": ("Compute", printed(host, "host_compute_us")),
        "other_time": ("Everything else", []),
    }
    where = {"workload": "latency", "algorithm": algorithm, "primitive": _SEAL}
    panels = [
        Panel("lines", _SIZE, Y(metric, "Mean", "µs", True), where, title, theirs, caveat=_lost)
        for metric, (title, theirs) in parts.items()
    ]
    yield Plot(
        f"messages-{algorithm}-split",
        f"The round trip of a lone message with {_ALGORITHMS[algorithm]} (AUTH_set + ENC), split into "
        "the responder's compute time and everything else, on a log scale.",
        panels,
        words=WORDS,
        notes=[*_remarks(algorithm), _HEADER],
    )


def _offered(run: Run) -> Iterator[Plot]:
    tried = matching(run.tidy("messages"), {"workload": "offered"})
    titles = {
        (
            name,
            primitive,
            size,
        ): f"{_ALGORITHMS[name]}{f', {_PRIMITIVES[primitive]}' * (name != 'none')}"
        for size in _tried(run, "size", workload="offered")
        for name in _tried(run, "algorithm", workload="offered", size=size)
        for primitive in _tried(run, "primitive", workload="offered", size=size, algorithm=name)
    }
    views = {
        "throughput": ("Throughput against offered load.", _RATE, None),
        "latency": (
            "Median latency against offered load, timed from when each message was due, on a log scale.",
            Y("latency_p50", "Latency", "µs", True),
            _lost,
        ),
    }
    for view, (caption, y, caveat) in views.items():
        panels = [
            Panel(
                "lines",
                _OFFERED,
                y,
                {"workload": "offered", "algorithm": name, "primitive": primitive, "size": size},
                f"{title}, {size} B",
                caveat=caveat,
            )
            for (name, primitive, size), title in titles.items()
        ]
        said = _remarks(*tried["algorithm"])
        yield Plot(f"messages-offered-{view}", caption, panels, "", WORDS, said, same_scale=True)
