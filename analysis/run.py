"""A run folder as figures, claims and papers see it: its manifest, its facts and its tables."""

import functools
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.tables import csvfile, tidy
from analysis.tables.summary import summarise
from experiments.reading import Description
from experiments.registry import describe, descriptions
from store.folder import RunFolder
from store.records import Launch, Manifest

__all__ = ["Description", "Manifest", "Run", "describe"]


class Run:
    """Tables come from `tables/` if `stored`, as in the workflow, or else from the records."""

    def __init__(self, path: Path | str, *, stored: bool = False) -> None:
        self.path = Path(path)
        self.folder = RunFolder(path)
        self.manifest = self.folder.manifest()
        self.stored = stored
        self._tables: dict[str, dict[str, pd.DataFrame]] = {}

    @functools.cached_property
    def experiments(self) -> list[str]:
        """Those that have records, in their order."""
        present = self.folder.experiments()
        return [name for name in descriptions() if name in present]

    def devices(self, *roles: str) -> list[str]:
        return [name for name, device in self.manifest.devices.items() if device.role in roles]

    def tidy(self, experiment: str) -> pd.DataFrame:
        return self._table(experiment, "")

    def summary(self, experiment: str) -> pd.DataFrame:
        return self._table(experiment, "-summary")

    def trials(self, experiment: str) -> pd.DataFrame:
        return self._table(experiment, "-trials")

    def launch(self, experiment: str) -> Launch | None:
        """The last launch, which holds the resolved sweep. An imported run has none."""
        launches = self.folder.launches(experiment)
        return launches[-1] if launches else None

    def facts(self, experiment: str) -> dict[str, dict[str, Any]]:
        """By host name, the facts behind the experiment's latest trial on each device."""
        trials = self.trials(experiment)
        ran = trials[(trials["standing"] == "current") & (trials["status"] != "failed")]
        digests: dict[str, str] = {}
        for trial in ran.drop_duplicates(["placement", "device"], keep="last")["trial"]:
            digests.update(self.folder.record(trial).facts)
        return {host: self.folder.facts(name) for host, name in sorted(digests.items())}

    def write_tables(self, experiment: str) -> None:
        for suffix, table in self._built(experiment).items():
            csvfile.write(table, self._path(experiment, suffix))

    def _path(self, experiment: str, suffix: str) -> Path:
        return self.path / "tables" / f"{experiment}{suffix}.csv"

    def _table(self, experiment: str, suffix: str) -> pd.DataFrame:
        tables = self._tables.setdefault(experiment, {})
        if suffix not in tables and self.stored:
            tables[suffix] = csvfile.read(self._path(experiment, suffix), tidy.types(experiment))
        elif suffix not in tables:
            tables.update(self._built(experiment))
        return tables[suffix]

    def _built(self, experiment: str) -> dict[str, pd.DataFrame]:
        tables = tidy.build(self.folder, experiment)
        launch = self.launch(experiment)
        finish = self.folder.finish(launch) if launch else None
        points = tuple(f"{experiment}/{point}-" for point in (finish.capped if finish else ()))
        capped = [trial for trial in tables.trials["trial"] if trial.startswith(points)]
        summary = summarise(
            tables.tidy, tidy.keys(experiment), capped, describe(experiment).harmonic
        )
        summary = csvfile.typed(summary, tidy.types(experiment))
        return {"": tables.tidy, "-summary": summary, "-trials": tables.trials}
