"""Names what limited a trial's rate or a search, from the hosts' counters around each load."""

from collections.abc import Sequence

from experiments.reading import Judged, Reading
from experiments.tools.limits import rules
from experiments.tools.limits.load import HostLoad, TrialLoad
from store import limit as names
from store.limit import Limit
from store.records import Record
from store.usage import Usage

_ROLE_NAMES = {"nic": "the card", "server": "the server", "client": "the client"}


def read(record: Record, reading: Reading) -> Limit:
    """Return the limit of a trial, given what its own reader made of it.

    The last record of a search holds its limit, which comes from the steps.
    """
    if stored := record.evidence.get("search_limit"):
        return Limit(*stored)
    usages = {
        name: Usage.load(each) for name, each in record.evidence.get("host_usage", {}).items()
    }
    if not usages or not any(is_rate(row.metric, row.unit) for row in reading.rows):
        return Limit()
    several_clients = sum(usage.role == "client" for usage in usages.values()) > 1
    hosts = [
        HostLoad(usage, f"the client {name}")
        if several_clients and usage.role == "client"
        else HostLoad(usage, _ROLE_NAMES[usage.role])
        for name, usage in usages.items()
    ]
    trial = TrialLoad({**record.parameters, **record.factors}, reading.rows, reading.limit, hosts)
    return next(rules.limits(trial))


def is_rate(metric: str, unit: str) -> bool:
    """Return whether a metric is a rate or a throughput, and so has a limit."""
    return unit.endswith("/s") or metric in ("throughput_ratio", "capacity")


def of_search(steps: Sequence[tuple[int, Judged]], capacity: float, at_least: bool) -> Limit:
    """Return the limit of a search from its steps, each with its load.

    It is that of the least load above the capacity at which a limit showed. Just above the capacity
    a device may still serve everything, and only be too slow about it.
    """
    above = sorted((step for step in steps if step[0] > capacity), key=lambda step: step[0])
    wanted = (names.CLIENT, names.LINK) if at_least else names.OF_THE_DEVICE
    for _, step in above:
        if step.bottleneck.limit in wanted:
            return step.bottleneck._replace(at_least=at_least)
        if at_least and step.limit:  # Its reader has refused it, so it has no rate and no limit.
            return rules.reported_by_reader(TrialLoad({}, (), step.limit, ()))
        if step.bottleneck.limit not in (names.OFFERED_LOAD, names.UNKNOWN):
            break
    if at_least and max(offered for offered, _ in steps) <= capacity / rules.FULLY_SERVED_SHARES[0]:
        evidence = "The device carried the highest load of the search. Raise `high`."
        return Limit(names.OFFERED_LOAD, evidence, at_least=True)
    overloaded = [
        step.bottleneck for _, step in above if step.bottleneck.limit != names.OFFERED_LOAD
    ]
    if overloaded and all(each.at_least for each in overloaded):
        # The device had time to spare at every load that was not served, so it can do more.
        return overloaded[0]
    return Limit(names.UNKNOWN, "No step above the capacity shows the limit.", at_least)
