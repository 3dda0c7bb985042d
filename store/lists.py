"""Checks on the lists in users' files, where a comma or a space can be read in two ways."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from store.yamlfile import refuse
from store.yamlnodes import LocatedText, refuse_cut_value

_NUMBER = r"[-+.]?\d[\d.]*[kKmMGu]?i?[Bbs]?"
#: Such as `1 16`, `1k; 16k` or `1, 16`.
_SEVERAL_NUMBERS = re.compile(rf"{_NUMBER}((,? +|; *){_NUMBER})+")
#: Such as `fast, slow`. Tools take a list without spaces, as in `a,b` or `0-3,8`.
_WORDS_WITH_COMMAS = re.compile(r"(?=.*, )[^\s,]+(, *[^\s,]+)+")
#: Such as `1,16`, which is no list of CPUs unless its factor's name says so.
_COUNTS = re.compile(rf"(?!0,){_NUMBER}(,{_NUMBER})+")
#: The factors whose every level is a list of numbers.
_LIST_FACTOR = re.compile(r"cpu|lcore|affinity|list|set$")
#: The two halves of an option's value, as in `0,1`, `pid,comm` or `crypto_null,name=a`.
_CUT_VALUE = re.compile(r".*\d,\d.*|.*[A-Za-z],[A-Za-z]+|.*,\w+=.*")


def levels(factors: Mapping[str, Any], factor: str, *, whole_numbers: bool = False) -> list[Any]:
    """Return a factor's levels, from a list or a single value. Refuse any that may be misread.

    With `whole_numbers`, `[4,2, 1]` can only be three levels. Otherwise `4,2` may be one.
    """
    given = factors[factor]
    listed = given if isinstance(given, list) else [given]
    unquoted = [level for level in listed if isinstance(level, LocatedText) and not level.quoted]
    holds_lists = bool(_LIST_FACTOR.search(factor))
    for level in unquoted:
        are_counts = not holds_lists and _COUNTS.fullmatch(level)
        lacks_brackets = level is given and (are_counts or _WORDS_WITH_COMMAS.fullmatch(level))
        if lacks_brackets or (_SEVERAL_NUMBERS.fullmatch(level) and not _are_alike(listed)):
            problem = (
                f"{factor}: is {level[:60]!r} one level or several? Write several as a list, such "
                "as [1, 16], and put a single one in quotes"
            )
            refuse(level, [], problem)
        if holds_lists and re.fullmatch(r".*\d,\d.*", level.with_previous):
            refuse_cut_value(level)
        is_fraction = re.fullmatch(r"-?\d+,\d+", level.with_previous)
        if is_fraction and not whole_numbers and not _are_rising(listed):
            refuse_cut_value(level)
    return listed


def _are_alike(listed: Sequence[object]) -> bool:
    """Return whether there are several levels of as many words each, as in `[64 64, 128 128]`."""
    return len(listed) > 1 and len({len(str(level).split()) for level in listed}) == 1


def _are_rising(listed: Sequence[object]) -> bool:
    """Return whether the plain numbers rise, as those of `[1,2, 4]` do, and those of `[0,5, 1]` do not."""
    numbers = [float(str(level)) for level in listed if re.fullmatch(r"-?\d+(\.\d+)?", str(level))]
    return all(first < second for first, second in itertools.pairwise(numbers))


def check_arguments(given: object) -> object:
    """Refuse a program's arguments if YAML has cut an option's value at a comma, as in `[-c, 0,1]`."""
    arguments = given if isinstance(given, list) else []
    for option, value, rest in zip(["", *arguments], arguments, arguments[1:], strict=False):
        is_value = "=" in value if str(value).startswith("-") else str(option).startswith("-")
        if is_value and _CUT_VALUE.fullmatch(getattr(rest, "with_previous", "")):
            refuse_cut_value(rest)
    return given
