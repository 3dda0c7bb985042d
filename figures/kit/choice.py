"""What `style.yaml` chooses for single figures. Like `style`, it imports nothing heavy."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from store.errors import UserError, unknown

Limits = tuple[float | None, float | None]
_KEYS = ("points", "x", "y", "log", "x_label", "y_label", "figure_width")


class Refused(UserError):
    """`path` leads to the setting, so that whoever read it from a file can give its line."""

    def __init__(self, path: Sequence[str], problem: str) -> None:
        super().__init__(problem)
        self.path = tuple(path)


@dataclass(frozen=True)
class Choice:
    #: By factor, `device`, `placement` or `metric`: the levels to show, as they were written.
    points: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    #: In the unit that the axis shows. None leaves that end to the data.
    x: Limits = (None, None)
    y: Limits = (None, None)
    log: bool | None = None
    width_in: float | None = None
    x_label: str = ""
    #: The unit follows it.
    y_label: str = ""


def parse(name: str, given: object, width_in: float | None) -> Choice:
    path = ["figures", name]
    entry = mapping(given, path, "{y: [0, 5], points: {size: [1k, 16k]}}")
    for key in entry:
        if key not in _KEYS:
            raise Refused([*path, key], f"{name}: {unknown('key', key, _KEYS)}")
    points = {}
    for column, levels in mapping(entry.get("points"), [*path, "points"], "{size: [1k]}").items():
        listed = levels if isinstance(levels, list) else [levels]
        if not listed or not all(isinstance(each, str | int | float) for each in listed):
            raise Refused([*path, "points", column], f"{column}: list the levels to show")
        points[column] = tuple(map(str, listed))
    log = flag(entry["log"], [*path, "log"]) if "log" in entry else None
    x, y = (_limits(entry.get(axis, [None, None]), [*path, axis]) for axis in "xy")
    if log and any(end is not None and end <= 0 for end in y):
        raise Refused([*path, "y"], "y: a log axis must lie above 0")
    labels = [_label(entry.get(key, ""), [*path, key]) for key in ("x_label", "y_label")]
    return Choice(points, x, y, log, width_in, *labels)


def _label(given: object, path: Sequence[str]) -> str:
    if not isinstance(given, str) or not given.isprintable() or len(given) > 60:
        raise Refused(path, f"{path[-1]}: give one line of up to 60 characters")
    return given


def mapping(given: object, path: Sequence[str], example: str) -> dict[str, object]:
    if not isinstance(given, Mapping | None):
        raise Refused(path, f"{path[-1]}: expected `key: value` pairs, such as {example}")
    return {str(key): value for key, value in (given or {}).items() if value is not None}


def flag(given: object, path: Sequence[str]) -> bool:
    said = str(given).lower()
    if said not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise Refused(path, f"{path[-1]} is {str(given)[:100]!r}, and must be true or false.")
    return said in ("true", "yes", "on", "1")


def _limits(given: object, path: Sequence[str]) -> Limits:
    wrong = Refused(
        path, f"{path[-1]}: give the axis's lower and upper end, as in [0, 5] or [0, auto]"
    )
    if not isinstance(given, list) or len(given) != 2:
        raise wrong
    try:
        low, high = (None if end in (None, "auto") else float(end) for end in given)
    except (TypeError, ValueError):
        raise wrong from None
    ends = [end for end in (low, high) if end is not None]
    if not all(map(math.isfinite, ends)) or ends != sorted(set(ends)):
        raise wrong
    return low, high
