"""The import of logs that nicbench did not measure, as an ordinary run folder.

`sheet` reads a user's own logs. Every other importer reads one published study, and is a module or
package here that fits `Importer`.
"""

import importlib
import pkgutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Protocol, cast

from analysis.importers import sheet
from analysis.importers.study import StudyLogs
from experiments.registry import descriptions
from store.errors import UserError
from store.folder import RunFolder
from store.toolkit import toolkit

MAX_ZIP_BYTES = 1 << 30
MAX_ZIP_FILES = 50_000
#: How many folders below the one that the user names a study may lie.
_MAX_DEPTH = 2


class Importer(Protocol):
    """The reader of one published study's files."""

    #: What the importer looks for, to tell a user whose folder nobody recognises.
    EXPECTS: str

    def recognises(self, source: Path) -> bool: ...

    def read(self, source: Path) -> StudyLogs: ...


@dataclass(frozen=True)
class ImportedRun:
    """What an import read, and whether it had to write it."""

    study: StudyLogs
    #: False where the folder held this very import already.
    written: bool


def _importers() -> list[Importer]:
    names = sorted(found.name for found in pkgutil.iter_modules(__path__))
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return [cast(Importer, module) for module in modules if hasattr(module, "recognises")]


def read(source: Path) -> StudyLogs:
    """Read the logs that a sheet lists, or the published study in a folder or a .zip."""
    if source.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UserError(f"{source} is a workbook. Save the sheet as CSV, and name that.")
    if source.suffix.lower() in sheet.SUFFIXES and not source.is_dir():
        if not source.is_file():
            raise UserError(f"there is no file {source}")
        return sheet.read(source)
    with _as_folder(source) as root:
        importer, folder = _find_study(source, root)
        study = importer.read(folder)
    records = [record for record in study.records if record.experiment in descriptions()]
    if not records:
        raise UserError(f"{source} has the folders of a study, but no log in them.")
    return replace(study, records=records)


def _find_study(source: Path, root: Path) -> tuple[Importer, Path]:
    """Return the study that lies nearest to `root`, as its importer and its folder."""
    importers = _importers()
    for folders in _folders_by_depth(root):
        studies = [
            (importer, folder)
            for folder in folders
            for importer in importers
            if importer.recognises(folder)
        ]
        if len(studies) > 1:
            places = ", ".join(str(folder.relative_to(root)) for _, folder in studies)
            raise UserError(f"{source} holds more than one study ({places}). Name one of them.")
        if studies:
            return studies[0]
    expected = "; or ".join(importer.EXPECTS for importer in importers)
    raise UserError(
        f"{source} holds no logs that nicbench knows. It reads {expected}. "
        "List logs of your own in a .csv sheet."
    )


def _folders_by_depth(root: Path) -> Iterator[list[Path]]:
    level = [root]
    yield level
    for _ in range(_MAX_DEPTH):
        below = (path for folder in level for path in folder.glob("[!.]*/"))
        # Archives made on macOS repeat the whole tree, without its content, under __MACOSX.
        level = sorted(path for path in below if path.name != "__MACOSX")
        yield level


@contextmanager
def _as_folder(source: Path) -> Iterator[Path]:
    """Give a folder as it is, and a .zip unpacked into a temporary one."""
    if source.is_dir():
        yield source
    elif not source.exists():
        raise UserError(f"{source} does not exist. Clone or download the logs, and name the copy.")
    else:
        with tempfile.TemporaryDirectory(prefix="nicbench-") as folder:
            _unzip(source, Path(folder))
            yield Path(folder)


def _unzip(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
            # zipfile never gives more than a member's stated size, and makes no links.
            size = sum(member.file_size for member in members)
            if size > MAX_ZIP_BYTES or len(members) > MAX_ZIP_FILES:
                raise UserError(
                    f"{source} unpacks to {len(members):,} files and {size:,} bytes; the limits "
                    f"are {MAX_ZIP_FILES:,} and {MAX_ZIP_BYTES:,}. Unpack it, and name the folder."
                )
            for member in members:
                path = PurePosixPath(member.filename)
                if path.is_absolute() or ".." in path.parts:
                    raise UserError(f"{source} holds {member.filename!r}, which lies outside it.")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{source} is neither a folder nor a whole .zip: {error}") from error


def import_logs(source: Path, results: Path) -> ImportedRun:
    """Make `results` a run folder with the logs of `source`. Its raw/ appears whole or not at all."""
    if results.exists() and not results.is_dir():
        raise UserError(f"{results} is a file. Give --results a new folder.")
    target = RunFolder(results)
    if not target.exists() and (taken := _first_content(results)):
        raise UserError(
            f"{results} is not a run folder, and holds {taken.name}. "
            "Give --results a new or empty folder."
        )
    study = read(source)
    if target.exists():
        if not _holds_study(target, study):
            raise UserError(
                f"{results} holds another run already, and raw records are never replaced. "
                "Give --results a new folder."
            )
        return ImportedRun(study, written=False)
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
    return ImportedRun(study, written=True)


def _first_content(folder: Path) -> Path | None:
    """Return something in the folder. What a file manager or a killed import hides does not count."""
    return min(folder.glob("[!.]*"), default=None)


def _holds_study(folder: RunFolder, study: StudyLogs) -> bool:
    if replace(folder.manifest(), toolkit={}) != study.manifest:
        return False
    held = {each.trial: each for name in folder.experiments() for each in folder.records(name)}
    return held == {record.trial: record for record in study.records}
