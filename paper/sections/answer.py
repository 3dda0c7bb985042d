"""The answer: what to offload and what to keep, in sentences, in one picture and in a table."""

from collections.abc import Iterator

from analysis import answer, words
from analysis.answer import Answer
from analysis.statements import Statement
from analysis.statistics.intervals import UNKNOWN
from analysis.text import Text
from analysis.verdicts import DEPENDS, KEEP, OFFLOAD, UNDECIDED
from paper import document, files
from paper.document import Block, Figure, Paragraph, Section, Table, TableCell, TableRow, row
from paper.sections import caveats, comparisons
from paper.sources import Sources

SAY = files.prose("answer")
PICTURE = "ratios"


def section(sources: Sources, picture_in: tuple[float, float] | None = None) -> Section:
    answers = sources.assessment.answers
    blocks: list[Block] = [Paragraph(SAY.opening(_context(sources), sources))]
    for each in answers:
        blocks += _paragraphs(sources, each)
    blocks += document.paragraphs(("", _gaps(sources)))
    if answers and picture_in:
        blocks.append(Figure(PICTURE, SAY.picture_caption(), *picture_in, folder="paper"))
    if answers:
        blocks.append(_table(sources))
        blocks += document.paragraphs(
            ("The undecided.", _next_steps(sources)),
            ("The control.", SAY.control(sources.assessment.control, sources)),
        )
    return Section("advice", "Offload or not", blocks)


def abstract(sources: Sources) -> Text:
    """Return the short form of the answer, with the first entry of each experiment."""
    answers = sources.assessment.answers
    return SAY.abstract(_context(sources), answers, answer.SAY, _gaps(sources))


def _context(sources: Sources) -> list[Text]:
    return answer.context(sources.run, sources.label)


def _paragraphs(sources: Sources, found: Answer) -> Iterator[Paragraph]:
    several = len(sources.assessment.answers) > 1 or found.comparisons[0].result.retired
    if worth := answer.SAY.worth(found):
        yield Paragraph(worth, f"{words.capital(found.subject)}:" if several else "")
    for entry in found.entries:
        heading = f"{answer.SAY.headline(entry)}"
        if several:
            heading = f"{answer.SAY.topic(entry)}, on {found.subject}: {answer.SAY.advice(entry)}."
        tone = entry.advice if entry.advice in (OFFLOAD, KEEP, DEPENDS) else UNDECIDED
        yield Paragraph(answer.SAY.body(entry), heading, tone=tone)
    yield from document.paragraphs(("", answer.SAY.terms(found)))


def _gaps(sources: Sources) -> Text:
    """Return what could not be compared."""
    compared = {each.result.device for each in sources.assessment.at_best_settings}
    idle = [sources.label(nic) for nic in sources.devices("nic") if nic not in compared]
    return SAY.gaps(sources.assessment, idle)


def _next_steps(sources: Sources) -> Text:
    assessment = sources.assessment
    steps = [
        assessment.next_steps.get(it) for each in assessment.answers for it in each.comparisons
    ]
    return SAY.next_steps([step for step in steps if step and step.command])


def _table(sources: Sources) -> Table:
    body = []
    for each in sources.assessment.answers:
        rows = [it for statement in each.statements for it in _rows(sources, statement)]
        body += document.under(f"On {each.subject}", rows)
    return Table(
        "advice",
        "Every verdict, the weightiest first.",
        ["Workload and goal", "Advice", "Where", "NIC/host"],
        "plpr",
        body or [row("No comparison has a verdict.", "", "", "")],
        [SAY.table_note()],
        wide=True,
    )


def _rows(sources: Sources, statement: Statement) -> Iterator[TableRow]:
    workloads = words.listed(filter(None, dict.fromkeys(statement.workloads)))
    name = TableCell(f"{statement.topic}, {statement.goal}", workloads)
    anchor, costs = caveats.anchor(sources, statement), sources.assessment.costs
    for levels in statement.ranges:
        own = levels.comparisons
        touching = [caveat for each in own for caveat in each.caveats]
        card_cost = words.span(costs.get(each.result, UNKNOWN).value for each in own)
        host_cost = words.span(costs.get(each.reference, UNKNOWN).value for each in own)
        yield row(
            name,
            TableCell(levels.verdict, tone=levels.verdict),
            TableCell(
                words.capital(str(SAY.where_and_lead(statement, levels, answer.SAY))),
                SAY.range_detail(touching, card_cost, host_cost),
                links=caveats.links(sources, touching),
            ),
            comparisons.SAY.ratios(own),
            anchor=anchor,
        )
        name, anchor = TableCell(""), ""
