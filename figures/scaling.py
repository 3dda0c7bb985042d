"""SmartTLS's Tables 1 and 2 for this testbed, and the host cores that each card equals."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from analysis.run import Run
from analysis.tables.words import brief
from analysis.verdicts import host_cores
from analysis.verdicts.cells import Cell
from analysis.verdicts.host_cores import HostCores
from figures.kit import text
from figures.kit.items import Item, Panel, Plot, Published, Table, Words, X, Y
from figures.kit.names import NAMES, TIMED
from figures.kit.points import levels
from figures.kit.style import Style

SMARTTLS = yaml.safe_load((Path(__file__).parents[1] / "data/published/smarttls.yaml").read_bytes())
WORDS: dict[str, Words] = {
    "algorithm": NAMES,
    "size": text.size,
    "instructions": {"native": "native", "masked": "masked"},
    "accelerator": TIMED["accelerator"],
    "async_jobs": lambda jobs: text.counted(int(jobs), "job") if jobs else "synchronous",
}
_CORES = X("processes", "Cores", log=True)
_THROUGHPUT = Y("throughput", "Throughput", "GB/s", log=True)
_SIGNING = Y("rate", "Signatures/s", log=True)
_SOFTWARE = {"accelerator": "none", "async_jobs": None}


def items(run: Run, style: Style) -> Iterator[Item]:
    found = sorted(
        host_cores.count(run),
        key=lambda each: style.ordered(run.devices("nic")).index(each.best.device),
    )
    yield _table(found, style)
    for name, printed in SMARTTLS["aes_gbit_s"].items():
        where = {"algorithm": name, "operation": "encrypt", **_SOFTWARE}
        published = [
            _published(f", {level}", [gbit_s * 1e9 / 8 for gbit_s in printed[level]])
            for level in ("native", "masked")
        ]
        yield Plot(
            f"scaling-{name}",
            f"Throughput of {_name(name)} encryption by cores, with the CPU’s crypto instructions "
            "(native) and without (masked). It follows Table 1 of SmartTLS.",
            [
                Panel(
                    "lines",
                    _CORES,
                    _THROUGHPUT,
                    where | {"size": size},
                    _title(name, size),
                    published,
                )
                for size in levels(run, "scaling", "size", **where)
            ],
            words=WORDS,
            notes=_sentences(found, style, [name]),
        )
    keys = SMARTTLS["rsa_op_s"]
    yield Plot(
        "scaling-rsa",
        "RSA signatures a second in software, by cores. It follows Table 2 of SmartTLS.",
        [
            Panel(
                "lines",
                _CORES,
                _SIGNING,
                _signing(key) | _SOFTWARE,
                _name(key),
                [_published("", printed)],
            )
            for key, printed in keys.items()
        ],
        words=WORDS,
        notes=_sentences(found, style, keys),
    )
    hardware = tuple(each for each in levels(run, "scaling", "accelerator") if each != "none")
    for name in levels(run, "scaling", "algorithm", accelerator=hardware):
        yield _accelerated(run, name, hardware, _sentences(found, style, [name]))


def _accelerated(run: Run, name: str, hardware: tuple[str, ...], notes: list[str]) -> Plot:
    panels = []
    where = {"algorithm": name, "accelerator": hardware}
    for operation in set(levels(run, "scaling", "operation", **where)) - {"verify"}:
        for size in levels(run, "scaling", "size", **where) or [None]:
            y = _THROUGHPUT if size else Y("rate", "Operations/s", log=True)
            fixed = where | {"operation": operation, "size": size}
            panels.append(Panel("lines", _CORES, y, fixed, f"{_title(name, size)}, {operation}"))
    if printed := SMARTTLS["pka_op_s"].get(name):
        notes = [*notes, f"SmartTLS reports {printed:,} a second for a {SMARTTLS['card']}’s PKA."]
    caption = f"Speed of accelerators on {_name(name)}, by cores and asynchronous jobs on each."
    panels.sort(key=lambda panel: panel.where["operation"])
    return Plot(f"scaling-async-{name}", caption, panels, words=WORDS, notes=notes)


def _signing(key: str) -> dict[str, Any]:
    return {"algorithm": key, "operation": "sign"}


def _name(algorithm: object) -> str:
    return text.level(WORDS, "algorithm", algorithm)


def _title(algorithm: object, size: Any) -> str:
    return _name(algorithm) + (f", {text.size(size)}" if size else "")


def _published(detail: str, values: Sequence[float]) -> Published:
    by_cores = dict(zip(SMARTTLS["cores"], values, strict=True))
    return Published(SMARTTLS["host"] + detail, SMARTTLS["citation"], by_cores)


def _workload(cell: Cell) -> str:
    decrypting = ", decrypt" * cell.has({"operation": "decrypt"})
    return _title(cell.levels["algorithm"], cell.levels.get("size")) + decrypting


def _means(cell: Cell) -> str:
    words = [text.counted(int(cell.levels["processes"] or 1), "core")]
    if cell.accelerator:
        words += [cell.accelerator, text.level(WORDS, "async_jobs", cell.levels["async_jobs"])]
    return ", ".join(words + ["masked"] * cell.has({"instructions": "masked"}))


def _cores(capacity: HostCores) -> tuple[str, str]:
    """The number, and its interval."""
    cores = capacity.cores
    if cores is None:
        return "no host result", ""
    number = "at least " * (not capacity.complete) + text.number(cores.value)
    return (
        number,
        f"{text.number(cores.low)} to {text.number(cores.high)}"
        if cores.has_interval
        else "single run",
    )


def _sentences(found: Sequence[HostCores], style: Style, algorithms: Sequence[str]) -> list[str]:
    said = []
    for each in found:
        if each.cores and each.best.levels["algorithm"] in algorithms:
            number, interval = _cores(each)
            card = style.label(each.best.device)
            said.append(
                f"At its best, {card} equals {number} host cores on {_workload(each.best)} ({interval})."
            )
    return said


def _table(found: Sequence[HostCores], style: Style) -> Table:
    rows = [
        [
            *(style.label(each.best.device), _workload(each.best), _means(each.best)),
            *(
                brief(cell.sample.mean, cell.unit) if cell else ""
                for cell in (each.best, each.core)
            ),
            *_cores(each),
        ]
        for each in found
    ]
    measured = {each.best.levels["algorithm"] for each in found}
    printed = [
        [
            *(f"{SMARTTLS['card']} (published)", _name(key), "PKA"),
            *(brief(each, "op/s") for each in (rate, SMARTTLS["rsa_op_s"][key][0])),
            *(text.number(rate / SMARTTLS["rsa_op_s"][key][0], 2), "not given"),
        ]
        for key, rate in SMARTTLS["pka_op_s"].items()
        if key in measured
    ]
    notes = [
        "A host core is one software process on an otherwise idle host. RSA is signing. The interval "
        "allows for having picked the card’s best point."
    ]
    if not all(each.complete for each in found):
        notes.append(
            "At least: a point of the card has no valid trial, or not all its cores were tried."
        )
    if printed:
        notes.append(
            f"Published rates, with a {SMARTTLS['host']}, and our ratios: {SMARTTLS['citation']}."
        )
    return Table(
        "scaling-capacity",
        "The host cores that each whole card equals, at its best over cores, accelerators and "
        "asynchronous jobs.",
        [
            "Card",
            "Workload",
            "Best with",
            "Whole card",
            "One host core",
            "Equals host cores",
            "95% interval",
        ],
        rows + printed,
        "lllrrrr",
        notes=notes if found else ["No card has a valid trial in this run."],
        trials=[each.trials for each in found] + [()] * len(printed),
        empty=not found,
    )
