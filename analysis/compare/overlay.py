"""Several runs seen as one, so that the ordinary figures draw them on the same axes."""

from collections.abc import Sequence

import pandas as pd

from analysis.compare.pairs import Side
from analysis.run import Run
from store.records import Manifest


class Overlay(Run):
    """Has tables and a manifest, but no folder. Each device carries its run's name."""

    def __init__(self, sides: Sequence[Side]) -> None:
        self._sides = sides
        self._tables = {}
        devices = {
            _label(side, name): device
            for side in sides
            for name, device in side.run.manifest.devices.items()
        }
        self.manifest = Manifest("comparison", devices)

    def _table(self, experiment: str, suffix: str) -> pd.DataFrame:
        tables = self._tables.setdefault(experiment, {})
        if suffix not in tables:
            parts = []
            for side in (each for each in self._sides if experiment in each.run.experiments):
                table = side.run._table(experiment, suffix)
                labels = [_label(side, name) for name in table["device"]]
                parts.append(table.assign(device=labels, testbed=side.name))
            tables[suffix] = pd.concat(parts, ignore_index=True)
        return tables[suffix]


def _label(side: Side, device: str) -> str:
    return f"{side.name}: {device}" + " (emulated)" * side.run.manifest.emulated
