"""The answer: what was tested, what the card is worth, an entry for each workload, and one picture."""

from collections.abc import Iterator

from analysis import answer
from analysis.text import SENTENCE_BREAK, Text, joined
from analysis.verdicts import DEPENDS, KEEP, OFFLOAD, TRADE_OFF, UNDECIDED
from paper import anchors, document, files
from paper.document import Block, Figure, Paragraph, Section
from paper.sources import Sources

SAY = files.prose("answer")
PICTURE = "ratios"
#: Up to this many entries, the abstract gives each in full.
_MOST_IN_FULL = 2
_TONES = {OFFLOAD: OFFLOAD, KEEP: KEEP, DEPENDS: DEPENDS, TRADE_OFF: DEPENDS}


def section(sources: Sources, picture_in: tuple[float, float] | None = None) -> Section:
    answers = sources.assessment.answers
    opening = answer.context(sources.run, sources.label)
    opening += answer.accelerators(sources.assessment.results)
    blocks: list[Block] = [Paragraph(joined(opening, SENTENCE_BREAK))]
    terms = dict.fromkeys(filter(None, map(answer.SAY.terms, answers)))
    blocks += document.paragraphs(("", SAY.worth(answers, answer.SAY)), *(("", it) for it in terms))
    blocks += [*_entries(sources), *document.paragraphs(("", gaps(sources)))]
    if answers and picture_in:
        blocks.append(Figure(PICTURE, SAY.picture_caption(), *picture_in, folder="paper"))
    blocks += document.paragraphs(
        ("The control.", SAY.control(sources.assessment.control, sources))
    )
    return Section("advice", "Offload or not", blocks)


def _entries(sources: Sources) -> Iterator[Paragraph]:
    answers, places = sources.assessment.answers, anchors.of(sources.assessment)
    for found in answers:
        for entry in found.entries:
            yield Paragraph(
                answer.SAY.body(entry),
                str(SAY.headline(entry, found, answers, answer.SAY)),
                tone=_TONES.get(entry.advice, UNDECIDED),
                anchor=places.entry[entry],
            )


def abstract(sources: Sources) -> Text:
    """Return the short form of the answer. It leaves out detail, but no workload's advice."""
    answers = sources.assessment.answers
    count = sum(len(each.entries) for each in answers)
    say = SAY.in_full if count <= _MOST_IN_FULL else SAY.in_brief
    findings = [say(each, answers, answer.SAY) for each in answers]
    context = answer.context(sources.run, sources.label)
    if any(each.comparisons[0].result.placement == "host" for each in answers):
        context += answer.accelerators(sources.assessment.results)
    return SAY.abstract(context, SAY.worth(answers, answer.SAY), findings)


def gaps(sources: Sources) -> Text:
    """Return what could not be compared."""
    compared = {each.result.device for each in sources.assessment.at_best_settings}
    idle = [sources.label(nic) for nic in sources.devices("nic") if nic not in compared]
    return SAY.gaps(sources, idle)
