"""Tells which parts of a command that a user wrote must not be shared.

No pattern knows every way to pass a password. So an argument is withheld unless it can be seen to
be harmless: the name of an option, a round number, an address, or a level of the trial.
"""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from store.secrets import Secrets

#: The name that stands in for an argument.
WITHHELD = "withheld"
_HARMLESS = re.compile(
    r"--[a-z]+(?:[-_][a-z]+)*"  # A long option. After one dash may come a value, as in -pSECRET.
    r"|\d{1,3}0*(?:\.\d{1,3})?[A-Za-z%]{0,2}"  # 30s, 0.5, 8080 and 100000, but no PIN.
    r"|(?:localhost|(?:\d{1,3}\.){3}\d{1,3}|\[[\da-f:]+\])(?::\d+)?"
    r"|/dev/\w+|\d?[<>]+(?:&\d|/dev/null)"
    r"|/\S*/nicbench-work\.[\w-]+/[\w./-]+"  # A file in the run's private folder.
    r"|<\w+>"  # A secret that has been taken out already.
)
_URL = re.compile(r"[a-z][a-z0-9+]*://(?:(?P<login>\S*)@)?[\w.:\[\]-]*/?(?P<rest>[^@\s]*)")
_ASSIGNMENT = re.compile(r"(?P<name>--[a-z][a-z_-]*|[A-Za-z_]\w*)=(?P<value>.*)", re.S)
#: A tool may print a part of an argument, such as the token of a header or a password of a script.
_PART_PATTERNS = [re.compile(each) for each in (r"""[^\s'"]+""", r"""[^\s'":=@&?,;/]+""")]
#: Such a part is taken for a word of the language, which output may well have by chance.
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{0,6}:?")


def configured_commands(config: Any, key: str = "", parent: str = "") -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each shell command in a stored `config`, such as a meter's."""
    if isinstance(config, Mapping):
        for name, value in config.items():
            if name not in ("environment", "sweep", "sweeps"):
                yield from configured_commands(value, name, key)
    elif isinstance(config, list):
        for value in config:
            yield from configured_commands(value, key, parent)
    elif isinstance(config, str) and " " in config.strip():
        if key == "command":
            yield parent, config
        elif key == "notify" or key.endswith("_command"):
            yield key, config


def private_arguments(command: str, levels: Collection[str], public: Collection[str]) -> Secrets:
    """Return what must be withheld of a command line.

    `levels` are those of its trial, and `public` the names of the variables that are no secret.
    """
    variables, arguments = _parse(command)
    values = {
        value
        for argument in arguments
        for value in _private_values(argument)
        if value not in levels and not _HARMLESS.fullmatch(value)
    }
    withheld = Secrets(frozenset((WITHHELD, value) for value in values))
    return Secrets.joined([Secrets.among(variables, public), withheld])


def _parse(command: str) -> tuple[dict[str, str], Sequence[str]]:
    """Return a command's variables and arguments, without its program and what we put before it."""
    try:
        words = shlex.split(command)
    except ValueError:
        words = command.split()
    if len(words) == 3 and words[:2] == ["sh", "-c"] and words[2].startswith("cd "):
        return _parse(words[2])
    if words[:1] == ["cd"] and words[2:4] == ["&&", "exec"]:
        words = words[4:]
    if words[:1] == ["env"]:
        words = words[1:]
    variables = {}
    while words and (match := _ASSIGNMENT.fullmatch(words[0])):
        variables[match["name"]] = match["value"]
        words = words[1:]
    if words[:2] == ["taskset", "-c"]:
        words = words[3:]
    # The shell's reading of a word with a backslash does not stand in the command's text.
    escaped = [word.strip("'\"") for word in command.split() if "\\" in word]
    return variables, [*words[1:], *escaped]


def _private_values(argument: str) -> Iterator[str]:
    """Yield the values in an argument, each whole and in the parts that a tool might print."""
    if _HARMLESS.fullmatch(argument):
        return
    if (option := _ASSIGNMENT.fullmatch(argument)) and argument.startswith("--"):
        argument = option["value"]
    url = _URL.fullmatch(argument)
    for value in filter(None, url.group("login", "rest") if url else [argument]):
        yield value
        if re.match(r"-[A-Za-z]\S*[^a-z_-]", value):
            yield value[2:]
        for pattern in _PART_PATTERNS:
            yield from (part for part in pattern.findall(value) if not _PLAIN_WORD.fullmatch(part))
