"""Logs as people save them: any usual encoding, line ending and terminal noise."""

import re
from pathlib import Path

from charset_normalizer import from_bytes

from parsers.values import ParseError

MAX_BYTES = 16 * 2**20
MAX_LINES = 1_000_000
# No result line of any tool is nearly this long. Skipping longer ones bounds each regex's work.
MAX_LINE = 1000

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "latin_1"]
_ANY_MESS = float("inf")
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9")
_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|\][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # window titles
    r"|[()][0-~]|[=>78M])"
)
_INVISIBLE = re.compile("[\x01-\x08\x0e-\x1f\x7f\u200b-\u200f\u2060\ufeff]")
# A shell returns to the start of the line before a command's first output.
_REDRAW = re.compile(r"(?<=\n)\r+")
_RETURNS = re.compile(r"\r{1,3}\n|\r")
_TOO_BIG = f"larger than the limit of {MAX_BYTES // 2**20} MiB; keep only the tool's output"


def read(path: str | Path) -> str:
    """The file's text, cleaned, with its lines numbered as an editor numbers them."""
    try:
        with Path(path).open("rb") as file:
            # Not the size on disk, which a pipe lacks.
            return clean(decode(file.read(MAX_BYTES + 1)))
    except ParseError as error:
        raise error.within(path) from None


def decode(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise ParseError(_TOO_BIG)
    if data.startswith(_PACKED):
        raise ParseError("a compressed file, not text; unpack it first")
    # UTF-16 without a mark needs no case: clean() drops its zero bytes, and results are ASCII.
    return str(from_bytes(data, cp_isolation=_ENCODINGS, threshold=_ANY_MESS).best())


def clean(text: str) -> str:
    """Drop what a terminal or an editor added. Every line ends in a bare line feed."""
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


def lines(text: str) -> list[tuple[int, str]]:
    """Each line that is not blank, with its number, and with single spaces between its words."""
    return [
        (number, " ".join(words))
        for number, line in enumerate(clean(text).split("\n"), 1)
        if len(line) <= MAX_LINE and (words := line.split())
    ]
