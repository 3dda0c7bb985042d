"""The original paper's figures keep their form, whatever factors an experiment has gained since."""

from dataclasses import replace

from analysis.run import Run, describe
from figures.kit.items import Panel, Plot
from figures.kit.points import matching


def held(run: Run, experiment: str, plot: Plot) -> Plot:
    """Where several levels of such a factor meet at one point, it is held at one of them."""
    if not plot.paper_item or not describe(experiment).earlier:
        return plot
    return replace(plot, panels=[_held(run, experiment, panel) for panel in plot.panels])


def _held(run: Run, experiment: str, panel: Panel) -> Panel:
    description = describe(experiment)
    gained = [
        name
        for name in description.factors
        if name in description.earlier and name not in (*panel.where, panel.x.column)
    ]
    rows = matching(run.summary(experiment), {**panel.where, "metric": panel.y.metrics})
    others = ["device", "placement", *(name for name in description.factors if name not in gained)]
    where = dict(panel.where)
    for name in gained:
        if rows.groupby(others, dropna=False)[name].nunique().gt(1).any():
            counts = rows[name].value_counts().sort_index()
            levels = dict(zip(counts.index.tolist(), counts, strict=True))
            # That of the released runs, or else the one with most points, and then the least.
            where[name] = max(levels, key=lambda it: (it == description.earlier[name], levels[it]))
            rows = matching(rows, {name: where[name]})
    return replace(panel, where=where)
