"""All that the sections draw on: the run, its assessment, its figures and its style."""

import functools
import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from analysis import naming, words
from analysis.assessment import Assessment
from analysis.claims import model
from analysis.run import Run, describe
from analysis.statistics.significance import PAIRED, SINGLE_RUN
from analysis.tables import csvfile, tidy
from analysis.text import Citation
from analysis.verdicts import NOT_MEASURED
from figures.kit.style import Style
from store.errors import UserError
from store.placements import qualifier

#: The statistical methods that the method section cites.
_MODERATION = (
    "G. K. Smyth, “Linear models and empirical Bayes methods for assessing differential expression "
    "in microarray experiments”, 2004, doi: 10.2202/1544-6115.1027."
)
_THRESHOLD = (
    "D. J. McCarthy and G. K. Smyth, “Testing significance relative to a fold-change threshold is a "
    "TREAT”, Bioinformatics 25(6), pages 765–771, 2009."
)


class Sources:
    def __init__(self, run: Run, style: Style) -> None:
        style.check(run.devices("server", "nic"))
        self.run, self.style, self.manifest = run, style, run.manifest
        self.assessment = Assessment(run, self.label)

    def label(self, device: str, placement: str = "") -> str:
        """Return the name by which the documents call a host."""
        name = words.clipped(self.style.label(device))
        return f"{name} ({placement})" if qualifier(placement) else name

    def devices(self, *roles: str) -> list[str]:
        return self.style.ordered(self.run.devices(*roles))

    def title(self, experiment: str) -> str:
        return naming.title(self.run, experiment)

    def topic(self, experiment: str) -> str:
        """Return an experiment's title as it stands in the middle of a sentence."""
        return words.lower(self.title(experiment))

    def trials(self, experiment: str) -> pd.DataFrame:
        """Return the trials that no later attempt or series has replaced."""
        trials = self.run.trials(experiment)
        return trials[trials["standing"] == "current"]

    def count(self, *statuses: str, experiments: Sequence[str] | None = None) -> int:
        """Return how many of those trials have one of these statuses, or any if none is given."""
        found = [self.trials(name)["status"] for name in experiments or self.run.experiments]
        return sum(int(each.isin(statuses).sum()) if statuses else len(each) for each in found)

    def summary(self, experiment: str) -> pd.DataFrame:
        """Return the summary's rows that have a value, without controls, steps and side runs."""
        summary = self.run.summary(experiment)
        return summary[(summary["variant"] == "") & (summary["n"] > 0)]

    def points(self, experiment: str) -> pd.DataFrame:
        """Return one of those rows for each point: its fullest, as a trial may lack a minor metric."""
        description = describe(experiment)
        keys = ["placement", "device", *description.factors, *description.labels]
        summary = self.summary(experiment).sort_values("n", kind="stable")
        return summary.drop_duplicates(keys, keep="last")

    def side_runs(self, experiment: str) -> int:
        table = self.run.tidy(experiment)
        return table[table["variant"] != ""]["trial"].nunique()

    def figure_index(self, name: str) -> list[dict[str, Any]]:
        """Return the entries for the figures of an experiment, or of the overview."""
        path = self.run.path / "figures" / f"{name}.json"
        try:
            return list(json.loads(path.read_bytes())["items"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is missing or damaged. Build the figures again.") from error

    def figure_data(self, name: str, experiment: str = "") -> pd.DataFrame:
        """Return what a figure shows: a plot's points if `experiment` is given, or else cells of text."""
        places: dict[str, type] = {"x_fraction": float, "y_fraction": float}
        types = tidy.types(experiment) | places if experiment else {}
        return csvfile.read(self.run.path / "figures" / f"{name}.csv", types)

    @functools.cached_property
    def references(self) -> dict[str, str]:
        """Each cited study's reference, by its name. An import's source comes first."""
        cited = {}
        if (imported := self.manifest.imported) is not None:
            reference = words.clipped(imported.get("citation", "Imported logs")).rstrip(".") + "."
            if source := words.clipped(imported.get("source", "")):
                reference += f" Logs: {source}"
            cited[imported.get("study", "")] = reference
        related = {study for name in self.run.experiments for study in self.studies_of(name)}
        for study in model.studies():
            if study.study in related:
                cited.setdefault(study.study, words.sentence(words.typeset(study.citation)))
        methods = {each.test.gain.method for each in self.assessment.at_best_settings}
        if PAIRED in methods:
            cited["moderation"] = _MODERATION
        if methods - {SINGLE_RUN}:
            cited["threshold"] = _THRESHOLD
        return cited

    def studies_of(self, experiment: str) -> set[str]:
        """Return the studies with a claim about an experiment that this run has tested."""
        tested = (each for each in self.assessment.claims if each.verdict != NOT_MEASURED)
        return {each.study for each in tested if each.part.experiment == experiment}

    def cite(self, study: str) -> Citation:
        return Citation(study, list(self.references).index(study) + 1)

    @property
    def import_citation(self) -> Citation:
        return self.cite((self.manifest.imported or {}).get("study", ""))
