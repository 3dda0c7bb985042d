"""The check that a pattern has taken a whole number from a tool's output.

`([\\d.]+)` also matches a part of `1:02.50`, `-3.5`, `12,5` or `5.82k`. What stands next to the
match belongs to the number, unless the pattern itself spells it out, as one for a line of CSV does
with its commas.
"""

import re

from experiments.workload.units import in_base_units

#: How far around a match the rest of its number is looked for.
_REACH = 40
#: How far a pattern is taken to look before and after its match.
_CONTEXT = 2000
#: Digits, with all that tools print between the digits of one number.
_DIGITS = re.compile(
    r"0x[0-9a-fA-F]+|((?<![\w.])\.)?\d+(([.,:hm'_\u2019\u00a0\u2009\u202f]|[eE][-+]?)\d+)*",
    re.ASCII,
)
_THOUSANDS = r"[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?"
#: In other digits with commas, the commas separate fields.
_WITH_COMMAS = re.compile(rf"{_THOUSANDS}|[\d:hm]+,\d+([eE][-+]?\d+)?|\d+(\.\d{{3}})+,\d+")
#: `48 213` may be one number or two columns, and only the pattern can say which.
_WITH_SPACES = re.compile(r"(?<![\w.,:/-])[1-9]\d{0,2}( \d{3})+([.,]\d+)?(?![\d%])", re.ASCII)
_FIELD = re.compile(r"[^,]+")
_MINUS = re.compile(r"(?<![\w)\]-])[-\u2212]")
_UNIT = re.compile(r" ?(?P<word>[^\W\d_]+)")
_MULTIPLIER = re.compile(r" ?[kKMG]i?|[mT]")
#: Tools write MB for MiB, so sizes of units that are this close count as the same.
_SAME_SIZE = 1.2


def whole_number(match: re.Match[str], group: int | str, unit: str) -> str:
    """Return the number of which the match's group is only a part, or else an empty string.

    `unit` is that in which the group is about to be read.
    """
    output = match.string
    start, end = match.span(group)
    first, last = _with_spaced_groups(match, group, _digits_around(match, group))
    if first and _MINUS.match(output, first - 1) and not _spells_out(match, group, first - 1):
        first -= 1
    printed = _UNIT.match(output, last)
    if printed and _changes_size(printed, unit):
        prefix = printed.start("word")
        others = [each for each in ("", *"kKMGmu") if each.lower() != output[prefix].lower()]
        if all(_spells_out(match, group, prefix, other) for other in others):
            printed = None
        last = printed.end() if printed else last
    return output[first:last] if (first, last) != (start, end) else ""


def _digits_around(match: re.Match[str], group: int | str) -> tuple[int, int]:
    """Return the group's span, widened to all digits of its number."""
    output = match.string
    start, end = match.span(group)
    first, last = _touching(_DIGITS, output, (max(0, start - _REACH), end + _REACH), (start, end))
    digits, before = output[first:last], output[first - 1 : first]
    if re.fullmatch(_THOUSANDS, digits) and before not in (",", "["):
        return first, last
    named = {
        place
        for place in (start - 1, end)
        if 0 <= place < len(output) and output[place] in ",:hm_"
        if _spells_out(match, group, place)
    }
    if any(output[place] == "," for place in named) or not _WITH_COMMAS.fullmatch(digits):
        first, last = _touching(_FIELD, output, (first, last), (start, end))
    return start if start - 1 in named else first, end if end in named else last


def _with_spaced_groups(
    match: re.Match[str], group: int | str, span: tuple[int, int]
) -> tuple[int, int]:
    """Return the span, widened to a number such as `48 213` unless the pattern has it as columns."""
    start, end = span
    first, last = _touching(
        _WITH_SPACES, match.string, (max(0, start - _REACH), end + _REACH), span
    )
    gaps = [gap for gap in (start - 1, end) if first <= gap < last]
    is_columns = any(
        match.start() < gap < match.end() - 1 and _spells_out(match, group, gap) for gap in gaps
    )
    return span if is_columns else (first, last)


def _touching(
    pattern: re.Pattern[str], output: str, within: tuple[int, int], span: tuple[int, int]
) -> tuple[int, int]:
    """Return the span, widened by each match of the pattern that overlaps it."""
    start, end = span
    for found in pattern.finditer(output, *within):
        if found.start() < span[1] and span[0] < found.end():
            start, end = min(start, found.start()), max(end, found.end())
    return start, end


def _spells_out(match: re.Match[str], group: int | str, place: int, other: str = "~") -> bool:
    """Return whether the pattern would miss its number if `other` stood at this place."""
    # Only the match's surroundings are copied, as a histogram has thousands of matches.
    output, cut = match.string, max(0, min(place, match.start()) - _CONTEXT)
    changed = output[cut:place] + other + output[place + 1 : max(place, match.end()) + _CONTEXT]
    again = match.re.match(changed, match.start() - cut)
    return again is None or tuple(at + cut for at in again.span(group)) != match.span(group)


def _changes_size(printed: re.Match[str], unit: str) -> bool:
    """Return whether the word after a number gives it another size than `unit` does."""
    word = printed["word"]
    if _MULTIPLIER.fullmatch(printed[0]):
        return not unit.lower().startswith(word[0].lower())
    size, base = in_base_units(1, word)
    own_size, own_base = in_base_units(1, unit.partition("/")[0])
    same_kind = base.partition("/")[0] == own_base.partition("/")[0]
    return same_kind and not 1 / _SAME_SIZE < size / own_size < _SAME_SIZE
