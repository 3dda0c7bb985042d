"""Reads and writes the files under a run folder's raw/, and knows where each of them lives."""

import errno
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from store import files, locks, upgrade
from store.errors import UserError
from store.invocation import command
from store.outputs import Outputs
from store.records import (
    FORMAT,
    Device,
    Facts,
    Finish,
    Launch,
    Manifest,
    Record,
    Row,
    Source,
    Step,
    digest,
)

#: The parts of a run folder that are built from the records.
DERIVED = ("report.html", "paper", "figures", "tables")
_NOT_EXPERIMENTS = {"facts", "launches"}


class RunFolder:
    """One run's folder. Whichever release wrote a file, it is returned in today's form."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.raw = self.path / "raw"
        #: All that is built from the records is written and removed through this.
        self.outputs = Outputs(self.path)

    def exists(self) -> bool:
        """Return whether a run has been started or imported here."""
        return (self.raw / "manifest.json").is_file()

    def check_usable(self) -> None:
        """Refuse a place where a run would replace what it did not make."""
        blocking = next(each for each in (self.path, *self.path.parents) if each.exists())
        if not blocking.is_dir():
            raise UserError(f"{blocking} is a file. Name a folder for the results.")
        if self.exists():
            return
        # A run that ended before its first trial leaves a lock and logs.
        started = any((self.path / name).exists() for name in (locks.MEASURING, locks.WORKFLOW))
        names = DERIVED if started else (*DERIVED, "logs", "raw")
        paths = [self.path / name for name in names]
        if taken := [path.name for path in paths if path.is_file() or _listed(path, "")]:
            raise UserError(
                f"{self.path} is not a run folder, and a run would write over its "
                f"{', '.join(taken)}. Name a new or empty folder for the results."
            )

    def check_writable(self) -> None:
        """Raise `PermissionError` now if a run could not write its outputs here later."""
        for path in (self.path, *(self.path / name for name in (*DERIVED, "logs"))):
            if path.exists() and not os.access(path, os.W_OK):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    def manifest(self) -> Manifest:
        """Return the manifest. Refuse a folder that has none, or is of a later format."""
        if not self.exists():
            raise UserError(
                f"{self.path} is not a run folder: it has no raw/manifest.json. Name the folder "
                f"of a run, or first measure with `{command('run')}`."
            )
        path = self.raw / "manifest.json"
        version = files.read_unchecked(path).get("format")
        if isinstance(version, int) and version > FORMAT:
            raise UserError(
                f"{self.path} is in format {version}, and this nicbench reads up to format "
                f"{FORMAT}. Upgrade nicbench to open it."
            )
        content = files.read(path)
        devices = {name: Device(**device) for name, device in content["devices"].items()}
        return Manifest(**{**content, "devices": devices})

    def write_manifest(self, manifest: Manifest) -> None:
        """Store the manifest. If it has not changed, the file is left alone."""
        if not self.exists() or digest(asdict(self.manifest())) != digest(asdict(manifest)):
            files.write(self.raw / "manifest.json", asdict(manifest), replace=True)

    def experiments(self) -> list[str]:
        """Return the experiments that have records here."""
        folders = set(_listed(self.raw, "")) - _NOT_EXPERIMENTS
        return sorted(name for name in folders if self._has_records(name))

    def _has_records(self, experiment: str) -> bool:
        with (
            suppress(FileNotFoundError, NotADirectoryError),
            os.scandir(self.raw / experiment) as entries,
        ):
            return any(_is_listed(entry.name, ".json") for entry in entries)
        return False

    def launched(self) -> set[str]:
        """Return the experiments whose loop has been started here, with or without a record."""
        return {name.rpartition(".")[0] for name in _listed(self.raw / "launches", ".start.json")}

    def add(self, record: Record, *, sync: bool = True) -> None:
        """Store a new record. With `sync`, it is on the disk when this returns."""
        stored = upgrade.stored_form(record)
        files.write(self.raw / f"{stored.trial}.json", asdict(stored), sync=sync)

    def record(self, trial: str) -> Record:
        """Return the record with this id, or raise `files.Damaged`."""
        path = self.raw / f"{trial}.json"
        content = files.read(path)
        steps = {name: Step(**step) for name, step in content["steps"].items()}
        source = content["source"]
        if source is not None:
            source = Source(**{**source, "rows": tuple(Row(**row) for row in source["rows"])})
        record = Record(**{**content, "steps": steps, "source": source})
        if record.trial != trial:
            # A stray copy would count a trial twice.
            raise files.Damaged(path, f"it is a copy of {record.trial}.json")
        return upgrade.upgrade_record(record)

    def records(self, experiment: str) -> Iterator[Record]:
        """Yield every record of an experiment, in an order that never varies."""
        for name in self.names(experiment):
            yield self.record(f"{experiment}/{name}")

    def names(self, experiment: str) -> list[str]:
        """Return the file names of an experiment's records, without their ending, in order."""
        return sorted(_listed(self.raw / experiment, ".json"), key=lambda name: f"{name}.json")

    def checksums(self, experiment: str) -> dict[str, str]:
        """Return a digest of each record's bytes, by name. Nothing is parsed, so it is quick."""
        folder = self.raw / experiment
        return {name: files.checksum(f"{folder}/{name}.json") for name in self.names(experiment)}

    def count(self, experiment: str) -> int:
        """Return how many records an experiment has."""
        return len(_listed(self.raw / experiment, ".json"))

    def add_facts(self, facts: Facts) -> str:
        """Store one host's facts, and return the digest by which records refer to them."""
        name = digest(facts)
        path = self.raw / "facts" / f"{name}.json"
        if not path.exists():
            files.write(path, dict(facts))
        return name

    def facts(self, name: str) -> dict[str, Any]:
        """Return the facts that have this digest."""
        return files.read(self.raw / "facts" / f"{name}.json")

    def all_facts(self) -> list[dict[str, Any]]:
        return [self.facts(name) for name in sorted(_listed(self.raw / "facts", ".json"))]

    def add_launch(self, launch: Launch) -> None:
        files.write(self._launch_path(launch.experiment, launch.number, "start"), asdict(launch))

    def add_finish(self, finish: Finish) -> None:
        files.write(self._launch_path(finish.experiment, finish.number, "finish"), asdict(finish))

    def launches(self, experiment: str) -> list[Launch]:
        """Return an experiment's launches, the earliest first."""
        paths = (self.raw / "launches").glob(f"{experiment}.*.start.json")
        launches = [Launch(**files.read(path)) for path in paths]
        launches.sort(key=lambda launch: launch.number)
        return upgrade.upgrade_launches(launches, self.manifest)

    def finish(self, launch: Launch) -> Finish | None:
        """Return the launch's finish, or None if it was cut short or is still running."""
        path = self._launch_path(launch.experiment, launch.number, "finish")
        return Finish(**files.read(path)) if path.exists() else None

    def _launch_path(self, experiment: str, number: int, kind: str) -> Path:
        return self.raw / "launches" / f"{experiment}.{number:03}.{kind}.json"

    def locked(self) -> AbstractContextManager[None]:
        """Return a context in which no other process may write records here."""
        return locks.held(self.path / locks.MEASURING)


def _listed(folder: Path, ending: str) -> list[str]:
    """Return the names in a folder that have this ending, without it."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 (several times as fast)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [name.removesuffix(ending) for name in names if _is_listed(name, ending)]


def _is_listed(name: str, ending: str) -> bool:
    # Hidden files are half written, or another system's litter.
    return name.endswith(ending) and name[0] != "."
