"""Reading the YAML files that users write, with the file and line in every error message.

`load` keeps each scalar as text, so `1.10`, `no` and `010` stay as they were written. `validate`
then gives them their types, from a pydantic model. Only `~`, `null` and an empty value are None.
"""

import itertools
import re
from collections.abc import Mapping, Sequence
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
        return _without_empty_values(given) if info.context == _VALIDATING_A_FILE else given


class Mismatch(UserError):
    """Each value is allowed, but they do not go together."""


class LocatedText(str):
    """A key or a value, with the file and line where it was written."""

    location: str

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


def load(path: Path) -> dict[str, Any]:
    """Return a YAML file's mapping, as dicts, lists, `LocatedText` and None."""
    root = _parse(path)
    document = _DocumentBuilder(path).build(root, depth=0) if root else None
    if document is not None and not isinstance(document, dict):
        raise UserError(f"{path}, line 1: expected lines of the form `key: value`")
    return document or {}


def _parse(path: Path) -> yaml.Node | None:
    text = read_text(path)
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

    def __init__(self, path: Path) -> None:
        self._path = path
        self._value_count = 0

    def build(self, node: yaml.Node, depth: int) -> Any:
        self._value_count += 1
        if self._value_count > MAX_VALUES or depth > MAX_DEPTH:
            self._refuse(node, f"over the limit of {MAX_VALUES} values or {MAX_DEPTH} levels")
        if isinstance(node, yaml.SequenceNode):
            self._refuse_thousands_separator(node.value)
            return [self.build(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth)
        unquoted = isinstance(node, yaml.ScalarNode) and node.style is None
        if unquoted and node.value in ("", "~", "null"):
            return None
        return LocatedText.at(node.value, self._location(node))

    def _mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self._refuse(key, "a key must be plain text")
            if key.value in mapping:
                self._refuse(key, f"duplicate key {key.value!r}; keep one of them")
            mapping[LocatedText.at(key.value, self._location(key))] = self.build(value, depth + 1)
        merge = mapping.get("<<")
        bases: list[Any] = merge if isinstance(merge, list) else [merge]
        if all(isinstance(base, dict) for base in bases):
            del mapping["<<"]
            for base in bases:
                mapping = mapping | base | mapping  # Its own keys come first, and its values win.
        return mapping

    def _refuse_thousands_separator(self, items: list[yaml.Node]) -> None:
        """Refuse a list such as `[8,000, 9,500]`, which YAML reads as four numbers."""
        pairs = list(itertools.pairwise(items))
        unspaced = [(a, b) for a, b in pairs if b.start_mark.index - a.end_mark.index == 1]
        for before, after in unspaced:
            match = re.fullmatch(r"\d{1,3},(\d)\d\d", f"{before.value},{after.value}")
            if match and (match[1] == "0" or len(unspaced) < len(pairs)):
                self._refuse(
                    before,
                    f"is {match[0]} one number or two? Leave the comma out, or put a space after it",
                )

    def _location(self, node: yaml.Node) -> str:
        return f"{self._path}, line {node.start_mark.line + 1}"

    def _refuse(self, node: yaml.Node, problem: str) -> NoReturn:
        raise UserError(f"{self._location(node)}: {problem}")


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
    if not key_location and isinstance(content, Mapping):
        content = next(iter(content), None)
    return str(getattr(content, "location", key_location))


def validate(model: type[ModelT], content: object, path: Sequence[str] = ()) -> ModelT:
    """Return the part of `content` that `path` leads to as a `model`, or refuse it with its line."""
    part: Any = content
    for key in path:
        part = (part or {}).get(key)
    given = {} if part is None else _without_empty_values(part)
    try:
        return model.model_validate(given, context=_VALIDATING_A_FILE)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        cause = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        kind = UserError if cause["loc"] else Mismatch
        refuse(content, [*path, *cause["loc"]], _describe(model, cause), kind)


def _without_empty_values(content: Any) -> Any:
    """Drop the keys that have no value: `nics:` alone means the same as no `nics:` at all."""
    if not isinstance(content, dict):
        return content
    return {key: value for key, value in content.items() if value is not None}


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
