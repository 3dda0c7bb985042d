"""The method, from each experiment's description and its resolved sweep."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from analysis.run import describe
from analysis.tables import words
from analysis.verdicts.advice import MARGIN, SINGLE_RUN_MARGIN
from analysis.verdicts.cells import ACCELERATORS
from paper.document import Block, Paragraph, Ref, Row, Section, Table, row
from paper.sources import Sources, rows


def section(sources: Sources) -> Section:
    imported = sources.manifest.imported is not None
    blocks: list[Block] = [_import(sources) if imported else _procedure(sources)]
    if not imported:
        # An import was not measured in the way that a description gives.
        blocks += [
            Paragraph([words.typeset(describe(name).method)], f"{sources.title(name)}.")
            for name in sources.run.experiments
        ]
    table = Table(
        "method",
        "The settings found in the logs." if imported else "The sweep of each experiment.",
        ["Setting", "Values"],
        "lp",
        [each for name in sources.run.experiments for each in _sweep(sources, name)],
        ["A point is a combination of these levels on one device; not all are used."],
    )
    return Section("method", "Method", [*blocks, _statistics(sources), table])


def _import(sources: Sources) -> Paragraph:
    origin = sources.run.from_sheet or (
        f"The measurements were made by the authors of {sources.authors}, whose publication "
        "describes how."
    )
    return Paragraph(
        [
            f"{origin} nicbench read the logs, took each recorded run as one trial, and computed "
            "everything here afresh. ",
            Ref("method"),
            " gives the settings that the logs cover.",
        ]
    )


def _procedure(sources: Sources) -> Paragraph:
    wall_s = float(sources.timing["wall_s"].sum())
    measuring_s = float(sources.timing["measuring_s"].sum())
    took = (
        f" The run took {words.duration(wall_s)}, and its tools were asked to measure for "
        f"{words.duration(measuring_s)} in all."
    )
    return Paragraph(
        [
            "A trial is one repetition of one point on one device. Trials run in rounds, in a "
            "seeded random order that keeps the placements of a point together, so that drift "
            "hits host and NIC alike. Each keeps its commands, their output, and evidence that "
            "it measured what its label says; one that fails a check is invalid and enters no "
            "statistic. ",
            Ref("method"),
            f" gives the settings{_efforts(sources)}." + took * (wall_s > 0),
        ]
    )


def _efforts(sources: Sources) -> str:
    used: dict[str, list[str]] = {}
    for name in sources.run.experiments:
        if launch := sources.run.launch(name):
            effort = f"effort “{launch.config.get('effort')}” and seed {launch.config.get('seed')}"
            used.setdefault(words.clipped(effort), []).append(sources.topic(name))
    said = [effort + f" for {words.listed(own)}" * (len(used) > 1) for effort, own in used.items()]
    return f" ({'; '.join(said)})" if said else ""


def _statistics(sources: Sources) -> Paragraph:
    averages = {each for e in sources.run.experiments for each in sources.summary(e)["average"]}
    harmonic = " Rates of a fixed amount of work take the harmonic mean."
    return Paragraph(
        [
            f"A result is the mean of a point’s valid trials, with Student’s {words.CONFIDENCE} "
            f"interval if there are several.{harmonic * ('harmonic' in averages)} NIC/host is the "
            "geometric mean of the ratios within blocks, in which the placements ran side by side; "
            "its interval is Student’s on the logarithm, with the variance moderated across an "
            "experiment’s points (after Smyth, 2004). Results without blocks, such as imported "
            "logs, get the ratio of means with Welch’s interval. The advice is to offload, or to "
            "keep the work on the host, where the difference passes Holm’s test at 5% over a NIC’s "
            "whole table, allowing for repeated looks and for picking each side’s best setting, "
            f"and is a factor of at least {MARGIN:g}. A single run has no interval: it must differ "
            f"by a factor of {SINGLE_RUN_MARGIN:g} and by more than the noise that the run shows, "
            "and even then gives only a direction. Sides are called equivalent where two one-sided "
            f"tests put them within a factor of {sources.run.margin:g}. Otherwise the comparison "
            "is undecided."
        ],
        "Statistics.",
    )


def _sweep(sources: Sources, experiment: str) -> Iterator[Row]:
    description = describe(experiment)
    launch = sources.run.launch(experiment)
    config = launch.config if launch else {}
    tidy = sources.run.tidy(experiment)
    tidy = tidy[tidy["variant"] == ""]
    names = [*description.factors, *description.labels]
    # The records add what the sweep leaves to the device, such as its accelerators.
    points = [*config.get("sweep", ()), *rows(tidy[names].drop_duplicates())]
    adaptive = config.get("precision") is not None
    group = sources.title(experiment)
    for name in dict.fromkeys([*names, *(name for point in points for name in point)]):
        values = [point.get(name) for point in points]
        levels = _levels(name, [v for v in values if name not in ACCELERATORS or v != "all"])
        if levels not in ("", "none") and not (adaptive and name == "repetitions"):
            yield row(words.setting(name), levels, group=group)
            group = ""

    trials = sources.trials(experiment)
    trials = trials[trials["trial"].isin(tidy["trial"])]
    if adaptive:
        aim = f"to an interval of ±{100 * config['precision']:g}% of the mean"
        budget = config.get("budget_s")
        yield row("repetitions", f"adaptive, {aim}" + _within(budget))
    timed = sorted(each for each in set(trials["measuring_s"]) if each > 0)
    if timed and not launch:
        ends = dict.fromkeys(map(words.duration, (timed[0], timed[-1])))
        yield row("length of a trial", " to ".join(ends), group=group)
        group = ""
    counts = sources.points(experiment)["n"]
    where = f"each of {len(counts):,} points" if len(counts) > 1 else "one point"
    found = f"{words.span(map(float, counts), 'count')} at {where}" if len(counts) else "none"
    yield row("valid trials", found, group=group)


def _within(budget_s: float | None) -> str:
    return f", within a budget of {words.duration(budget_s)}" if budget_s else ""


def _levels(name: str, values: list[Any]) -> str:
    known = [
        v for v in values if v not in (None, "") and not (isinstance(v, float) and math.isnan(v))
    ]
    levels = list({words.level(name, value): value for value in known}.values())
    if all(isinstance(value, int | float) for value in levels):
        levels.sort()
        steps = {round(high - low, 9) for low, high in itertools.pairwise(levels)}
        if len(levels) > 4 and len(steps) == 1:
            low, high, step = (words.level(name, v) for v in (levels[0], levels[-1], *steps))
            return f"{low} to {high}" + f" in steps of {step}" * (step != "1")
    return ", ".join(words.level(name, value) for value in levels)
