"""Gives a user's command the variables that it names as `${NAME}`, which is how a secret is passed."""

import re
import shlex
from collections.abc import Mapping, Sequence

_SHELLS = ("sh", "ash", "bash", "dash", "ksh", "zsh")


def script_with_variables(script: str, variables: Mapping[str, str]) -> str:
    """Return a shell script that sets those of the variables that `script` names, and runs it.

    The others are left out, since one such as `http_proxy` could change what the script does.
    """
    named = [
        f"{name}={value}"
        for name, value in variables.items()
        if re.search(rf"\$(\{{#?)?{name}\b", script)
    ]
    return shlex.join(["env", *named, "sh", "-c", script]) if named else script


def fill_variables(words: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    """Return a command's words with the value in place of each `${NAME}` that `variables` has.

    What follows a shell is left to that shell, which would take a value in its script for code.
    """
    filled: list[str] = []
    for word in words:
        if word.rpartition("/")[2] in _SHELLS:
            break
        filled.append(re.sub(r"\$\{(\w+)\}", lambda it: variables.get(it[1], it[0]), word))
    return [*filled, *words[len(filled) :]]
