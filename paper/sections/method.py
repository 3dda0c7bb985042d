"""The method, from each experiment's description and its resolved sweep."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from analysis import words
from analysis.pairing import grouped
from analysis.results import ACCELERATORS
from analysis.run import describe
from analysis.statistics.significance import MIN_FACTOR
from analysis.tables import csvfile
from analysis.text import Ref, Text
from paper import document, files
from paper.document import Paragraph, Section, Table, TableRow, row
from paper.sources import Sources

SAY = files.prose("method")


def section(sources: Sources) -> Section:
    experiments, imported = sources.run.experiments, sources.manifest.imported is not None
    table = Table(
        "method",
        "The settings found in the logs." if imported else "The sweep of each experiment.",
        ["Setting", "Values"],
        "lp",
        [
            it
            for name in experiments
            for it in document.under(sources.title(name), _sweep(sources, name))
        ],
        ["A point is a combination of these levels on one device; not all are used."],
    )
    if imported:
        # An import was not measured in the way that an experiment's description gives.
        procedure = [Paragraph(SAY.imported(sources, Ref(table.name)))]
    else:
        procedure = [Paragraph(_procedure(sources, Ref(table.name)))]
        procedure += [
            Paragraph(Text.of(words.typeset(describe(name).method)), f"{sources.title(name)}.")
            for name in experiments
        ]
    harmonic = any("harmonic" in set(sources.summary(name)["average"]) for name in experiments)
    statistics = SAY.statistics(harmonic, MIN_FACTOR, sources.run.margin)
    return Section("method", "Method", [*procedure, Paragraph(statistics, "Statistics."), table])


def _procedure(sources: Sources, table: Ref) -> Text:
    launches = filter(None, map(sources.run.launch, sources.run.experiments))
    efforts = grouped(launches, lambda each: (each.config.get("effort"), each.config.get("seed")))
    topics = {key: [sources.topic(each.experiment) for each in own] for key, own in efforts.items()}
    timing = sources.assessment.timing
    wall_s = sum(each.wall_s for each in timing if each.launches)
    return SAY.procedure(table, topics, wall_s, sum(each.measuring_s for each in timing))


def _sweep(sources: Sources, experiment: str) -> Iterator[TableRow]:
    description, launch = describe(experiment), sources.run.launch(experiment)
    config = launch.config if launch else {}
    tidy = sources.run.tidy(experiment)
    tidy = tidy[tidy["variant"] == ""]
    columns = [*description.factors, *description.labels]
    # The records add what the sweep leaves to the device, such as its accelerators.
    points = [*config.get("sweep", ()), *csvfile.records(tidy[columns].drop_duplicates())]
    adaptive = config.get("precision") is not None
    for name in dict.fromkeys([*columns, *(name for point in points for name in point)]):
        values = [point.get(name) for point in points]
        levels = _levels(name, [it for it in values if name not in ACCELERATORS or it != "all"])
        if levels not in ("", "none") and not (adaptive and name == "repetitions"):
            yield row(words.setting(name), levels)

    if adaptive:
        yield row("repetitions", SAY.adaptive(config["precision"], config.get("budget_s")))
    trials = sources.trials(experiment)
    lengths_s = trials[trials["trial"].isin(tidy["trial"]) & (trials["measuring_s"] > 0)][
        "measuring_s"
    ]
    if len(lengths_s) and not launch:
        ends = dict.fromkeys(map(words.duration, (lengths_s.min(), lengths_s.max())))
        yield row("length of a trial", " to ".join(ends))
    yield row("valid trials", SAY.valid_trials([float(n) for n in sources.points(experiment)["n"]]))


def _levels(name: str, values: list[Any]) -> str:
    """Return the distinct levels as a list, or as a range if they are many and evenly spaced."""
    known = [
        v for v in values if v not in (None, "") and not (isinstance(v, float) and math.isnan(v))
    ]
    levels = list({words.level(name, value): value for value in known}.values())
    if all(isinstance(value, int | float) for value in levels):
        levels.sort()
        steps = {round(high - low, 9) for low, high in itertools.pairwise(levels)}
        if len(levels) > 4 and len(steps) == 1:
            low, high, step = (words.level(name, v) for v in (levels[0], levels[-1], *steps))
            return f"{low} to {high}" if step == "1" else f"{low} to {high} in steps of {step}"
    return ", ".join(words.level(name, value) for value in levels)
