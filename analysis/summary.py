"""One row per point and metric: its mean over the valid trials, with a 95% interval."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy.special import stdtrit


def summarise(tidy: pd.DataFrame, keys: list[str], capped: Collection[str] = ()) -> pd.DataFrame:
    """Student's t interval of the mean; a single run has none.

    `p95` and `p99` are percentiles over repetitions. `capped` names the trials of points at which
    adaptive effort stopped short of its precision.
    """
    valid = tidy[tidy["status"] == "ok"]
    valid = valid.assign(capped=valid["trial"].isin(capped))
    groups = valid.groupby([*keys, "metric", "unit"], dropna=False, sort=True)
    values = groups["value"]
    table = values.agg(n="count", mean="mean", median="median", sd="std")
    half_width = stdtrit(table["n"] - 1.0, 0.975) * table["sd"] / np.sqrt(table["n"])
    table["low"] = table["mean"] - half_width
    table["high"] = table["mean"] + half_width
    for name, share in (("p95", 0.95), ("p99", 0.99)):
        table[name] = values.quantile(share).where(table["n"] > 1)
    table["capped"] = groups["capped"].any()
    table["emulated"] = groups["emulated"].any()
    return table.reset_index()
