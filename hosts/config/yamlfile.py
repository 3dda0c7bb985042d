"""YAML as people write it: every scalar is text that knows its line, until a model types it."""

import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, Self, TypeVar, get_args

import yaml
from charset_normalizer import from_bytes
from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails
from yaml.reader import ReaderError

from store.errors import UserError, unknown

MAX_BYTES = 256 * 1024
#: Aliases let a small file stand for a huge one.
MAX_VALUES = 50_000
MAX_DEPTH = 20
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "latin_1"]
_FROM_FILE = {"from": "file"}

_HINTS = {
    "\\t": " Indent with spaces, not tabs.",
    "'['": ' Put an IPv6 target in quotes: "me@[2001:db8::5]:22".',
    "'`'": " Remove the ``` lines that came with the example.",
    "escape": " Write a Windows path without double quotes.",
}

ModelT = TypeVar("ModelT", bound=BaseModel)


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, given: Any, info: ValidationInfo) -> Any:
        return _without_empty(given) if info.context == _FROM_FILE else given


class Mismatch(UserError):
    """Each value is allowed, but they do not go together."""


class Text(str):
    """A key or a value, with the file and line where it was written."""

    place: str

    @classmethod
    def at(cls, text: str, place: str) -> Self:
        made = cls(text)
        made.place = place
        return made


def load(path: Path) -> dict[str, Any]:
    written = text(path)
    try:
        node = yaml.compose(written, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = next((hint for sign, hint in _HINTS.items() if sign in str(error.problem)), "")
        problem = ", ".join(filter(None, [error.context, error.problem]))
        raise UserError(f"{path}, line {line}: not valid YAML: {problem}.{hint}") from None
    except ReaderError as error:
        line = written.count("\n", 0, error.position) + 1
        raise UserError(f"{path}, line {line}: a control character. Is this a text file?") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    content = _Converter(path).convert(node, 0) if node else None
    if content is not None and not isinstance(content, dict):
        raise UserError(f"{path}, line 1: expected lines of the form `key: value`")
    return content or {}


def text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """A file that a person has saved, in whichever usual encoding."""
    try:
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from None
    if len(raw) > max_bytes:
        raise UserError(f"{path} is larger than the limit of {max_bytes // 1024} KiB")
    decoded = str(from_bytes(raw, cp_isolation=_ENCODINGS, threshold=float("inf")).best())
    # YAML allows no tab at the end of a line or before a comment, where nobody can see one.
    return re.sub(
        r"\t(?=[ \t]{0,80}(#|\r|$))", " ", decoded.replace("\N{NO-BREAK SPACE}", " "), flags=re.M
    )


class _Converter:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.values = 0

    def place(self, node: yaml.Node) -> str:
        return f"{self.path}, line {node.start_mark.line + 1}"

    def convert(self, node: yaml.Node, depth: int) -> Any:
        self.values += 1
        if self.values > MAX_VALUES or depth > MAX_DEPTH:
            raise UserError(
                f"{self.place(node)}: over the limit of {MAX_VALUES} values or {MAX_DEPTH} levels"
            )
        if isinstance(node, yaml.SequenceNode):
            self.refuse_thousands(node.value)
            return [self.convert(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self.mapping(node, depth)
        plain = isinstance(node, yaml.ScalarNode) and node.style is None
        if plain and node.value in ("", "~", "null"):
            return None
        return Text.at(node.value, self.place(node))

    def refuse_thousands(self, items: list[yaml.Node]) -> None:
        """YAML reads `[8,000, 9,500]` as four numbers."""
        pairs = list(itertools.pairwise(items))
        tight = [(a, b) for a, b in pairs if b.start_mark.index - a.end_mark.index == 1]
        for before, after in tight:
            found = re.fullmatch(r"\d{1,3},(\d)\d\d", f"{before.value},{after.value}")
            if found and (found[1] == "0" or len(tight) < len(pairs)):
                raise UserError(
                    f"{self.place(before)}: is {found[0]} one number or two? Leave the comma out, "
                    "or put a space after it"
                )

    def mapping(self, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise UserError(f"{self.place(key)}: a key must be plain text")
            if key.value in own:
                raise UserError(f"{self.place(key)}: duplicate key {key.value!r}; keep one of them")
            own[Text.at(key.value, self.place(key))] = self.convert(value, depth + 1)
        merged: list[Any] = own["<<"] if isinstance(own.get("<<"), list) else [own.get("<<")]
        if all(isinstance(each, dict) for each in merged):
            del own["<<"]
            for each in merged:
                own |= {key: value for key, value in each.items() if key not in own}
        return own


def place(content: object, path: Sequence[str | int] = ()) -> str:
    """The file and line of what `path` leads to, or of the nearest thing that exists."""
    found = ""
    for part in path:
        if isinstance(content, Mapping) and part in content:
            found = getattr(next(key for key in content if key == part), "place", found)
            content = content[part]
        elif isinstance(content, list) and isinstance(part, int):
            content = content[part]
    if not found and isinstance(content, Mapping):
        return str(getattr(next(iter(content), None), "place", ""))
    return str(getattr(content, "place", found))


def refuse(
    content: object, path: Sequence[str | int], problem: str, kind: type[UserError] = UserError
) -> NoReturn:
    raise kind(": ".join(filter(None, [place(content, path), problem])))


def validate(model: type[ModelT], content: object, path: Sequence[str] = ()) -> ModelT:
    """Type the part of `content` that `path` leads to, or refuse it with its line."""
    part: Any = content
    for key in path:
        part = (part or {}).get(key)
    try:
        return model.model_validate(
            _without_empty({} if part is None else part), context=_FROM_FILE
        )
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        kind = UserError if first["loc"] else Mismatch
        refuse(content, [*path, *first["loc"]], _words(model, first), kind)


def _without_empty(content: Any) -> Any:
    """`nics:` with nothing under it means the same as no `nics:` at all."""
    if not isinstance(content, dict):
        return content
    return {key: value for key, value in content.items() if value is not None}


def _words(model: type[BaseModel], error: ErrorDetails) -> str:
    names = [str(part) for part in error["loc"] if part != "[key]" and isinstance(part, str)]
    where = ".".join(names)
    if error["type"] == "extra_forbidden":
        return unknown("key", names[-1], _fields(model, names[:-1]))
    if error["type"] == "missing":
        return f"{where} is missing"
    if error["type"] == "literal_error":
        choices = str(error["ctx"]["expected"]).replace(" or ", ", ").replace("'", "").split(", ")
        return unknown(names[-1], error["input"], choices)
    if error["type"] == "value_error":
        return ": ".join(filter(None, [where, str(error["ctx"]["error"])]))
    if error["type"] in ("model_type", "dict_type"):
        return f"{where}: expected `key: value` pairs here".removeprefix(": ")
    if error["type"] in ("tuple_type", "list_type"):
        return f"{where}: expected a list, such as [a, b]"
    if error["type"] == "string_type":
        return f"{where}: expected one value here, in quotes if it has a comma or a bracket"
    return f"{where}: {error['msg'].lower().partition(', unable')[0]}, not {str(error['input'])[:60]!r}"


def _fields(model: type[BaseModel], names: list[str]) -> list[str]:
    for name in names:
        if name in model.model_fields:
            model = _inner_model(model.model_fields[name].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _inner_model(annotation: object) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_inner_model, get_args(annotation))), None)
