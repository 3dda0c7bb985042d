"""Each experiment's detail: host and NIC at equal settings, point by point."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from analysis.tables import words
from analysis.verdicts import answers, statements
from analysis.verdicts.answers import KEEP, OFFLOAD, Point, Span
from analysis.verdicts.naming import cause
from paper.cases import Case
from paper.document import Block, Cell, Paragraph, Ref, Row, Section, Table, row
from paper.sections import answer, unjudged
from paper.sources import Sources


def why_none(sources: Sources) -> str:
    return answer.why_none(sources)


def section(sources: Sources, found: Sequence[Case]) -> Section:
    return answer.section(sources)


def _notes(found: Sequence[Case]) -> list[str]:
    points = [point for case in found for point in case.points]
    flags = answers.flags(points)
    notes = [
        (
            True,
            f"NIC/host is one point’s ratio [{words.CONFIDENCE} interval], or the range over "
            "several points. Lower favours the NIC for latency, and higher for throughput.",
        ),
        (
            any(point["placement"] == "host" for point in points),
            "On a host, offloading means using the mode named, and NIC/host compares that with the "
            "same host’s best software, or with plainer software if the mode needs no hardware.",
        ),
        (
            bool(answers.single_runs(points)),
            "A single run gives a direction, with no claim of significance.",
        ),
        (
            bool(flags),
            f"The warnings are: {words.listed(words.lower(cause(f)) for f in flags)}.",
        ),
    ]
    return [note for due, note in notes if due]


def detail(sources: Sources, experiment: str, found: Sequence[Case]) -> list[Block]:
    """What an experiment's section says of the advice."""
    own = [case for case in found if case.experiment == experiment]
    lacking = unjudged.paragraphs(sources, experiment)
    if not own:
        return [*lacking]
    name = f"advice-{experiment}"
    sentences = " ".join(itertools.chain.from_iterable(map(_sentences, own)))
    sentences += "".join(_freed(own))
    if single := sum(answers.single_runs(case.points) for case in own):
        every = single == sum(len(case.points) for case in own)
        sentences += (
            f" A single run is behind {'each' if every else f'{single:,}'} of these points."
        )
    table = Table(
        name,
        f"{sources.title(experiment)}: host and NIC at equal settings.",
        ["Workload", "Advice", "NIC/host"],
        "plr",
        [each for case in own for each in _rows(case)],
        _notes(own),
    )
    return [
        Paragraph([sentences, " ", Ref(name), " has the detail."], "At equal settings."),
        table,
        *lacking,
    ]


def _sentences(case: Case) -> Iterator[str]:
    ratios = answers.ratios(case.points)
    yield f"For {case.goal} on {case.subject}, {answers.tally(case.points)} (NIC/host {ratios})."
    flips = {
        point["label"]: point
        for turn in ((KEEP, OFFLOAD), (OFFLOAD, KEEP))
        for point in case.points
        if any((flip.was, flip.now) == turn for flip in point["flips"])
    }
    if flips and not case.aside:
        first = next(iter(flips.values()))
        alike = [label for label, point in flips.items() if point["flips"] == first["flips"]]
        yield f"For {statements.some(alike)} the advice turns {', then '.join(_turns(first))}."
        if others := len(flips) - len(alike):
            yield f"It also turns for {words.counted(others, 'other workload')}."
    # On a host, the advice is itself the accelerator's effect.
    on_nic = [point for point in case.points if point["placement"] != "host"]
    for accelerator in dict.fromkeys(
        point["accelerator"] for point in on_nic if point["accelerator"]
    ):
        effects = Counter(
            answers.effect(p["accelerator_effect"])
            for p in case.points
            if p["accelerator"] == accelerator and p["accelerator_effect"]
        )
        if effects:
            said = [f"{e} at {words.counted(count, 'point')}" for e, count in effects.most_common()]
            yield f"Against software on the same device, {accelerator} {words.listed(said)}."


def _freed(found: Sequence[Case]) -> Iterator[str]:
    for subject, own in itertools.groupby(found, lambda case: case.subject):
        if cores := words.cores(point["cores_freed"] for case in own for point in case.points):
            yield f" On {subject}, offloading frees {cores} host cores."


def _turns(point: Point) -> Iterator[str]:
    axis = point["axis"]
    for low, high, was, now in point["flips"]:
        ends = " and ".join(words.level(axis, end) for end in (low, high))
        yield f"from “{was}” to “{now}” between {words.setting(axis)} {ends}"


def _rows(case: Case) -> Iterator[Row]:
    """A workload whose answer changes along the axis has a row for each stretch of it."""
    for place, line in enumerate(case.lines):
        group = "" if place else f"{words.capital(case.goal)} on {case.subject}"
        name = "; ".join(line.workloads)
        if line.spans[1:]:
            yield row(Cell(name, line.accelerator), "", "", group=group)
            yield from (row(Cell("", _about(s.levels, s)), *_answer(s)) for s in line.spans)
        else:
            (span,) = line.spans
            yield row(Cell(name, _about(line.accelerator, span)), *_answer(span), group=group)


def _about(first: str, span: Span) -> str:
    return "; ".join(filter(None, [first, span.freed]))


def _answer(span: Span) -> tuple[Cell, str]:
    advice = Cell(span.advice, answers.caveats(span.points), span.advice)
    return advice, answers.ratios(span.points)


def every_point(experiment: str, found: Sequence[Case]) -> Iterator[Table]:
    """Each ratio with its interval. Only the report has room for them."""
    own = [case for case in found if case.experiment == experiment]
    body = [
        _point(point, "" if place else f"{words.capital(case.goal)} on {case.subject}")
        for case in own
        for place, point in enumerate(case.points)
    ]
    if body:
        caption = f"The advice at each point, with intervals ({len(body):,})"
        columns = ["Workload", "Advice", "NIC/host", "NIC", "Host"]
        yield Table(f"points-{experiment}", caption, columns, "plrrr", body, _notes(own))


def _point(point: dict[str, Any], group: str) -> Row:
    where = [words.point({point["axis"]: point["level"]})] if point["axis"] else []
    if point["accelerator_effect"]:
        ratio = words.estimate(*(point[f"accelerator_{end}"] for end in ("ratio", "low", "high")))
        where.append(f"{point['accelerator']}/software {ratio}: {point['accelerator_effect']}")
    if not math.isnan(point["cores_freed"]):
        freed = words.estimate(*(point[f"cores_freed{end}"] for end in ("", "_low", "_high")))
        where.append(f"frees {freed} host cores")
    means = [
        Cell(words.amount(point[f"{side}_mean"], point["unit"]), f"n = {point[f'{side}_n']}")
        for side in ("nic", "host")
    ]
    return row(
        Cell(point["label"], "; ".join(where)),
        Cell(point["advice"], answers.caveats([point]), point["advice"]),
        answers.ratios([point]),
        *means,
        group=group,
    )
