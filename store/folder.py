"""Where each thing lives in a run folder."""

import fcntl
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from store import files
from store.errors import UserError
from store.records import (
    FORMAT,
    Device,
    Finish,
    Launch,
    Manifest,
    Record,
    Row,
    Source,
    Step,
    digest,
)

_NOT_EXPERIMENTS = {"facts", "launches"}
_RECORDS = "[!.]*.json"


class RunFolder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.raw = self.path / "raw"

    def exists(self) -> bool:
        return (self.raw / "manifest.json").is_file()

    def manifest(self) -> Manifest:
        if not self.exists():
            raise UserError(
                f"{self.path} is not a run folder: it has no raw/manifest.json. Measure with "
                "`snakemake all`, import logs with `nicbench import`, or name another folder."
            )
        path = self.raw / "manifest.json"
        version = files.load(path).get("format")
        if isinstance(version, int) and version > FORMAT:
            raise UserError(
                f"{self.path} is in format {version}, and this nicbench reads up to format "
                f"{FORMAT}. Upgrade nicbench to open it."
            )
        content = files.read(path)
        devices = {name: Device(**device) for name, device in content["devices"].items()}
        return Manifest(**{**content, "devices": devices})

    def write_manifest(self, manifest: Manifest) -> None:
        if not self.exists() or digest(asdict(self.manifest())) != digest(asdict(manifest)):
            files.write(self.raw / "manifest.json", asdict(manifest), replace=True)

    def experiments(self) -> list[str]:
        """The experiments that have records here."""
        folders = [path for path in self.raw.glob("*/") if path.name not in _NOT_EXPERIMENTS]
        return sorted(path.name for path in folders if any(path.glob("*.json")))

    def add(self, record: Record, *, sync: bool = True) -> None:
        files.write(self.raw / f"{record.trial}.json", asdict(record), sync=sync)

    def record(self, trial: str) -> Record:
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
        return record

    def records(self, experiment: str) -> Iterator[Record]:
        """Every record of an experiment, one at a time, in an order that never varies."""
        for path in sorted((self.raw / experiment).glob(_RECORDS)):
            yield self.record(f"{experiment}/{path.stem}")

    def count(self, experiment: str) -> int:
        return sum(1 for _ in (self.raw / experiment).glob(_RECORDS))

    def add_facts(self, facts: Mapping[str, Any]) -> str:
        """Store one host's facts, and return the digest by which records refer to them."""
        name = digest(facts)
        path = self.raw / "facts" / f"{name}.json"
        if not path.exists():
            files.write(path, dict(facts))
        return name

    def facts(self, name: str) -> dict[str, Any]:
        return files.read(self.raw / "facts" / f"{name}.json")

    def add_launch(self, launch: Launch) -> None:
        files.write(self._launch_path(launch.experiment, launch.number, "start"), asdict(launch))

    def add_finish(self, finish: Finish) -> None:
        files.write(self._launch_path(finish.experiment, finish.number, "finish"), asdict(finish))

    def launches(self, experiment: str) -> list[Launch]:
        paths = (self.raw / "launches").glob(f"{experiment}.*.start.json")
        return sorted((Launch(**files.read(path)) for path in paths), key=lambda each: each.number)

    def finish(self, launch: Launch) -> Finish | None:
        path = self._launch_path(launch.experiment, launch.number, "finish")
        return Finish(**files.read(path)) if path.exists() else None

    def _launch_path(self, experiment: str, number: int, kind: str) -> Path:
        return self.raw / "launches" / f"{experiment}.{number:03}.{kind}.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other writers out. The kernel lets go when the holder dies, however it dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / ".lock").open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.seek(0)
                raise UserError(
                    f"{self.path} is in use by process {lock.read().strip()}. "
                    "Wait for it, or choose another folder with --config results=DIR."
                ) from None
            lock.truncate(0)
            os.write(lock.fileno(), str(os.getpid()).encode())
            yield
