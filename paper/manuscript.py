"""The paper's sections in their order, which Typst and LaTeX both set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from analysis import words
from analysis.text import Ref, Text
from figures.kit import notes
from paper import document
from paper.document import Block, Paragraph, Section, Table
from paper.outline import Outline
from paper.sections import findings, front


@dataclass(frozen=True)
class Manuscript:
    authors: Sequence[str]
    #: What stands before the abstract.
    notices: Sequence[Text]
    body: Sequence[Section]
    appendix: Sequence[Section]

    @property
    def sections(self) -> list[Section]:
        return [*self.body, *self.appendix]


def of(outline: Outline) -> Manuscript:
    sources = outline.sources
    body = [
        front.introduction(sources),
        outline.background,
        outline.testbed,
        outline.method,
        *(findings.section(sources, experiment) for experiment in sources.run.experiments),
        outline.claims,
        outline.threats,
        findings.conclusion(sources, outline.answer),
    ]
    # Each page's footer says where the numbers are from.
    origins = [*notes.origin(sources.run), *notes.origin(sources.run, measured=False)]
    printed = set(map(words.typeset, origins))

    def arranged(sections: Sequence[Section]) -> list[Section]:
        return [
            replace(section, blocks=[_without_old_notes(it, printed) for it in _as_cited(section)])
            for section in sections
            if section.blocks
        ]

    return Manuscript(
        sources.style.authors,
        # The subtitle and the abstract already say that a testbed was emulated.
        [it for it in outline.front.notices if it != front.SAY.emulated(sources)],
        arranged(body),
        arranged([findings.appendix(sources)]),
    )


def _as_cited(section: Section) -> Iterator[Block]:
    """Yield each float after the paragraph that first cites it, and so number them in that order."""
    waiting = {each.name: each for each in document.floats([section])}
    for block in section.blocks:
        if isinstance(block, Paragraph):
            yield block
            for part in block.text.parts:
                if isinstance(part, Ref) and part.name in waiting:
                    yield waiting.pop(part.name)
    yield from waiting.values()


def _without_old_notes(block: Block, printed: set[str]) -> Block:
    """Return a table without the notes that have been `printed`, and add the others to those."""
    if not isinstance(block, Table):
        return block
    new = [note for note in block.notes if str(note) not in printed]
    printed.update(map(str, new))
    return replace(block, notes=new, states_origin=False)
