"""How the outputs of several clients give one value of a workload's metric.

Rates and counts add up, and a percentile comes from the sum of the clients' histograms. Any other
metric has no value unless its file says how to combine it, since a guess would look plausible.
"""

import re
import statistics
from collections.abc import Mapping, Sequence

from experiments.reading import Gap
from experiments.tools import merging
from experiments.workload.metrics import Metric, Output
from parsers import ParseError
from store.caveat import Caveat
from store.records import Row

_PERCENTILE = r"p(\d\d?|99\d+|100)|\d+th|pct\d*|percentile\d*|quantile|median|tail"
#: Words in a metric's name which show that it is no total, whatever its unit.
_NO_TOTAL = (
    f"{_PERCENTILE}|mean|avg|average|min|max|stddev|stdev|sd|latency|rtt|time|jitter|size|ratio"
    "|share|loss"
)
_COUNT_UNITS = ("count", "req", "op", "packet", "B", "bit")


def is_percentile(*names: str | None) -> bool:
    """Return whether one of these names is that of a percentile, as `latency_p99` is."""
    return _has_word(_PERCENTILE, names)


def _has_word(words: str, names: Sequence[str | None]) -> bool:
    return any(re.fullmatch(words, word) for name in names for word in (name or "").split("_"))


def read(metric: Metric, outputs: Sequence[Output], metrics: Mapping[str, Metric]) -> Row | Gap:
    """Return a metric's row over all clients, or else why it has none. It may raise `ParseError`."""
    if metric.percentile is not None:
        histogram = merging.add_counts(map(metric.histogram, outputs))
        if not any(histogram.values()):
            raise ParseError("the histogram is empty")
        return Row(metric.name, merging.percentile(histogram, metric.percentile), metric.base_unit)

    rows = [metric.read(output) for output in outputs]
    if len(rows) == 1:
        return rows[0]
    values = [row.value for row in rows]
    if metric.combine == "mean":
        weights = [metrics[str(metric.weight)].read(output).value for output in outputs]
        if min(weights) < 0 or not any(weights):
            raise ParseError(f"its weight {metric.weight} is negative, or zero on every client")
        value = statistics.fmean(values, weights)
    elif metric.combine in ("max", "min"):
        value = max(values) if metric.combine == "max" else min(values)
    elif metric.combine == "sum" or _adds_up(metric, rows):
        value = sum(values)
    else:
        return Gap(metric.name, rows[0].unit, "unsupported", _refusal(metric, len(rows)))
    combined = Row(metric.name, value, rows[0].unit)
    for caveat in _caveats(metric, rows):
        combined = caveat.marked(combined)
    return combined


def _adds_up(metric: Metric, rows: Sequence[Row]) -> bool:
    unit = rows[0].unit
    is_count = unit in _COUNT_UNITS and all(float(row.value).is_integer() for row in rows)
    is_total = not _has_word(_NO_TOTAL, [metric.name, metric.metric])
    return (is_count or unit.endswith("/s")) and is_total and metric.take not in ("min", "max")


def _refusal(metric: Metric, clients: int) -> str:
    if is_percentile(metric.name, metric.metric):
        return (
            f"the percentiles of {clients} clients cannot be merged. Read it from a histogram with "
            "`percentile`, or add `combine: max` for that of the slowest client"
        )
    return (
        f"each of {clients} clients gave a value, and it is no rate or count. Add `combine` with "
        "sum, max or min, or with mean and a `weight`"
    )


def _caveats(metric: Metric, rows: Sequence[Row]) -> list[Caveat]:
    """Return the parser's doubts about any client, and ours about a value of only one client."""
    doubts = dict.fromkeys((row.check, row.warning) for row in rows if row.warning)
    caveats = [Caveat(check, warning) for check, warning in doubts]
    is_shown = metric.better or is_percentile(metric.name, metric.metric)
    if metric.combine in ("max", "min") and is_shown:
        end = "highest" if metric.combine == "max" else "lowest"
        message = (
            f"{metric.name} is the {end} of {len(rows)} clients' own values, and not that of the "
            "whole load."
        )
        caveats.append(Caveat("one-client", message))
    return caveats
