"""A whole LaTeX paper for the user to go on from: `main.tex`, and a file for each section.

A file is the user's from their first edit. Its numbers are macros, so it follows every rerun.
"""

import hashlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from analysis.text import SENTENCE_BREAK, Citation, Number, Part, Ref, Text
from figures.kit.latex import escape
from paper import document, latex, macros
from paper.document import Figure, Section, Table
from paper.manuscript import Manuscript
from paper.outline import Outline

#: This folder has each editable file as it would be written now.
_FRESH = "fresh"
#: Stands for the macro that marks an edited file once numbers.tex has another digest of its wording.
_CHECK = "\0"
_COLUMN_IN = 3.6
_REFERENCES = {"figure": r"Figure~\ref{{fig:{}}}", "table": r"Table~\ref{{tab:{}}}"}


class Prose:
    """Sets running text as LaTeX, a sentence a line, with each number as a macro.

    A number's key holds a digest of the words around it. A rerun that changes only numbers keeps the
    keys. One that changes the words, as when a verdict turns, gives new keys. So a sentence that the
    user has kept cannot pair its old words with a new number.
    """

    def __init__(self, references: Mapping[str, str], documented: Mapping[str, str]) -> None:
        """`references` has the LaTeX for each float, and `documented` the keys that need no digest."""
        self._references, self._documented = references, documented
        #: The LaTeX of each number that has been set, by its key.
        self.numbers: dict[str, str] = {}

    def lines(self, section: str, text: Text, subject: str = "") -> Iterator[str]:
        """`section` and `subject` say what the text is about, where its own words may not."""
        context = subject
        for is_break, group in itertools.groupby(text.parts, lambda part: part == SENTENCE_BREAK):
            if is_break:
                continue
            sentence = list(group)
            numbers = [part for part in sentence if isinstance(part, Number)]
            # "That frees 2 cores" is about whatever was last named, so its key depends on that.
            if isinstance(sentence[0], Ref) or any(number.key for number in numbers):
                context = subject
            context += "".join(
                f"<{part.key}>" if isinstance(part, Number) else self.set(part) for part in sentence
            )
            keys = iter(self._keys(section, context, numbers))
            yield "".join(
                rf"\nicbench{{{next(keys)}}}" if isinstance(part, Number) else self.set(part)
                for part in sentence
            )

    def set(self, part: Part) -> str:
        """Return one part as LaTeX. A number stays as it is."""
        if isinstance(part, Ref):
            reference = self._references[part.name]
            return f"{escape(part.text)} ({reference})" if part.text else reference
        if isinstance(part, Citation):
            return rf"\cite{{{_citation_key(part.study)}}}"
        return " " if part == SENTENCE_BREAK else escape(str(part))

    def _keys(self, section: str, context: str, numbers: Sequence[Number]) -> list[str]:
        """Sentences that differ only in their numbers are told apart by their order."""
        keys, new = [], {}
        for position, number in enumerate(numbers, 1):
            key = macros.key(*(part.replace(" ", "-") for part in number.key or ("text", section)))
            if self._documented.get(key) != number.text:
                key += f"/{_digest(context)}-{position}"
                new[key] = escape(number.text)
            keys.append(key)
        if new.keys() & self.numbers.keys():
            return self._keys(section, f"{context} again", numbers)
        self.numbers |= new
        return keys


def write(folder: Path, outline: Outline, paper: Manuscript) -> list[str]:
    """Write the draft, its tables and numbers.tex. Return the files that the user has edited."""
    front, floats = outline.front, list(document.floats(paper.sections))
    references = {it.name: _REFERENCES[it.kind].format(it.name) for it in floats}
    prose = Prose(references, macros.totals(outline.sources))
    venue = outline.sources.style.venue
    texts = {
        "main": latex.render("main", title=front.title, paper=paper, venue=venue, check=_CHECK),
        "sections/abstract": _lines(*prose.lines("abstract", front.abstract), _CHECK),
        **{f"sections/{it.name}": _lines(*_section(prose, it)) for it in paper.sections},
        "sections/references": _lines(_CHECK, *_bibliography(outline.sources.references)),
        # A table may be copied into a paper that does not read numbers.tex.
        **{
            f"tables/{it.name}": rf"\ifdefined\nicbenchwording{_CHECK}\fi"
            f"\n{latex.table(it, outline)}"
            for it in floats
            if isinstance(it, Table)
        },
    }
    wordings = {name: _digest(text) for name, text in texts.items()}
    values = {
        "run/subtitle": escape(front.subtitle),
        "run/byline": escape(front.byline),
        "run/notice": "".join("".join(map(prose.set, it.parts)) + " " for it in paper.notices),
        **prose.numbers,
        **{f"wording/{name}": digest for name, digest in wordings.items()},
    }
    entries = macros.entries(outline.sources, front.origin)
    numbers = latex.render("numbers", origin=front.origin, entries=entries, draft_values=values)
    outline.sources.run.folder.outputs.write_generated(folder / "numbers.tex", numbers)

    checked = {
        f"{name}.tex": text.replace(_CHECK, rf"\nicbenchwording{{{name}}}{{{wordings[name]}}}")
        for name, text in texts.items()
    }
    _write_unedited(outline, folder / _FRESH, checked)
    return _write_unedited(outline, folder, checked)


def _write_unedited(outline: Outline, folder: Path, texts: Mapping[str, str]) -> list[str]:
    """Write each file that the user has not edited, and return the others. Our old files go."""
    outputs = outline.sources.run.folder.outputs
    present = [*folder.glob("sections/*.tex"), *folder.glob("tables/*.tex")]
    outputs.remove(set(present) - {folder / name for name in texts})
    return [name for name, text in texts.items() if not outputs.write_editable(folder / name, text)]


def _section(prose: Prose, section: Section) -> Iterator[str]:
    yield rf"\section{{{escape(section.title)}}}\label{{sec:{section.name}}}"
    yield _CHECK
    lead = ""
    for block in section.blocks:
        yield ""
        if isinstance(block, Table):
            yield rf"\input{{tables/{block.name}}}"
        elif isinstance(block, Figure):
            yield from _figure(prose, section.name, block)
        else:
            # A paragraph without a heading goes on under the last one.
            lead = block.lead or lead
            if block.lead:
                yield rf"\smallskip\noindent\textbf{{{escape(block.lead)}}}"
            yield from prose.lines(section.name, block.text, lead)


def _figure(prose: Prose, section: str, figure: Figure) -> Iterator[str]:
    kind, where = ("figure*", "tp") if figure.width_in > _COLUMN_IN else ("figure", "!htbp")
    folder = "" if figure.folder == "paper" else f"../{figure.folder}/"
    caption = " ".join(prose.lines(section, figure.caption, figure.name))
    yield rf"\begin{{{kind}}}[{where}]"
    yield rf"  \centering\includegraphics{{{folder}{figure.name}.pdf}}"
    yield rf"  \caption{{{caption}}}\label{{fig:{figure.name}}}"
    yield rf"\end{{{kind}}}"


def _lines(*lines: str) -> str:
    return "\n".join(lines) + "\n"


def _digest(text: str) -> str:
    """Return the short digest that stands for a text in a key of numbers.tex."""
    return hashlib.sha256(text.encode()).hexdigest()[:6]


def _bibliography(references: Mapping[str, str]) -> Iterator[str]:
    if references:
        yield r"\begin{thebibliography}{9}"
        for study, reference in references.items():
            yield rf"\bibitem{{{_citation_key(study)}}} {escape(reference)}"
        yield r"\end{thebibliography}"


def _citation_key(study: str) -> str:
    return macros.key("study", study).replace("/", ":")
