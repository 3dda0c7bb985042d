"""The short form of advice.csv. It loads no pandas, so that a workflow can end with it."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.text import Text

from analysis.tables import csvrows, words
from analysis.verdicts import answers
from analysis.verdicts.answers import KEEP, OFFLOAD, UNCLEAR, Line, Point, Span

#: How many lines an experiment's goal gets.
LINES = 8
_NUMBERS = ("ratio", "low", "high", "level", "cores_freed")
_COLOURS = {OFFLOAD: "green", KEEP: "yellow"}
_ADVICE_WIDTH = len(f"{UNCLEAR}*†")


def show(path: Path | str, console: Console | None = None) -> None:
    """`unjudged.csv` is read from the same folder."""
    console = console or Console()
    for line in _lines(Path(path)):
        # A terminal that lacks a sign must not fail a run at its very end.
        line.plain = line.plain.encode(console.encoding, "replace").decode(console.encoding)
        console.print(line, soft_wrap=True)


def _lines(path: Path) -> Iterator[Text]:
    points = csvrows.read(path, _NUMBERS)
    if not points:
        yield Text("No advice: no workload has valid trials on both the host and a NIC.")
    for site, own in sorted(_grouped(points, _site).items()):
        yield _text(f"Advice for {site}, with NIC/host [95% interval] or its range", "bold")
        yield from _device(own)
    if unjudged := csvrows.read(path.with_name("unjudged.csv")):
        counts = Counter(row["experiment"] for row in unjudged)
        where = ", ".join(f"{count:,} in {experiment}" for experiment, count in counts.items())
        yield Text(f"Not judged, as one side has no valid trial: {where} (unjudged.csv).")
    if points:
        yield from map(Text, _footnotes(points))
        yield Text(f"Every point is in {path}")


def _footnotes(points: Sequence[Point]) -> Iterator[str]:
    if any(point["placement"] == "host" for point in points):
        yield "For the server, NIC/host is an accelerator or mode over the best software there."
    meanings = {"*": "Single run: a direction, not significance.", "†": "Flagged in checks.csv."}
    if marked := marks(points):
        yield " ".join(f"{mark} {meanings[mark]}" for mark in marked)
    if points[0]["emulated"] == "True":
        yield "Emulated testbed: this tells nothing about real cards. It shows function, not speed."


def _site(point: Point) -> str:
    former = " (no longer in the inventory)" * (point.get("retired") == "True")
    return f"{point['device']}{' (split)' * (point['placement'] == 'split')}{former}"


def _aim(point: Point) -> str:
    return f"{point['experiment']}, {point['goal']} {point['aside']}".rstrip()


def _grouped(points: Sequence[Point], key: Callable[[Point], str]) -> dict[str, list[Point]]:
    groups = defaultdict(list)
    for point in points:
        groups[key(point)].append(point)
    return groups


def _device(points: Sequence[Point]) -> Iterator[Text]:
    """The study's own points in full. Where it has any, a sweep beside them gets one line."""
    order = list(_grouped(points, lambda point: point["experiment"]))
    points = sorted(points, key=lambda point: (order.index(point["experiment"]), point["goal"]))
    studied = {point["experiment"] for point in points if not point["aside"]}
    asides = []
    for aim, own in _grouped(points, _aim).items():
        if own[0]["aside"] and own[0]["experiment"] in studied:
            counts = Counter(point["advice"] for point in own)
            said = f"offload at {counts[OFFLOAD]} and keep on host at {counts[KEEP]} of {len(own)}"
            asides.append(_text(f"{aim}: {said}{marks(own)}"))
        else:
            yield from _goal(aim, answers.condense(own))
    yield from asides


def _goal(aim: str, lines: Sequence[Line]) -> Iterator[Text]:
    alone = len(lines) == 1
    yield _text(f"{aim}: {_some(lines[0].workloads)}" if alone else aim, "bold")
    merged = [_by_answer(line) for line in lines]
    shown = max(1, sum(height <= LINES for height in itertools.accumulate(map(len, merged))))
    rows = [(line, span) for line, own in zip(lines[:shown], merged, strict=False) for span in own]
    width = max(len(answers.ratios(span.points)) for _, span in rows)
    for line, span in rows:
        about = ["" if alone else _some(line.workloads), span.levels, line.accelerator, span.freed]
        advice = (span.advice + marks(span.points)).ljust(_ADVICE_WIDTH)
        ratio = words.plain(answers.ratios(span.points)).ljust(width)
        rest = f"  {ratio}  {words.plain(', '.join(filter(None, about)))}".rstrip()
        yield Text.assemble("  ", (advice, _COLOURS.get(span.advice, "")), rest)
    if hidden := [line for line in lines[shown:] for _ in line.workloads]:
        wins = sum(any(span.advice == OFFLOAD for span in line.spans) for line in hidden)
        yield Text(f"  and {len(hidden)} more, {wins} with a case for offload", style="dim")


def _by_answer(line: Line) -> list[Span]:
    """A span for each answer, however often it returns along the axis."""
    spans = defaultdict(list)
    for span in line.spans:
        spans[span.advice].append(span)
    return [
        Span(advice, "; ".join(s.stretch for s in own), [p for s in own for p in s.points])
        for advice, own in spans.items()
    ]


def _some(names: Sequence[str]) -> str:
    return " and ".join(names if len(names) <= 2 else [names[0], f"{len(names) - 1} more"])


def _text(text: str, style: str = "") -> Text:
    return Text(words.plain(text), style=style)


def marks(points: Sequence[Point]) -> str:
    """`*` for a single run, and `†` for a result that a check flagged. Claims have them too."""
    return "*" * bool(answers.single_runs(points)) + "†" * any(point["flags"] for point in points)
