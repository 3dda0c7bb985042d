"""Several runs seen as one, so that the ordinary figures draw them on the same axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from analysis.compare.levels import Choice
from analysis.compare.runs import NamedRun
from analysis.loading import tuples
from analysis.run import Run
from store.records import Launch, Manifest


class Overlay(Run):
    """It has tables and a manifest, but no folder. Each device carries its run's name.

    Where levels are compared, that name says the level, and the factor's own column is empty.
    """

    def __init__(self, runs: Sequence[NamedRun]) -> None:
        self._runs = runs
        self._tables = {}
        devices = {
            _label(named, name): device
            for named in runs
            for name, device in named.run.manifest.devices.items()
        }
        self.manifest = Manifest("comparison", devices)

    def facts(self, experiment: str) -> dict[str, dict[str, Any]]:
        return {}

    def launch(self, experiment: str) -> Launch | None:
        return self._runs[0].run.launch(experiment)

    def _table(self, experiment: str, suffix: str) -> pd.DataFrame:
        tables = self._tables.setdefault(experiment, {})
        if suffix not in tables:
            parts = []
            for named in (each for each in self._runs if experiment in each.results):
                table = named.run._table(experiment, suffix)
                if named.choice:
                    table = _at_level(table, named.choice, named.run.facts(experiment))
                labels = [_label(named, name) for name in table["device"]]
                parts.append(table.assign(device=labels, testbed=named.name))
            tables[suffix] = pd.concat(parts, ignore_index=True)
        return tables[suffix]


def _at_level(table: pd.DataFrame, choice: Choice, facts: Mapping[str, Any]) -> pd.DataFrame:
    """Return the rows at one level of a factor, with that factor's column emptied."""
    chosen = table[
        pd.Series(
            [
                choice.takes(level, facts.get(device, {}).get("cores") or 0)
                for device, level in tuples(table, ["device", choice.factor])
            ],
            table.index,
            bool,
        )
    ]
    column = chosen[choice.factor]
    is_text = pd.api.types.is_string_dtype(column)
    return chosen.assign(**{choice.factor: "" if is_text else column.mask(column.notna())})


def _label(named: NamedRun, device: str) -> str:
    label = f"{named.name}: {device}"
    return f"{label} (emulated)" if named.run.manifest.emulated else label
