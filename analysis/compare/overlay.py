"""Several runs seen as one, so that the ordinary figures draw them on the same axes."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from analysis.compare.runs import NamedRun
from analysis.run import Run
from store.records import Manifest


class Overlay(Run):
    """It has tables and a manifest, but no folder. Each device carries its run's name."""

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

    def _table(self, experiment: str, suffix: str) -> pd.DataFrame:
        tables = self._tables.setdefault(experiment, {})
        if suffix not in tables:
            parts = []
            for named in (each for each in self._runs if experiment in each.run.experiments):
                table = named.run._table(experiment, suffix)
                labels = [_label(named, name) for name in table["device"]]
                parts.append(table.assign(device=labels, testbed=named.name))
            tables[suffix] = pd.concat(parts, ignore_index=True)
        return tables[suffix]


def _label(named: NamedRun, device: str) -> str:
    label = f"{named.name}: {device}"
    return f"{label} (emulated)" if named.run.manifest.emulated else label
