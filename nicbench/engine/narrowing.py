"""`only=FACTOR=LEVEL,…`: the points that a run is limited to."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from hosts.config.fields import size_bytes
from store.errors import UserError, unknown
from store.loads import load
from store.records import Level

#: By factor, the levels as they were typed.
Only = Mapping[str, Sequence[str]]
Levels = Mapping[str, Level]


def parse(given: object) -> dict[str, list[str]]:
    entries = given if isinstance(given, list) else str(given).split(",")
    only: dict[str, set[str]] = {}
    for entry in filter(None, (str(each).strip() for each in entries)):
        factor, _, level = (part.strip() for part in entry.partition("="))
        if not factor or not level:
            raise ValueError(f"cannot use {entry[:60]!r}; write it like size=1k,size=8k,device=bf2")
        only.setdefault(factor, set()).add(level)
    return {factor: sorted(only[factor]) for factor in sorted(only)}


def matches(only: Only, levels: Levels) -> bool:
    return all(any(_is(levels.get(name), typed) for typed in only[name]) for name in only)


def require_match(only: Only, points: Iterable[Levels]) -> None:
    """A mistyped filter would measure nothing, or less than was meant."""
    points = list(points)
    known: dict[str, dict[Level, None]] = {}
    for name, level in (item for levels in points for item in levels.items()):
        if level is not None:
            known.setdefault(name, {})[level] = None
    for name in only:
        if name not in known:
            raise UserError(f"only: {unknown('factor', name, known)}")
        for typed in only[name]:
            if not any(_is(level, typed) for level in known[name]):
                raise UserError(f"only: {unknown(name, typed, known[name])}")
    if not any(matches(only, levels) for levels in points):
        listed = "; ".join(f"{name}: {', '.join(map(str, known[name]))}" for name in only)
        raise UserError(f"only: no point has all of these levels at once. The levels are {listed}")


def _is(level: Level, typed: str) -> bool:
    if isinstance(level, int | float):
        for read in (size_bytes, load):
            with suppress(ValueError):
                if read(typed) == level:
                    return True
    return level is not None and str(level).lower() == typed.lower()
