"""The extra trial that `profile=true` gives each measured point, under perf.

These trials follow the measured ones, so perf disturbs none of those, and a search's capacity is known.
"""

import functools
import statistics
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from experiments.reading import CAPACITY, Judged
from experiments.tools.perf import run as perf
from experiments.tools.perf.read import VARIANT
from experiments.trial import Site, Trial
from nicbench.engine.plan import Plan, RemainingWork
from nicbench.engine.progress import Progress
from nicbench.engine.sites import ExaminedSites
from nicbench.engine.treatment import Treatment
from store.ledger import History
from store.records import Facts


def run(
    plan: Plan,
    sites: ExaminedSites,
    run_trial: Callable[[Treatment, int], Judged],
    progress: Progress,
) -> None:
    """Profile each of the sites' points that has no valid profile yet, if the request asks for that."""
    if not plan.request.profile:
        return
    for site, measured in sites.treatments.items():
        sites.refresh(site)
        if sites.readiness[site].obstacle:
            continue
        for treatment in measured:
            if treatment.point.search and _capacity(treatment) is None:
                progress.say(
                    f"  {plan.name} {treatment} is not profiled, since its search found no capacity. "
                    f"Give `{treatment.point.search.factor}` a level in place of the search."
                )
        left = _unprofiled(plan, measured, sites.history[site], sites.readiness[site].facts)
        for index, treatment in enumerate(left):
            progress.trial(f"{plan.name}: {treatment}", plan.remaining(left[index:]).seconds)
            if run_trial(treatment, 1).status == "unsupported":
                break  # The point itself has run, so it is perf that the site lacks.


def attach(trial: Trial, treatment: Treatment) -> None:
    """Have the trial's load run under perf, if the treatment is a profiled one."""
    if treatment.profiled:
        site = treatment.site
        devices = dict.fromkeys([site.device, "server"])
        hosts = [name for name in devices if name in site.hosts]
        trial.sampler.profiler = functools.partial(perf.recording, trial, hosts)


def estimate(plan: Plan, history: History) -> RemainingWork:
    """Return the profiled trials that are left, if the hosts are unchanged. No host is asked."""
    if not (plan.request.profile and plan.possible):
        return RemainingWork(0, 0.0)
    return plan.remaining(each for site in plan.sites for each in _expected(plan, site, history))


def _expected(plan: Plan, site: Site, history: History) -> list[Treatment]:
    measured = plan.treatments(site)
    for treatment in measured:
        plan.resume(treatment, history, facts={})
    return _unprofiled(plan, measured, history, facts={})


def _unprofiled(
    plan: Plan, measured: Iterable[Treatment], history: History, facts: Mapping[str, Facts]
) -> list[Treatment]:
    """Return the profiled copies of these treatments that have no valid trial."""
    left = []
    for treatment in filter(None, map(_profiled_copy, measured)):
        plan.resume(treatment, history, facts)
        if not treatment.samples.statuses["ok"]:
            treatment.done = {}  # perf may have been installed since.
            left.append(treatment)
    return left


def _profiled_copy(treatment: Treatment) -> Treatment | None:
    """Return the treatment under its own `variant`, or None if there is nothing to profile."""
    point = treatment.point
    if point.marks or not treatment.measurable:
        return None
    if point.search:
        if (capacity := _capacity(treatment)) is None:
            return None
        point = point.step(0, capacity)
    point = replace(point, repetitions=1, marks={"variant": VARIANT})
    return Treatment(treatment.site, point, point.measuring_s)


def _capacity(treatment: Treatment) -> int | None:
    """Return the median of the capacities that a treatment's searches have found."""
    found = [
        row.value
        for search in treatment.done.values()
        for row in search.rows
        if search.status == "ok" and row.metric == CAPACITY.metric
    ]
    return max(1, round(statistics.median(found))) if found else None
