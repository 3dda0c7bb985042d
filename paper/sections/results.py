"""A section for each experiment, and the background, from the figure index."""

from collections.abc import Sequence
from typing import Any

from analysis.tables import words
from analysis.verdicts import naming
from analysis.verdicts.statements import figure
from figures.kit.build import OVERVIEW
from figures.kit.style import Style
from paper.cases import Case
from paper.document import Block, Figure, Paragraph, Ref, Section, Table, row
from paper.sections import advice
from paper.sources import Sources, rows

#: A sentence gives the values of a plot with at most this many series.
_SERIES = 4


def background(sources: Sources) -> Section:
    items = sources.items(OVERVIEW)
    text = (
        "A SmartNIC has processors of its own, and often accelerators for cryptography, so a "
        "service can run on the card and leave the host alone. Cards differ in where those "
        "processors sit and in what they accelerate ("
    )
    end = "). This section is background: none of it was measured in this run."
    refs = _joined([Ref(item["name"]) for item in items])
    blocks = [_block(sources, item, "", further=False) for item in items]
    return Section("background", "Background", [Paragraph([text, *refs, end]), *blocks])


def section(sources: Sources, experiment: str, cases: Sequence[Case]) -> Section:
    items = sources.items(experiment)
    # The appendix is for what the original publication has no figure of.
    original = any(item["paper_item"] for item in items)
    shown = [
        _block(sources, item, experiment, further=original and not item["paper_item"])
        for item in items
    ]
    further = [Ref(each.name) for each in shown if isinstance(each, Figure) and each.further]
    parts: list[str | Ref] = []
    for item in items:
        if Ref(item["name"]) not in further:
            parts += _reading(sources, experiment, item)
    if len(further) > 2:
        parts += [" Further results run from ", further[0], " to ", further[-1], "."]
    elif further:
        parts += [" Further results are in ", *_joined(further), "."]
    opening = Paragraph(
        [*_trials(sources, experiment), _unmeasured(sources, experiment)], tour=parts
    )
    blocks = [opening, *shown, *advice.detail(sources, experiment, cases)]
    return Section(f"results-{experiment}", sources.title(experiment), blocks)


def _joined(refs: Sequence[Ref]) -> list[str | Ref]:
    parts: list[str | Ref] = []
    for ref in refs:
        parts += [" and " if ref is refs[-1] else ", ", ref]
    return parts[1:]


def _trials(sources: Sources, experiment: str) -> list[str]:
    total, valid = (sources.count(*only, experiments=[experiment]) for only in ((), ("ok",)))
    parts = ["This experiment has ", figure(f"{total:,}", experiment, "trials")]
    trials = "trial" + "s" * (total != 1)
    if not valid:
        return [*parts, f" {trials} and no valid one, so it gives no result."]
    share = [f" {trials}, ", figure(f"{valid:,}", experiment, "valid"), " of them valid."]
    side = sources.side_runs(experiment)
    aside = f" Side runs, which no figure shows, account for {side:,}." * bool(side)
    return [*parts, *([f" valid {trials}."] if valid == total else share), aside]


def _unmeasured(sources: Sources, experiment: str) -> str:
    levels = words.listed(naming.unmeasured(sources.run, experiment))
    return f" No device has a valid trial with {levels}, so no result covers that." * bool(levels)


def _reading(sources: Sources, experiment: str, item: dict[str, Any]) -> list[str | Ref]:
    ref = Ref(item["name"])
    subject = words.typeset(item["caption"]).split(". ")[0].rstrip(".")
    if item["empty"]:
        return [" ", ref, " has no valid measurement to show."]
    if item["kind"] == "drawing":
        return [" ", ref, f" shows the {words.lower(subject).removeprefix('the ')}."]
    ranges = _ranges(sources, experiment, item["name"]) if item["kind"] == "plot" else []
    return [" ", ref, f" shows {words.lower(subject)}.", *ranges]


def _ranges(sources: Sources, experiment: str, name: str) -> list[str]:
    """The range of each series, for a plot of one metric."""
    points = sources.shown(name, experiment)
    points = points[points["status"] == "ok"]
    series = dict.fromkeys(points["legend"])
    if points["metric"].nunique() != 1 or points["panel"].nunique() != 1 or len(series) > _SERIES:
        return []
    unit = points["unit"].iloc[0]
    parts = []
    for place, each in enumerate(series, 1):
        before = " The values are " if place == 1 else " and " if place == len(series) else ", "
        span = words.span(points[points["legend"] == each]["mean"], unit)
        parts += [before, figure(span, "range", name, each), f" for {each}"]
    warned = " Some carry a warning in the figure." * bool((points["caveat"] != "").any())
    return [*parts, f".{warned}"]


def _block(sources: Sources, item: dict[str, Any], experiment: str, *, further: bool) -> Block:
    caption = words.typeset(item["caption"])
    studies = set(sources.claims[sources.claims["experiment"] == experiment]["study"])
    if item["paper_item"] and len(studies) == 1 and item["kind"] != "drawing":
        caption += f" Compare {item['paper_item']} of {sources.cite(*studies)}."
    if item["kind"] != "table":
        plotted = experiment if item["kind"] == "plot" else ""
        size = item["width_in"], item["height_in"]
        return Figure(item["name"], caption, *size, plotted, item["notes"], further)
    body = [
        row(*(cells[name] for name in item["columns"]), trials=cells.get("trials", "").split())
        for cells in rows(sources.shown(item["name"]))
    ]
    # The paper's typeface is narrower than the one that the table was drawn in.
    wide = item["width_in"] > 1.1 * min(sources.style.width_in, Style.width_in)
    notes = [words.typeset(note) for note in item["notes"]]
    return Table(item["name"], caption, item["columns"], item["align"], body, notes, wide)
