"""The advice: a table that answers the question, and each experiment's detail."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from analysis import advice_terminal, verdicts
from analysis.advice import KEEP, OFFLOAD, UNCLEAR
from analysis.advice_terminal import Line, Span
from paper import words
from paper.document import Block, Cell, Paragraph, Ref, Row, Section, Table, row
from paper.sources import Rows, Sources, rows

DEPENDS = "depends"
_SINGLE, _FLAGGED = "*", "†"
_NUMBER = re.compile(r"-?\d+\.?\d*(?:e[+-]\d+)?")
_COUNTED = {OFFLOAD: "offloading wins", KEEP: "the host wins", UNCLEAR: "neither clearly wins"}


@dataclass(frozen=True)
class Case:
    """One goal of one experiment on one device."""

    subject: str
    experiment: str
    goal: str
    points: Rows
    lines: Sequence[Line]

    @property
    def counts(self) -> Counter[str]:
        return Counter(point["advice"] for point in self.points)

    @property
    def answer(self) -> str:
        return next(iter(self.counts)) if len(self.counts) == 1 else DEPENDS

    @property
    def single(self) -> int:
        return sum(point["basis"] == "single run" for point in self.points)

    @property
    def flags(self) -> list[str]:
        return sorted({flag for point in self.points for flag in point["flags"].split()})


def cases(sources: Sources) -> list[Case]:
    as_text = advice_terminal.read(verdicts.path(sources.run, "advice"))
    order = {name: place for place, name in enumerate(sources.devices("nic", "server"))}

    def key(pair: tuple[dict[str, str], object]) -> tuple[bool, int, str, int, str]:
        point = pair[0]
        place = sources.run.experiments.index(point["experiment"])
        device = order.get(point["device"], len(order))
        return point["placement"] == "host", device, point["placement"], place, point["goal"]

    found = []
    pairs = sorted(zip(rows(sources.advice), as_text, strict=True), key=key)
    for _, group in itertools.groupby(pairs, key):
        points, texts = zip(*group, strict=True)
        first = points[0]
        subject = sources.label(first["device"], first["placement"])
        if first["placement"] == "host":
            subject = f"the accelerator of {subject}"
        lines = advice_terminal.condense(texts)
        found.append(Case(subject, first["experiment"], first["goal"], list(points), lines))
    return found


def tally(counts: Counter[str]) -> str:
    """Such as `offloading wins at 3 of 91 points and the host wins at 88`."""
    total = counts.total()
    said = [(_COUNTED[advice], counts[advice]) for advice in _COUNTED if counts[advice]]
    if len(said) == 1:
        where = {1: "the one point", 2: "both points"}.get(total, f"all {total:,} points")
        return f"{said[0][0]} at {where}"
    return words.listed(
        f"{verb} at {count:,}" + f" of {total:,} points" * (place == 0)
        for place, (verb, count) in enumerate(said)
    )


def why_none(sources: Sources) -> str:
    if not sources.run.devices("nic"):
        return "The testbed has no NIC, so there is nothing to compare and no advice."
    return "No workload has valid trials on both the host and a NIC, so there is no advice."


def section(sources: Sources, found: Sequence[Case]) -> Section:
    if not found:
        return Section("advice", "Offload or not", [Paragraph([why_none(sources)])])
    body = [
        row(
            Cell(sources.title(case.experiment), case.goal),
            Cell(case.answer + _marks(bool(case.single), bool(case.flags)), tone=case.answer),
            words.capital(_where(case)),
            _ratios(case.points),
            group="" if place else f"On {subject}",
        )
        for subject, own in itertools.groupby(found, lambda case: case.subject)
        for place, case in enumerate(own)
    ]
    columns = ["Workload and goal", "Advice", "Where", "NIC/host"]
    caption = "Whether to offload, by workload and goal."
    table = Table("advice", caption, columns, "llpr", body, _notes(found), wide=True)
    text = (
        " gives the advice for each workload and goal. It depends where the points do not all "
        "get the same answer; each experiment’s own table then shows where the answer changes."
    )
    compared = {point["device"] for case in found for point in case.points}
    if lacking := [sources.label(nic) for nic in sources.devices("nic") if nic not in compared]:
        text += f" No point has valid trials on both the host and {' or '.join(lacking)}."
    return Section("advice", "Offload or not", [Paragraph([Ref("advice"), text]), table])


def _where(case: Case) -> str:
    """The tally, and the points at which the rarer of the two clear answers holds."""
    counts = case.counts
    text = f"{tally(counts)}."
    clear = [advice for advice in (OFFLOAD, KEEP) if counts[advice]]
    if len(counts) == 1 or not clear:
        return text
    rarer = min(clear, key=counts.__getitem__)
    places = [
        words.listed(line.workloads, 3) + (f" at {levels}" if levels else "")
        for line in case.lines
        if (spans := [span for span in line.spans if span.advice == rarer])
        for levels in [words.listed(_levels(span) for span in spans if span.levels)]
    ]
    if len(places) > 3:
        places = [*places[:2], "and others"]
    return f"{text} {words.capital(rarer)}: {'; '.join(places)}."


def _ratios(points: Rows) -> str:
    if len(points) == 1:
        return words.estimate(*(points[0][name] for name in ("ratio", "low", "high")))
    return words.span(point["ratio"] for point in points)


def _marks(single: bool, flagged: bool) -> str:
    return _SINGLE * single + _FLAGGED * flagged


def _levels(span: Span) -> str:
    axis, _, ends = span.levels.partition(" ")
    levels = _NUMBER.sub(lambda found: words.level(axis, float(found[0])), ends)
    return f"{words.setting(axis)} {levels}".strip()


def _notes(found: Sequence[Case]) -> list[str]:
    points = [point for case in found for point in case.points]
    flags = sorted({flag for case in found for flag in case.flags})
    notes = [
        (
            True,
            f"NIC/host is one point’s ratio [{words.CONFIDENCE} interval], or the range over "
            "several points. Offloading wins below one for latency, and above one for throughput.",
        ),
        (
            any(point["placement"] == "host" for point in points),
            "A host’s accelerator is compared with the same host’s software.",
        ),
        (
            any(case.single for case in found),
            f"{_SINGLE} Rests on a single run: a direction, with no claim of significance.",
        ),
        (bool(flags), f"{_FLAGGED} Rests on results that a check flagged: {', '.join(flags)}."),
    ]
    return [note for due, note in notes if due]


def detail(sources: Sources, experiment: str, found: Sequence[Case]) -> list[Block]:
    """What an experiment's section says of the advice."""
    own = [case for case in found if case.experiment == experiment]
    if not own:
        return []
    name = f"advice-{experiment}"
    sentences = " ".join(itertools.chain.from_iterable(map(_sentences, own)))
    table = Table(
        name,
        f"Advice: {sources.title(experiment)}.",
        ["Workload", "Advice", "NIC/host"],
        "plr",
        [each for case in own for each in _rows(case)],
        _notes(own),
    )
    return [Paragraph([sentences, " ", Ref(name), " has the detail."], "Advice."), table]


def _sentences(case: Case) -> Iterator[str]:
    ratios = _ratios(case.points)
    yield f"For {case.goal} on {case.subject}, {tally(case.counts)} (NIC/host {ratios})."
    if case.single:
        every = case.single == len(case.points)
        share = "This rests" if every else f"At {words.counted(case.single, 'point')} this rests"
        yield f"{share} on single runs."
    flips = {p["label"]: p for p in case.points if f"{KEEP} to {OFFLOAD}" in p["flip"]}
    flips |= {p["label"]: p for p in case.points if f"{OFFLOAD} to {KEEP}" in p["flip"]}
    for label, point in list(flips.items())[: 1 if len(flips) > 2 else 2]:
        yield f"For {label} the advice turns {words.listed(_turns(point['flip']))}."
    if len(flips) > 2:
        yield f"It also turns for {len(flips) - 1} other workloads."
    for accelerator in dict.fromkeys(p["accelerator"] for p in case.points if p["accelerator"]):
        effects = Counter(
            p["accelerator_effect"].replace("no clear", "makes no clear")
            for p in case.points
            if p["accelerator"] == accelerator and p["accelerator_effect"]
        )
        if effects:
            said = [f"{e} at {words.counted(count, 'point')}" for e, count in effects.most_common()]
            yield f"Against software on the same device, {accelerator} {words.listed(said)}."
    freed = words.span(round(point["cores_freed"], 2) for point in case.points)
    if freed != words.MISSING:
        yield f"The host cores that offloading frees come to {freed}."


def _turns(flip: str) -> Iterator[str]:
    for each in flip.split("; "):
        change, _, place = each.partition(" between ")
        axis, low, _, high = place.split()
        ends = " and ".join(words.level(axis, float(end)) for end in (low, high))
        was, now = change.split(" to ")
        yield f"from “{was}” to “{now}” between {words.setting(axis)} {ends}"


def _rows(case: Case) -> Iterator[Row]:
    group = f"{words.capital(case.goal)} on {case.subject}"
    for line in case.lines:
        freed = line.cores_freed and f"frees {line.cores_freed.replace('-', '−')} host cores"
        extra = "; ".join(filter(None, [line.accelerator, freed]))
        for place, span in enumerate(line.spans):
            answer = span.advice + _marks(span.single_run, bool(span.flags))
            yield row(
                "" if place else Cell(words.listed(line.workloads, 5), extra),
                Cell(answer, _levels(span), span.advice),
                _NUMBER.sub(lambda found: words.number(float(found[0])), span.ratio),
                group=group,
            )
            group = ""


def every_point(sources: Sources, found: Sequence[Case]) -> Iterator[tuple[str, Table]]:
    """By experiment, each ratio with its interval. Only the report has room for them."""
    for experiment in sources.run.experiments:
        own = [case for case in found if case.experiment == experiment]
        body = [
            _point(point, "" if place else f"{words.capital(case.goal)} on {case.subject}")
            for case in own
            for place, point in enumerate(case.points)
        ]
        columns = ["Workload", "Advice", "NIC/host", "NIC", "Host"]
        caption = f"The advice at each point, with intervals ({len(body):,})"
        if own:
            name = f"points-{experiment}"
            yield experiment, Table(name, caption, columns, "plrrr", body, _notes(own))


def _point(point: dict[str, Any], group: str) -> Row:
    where = [words.point({point["axis"]: point["level"]})] if point["axis"] else []
    if point["accelerator_effect"]:
        ratio = words.estimate(*(point[f"accelerator_{end}"] for end in ("ratio", "low", "high")))
        where.append(f"{point['accelerator']}/software {ratio}: {point['accelerator_effect']}")
    if not math.isnan(point["cores_freed"]):
        freed = words.estimate(*(point[f"cores_freed{end}"] for end in ("", "_low", "_high")))
        where.append(f"frees {freed} host cores")
    marks = _marks(point["basis"] == "single run", bool(point["flags"]))
    means = [
        Cell(words.amount(point[f"{side}_mean"], point["unit"]), f"n = {point[f'{side}_n']}")
        for side in ("nic", "host")
    ]
    return row(
        Cell(point["label"], "; ".join(where)),
        Cell(point["advice"] + marks, tone=point["advice"]),
        _ratios([point]),
        *means,
        group=group,
    )
