"""Latency against load, for each search of any experiment, with the bound and the knees."""

from collections.abc import Iterator
from typing import Any

from analysis.run import Run, describe
from analysis.tables import words
from analysis.verdicts import cells
from analysis.verdicts.cells import Cell
from figures.kit.items import Panel, Plot, X, Y
from figures.kit.points import levels

_LATENCY = Y("latency_p99", "99th percentile", "ms", log=True)
_NOTES = (
    "The level line is the bound on latency, and an upright mark is a device's capacity. "
    "A step may also fail on loss.",
)


def plots(run: Run, experiment: str) -> Iterator[Plot]:
    if not (run.tidy(experiment)["variant"] == "step").any():
        return
    searches: dict[object, list[Cell]] = {}
    for cell in cells.of(run, experiment):
        if cell.metric == "capacity":
            searches.setdefault((cell.without(), cell.placement == "split"), []).append(cell)
    for number, found in enumerate(searches.values(), start=1):
        first = found[0]
        where: dict[str, Any] = {**first.levels, "variant": "step"}
        where["placement"] = tuple(dict.fromkeys(cell.placement for cell in found))
        unset = [name for name in describe(experiment).factors if name not in first.levels]
        searched = [n for n in unset if any(levels(run, experiment, n, **where))]
        if searched:
            title = words.point(first.levels) + ", gateway" * (first.placement == "split")
            panel = Panel(
                "lines",
                X(searched[0], f"Offered load ({first.unit})", log=True),
                _LATENCY,
                where,
                words.capital(title),
                implied=[name for name in unset if name != searched[0]],
                bound=first.beside["latency_bound"].sample.mean,
                knees={cell.device: cell.sample.mean for cell in found},
            )
            yield Plot(
                f"{experiment}-search-{number}",
                f"Latency by offered load, at the steps of the search for a capacity ({title}).",
                [panel],
                words={searched[0]: lambda load: words.tick(float(f"{load:.2g}"))},
                notes=_NOTES,
            )
