"""The short form of advice.csv. It loads no pandas, so that a workflow can end with it."""

import csv
import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

#: How many workloads a line names, and how many spans an experiment's goal gets in the terminal.
NAMED = 2
SPANS = 8
_COLOURS = {"offload": "green", "keep on host": "yellow"}

Row = Mapping[str, str]


@dataclass(frozen=True)
class Span:
    """Neighbouring levels of the axis that share an answer."""

    advice: str
    #: Such as `size 16 to 256`; empty if the answer holds at every level that was measured.
    levels: str
    #: One point's ratio with its interval, or the range of several points' ratios.
    ratio: str
    single_run: bool
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Line:
    """The workloads of one device, experiment and goal that get the same advice."""

    device: str
    experiment: str
    goal: str
    workloads: tuple[str, ...]
    spans: tuple[Span, ...]
    #: Such as `pka helps`.
    accelerator: str
    cores_freed: str


def read(path: Path | str) -> list[Row]:
    with Path(path).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [{name: cell.removeprefix("'") for name, cell in row.items()} for row in rows]


def condense(rows: Iterable[Row]) -> list[Line]:
    series: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        device = row["device"] + (" (split)" if row["placement"] == "split" else "")
        series[device, row["experiment"], row["goal"], row["workload"], row["metric"]].append(row)

    groups = defaultdict(list)
    for (device, experiment, goal, *_), points in series.items():
        points.sort(key=lambda row: float(row["level"] or 0))
        runs = [list(run) for _, run in itertools.groupby(points, lambda row: row["advice"])]
        pattern = tuple((run[0]["advice"], _levels(run) if runs[1:] else "") for run in runs)
        groups[device, experiment, goal, pattern, _accelerator(points)].append(runs)

    lines = []
    for (device, experiment, goal, pattern, accelerator), members in groups.items():
        spans = [[row for run in runs for row in run] for runs in zip(*members, strict=True)]
        lines.append(
            Line(
                device,
                experiment,
                goal,
                tuple(runs[0][0]["label"] for runs in members),
                tuple(_span(*key, span) for key, span in zip(pattern, spans, strict=True)),
                accelerator,
                _range([row["cores_freed"] for span in spans for row in span], ".2f"),
            )
        )
    order = list(dict.fromkeys(line.experiment for line in lines))
    return sorted(lines, key=lambda line: (line.device, order.index(line.experiment), line.goal))


def show(path: Path | str, console: Console | None = None) -> None:
    console = console or Console()
    rows = read(path)
    if not rows:
        console.print("No advice: no workload has valid trials on both the host and a NIC.")
        return
    lines = condense(rows)
    for device, own in itertools.groupby(lines, lambda line: line.device):
        console.print(_table(device, list(own)))
    spans = [span for line in lines for span in line.spans]
    footnotes = [
        (True, "NIC/host: one point's ratio [95% interval], or the range over several points."),
        (
            any(row["placement"] == "host" for row in rows),
            "For the server, it is an accelerator or mode over the best software there.",
        ),
        (any(span.single_run for span in spans), "* Single run: a direction, not significance."),
        (any(span.flags for span in spans), "(!) Rests on results flagged in checks.csv."),
        (rows[0]["emulated"] == "True", "Emulated testbed: this tells nothing about real cards."),
        (True, f"Every point is in {path}"),
    ]
    console.print(Text("\n".join(words for due, words in footnotes if due)), soft_wrap=True)


def _table(device: str, lines: Sequence[Line]) -> Table:
    title = Text(f"Advice for {device}", style="bold")
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Workload", overflow="fold")
    table.add_column("Advice", overflow="fold")
    table.add_column("NIC/host", no_wrap=True)
    for (experiment, goal), group in itertools.groupby(lines, lambda x: (x.experiment, x.goal)):
        own = list(group)
        table.add_row(Text(f"{experiment}, {goal}", style="bold"))
        heights = itertools.accumulate(len(line.spans) for line in own)
        shown = max(1, sum(height <= SPANS for height in heights))
        for line in own[:shown]:
            for index, span in enumerate(line.spans):
                name = "" if index else _some(line.workloads)
                table.add_row(Text(name), _advice(line, span), Text(span.ratio))
        if hidden := [line for line in own[shown:] for _ in line.workloads]:
            wins = sum(any(span.advice == "offload" for span in line.spans) for line in hidden)
            table.add_row(f"and {len(hidden)} more", f"{wins} with a case for offload", style="dim")
    return table


def _advice(line: Line, span: Span) -> Text:
    marks = "*" * span.single_run + " (!)" * bool(span.flags)
    words = [span.levels]
    if span is line.spans[-1]:
        words += [line.accelerator, line.cores_freed and f"frees {line.cores_freed} host cores"]
    rest = "".join(f", {each}" for each in words if each)
    return Text.assemble((span.advice, _COLOURS.get(span.advice, "")), marks, rest)


def _some(names: Sequence[str]) -> str:
    if len(names) <= NAMED + 1:
        return ", ".join(names)
    return f"{', '.join(names[:NAMED])} and {len(names) - NAMED} more"


def _levels(run: Sequence[Row]) -> str:
    return f"{run[0]['axis']} {_range([row['level'] for row in run], '.12g')}"


def _accelerator(points: Sequence[Row]) -> str:
    effects = {row["accelerator_effect"] for row in points} - {""}
    # On the host, the effect is the advice itself.
    if not effects or (
        points[0]["placement"] == "host" and points[0]["accelerator"] in points[0]["label"]
    ):
        return ""
    effect = effects.pop() if len(effects) == 1 else "has mixed effects"
    return f"{points[0]['accelerator']} {effect.replace('no clear', 'makes no clear')}"


def _span(advice: str, levels: str, rows: Sequence[Row]) -> Span:
    ratio = _range([row["ratio"] for row in rows], ".3g")
    if len(rows) == 1 and rows[0]["low"]:
        ratio += f" [{float(rows[0]['low']):.3g}, {float(rows[0]['high']):.3g}]"
    single = any(row["basis"] == "single run" for row in rows)
    flags = sorted({flag for row in rows for flag in row["flags"].split()})
    return Span(advice, levels, ratio, single, tuple(flags))


def _range(cells: Sequence[str], style: str) -> str:
    numbers = sorted(float(cell) for cell in cells if cell)
    return " to ".join(dict.fromkeys(format(each, style) for each in numbers[:1] + numbers[-1:]))
