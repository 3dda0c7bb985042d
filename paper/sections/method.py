"""The method, from each experiment's description and its resolved sweep."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from analysis import naming, words
from analysis.pairing import grouped
from analysis.results import ACCELERATORS, SOFTWARE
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
        "The settings found in the logs." if imported else "The settings that were measured.",
        ["Setting", "Values"],
        "lp",
        [
            it
            for name in experiments
            for it in document.under(sources.title(name), _sweep(sources, name))
        ],
    )
    if imported:
        # An import was not measured in the way that an experiment's description gives.
        procedure = [Paragraph(SAY.imported(sources))]
    else:
        procedure = [Paragraph(SAY.procedure())]
        procedure += [
            Paragraph(_description(sources, name), f"{sources.title(name)}.")
            for name in experiments
        ]
    settings = Paragraph(_settings(sources, Ref(table.name)), "Settings.")
    return Section("method", "Method", [*procedure, *_analysis(sources), settings, table])


def _description(sources: Sources, experiment: str) -> Text:
    """Return what the experiment's trials do, without the parts that no valid trial had."""
    description, summary = describe(experiment), sources.summary(experiment)
    parts = [text for where, text in description.method_where.items() if len(summary.query(where))]
    return SAY.sentences(map(words.typeset, [description.method, *parts]))


def _analysis(sources: Sources) -> list[Paragraph]:
    """Return a paragraph on each step from trials to findings that this run has taken."""
    assessment = sources.assessment
    results = [result for own in assessment.results.values() for result in own]
    best = assessment.at_best_settings
    entries = [entry for answer in assessment.answers for entry in answer.entries]
    limits = {result.limit for result in results if result.goal} - {"", "unknown"}
    methods = {each.test.gain.method for each in best}
    return document.paragraphs(
        ("Capacity.", SAY.capacity(any(it.metric == "capacity_at_least" for it in results))),
        ("Statistics.", SAY.statistics(results, methods, sources)),
        ("Verdicts.", SAY.verdicts(best, MIN_FACTOR, sources)),
        ("Limits.", SAY.limits(limits)),
        ("Host cores.", SAY.host_cores(entries)),
    )


def _settings(sources: Sources, table: Ref) -> Text:
    launches = filter(None, map(sources.run.launch, sources.run.experiments))
    efforts = grouped(launches, lambda each: (each.config.get("effort"), each.config.get("seed")))
    topics = {key: [sources.topic(each.experiment) for each in own] for key, own in efforts.items()}
    wall_s = sum(each.wall_s for each in sources.assessment.timing if each.launches)
    return SAY.settings(table, topics, wall_s)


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
        levels = _levels(
            experiment, name, [it for it in values if name not in ACCELERATORS or it != "all"]
        )
        if levels not in ("", naming.level(experiment, name, SOFTWARE)) and not (
            adaptive and name == "repetitions"
        ):
            yield row(naming.factor(experiment, name), levels)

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


def _levels(experiment: str, name: str, values: list[Any]) -> str:
    """Return the distinct levels as a list, or as a range if they are many and evenly spaced."""
    # A setting such as `placements` has several levels in one point.
    values = [it for value in values for it in (value if isinstance(value, list) else [value])]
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
    return ", ".join(naming.level(experiment, name, value) for value in levels)
