"""Tells which parts of the commands and levels that a user wrote must not be shared.

No pattern knows every way to pass a password. So an argument is withheld unless it can be seen to
be harmless: the name of an option, a round number, an address, or a level of the trial.
"""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from store.records import Record
from store.scrubber import SECRET_NAME, SecretScrubber
from store.secrets import MIN_LENGTH, WITHHELD, Secrets

#: The key of a stored `config` that lists the commands of the user's own profiles.
PROFILE_COMMANDS = "profile_command"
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
#: A value of under `MIN_LENGTH` characters is withheld only if it is a whole argument of this form.
_SHORT_ARGUMENT = re.compile(r"\w\S{1,2}")
#: The steps that ran one of a profile's commands, and the form in which others hold one.
_PROFILE_STEP = re.compile(r"(counter|offload|card|fallbacks|source)-(before|after)|enter|leave-.*")
_PROFILE_CONDITION = re.compile(r"""\(eval ((?:'[^']*'|"'")+)\) >/dev/null""")
_PASSWORD_NAME = re.compile(r"pass|secret|psk", re.I)
_SWITCH = re.compile(r"yes|no|on|off|true|false|none", re.I)
#: A shorter level of a factor such as `private_key` names a kind, and is no key or token.
_MIN_KEY_LENGTH = 16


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
        elif key in ("notify", "start", "stop") or key.endswith("_command"):
            yield key, config


def profile_commands_in(record: Record) -> Iterator[tuple[str, str]]:
    """Yield the name and the text of each command that a record has from any profile.

    This is for runs of 0.2.0 and earlier, which do not list those of the user's own profiles.
    """
    for name, step in record.steps.items():
        commands = []
        if _PROFILE_STEP.fullmatch(name):
            commands = [re.sub(r"\Aexport INTERFACE=.*\n", "", step.command)]
        elif name.startswith("kernel-"):
            commands = [shlex.split(each)[0] for each in _PROFILE_CONDITION.findall(step.command)]
        yield from configured_commands({PROFILE_COMMANDS: commands})


def secret_levels(points: Sequence[Mapping[str, Any]]) -> Secrets:
    """Return the secrets in the levels of a user's own points. Each has a name of its own.

    Such a level has the form of a secret, as a URL with a password has, or its factor is named as one.
    """
    values: dict[str, None] = {}
    for factor in dict.fromkeys(name for point in points for name in point):
        given = (point.get(factor) for point in points)
        levels = dict.fromkeys(level for level in given if isinstance(level, str))
        for level in levels:
            (scrubber := SecretScrubber()).scrub_text(level)
            is_named = _is_named_as_secret(factor, level, is_compared=len(levels) > 1)
            values |= dict.fromkeys([level] if is_named else sorted(scrubber.found))
    return Secrets(frozenset((f"{WITHHELD}_{n}", value) for n, value in enumerate(values, 1)))


def _is_named_as_secret(factor: str, level: str, *, is_compared: bool) -> bool:
    """Tell `password: hunter2` from `password: [short, long]`, `psk: on` and `private_key: rsa2048`."""
    if not SECRET_NAME.search(factor) or _SWITCH.fullmatch(level):
        return False
    if _PASSWORD_NAME.search(factor):
        return not (is_compared and _PLAIN_WORD.fullmatch(level))
    return len(level) >= _MIN_KEY_LENGTH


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
        parts = [part for pattern in _PART_PATTERNS for part in pattern.findall(value)]
        parts = [value, *(part for part in parts if not _PLAIN_WORD.fullmatch(part))]
        if re.match(r"-[A-Za-z]\S*[^a-z_-]", value):
            parts.append(value[2:])
        yield from (part for part in parts if len(part.strip()) >= MIN_LENGTH)
        if _SHORT_ARGUMENT.fullmatch(value):
            yield value
