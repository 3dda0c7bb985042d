"""Checks on the lists in users' files, where a comma or a space can be read in two ways."""

import re
from collections.abc import Mapping
from typing import Any

from store.yamlfile import LocatedText, refuse, refuse_cut_value

#: Such as `1 16`, `1k; 16k` or `1, 16`.
_SEVERAL_NUMBERS = re.compile(r"[-+.]?\d[^\s;]*([\s;]+[-+.]?\d[^\s;]*)+")


def levels(factors: Mapping[str, Any], factor: str, *, whole_numbers: bool = False) -> list[Any]:
    """Return a factor's levels, from a list or a single value. Refuse any that may be misread.

    With `whole_numbers`, `[1,2, 4]` can only be three levels. Otherwise `1,2` may be one.
    """
    given = factors[factor]
    listed = given if isinstance(given, list) else [given]
    for level in listed:
        if not isinstance(level, LocatedText) or level.quoted:
            continue
        if _SEVERAL_NUMBERS.fullmatch(level) or (level is given and "," in level):
            problem = (
                f"{factor}: is {level[:60]!r} one level or several? Write several as a list, such "
                "as [1, 16], and put a single one in quotes"
            )
            refuse(level, [], problem)
        if not whole_numbers and re.fullmatch(r".*\d,\d.*", level.with_previous):
            refuse_cut_value(level)
    return listed


def check_arguments(given: object) -> object:
    """Refuse a program's arguments if YAML has cut one at a comma, as in `[-c, 0,1]`."""
    for argument in given if isinstance(given, list) else ():
        if getattr(argument, "with_previous", "") and not argument.startswith("-"):
            refuse_cut_value(argument)
    return given
