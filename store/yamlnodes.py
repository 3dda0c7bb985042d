"""Turns a parsed YAML file into dicts, lists and texts that know where they were written.

What YAML would read without a word, but hardly as it was meant, is refused. Where that depends on
what the value is for, the text is marked, and whoever knows that decides.
"""

import itertools
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any, NoReturn, Self

import yaml

from store.errors import UserError

#: Aliases let a small file stand for a huge one.
MAX_VALUES = 50_000
MAX_DEPTH = 20

#: In a list, YAML reads `8,192` and `1,5k` as two items each.
_NUMBER_WITH_COMMA = re.compile(r"\d{1,3},\d{3}|\d,\d+ ?[A-Za-z]+")
_ZEROS_AFTER_COMMA = re.compile(r"\d{1,3},0\d\d")
#: YAML leaves `!abc` and `&abc` out of a value. `!!str`, and an anchor before a value, are meant so.
_TAG_OR_LONE_ANCHOR = re.compile(r"!(?!![a-z]+\s)|&[\w-]+ *[],}]")
_ANCHOR = re.compile(r"&([\w-]+)\s+")


class LocatedText(str):
    """A key or a value, with the file and line where it was written."""

    location: str
    #: Whether it was written in quotes or as a block, and so is surely meant as one text.
    quoted = False
    #: `0,1` for the `1` of `[0,1, 2]`: the list has a space after other commas, and not after this.
    with_previous = ""
    #: `&word ` for the `text` of `&word text`, if no alias uses that anchor.
    unused_anchor = ""
    #: Whether it is a key that stands where a name was due, but is indented otherwise.
    may_be_name = False

    @classmethod
    def at(cls, text: str, location: str) -> Self:
        located = cls(text)
        located.location = location
        return located


class DocumentBuilder:
    """Turns one file's YAML nodes into Python values, within the limits on size and depth."""

    def __init__(self, path: Path, text: str, names_under: Collection[str]) -> None:
        self._path = path
        self._text = text
        self._names_under = names_under
        self._value_count = 0
        #: Whether the last thing read was a key under which a name could follow, or such a name.
        self._is_name_due = False

    def build(self, node: yaml.Node, depth: int, *, holds_names: bool = False) -> Any:
        self._value_count += 1
        if self._value_count > MAX_VALUES or depth > MAX_DEPTH:
            self._refuse(node, f"over the limit of {MAX_VALUES} values or {MAX_DEPTH} levels")
        if mark := _TAG_OR_LONE_ANCHOR.match(self._text, node.start_mark.index):
            self._refuse(node, f"put a value in quotes if it starts with {mark[0][0]!r}")
        if isinstance(node, yaml.SequenceNode):
            return self._list(node.value, depth)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth, holds_names)
        if _is_unquoted(node) and node.value in ("", "~", "null"):
            return None
        text = LocatedText.at(node.value, self._location(node))
        text.quoted = not _is_unquoted(node)
        text.unused_anchor = self._unused_anchor(node)
        self._is_name_due = False
        return text

    def _mapping(self, node: yaml.MappingNode, depth: int, holds_names: bool) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self._refuse(key, "a key must be plain text")
            if key.value in mapping:
                self._refuse(key, f"duplicate key {key.value!r}; keep one of them")
            is_empty = _is_unquoted(value) and not value.value
            if is_empty and self._text[value.start_mark.index - 1] != ":" and not holds_names:
                self._refuse(
                    key,
                    f"{key.value[:60]!r} has no value. Write `key: value` with a space after the "
                    "colon, and put a value in quotes if it has a comma or braces",
                )
            if self._unused_anchor(key):
                self._refuse(key, "put a key in quotes if it starts with '&'")
            name = LocatedText.at(key.value, self._location(key))
            name.may_be_name = self._is_name_due and (depth == 0 or len(node.value) == 1)
            opens_names = depth == 0 and key.value in self._names_under
            self._is_name_due = opens_names or holds_names
            mapping[name] = self.build(value, depth + 1, holds_names=opens_names)
        merge = mapping.get("<<")
        bases: list[Any] = merge if isinstance(merge, list) else [merge]
        if all(isinstance(base, dict) for base in bases):
            del mapping["<<"]
            for base in bases:
                mapping = mapping | base | mapping  # Its own keys come first, and its values win.
        return mapping

    def _list(self, nodes: list[yaml.Node], depth: int) -> list[Any]:
        items = [self.build(node, depth + 1) for node in nodes]
        for node in filter(_is_unquoted, nodes):
            if re.search(r"\n *- ", self._text[node.start_mark.index : node.end_mark.index]):
                self._refuse(node, "the next item is indented further than this one. Line them up")
        gaps = [b.start_mark.index - a.end_mark.index for a, b in itertools.pairwise(nodes)]
        has_spaces = any(gap != 1 for gap in gaps)
        for gap, (before, after) in zip(gaps, itertools.pairwise(items), strict=True):
            if gap != 1 or any(getattr(item, "quoted", True) for item in (before, after)):
                continue
            joined = f"{before},{after}"
            if has_spaces or _ZEROS_AFTER_COMMA.fullmatch(joined):
                after.with_previous = joined
            if _NUMBER_WITH_COMMA.fullmatch(after.with_previous):
                refuse_cut_value(after)
        return items

    def _unused_anchor(self, node: yaml.Node) -> str:
        anchor = _ANCHOR.match(self._text, node.start_mark.index) if _is_unquoted(node) else None
        if anchor and not re.search(rf"\*{anchor[1]}(?![\w-])", self._text):
            return f"&{anchor[1]} "
        return ""

    def _location(self, node: yaml.Node) -> str:
        return f"{self._path}, line {node.start_mark.line + 1}"

    def _refuse(self, node: yaml.Node, problem: str) -> NoReturn:
        raise UserError(f"{self._location(node)}: {problem}")


def _is_unquoted(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and node.style is None


def refuse_cut_value(item: LocatedText) -> NoReturn:
    """Refuse a list's item that may be the end of the one before it."""
    if _NUMBER_WITH_COMMA.fullmatch(item.with_previous):
        kind, fix = "number", "Write one as in 8000 or 1.5"
    else:
        kind, fix = "value", "Put one in quotes, or write it as in 0.5 if it is a fraction"
    raise UserError(
        f"{item.location}: is {item.with_previous[:60]} one {kind} or two? {fix}. "
        "For two, put a space after the comma"
    )
