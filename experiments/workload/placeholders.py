"""The filling in of `{name}` in a workload's commands, files and patterns."""

import re
from collections.abc import Mapping

_NAME = r"\{(?P<name>[A-Za-z_][\w-]*)\}"
#: `{{x}}` stands for `{x}`. Braces around anything but a name, as in JSON or awk, stay as they are.
_IN_COMMAND = re.compile(r"\{\{(?P<kept>(?:[^{}]|\{\w+\})*)\}\}|" + _NAME, re.ASCII)


def unknown_names(argument: str, known: Mapping[str, object]) -> list[str]:
    """Return an argument's placeholders that are not `known`.

    `${HOME}` is the shell's and `%{time_total}` is curl's, so neither counts.
    """
    return [
        match["name"]
        for match in _IN_COMMAND.finditer(argument)
        if match["name"] and match["name"] not in known
        if not argument[: match.start()].endswith(("$", "%"))
    ]


def in_command(argument: str, values: Mapping[str, str]) -> str:
    """Fill in one argument of a command, in which `{{x}}` stands for `{x}`."""

    def filled(match: re.Match[str]) -> str:
        if match["name"]:
            return _value(match, values)
        return "{" + in_text(match["kept"], values) + "}"

    return _IN_COMMAND.sub(filled, argument)


def in_text(text: str, values: Mapping[str, str]) -> str:
    """Fill in a text. All other braces stay, and a value is never searched for further names."""
    return re.sub(_NAME, lambda match: _value(match, values), text)


def in_pattern(pattern: str, values: Mapping[str, str]) -> str:
    """Fill in a regular expression, so that each value matches only itself."""
    return in_text(pattern, {name: re.escape(value) for name, value in values.items()})


def _value(match: re.Match[str], values: Mapping[str, str]) -> str:
    value = values.get(match["name"], match[0])
    before, after = match.string[: match.start()], match.string[match.end() :]
    in_url = before.endswith("//") or after.startswith(":")
    ipv6 = match["name"] in ("address", "client_address") and ":" in value
    return f"[{value}]" if ipv6 and in_url else value


def as_text(level: object) -> str:
    """Return a level as a command gets it: `2` for 2.0, which many tools would refuse."""
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)
