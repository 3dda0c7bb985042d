"""The warnings by cause, the weighty first, each with the advice that it touches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from analysis.run import describe
from analysis.tables import words
from analysis.verdicts import statements
from analysis.verdicts.naming import cause
from analysis.verdicts.statements import Statement
from paper.document import Block, Cell, Paragraph, Ref, Table, row
from paper.sources import Rows, Sources, rows

NAME = "doubts"


def by_cause(sources: Sources) -> dict[str, Rows]:
    """Those that could change most advice come first, and so do the warnings of each."""
    groups = defaultdict(list)
    for each in rows(sources.checks):
        groups[each["check"]].append(each)
    for own in groups.values():
        own.sort(key=lambda each: (-each["could_change"], _is_aside(each)))
    return dict(
        sorted(groups.items(), key=lambda it: [-len(_places(it[1], w)) for w in (True, False)])
    )


def links(sources: Sources, places: Iterable[int]) -> list[Ref]:
    """From a piece of advice to the causes of the warnings at these places of `checks`."""
    checks = sorted({sources.checks["check"].iloc[at] for at in places})
    return [
        Ref(NAME, words.lower(cause(check)), f"doubt-{_id(sources, check)}") for check in checks
    ]


def anchor(statement: Statement) -> str:
    return f"advice-{statement.rows[0]['place']}"


def blocks(sources: Sources) -> Iterator[Block]:
    groups = by_cause(sources)
    if not groups:
        if sources.count("ok"):
            yield Paragraph(["No cross-check or stability test flagged a result."], "Warnings.")
        return
    weighty = sum(bool(_places(own, True)) for own in groups.values())
    text = (
        f"The checks raised {words.counted(len(sources.checks), 'warning')}, of "
        f"{words.counted(len(groups), 'cause')}. {weighty or 'None'} of the causes could change advice ("
    )
    yield Paragraph([text, Ref(NAME), ")."], "Warnings.")
    body = [
        row(
            Cell(cause(check), f"{words.counted(len(own), 'warning')}, “{check}” in checks.csv"),
            _example(sources, own),
            _touched(sources, own),
            anchor=f"doubt-{_id(sources, check)}",
        )
        for check, own in groups.items()
    ]
    caption = "What is doubtful, and whether it could change the advice."
    yield Table(NAME, caption, ["Cause", "Finding", "Advice"], "ppp", body, wide=True)


def _id(sources: Sources, check: str) -> int:
    return sorted(set(sources.checks["check"])).index(check) + 1


def _places(found: Rows, weighty: bool) -> set[int]:
    return {at for each in found for at, could in each["touches"].items() if could or not weighty}


def _is_aside(finding: dict[str, Any]) -> bool:
    """The example should be one of the study's own points."""
    aside = describe(finding["experiment"]).aside
    return aside is not None and finding["levels"].get(aside.factor, aside.usual) != aside.usual


def _example(sources: Sources, found: Rows) -> Cell:
    first = found[0]
    point = words.clipped(words.point(first["levels"]))
    place = f"{sources.topic(first['experiment'])} on {sources.label(first['device'])}"
    example = "For example, in" if found[1:] else "In"
    return Cell(
        words.clipped(first["message"], 500), f"{example} {place}" + f": {point}" * bool(point)
    )


def _touched(sources: Sources, found: Rows) -> Cell:
    touched, changed = _places(found, False), _places(found, True)
    if not touched:
        return Cell("It touches no advice.")
    own = [row for answer in sources.answers for row in answer.rows if row["place"] in touched]
    topics = statements.some([words.lower(row["topic"]) for row in own])
    verdict = f"It could change {len(changed):,} of them."
    if len(changed) in (0, len(touched)):
        verdict = f"It {'could' if changed else 'is too small to'} change the advice."
    refs = [
        Ref("advice", f"{each.subject} ({each.rows[0]['goal']})", anchor(each))
        for answer in sources.answers
        for each in answer.statements
        if any(row["place"] in touched for row in each.rows)
    ]
    return Cell(
        f"It touches {words.counted(len(touched), 'comparison')} ({topics}). {verdict}", links=refs
    )
