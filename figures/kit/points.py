"""From a run's tables to the points of a panel, each with the trials behind it."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from analysis.run import Run, describe
from analysis.tables import tidy
from figures.kit.items import UNITS, Panel

#: The status of a point whose valid trials do not give the metric.
NOT_RECORDED = "not recorded"
Key = tuple[Any, ...]


@dataclass(frozen=True)
class Point:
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
    #: The trials that are in no statistic, each with its status and reason.
    left_out: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    caveat: str = ""
    source: str = ""
    #: How well it is shown that an accelerator did the work.
    proof: str = ""

    @property
    def has_value(self) -> bool:
        return not math.isnan(self.mean)

    @property
    def reason(self) -> str:
        return "; ".join(dict.fromkeys(reason for _, reason in self.left_out.values() if reason))


def matching(table: pd.DataFrame, where: Mapping[str, Any]) -> pd.DataFrame:
    keep = pd.Series(True, index=table.index)
    for column, wanted in {"variant": "", **where}.items():
        if wanted is None:
            keep &= table[column].isna()
        else:
            keep &= table[column].isin(wanted if isinstance(wanted, tuple) else [wanted])
    return table[keep]


def levels(run: Run, experiment: str, column: str, /, **where: Any) -> list[Any]:
    """The levels of a column that the run tried, in order, whatever came of them."""
    return sorted(matching(run.tidy(experiment), where)[column].dropna().unique().tolist())


def select(run: Run, experiment: str, panel: Panel) -> list[Point]:
    """One point per summary row, and one for each that the run tried and has no value for."""
    rows = matching(run.tidy(experiment), panel.where)
    if panel.filed_under:
        filed = matching(run.tidy(experiment), {**panel.where, **panel.filed_under, "metric": ""})
        rows = pd.concat([rows, filed.assign(**{c: panel.where[c] for c in panel.filed_under})])
    points = _gather(run, experiment, rows, panel)
    for point in points:
        if point.has_value and panel.y.unit and UNITS[panel.y.unit][0] != point.unit:
            raise ValueError(f"{point.levels['metric']} is in {point.unit}, not {panel.y.unit}")
    return points


def _gather(run: Run, experiment: str, rows: pd.DataFrame, panel: Panel) -> list[Point]:
    keys = tidy.keys(experiment)
    statistics = ["unit", "n", "mean", "low", "high", "p95", "p99", "average", "capped", "proof"]
    summary: dict[Key, dict[str, dict[str, Any]]] = defaultdict(dict)
    for key, (metric, *values) in _keyed(
        matching(run.summary(experiment), panel.where), keys, ["metric", *statistics]
    ):
        summary[key][metric] = dict(zip(statistics, map(_as_stored, values), strict=True))

    valid: dict[tuple[Key, str], list[str]] = defaultdict(list)
    wanted = rows[(rows["status"] == "ok") & rows["metric"].isin(panel.y.metrics)]
    for key, (metric, trial) in _keyed(wanted, keys, ["metric", "trial"]):
        valid[key, metric].append(trial)

    # A valid trial may lack one metric, which concerns only the panels that show it.
    is_gap = (rows["status"] != "ok") & rows["trial"].isin(rows["trial"][rows["status"] == "ok"])
    gaps = rows[is_gap & rows["metric"].isin(panel.y.metrics)]
    lacking = {(key, metric) for key, (metric,) in _keyed(gaps, keys, ["metric"])}
    rows = pd.concat([rows[~is_gap], gaps])
    left_out = _left_out(rows, keys, len(describe(experiment).labels), list(summary))
    points = []
    for key in {**summary, **left_out}:
        found, lost = summary.get(key, {}), left_out.get(key, {})
        means = {metric: row["mean"] for metric, row in found.items()}
        for metric in panel.y.metrics:
            named = {**dict(zip(keys, key, strict=True)), "metric": metric}
            if metric in found:
                caveat = panel.caveat(means) if panel.caveat else ""
                known = {"trials": valid[key, metric], "caveat": caveat, **found[metric]}
                if named["variant"] == "step":  # Two trials at one load would bury the curve.
                    known |= {"low": math.nan, "high": math.nan}
                points.append(Point(named, "ok", left_out=lost, **known))
            else:
                statuses = "/".join(sorted({status for status, _ in lost.values()}))
                silent = found and (key, metric) not in lacking
                points.append(Point(named, NOT_RECORDED if silent else statuses, left_out=lost))
    return points


def _as_stored(value: Any) -> Any:
    """With a CSV's digits, so that a figure is the same from the records as from `tables/`."""
    return float(f"{value:.12g}") if isinstance(value, float) else value


def _left_out(
    rows: pd.DataFrame, keys: list[str], labels: int, measured: list[Key]
) -> dict[Key, dict[str, tuple[str, str]]]:
    """A trial that ended too early to have labels belongs to the point that has them."""
    bad = rows[rows["status"] != "ok"].drop_duplicates([*keys, "trial"])
    entries = list(_keyed(bad, keys, ["trial", "status", "reason"]))
    cut = len(keys) - labels
    labelled = {key[:cut]: key for key in [*(k for k, _ in entries), *measured] if any(key[cut:])}
    left_out: dict[Key, dict[str, tuple[str, str]]] = defaultdict(dict)
    for key, (trial, status, reason) in entries:
        left_out[key if any(key[cut:]) else labelled.get(key[:cut], key)][trial] = (status, reason)
    return left_out


def _keyed(table: pd.DataFrame, keys: list[str], others: list[str]) -> Iterator[tuple[Key, Key]]:
    """Each row's key, with None for an empty number, and its other cells."""
    cells = [[None if pd.isna(cell) else cell for cell in table[key].tolist()] for key in keys]
    rest = zip(*(table[column].tolist() for column in others), strict=True)
    return zip(zip(*cells, strict=True), rest, strict=True)
