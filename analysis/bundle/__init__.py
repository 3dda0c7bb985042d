"""A run as one archive for artifact evaluation. docs/publishing.md says what it holds."""

import platform
import shutil
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

import yaml

from analysis import verdict_tables
from analysis.bundle import archive, study_code
from analysis.bundle.anonymizer import Anonymizer
from analysis.bundle.copier import Copier
from analysis.run import Run, describe
from analysis.tables import csvrows
from analysis.tables.outcome import EMULATED
from analysis.tables.redaction import RedactedFolder
from experiments import registry
from store import files
from store.errors import UserError
from store.folder import RunFolder
from store.toolkit import toolkit

_LIBRARIES = ("numpy", "pandas", "scipy")
_TABLE_ENDINGS = ("", "-summary", "-trials")
_INSTRUCTIONS = f"""
| Path | What it holds |
|---|---|
| `raw/` | Every trial's commands, output and evidence, and each host's facts |
| `tables/` | What follows from `raw/`; a row's `trial` column names its record |
| `config/` | The inventory, seed and sweep of each measured experiment |
| `versions.yaml` | The versions of nicbench, its libraries, and the measured programs |
| `{archive.SUMS}` | A checksum for every other file |

## Check it

Install the nicbench that `versions.yaml` names under `tables`. None of this contacts a host.

    sha256sum --check --quiet {archive.SUMS}
    nicbench bundle --verify .

The second command names each damaged, missing or added record. It then makes the tables again
from the records, and names each one that differs by a byte.

## Make the tables, figures, paper and report

    nicbench run tables figures paper report --config results=.
"""
_CODE_INSTRUCTIONS = f"""
## The study's own code

`{archive.STUDY}/experiments/` has the Python that reads some of these records. The commands above do not run
it, and so leave those records out. Read it first. If you trust it, use these commands instead:

    nicbench bundle --verify --run-code .
    cd {archive.STUDY} && nicbench run tables figures paper report --config results=..
"""


@dataclass(frozen=True)
class Bundle:
    """An archive that has been written, with the counts of its records and removed secrets."""

    path: Path
    records: int
    secrets: int
    #: Names left in places where replacing them would have changed a result.
    spared: tuple[str, ...]


def make(source: Path, out: Path, *, anonymize: bool = False, hide: tuple[str, ...] = ()) -> Bundle:
    """Write the archive, whole or not at all. The same run always gives the same bytes."""
    folder = Run(source).folder
    if not folder.experiments():
        raise UserError(f"{source} holds no trial yet, so there is nothing to bundle.")
    if not out.name.endswith((".tar.gz", ".tgz")) or folder.raw.resolve() in out.resolve().parents:
        raise UserError(f"cannot write {out}: give --out a name that ends in .tar.gz, outside raw/")
    if out.exists() and not archive.is_bundle(out):
        raise UserError(f"{out} exists, and is no bundle. Move it, or give --out another name.")
    if unknown := _unknown_experiments(folder):
        raise UserError(
            f"{source} holds records of {', '.join(unknown)}, whose code must go into the bundle. "
            "Give this command in the study folder that defines it."
        )
    anonymizer = Anonymizer(folder, hide) if anonymize else None
    copier = Copier(folder, anonymizer)
    with tempfile.TemporaryDirectory(prefix="nicbench-") as name:
        staging = Path(name)
        records = copier.copy_to(RunFolder(staging))
        _keep_margin(source, RunFolder(staging))
        is_code_changed = study_code.copy(RedactedFolder(source), anonymizer, staging)
        _write_notes(_with_tables(staging), anonymized=anonymize)
        archive.write_checksums(staging)
        if is_code_changed:
            _check_code(staging)
        archive.pack(staging, out)
    return Bundle(out, records, len(copier.secrets.found), tuple(sorted(copier.spared)))


def verify(
    source: Path, *, run_code: bool = False, say: Callable[[str], None] = print
) -> list[str]:
    """Return what is wrong with an archive, or with a folder unpacked from one.

    The bundle's own Python runs only with `run_code`. `say` is told what could not be checked.
    """
    with archive.opened(source) as root, tempfile.TemporaryDirectory(prefix="nicbench-") as name:
        if problems := archive.problems(root):
            return problems
        rebuilt = RunFolder(Path(name, "run"))
        shutil.copytree(root / "raw", rebuilt.raw)
        listed = archive.read_checksums(root)
        with study_code.registered(root, listed) if run_code else nullcontext():
            try:
                known = _with_tables(rebuilt.path).experiments
            except files.Damaged as error:
                return [f"{error.path.relative_to(rebuilt.path)} is damaged"]
            unknown = _unknown_experiments(rebuilt)
        tables = [table for table in listed if table.startswith("tables/")]
        if unknown:
            # The verdicts draw on every experiment.
            checkable = {f"tables/{each}{end}.csv" for each in known for end in _TABLE_ENDINGS}
            say(_unchecked_notice(unknown, len(set(tables) - checkable), root))
            tables = [table for table in tables if table in checkable]
        return [
            f"{table} does not follow from the records with this nicbench; see versions.yaml"
            for table in tables
            if archive.checksum(rebuilt.path / table) != listed[table]
        ]


def _unknown_experiments(folder: RunFolder) -> list[str]:
    return [name for name in folder.experiments() if name not in registry.descriptions()]


def _unchecked_notice(experiments: list[str], tables: int, root: Path) -> str:
    notice = (
        f"{tables} tables were not checked, since they need the study's own Python to read "
        f"{', '.join(f'raw/{name}' for name in experiments)}."
    )
    if (root / archive.STUDY).is_dir():
        return f"{notice} It is in the bundle, under {archive.STUDY}/. If you trust it, add --run-code."
    return f"{notice} The bundle lacks it. Give this command in the study folder that defines it."


def _check_code(staging: Path) -> None:
    """Refuse a bundle whose code no longer gives its tables, now that private text is out of it."""
    try:
        problems = verify(staging, run_code=True)
    except Exception as error:  # It is the user's code, which may now fail in any way.
        problems = [repr(error)]
    if problems:
        raise UserError(
            "the study's Python has a name or a secret in a string that it needs for reading the "
            f"records ({problems[0]}). Reword that string. No bundle was written."
        )


def _with_tables(path: Path) -> Run:
    """Write a run's tables as the workflow does, and return the run."""
    run = Run(path)
    for experiment in run.experiments:
        run.write_tables(experiment)
    stored = Run(path, stored=True)
    verdict_tables.write(stored)
    return stored


def _keep_margin(source: Path, copy: RunFolder) -> None:
    """Put the advice's margin into the copy's manifest, if the run was measured with another."""
    manifest = copy.manifest()
    for row in csvrows.read(source / "tables" / "advice.csv")[:1]:
        if row.get("margin") and float(row["margin"]) != Run(copy.path).margin:
            config = {**manifest.config, "margin": float(row["margin"])}
            copy.write_manifest(replace(manifest, config=config))


def _write_notes(run: Run, *, anonymized: bool) -> None:
    """Write what a bundle says about itself: its configuration, versions and README."""
    measured = {}
    for experiment in run.experiments:
        hosts = {host: facts.get("versions", {}) for host, facts in run.facts(experiment).items()}
        launch = run.launch(experiment)
        recorder = launch.toolkit if launch else run.manifest.toolkit
        measured[experiment] = {"nicbench": dict(recorder), "hosts": hosts}
        if launch:
            _write_yaml(run.path / "config" / f"{experiment}.yaml", dict(launch.config))
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    tables = {"nicbench": dict(toolkit()), "python": platform.python_version(), **libraries}
    _write_yaml(run.path / "versions.yaml", {"tables": tables, "records": measured})
    (run.path / "README.md").write_text(_readme(run, anonymized), encoding="utf-8")


def _write_yaml(path: Path, content: dict[str, object]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")


def _readme(run: Run, anonymized: bool) -> str:
    parts = ["# A nicbench run"]
    if run.manifest.emulated:
        parts.append(f"**{EMULATED}**")
    if run.from_sheet:
        parts.append(run.from_sheet)
    elif run.manifest.imported:
        parts.append("The records were imported from the logs of the study in `raw/manifest.json`.")
    if notice := run.unfinished:
        parts.append(f"**{notice}**")
    if anonymized:
        parts.append("Names and addresses are replaced for blind review. No result is altered.")
    parts.append(
        "\n".join(
            f"- {describe(name).title} (`{name}`): {len(run.trials(name)):,} trials"
            for name in run.experiments
        )
    )
    text = "\n\n".join(parts) + "\n" + _INSTRUCTIONS
    return text + _CODE_INSTRUCTIONS if (run.path / archive.STUDY).is_dir() else text
