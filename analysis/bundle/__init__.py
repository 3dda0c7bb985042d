"""A run as one archive for artifact evaluation. docs/publishing.md says what it holds."""

import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from analysis.bundle import archive, notes
from analysis.bundle.blind import Blind
from analysis.bundle.copying import Copier
from analysis.run import Run
from analysis.tables import csvrows
from analysis.verdicts import judgement
from store import files
from store.errors import UserError
from store.folder import RunFolder


@dataclass(frozen=True)
class Made:
    path: Path
    records: int
    secrets: int
    #: Names left in places where replacing them would have changed a result.
    spared: tuple[str, ...]


def make(source: Path, out: Path, *, anonymize: bool = False, hide: tuple[str, ...] = ()) -> Made:
    """Write the archive, whole or not at all. The same run always gives the same bytes."""
    folder = Run(source).folder
    if not folder.experiments():
        raise UserError(f"{source} holds no trial yet, so there is nothing to bundle.")
    if not out.name.endswith((".tar.gz", ".tgz")) or folder.raw.resolve() in out.resolve().parents:
        raise UserError(f"cannot write {out}: give --out a name that ends in .tar.gz, outside raw/")
    if out.exists() and not archive.is_bundle(out):
        raise UserError(f"{out} exists, and is no bundle. Move it, or give --out another name.")
    copier = Copier(folder, Blind(folder, hide) if anonymize else None)
    with tempfile.TemporaryDirectory(prefix="nicbench-") as name:
        staging = Path(name)
        records = copier.copy_to(RunFolder(staging))
        _keep_margin(source, RunFolder(staging))
        notes.write(_with_tables(staging), anonymized=anonymize)
        archive.write_checksums(staging)
        archive.pack(staging, out)
    return Made(out, records, len(copier.secrets.found), tuple(sorted(copier.spared)))


def verify(source: Path) -> list[str]:
    """What is wrong with an archive, or with a folder unpacked from one."""
    with archive.opened(source) as root:
        if problems := archive.check(root):
            return problems
        with tempfile.TemporaryDirectory(prefix="nicbench-") as name:
            again = Path(name)
            shutil.copytree(root / "raw", again / "raw")
            try:
                _with_tables(again)
            except files.Damaged as error:
                return [f"{error.path.relative_to(again)} is damaged"]
            listed = archive.checksums(root)
            return [
                f"{table} does not follow from the records with this nicbench; see versions.yaml"
                for table, checksum in listed.items()
                if table.startswith("tables/") and archive.checksum(again / table) != checksum
            ]


def _with_tables(path: Path) -> Run:
    """As the workflow makes them."""
    run = Run(path)
    for experiment in run.experiments:
        run.write_tables(experiment)
    stored = Run(path, stored=True)
    judgement.write(stored)
    return stored


def _keep_margin(source: Path, copy: RunFolder) -> None:
    """The advice may have been built with another than the run was measured with."""
    manifest = copy.manifest()
    for row in csvrows.read(source / "tables" / "advice.csv")[:1]:
        if row.get("margin") and float(row["margin"]) != Run(copy.path).margin:
            config = {**manifest.config, "margin": float(row["margin"])}
            copy.write_manifest(replace(manifest, config=config))
