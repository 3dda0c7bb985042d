"""A log as people save it, turned into clean numbered lines, and the search of those lines."""

import re
from collections.abc import Container
from pathlib import Path

from parsers.values import ParseError
from store.encoding import decode

MAX_BYTES = 16 * 2**20
MAX_LINES = 1_000_000
# No result line of any tool is nearly this long. Skipping longer ones bounds each regex's work.
MAX_LINE_LENGTH = 1000

#: Lines of a log, each with its number.
Lines = list[tuple[int, str]]

_COMPRESSED = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9")
# Rich's decoder keeps the window title that bash's prompt sets, and takes quadratic time on it.
_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # window titles
    r"|[()][0-~]|[=>78M])"
)
_INVISIBLE = re.compile("[\x01-\x08\x0e-\x1f\x7f\u200b-\u200f\u2060\ufeff]")
# A shell returns to the start of the line before a command's first output.
_REDRAW = re.compile(r"(?<=\n)\r+")
_RETURNS = re.compile(r"\r{1,3}\n|\r")
_NOT_A_NUMBER = re.compile(r"(?<![a-z])-?(?:nan|inf)")
_MINUS = re.compile(r"(?<![\w-])-(?=\d)")
_TOO_BIG = f"larger than the limit of {MAX_BYTES // 2**20} MiB; keep only the tool's output"


def read(path: str | Path) -> str:
    """Return a file's text, decoded and cleaned. Its lines keep the numbers that an editor shows."""
    with Path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)  # A pipe has no size to ask for.
    try:
        return text_of(data)
    except ParseError as error:
        raise error.in_file(path) from None


def text_of(data: bytes) -> str:
    """Return a saved log's text, decoded and cleaned."""
    if len(data) > MAX_BYTES:
        raise ParseError(_TOO_BIG)
    if data.startswith(_COMPRESSED):
        raise ParseError("a compressed file, not text; unpack it first")
    return clean(decode(data, appended=True))


def clean(text: str) -> str:
    """Return the text without what a terminal or an editor added, and with bare line feeds."""
    if len(text) > MAX_BYTES:
        raise ParseError(_TOO_BIG)
    # PowerShell's >> appends UTF-16, with its mark, to a file in any encoding.
    text = text.replace("\xff\xfe", "").replace("\x00", "").replace("\xa0", " ")
    text = _INVISIBLE.sub("", _ESCAPE.sub("", text))
    if "\r" in text:
        text = _RETURNS.sub("\n", _REDRAW.sub("", text))
    if text.count("\n") > MAX_LINES:
        raise ParseError(f"longer than the limit of {MAX_LINES:,} lines")
    return text


def numbered_lines(text: str) -> Lines:
    """Return each line that is not blank, cleaned and with single spaces between its words."""
    return [
        (number, " ".join(words))
        for number, line in enumerate(clean(text).split("\n"), 1)
        if len(line) <= MAX_LINE_LENGTH and (words := line.split())
    ]


def split_runs(
    lines: Lines,
    start: re.Pattern[str],
    result: re.Pattern[str],
    tool: str,
    other_results: Container[int] = (),
) -> list[Lines]:
    """Split a log into the runs of a tool. A log with no run is refused.

    A run begins at a `start` line, or at a second result. A result is a line that matches `result`,
    or whose number is in `other_results`. What precedes the first run, such as a banner, is dropped.
    """
    runs: list[Lines] = []
    has_result = False
    for number, line in lines:
        is_result = number in other_results or bool(result.search(line))
        if start.search(line) or (is_result and (has_result or not runs)):
            runs.append([])
            has_result = False
        if runs:
            runs[-1].append((number, line))
            has_result |= is_result
    if not runs:
        raise no_result(lines, tool)
    return runs


def find(lines: Lines, pattern: str) -> tuple[int, re.Match[str]] | None:
    """Return the number and the match of the first line that matches `pattern` as a whole."""
    compiled = re.compile(pattern)
    for number, line in lines:
        if match := compiled.fullmatch(line):
            return number, match
    return None


def require(lines: Lines, pattern: str, what: str) -> tuple[int, re.Match[str]]:
    """Return what `find` does, or refuse the log. `what` names the line in the error."""
    if found := find(lines, pattern):
        return found
    for number, line in lines:
        if re.fullmatch(pattern, _MINUS.sub("", _NOT_A_NUMBER.sub("0", line))):
            raise ParseError(f"a value is negative or not a number: {line[:120]}", number)
    raise cut_off(what, lines[-1][0])


def refuse_on(lines: Lines, pattern: re.Pattern[str], cause: str) -> None:
    """Refuse the log if a line has `pattern`, with which the tool itself reports a failure."""
    for number, line in lines:
        if pattern.search(line):
            raise ParseError(f"{cause}: {line[:200]}", number)


def cut_off(what: str, line: int) -> ParseError:
    """Return the error for a log that lacks `what`."""
    return ParseError(f"the log is cut off or damaged: {what} is missing or incomplete", line)


def no_result(lines: Lines, tool: str) -> ParseError:
    """Return the error for a log in which the tool printed no result at all."""
    if not lines:
        return ParseError(f"no output of {tool}: the log is empty", 1)
    number, line = lines[-1]
    return ParseError(f"no result of {tool}; the log ends with {line[:120]!r}", number)
