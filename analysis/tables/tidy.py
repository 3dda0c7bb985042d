"""Turns an experiment's records into its tidy table, with a row for each number."""

import itertools
from dataclasses import dataclass
from typing import Any, get_type_hints

import numpy as np
import pandas as pd

from analysis.tables import csvfile, profiles, readings
from analysis.tables.readings import Cache, Readings
from experiments.registry import describe
from store.folder import RunFolder
from store.ledger import Ledger
from store.limit import Limit

#: The columns of each type, in any of an experiment's tables, beside those that name a point.
_COLUMNS_BY_TYPE = {
    str: ["metric", "unit", "status", "reason", "trial", "source", "check", "warning", "proof"],
    int: ["repetition", "n", "attempt", "series", "launch"],
    float: [
        *("value", "mean", "median", "sd", "low", "high", "p95", "p99"),
        *("started", "ended", "measuring_s"),
    ],
    bool: ["emulated", "capped"],
}
_TRIAL_COLUMNS = [
    *("trial", "experiment", "placement", "device", "point", "repetition", "attempt", "series"),
    *("launch", "standing", "status", "reason", "started", "ended", "measuring_s", "emulated"),
]


def keys(experiment: str) -> list[str]:
    """Return the columns that name a point.

    `variant` marks side runs, the control and a search's steps.
    """
    description = describe(experiment)
    return ["testbed", "placement", "device", *description.factors, "variant", *description.labels]


def types(experiment: str | None = None) -> dict[str, type]:
    """Return the types of the columns that all experiments have, and of this one's own."""
    common: dict[str, type] = {
        name: kind for kind, names in _COLUMNS_BY_TYPE.items() for name in names
    }
    if experiment is None:
        return common
    factors = dict(describe(experiment).factors)
    return dict.fromkeys(keys(experiment), str) | common | _limit_types(experiment) | factors


def _limit_types(experiment: str) -> dict[str, type]:
    kinds = get_type_hints(Limit)
    return {column: kinds[name] for name, column in describe(experiment).limit_columns.items()}


@dataclass(frozen=True)
class Tables:
    #: A row for each number of the trials that count.
    tidy: pd.DataFrame
    #: A row for every record, including those that no longer count.
    trials: pd.DataFrame


def build(folder: RunFolder, experiment: str, cache: Cache | None = None) -> Tables:
    """Return the tidy table and the table of trials of one experiment."""
    manifest = folder.manifest()
    read = readings.read(folder, experiment, cache)
    records = read.records()
    standings: dict[str, str] = {**Ledger(folder).standings(records)}
    for record in records:
        if profiles.is_profiled(record) and standings[record.trial] == "current":
            standings[record.trial] = profiles.STANDING
    trial_rows = [
        {
            **vars(record),
            "trial": trial,
            "standing": standings[trial],
            **parsed.shared_columns,
            "testbed": manifest.testbed,
            "emulated": manifest.emulated,
        }
        for record, (trial, parsed) in zip(records, read.parsed.items(), strict=True)
    ]
    of_limit = _limit_types(experiment)
    trials = pd.DataFrame(trial_rows, columns=[*_TRIAL_COLUMNS, *of_limit])
    trials = csvfile.typed(trials, types() | of_limit)

    order = [*keys(experiment), "repetition", "metric"]
    columns = [*order, "value", "unit", "status", "reason", "trial", "source", "emulated"]
    columns += ["check", "warning", "proof"]
    current = [row for row in trial_rows if row["standing"] == "current"]
    tidy = _row_per_number(current, read, columns, types(experiment))
    return Tables(
        tidy.sort_values([*order, "trial"], ignore_index=True),
        trials.sort_values(["launch", "started", "trial"], ignore_index=True),
    )


def by_concern(table: pd.DataFrame) -> pd.DataFrame:
    """Return a tidy table without side runs, and with no `metric` for a trial that is not ok.

    What is wrong with such a trial concerns every metric, also those that it has no row for.
    """
    table = table[table["variant"] == ""]
    valid = table["trial"].isin(table["trial"][table["status"] == "ok"])
    return table.assign(metric=table["metric"].where(valid, ""))


def _row_per_number(
    trials: list[dict[str, Any]], read: Readings, columns: list[str], kinds: dict[str, type]
) -> pd.DataFrame:
    """Return the rows of these trials. A cell that a row does not set is its trial's.

    Typing a column is slow. So one short table is typed, which has a row for each trial and under
    them the rows of each layout, and every cell of the result is picked from it.
    """
    parsed = [read.parsed[trial["trial"]] for trial in trials]
    trial_rows = [trial | trial["factors"] for trial in trials]
    layout_rows = [row for layout in read.layouts for row in layout]
    short = csvfile.typed(pd.DataFrame(trial_rows + layout_rows, columns=columns), kinds)

    starts = [0, *itertools.accumulate(map(len, read.layouts))]
    spans = [range(start, end) for start, end in itertools.pairwise(starts)]
    layout_index = np.array([index for each in parsed for index in spans[each.layout]], int)
    trial_index = np.repeat(np.arange(len(parsed)), [len(each.values) for each in parsed])
    table = {}
    for name in columns:
        row_sets_it = np.array([name in row for row in layout_rows], bool)[layout_index]
        picked = np.where(row_sets_it, len(trials) + layout_index, trial_index)
        table[name] = short[name].array.take(picked)
    values = np.array([value for each in parsed for value in each.values], float)
    return pd.DataFrame(table).assign(value=values)
