"""A module per tool: text in, typed values in base units out."""

from parsers.values import ParseError, Value

__all__ = ["ParseError", "Value"]
