"""The caveats by kind, the weighty first, each with the advice that it touches."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from analysis import answer, caveats, words
from analysis.comparisons import Comparison
from analysis.pairing import grouped
from analysis.run import describe
from analysis.statements import Statement
from analysis.text import Ref
from paper import files
from paper.document import Block, Paragraph, Table, TableCell, row
from paper.sources import Sources
from store.caveat import Caveat

SAY = files.prose("caveats")
TABLE = "doubts"


def by_kind(sources: Sources) -> dict[str, list[Caveat]]:
    """Group the caveats. The kinds, and the caveats of each, that could change most come first."""
    assessment = sources.assessment
    kinds = grouped(assessment.caveats, lambda caveat: caveat.check)
    for own in kinds.values():
        own.sort(key=lambda caveat: (-len(assessment.could_change(caveat)), _is_aside(caveat)))

    def reach(check: str) -> tuple[int, int]:
        changed = _comparisons(assessment.could_change, kinds[check])
        return len(changed), len(_comparisons(assessment.touched_by, kinds[check]))

    return {check: kinds[check] for check in sorted(kinds, key=reach, reverse=True)}


def links(sources: Sources, touching: Iterable[Caveat]) -> list[Ref]:
    """Return a link to the row of each kind among these caveats."""
    return [
        Ref(TABLE, words.lower(caveats.title(check)), _kind_anchor(sources, check))
        for check in caveats.checks(touching)
    ]


def anchor(sources: Sources, statement: Statement) -> str:
    """Return the name of a statement's row in the table of verdicts."""
    return f"advice-{sources.assessment.at_best_settings.index(statement.comparisons[0])}"


def blocks(sources: Sources) -> Iterator[Block]:
    kinds, assessment = by_kind(sources), sources.assessment
    if not kinds:
        if sources.count("ok"):
            yield Paragraph(SAY.nothing_flagged(), "Warnings.")
        return
    weighty = [own for own in kinds.values() if _comparisons(assessment.could_change, own)]
    yield Paragraph(SAY.summary(assessment.caveats, kinds, weighty, Ref(TABLE)), "Warnings.")
    body = [
        row(
            TableCell(caveats.title(check), SAY.kind_count(own)),
            TableCell(words.clipped(own[0].text, 500), SAY.example(own, sources)),
            _kind_effect(sources, own),
            anchor=_kind_anchor(sources, check),
        )
        for check, own in kinds.items()
    ]
    caption = "What is doubtful, and which verdicts it withholds."
    yield Table(TABLE, caption, ["Cause", "Finding", "Advice"], "ppp", body, wide=True)


def full_lists(sources: Sources) -> Iterator[Table]:
    """Yield a table of all caveats of each kind. Only the report has room for them."""
    links_by_comparison: dict[Comparison, Ref] = {}
    for statement in _statements(sources):
        link = Ref("advice", str(answer.SAY.topic(statement)), anchor(sources, statement))
        links_by_comparison |= dict.fromkeys(statement.comparisons, link)

    def effect(caveat: Caveat) -> TableCell:
        touched = sources.assessment.touched_by(caveat)
        changed = sources.assessment.could_change(caveat)
        found = list(dict.fromkeys(filter(None, map(links_by_comparison.get, touched))))
        return TableCell(SAY.effect(touched, changed, found), links=found)

    for number, (check, own) in enumerate(by_kind(sources).items(), 1):
        body = [
            row(
                TableCell(SAY.site(caveat.place, sources), SAY.point(caveat.place)),
                words.clipped(caveat.text, 1000),
                effect(caveat),
                trials=caveat.trials,
            )
            for caveat in own
        ]
        caption = f"{caveats.title(check)}: {words.counted(len(body), 'warning')}"
        yield Table(f"warnings-{number}", caption, ["Where", "Finding", "Advice"], "ppp", body)


def _statements(sources: Sources) -> list[Statement]:
    return [statement for each in sources.assessment.answers for statement in each.statements]


def _kind_anchor(sources: Sources, check: str) -> str:
    return f"doubt-{caveats.checks(sources.assessment.caveats).index(check) + 1}"


def _comparisons(
    of: Callable[[Caveat], list[Comparison]], own: Sequence[Caveat]
) -> set[Comparison]:
    return {comparison for caveat in own for comparison in of(caveat)}


def _is_aside(caveat: Caveat) -> bool:
    """The example of a kind should be one of the study's own points."""
    aside, levels = describe(caveat.place.experiment).aside, dict(caveat.place.levels)
    return aside is not None and levels.get(aside.factor, aside.usual) != aside.usual


def _kind_effect(sources: Sources, own: Sequence[Caveat]) -> TableCell:
    assessment = sources.assessment
    touched = _comparisons(assessment.touched_by, own)
    topics = [
        series.topic
        for each in assessment.answers
        for series in each.series
        if not touched.isdisjoint(series.comparisons)
    ]
    found = [
        Ref(
            "advice",
            f"{answer.SAY.topic(statement)} ({statement.goal})",
            anchor(sources, statement),
        )
        for statement in _statements(sources)
        if not touched.isdisjoint(statement.comparisons)
    ]
    changed = _comparisons(assessment.could_change, own)
    return TableCell(SAY.kind_effect(len(touched), len(changed), topics), links=found)
