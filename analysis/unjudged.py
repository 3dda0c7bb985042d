"""The comparisons that could not be made, because one side has no valid trial."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from analysis import naming
from analysis.loading import implied_factors, present, tuples
from analysis.pairing import EqualWork, grouped
from analysis.results import SERVER, Result
from analysis.run import Run
from analysis.tables import tidy
from experiments.reading import CAPACITY
from experiments.registry import describe

NO_TRIAL, NOT_RECORDED, UNLIKE = "no trial", "not recorded", "measured in another way"


@dataclass(frozen=True)
class Unjudged:
    #: A result without values, which stands for the point and the goal.
    point: Result
    label: str
    #: The device that has no valid trial, and why.
    lacking: str
    reason: str


def find(run: Run, experiment: str, results: Sequence[Result]) -> Iterator[Unjudged]:
    """Yield each point and goal that either side tried, and that has no comparison."""
    goals = [result for result in results if result.goal]
    equal_work = EqualWork(goals)
    has_partner = {_key(result): equal_work.against_host(result) is not None for result in goals}
    measured_on_host = {_task(each) for each in goals if each.on_host and not each.accelerator}

    reasons = _tried(run, experiment)
    label = naming.labeller(list(reasons))
    in_software = [point for point in reasons if point.on_host and not point.accelerator]
    host_reasons = {_task(point): reasons[point] for point in reversed(in_software)}
    wanted = [p for p in reasons if p.placement != "host" or (p.on_host and p.accelerator)]
    as_wholes = _compared_as_wholes(goals)
    for point in [*wanted, *_left_out_by_nics(in_software, wanted)]:
        task = _task(point)
        if _key(point) not in has_partner:
            lacking, reason = point.device, reasons.get(point, NO_TRIAL)
        elif not has_partner[_key(point)]:
            lacking = SERVER
            reason = UNLIKE if task in measured_on_host else host_reasons.get(task, NO_TRIAL)
        else:
            continue
        if reason != NO_TRIAL or (point.site, task) not in as_wholes:
            yield Unjudged(point, label(point), lacking, reason)


def _compared_as_wholes(goals: Sequence[Result]) -> set[Hashable]:
    """Return each NIC's site with the tasks of both sides' whole devices, which differ in their cores."""
    wholes = [each for each in goals if each.cores >= each.device_cores > 0]
    found: set[Hashable] = set()
    for own in grouped(wholes, lambda each: (each.workload, each.goal_name)).values():
        hosts = [each for each in own if each.on_host]
        for card in (each for each in own if hosts and not each.on_host):
            found |= {(card.site, _task(each)) for each in (card, *hosts)}
    return found


def _task(result: Result) -> Hashable:
    return result.work, result.goal_name


def _key(result: Result) -> Hashable:
    return result.site, result.without(), _task(result)


def _tried(run: Run, experiment: str) -> dict[Result, str]:
    """Return each point and goal that has a trial, with the reason to give should it have no value."""
    description = describe(experiment)
    table = tidy.by_concern(run.tidy(experiment))
    # A point whose trials measure something else, such as energy alone, is no comparison.
    is_goal = table["metric"].isin(["", *(goal.metric for goal in description.goals)])
    is_capacity = table["metric"] == CAPACITY.metric
    searched = table["trial"].isin(table["trial"][is_capacity])
    columns = ["placement", "device", "metric", "status", "reason", *description.factors]
    table = table.loc[is_capacity | (is_goal & ~searched), columns].drop_duplicates()

    points: dict[Hashable, Result] = {}
    reasons: dict[Result, str] = {}
    implied = implied_factors(run, experiment)
    for placement, device, metric, status, reason, *cells in tuples(table, columns):
        levels = present(description.factors, cells)
        for goal in [CAPACITY] if metric == CAPACITY.metric else description.goals:
            point = Result(
                experiment, placement, device, levels, goal.metric, implied=implied(levels)
            )
            if point.has(goal.where):
                point = points.setdefault(_key(point), point)
                if status != "ok" and metric in ("", goal.metric):
                    reasons[point] = ": ".join(filter(None, [status, reason]))
    return {point: reasons.get(point, NOT_RECORDED) for point in points.values()}


def _left_out_by_nics(on_host: Sequence[Result], others: Sequence[Result]) -> list[Result]:
    """Return the host's tasks that a NIC has no trial of, though it took part in the experiment."""
    done = {(point.site, _task(point)) for point in others}
    sites = dict.fromkeys(point.site for point in others if point.placement != "host")
    return [
        replace(point, placement=placement, device=device)
        for placement, device in sites
        for point in on_host
        if ((placement, device), _task(point)) not in done
    ]
