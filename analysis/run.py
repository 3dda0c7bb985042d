"""A run folder as figures, claims and papers see it: its manifest, its facts and its tables."""

import functools
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.tables import csvfile, tidy
from analysis.tables.cleaned import CleanFolder
from analysis.tables.summary import summarise
from experiments import registry
from experiments.reading import Description
from experiments.registry import describe, descriptions
from store.folder import RunFolder
from store.ledger import Ledger
from store.records import Launch, Manifest

__all__ = ["Description", "Manifest", "Run", "describe"]
MARGIN = 1.25


class Run:
    """Tables come from `tables/` if `stored`, as in the workflow, or else from the records."""

    def __init__(
        self, path: Path | str, *, stored: bool = False, margin: float | None = None
    ) -> None:
        self.path = Path(path)
        self.folder: RunFolder = CleanFolder(path)
        self.manifest = self.folder.manifest()
        registry.add_run(self.folder)
        #: Sides within this factor of each other count as equivalent.
        self.margin: float = margin or self.manifest.config.get("margin") or MARGIN
        self.stored = stored
        self._tables: dict[str, dict[str, pd.DataFrame]] = {}

    @functools.cached_property
    def experiments(self) -> list[str]:
        """Those that have records, in their order."""
        present = self.folder.experiments()
        return [name for name in descriptions() if name in present]

    @functools.cached_property
    def unfinished(self) -> str:
        """What a reader must be told of a run that was cut short or has failed trials, or nothing."""
        tallies = Ledger(self.folder).progress()
        lacking = {name: it for name, it in tallies.items() if not it.complete}
        if not lacking:
            return ""
        failed = sum(it.failures.total() for it in lacking.values())
        counts = ", ".join(
            f"{it.done:,} of {'about ' * (not it.exact)}{it.planned:,} in {name}"
            for name, it in lacking.items()
        )
        causes = ["it has not run to its end"] * any(not it.ended for it in lacking.values())
        causes += [f"{failed:,} {'trial' if failed == 1 else 'trials'} failed"] * bool(failed)
        return (
            f"This run is incomplete: {', and '.join(causes)}. Of the planned trials, {counts} are "
            "done, so the results may change."
        )

    @property
    def from_sheet(self) -> str:
        """What a reader must be told of a user's own imported logs, or nothing."""
        sheet = (self.manifest.imported or {}).get("sheet", "")[:100]
        return sheet and (
            f"The measurements were imported from the logs listed in {sheet}. nicbench did not "
            "make them, and has no evidence that they measured what their labels say."
        )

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

    def write_tables(self, experiment: str, *, cached: bool = False) -> None:
        """With `cached`, what is read from each record is kept in the folder for the next time."""
        for suffix, table in self._built(experiment, cached).items():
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

    def _built(self, experiment: str, cached: bool = False) -> dict[str, pd.DataFrame]:
        registry.add_run(self.folder)  # Another run may have a workload of the same name.
        tables = tidy.build(self.folder, experiment, cached=cached)
        launch = self.launch(experiment)
        finish = self.folder.finish(launch) if launch else None
        points = tuple(f"{experiment}/{point}-" for point in (finish.capped if finish else ()))
        capped = [trial for trial in tables.trials["trial"] if trial.startswith(points)]
        summary = summarise(
            tables.tidy, tidy.keys(experiment), capped, describe(experiment).harmonic
        )
        summary = csvfile.typed(summary, tidy.types(experiment))
        return {"": tables.tidy, "-summary": summary, "-trials": tables.trials}
