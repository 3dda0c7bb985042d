"""The jobs that build from the records. Each imports only what it needs, which is most of its time."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from analysis.tables.stamps import DOCUMENTS, Stamps
from figures.kit.style import Style
from store.folder import RunFolder


def stamps(folder: RunFolder, settings: Mapping[str, Any]) -> Stamps:
    """`settings` are the style's, and `margin`."""
    style, margin = asdict(Style.from_config(settings)), settings.get("margin")
    by_kind = {"verdicts": margin, "figures": style} | dict.fromkeys(DOCUMENTS, (style, margin))
    return Stamps(folder, by_kind)


def tables(path: Path | str, settings: Mapping[str, Any] | None = None) -> None:
    """Bring every table up to date, in this process."""
    found = stamps(RunFolder(path), settings or {})
    for kind, name in found.jobs():
        if kind in ("tables", "verdicts") and not found.holds(kind, name):
            job(kind, name, path, settings)


def job(
    kind: str,
    name: str,
    path: Path | str,
    settings: Mapping[str, Any] | None = None,
    stamp: Path | None = None,
) -> None:
    """Run one job, whose inputs have been built, and stamp what it makes."""
    from analysis.run import Run

    settings = settings or {}
    run = Run(path, stored=kind != "tables", margin=settings.get("margin"))
    style, found = Style.from_config(settings), stamps(run.folder, settings)
    made_from = found.made_from(kind, name)
    if kind == "tables":
        run.write_tables(name, cached=True)
    elif kind == "verdicts":
        from analysis.verdicts import judgement

        judgement.write(run)
    elif kind == "figures":
        from figures.kit import build

        build.build(run, name, style)
        # Snakemake's own report takes a folder, since it cannot know the figures' names.
        (pictures := run.path / "logs" / "pictures" / name).mkdir(parents=True, exist_ok=True)
        for file in found.files(kind, name):
            if file.endswith(".png"):
                shutil.copy(run.path / file, pictures)
    elif kind == "paper":
        from paper import pdf

        pdf.build(run, style)
    else:
        from paper import report

        report.build(run, style)
    found.write(kind, name, made_from, stamp or found.path(kind, name))
