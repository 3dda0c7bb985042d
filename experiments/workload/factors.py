"""What follows from the names and levels of a workload's factors, as its file has them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator

from experiments.reading import WORKERS
from experiments.workload.rules import TYPES, LevelType, level_type, recorded_level, widest
from experiments.workload.schema import WorkloadFile
from hosts.config.fields import Line

#: The level of a factor in `WORKERS` that gives the device one for each of its cores.
ALL = "all"
_USUAL_TOTALS = ("rate", "connections")


def type_of(factor: str, levels: Sequence[str]) -> LevelType:
    """Return a factor's type. Each device turns `all` workers into a whole number."""
    counts = ["1" if level == ALL else level for level in levels]
    return "int" if factor in WORKERS and level_type(counts) == "int" else level_type(levels)


def with_all(levels: Mapping[str, list[str]]) -> list[str]:
    """Return the factors that count workers, and that have the level `all`."""
    return [
        name for name, given in levels.items() if ALL in given and type_of(name, given) == "int"
    ]


def spread(file: WorkloadFile, levels: Mapping[str, list[str]]) -> tuple[str, ...]:
    """Return the factors of which each of several clients gets a share."""
    return usual_totals(levels) if file.spread is None else file.spread


def usual_totals(levels: Mapping[str, list[str]]) -> tuple[str, ...]:
    """Return the factors that are spread where a file does not say. A search has no levels."""
    return tuple(
        name
        for name, given in levels.items()
        if not given or (name in _USUAL_TOTALS and level_type(given) != "str")
    )


def undivided(
    file: WorkloadFile, levels: Mapping[str, list[str]], files: Mapping[str, str]
) -> tuple[str, ...]:
    """Return the load's numeric factors that may be totals, unless the file says which ones are."""
    if file.spread is not None or file.measure.host != "client":
        return ()
    texts = [*file.measure.command, *file.measure.environment.values(), *files.values()]
    return tuple(
        str(name)
        for name, given in levels.items()
        if level_type(given) != "str" and name not in usual_totals(levels)
        if any(f"{{{name}}}" in text for text in texts)
    )


def _count_or_all(given: object) -> object:
    if given == ALL:
        return ALL
    if level_type([str(given)]) != "int":
        raise ValueError(f"give a whole number or `all`, not {str(given)[:60]!r}")
    return int(str(given))


CountOrAll = Annotated[Any, BeforeValidator(_count_or_all)]


def level_field(kind: LevelType, first_type: LevelType | None) -> Any:
    """Return the type of a factor's field in the settings. See `Rules.first_types`."""
    if first_type is None:
        return Line if kind == "str" else TYPES[kind]

    def parse(given: object) -> object:
        text = str(given)
        is_level = isinstance(given, str | int | float) and text.isprintable()
        if not is_level or widest(kind, level_type([text])) != kind:
            raise ValueError(f"{text[:60]!r} is no level like those in the workload's file")
        return recorded_level(text, first_type)

    return Annotated[Any, BeforeValidator(parse)]
