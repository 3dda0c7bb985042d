"""The decoding of files that people have saved."""

import math

from charset_normalizer import CharsetMatch, from_bytes

# Given every encoding that it knows, the library takes a short Latin file for Chinese or Cyrillic.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_UNMARKED_UTF_16 = ["utf_16_le", "utf_16_be"]


def decode(data: bytes, *, appended: bool = False) -> str:
    """Return the text in `data`, in whichever usual encoding it was saved.

    `appended` says that the end may be in another encoding than the start, as in a log. Such a file
    would pass for UTF-16 without a mark and lose its start, so its zero bytes are left to the caller.
    """
    encodings = _ENCODINGS if appended else _ENCODINGS + _UNMARKED_UTF_16
    # With no threshold, text that does not look like prose, such as a table, is decoded too.
    readings = from_bytes(
        data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False
    )
    return str(min(readings, key=_rank))


def _rank(reading: CharsetMatch) -> tuple[bool, bool]:
    """Put text before what has zero bytes, and UTF-8 first, however odd the library finds its words."""
    return "\0" in str(reading), "utf_8" not in reading.could_be_from_charset
