"""Runs side by side in the terminal: the largest changes, then what differs, then the warnings."""

import io
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from analysis import words
from analysis.compare import SideBySide
from analysis.compare.regressions import Change
from store.placements import qualifier

#: How many rows a table gets, besides its regressions.
ROWS = 6
_LONGEST_VALUE = 70
_LOG_WIDTH = 140
_COLOURS = {"better": "green", "worse": "yellow"}


def show(compared: SideBySide, *, everything: bool = False) -> None:
    console = Console(highlight=False, width=None if sys.stdout.isatty() else _LOG_WIDTH)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal has µ.
    groups = defaultdict(list)
    for change in compared.changes:
        groups[change.run, change.experiment, change.device, change.baseline_device].append(change)
    for changes in groups.values():
        _changes(console, changes, _headings(compared), everything)
    _differences(console, compared)
    for run, caveats in compared.caveats.items():
        for caveat in caveats:
            names = [run if len(compared.runs) > 2 else "", caveat.place.experiment]
            place = ", ".join(filter(None, names))
            heading = f"Warning ({place})" if place else "Warning"
            console.print(_text(f"{heading}: {caveat.text}"), soft_wrap=True)
    tested = sum(change.testable for change in compared.changes)
    console.print(
        f"\nRegressions: {len(compared.regressions)}. Of {len(compared.changes)} results, {tested} "
        "could be tested. A regression is a result that has no valid trial any more, or that is "
        f"significantly worse by {compared.threshold * 100:g}% or more.",
        soft_wrap=True,
    )


def _text(text: str, style: str = "") -> Text:
    """A host's text may hold a terminal's control codes."""
    return Text(words.plain(text), style=style)


def _table(*columns: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(column, overflow="fold")
    return table


def _headings(compared: SideBySide) -> tuple[str, str]:
    """Return the headings of the columns that hold the two sides."""
    return "Baseline", "This level" if compared.runs[0].choice else "This run"


def _changes(
    console: Console, changes: Sequence[Change], headings: tuple[str, str], everything: bool
) -> None:
    first = changes[0]
    counts = Counter("withheld" if change.withheld else change.verdict for change in changes)
    other = "" if first.baseline_device == first.device else f"{first.baseline_device} in "
    title = f"{first.experiment} on {first.device}: “{first.run}” against {other}“{first.baseline}”"
    tally = ", ".join(f"{verdict}: {count}" for verdict, count in sorted(counts.items()))
    console.print(_text(title, "bold"), _text(f"({tally})"), soft_wrap=True)
    largest = sorted(changes, key=_size, reverse=True)[:ROWS]
    if len(changes) > ROWS:
        largest = [each for each in largest if each.verdict != "no clear difference"]
    shown = [each for each in changes if everything or each.regression or each in largest]
    table = _table("Result", *headings, "Ratio [95%]", "Verdict")
    for column in table.columns[1:4]:
        column.no_wrap = True
    for change in shown:
        verdict = _text(change.verdict, _COLOURS.get(change.verdict, ""))
        if change.withheld:
            verdict = _text(f"withheld: {change.withheld}")
        if change.regression:
            verdict = _text(words.clipped(f"REGRESSION {change.note}", _LONGEST_VALUE), "bold red")
        table.add_row(
            _text(_name(change, changes)),
            _text(words.amount(change.baseline_mean, change.unit)),
            _text(words.amount(change.mean, change.unit)),
            _text(words.estimate(change.ratio, change.low, change.high)),
            verdict,
        )
    if shown:
        console.print(table)
    if rest := [each.ratio for each in changes if each not in shown]:
        span = words.span(rest)
        console.print(f"{len(rest)} not shown, with ratios of {span}; see --all", style="dim")
    console.print()


def _size(change: Change) -> tuple[bool, float]:
    clear = change.verdict in _COLOURS
    return clear, abs(math.log(change.ratio)) if change.ratio > 0 else math.inf


def _name(change: Change, among: Sequence[Change]) -> str:
    """Name a change without the plain levels that every row has. A bare number keeps its factor's name."""
    parts = [change.placement] if qualifier(change.placement) else []
    for name, level in change.levels.items():
        usual = level == 1 and all(other.levels.get(name) == 1 for other in among)
        if level != "none" and not usual:
            parts.append(str(level) if str(level)[:1].isalpha() else f"{name}={level}")
    ambiguous = not parts or sum(other.point == change.point for other in among) > 1
    if ambiguous or change.unit == "ratio":
        parts.append(change.metric)
    return " ".join(parts)


def _differences(console: Console, compared: SideBySide) -> None:
    for run in (each for each in compared.runs if each.run is not compared.runs[0].run):
        own = [each for each in compared.differences if each.run == run.name]
        known = [each for each in own if each.value and each.baseline_value]
        verb = "differ" if known else "agree in every fact that both record"
        title = f"The testbeds of “{run.name}” and “{compared.runs[0].name}” {verb}"
        console.print(_text(title, "bold"), soft_wrap=True)
        table = _table("Device", "Fact", *_headings(compared))
        for each in known:
            device = " / ".join(dict.fromkeys([each.device, each.baseline_device]))
            cells = (device, each.fact, each.baseline_value, each.value)
            table.add_row(*(_text(words.clipped(cell, _LONGEST_VALUE)) for cell in cells))
        if known:
            console.print(table)
        if rest := len(own) - len(known):
            alone = words.counted(rest, "fact")
            console.print(f"Not compared: {alone} that only one run records.", style="dim")
        console.print()
