"""The answer: what to offload and what to keep, in sentences, in one picture and in a table."""

import math
from collections.abc import Iterator, Sequence

from analysis.tables import words
from analysis.verdicts import answers, statements
from analysis.verdicts.answers import DEPENDS, LEADS, OFFLOAD
from analysis.verdicts.statements import OPEN, Answer, Statement
from paper.document import Block, Cell, Figure, Paragraph, Ref, Row, Section, Table, row
from paper.sections import doubts, unjudged
from paper.sources import Sources, rows

PICTURE = "ratios"
_CAPTION = (
    f"Every comparison, with its {words.CONFIDENCE} interval and each side at its best setting. The "
    "marks on one line are the sizes or loads, the smallest on top. Within the grey band, "
    "two sides count as equivalent."
)


def why_none(sources: Sources) -> str:
    if not sources.run.devices("nic"):
        return "The testbed has no NIC, so there is nothing to compare and no advice."
    return "No workload has valid trials on both the host and a NIC, so there is no advice."


def section(sources: Sources, picture_in: tuple[float, float] | None = None) -> Section:
    opening: list[str | Ref] = [" ".join(statements.context(sources.run, sources.label))]
    if unused := sources.count() - sources.count("ok"):
        opening += [f" Of its {sources.count():,} trials, {unused:,} gave no valid result."]
    blocks: list[Block] = [Paragraph(opening)]
    # With more cards, each has less of the first screen.
    most = {1: 3, 2: 2}.get(len(sources.answers), 1)
    for answer in sources.answers:
        blocks += _answer(sources, answer, most)
    closing = " ".join(_closing(sources))
    blocks += [Paragraph([closing])] * bool(closing)
    if sources.answers and picture_in:
        blocks.append(Figure(PICTURE, _CAPTION, *picture_in, folder="paper"))
    if sources.answers:
        blocks += [_table(sources), *_settling(sources), *_control(sources)]
    return Section("advice", "Offload or not", blocks)


def sentences(sources: Sources) -> Iterator[str]:
    """For the abstract: the first finding of each kind. Figures stay parts of their own."""
    yield " ".join(statements.context(sources.run, sources.label))
    for answer in sources.answers:
        firsts = {lead: found[0] for kind, lead in LEADS.items() if (found := answer.of(kind))}
        total = len(answer.statements)
        which = f"the chief of {total} findings" if total > len(firsts) else "the results"
        yield f" On {answer.subject}, {which} are these."
        for lead, first in firsts.items():
            yield from (f" {lead}: ", *first.parts, first.warning)
        yield from (f" {each}" for each in answer.rest())
    yield from (f" {each}" for each in _closing(sources))


def _answer(sources: Sources, answer: Answer, most: int) -> Iterator[Paragraph]:
    on = f" ({answer.subject})" if sources.answers[1:] or answer.rows[0]["retired"] else ""
    for kind, lead in LEADS.items():
        found = answer.of(kind)
        for place, each in enumerate(found[:most]):
            parts: list[str | Ref] = [*each.parts]
            if refs := doubts.links(sources, each.doubts):
                linked = [part for ref in refs for part in ("; ", ref)][1:]
                parts += [" A warning could change this: ", *linked, "."]
            if place == most - 1 and found[most:]:
                parts += [
                    " ",
                    Ref(
                        "advice",
                        f"The table has {len(found) - most} more",
                        doubts.anchor(found[most]),
                    ),
                    ".",
                ]
            yield Paragraph(parts, "" if place else f"{lead}{on}:", tone=kind)
    gains = answer.of(OFFLOAD) or answer.of(DEPENDS)
    rest = ["Nothing was shown to gain from offloading."] * (not gains) + list(answer.rest())
    if rest:
        lead = "The rest" if answer.statements else "No winner"
        yield Paragraph([" ".join(rest)], f"{lead}{on}:", tone=OPEN)


def _closing(sources: Sources) -> Iterator[str]:
    if not sources.answers:
        yield why_none(sources)
    compared = {each["device"] for answer in sources.answers for each in answer.rows}
    if sources.answers and (idle := [n for n in sources.devices("nic") if n not in compared]):
        yield f"No point has valid trials on both the host and {words.listed(map(sources.label, idle))}."
    if lacking := unjudged.total(sources):
        yield lacking.strip()


def _table(sources: Sources) -> Table:
    body = [
        each
        for answer in sources.answers
        for place, statement in enumerate(s for kind in LEADS for s in answer.of(kind))
        for each in _rows(sources, statement, "" if place else f"On {answer.subject}")
    ]
    notes = [
        "Each side is at its best setting. NIC/host is the card’s result over the host’s: one "
        f"comparison’s with its {words.CONFIDENCE} interval, or the range of several."
    ]
    columns = ["Workload and goal", "Advice", "Where", "NIC/host"]
    empty = [row("No comparison has a verdict.", "", "", "")]
    return Table(
        "advice",
        "Every verdict, the weightiest first.",
        columns,
        "plpr",
        body or empty,
        notes,
        wide=True,
    )


def _rows(sources: Sources, statement: Statement, group: str) -> Iterator[Row]:
    named = words.listed(filter(None, dict.fromkeys(statement.workloads)))
    for place, stretch in enumerate(statement.stretches):
        touching = {at for each in stretch.rows for at in each["warnings"]}
        could = any(any(each["warnings"].values()) for each in stretch.rows)
        caveats = [
            "A single run." * bool(answers.single_runs(stretch.rows)),
            f"{'A' if could else 'No'} warning on it could change this." * bool(touching),
            *_costs(stretch.rows),
        ]
        said = ", ".join(filter(None, [stretch.where, "".join(statements.gain(stretch))]))
        yield row(
            Cell(
                "" if place else f"{statement.topic}, {stretch.rows[0]['goal']}",
                "" if place else named,
            ),
            Cell(stretch.kind, tone=stretch.kind),
            Cell(
                words.capital(said) + ".",
                " ".join(filter(None, caveats)),
                links=doubts.links(sources, touching),
            ),
            answers.ratios(stretch.rows),
            group="" if place else group,
            anchor="" if place else doubts.anchor(statement),
        )


def _costs(found: Sequence[statements.Row]) -> Iterator[str]:
    """Such as the tunnel over the plain path."""
    card, host = (words.span(each[f"{side}_cost"] for each in found) for side in ("nic", "host"))
    if words.MISSING not in (card, host):
        yield f"Over the same path with no security work: {card} times on the card, {host} on the host."


def _settling(sources: Sources) -> Iterator[Paragraph]:
    left = [each for answer in sources.answers for each in answer.having(OPEN)]
    if timed := sorted(
        (each for each in left if each["settle"]), key=lambda each: each["settle_s"]
    ):
        total_s = sum(each["settle_s"] for each in timed)
        text = (
            f"If they stay as they look, {len(timed):,} of them would be settled in about "
            f"{words.duration(total_s)} more. tables/best.csv has the command for each. The quickest "
            f"takes {words.duration(timed[0]['settle_s'])}: {timed[0]['settle']}"
        )
        yield Paragraph([text], "The undecided.")


def _control(sources: Sources) -> Iterator[Paragraph]:
    if found := rows(sources.control):
        count, alarms = (
            sum(each[name] for each in found) for name in ("comparisons", "false_alarms")
        )
        least = words.listed(
            f"{words.number(each['detectable'])} for {sources.topic(each['experiment'])} ({each['goal']})"
            for each in found
            if math.isfinite(each["detectable"])
        )
        text = (
            f"The server was also measured against itself, in {words.counted(count, 'comparison')}. "
            f"That gave {words.counted(alarms, 'false alarm')}."
            + f" The smallest factor that this testbed detects is {least}."
            * bool(least)
        )
        yield Paragraph([text], "The control.")
