"""A run folder as figures, claims and papers see it: its manifest, its facts and its tables."""

import functools
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.tables import csvfile, tidy
from analysis.tables.readings import Cache
from analysis.tables.redaction import RedactedFolder
from analysis.tables.summary import summarise
from experiments import registry
from experiments.reading import Description
from experiments.registry import describe, descriptions
from store.folder import RunFolder
from store.ledger import Ledger
from store.limit import Limit
from store.records import DEFAULT_MARGIN, Launch, Manifest

__all__ = ["Description", "Manifest", "Run", "describe"]


class Run:
    """One run. Its tables are read from `tables/` if `stored`, or else built from the records."""

    def __init__(
        self, path: Path | str, *, stored: bool = False, margin: float | None = None
    ) -> None:
        self.path = Path(path)
        self.folder: RunFolder = RedactedFolder(path)
        self.manifest = self.folder.manifest()
        registry.add_run(self.folder)
        #: Sides within this factor of each other count as equivalent.
        self.margin: float = margin or self.manifest.config.get("margin") or DEFAULT_MARGIN
        self.stored = stored
        self._facts: dict[str, dict[str, dict[str, Any]]] = {}
        self._tables: dict[str, dict[str, pd.DataFrame]] = {}

    @functools.cached_property
    def experiments(self) -> list[str]:
        """The experiments that have records, in the order of the paper."""
        present = self.folder.experiments()
        return [name for name in descriptions() if name in present]

    @functools.cached_property
    def unfinished(self) -> str:
        """The notice that the run was cut short or has failed trials. Empty if it is complete."""
        counts, causes = [], []
        failed, ended = 0, True
        for name, progress in Ledger(self.folder).progress().items():
            if not progress.complete:
                about = "" if progress.exact else "about "
                counts.append(f"{progress.done:,} of {about}{progress.planned:,} in {name}")
                failed += progress.failures.total()
                ended = ended and progress.ended
        if not counts:
            return ""
        if not ended:
            causes.append("it has not run to its end")
        if failed:
            causes.append(f"{failed:,} {'trial' if failed == 1 else 'trials'} failed")
        return (
            f"This run is incomplete: {', and '.join(causes)}. Of the planned trials, "
            f"{', '.join(counts)} are done, so the results may change."
        )

    @property
    def from_sheet(self) -> str:
        """The notice that the run was imported from a user's own logs. Empty if it was not."""
        sheet = (self.manifest.imported or {}).get("sheet", "")[:100]
        if not sheet:
            return ""
        return (
            f"The measurements were imported from the logs listed in {sheet}. nicbench did not "
            "make them, and has no evidence that they measured what their labels say."
        )

    @property
    def launcher(self) -> str:
        """How its user starts nicbench, for the commands that the advice gives."""
        # A measured run that does not say so is from a release that gave every command as ./run.
        usual = "./run" if self.manifest.imported is None else "nicbench run"
        return str(self.manifest.config.get("launcher", usual))

    def devices(self, *roles: str) -> list[str]:
        """Return the names of the hosts that have one of these roles."""
        return [name for name, device in self.manifest.devices.items() if device.role in roles]

    def tidy(self, experiment: str) -> pd.DataFrame:
        """Return a row for each number of each trial that counts."""
        return self._table(experiment, "")

    def summary(self, experiment: str) -> pd.DataFrame:
        """Return a row for each point and metric."""
        return self._table(experiment, "-summary")

    def trials(self, experiment: str) -> pd.DataFrame:
        """Return a row for each record, whether it counts or not."""
        return self._table(experiment, "-trials")

    def launch(self, experiment: str) -> Launch | None:
        """Return the last launch, which holds the resolved sweep. An imported run has none."""
        launches = self.folder.launches(experiment)
        return launches[-1] if launches else None

    def facts(self, experiment: str) -> dict[str, dict[str, Any]]:
        """Return, by host, the facts behind the experiment's latest trial on each device."""
        if experiment not in self._facts:
            self._facts[experiment] = self._read_facts(experiment)
        return self._facts[experiment]

    def _read_facts(self, experiment: str) -> dict[str, dict[str, Any]]:
        trials = self.trials(experiment)
        ran = trials[(trials["standing"] == "current") & (trials["status"] != "failed")]
        digests: dict[str, str] = {}
        for trial in ran.drop_duplicates(["placement", "device"], keep="last")["trial"]:
            digests.update(self.folder.record(trial).facts)
        return {host: self.folder.facts(name) for host, name in sorted(digests.items())}

    def write_tables(self, experiment: str, cache: Cache | None = None) -> None:
        """Build the experiment's three tables from its records, and store them in `tables/`."""
        for suffix, table in self._build_tables(experiment, cache).items():
            csvfile.write(table, self._path(experiment, suffix))

    def _path(self, experiment: str, suffix: str) -> Path:
        return self.path / "tables" / f"{experiment}{suffix}.csv"

    def _table(self, experiment: str, suffix: str) -> pd.DataFrame:
        tables = self._tables.setdefault(experiment, {})
        if suffix not in tables and self.stored:
            tables[suffix] = csvfile.read(self._path(experiment, suffix), tidy.types(experiment))
        elif suffix not in tables:
            tables.update(self._build_tables(experiment))
        return tables[suffix]

    def _build_tables(self, experiment: str, cache: Cache | None = None) -> dict[str, pd.DataFrame]:
        """Return the experiment's tables, by the suffix of their files' names."""
        registry.add_run(self.folder)  # Another run may have a workload of the same name.
        tables = tidy.build(self.folder, experiment, cache)
        launch = self.launch(experiment)
        finish = self.folder.finish(launch) if launch else None
        points = tuple(f"{experiment}/{point}-" for point in (finish.capped if finish else ()))
        capped = [trial for trial in tables.trials["trial"] if trial.startswith(points)]
        description = describe(experiment)
        columns = description.limit_columns
        diagnosed = tables.trials[tables.trials[columns["limit_evidence"]] != ""]
        cells = zip(*(diagnosed[column].tolist() for column in columns.values()), strict=True)
        limits = dict(zip(diagnosed["trial"], map(Limit._make, cells), strict=True))
        summary = summarise(
            tables.tidy,
            tidy.keys(experiment),
            capped,
            description.harmonic,
            limits,
            columns.values(),
        )
        summary = csvfile.typed(summary, tidy.types(experiment))
        return {"": tables.tidy, "-summary": summary, "-trials": tables.trials}
