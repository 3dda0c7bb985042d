"""Finding where each run of a tool starts in a log that may hold several."""

import re

from parsers.values import ParseError

Lines = list[tuple[int, str]]

_IMPOSSIBLE = re.compile(r"(?<![a-z])-?(nan|inf)|(?<![\w-])-(?=\d)")


def split(lines: Lines, start: re.Pattern[str], result: re.Pattern[str], tool: str) -> list[Lines]:
    """Cut the log before each `start` line, and before a `result` line that a run already has.

    Lines before the first of either kind, such as a login banner, belong to no run.
    """
    runs: list[Lines] = []
    has_result = False
    for number, line in lines:
        is_result = bool(result.search(line))
        if start.search(line) or (is_result and (has_result or not runs)):
            runs.append([])
            has_result = False
        if runs:
            runs[-1].append((number, line))
            has_result |= is_result
    if not runs:
        raise nothing(lines, tool)
    return runs


def find(lines: Lines, pattern: str) -> tuple[int, re.Match[str]] | None:
    """The first line that is all `pattern`, with its number."""
    compiled = re.compile(pattern)
    return next(((n, found) for n, line in lines if (found := compiled.fullmatch(line))), None)


def need(lines: Lines, pattern: str, what: str) -> tuple[int, re.Match[str]]:
    if found := find(lines, pattern):
        return found
    for number, line in lines:
        if (mended := _IMPOSSIBLE.sub(lambda m: "0" * bool(m[1]), line)) != line and re.fullmatch(
            pattern, mended
        ):
            raise ParseError(f"a value is negative or not a number: {line[:120]}", number)
    raise cut_off(what, lines[-1][0])


def cut_off(what: str, line: int) -> ParseError:
    return ParseError(f"the log is cut off or damaged: {what} is missing or incomplete", line)


def refuse_on(lines: Lines, pattern: re.Pattern[str], cause: str) -> None:
    """Refuse a log in which the tool itself reports a failure."""
    for number, line in lines:
        if pattern.search(line):
            raise ParseError(f"{cause}: {line[:200]}", number)


def nothing(lines: Lines, tool: str) -> ParseError:
    if not lines:
        return ParseError(f"no output of {tool}: the log is empty", 1)
    number, line = lines[-1]
    return ParseError(f"no result of {tool}; the log ends with {line[:120]!r}", number)
