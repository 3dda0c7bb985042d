"""Finds a side that does not scale with its workers, and names what is likely to hold it back."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

from analysis.caveats import TOO_POOR, at_point
from analysis.checks.crosschecks import BUSY, Facts, client_limit, slowest_link
from analysis.results import MIN_SERVED, Result
from analysis.words import brief, counted
from experiments.reading import WORKERS
from store.caveat import Caveat
from store.limit import OF_THE_DEVICE, UNKNOWN

#: Each doubling of the workers, up to the number of cores, must bring this factor.
MIN_GAIN = 1.2
#: A link is full at this share of its rate, as headers take the rest.
FULL_LINK = 0.85


def check(results: Sequence[Result], facts: Facts) -> Iterator[Caveat]:
    """Yield the `no-scaling` caveats of one experiment."""
    series: dict[tuple[str, Hashable], dict[Result, int]] = defaultdict(dict)
    for result in filter(_should_scale, results):
        for factor in result.description.settings:
            if factor in WORKERS and isinstance(count := result.levels.get(factor), int):
                series[factor, (result.site, result.metric, result.without(factor))][result] = count
    for (factor, _), counts in series.items():
        fewest, most = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
        best = max(counts, key=lambda result: result.mean)
        usable = min(counts[most], most.device_cores or counts[most])
        expected = MIN_GAIN ** max(1, math.log2(usable / counts[fewest]))
        if most.bottleneck.at_least:
            continue  # Its limit says what held it back, and has that effect on the verdicts.
        if counts[most] >= 2 * counts[fewest] and best.mean < expected * fewest.mean:
            limit, is_own = _likely_limit(most, counts[fewest], facts)
            rates = "; ".join(
                f"{brief(each.mean, each.unit)} with {counts[each]}"
                for each in sorted({fewest, best, most}, key=counts.__getitem__)
            )
            doubt = "" if is_own else f", so something other than the {factor} may have limited it"
            caveat = Caveat(
                "no-scaling",
                f"More {factor} did not make {most.who} much faster ({rates}){doubt}. {limit}",
                remedy="" if is_own else "Use a faster client or link, or more connections.",
                kind="cross-check",
                trials=tuple(trial for result in counts for trial in result.trials),
                bias=TOO_POOR,
                max_factor=1.0 if is_own else math.inf,
            )
            # Whatever holds back the rate also makes the requests wait.
            goals = [it for result in counts for it in result.same_point.values() if it.goal]
            yield at_point(caveat, most, goals)


def _should_scale(result: Result) -> bool:
    """A side that carries all of a paced load has no need to."""
    paced = result.metric == "throughput_ratio" or "throughput_ratio" in result.same_point
    return (
        bool(result.goal) and result.sign > 0 and not (paced and result.served_share >= MIN_SERVED)
    )


def _likely_limit(result: Result, fewest_workers: int, facts: Facts) -> tuple[str, bool]:
    """Return the limit in words, and whether it is the device's own, so that the result stands."""
    if result.limit not in ("", UNKNOWN):
        return result.load_limit.limit_evidence, result.limit in OF_THE_DEVICE
    # A record without counters leaves only its metrics to go by.
    means = {name: each.mean for name, each in result.same_point.items()}
    cores = facts.get(result.device, {}).get("cores") or 0
    busy = means.get("cpu_load_server" if result.placement == "host" else "cpu_load_nic", 0)
    if 0 < cores <= fewest_workers:
        return f"The limit was probably the cores: it has {counted(cores, 'core')}.", True
    carried, link = result.same_point.get("throughput"), slowest_link(result, facts)
    if carried and link and carried.unit == "bit/s" and FULL_LINK * link[0] <= carried.mean:
        used, rate = brief(carried.mean, "bit/s"), brief(link[0], "bit/s")
        return f"The limit was probably the link, which carried {used} of {rate}.", False
    if 0 < BUSY * cores <= busy:
        return f"The limit was probably the cores: {brief(busy)} of {cores} were busy.", True
    if sign := client_limit(means):
        return f"The limit was probably the client. {sign}.", False
    client_cores = sum(facts[name].get("cores") or 0 for name in result.clients)
    if 0 < BUSY * client_cores <= means.get("cpu_load_client", 0):
        return "The limit was probably the client, whose cores were all busy.", False
    if means.get("cpu_load_client", 0) >= BUSY * int(result.levels.get("threads") or 1):
        return (
            "The limit may have been the client, whose load generator kept its threads busy.",
            False,
        )
    if result.accelerator:
        return (
            f"The limit was probably the accelerator {result.accelerator}, which they share.",
            True,
        )
    if 0 < busy < BUSY * fewest_workers:
        return (
            f"The limit was probably the client or the path: only {brief(busy)} cores were busy.",
            False,
        )
    return "The records do not show whether the limit was the client, the link or the CPU.", False
