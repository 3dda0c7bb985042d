"""The two selections of comparisons that a reader is given, and what would settle an open one."""

import itertools
import math
import shlex
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from analysis import naming, pairing
from analysis.comparisons import Comparison, Flip
from analysis.loading import search_rows
from analysis.pairing import Pair
from analysis.results import Result
from analysis.run import Run
from analysis.verdicts import UNCLEAR
from experiments.reading import CAPACITY
from store import invocation
from store.records import DEFAULT_MARGIN
from store.selection import only_setting

#: Adaptive effort gives each point this many repetitions before it looks at any.
_FIRST_LOOK = 4
#: The estimate of the time is right about half of the time, so the command asks for more.
_RESERVE = 1.5


def at_equal_settings(
    results: Sequence[Result], judged: Mapping[Pair, Comparison]
) -> list[Comparison]:
    """Select one experiment's part of advice.csv: each setting of a NIC against the host's."""
    # Levels that only one side ran count too, or advice about one level would read as about all.
    label = naming.labeller(pairing.goal_results(results))
    selected = [
        replace(
            judged[pair],
            label=label(pair.ours[0]),
            against_software=judged[software] if software else None,
        )
        for pair, software in pairing.at_equal_settings(results)
    ]
    return _with_flips(selected, lambda point: (point.metric, *point.labels.items()))


def at_best_settings(
    results: Sequence[Result], judged: Mapping[Pair, Comparison]
) -> list[Comparison]:
    """Select one experiment's part of best.csv: each workload with each side at its best setting."""
    label = naming.labeller([each.without_setting() for each in pairing.goal_results(results)])
    selected = [
        replace(judged[pair], at_best=True, label=label(pair.ours[0].without_setting()))
        for pair in pairing.at_best_settings(results)
    ]
    return _with_flips(selected, lambda point: point.quantity)


def _with_flips(
    comparisons: Sequence[Comparison], quantity: Callable[[Result], Hashable]
) -> list[Comparison]:
    """Put neighbours on the axis together, and tell each where their verdict changes."""

    def key(comparison: Comparison) -> Hashable:
        point = comparison.point
        return comparison.subject, quantity(point), point.without(point.axis)

    found = []
    for series in pairing.grouped(comparisons, key).values():
        flips = _flips(sorted((it.point.axis_level, it.verdict) for it in series if it.point.axis))
        found += [replace(each, flips=flips) if each.point.axis else each for each in series]
    return found


def _flips(verdicts: Sequence[tuple[float, str]]) -> tuple[Flip, ...]:
    """Return where the verdict reverses, or else the one place where it becomes clear or unclear."""

    def changes(among: Sequence[tuple[float, str]]) -> tuple[Flip, ...]:
        steps = itertools.pairwise(among)
        return tuple(Flip(low, high, was, now) for (low, was), (high, now) in steps if was != now)

    if reversals := changes([each for each in verdicts if each[1] != UNCLEAR]):
        return reversals
    return changes(verdicts) if len(changes(verdicts)) == 1 else ()


def planned_blocks(run: Run, experiment: str) -> float:
    """Return the fewest repetitions after which the schedule could have stopped a point."""
    launches = run.folder.launches(experiment)
    counts = [
        _FIRST_LOOK if launch.config.get("precision") else point.get("repetitions", 1)
        for launch in launches
        if launch.series == launches[-1].series
        for point in launch.config.get("sweep", ())
    ]
    return min((count for count in counts if count > 1), default=math.inf)


@dataclass(frozen=True)
class NextStep:
    """What would settle an open comparison. An import has no time and no command."""

    #: None if the gap is too small for any number of blocks to settle. The command then doubles them.
    more_blocks: int | None
    time_s: float = math.nan
    command: str = ""


def next_steps(
    run: Run, comparisons: Sequence[Comparison], results: Sequence[Result]
) -> dict[Comparison, NextStep]:
    """Return the next step of each open comparison."""

    def block(result: Result) -> Hashable:
        return result.experiment, result.metric, result.workload

    # A block has a trial of every setting on every device.
    blocks = pairing.grouped(results, block)
    launches = {experiment: run.launch(experiment) for experiment in run.experiments}
    spent = {experiment: _spent_budgets(run, experiment) for experiment in run.experiments}

    steps = {}
    for comparison in comparisons:
        result, test = comparison.result, comparison.test
        if not comparison.is_open or result.retired:
            continue
        needed = test.blocks_to_settle(comparison.p_needed, comparison.margin)
        if not (launch := launches[result.experiment]):
            steps[comparison] = NextStep(needed)
            continue
        more = max(needed or test.gain.blocks, _FIRST_LOOK - test.gain.blocks)
        time_s = more * sum(_repetition_s(run, each) for each in blocks[block(result)])
        budget = _budget(time_s, spent[result.experiment])
        command = _command(run, [comparison], launch.config.get("effort"), budget)
        steps[comparison] = NextStep(more if needed else None, round(time_s, 1), command)
    return steps


def _repetition_s(run: Run, result: Result) -> float:
    """Return how long one more repetition takes. A search takes as long as its steps together."""
    if result.metric != CAPACITY.metric:
        return result.trial_s
    trials = run.trials(result.experiment)
    steps = trials[trials["trial"].isin(search_rows(run, result)["trial"])]
    return float((steps["ended"] - steps["started"]).sum() / result.sample.n)


def command_for(
    run: Run, comparisons: Sequence[Comparison], steps: Mapping[Comparison, NextStep]
) -> str:
    """Return the command that may give a verdict to these comparisons of one experiment."""
    experiment = comparisons[0].result.experiment
    launch = run.launch(experiment)
    effort = launch.config.get("effort") if launch else None
    if effort in (None, "smoke"):
        return _spelled(run, experiment, "quick")
    if blocked := [each for each in comparisons if not each.is_open]:
        return _command(run, blocked, effort, f"redo={experiment}")
    # The goals of one workload are settled by the same trials.
    by_workload = pairing.grouped(comparisons, lambda each: each.result.workload).values()
    time_s = sum(max(steps[each].time_s for each in own) for own in by_workload)
    # The effort stays, since another one may have other points, and other bounds for a search.
    return _command(run, comparisons, effort, _budget(time_s, _spent_budgets(run, experiment)))


def _spent_budgets(run: Run, experiment: str) -> set[float | None]:
    return {launch.config.get("budget_s") for launch in run.folder.launches(experiment)}


def _budget(time_s: float, spent: set[float | None]) -> str:
    """Return a `budget=` that covers `time_s`. It avoids those `spent`, which would measure nothing."""
    offered = itertools.chain(range(10, 120, 10), itertools.count(120, 60))
    seconds = next(each for each in offered if each >= time_s * _RESERVE and each not in spent)
    return f"budget={seconds}s" if seconds <= 120 else f"budget={seconds // 60}m"


def _command(run: Run, comparisons: Sequence[Comparison], effort: object, *more: str) -> str:
    """Return a command that measures the workloads of these comparisons."""
    settings = []
    workloads = []
    for result in (each.result for each in comparisons):
        # A trial may give rows at levels other than its own, as signing also gives verifying.
        factors = run.folder.record(result.trials[0]).factors
        named = (item for item in result.workload if item[0] not in result.implied)
        workloads.append([(name, factors.get(name) or level) for name, level in named])
    named_by_all = set.intersection(*({name for name, _ in each} for each in workloads))
    if only := {item: None for each in workloads for item in each if item[0] in named_by_all}:
        order = list(comparisons[0].result.description.factors)
        settings.append(only_setting(sorted(only, key=lambda item: order.index(item[0]))))
    if comparisons[0].margin != DEFAULT_MARGIN:
        settings.append(f"margin={comparisons[0].margin:g}")
    return _spelled(run, comparisons[0].result.experiment, str(effort), *settings, *more)


def _spelled(run: Run, experiment: str, effort: str, *settings: str) -> str:
    """Return a command in the form in which the run was started, on the same testbed."""
    launch = run.launch(experiment)
    measured_with = launch.config.get("effort") if launch else None
    paths = invocation.path_settings(run.manifest.config.get("paths", {}), effort, measured_with)
    arguments = [experiment, "--config", f"effort={effort}", *settings, *paths]
    return f"{run.launcher} {shlex.join(arguments)}"
