"""The error that users see as a message, never as a traceback."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """Something the user can put right. The message gives the cause and the fix."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> str:
    """Say that `name` is none of `choices`, and which of them is nearest."""
    names = [str(choice) for choice in choices]
    nearest = difflib.get_close_matches(str(name)[:100].lower(), names, n=1, cutoff=0.4)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"unknown {kind} {str(name)[:100]!r}.{hint} Choices: {', '.join(names) or 'none'}"
