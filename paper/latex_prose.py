"""Running text as LaTeX, a sentence a line, with each of its numbers as a macro.

A number's key holds a digest of the words around it. A rerun that changes only numbers keeps the
keys. One that changes the words, as when a verdict turns, gives new keys, so that a sentence which
the user has kept cannot pair its old words with a new number.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from figures.kit.latex import escape
from paper import macros
from paper.document import Ref
from paper.macros import digest

_AMOUNT = r"\d+(?:,\d{3})*(?:\.\d+)?"
#: Digits within a name, such as SHA-256, 3.0.19 or TLS 1.3, are words. A unit goes with its number.
_PIECES = re.compile(
    r"(?<=\s)\[(?P<cited>\d{1,3})\]"
    rf"|(?<![^\s(\[–])(?<![A-Z]{{2}}\s)(?P<number>−?{_AMOUNT}(?:–{_AMOUNT})?"
    r"(?:%|\u00a0[A-Za-zµ%/]+)?)(?![\w-]|[.,:/]\w)"
    r"|(?<=[.?])(?P<end> +)(?![a-z ])"
)


@dataclass(frozen=True)
class _Number:
    text: str
    #: What the sentence's maker calls it, if anything.
    key: str = ""


#: LaTeX, or what becomes a macro or a reference.
_Piece = str | _Number | Ref


class Prose:
    def __init__(
        self, labels: Mapping[str, str], studies: Sequence[str], known: Mapping[str, str]
    ) -> None:
        """`labels` has each float's reference by name, and `known` the results' own keys."""
        self._labels, self._known = labels, known
        self.citations = [macros.key("study", study).replace("/", ":") for study in studies]
        #: By key, the LaTeX of each number that was met.
        self.numbers: dict[str, str] = {}

    def lines(self, place: str, parts: Iterable[str | Ref], subject: str = "") -> Iterator[str]:
        """`place` and `subject` say what the text is about, where its own words may not."""
        about = subject
        for sentence in self._sentences(parts):
            numbers = [each for each in sentence if isinstance(each, _Number)]
            # “That frees 2 cores” is about whatever was last named.
            if isinstance(sentence[0], Ref) or any(each.key for each in numbers):
                about = subject
            about += "".join(
                f"<{each.key}>" if isinstance(each, _Number) else self._set(each)
                for each in sentence
            )
            keys = iter(self._keys(place, about, numbers))
            yield "".join(
                rf"\nicbench{{{next(keys)}}}" if isinstance(each, _Number) else self._set(each)
                for each in sentence
            ).strip()

    def fixed(self, text: str) -> str:
        """With its numbers as they are."""
        return " ".join("".join(map(self._set, each)) for each in self._sentences([text]))

    def _keys(self, place: str, wording: str, numbers: Sequence[_Number]) -> list[str]:
        """Sentences that differ only in their numbers are told apart by their order."""
        while True:
            mark = digest(wording, 6)
            found = [
                (
                    each.key
                    if self._known.get(each.key) == each.text
                    else f"{each.key or macros.key('text', place)}/{mark}-{count}",
                    escape(each.text),
                )
                for count, each in enumerate(numbers, 1)
            ]
            own = {key: text for key, text in found if key not in self._known}
            if not own.keys() & self.numbers.keys():
                self.numbers |= own
                return [key for key, _ in found]
            wording += " again"

    def _set(self, piece: _Piece) -> str:
        if isinstance(piece, Ref):
            return self._labels[piece.name]
        return piece if isinstance(piece, str) else escape(piece.text)

    def _sentences(self, parts: Iterable[str | Ref]) -> list[list[_Piece]]:
        sentences: list[list[_Piece]] = [[]]
        for piece in self._pieces(parts):
            if piece is None:
                sentences.append([])
            elif piece:
                sentences[-1].append(piece)
        return [each for each in sentences if each and each != [" "]]

    def _pieces(self, parts: Iterable[str | Ref]) -> Iterator[_Piece | None]:
        """None ends a sentence."""
        text = ""
        for part in parts:
            if isinstance(part, Ref) and part.text:
                yield from self._split(f"{text}{part.text} (")
                yield part
                text = ")"
            elif isinstance(part, Ref) or getattr(part, "key", None):
                yield from self._split(text)
                named = macros.key(*(each.replace(" ", "-") for each in getattr(part, "key", ())))
                yield part if isinstance(part, Ref) else _Number(part, named)
                text = ""
            else:
                text += part
        yield from self._split(text)

    def _split(self, text: str) -> Iterator[_Piece | None]:
        done = 0
        for found in _PIECES.finditer(text):
            yield escape(text[done : found.start()])
            done = found.end()
            if found["end"]:
                yield None
            elif found["number"]:
                yield _Number(found[0])
            elif 1 <= int(found["cited"]) <= len(self.citations):
                yield rf"\cite{{{self.citations[int(found['cited']) - 1]}}}"
            else:
                yield escape(found[0])
        yield escape(text[done:])
