"""The points of a panel, read from a run's tables, each with the trials behind it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from analysis.run import Run, describe
from analysis.tables import tidy
from figures.kit.items import UNITS, Panel

#: The status of a point whose valid trials do not give the metric.
NOT_RECORDED = "not recorded"
#: The `variant` of a step in a search for a capacity.
STEP = "step"
#: A row's values in some columns.
Key = tuple[Any, ...]
#: By trial, its status and the reason for it.
LeftOut = Mapping[str, tuple[str, str]]
_STATISTICS = ["unit", "n", "mean", "low", "high", "p95", "p99", "average", "capped", "proof"]


@dataclass(frozen=True)
class Point:
    """One marker or bar, or the place where one is missing."""

    #: The summary's keys, and `metric`.
    levels: Mapping[str, Any]
    #: `ok` or `published` where there is a value; otherwise why there is none.
    status: str
    unit: str = ""
    n: int = 0
    mean: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p95: float = math.nan
    p99: float = math.nan
    average: str = "arithmetic"
    capped: bool = False
    trials: Sequence[str] = ()
    #: The trials that are in no statistic.
    left_out: LeftOut = field(default_factory=dict)
    caveat: str = ""
    #: The citation of a published value.
    source: str = ""
    #: How well it is shown that an accelerator did the work.
    proof: str = ""
    #: Something other than the device held the rate back, so that the device can do better.
    at_least: bool = False

    @property
    def has_value(self) -> bool:
        return not math.isnan(self.mean)

    @property
    def is_step(self) -> bool:
        return self.levels.get("variant") == STEP

    @property
    def reason(self) -> str:
        return "; ".join(dict.fromkeys(reason for _, reason in self.left_out.values() if reason))


def filter_rows(table: pd.DataFrame, where: Mapping[str, Any]) -> pd.DataFrame:
    """Return the rows that match `where`, which has the form of `Panel.where`."""
    keep = np.ones(len(table), dtype=bool)
    for column, wanted in {"variant": "", **where}.items():
        levels = wanted if isinstance(wanted, tuple) else [wanted]
        matches = table[column].isna() if wanted is None else table[column].isin(levels)
        keep &= matches.to_numpy(dtype=bool)
    return table[keep]


def tried_levels(run: Run, experiment: str, column: str, /, **where: Any) -> list[Any]:
    """Return the sorted levels of a column that the run tried, whatever came of them."""
    return sorted(filter_rows(run.tidy(experiment), where)[column].dropna().unique().tolist())


def select(run: Run, experiment: str, panel: Panel) -> list[Point]:
    """Return a point for each summary row of the panel, and for each that was tried in vain."""
    keys = tidy.keys(experiment)
    summary = _statistics(filter_rows(run.summary(experiment), panel.where), experiment)
    rows = filter_rows(run.tidy(experiment), panel.where)
    if panel.filed_under:
        where = {**panel.where, **panel.filed_under, "metric": ""}
        own_levels = {column: panel.where[column] for column in panel.filed_under}
        rows = pd.concat([rows, filter_rows(run.tidy(experiment), where).assign(**own_levels)])
    is_valid, is_shown = rows["status"] == "ok", rows["metric"].isin(panel.y.metrics)

    trials: dict[tuple[Key, str], list[str]] = defaultdict(list)
    for key, (metric, trial) in _keyed(rows[is_valid & is_shown], keys, ["metric", "trial"]):
        trials[key, metric].append(trial)

    # A valid trial may lack one metric, which concerns only the panels that show that metric.
    in_valid_trial = rows["trial"].isin(rows["trial"][is_valid])
    gaps = rows[~is_valid & in_valid_trial & is_shown]
    has_gap = {(key, metric) for key, (metric,) in _keyed(gaps, keys, ["metric"])}
    left_out = _left_out(experiment, [rows[~in_valid_trial], gaps], list(summary))

    points = []
    for key in {**summary, **left_out}:
        metrics, lost = summary.get(key, {}), left_out.get(key, {})
        means = {metric: statistics["mean"] for metric, statistics in metrics.items()}
        for metric in panel.y.metrics:
            levels = {**dict(zip(keys, key, strict=True)), "metric": metric}
            if metric in metrics:
                fields = metrics[metric]
                if panel.y.unit and UNITS[panel.y.unit][0] != fields["unit"]:
                    raise ValueError(f"{metric} is in {fields['unit']}, not {panel.y.unit}")
                if levels["variant"] == STEP:  # The interval of two steps would bury the curve.
                    fields.update(low=math.nan, high=math.nan)
                caveat = panel.caveat(means) if panel.caveat else ""
                # A rate that equals a set load is no finding about a limit.
                is_set = fields.pop("limit") == "offered load" and metric != "capacity"
                is_unreached = metric == "capacity" and means.get("capacity_at_least", 0) > 0
                fields["at_least"] = is_unreached or (fields["at_least"] and not is_set)
                fields.update(trials=trials[key, metric], left_out=lost, caveat=caveat)
                points.append(Point(levels, "ok", **fields))
            elif metrics and (key, metric) not in has_gap:
                points.append(Point(levels, NOT_RECORDED, left_out=lost))
            else:
                statuses = "/".join(sorted({status for status, _ in lost.values()}))
                points.append(Point(levels, statuses, left_out=lost))
    return points


def _statistics(summary: pd.DataFrame, experiment: str) -> dict[Key, dict[str, dict[str, Any]]]:
    """Return a summary's statistics by key and metric.

    They get a CSV's digits, so that a figure is the same from the records as from `tables/`.
    """
    columns = {name: name for name in _STATISTICS} | describe(experiment).limit_columns
    del columns["limit_evidence"]
    keys = tidy.keys(experiment)
    statistics: dict[Key, dict[str, dict[str, Any]]] = defaultdict(dict)
    for key, (metric, *values) in _keyed(summary, keys, ["metric", *columns.values()]):
        statistics[key][metric] = {
            name: float(f"{value:.12g}") if isinstance(value, float) else value
            for name, value in zip(columns, values, strict=True)
        }
    return statistics


def _left_out(
    experiment: str, tables: Sequence[pd.DataFrame], measured: list[Key]
) -> Mapping[Key, LeftOut]:
    """Group the trials of these tidy rows by key.

    A trial that ended too early to have labels belongs to the point that has them.
    """
    keys = tidy.keys(experiment)
    first_label = len(keys) - len(describe(experiment).labels)
    outcomes: dict[tuple[Key, str], tuple[str, str]] = {}
    for table in tables:
        for key, (trial, status, reason) in _keyed(table, keys, ["trial", "status", "reason"]):
            outcomes.setdefault((key, trial), (status, reason))
    all_keys = [*(key for key, _ in outcomes), *measured]
    labelled = {key[:first_label]: key for key in all_keys if any(key[first_label:])}
    left_out: dict[Key, dict[str, tuple[str, str]]] = defaultdict(dict)
    for (key, trial), outcome in outcomes.items():
        owner = key if any(key[first_label:]) else labelled.get(key[:first_label], key)
        left_out[owner][trial] = outcome
    return left_out


def _keyed(table: pd.DataFrame, keys: list[str], others: list[str]) -> Iterator[tuple[Key, Key]]:
    """Yield each row's key, with None for a missing number, and its values in other columns."""
    if table.empty:
        return
    levels = [[None if pd.isna(cell) else cell for cell in table[key].tolist()] for key in keys]
    values = [table[column].tolist() for column in others]
    yield from zip(zip(*levels, strict=True), zip(*values, strict=True), strict=True)
