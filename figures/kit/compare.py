"""Each experiment's own plots, with several runs on the same axes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from analysis.compare import Comparison
from analysis.compare.overlay import Overlay
from analysis.compare.pairs import Side
from analysis.tables import csvfile
from figures.kit import notes, plot, theme
from figures.kit.build import items_of
from figures.kit.items import Plot
from figures.kit.page import FORMATS
from figures.kit.style import Style

_PREFIX = "compare-"
#: The width of a page, because every run adds a series for each of its devices.
_STYLE = Style(width_in=7)


def clear(folder: Path) -> None:
    """An earlier comparison's figures must not pass for this one's."""
    for kind in (*FORMATS, "csv"):
        for path in folder.glob(f"{_PREFIX}*.{kind}"):
            path.unlink()


def build(comparison: Comparison, folder: Path) -> list[str]:
    """Draw each plot to which two runs or more give a value, and return the names."""
    overlay = Overlay(comparison.sides)
    folder.mkdir(parents=True, exist_ok=True)
    names = []
    with theme.theme(_STYLE):
        for experiment in dict.fromkeys(change.experiment for change in comparison.changes):
            sides = [side for side in comparison.sides if experiment in side.run.experiments]
            for item in _plots(experiment, sides):
                drawn = plot.draw(overlay, experiment, item, _STYLE)
                if drawn and drawn.data.loc[drawn.data["status"] == "ok", "testbed"].nunique() > 1:
                    names.append(_PREFIX + item.name)
                    drawn.page.save(folder, names[-1])
                    data = drawn.data.assign(emulated=comparison.emulated)
                    csvfile.write(data, folder / f"{names[-1]}.csv")
    return names


def _plots(experiment: str, sides: Sequence[Side]) -> Iterator[Plot]:
    """A plot's panels follow its run's sweep, so the fullest version is drawn."""
    versions: dict[str, list[Plot]] = {}
    for side in sides:
        for item in items_of(side.run, experiment, _STYLE):
            if isinstance(item, Plot):
                versions.setdefault(item.name, []).append(item)
    origins = [f"{side.name}: {note}" for side in sides for note in notes.origin(side.run)]
    for found in versions.values():
        if len(found) > 1:
            fullest = max(found, key=lambda item: len(item.panels))
            yield replace(fullest, notes=[*fullest.notes, *origins])
