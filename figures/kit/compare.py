"""Each experiment's own plots, with several runs on the same axes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from analysis.compare import SideBySide
from analysis.compare.overlay import Overlay
from analysis.compare.runs import NamedRun
from analysis.tables import csvfile
from figures.kit import automatic, notes, theme
from figures.kit.build import items_of
from figures.kit.items import Plot
from figures.kit.plot import render_plot
from figures.kit.style import Style

_PREFIX = "compare-"
#: The width of a page, because every run adds a series for each of its devices.
_STYLE = Style(width_in=7)


def build(comparison: SideBySide, folder: Path) -> list[str]:
    """Draw each plot to which two runs or more give a value, and return the names."""
    overlay = Overlay(comparison.runs)
    folder.mkdir(parents=True, exist_ok=True)
    names = []
    with theme.context(_STYLE):
        for experiment in dict.fromkeys(change.experiment for change in comparison.changes):
            sides = [side for side in comparison.runs if experiment in side.results]
            origins = dict.fromkeys(
                note if side.choice else f"{side.name}: {note}"
                for side in sides
                for note in notes.origin(side.run)
            )
            if sides[0].choice:
                plots = _level_plots(overlay, experiment, comparison)
            else:
                plots = _common_plots(experiment, sides)
            for plot in (replace(each, notes=[*each.notes, *origins]) for each in plots):
                rendered = render_plot(overlay, experiment, plot, _STYLE)
                if rendered and rendered.data.query("status == 'ok'")["testbed"].nunique() > 1:
                    names.append(name := _PREFIX + plot.name)
                    rendered.page.save(folder, name)
                    data = rendered.data.assign(emulated=comparison.emulated)
                    csvfile.write(data, folder / f"{name}.csv")
    return names


def _common_plots(experiment: str, sides: Sequence[NamedRun]) -> Iterator[Plot]:
    """Yield the plots that several runs have, each in the version with the most panels."""
    versions: dict[str, list[Plot]] = {}
    for side in sides:
        for item in items_of(side.run, experiment, _STYLE):
            if isinstance(item, Plot):
                versions.setdefault(item.name, []).append(item)
    for plots in versions.values():
        if len(plots) > 1:
            yield max(plots, key=lambda plot: len(plot.panels))


def _level_plots(overlay: Overlay, experiment: str, comparison: SideBySide) -> Iterator[Plot]:
    """Yield a plot of each compared metric. An experiment's own plots fix or label the factor."""
    metrics = {change.metric for change in comparison.changes if change.experiment == experiment}
    for plot in automatic.metric_plots(overlay, experiment, ()):
        if plot.panels[0].y.metrics[0] in metrics:
            yield plot
