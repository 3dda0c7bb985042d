"""Reads the round trips of pings: those on an idle path, and those beside a load."""

import re

from experiments.reading import Gap, Reading, failed
from experiments.tools.load_generator.pacing import percentile
from parsers import ping
from parsers.values import log_caveats
from store.records import Record, Row

#: ping's 56 bytes under an ICMP and an IPv4 header. IPv6 adds 20.
PACKET_B = 84
_PERCENTILES = (50, 95, 99)


def read(record: Record, loss_metric: str) -> tuple[Reading, int]:
    """Return the reading of the step `ping`, and how many of its pings were answered."""
    step = record.steps["ping"]
    values = ping.parse(step.stdout + step.stderr)
    totals = {value.metric: value.value for value in values}
    asked, sent, received = record.parameters["pings"], totals["transmitted"], totals["received"]
    rows = [Row("rtt", totals["rtt_mean"], "s")] if received else []
    rows.append(Row(loss_metric, totals["loss"], "ratio"))
    problems = failed(
        (received, f"none of {asked} pings was answered"),
        (sent == asked, f"ping sent {sent:.0f} of {asked} packets"),
        (not totals["duplicates"], "pings were answered twice, so two hosts may share the address"),
    )
    warnings = log_caveats(values, {"rtt_mean": "rtt", "loss": loss_metric})
    return Reading(tuple(rows), problems, warnings=warnings), int(received)


def read_beside(record: Record) -> Reading:
    """Return the percentiles of the round trips of those pings beside the load that came back."""
    times_ms = re.findall(r"time=([\d.]+) ms$", record.steps["pings-beside"].stdout, re.MULTILINE)
    times_s = sorted(float(ms) / 1000 for ms in times_ms)
    ranks = {f"latency_p{rank}": rank for rank in _PERCENTILES}
    if not times_s:
        reason = "no ping beside the load was answered"
        return Reading(gaps=tuple(Gap(metric, "s", "invalid", reason) for metric in ranks))
    return Reading(tuple(Row(name, percentile(times_s, rank), "s") for name, rank in ranks.items()))


def sent_beside(record: Record) -> int:
    """Return how many pings were sent beside the load."""
    found = re.search(r"(\d+) packets transmitted", record.steps["pings-beside"].stdout)
    return int(found[1]) if found else 0
