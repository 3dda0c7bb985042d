"""Draw one experiment's items into a run folder, and list them in an index."""

import importlib
import importlib.util
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from analysis.run import Run, describe
from analysis.tables import csvfile
from figures.kit import chosen, drawing, further, latex, notes, plot, searches, table, theme, usual
from figures.kit.choice import Choice
from figures.kit.items import Drawing, Item, Plot, Table
from figures.kit.page import FORMATS, Drawn
from figures.kit.style import Style
from store.errors import UserError

#: Figure 1 and Tables I and II, which belong to no experiment.
OVERVIEW = "overview"


def build(run: Run, name: str, style: Style) -> Path:
    """Draw the items of an experiment, or of `overview`. Returns the path of their index."""
    style.check(run.devices("server", "nic"))
    with theme.theme(style, theme.numbers(run)):
        return _build(run, name, items_of(run, name, style), style)


def _build(run: Run, name: str, items: list[Item], style: Style) -> Path:
    chosen.check(style, name, items, run.experiments)
    folder = run.path / "figures"
    index = folder / f"{name}.json"
    try:
        folder.mkdir(exist_ok=True)
        index.unlink(missing_ok=True)
        _clear(run, name, items)
        pages = ((item, _draw(run, name, item, style)) for item in items)
        entries = [_save(run, item, drawn, style) for item, drawn in pages if drawn]
        content = {"name": name, "emulated": run.manifest.emulated, "items": entries}
        index.write_text(json.dumps(content, indent=1) + "\n", encoding="ascii")
    except OSError as error:
        raise UserError(f"cannot write {error.filename or folder}: {error.strerror}.") from error
    return index


def items_of(run: Run, name: str, style: Style) -> list[Item]:
    """Those of its module, if it has one, and then plots of whatever they leave out."""
    if name == OVERVIEW:
        return _declared(run, name, style)
    describe(name)
    own = [
        usual.held(run, name, item) if isinstance(item, Plot) else item
        for item in _declared(run, name, style)
    ]
    return [*own, *further.plots(run, name, own), *searches.plots(run, name)]


def _declared(run: Run, name: str, style: Style) -> list[Item]:
    """Ours lie in this package, and a study's beside its experiment's `read.py`."""
    for package, module in (("figures", name), (f"experiments.{name}", "figures")):
        is_package = hasattr(sys.modules.get(package), "__path__")
        spec = importlib.util.find_spec(f"{package}.{module}") if is_package else None
        if spec and spec.submodule_search_locations is None:
            found = importlib.import_module(spec.name)
            if not hasattr(found, "items"):
                raise UserError(f"{spec.origin} must define items(run, style)")
            return list(found.items(run, style))
    return []


def _files(item: Item) -> dict[str, str]:
    files = {kind: f"figures/{item.name}.{kind}" for kind in (*FORMATS, "csv", "tex")}
    return files | ({"table": f"tables/{item.name}.csv"} if isinstance(item, Table) else {})


def _clear(run: Run, name: str, items: list[Item]) -> None:
    """Remove what the last build made.

    Snakemake deletes the index before a job, so the files are listed in a ledger of their own.
    """
    ledger = run.path / "figures" / f".{name}.files"
    earlier = ledger.read_text("utf-8", "replace").splitlines() if ledger.exists() else []
    now = [file for item in items for file in _files(item).values()]
    for file in map(Path, earlier + now):
        if file.parent.as_posix() in ("figures", "tables") and file.suffix:
            (run.path / file).unlink(missing_ok=True)
    ledger.write_text("".join(f"{file}\n" for file in now), "utf-8")


def _draw(run: Run, name: str, item: Item, style: Style) -> Drawn | None:
    choice = chosen.of(style, name, item)
    style = replace(style, width_in=choice.width_in or style.width_in)
    if isinstance(item, Plot):
        wanted = item if choice == Choice() else chosen.applied(run, name, item, choice)
        return plot.draw(run, name, wanted, style)
    origin = notes.origin(run, measured=name != OVERVIEW)
    if isinstance(item, Drawing):
        return drawing.draw(item, style, origin)
    return table.draw(item, style, origin)


def _save(run: Run, item: Item, drawn: Drawn, style: Style) -> dict[str, Any]:
    files = _files(item)
    drawn.page.save(run.path / "figures", item.name)
    data = drawn.data.assign(emulated=run.manifest.emulated)
    csvfile.write(data, run.path / files["csv"])
    caption = " ".join([item.caption, *(drawn.notes if style.small_print == "caption" else ())])
    floating = latex.floating(item.name, caption, drawn.page.width_pt / 72)
    (run.path / files["tex"]).write_text(floating, encoding="utf-8")
    entry = {
        "name": item.name,
        "kind": type(item).__name__.lower(),
        "paper_item": item.paper_item,
        "caption": caption,
        "notes": list(drawn.notes),
        "empty": drawn.empty,
        "width_in": round(drawn.page.width_pt / 72, 3),
        "height_in": round(drawn.page.height_pt / 72, 3),
        "files": files,
    }
    if isinstance(item, Table):
        csvfile.write(data[[*item.columns, "emulated"]], run.path / files["table"])
        entry |= {"columns": list(item.columns), "align": item.align}
    return entry
