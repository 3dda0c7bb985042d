"""Draw one experiment's items into a run folder, as the style asks, and list them in an index."""

import importlib
import importlib.util
import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.run import Run, describe
from analysis.tables import csvfile
from figures.kit import automatic, latex, notes, theme
from figures.kit.items import Drawing, Item, Panel, Plot, Table
from figures.kit.page import FORMATS, Rendered, render_drawing, render_table
from figures.kit.plot import render_plot
from figures.kit.points import filter_rows
from figures.kit.style import FigureStyle, Style
from store.errors import UserError, unknown

#: Figure 1 and Tables I and II, which belong to no experiment.
OVERVIEW = "overview"
_BYTES = re.compile(r"(\d+) ?([kmg])(?:i?b)?", re.I)


def build(run: Run, name: str, style: Style) -> Path:
    """Draw the items of an experiment, or of `overview`, and return the path of their index."""
    style.check(run.devices("server", "nic"))
    folder = run.path / "figures"
    index = folder / f"{name}.json"
    items = items_of(run, name, style)
    _check_figure_names(style, name, items, run.experiments)
    try:
        folder.mkdir(exist_ok=True)
        run.folder.outputs.remove([index])
        _remove_last_build(run, name, items)
        with theme.context(style):
            entries = [
                _save(run, item, rendered, style)
                for item in items
                if (rendered := _render(run, name, item, style))
            ]
        content = {"name": name, "emulated": run.manifest.emulated, "items": entries}
        run.folder.outputs.write(index, f"{json.dumps(content, indent=1)}\n".encode("ascii"))
    except OSError as error:
        raise UserError(f"cannot write {error.filename or folder}: {error.strerror}.") from error
    return index


def items_of(run: Run, name: str, style: Style) -> list[Item]:
    """Return the items of an experiment's figure module, and then plots of what they leave out."""
    if name == OVERVIEW:
        return _declared_items(run, name, style)
    describe(name)  # This refuses an unknown name.
    items = [
        replace(item, panels=[_at_usual_levels(run, name, panel) for panel in item.panels])
        if isinstance(item, Plot) and item.paper_item
        else item
        for item in _declared_items(run, name, style)
    ]
    return [*items, *automatic.metric_plots(run, name, items), *automatic.search_plots(run, name)]


def _declared_items(run: Run, name: str, style: Style) -> list[Item]:
    """Call `items` in `figures/<name>.py`, or in the `figures.py` of a study's own experiment."""
    for package, module in (("figures", name), (f"experiments.{name}", "figures")):
        is_package = hasattr(sys.modules.get(package), "__path__")
        spec = importlib.util.find_spec(f"{package}.{module}") if is_package else None
        if spec and spec.submodule_search_locations is None:
            declared = importlib.import_module(spec.name)
            if not hasattr(declared, "items"):
                raise UserError(f"{spec.origin} must define items(run, style)")
            return list(declared.items(run, style))
    return []


def _at_usual_levels(run: Run, experiment: str, panel: Panel) -> Panel:
    """Fix each factor that has a usual level, if several of its levels meet at one point.

    This keeps a figure of the original paper in its form, whatever else a run varies. Without the
    usual level, the one with most points is taken, and of those the least.
    """
    description, where = describe(experiment), dict(panel.where)
    usual = description.earlier
    free = [f for f in description.factors if f in usual and f not in (*where, panel.x.column)]
    if not free:
        return panel
    others = ["device", "placement", *(f for f in description.factors if f not in free)]
    rows = filter_rows(run.summary(experiment), {**where, "metric": panel.y.metrics})
    for factor in free:
        if rows.groupby(others, dropna=False)[factor].nunique().gt(1).any():
            counts = rows[factor].value_counts().sort_index().to_dict()
            where[factor] = max(counts, key=lambda level: (level == usual[factor], counts[level]))
            rows = filter_rows(rows, {factor: where[factor]})
    return replace(panel, where=where)


def _check_figure_names(
    style: Style, experiment: str, items: Sequence[Item], experiments: Iterable[str]
) -> None:
    """Refuse a name in the style that starts like one of this experiment's figures, but is none."""
    names = [item.name for item in items]
    numbered = {name.partition("-")[0] for name in names if re.match(r"(fig|table)\d", name)}
    foreign = tuple(f"{other}-" for other in experiments if other.startswith(f"{experiment}-"))
    for name in style.figures:
        is_ours = name.startswith(f"{experiment}-") or name.partition("-")[0] in numbered
        if is_ours and name not in names and not f"{name}-".startswith(foreign):
            raise UserError(f"style.yaml, figures: {unknown('figure', name, names)}")


def _render(run: Run, name: str, item: Item, style: Style) -> Rendered | None:
    own_style = style.figures.get(item.name) or style.figures.get(name) or FigureStyle()
    style = replace(style, width_in=own_style.width_in or style.width_in)
    if isinstance(item, Plot):
        plot = item if own_style == FigureStyle() else _restyle(run, name, item, own_style)
        return render_plot(run, name, plot, style)
    origin = notes.origin(run, measured=name != OVERVIEW)
    if isinstance(item, Drawing):
        return render_drawing(item, style, origin)
    return render_table(item, style, origin)


def _restyle(run: Run, experiment: str, plot: Plot, style: FigureStyle) -> Plot:
    """Return the plot with the points, limits and labels that its entry in the style asks for."""
    columns = ["device", "placement", *describe(experiment).factors, "metric"]
    place = f"style.yaml, figures: {plot.name}"
    only = {}
    for column, written in style.points.items():
        if column not in columns:
            raise UserError(f"{place}: {unknown('factor', column, columns)}")
        levels = run.tidy(experiment)[column].dropna().unique().tolist()
        tried = [level for level in levels if level != ""]
        only[column] = tuple(
            level for level in tried if any(_names_level(text, level) for text in written)
        )
        # A level that this effort leaves out is no mistake, as long as one is there.
        if not only[column]:
            raise UserError(f"{place}: {unknown(column, written[0], sorted(tried))}")
    allows_log = all(end is None or end > 0 for end in style.y)
    panels = []
    for panel in plot.panels:
        log = allows_log and (panel.y.log if style.log is None else style.log)
        x = replace(panel.x, label=style.x_label or panel.x.label, limits=style.x)
        y = replace(panel.y, label=style.y_label or panel.y.label, limits=style.y, log=log)
        panels.append(replace(panel, x=x, y=y))
    return replace(plot, panels=panels, only=only)


def _names_level(text: str, level: Any) -> bool:
    """Tell whether a user's text, such as `16k`, means this level."""
    if isinstance(level, str):
        return level.lower() == text.lower()
    if size := _BYTES.fullmatch(text):
        return bool(level == int(size[1]) * 1024 ** (1 + "kmg".index(size[2].lower())))
    try:
        return bool(level == float(text))
    except ValueError:
        return False


def _files(item: Item) -> dict[str, str]:
    files = {suffix: f"figures/{item.name}.{suffix}" for suffix in (*FORMATS, "csv", "tex")}
    if isinstance(item, Table):
        files["table"] = f"tables/{item.name}.csv"
    return files


def _remove_last_build(run: Run, name: str, items: Sequence[Item]) -> None:
    """Remove the unchanged files of the last build, and list those of this one.

    Snakemake deletes the index before a job, so the list is a file of its own.
    """
    listing = run.path / "figures" / f".{name}.files"
    old = listing.read_text("utf-8", "replace").splitlines() if listing.exists() else []
    new = [file for item in items for file in _files(item).values()]
    for file in map(Path, old + new):
        if file.parent.as_posix() in ("figures", "tables") and file.suffix:
            run.folder.outputs.remove([run.path / file])
    listing.write_text("".join(f"{file}\n" for file in new), "utf-8")


def _save(run: Run, item: Item, rendered: Rendered, style: Style) -> dict[str, Any]:
    """Write an item's files, and return its entry in the index."""
    files, page = _files(item), rendered.page
    outputs = run.folder.outputs
    with outputs.replacing(run.path / files[suffix] for suffix in FORMATS):
        page.save(run.path / "figures", item.name)
    data = rendered.data.assign(emulated=run.manifest.emulated)
    outputs.write(run.path / files["csv"], csvfile.encoded(data))
    caption = item.caption
    if style.small_print == "caption":
        caption = " ".join([caption, *page.notes])
    source = latex.figure_float(item.name, caption, page.width_pt / 72)
    outputs.write_editable(run.path / files["tex"], source)
    entry = {
        "name": item.name,
        "kind": type(item).__name__.lower(),
        "paper_item": item.paper_item,
        "caption": caption,
        "notes": list(page.notes),
        "empty": rendered.empty,
        "width_in": round(page.width_pt / 72, 3),
        "height_in": round(page.height_pt / 72, 3),
        "files": files,
    }
    if isinstance(item, Table):
        outputs.write(run.path / files["table"], csvfile.encoded(data[[*item.columns, "emulated"]]))
        entry |= {"columns": list(item.columns), "align": item.align}
    return entry
