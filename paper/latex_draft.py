"""A whole LaTeX paper for the user to go on from: `main.tex`, and a file for each section.

A file is the user's from their first edit. Its numbers are macros, so it follows every rerun.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from analysis.text import SENTENCE_BREAK, Citation, Number, Part, Ref, Text
from figures.kit.latex import escape
from paper import document, latex, macros
from paper.document import Figure, Section, Table
from paper.outline import Outline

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
                key += f"/{latex.digest(context)}-{position}"
                new[key] = escape(number.text)
            keys.append(key)
        if new.keys() & self.numbers.keys():
            return self._keys(section, f"{context} again", numbers)
        self.numbers |= new
        return keys


class Draft:
    def __init__(
        self, outline: Outline, body: Sequence[Section], appendix: Sequence[Section]
    ) -> None:
        self._outline = outline
        front, sections = outline.front, [*body, *appendix]
        references = {
            it.name: _REFERENCES[it.kind].format(it.name) for it in document.floats(sections)
        }
        self._prose = prose = Prose(references, macros.totals(outline.sources))
        #: For each file, a function that gives its text around the check of its wording.
        self._files: dict[str, Callable[..., str]] = {
            "sections/abstract": _around([], list(prose.lines("abstract", front.abstract))),
            **{f"sections/{section.name}": self._section(section) for section in sections},
            "sections/references": _around([], list(_bibliography(outline.sources.references))),
            "main": functools.partial(
                latex.render, "main", title=front.title, body=body, appendix=appendix
            ),
        }
        self._wordings = {
            name: latex.digest(it(wording_check="")) for name, it in self._files.items()
        }
        notices = ("".join(map(prose.set, notice.parts)) for notice in front.notices)
        #: The keys that the draft adds to numbers.tex, each with its LaTeX.
        self.values = {
            "run/subtitle": escape(front.subtitle),
            "run/byline": escape(front.byline),
            "run/notice": " ".join(notices),
            **prose.numbers,
            **{f"wording/{name}": digest for name, digest in self._wordings.items()},
        }

    def write(self, folder: Path) -> None:
        """Write each file that the user has not edited, and a fresh copy of all of them."""
        texts = {
            name: render(wording_check=latex.wording_check(name, self._wordings[name]))
            for name, render in self._files.items()
        }
        latex.write_editable(folder, self._outline, "sections", texts)

    def _section(self, section: Section) -> Callable[..., str]:
        lines, lead = [], ""
        for block in section.blocks:
            lines.append("")
            if isinstance(block, Table):
                lines.append(rf"\input{{tables/{block.name}}}")
            elif isinstance(block, Figure):
                lines += self._figure(section.name, block)
            else:
                # A paragraph without a heading goes on under the last one.
                lead = block.lead or lead
                if block.lead:
                    lines.append(rf"\paragraph{{{escape(block.lead.rstrip('.:'))}.}}")
                lines += self._prose.lines(section.name, block.with_tour, lead)
        return _around([rf"\section{{{escape(section.title)}}}\label{{sec:{section.name}}}"], lines)

    def _figure(self, section: str, figure: Figure) -> Iterator[str]:
        kind, where = ("figure*", "tp") if figure.width_in > _COLUMN_IN else ("figure", "!htbp")
        folder = "" if figure.folder == "paper" else f"../{figure.folder}/"
        caption = " ".join(self._prose.lines(section, figure.caption, figure.name))
        yield rf"\begin{{{kind}}}[{where}]"
        yield rf"  \centering\includegraphics{{{folder}{figure.name}.pdf}}"
        yield rf"  \caption{{{caption}}}\label{{fig:{figure.name}}}"
        yield rf"\end{{{kind}}}"


def _around(before: Sequence[str], after: Sequence[str]) -> Callable[..., str]:
    return lambda wording_check: "\n".join([*before, wording_check, *after]) + "\n"


def _bibliography(references: Mapping[str, str]) -> Iterator[str]:
    if references:
        yield r"\begin{thebibliography}{9}"
        for study, reference in references.items():
            yield rf"\bibitem{{{_citation_key(study)}}} {escape(reference)}"
        yield r"\end{thebibliography}"


def _citation_key(study: str) -> str:
    return macros.key("study", study).replace("/", ":")
