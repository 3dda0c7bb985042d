"""Reading the YAML files that users write, with the file and line in every error message.

`load` keeps each scalar as text, so `1.10`, `no` and `010` stay as they were written. `validate`
then gives them their types, from a pydantic model. Only `~`, `null` and an empty value are None.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails
from yaml.reader import ReaderError

from store.encoding import decode
from store.errors import UserError, unknown
from store.yamlnodes import DocumentBuilder
from store.yamlnodes import LocatedText as LocatedText

MAX_BYTES = 256 * 1024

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
        """Take `nics:` alone as no `nics:` at all. What may be a misplaced name stays, and is refused."""
        if info.context != _VALIDATING_A_FILE or not isinstance(given, dict):
            return given
        known = _allowed_keys(cls, [])
        return {
            key: value
            for key, value in given.items()
            if value is not None or (key not in known and getattr(key, "may_be_name", False))
        }


class Mismatch(UserError):
    """Each value is allowed, but they do not go together."""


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
    document = DocumentBuilder(path, text, names_under).build(root, depth=0) if root else None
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
        validated = model.model_validate(given, context=_VALIDATING_A_FILE)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        cause = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        kind = UserError if cause["loc"] else Mismatch
        refuse(content, [*path, *cause["loc"]], _describe(model, cause), kind)
    refuse_unused_anchors(given, model)
    return validated


def refuse_unused_anchors(content: object, model: type[BaseModel] | None = None) -> None:
    """Refuse `&word text` where no alias uses the word, unless `model` rules out that it is text."""
    for text in _texts(content):
        if text.unused_anchor:
            with suppress(ValidationError):
                if model:
                    model.model_validate(_with_anchor(content, text), context=_VALIDATING_A_FILE)
                refuse(text, [], "put a value in quotes if it starts with '&'")


def _texts(content: object) -> Iterator[LocatedText]:
    if isinstance(content, LocatedText):
        yield content
    elif isinstance(content, dict | list):
        for value in content.values() if isinstance(content, dict) else content:
            yield from _texts(value)


def _with_anchor(content: object, text: LocatedText) -> object:
    """Return a copy of `content` in which the anchor before `text` is a part of it."""
    if isinstance(content, dict):
        return {key: _with_anchor(value, text) for key, value in content.items()}
    if isinstance(content, list):
        return [_with_anchor(value, text) for value in content]
    return text.unused_anchor + text if content is text else content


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
