"""Other people's logs in, an ordinary run folder out.

An importer is a module or package here with `recognises(source)` and `read(source)`.
"""

import importlib
import pkgutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, cast

from analysis.importers import sheet
from analysis.importers.logs import Study
from analysis.importers.sources import candidates, opened
from experiments.registry import descriptions
from store.errors import UserError
from store.folder import RunFolder
from store.toolkit import toolkit


class Importer(Protocol):
    #: What the importer looks for, to tell a user whose folder nobody recognises.
    EXPECTS: str

    def recognises(self, source: Path) -> bool: ...

    def read(self, source: Path) -> Study: ...


@dataclass(frozen=True)
class Outcome:
    study: Study
    #: False where the folder held this very import already.
    written: bool


def importers() -> list[Importer]:
    names = sorted(found.name for found in pkgutil.iter_modules(__path__))
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return [cast(Importer, module) for module in modules if hasattr(module, "recognises")]


def read(source: Path) -> Study:
    """The logs of a sheet, or the study in a folder or a .zip, a level or two down at most."""
    if source.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UserError(f"{source} is a workbook. Save the sheet as CSV, and name that.")
    if source.suffix.lower() in sheet.SUFFIXES and not source.is_dir():
        if not source.is_file():
            raise UserError(f"there is no file {source}")
        return sheet.read(source)
    with opened(source) as root:
        for folders in candidates(root):
            found = [(each, at) for at in folders for each in importers() if each.recognises(at)]
            if len(found) > 1:
                places = ", ".join(str(folder.relative_to(root)) for _, folder in found)
                raise UserError(f"{source} holds more than one study ({places}). Name one of them.")
            for importer, folder in found:
                study = importer.read(folder)
                known = [each for each in study.records if each.experiment in descriptions()]
                study = replace(study, records=known)
                if not study.records:
                    raise UserError(f"{source} has the folders of a study, but no log in them.")
                return study
    expected = "; or ".join(importer.EXPECTS for importer in importers())
    raise UserError(
        f"{source} holds no logs that nicbench knows. It reads {expected}. "
        "List logs of your own in a .csv sheet."
    )


def import_logs(source: Path, results: Path) -> Outcome:
    """Make `results` a run folder. Its raw/ appears whole or not at all."""
    if results.exists() and not results.is_dir():
        raise UserError(f"{results} is a file. Give --results a new folder.")
    study = read(source)
    target = RunFolder(results)
    if any(target.raw.glob("*")):
        if not _holds(target, study):
            raise UserError(
                f"{results} holds another run already, and raw records are never replaced. "
                "Give --results a new folder."
            )
        return Outcome(study, written=False)
    is_new = not results.exists()
    results.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=results, prefix=".import-") as staging:
            staged = RunFolder(staging)
            for facts in study.facts:
                staged.add_facts(facts)
            for record in study.records:
                staged.add(record, sync=False)
            staged.write_manifest(replace(study.manifest, toolkit=toolkit()))
            staged.raw.rename(target.raw)
    except BaseException:
        if is_new:
            with suppress(OSError):
                results.rmdir()
        raise
    return Outcome(study, written=True)


def _holds(folder: RunFolder, study: Study) -> bool:
    if not folder.exists() or replace(folder.manifest(), toolkit={}) != study.manifest:
        return False
    held = {each.trial: each for name in folder.experiments() for each in folder.records(name)}
    return held == {record.trial: record for record in study.records}
