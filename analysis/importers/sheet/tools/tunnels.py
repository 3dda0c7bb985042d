"""The trials in the logs of ping and iperf3."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from analysis.importers.sheet.table import Entry
from analysis.importers.sheet.trial import (
    LOG_KIND,
    LoggedTrial,
    OneOf,
    Stated,
    by_metric,
    rows_of,
)
from analysis.importers.study import ToolRun
from experiments.tools.iperf3.read import ONE_TCP_FLOW
from parsers.values import Condition, Range, grouped
from store.records import Row


def ping_trials(run: ToolRun, _: Entry) -> Iterator[LoggedTrial]:
    """Yield the run's one trial."""
    values = by_metric(run.values)
    rows = rows_of(values, "loss")
    if rtt := values.get("rtt_mean"):
        rows.append(rtt.marked(Row("rtt", rtt.value, rtt.unit)))
    yield LoggedTrial(
        rows,
        (rtt or values["loss"]).line,
        conditions={**values["loss"].conditions, LOG_KIND: "ping"},
        defaults=ONE_TCP_FLOW,
        problem="" if values["received"].value else "nothing arrived",
    )


def iperf3_trials(run: ToolRun, entry: Entry) -> Iterator[LoggedTrial]:
    """Yield a trial for each direction."""
    directions = grouped(run.values, "direction")
    bidirectional = len(directions) > 1
    for direction in directions:
        values, stated = by_metric(direction), direction[0].conditions
        download = direction[0].labels.get("direction") == "reverse" or stated.get("reverse")
        rows = rows_of(values, "throughput")
        if stated["protocol"] == "udp" or "throughput" not in values:
            rows += rows_of(values, "sent_throughput", "loss")
        all_lost = "loss" in values and values["loss"].value == 1
        yield LoggedTrial(
            rows,
            values["duration"].line,
            conditions={
                **_flow_conditions(stated, entry),
                LOG_KIND: "flow",
                "direction": "download" if download else "upload",
            },
            defaults={"packet_size": None, "rate": None}
            | ({"variant": "bidir"} if bidirectional else {}),
            problem="nothing arrived" if all_lost else "",
        )


def _flow_conditions(stated: Mapping[str, Condition], entry: Entry) -> dict[str, Stated]:
    """Return iperf3's conditions, with the size of a packet and the rate as a flow's factors."""
    conditions: dict[str, Stated] = dict(stated)
    conditions.pop("reverse", None)
    if size := conditions.pop("block_size" if stated["protocol"] == "udp" else "mss", None):
        conditions["packet_size"] = size
    target, sent = conditions.pop("target_rate", None), conditions.pop("sent_rate", None)
    streams = stated.get("streams")
    if target == 0:
        conditions["rate"] = OneOf(("unlimited",))
    elif isinstance(target, int) and isinstance(streams, int):
        conditions["rate"] = target * streams
    elif isinstance(sent, Range):
        # A sender may fall short of the rate that it was asked for, but does not pass it.
        conditions["rate"] = replace(sent, high=math.inf) if "rate" in entry.levels else sent
    return conditions
