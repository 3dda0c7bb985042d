"""Sentences as typed parts, written by the macros of Jinja templates.

A macro returns a `Text`, in which numbers, citations and links stay objects. Each document sets those
in its own way: a table as plain text, the report as links, LaTeX as macros.

In a template, any run of white space is one space, and there is none before a punctuation mark. So a
sentence can be laid out over several lines.
"""

import functools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import FileSystemLoader, StrictUndefined
from jinja2.nativetypes import NativeEnvironment

from analysis import caveats, verdicts, words

#: The part that stands between two sentences.
SENTENCE_BREAK = "\n"
_PREPOSITION = re.compile(r"\b(?:at|by|in|of|on|with) ")
_SENTENCE_OPENERS = re.compile(
    "(as|at|both|core|in|neither|one|software|the|there|which|with)( |$)"
)


@dataclass(frozen=True)
class Number:
    """A number that may change when the run is repeated, with its unit."""

    text: str
    #: Names the result that it gives, if it is the point of its sentence.
    key: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.text)


@dataclass(frozen=True)
class Citation:
    study: str
    #: The study's place in the list of references, from 1.
    number: int

    def __str__(self) -> str:
        return f"[{self.number}]"


@dataclass(frozen=True)
class Ref:
    """A link to a figure or a table. Each document numbers those in its own order."""

    name: str
    #: Said in place of "Figure 3" or "Table 1".
    text: str = ""
    #: The row of the table that the link leads to on a screen.
    anchor: str = ""

    def __str__(self) -> str:
        return self.text


Part = str | Number | Citation | Ref


@dataclass(frozen=True)
class Text:
    """Plain words, never markup, with the numbers, citations and links among them."""

    parts: tuple[Part, ...] = ()

    @classmethod
    def of(cls, *values: object) -> "Text":
        """Join values with nothing between them. An integer becomes a `Number`."""
        parts: list[Part] = []
        for value in values:
            if isinstance(value, Text):
                parts += value.parts
            elif isinstance(value, Number | Citation | Ref):
                parts.append(value)
            elif isinstance(value, int):
                parts.append(Number(f"{value:,}"))
            elif value != "":
                parts.append(str(value))
        return cls(tuple(parts))

    def __str__(self) -> str:
        return "".join(map(_plain, self.parts))

    def __bool__(self) -> bool:
        return bool(self.parts)

    def words_and_links(self) -> list[str | Ref]:
        """Return the text for a document that sets only the links in a special way."""
        found: list[str | Ref] = []
        for part in self.parts:
            if isinstance(part, Ref):
                found.append(part)
            elif found and isinstance(found[-1], str):
                found[-1] += _plain(part)
            else:
                found.append(_plain(part))
        return found


def _plain(part: Part) -> str:
    return " " if part == SENTENCE_BREAK else str(part)


def joined(items: Iterable[object], separator: str) -> Text:
    return Text.of(*[part for item in items for part in (separator, item)][1:])


def listed(items: Iterable[object]) -> Text:
    """Return the items as `a, b and c`."""
    items = list(items)
    separators = words.separators([str(item) for item in items])
    return Text.of(*(part for both in zip(separators, items, strict=True) for part in both))


def _listed_briefly(phrases: Iterable[str]) -> Text:
    """Return a list that says a common opening once, as in `with 8 containers and 32 containers`."""
    first, *others = list(phrases) or [""]
    openings = [first[: found.end()] for found in _PREPOSITION.finditer(first)]
    common = [each for each in openings if all(other.startswith(each) for other in others)]
    return listed([first, *(other.removeprefix("".join(common[-1:])) for other in others)])


def _before(amount: str, later: str) -> str:
    """Return an amount without the unit that a later one in the sentence has too, as in `8 to 16 cores`."""
    number, _, unit = amount.partition(" ")
    return number if unit and unit == later.partition(" ")[2] else amount


def _counted(count: int, noun: str, plural: str = "") -> Text:
    return Text.of(count, " ", noun if count == 1 else plural or f"{noun}s")


def _sentence(clause: Text) -> Text:
    """Return a clause as a sentence. A name such as `pka` at its start keeps its small letter."""
    first, *rest = clause.parts
    if isinstance(first, str) and _SENTENCE_OPENERS.match(first):
        first = words.capital(first)
    return Text.of(first, *rest, ".")


def _as_number(write: Callable[..., str]) -> Callable[..., Number]:
    return lambda *arguments: Number(write(*arguments))


def _lay_out(chunks: Iterable[Text | str]) -> Text:
    """Join a macro's output: the template's own words as `str`, and its values as `Text`."""
    parts: list[Part] = []
    space = False
    for chunk in _words_and_spaces(chunks):
        if chunk == " ":
            space = True
        elif chunk:
            if space and parts and not _attaches(chunk):
                parts.append(SENTENCE_BREAK if str(parts[-1]).endswith((".", "?")) else " ")
            parts += Text.of(chunk).parts
            space = False
    return Text(tuple(parts))


def _attaches(chunk: Text | str) -> bool:
    """Return whether a chunk starts with a punctuation mark that a template wrote."""
    return (chunk if isinstance(chunk, str) else chunk.parts[0]) in (*".,;:)", ").", "),", "):")


def _words_and_spaces(chunks: Iterable[Text | str]) -> Iterator[Text | str]:
    for chunk in chunks:
        if isinstance(chunk, Text):
            yield chunk
        else:
            yield from re.split("( )", chunk.replace("\n", " "))


class _Environment(NativeEnvironment):
    concat = staticmethod(_lay_out)  # type: ignore[assignment]


@functools.cache
def _environment(folder: Path) -> _Environment:
    environment = _Environment(
        loader=FileSystemLoader(folder), undefined=StrictUndefined, finalize=Text.of
    )
    numbers = (
        words.amount,
        words.brief_cores,
        words.cores,
        words.duration,
        words.number,
        words.span,
    )
    environment.filters |= {write.__name__: _as_number(write) for write in numbers}
    environment.filters |= {
        "formatted": _as_number(format),
        "keyed": lambda value, *key: Number(str(Text.of(value)), key),
        "estimate": _as_number(lambda it: words.estimate(it.value, it.low, it.high)),
        "each": lambda items, macro, *arguments: [macro(item, *arguments) for item in items],
        "before": _before,
        "counted": _counted,
        "joined": joined,
        "listed": listed,
        "listed_briefly": _listed_briefly,
        "capital": words.capital,
        "clipped": words.clipped,
        "lower_first": words.lower,
        "typeset": words.typeset,
        "caveat_title": caveats.title,
    }
    environment.globals |= {name: word for name, word in vars(verdicts).items() if name.isupper()}
    environment.globals |= {"Ref": Ref, "sentence": _sentence, "words": words, "INFINITY": math.inf}
    return environment


class Template:
    """The macros of one template, as attributes. It is read when the first one is called for."""

    def __init__(self, path: Path) -> None:
        self._path = path

    @functools.cached_property
    def _module(self) -> Any:
        return _environment(self._path.parent).get_template(self._path.name).module

    def __getattr__(self, macro: str) -> Callable[..., Text]:
        found: Callable[..., Text] = getattr(self._module, macro)
        return found


def template(name: str) -> Template:
    """Return one of the templates in analysis/templates."""
    return Template(Path(__file__).with_name("templates") / f"{name}.j2")
