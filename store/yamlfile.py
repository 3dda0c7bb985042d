"""Reading the YAML files that users write, with the file and line in every error message.

`load` keeps each scalar as text, so `1.10`, `no` and `010` stay as they were written. `validate`
then gives them their types, from a pydantic model. Only `~`, `null` and an empty value are None.
What YAML would read without a word, but hardly as it was meant, is refused.
"""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, Self, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails
from yaml.reader import ReaderError

from store.encoding import decode
from store.errors import UserError, unknown

MAX_BYTES = 256 * 1024
#: Aliases let a small file stand for a huge one.
MAX_VALUES = 50_000
MAX_DEPTH = 20

_VALIDATING_A_FILE = {"from": "file"}
#: YAML allows no tab at the end of a line or before a comment, where nobody can see one.
_INVISIBLE_TAB = re.compile(r"\t(?=[ \t]{0,80}(#|\r|$))", re.MULTILINE)
#: In a list, YAML reads `8,192` and `1,5k` as two items each.
_NUMBER_WITH_COMMA = re.compile(r"\d{1,3},\d{3}|\d,\d+ ?[A-Za-z]+")
_ZEROS_AFTER_COMMA = re.compile(r"\d{1,3},0\d\d")
#: YAML leaves `!abc` and `&abc` out of a value. `!!str`, and an anchor before a value, are meant so.
_TAG_OR_LONE_ANCHOR = re.compile(r"!(?!![a-z]+\s)|&[\w-]+ *[],}]")
#: What to add to a syntax error, by a piece of the parser's message.
_SYNTAX_HINTS = {
    "\\t": " Indent with spaces, not tabs.",
    "'['": ' Put an IPv6 target in quotes: "me@[2001:db8::5]:22".',
    "'`'": " Remove the ``` lines that came with the example.",
    "escape": " Write a Windows path without double quotes.",
}
#: What a value should have been, by pydantic's type of error.
_EXPECTED = {
    "model_type": "expected `key: value` pairs here",
    "dict_type": "expected `key: value` pairs here",
    "tuple_type": "expected a list, such as [a, b]",
    "list_type": "expected a list, such as [a, b]",
    "string_type": "expected one value here, in quotes if it has a comma or a bracket",
}

ModelT = TypeVar("ModelT", bound=BaseModel)
#: The keys and list indices that lead from the top of a document to one of its values.
KeyPath = Sequence[str | int]


class Model(BaseModel):
    """The base of every model of settings. It is frozen, and refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, given: Any, info: ValidationInfo) -> Any:
        """Take `nics:` alone as no `nics:` at all. An unknown key stays, so that it is refused."""
        if info.context != _VALIDATING_A_FILE or not isinstance(given, dict):
            return given
        known = _allowed_keys(cls, [])
        return {key: value for key, value in given.items() if value is not None or key not in known}


class Mismatch(UserError):
    """Each value is allowed, but they do not go together."""


class LocatedText(str):
    """A key or a value, with the file and line where it was written."""

    location: str
    #: Whether it was written in quotes or as a block, and so is surely meant as one text.
    quoted = False
    #: `0,1` for the `1` of `[0,1, 2]`: the list has a space after other commas, and not after this.
    with_previous = ""

    @classmethod
    def at(cls, text: str, location: str) -> Self:
        located = cls(text)
        located.location = location
        return located


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """Return the text of a file that a person has saved, in any usual encoding."""
    try:
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > max_bytes:
        raise UserError(f"{path} is larger than the limit of {max_bytes // 1024} KiB")
    text = decode(raw)
    return _INVISIBLE_TAB.sub(" ", text.replace("\N{NO-BREAK SPACE}", " "))


def load(path: Path, names_under: Collection[str] = ()) -> dict[str, Any]:
    """Return a YAML file's mapping, as dicts, lists, `LocatedText` and None.

    Under the keys `names_under`, `{a, b}` may stand for `{a:, b:}`.
    """
    text = read_text(path)
    root = _parse(path, text)
    document = _DocumentBuilder(path, text, names_under).build(root, depth=0) if root else None
    if document is not None and not isinstance(document, dict):
        raise UserError(f"{path}, line 1: expected lines of the form `key: value`")
    return document or {}


def _parse(path: Path, text: str) -> yaml.Node | None:
    try:
        root: yaml.Node | None = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = ", ".join(filter(None, [error.context, error.problem]))
        hints = (hint for piece, hint in _SYNTAX_HINTS.items() if piece in str(error.problem))
        raise UserError(
            f"{path}, line {line}: not valid YAML: {problem}.{next(hints, '')}"
        ) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UserError(f"{path}, line {line}: a control character. Is this a text file?") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    return root


class _DocumentBuilder:
    """Turns one file's YAML nodes into Python values, within the limits on size and depth."""

    def __init__(self, path: Path, text: str, names_under: Collection[str]) -> None:
        self._path = path
        self._text = text
        self._names_under = names_under
        self._value_count = 0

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
            mapping[LocatedText.at(key.value, self._location(key))] = self.build(
                value, depth + 1, holds_names=depth == 0 and key.value in self._names_under
            )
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


def refuse(
    content: object, path: KeyPath, problem: str, kind: type[UserError] = UserError
) -> NoReturn:
    """Raise `problem` with the file and line of the value that `path` leads to in `content`."""
    raise kind(_prefixed(_locate(content, path), problem))


def _locate(content: object, path: KeyPath) -> str:
    """Return the file and line of what `path` leads to, or of the nearest thing that exists."""
    key_location = ""
    for step in path:
        if isinstance(content, Mapping) and step in content:
            key = next(key for key in content if key == step)
            key_location = getattr(key, "location", key_location)
            content = content[step]
        elif isinstance(content, list) and isinstance(step, int):
            content = content[step]
            key_location = "" if isinstance(content, Mapping) and content else key_location
    if not key_location and isinstance(content, Mapping):
        content = next(iter(content), None)
    return str(getattr(content, "location", key_location))


def validate(model: type[ModelT], content: object, path: Sequence[str] = ()) -> ModelT:
    """Return the part of `content` that `path` leads to as a `model`, or refuse it with its line."""
    part: Any = content
    for key in path:
        part = (part or {}).get(key)
    given = {} if part is None else part
    try:
        return model.model_validate(given, context=_VALIDATING_A_FILE)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        cause = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        kind = UserError if cause["loc"] else Mismatch
        refuse(content, [*path, *cause["loc"]], _describe(model, cause), kind)


def _describe(model: type[BaseModel], error: ErrorDetails) -> str:
    """Return one of pydantic's errors in words for the person who wrote the file."""
    keys = [step for step in error["loc"] if isinstance(step, str) and step != "[key]"]
    where = ".".join(keys)
    match error["type"]:
        case "extra_forbidden":
            return unknown("key", keys[-1], _allowed_keys(model, keys[:-1]))
        case "missing":
            return f"{where} is missing"
        case "literal_error":
            # pydantic gives the choices only as a phrase: 'a', 'b' or 'c'.
            phrase = str(error["ctx"]["expected"])
            choices = phrase.replace(" or ", ", ").replace("'", "").split(", ")
            return unknown(keys[-1], error["input"], choices)
        case "value_error":
            return _prefixed(where, str(error["ctx"]["error"]))
        case kind if kind in _EXPECTED:
            return _prefixed(where, _EXPECTED[kind])
    rule = error["msg"].lower().partition(", unable")[0]
    return f"{where}: {rule}, not {str(error['input'])[:60]!r}"


def _prefixed(where: str, problem: str) -> str:
    return f"{where}: {problem}" if where else problem


def _allowed_keys(model: type[BaseModel], keys: list[str]) -> list[str]:
    """Return the keys of the model that `keys` lead to from `model`."""
    for key in keys:
        if key in model.model_fields:
            model = _model_in(model.model_fields[key].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: object) -> type[BaseModel] | None:
    """Return the model that a type such as `dict[str, Check] | None` holds."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
