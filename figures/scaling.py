"""SmartTLS's Tables 1 and 2 for this testbed, and the host cores that each card equals."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from analysis import host_cores, naming, words
from analysis.host_cores import HostCores
from analysis.run import Run
from figures.kit.items import Item, Panel, Plot, Published, Table, X, Y
from figures.kit.points import tried_levels
from figures.kit.style import Style

SMARTTLS = yaml.safe_load((Path(__file__).parents[1] / "data/published/smarttls.yaml").read_bytes())
_WORDS = {"instructions": {"native": "native", "masked": "masked"}}
_CORES = X("processes", "Cores", log=True)
_THROUGHPUT = Y("throughput", "Throughput", "GB/s", log=True)
_SIGNING = Y("rate", "Signatures/s", log=True)
_SOFTWARE = {"accelerator": "none", "async_jobs": None}


def items(run: Run, style: Style) -> Iterator[Item]:
    nics = style.ordered(run.devices("nic"))
    counts = sorted(host_cores.count(run), key=lambda count: nics.index(count.best.device))
    yield _table(counts, style)
    for cipher in SMARTTLS["aes_gbit_s"]:
        yield _cipher_plot(run, cipher, _count_notes(counts, style, [cipher]))
    yield _rsa_plot(_count_notes(counts, style, SMARTTLS["rsa_op_s"]))
    hardware = tuple(name for name in tried_levels(run, "scaling", "accelerator") if name != "none")
    for algorithm in tried_levels(run, "scaling", "algorithm", accelerator=hardware):
        yield _accelerator_plot(run, algorithm, hardware, _count_notes(counts, style, [algorithm]))


def _cipher_plot(run: Run, cipher: str, notes: list[str]) -> Plot:
    where = {"algorithm": cipher, "operation": "encrypt", **_SOFTWARE}
    gbit_s = SMARTTLS["aes_gbit_s"][cipher]
    published = [
        _published(f"{SMARTTLS['host']}, {level}", [rate * 1e9 / 8 for rate in gbit_s[level]])
        for level in ("native", "masked")
    ]
    panels = [
        Panel("lines", _CORES, _THROUGHPUT, where | {"size": size}, _title(cipher, size), published)
        for size in tried_levels(run, "scaling", "size", **where)
    ]
    caption = (
        f"Throughput of {_title(cipher)} encryption by cores, with the CPU’s crypto instructions "
        "(native) and without (masked). It follows Table 1 of SmartTLS."
    )
    return Plot(f"scaling-{cipher}", caption, panels, words=_WORDS, notes=notes)


def _rsa_plot(notes: list[str]) -> Plot:
    panels = []
    for key, rates in SMARTTLS["rsa_op_s"].items():
        where = {"algorithm": key, "operation": "sign", **_SOFTWARE}
        published = [_published(SMARTTLS["host"], rates)]
        panels.append(Panel("lines", _CORES, _SIGNING, where, _title(key), published))
    caption = "RSA signatures a second in software, by cores. It follows Table 2 of SmartTLS."
    return Plot("scaling-rsa", caption, panels, notes=notes)


def _accelerator_plot(run: Run, name: str, hardware: tuple[str, ...], notes: list[str]) -> Plot:
    panels = []
    where = {"algorithm": name, "accelerator": hardware}
    for operation in sorted(set(tried_levels(run, "scaling", "operation", **where)) - {"verify"}):
        for size in tried_levels(run, "scaling", "size", **where) or [None]:
            y = _THROUGHPUT if size else Y("rate", "Operations/s", log=True)
            fixed = where | {"operation": operation, "size": size}
            panels.append(
                Panel(
                    "lines",
                    _CORES,
                    y,
                    fixed,
                    naming.point(
                        "scaling", {"algorithm": name, "operation": operation, "size": size}
                    ),
                )
            )
    if rate := SMARTTLS["pka_op_s"].get(name):
        notes = [*notes, f"SmartTLS reports {rate:,} a second for a {SMARTTLS['card']}’s PKA."]
    caption = f"Speed of accelerators on {_title(name)}, by cores and asynchronous jobs on each."
    return Plot(f"scaling-async-{name}", caption, panels, notes=notes)


def _title(algorithm: object, size: Any = None) -> str:
    return naming.point("scaling", {"algorithm": algorithm, "size": size})


def _published(label: str, values: Sequence[float]) -> Published:
    return Published(label, SMARTTLS["citation"], dict(zip(SMARTTLS["cores"], values, strict=True)))


def _workload(count: HostCores) -> str:
    levels = count.best.levels
    title = _title(levels["algorithm"], levels.get("size"))
    return f"{title}, decrypt" if levels.get("operation") == "decrypt" else title


def _best_setting(count: HostCores) -> str:
    levels, accelerator = count.best.levels, count.best.accelerator
    parts = [words.counted(int(levels["processes"] or 1), "core")]
    if accelerator:
        parts += [
            naming.point(
                "scaling", {"accelerator": accelerator, "async_jobs": levels.get("async_jobs")}
            )
        ]
    if levels.get("instructions") == "masked":
        parts.append("masked")
    return ", ".join(parts)


def _cores_and_interval(count: HostCores) -> tuple[str, str]:
    cores = count.cores
    if cores is None:
        return "no host result", ""
    number = words.number(cores.value)
    if not count.complete:
        number = f"at least {number}"
    if not cores.has_interval:
        return number, "single run"
    return number, f"{words.number(cores.low)} to {words.number(cores.high)}"


def _count_notes(counts: Sequence[HostCores], style: Style, algorithms: Sequence[str]) -> list[str]:
    """Say how many host cores each card equals on these algorithms."""
    notes = []
    for count in counts:
        if count.cores and count.best.levels["algorithm"] in algorithms:
            number, interval = _cores_and_interval(count)
            notes.append(
                f"At its best, {style.label(count.best.device)} equals {number} host cores "
                f"on {_workload(count)} ({interval})."
            )
    return notes


def _measured_row(count: HostCores, style: Style) -> list[str]:
    rates = [
        words.brief(side.sample.mean, side.unit) if side else ""
        for side in (count.best, count.core)
    ]
    card = style.label(count.best.device)
    return [card, _workload(count), _best_setting(count), *rates, *_cores_and_interval(count)]


def _published_row(key: str) -> list[str]:
    card, core = SMARTTLS["pka_op_s"][key], SMARTTLS["rsa_op_s"][key][0]
    rates = [words.brief(card, "op/s"), words.brief(core, "op/s")]
    name = f"{SMARTTLS['card']} (published)"
    return [name, _title(key), "PKA", *rates, words.number(card / core, 2), "not given"]


def _table(counts: Sequence[HostCores], style: Style) -> Table:
    measured = {count.best.levels["algorithm"] for count in counts}
    published = [_published_row(key) for key in SMARTTLS["pka_op_s"] if key in measured]
    notes = [
        "A host core is one process without an accelerator on an otherwise idle host. The RSA rates "
        "are of signing. The interval is widened because the card’s best setting was picked."
    ]
    if not all(count.complete for count in counts):
        notes.append(
            "“At least” means that a setting has no valid trial, or that not all cores were tried."
        )
    if published:
        notes.append(
            f"Published rows use a {SMARTTLS['host']}, and rates from {SMARTTLS['citation']}."
        )
    return Table(
        "scaling-capacity",
        "How many host cores do the same work as each whole card at its best setting.",
        [
            "Card",
            "Workload",
            "Best with",
            "Whole card",
            "One host core",
            "Equals host cores",
            "95% interval",
        ],
        [_measured_row(count, style) for count in counts] + published,
        "lllrrrr",
        notes=notes if counts else ["No card has a valid trial in this run."],
        trials=[count.trials for count in counts] + [() for _ in published],
        empty=not counts,
    )
