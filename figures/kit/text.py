"""Levels in words, and how much room words take."""

import functools
import re
from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from analysis.tables.words import counted, number, plain, size, tick
from figures.kit.items import Words

__all__ = ["counted", "number", "plain", "size", "tick"]

#: The height of a line of text, as a multiple of its size.
LEADING = 1.25


def short_size(count: int) -> str:
    """For a crowded axis whose label says bytes: 256, 16K."""
    return size(count).replace(" ", "").removesuffix("B").removesuffix("i")


def level(words: Mapping[str, Words], column: str, value: Any) -> str:
    wording = words.get(column, {})
    if value is None:
        return ""
    if callable(wording):
        return wording(value)
    return wording.get(value, value if isinstance(value, str) else tick(value))


def named_level(words: Mapping[str, Words], column: str, value: Any) -> str:
    """For a legend or a title, where a bare number would not say of what."""
    said = level(words, column, value)
    is_bare = bool(re.fullmatch(r"[\d,.−]+[KMG]?|yes|no|true|false|on|off", said, re.I))
    return f"{column.replace('_', ' ')} {said}" if is_bare else said


@functools.cache
def _em(families: tuple[str, ...], char: str) -> float:
    font = FontProperties(family=list(families), size=1)
    pair, alone = (
        text_to_path.get_text_width_height_descent(sample, font, ismath=False)[0]
        for sample in (f"|{char}|", "||")
    )
    return float(pair - alone)


def width_pt(text: str, size_pt: float) -> float:
    """In the font of the theme."""
    em = functools.partial(_em, tuple(mpl.rcParams["font.family"]))
    return size_pt * max(sum(map(em, line)) for line in text.split("\n"))


def wrap(text: str, room_pt: float, size_pt: float, *, cut: bool = True) -> list[str]:
    """Break at spaces and, with `cut`, inside a word that is wider than the room."""
    lines = [""]
    for word in text.split(" "):
        joined = f"{lines[-1]} {word}".lstrip()
        if not lines[-1] or width_pt(joined, size_pt) <= room_pt:
            lines[-1] = joined
        else:
            lines.append(word)
        while cut and len(lines[-1]) > 1 and width_pt(lines[-1], size_pt) > room_pt:
            last = lines.pop()
            end = 1
            while width_pt(last[: end + 1], size_pt) <= room_pt:
                end += 1
            lines += [last[:end], last[end:]]
    return lines
