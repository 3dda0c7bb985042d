"""The error that users see as a message, never as a traceback, and helpers that word it."""

import difflib
import errno
import re
from collections.abc import Iterable

_FIXES = {
    errno.ENOENT: "Check the path.",
    errno.ENOTDIR: "A part of this path is a file; name a folder.",
    errno.EEXIST: "A file is in the way; move it, or name another place.",
    errno.EISDIR: "Name a file.",
    errno.EACCES: "Change its permissions, or name another place.",
    errno.EPERM: "Change its permissions, or name another place.",
    errno.EROFS: "Copy it to where you can write.",
    errno.ENOSPC: "Make room, and give the same command again.",
}
#: The command, and numbers, names of files and ids, which differ from trial to trial.
_VARYING = re.compile(r"`[^`]*`|(?<!\S)\S*[\d/]\S*")


class UserError(Exception):
    """Something the user can put right. The message gives the cause and the fix."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> str:
    """Return a message that `name` is none of the `choices`, which suggests the nearest."""
    names = [str(choice) for choice in choices]
    nearest = difflib.get_close_matches(str(name)[:100].lower(), names, n=1, cutoff=0.4)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"unknown {kind} {str(name)[:100]!r}.{hint} Choices: {', '.join(names) or 'none'}"


def explained(error: Exception) -> str:
    """Return an error's message. For an error of the system, add the file and what to do."""
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{error.strerror}. {_FIXES.get(error.errno or 0, '')}".strip()


def reason_key(reason: str) -> str:
    """Return a key that is the same for all trials that ended for one cause. It is not for reading."""
    return _VARYING.sub("", reason)


def printable(text: str) -> str:
    """Return `text` as one line, with nothing that a terminal would take as a command."""
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)
