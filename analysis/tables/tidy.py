"""Records in, one row per number out."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from analysis.tables import csvfile, readings
from analysis.tables.readings import Readings
from experiments.registry import describe
from store.folder import RunFolder
from store.ledger import Ledger

#: The types of the columns that are not text, in every table of an experiment.
_NUMBERS: dict[str, type] = {
    **dict.fromkeys(["repetition", "n", "attempt", "series", "launch"], int),
    **dict.fromkeys(["value", "mean", "median", "sd", "low", "high", "p95", "p99"], float),
    **dict.fromkeys(["started", "ended", "measuring_s"], float),
    **dict.fromkeys(["emulated", "capped"], bool),
}
TRIAL_COLUMNS = [
    *("trial", "experiment", "placement", "device", "point", "repetition", "attempt", "series"),
    *("launch", "standing", "status", "reason", "started", "ended", "measuring_s", "emulated"),
]


def keys(experiment: str) -> list[str]:
    """The columns that name a point. `variant` marks side runs, the control and a search's steps."""
    description = describe(experiment)
    return ["testbed", "placement", "device", *description.factors, "variant", *description.labels]


def types(experiment: str | None = None) -> dict[str, type]:
    text = ["metric", "unit", "status", "reason", "trial", "source", "check", "warning", "proof"]
    if experiment is None:
        return dict.fromkeys(text, str) | _NUMBERS
    return (
        dict.fromkeys(keys(experiment) + text, str) | _NUMBERS | dict(describe(experiment).factors)
    )


@dataclass(frozen=True)
class Tables:
    #: The rows of the trials that count.
    tidy: pd.DataFrame
    #: A row for every record, including those that no longer count.
    trials: pd.DataFrame


def build(folder: RunFolder, experiment: str, *, cached: bool = False) -> Tables:
    manifest = folder.manifest()
    found = readings.read(folder, experiment, cached=cached)
    records = found.records()
    standing = Ledger(folder).standings(records)
    shared = {"testbed": manifest.testbed, "emulated": manifest.emulated}
    listed = [
        {**vars(record), "trial": trial, "standing": standing[trial], **entry.shared, **shared}
        for record, (trial, entry) in zip(records, found.entries.items(), strict=True)
    ]
    trials = csvfile.typed(pd.DataFrame(listed, columns=TRIAL_COLUMNS), types())

    order = [*keys(experiment), "repetition", "metric"]
    columns = [*order, "value", "unit", "status", "reason", "trial", "source", "emulated"]
    columns += ["check", "warning", "proof"]
    counting = [each for each in listed if each["standing"] == "current"]
    tidy = _spread(counting, found, columns, types(experiment))
    return Tables(
        tidy.sort_values([*order, "trial"], ignore_index=True),
        trials.sort_values(["launch", "started", "trial"], ignore_index=True),
    )


def by_concern(table: pd.DataFrame) -> pd.DataFrame:
    """A tidy table without side runs, and with no `metric` in the rows of a trial that is not ok.

    What is wrong with such a trial concerns every metric, also those that it has no row for.
    """
    table = table[table["variant"] == ""]
    valid = table["trial"].isin(table["trial"][table["status"] == "ok"])
    return table.assign(metric=table["metric"].where(valid, ""))


def _spread(
    trials: list[dict[str, Any]], found: Readings, columns: list[str], kinds: dict[str, type]
) -> pd.DataFrame:
    """A row for each number. What a row does not say itself, it takes from its trial."""
    entries = [found.entries[each["trial"]] for each in trials]
    own = [row for shape in found.shapes for row in shape]
    starts = [0, *itertools.accumulate(map(len, found.shapes))]
    of_trial = np.repeat(np.arange(len(entries)), [len(entry.values) for entry in entries])
    of_row = np.array([at for it in entries for at in range(*starts[it.shape : it.shape + 2])], int)
    # Each column is typed while it is short: the trials' cells, and under them the rows' own.
    cells = [
        {
            **it,
            **it["factors"],
        }
        for it in trials
    ]
    short = csvfile.typed(pd.DataFrame(cells + own, columns=columns), kinds)
    table = {}
    for name in columns:
        says = np.array([name in row for row in own], bool)[of_row]
        table[name] = short[name].array.take(np.where(says, len(trials) + of_row, of_trial))
    values = np.array([value for entry in entries for value in entry.values], float)
    return pd.DataFrame(table).assign(value=values)
