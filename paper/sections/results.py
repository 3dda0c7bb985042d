"""A section for each experiment, and the background, from the index of the figures."""

from typing import Any

from analysis import naming, words
from analysis.tables import csvfile
from analysis.text import Ref, Text
from figures.kit.build import OVERVIEW
from figures.kit.style import Style
from paper import files
from paper.document import Figure, Paragraph, Section, Table, row
from paper.sections import comparisons
from paper.sources import Sources

SAY = files.prose("results")
#: A sentence gives the values of a plot that has at most this many series.
_MOST_SERIES = 4

#: An entry of `figures/<experiment>.json`.
Item = dict[str, Any]


def background(sources: Sources) -> Section:
    floats = [_float(sources, item) for item in sources.figure_index(OVERVIEW)]
    text = SAY.background([Ref(each.name) for each in floats])
    return Section("background", "Background", [Paragraph(text), *floats])


def section(sources: Sources, experiment: str) -> Section:
    items = sources.figure_index(experiment)
    # The appendix is for what the original publication has no figure of.
    has_original = any(item["paper_item"] for item in items)
    floats, described, further = [], [], []
    for item in items:
        in_appendix = has_original and not item["paper_item"] and item["kind"] != "table"
        floats.append(_float(sources, item, experiment, in_appendix=in_appendix))
        if in_appendix:
            further.append(Ref(item["name"]))
        else:
            described.append(_description(sources, experiment, item))
    opening = Paragraph(
        SAY.trials(sources, experiment, naming.unmeasured(sources.run, experiment)),
        tour=SAY.tour(described, further),
    )
    blocks = [opening, *floats, *comparisons.blocks(sources, experiment)]
    return Section(f"results-{experiment}", sources.title(experiment), blocks)


def _description(sources: Sources, experiment: str, item: Item) -> Text:
    subject = words.lower(words.typeset(item["caption"]).split(". ")[0].rstrip("."))
    ranges = Text()
    if item["kind"] == "plot" and not item["empty"]:
        ranges = _ranges(sources, experiment, item["name"])
    return SAY.figure(Ref(item["name"]), item, subject, ranges)


def _ranges(sources: Sources, experiment: str, name: str) -> Text:
    """Return the range of each series, for a plot of one metric in one panel."""
    points = sources.figure_data(name, experiment)
    points = points[points["status"] == "ok"]
    if (points[["metric", "panel"]].nunique() != 1).any() or points[
        "legend"
    ].nunique() > _MOST_SERIES:
        return Text()
    means = points.groupby("legend", sort=False)["mean"].agg(list).to_dict()
    return SAY.ranges(name, means, points["unit"].iloc[0], (points["caveat"] != "").any())


def _float(
    sources: Sources, item: Item, experiment: str = "", *, in_appendix: bool = False
) -> Figure | Table:
    studies = sources.studies_of(experiment)
    comparable = item["paper_item"] and len(studies) == 1 and item["kind"] != "drawing"
    caption = SAY.caption(item, sources.cite(*studies) if comparable else None)
    if item["kind"] != "table":
        plotted = experiment if item["kind"] == "plot" else ""
        size = item["width_in"], item["height_in"]
        return Figure(item["name"], caption, *size, plotted, item["notes"], in_appendix)
    body = [
        row(*(cells[name] for name in item["columns"]), trials=cells.get("trials", "").split())
        for cells in csvfile.records(sources.figure_data(item["name"]))
    ]
    manifest = sources.manifest
    return Table(
        item["name"],
        caption,
        item["columns"],
        item["align"],
        body,
        [words.typeset(note) for note in item["notes"]],
        # The paper's typeface is narrower than the one that the table was drawn in.
        wide=item["width_in"] > 1.1 * min(sources.style.width_in, Style().width_in),
        states_origin=not experiment or manifest.emulated or manifest.imported is not None,
    )
