"""The answer: what was tested, what the card is worth, an entry for each workload, and one picture."""

from collections.abc import Hashable, Iterator

from analysis import answer, naming, pairing, statements, words
from analysis.algorithms import ACCELERATORS
from analysis.answer import Answer
from analysis.comparisons import Comparison
from analysis.entries import Entry
from analysis.pairing import grouped
from analysis.results import SOFTWARE, Result
from analysis.statements import LevelRange
from analysis.text import Text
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
    opening = SAY.opening(answer.context(sources.run, sources.label), _accelerators(sources))
    blocks: list[Block] = [Paragraph(opening)]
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
            contrary = exceptions(sources, found, entry)
            yield Paragraph(
                answer.SAY.body(entry),
                str(SAY.headline(entry, found, answers, contrary, answer.SAY)),
                tone=_TONES.get(entry.advice, UNDECIDED),
                anchor=places.entry[entry],
            )


def abstract(sources: Sources) -> Text:
    """Return the short form of the answer. It leaves out detail, but no workload's advice."""
    answers = sources.assessment.answers
    contrary = {it: exceptions(sources, found, it) for found in answers for it in found.entries}
    say = SAY.in_full if len(contrary) <= _MOST_IN_FULL else SAY.in_brief
    findings = [say(each, answers, contrary, answer.SAY) for each in answers]
    context = answer.context(sources.run, sources.label)
    return SAY.abstract(context, SAY.worth(answers, answer.SAY), findings)


def _accelerators(sources: Sources) -> dict[tuple[str, str], list[str]]:
    """Return the devices that used each accelerator, by its name and what it is."""
    results = (each for own in sources.assessment.results.values() for each in own)
    used = grouped(filter(lambda it: it.in_hardware, results), lambda it: it.accelerator)
    return {
        (naming.level(own[0].experiment, "accelerator", name), ACCELERATORS.get(name, "")): list(
            dict.fromkeys(each.device_label for each in own)
        )
        for name, own in used.items()
    }


def gaps(sources: Sources) -> Text:
    """Return what could not be compared."""
    compared = {each.result.device for each in sources.assessment.at_best_settings}
    idle = [sources.label(nic) for nic in sources.devices("nic") if nic not in compared]
    return SAY.gaps(sources, idle)


def exceptions(sources: Sources, found: Answer, entry: Entry) -> Text:
    """Return the verdicts that go against an entry's, which is only about each side's best setting."""

    def workload(comparison: Comparison) -> Hashable:
        result = comparison.result
        levels = tuple(item for item in result.workload if item[0] != result.axis)
        return result.experiment, result.site, levels

    def is_ours(comparison: Comparison) -> bool:
        """A host's accelerator that is the best somewhere has an answer of its own."""
        subject = str(answer.SAY.subject(comparison.result))
        if any(each.subject == subject for each in sources.assessment.answers):
            return subject == found.subject
        return pairing.side_key(comparison.result) in said

    def setting(result: Result) -> str:
        """The accelerator that the answer is about needs no mention."""
        own = found.comparisons[0].result
        implied = own.accelerator if own.placement == "host" else SOFTWARE
        levels = {name: at for name, at in result.setting.items() if at not in (SOFTWARE, implied)}
        named = words.listed(naming.phrase(entry.experiment, *each) for each in levels.items())
        return named or ("" if result.accelerator else "no accelerator")

    said = {pairing.side_key(each.result): each.verdict for each in entry.comparisons}
    verdicts = {each.verdict for each in entry.comparisons if each.decided}
    workloads = set(map(workload, entry.comparisons))
    contrary = [
        each
        for each in sources.assessment.at_equal_settings
        if each.decided and verdicts - {each.verdict} and workload(each) in workloads
        if said.get(pairing.side_key(each.result)) != each.verdict and is_ours(each)
    ]
    cases = []
    for (verdict, _), own in grouped(
        contrary, lambda it: (it.verdict, it.result.goal_name)
    ).items():
        own = statements.along_axis(own)
        settings = dict.fromkeys(setting(each.result) for each in own)
        levels = dict.fromkeys(naming.axis_level(it.point) for it in own if it.point.axis)
        where = SAY.levels(list(levels))
        cases.append(
            (list(filter(None, settings)), LevelRange(verdict, where, own, entry.workloads[0]))
        )
    return SAY.exceptions(cases, answer.SAY)
