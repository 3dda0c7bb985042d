"""Lists of names with their shared words taken out. The documents now name them in prose."""

import re
from collections.abc import Sequence


def factored(names: Sequence[str]) -> str:
    """Names that differ in one word share the rest: `{rsa2048, rsa4096} sign; workers={1, 2}`."""
    split = [re.findall(r"[^ =]+=?| ", name) for name in names]
    while True:
        options = [_merged(split, place) for place in range(max(map(len, split)))]
        fewer = [option for option in options if len(option) < len(split)]
        if not fewer:
            return re.sub(r"^\{([^{}]*)\}$", r"\1", _joined(split))
        split = min(fewer, key=lambda option: len(_joined(option)))


def _joined(split: list[list[str]]) -> str:
    return "; ".join(map("".join, split))


def _merged(split: list[list[str]], place: int) -> list[list[str]]:
    groups: dict[tuple[tuple[str, ...], tuple[str, ...], bool], list[str]] = {}
    for parts in split:
        # A word that is a list already is not put into another.
        at = place if place < len(parts) and "{" not in parts[place] else len(parts)
        word = parts[at : at + 1]
        groups.setdefault((tuple(parts[:at]), tuple(parts[at + 1 :]), bool(word)), []).extend(word)
    return [[*before, *_braced(own), *after] for (before, after, _), own in groups.items()]


def _braced(differing: list[str]) -> list[str]:
    if len(differing) > 3 and differing[0].isdecimal():
        first = int(differing[0])
        if differing == [str(first + step) for step in range(len(differing))]:
            return [f"{{{first} to {differing[-1]}}}"]
    return [f"{{{', '.join(differing)}}}"] if differing[1:] else differing
