"""Arithmetic on a workload's metrics and factors, such as `errors / requests`.

Jinja's sandbox works a formula out, once we have seen that it holds only numbers, names, the four
operations and brackets. A name stands for a number, and never for text.
"""

import functools
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from parsers import ParseError

_LONGEST = 200
_ALLOWED = "A formula has numbers, names, + - * / and brackets, as in errors / (errors + replies)"
#: A name may be written as it is in a command.
_IN_BRACES = re.compile(r"\{(\w+)\}", re.ASCII)
_CHARACTERS = re.compile(r"[\w .+*/()-]+", re.ASCII)


class _Compiled(NamedTuple):
    names: tuple[str, ...]
    evaluate: Callable[[Mapping[str, float]], Any]


def names(formula: str) -> tuple[str, ...]:
    """Return the names in a formula. Raise `ParseError` if the text is no formula."""
    return _compile(formula).names


def value(formula: str, numbers: Mapping[str, object]) -> float:
    """Return a formula's value. Raise `ParseError` if these numbers give it none."""
    compiled, given = _compile(formula), {}
    for name in compiled.names:
        if not isinstance(number := numbers.get(name), int | float):
            raise ParseError(f"`{formula}` needs a number for {name}")
        given[name] = float(number)
    try:
        result = float(compiled.evaluate(given))
    except ZeroDivisionError:
        raise ParseError(f"`{formula}` divides by zero") from None
    if not math.isfinite(result):
        raise ParseError(f"`{formula}` is not a finite number")
    return result


@functools.cache
def _compile(formula: str) -> _Compiled:
    # Every command imports this module, and few of them meet a formula.
    from jinja2 import TemplateSyntaxError, nodes
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    if len(formula) > _LONGEST:
        raise ParseError(f"a formula has at most {_LONGEST} characters")
    text = _IN_BRACES.sub(r" \1 ", formula)
    refusal = ParseError(f"cannot read {formula!r}. {_ALLOWED}")
    if not _CHARACTERS.fullmatch(text):
        raise refusal
    sandbox = ImmutableSandboxedEnvironment()
    operations = (nodes.Add, nodes.Sub, nodes.Mul, nodes.Div, nodes.Neg, nodes.Pos)
    found: dict[str, None] = {}
    try:
        (output,) = sandbox.parse("{{ " + text + " }}").body
        for node in output.find_all(nodes.Node):
            if isinstance(node, nodes.Name) and node.name != "self":
                found[node.name] = None
            elif isinstance(node, nodes.Const) and type(node.value) in (int, float):
                if not math.isfinite(node.value):
                    raise refusal
            elif not isinstance(node, operations):
                raise refusal
        return _Compiled(tuple(found), sandbox.compile_expression(text))
    except (TemplateSyntaxError, SyntaxError, RecursionError):
        raise refusal from None
