"""Axes for numbers of which nothing is known but their name, unit and size."""

from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from analysis.tables import words
from figures.kit.items import UNITS, X, Y

#: Past this ratio of the largest value to the least, a linear axis hides the least.
_WIDEST_LINEAR = {"x": 8, "y": 30}


def horizontal(factor: str, levels: Sequence[Any]) -> tuple[Literal["lines", "bars"], X]:
    """With no factor, the devices' bars stand in one group."""
    if not factor:
        return "bars", X("metric")
    label = words.capital(words.setting(factor)) + " (s)" * factor.endswith("_s")
    if len(levels) < 3 or isinstance(levels[0], str):
        return "bars", X(factor, label)
    return "lines", X(factor, label, log=0 < min(levels) * _WIDEST_LINEAR["x"] <= max(levels))


def vertical(metric: str, valid: pd.DataFrame, label: str | None = None) -> Y:
    """`valid` are the metric's tidy rows. `label` is what other figures call it."""
    name = words.capital(metric.replace("_", " "))
    if valid.empty:
        return Y(metric, name)
    base, least, most = valid["unit"].iloc[0], valid["value"].min(), valid["value"].abs().max()
    log = bool(0 < least * _WIDEST_LINEAR["y"] < most)
    sizes = {size: unit for unit, (of, size) in UNITS.items() if of == base and base != "req/s"}
    if base == "ratio":
        return Y(metric, label or name, "%" if most <= 1 else "", log)
    if sizes:
        unit = sizes[max((size for size in sizes if size <= most), default=min(sizes))]
        return Y(metric, label or name, unit, log)
    return Y(metric, name if base in ("", "count") else f"{name} ({base})", log=log)
