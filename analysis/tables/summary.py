"""Summarises a tidy table: the mean of each point and metric, with its 95% interval."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from experiments.reading import CAPACITY
from experiments.tools import grades
from experiments.tools.limits import read as limit_rules
from store.limit import UNKNOWN_LIMIT, Limit, agreed, of_capacity


def summarise(
    tidy: pd.DataFrame,
    keys: list[str],
    capped: Collection[str] = (),
    harmonic: Collection[str] = (),
    limits: Mapping[str, Limit] | None = None,
    limit_columns: Iterable[str] = Limit._fields,
) -> pd.DataFrame:
    """Return a row for each point and metric, over the valid trials. `keys` name a point.

    The interval is Student's t, and ends at zero if no value is negative. A single run has none.
    `p95` and `p99` are percentiles over repetitions.

    `capped` names the trials of points at which adaptive effort stopped short of its precision.
    `harmonic` names the metrics that are rates of a fixed amount of work, whose mean is the work
    over the mean time. `limits` has the limit of each trial that has evidence of one.
    """
    valid = tidy[tidy["status"] == "ok"]
    has_time = valid["metric"].isin(harmonic) & (valid["value"] > 0)
    valid = valid.assign(
        capped=valid["trial"].isin(capped), time=1 / valid["value"].where(has_time)
    )
    groups = valid.groupby([*keys, "metric", "unit"], dropna=False, sort=True)
    values = groups["value"]
    table = values.agg(n="count", mean="mean", median="median", sd="std")

    # A rate of zero has no time, so its point keeps the arithmetic mean.
    times = groups["time"].agg(["count", "mean", "std"])
    is_harmonic = (times["count"] == table["n"]) & (table["n"] > 0)
    table["mean"] = table["mean"].mask(is_harmonic, 1 / times["mean"])
    # Scaled so that sd / mean is that of the times, which is what a ratio's interval needs.
    table["sd"] = table["sd"].mask(is_harmonic, times["std"] / times["mean"] ** 2)

    half_width = stdtrit(table["n"] - 1.0, 0.975) * table["sd"] / np.sqrt(table["n"])
    factor = np.exp((half_width / table["mean"]).where(is_harmonic))
    table["low"] = (table["mean"] - half_width).mask(is_harmonic, table["mean"] / factor)
    table["low"] = table["low"].mask((table["low"] < 0) & (values.min() >= 0), 0.0)
    table["high"] = (table["mean"] + half_width).mask(is_harmonic, table["mean"] * factor)
    for name, share in (("p95", 0.95), ("p99", 0.99)):
        table[name] = values.quantile(share).where(table["n"] > 1)
    table["average"] = is_harmonic.map({True: "harmonic", False: "arithmetic"}).astype("str")
    table["capped"] = groups["capped"].any()
    table["emulated"] = groups["emulated"].any()
    has_proof = (valid["proof"] != "").any()
    table["proof"] = groups["proof"].agg(grades.weakest) if has_proof else ""
    points: pd.DataFrame = table.reset_index()
    is_rate = [*map(limit_rules.is_rate, points["metric"], points["unit"])]
    found = [UNKNOWN_LIMIT if rate else Limit("") for rate in is_rate]
    by_row: dict[int, list[Limit]] = defaultdict(list)
    if limits:
        for row, trial in zip(groups.ngroup().tolist(), valid["trial"].tolist(), strict=True):
            if is_rate[row]:
                by_row[row].append(limits.get(trial, UNKNOWN_LIMIT))
    for row, own in by_row.items():
        is_capacity = points["metric"][row] == CAPACITY.metric
        found[row] = of_capacity(own) if is_capacity else agreed(own)
    return points.join(pd.DataFrame(found, columns=list(limit_columns)))
