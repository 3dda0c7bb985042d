"""A whole LaTeX paper for the user to go on from: `main.tex`, and a file for each section.

A file is the user's from their first edit. It holds no number, so it follows every rerun.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from figures.kit.latex import escape
from paper import document, files
from paper.content import Content
from paper.document import Figure, Paragraph, Section, Table
from paper.latex_prose import Prose
from paper.macros import digest

_HEADER = "% Edit freely: nicbench replaces this file only while it has the checksum "
#: Has each file as it would be written now.
_FRESH = "fresh"
_COLUMN_IN = 3.6
_LABELS = {"figure": r"Figure~\ref{{fig:{}}}", "table": r"Table~\ref{{tab:{}}}"}


class Draft:
    def __init__(
        self,
        content: Content,
        body: Sequence[Section],
        appendix: Sequence[Section],
        known: Mapping[str, str],
    ) -> None:
        self._front = front = content.front
        sections = [*body, *appendix]
        floats = [each for each in document.blocks(sections) if not isinstance(each, Paragraph)]
        labels = {each.name: _LABELS[each.kind].format(each.name) for each in floats}
        self._prose = prose = Prose(labels, list(content.sources.references), known)
        texts = {
            "sections/abstract": prose.lines("abstract", front.parts or [front.abstract]),
            **{f"sections/{each.name}": self._section(each) for each in sections},
            "sections/references": self._references(content.references),
            "main": self._main(body, appendix),
        }
        self._texts = {name: "\n".join(lines).strip() + "\n" for name, lines in texts.items()}

    def definitions(self) -> Iterator[tuple[str, str]]:
        """The keys that it adds to numbers.tex, each with its LaTeX."""
        yield "run/subtitle", escape(self._front.subtitle)
        yield "run/byline", escape(self._front.byline)
        yield "run/notice", self._prose.fixed(" ".join(self._front.notices))
        yield from self._prose.numbers.items()
        yield from ((f"wording/{name}", digest(text, 6)) for name, text in self._texts.items())

    def write(self, folder: Path) -> None:
        wanted = {}
        for name, text in self._texts.items():
            check = rf"\nicbenchwording{{{name}}}{{{digest(text, 6)}}}"
            # After the title or the heading, if there is one.
            heading = re.search(r"^\\(maketitle|section\{).*\n", text, re.MULTILINE)
            at = heading.end() if heading else 0
            whole = f"{text[:at]}{check}\n{text[at:]}"
            for root in (folder, folder / _FRESH):
                wanted[root / f"{name}.tex"] = f"{_HEADER}{_checksum(whole)}.\n{whole}"
        for root in (folder, folder / _FRESH):
            for old in (root / "sections").glob("*.tex"):
                # A copy under another name is the user's, edited or not.
                if old not in wanted and _is_ours(old) and _names_itself(old):
                    old.unlink()
        for path, text in wanted.items():
            if not path.exists() or _is_ours(path):
                files.write(path, text.encode())

    def _main(self, body: Sequence[Section], appendix: Sequence[Section]) -> Iterator[str]:
        yield (files.TEMPLATES / "preamble.tex").read_text("utf-8")
        yield rf"\title{{{escape(self._front.title)}\\[1ex]\large\nicbench{{run/subtitle}}}}"
        yield r"\author{}"
        yield r"\date{\small\nicbench{run/byline}\\[2ex]"
        yield r"  \parbox{0.85\textwidth}{\centering\bfseries\nicbench{run/notice}}}"
        yield from ("", r"\begin{document}", r"\maketitle")
        yield from (r"\begin{abstract}", r"\input{sections/abstract}", r"\end{abstract}")
        yield from (rf"\input{{sections/{each.name}}}" for each in body)
        yield r"\input{sections/references}"
        yield from [r"\clearpage", r"\appendix"] * bool(appendix)
        yield from (rf"\input{{sections/{each.name}}}" for each in appendix)
        yield r"\end{document}"

    def _section(self, section: Section) -> Iterator[str]:
        yield rf"\section{{{escape(section.title)}}}\label{{sec:{section.name}}}"
        lead = ""
        for block in section.blocks:
            yield ""
            if isinstance(block, Table):
                yield rf"\input{{tables/{block.name}}}"
            elif isinstance(block, Figure):
                yield from self._figure(section.name, block)
            else:
                # A paragraph without a heading goes on under the last one.
                lead = block.lead or lead
                if block.lead:
                    yield rf"\paragraph{{{escape(block.lead.rstrip('.:'))}.}}"
                yield from self._prose.lines(section.name, [*block.parts, *block.tour], lead)

    def _figure(self, place: str, figure: Figure) -> Iterator[str]:
        kind = "figure*" if figure.width_in > _COLUMN_IN else "figure"
        folder = "" if figure.folder == "paper" else f"../{figure.folder}/"
        caption = " ".join(self._prose.lines(place, [figure.caption], figure.name))
        yield rf"\begin{{{kind}}}[{'tp' if kind == 'figure*' else '!htbp'}]"
        yield rf"  \centering\includegraphics{{{folder}{figure.name}.pdf}}"
        yield rf"  \caption{{{caption}}}\label{{fig:{figure.name}}}"
        yield rf"\end{{{kind}}}"

    def _references(self, references: Iterable[str]) -> Iterator[str]:
        cited = list(zip(self._prose.citations, references, strict=True))
        if cited:
            yield r"\begin{thebibliography}{9}"
            yield from (rf"\bibitem{{{key}}} {escape(text)}" for key, text in cited)
            yield r"\end{thebibliography}"


def _checksum(text: str) -> str:
    return digest(text, 16)


def _is_ours(path: Path) -> bool:
    header, _, rest = path.read_text("utf-8", "replace").partition("\n")
    return header == f"{_HEADER}{_checksum(rest)}."


def _names_itself(path: Path) -> bool:
    return rf"\nicbenchwording{{sections/{path.stem}}}" in path.read_text("utf-8")
