"""All that the sections draw on, read once."""

import functools
import json
from collections.abc import Sequence
from typing import Any

import pandas as pd

from analysis.run import Run, describe
from analysis.tables import csvfile, tidy, words
from analysis.verdicts import judgement, naming, statements
from analysis.verdicts.claims import model
from figures.kit.style import Style
from store.errors import UserError

Rows = list[dict[str, Any]]


def rows(table: pd.DataFrame) -> Rows:
    return csvfile.records(table)


class Sources:
    def __init__(self, run: Run, style: Style) -> None:
        style.check(run.devices("server", "nic"))
        self.run, self.style, self.manifest = run, style, run.manifest
        judged = judgement.judge(run, self.label)
        self.advice, self.unjudged = judged["advice"], judged["unjudged"]
        self.claims, self.checks, self.timing = judged["claims"], judged["checks"], judged["timing"]
        self.best, self.control = judged["best"], judged["control"]
        self.answers = statements.answers(run, rows(self.best), self.label)

    def label(self, device: str, placement: str = "") -> str:
        name = words.clipped(self.style.label(device))
        return f"{name} (split)" if placement == "split" else name

    def devices(self, *roles: str) -> list[str]:
        return self.style.ordered(self.run.devices(*roles))

    def title(self, experiment: str) -> str:
        return naming.title(self.run, experiment)

    def topic(self, experiment: str) -> str:
        """Its title, for the middle of a sentence."""
        return words.lower(self.title(experiment))

    def trials(self, experiment: str) -> pd.DataFrame:
        """Those that no later attempt or series has replaced."""
        trials = self.run.trials(experiment)
        return trials[trials["standing"] == "current"]

    def count(self, *statuses: str, experiments: Sequence[str] | None = None) -> int:
        found = [self.trials(name)["status"] for name in experiments or self.run.experiments]
        return sum(int(each.isin(statuses).sum()) if statuses else len(each) for each in found)

    def summary(self, experiment: str) -> pd.DataFrame:
        """Without an import's side runs."""
        summary = self.run.summary(experiment)
        return summary[(summary["variant"] == "") & (summary["n"] > 0)]

    def points(self, experiment: str) -> pd.DataFrame:
        """A row of the summary for each point: its fullest, as a trial may lack a minor metric."""
        description = describe(experiment)
        keys = ["placement", "device", *description.factors, *description.labels]
        summary = self.summary(experiment).sort_values("n", kind="stable")
        return summary.drop_duplicates(keys, keep="last")

    def side_runs(self, experiment: str) -> int:
        table = self.run.tidy(experiment)
        return table[table["variant"] != ""]["trial"].nunique()

    def items(self, name: str) -> Rows:
        """The figure index of an experiment, or of the overview."""
        path = self.run.path / "figures" / f"{name}.json"
        try:
            return list(json.loads(path.read_bytes())["items"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is missing or damaged. Run `snakemake figures`.") from error

    def shown(self, name: str, experiment: str = "") -> pd.DataFrame:
        """What a figure shows: a plot's points if `experiment` is given, or else cells of text."""
        places: dict[str, type] = {"x_fraction": float, "y_fraction": float}
        types = tidy.types(experiment) | places if experiment else {}
        return csvfile.read(self.run.path / "figures" / f"{name}.csv", types)

    @functools.cached_property
    def references(self) -> dict[str, str]:
        """By study, its citation. An import's source comes first."""
        cited = {}
        if (imported := self.manifest.imported) is not None:
            citation = words.clipped(imported.get("citation", "Imported logs")).rstrip(".")
            source = words.clipped(imported.get("source", ""))
            cited[imported.get("study", "")] = f"{citation}." + f" Logs: {source}" * bool(source)
        related = set(self.claims[self.claims["experiment"].isin(self.run.experiments)]["study"])
        for study in model.studies():
            if study.study in related:
                cited.setdefault(study.study, words.sentence(words.typeset(study.citation)))
        return cited

    def cite(self, study: str) -> str:
        return f"[{list(self.references).index(study) + 1}]"

    @property
    def authors(self) -> str:
        """How to cite the source of an import."""
        return self.cite((self.manifest.imported or {}).get("study", ""))
