"""Declares each factor of an experiment once, for both its tables and its sweeps.

An experiment's `read.py` lists its factors, in the order of their columns, on a plain class:

    class Factors:
        tls: Version = factor("The TLS version.", default="1.3", phrase="TLS {}")

    DESCRIPTION = Description(title=..., **describe_factors(Factors))

Its `measure.py` inherits them as fields, and adds the parameters, which are no columns:

    class Settings(Factors, SettingsModel): ...

The class is no pydantic model, since every command imports all readers, and models are slow to build.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from types import EllipsisType
from typing import Annotated, Any, TypedDict, get_args

from pydantic import Field
from pydantic.fields import FieldInfo

from store.records import Level

#: A number of workers, threads or connections.
Count = Annotated[int, Field(ge=1, le=256)]
#: The type of a factor called `size`. `SettingsModel` lets a sweep write it as `16 KiB`.
Bytes = Annotated[int, Field(ge=1, le=1024**3)]


@dataclass(frozen=True)
class _Column:
    """What the tables and the advice need to know of a factor. See `factor` for the fields."""

    phrase: str
    phrases: Mapping[Level, str]
    tunable: bool
    earlier: Level | EllipsisType
    only_at: Mapping[str, Level]
    before: str


class FactorFields(TypedDict):
    """The fields of a `Description` that follow from its factors."""

    factors: dict[str, type[str] | type[int]]
    phrases: dict[str, str]
    settings: tuple[str, ...]
    earlier: dict[str, Level]
    only_at: dict[str, Mapping[str, Level]]


def factor(
    meaning: str,
    *,
    default: Level | EllipsisType = ...,
    phrase: str = "",
    phrases: Mapping[Level, str] | None = None,
    tunable: bool = False,
    earlier: Level | EllipsisType = ...,
    only_at: Mapping[str, Level] | None = None,
    before: str = "",
) -> Any:
    """Return the field for one factor.

    Args:
        meaning: What the manual says of it.
        default: Its level where a sweep gives none. Without one, the sweep must.
        phrase: How advice words a level, with `{}` in the level's place.
        phrases: The wording of particular levels.
        tunable: Whether an operator would tune it. The other factors say what the workload is.
        earlier: For a factor added since a release, the level that records without it ran with.
        only_at: For a factor that only some points have, the levels of others that mark them.
        before: The inherited factor in front of which its column stands. By default it comes last.
    """
    field: Any = Field(default, description=meaning)
    field.metadata.append(_Column(phrase, phrases or {}, tunable, earlier, only_at or {}, before))
    return field


def describe_factors(declared: type) -> FactorFields:
    """Return the fields of a `Description` for the factors that a class declares or inherits."""
    annotations: dict[str, Any] = {}
    for base in reversed(declared.__mro__):
        annotations |= vars(base).get("__annotations__", {})
    columns = {name: _column(getattr(declared, name)) for name in annotations}
    names: list[str] = []
    for name, column in columns.items():
        names.insert(names.index(column.before) if column.before else len(names), name)

    fields = FactorFields(factors={}, phrases={}, settings=(), earlier={}, only_at={})
    for name in names:
        column = columns[name]
        fields["factors"][name] = int if _allows_int(annotations[name]) else str
        for level, phrase in column.phrases.items():
            fields["phrases"][f"{name}={level}"] = phrase
        if column.phrase:
            fields["phrases"][name] = column.phrase
        if column.tunable:
            fields["settings"] += (name,)
        if column.earlier is not ...:
            fields["earlier"][name] = column.earlier
        if column.only_at:
            fields["only_at"][name] = column.only_at
    return fields


def _column(field: FieldInfo) -> _Column:
    return next(each for each in field.metadata if isinstance(each, _Column))


def _allows_int(annotation: object) -> bool:
    """Return whether a type is `int` or a union with it. A device turns `all` into a number."""
    return annotation is int or any(map(_allows_int, get_args(annotation)))
