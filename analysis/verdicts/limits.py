"""Warns of a side that does not scale with its workers, and names what is likely to hold it back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis.tables.words import brief, counted
from analysis.verdicts import fairness
from analysis.verdicts.cells import Cell
from analysis.verdicts.crosschecks import BUSY, Facts, client_limit
from analysis.verdicts.findings import Finding
from experiments.registry import describe

#: The settings that count workers.
WORKERS = ("workers", "processes", "threads")
#: At least twice the workers must bring this much more.
LEAST_GAIN = 1.2
#: A link is full at this share of its rate, as headers take the rest.
FULL = 0.85


def check(cells: Sequence[Cell], facts: Facts) -> Iterator[Finding]:
    """Of one experiment. A side that carries all that it is offered has no need to scale."""
    series: dict[tuple[object, ...], list[Cell]] = defaultdict(list)
    for cell in cells:
        paced = cell.metric == "throughput_ratio" or "throughput_ratio" in cell.beside
        if not cell.goal or cell.sign < 0 or (paced and fairness.served(cell) >= fairness.SHORT):
            continue
        for name in describe(cell.experiment).settings:
            if name in WORKERS and isinstance(cell.levels.get(name), int):
                series[name, cell.placement, cell.device, cell.metric, cell.without(name)].append(
                    cell
                )
    for (factor, *_), own in series.items():
        name = str(factor)
        counts = {cell: int(str(cell.levels[name])) for cell in own}
        fewest, most = min(own, key=counts.__getitem__), max(own, key=counts.__getitem__)
        means = [cell.sample.mean for cell in own]
        if counts[most] >= 2 * counts[fewest] and max(means) < LEAST_GAIN * fewest.sample.mean:
            limit, its_own = _limit(most, counts[fewest], facts)
            message = (
                f"{most.called} gained little or nothing from {counts[fewest]} to {counts[most]} "
                f"{name} ({brief(min(means), most.unit)} to {brief(max(means), most.unit)}), so "
                f"something else is the limit. {limit}"
            )
            found = Finding.at(
                most, "no-scaling", message, [cell for cell in own if cell is not most]
            )
            trials = [trial for cell in own for trial in cell.trials]
            yield replace(found, trials=trials, bias=-1, size=1.0 if its_own else found.size)


def _limit(cell: Cell, fewest: int, facts: Facts) -> tuple[str, bool]:
    """The likely limit in words, and whether it is the device's own, so that the result stands."""
    means = {name: each.sample.mean for name, each in cell.beside.items()}
    cores = facts.get(cell.device, {}).get("cores") or 0
    load = means.get("cpu_load_server" if cell.placement == "host" else "cpu_load_nic", 0)
    if 0 < cores <= fewest:
        return f"It is likely the cores: it has {counted(cores, 'core')}.", True
    carried = cell.beside.get("throughput")
    links = [facts.get(host, {}).get("link_bit_s") or 0 for host in (cell.device, "client")]
    link = min((rate for rate in links if rate > 0), default=0)
    if carried and carried.unit == "bit/s" and 0 < FULL * link <= carried.sample.mean:
        used = brief(carried.sample.mean, "bit/s")
        return f"It is likely the link, which carried {used} of {brief(link, 'bit/s')}.", False
    if 0 < BUSY * cores <= load:
        return f"It is likely the cores: {brief(load)} of {cores} were busy.", True
    if sign := client_limit(means):
        return f"It is likely the client. {sign}.", False
    client_cores = facts.get("client", {}).get("cores") or 0
    if 0 < BUSY * client_cores <= means.get("cpu_load_client", 0):
        return "It is likely the client, whose cores were all busy.", False
    if means.get("cpu_load_client", 0) >= BUSY * int(cell.levels.get("threads") or 1):
        return "It may be the client, whose load generator kept its threads busy.", False
    if cell.accelerator:
        return f"It is likely the accelerator {cell.accelerator}, which they share.", True
    if 0 < load < BUSY * fewest:
        return f"It is likely the client or the path: only {brief(load)} cores were busy.", False
    return "Nothing that was recorded shows whether it is the client, the link or the cores.", False
