"""`{name}` in a command, a file or a pattern."""

import re
from collections.abc import Mapping

_NAME = r"\{(?P<name>[A-Za-z_][\w-]*)\}"
#: `{{x}}` stands for `{x}`. Braces around anything but a name, as in JSON or awk, stay as they are.
_IN_COMMAND = re.compile(r"\{\{(?P<kept>(?:[^{}]|\{\w+\})*)\}\}|" + _NAME, re.ASCII)


def unknown_names(argument: str, known: Mapping[str, object]) -> list[str]:
    """`${HOME}` is the shell's, and `%{time_total}` curl's."""
    return [
        found["name"]
        for found in _IN_COMMAND.finditer(argument)
        if found["name"] and found["name"] not in known
        if not argument[: found.start()].endswith(("$", "%"))
    ]


def in_command(argument: str, values: Mapping[str, str]) -> str:
    def filled(found: re.Match[str]) -> str:
        return _value(found, values) if found["name"] else f"{{{in_text(found['kept'], values)}}}"

    return _IN_COMMAND.sub(filled, argument)


def in_text(text: str, values: Mapping[str, str]) -> str:
    """All other braces stay. A value is never looked into for further names."""
    return re.sub(_NAME, lambda found: _value(found, values), text)


def in_pattern(pattern: str, values: Mapping[str, str]) -> str:
    return in_text(pattern, {name: re.escape(value) for name, value in values.items()})


def _value(found: re.Match[str], values: Mapping[str, str]) -> str:
    value = values.get(found["name"], found[0])
    before, after = found.string[: found.start()], found.string[found.end() :]
    in_url = before.endswith("//") or after.startswith(":")
    ipv6 = found["name"] in ("address", "client_address") and ":" in value
    return f"[{value}]" if ipv6 and in_url else value


def spelled(level: object) -> str:
    """Tools that take a whole number refuse `2.0`."""
    return str(level).removesuffix(".0") if isinstance(level, float) else str(level)
