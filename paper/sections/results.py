"""The report's section on each experiment, and the background, from the index of the figures."""

from typing import Any

from analysis import naming, words
from analysis.run import describe
from analysis.tables import csvfile
from analysis.text import Ref
from figures.kit.build import OVERVIEW
from figures.kit.style import Style
from paper import files
from paper.document import Figure, Paragraph, Section, Table, row
from paper.sections import comparisons
from paper.sources import Sources

SAY = files.prose("results")

#: An entry of `figures/<experiment>.json`.
Item = dict[str, Any]


def background(sources: Sources) -> Section:
    """Return the main study's survey of cards. It has no blocks unless the run repeats that study."""
    # Every run is held against all claims of the main study, whether or not it measured them.
    claimed = {each.part.experiment for each in sources.assessment.claims}
    if any(describe(it).group == "main" for it in claimed - set(sources.run.experiments)):
        return Section("background", "Background", [])
    floats = [as_float(sources, item) for item in sources.figure_index(OVERVIEW)]
    text = SAY.background([Ref(each.name) for each in floats])
    return Section("background", "Background", [Paragraph(text), *floats])


def section(sources: Sources, experiment: str) -> Section:
    opening = Paragraph(SAY.trials(sources, experiment, naming.unmeasured(sources.run, experiment)))
    floats = [as_float(sources, item, experiment) for item in sources.figure_index(experiment)]
    blocks = [opening, *floats, *comparisons.blocks(sources, experiment)]
    return Section(f"results-{experiment}", sources.title(experiment), blocks)


def as_float(sources: Sources, item: Item, experiment: str = "") -> Figure | Table:
    studies = sources.studies_of(experiment)
    comparable = item["paper_item"] and len(studies) == 1 and item["kind"] != "drawing"
    caption = SAY.caption(item, sources.cite(*studies) if comparable else None)
    if item["kind"] != "table":
        plotted = experiment if item["kind"] == "plot" else ""
        size = item["width_in"], item["height_in"]
        return Figure(item["name"], caption, *size, plotted, item["notes"])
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
