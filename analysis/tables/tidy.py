"""Records in, one row per number out."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import pandas as pd

from analysis.tables import csvfile
from experiments.reading import Judged
from experiments.registry import describe, judge
from store.folder import RunFolder
from store.records import Record, as_stored
from store.standing import standings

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
    # Raw output is dropped as soon as it is read, so memory follows the rows and not the logs.
    upgraded = describe(experiment).upgraded
    judged = [
        (upgraded(replace(record, steps={})), judge(record))
        for record in folder.records(experiment)
    ]
    standing = standings([record for record, _ in judged], folder)
    shared = {"testbed": manifest.testbed, "emulated": manifest.emulated}

    rows = [
        row | shared
        for record, result in judged
        if standing[record.trial] == "current"
        for row in _rows(record, result)
    ]
    order = [*keys(experiment), "repetition", "metric"]
    columns = [*order, "value", "unit", "status", "reason", "trial", "source", "emulated"]
    columns += ["check", "warning", "proof"]
    tidy = csvfile.typed(pd.DataFrame(rows, columns=columns), types(experiment))

    listed = [
        _trial(record, result) | shared | {"standing": standing[record.trial]}
        for record, result in judged
    ]
    trials = csvfile.typed(pd.DataFrame(listed, columns=TRIAL_COLUMNS), types())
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


def _rows(record: Record, result: Judged) -> Iterator[dict[str, object]]:
    base = {
        **_identity(record, result),
        **record.factors,
        **result.labels,
        "source": f"{record.source.file}:{record.source.line}" if record.source else "",
    }
    if not result.rows:
        yield base
    for row in result.rows:
        yield {**base, **row.levels, **vars(row)}
    for gap in result.gaps:
        yield base | asdict(gap)


def _trial(record: Record, result: Judged) -> dict[str, object]:
    copied = ("experiment", "attempt", "series", "launch", "started", "ended", "measuring_s")
    levels = [
        f"{name}={level}" for name, level in as_stored(record).factors.items() if level is not None
    ]
    return {
        **_identity(record, result),
        **{name: getattr(record, name) for name in copied},
        "point": " ".join(levels),
    }


def _identity(record: Record, result: Judged) -> dict[str, object]:
    return {
        "trial": record.trial,
        "placement": record.placement,
        "device": record.device,
        "repetition": record.repetition,
        "status": result.status,
        "reason": result.reason,
    }
