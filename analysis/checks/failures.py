"""Finds the results that mislead because other trials gave none, or because the run was a smoke test."""

from collections import Counter
from collections.abc import Iterator, Sequence

from analysis import words
from analysis.caveats import MAX_LOST_SHARE, TOO_GOOD, TOO_POOR, at_point, on_device
from analysis.loading import present, tuples
from analysis.pairing import grouped
from analysis.results import Label, Result, spell
from analysis.run import Run
from experiments.registry import describe, evaluate
from store.caveat import Caveat

_LOST = ("invalid", "failed")
_LONGEST_REASON = 160


def check(run: Run, experiment: str, results: Sequence[Result], label: Label) -> Iterator[Caveat]:
    """Yield the `smoke`, `survivors` and `lost-setting` caveats of one experiment."""
    goals = [result for result in results if result.goal]
    launch = run.launch(experiment)
    if goals and (launch.config if launch else run.manifest.config).get("effort") == "smoke":
        message = "The effort was smoke, which only shows that the testbed works."
        yield on_device(Caveat("smoke", message, kind="stability", voids=True), goals)

    trials = run.trials(experiment)
    trials = trials[trials["standing"] == "current"]
    if not goals or not trials["status"].isin(_LOST).any():
        return
    rows = tuples(trials, ["placement", "device", "point", "trial", "status", "reason"])
    results_of = grouped(goals, lambda result: result.trials[0])
    for own in grouped(rows, lambda row: row[:3]).values():
        lost = {trial: reason or status for *_, trial, status, reason in own if status in _LOST}
        if len(lost) < MAX_LOST_SHARE * len(own):
            continue
        if survivors := [result for row in own for result in results_of.get(row[3], ())]:
            yield from _survivors(run, survivors, lost, len(own))
        elif len(lost) == len(own):
            yield from _lost_setting(run, goals, lost, label)


def _survivors(
    run: Run, survivors: Sequence[Result], lost: dict[str, str], tried: int
) -> Iterator[Caveat]:
    # A trial in which the generator or the link gave out was not lost by the device.
    own = {it: why for it, why in lost.items() if not evaluate(run.folder.record(it)).limit}
    if len(own) >= MAX_LOST_SHARE * tried:
        caveat = Caveat(
            "survivors",
            f"{len(own)} of {tried} trials on {survivors[0].who} were not valid "
            f"({_commonest(own)}), so the others may flatter it.",
            remedy="Remove that cause.",
            kind="stability",
            trials=tuple(own),
            bias=TOO_GOOD,
        )
        yield at_point(caveat, survivors[0], survivors)


def _lost_setting(
    run: Run, goals: Sequence[Result], lost: dict[str, str], label: Label
) -> Iterator[Caveat]:
    """A side whose best setting may be the one that never ran properly cannot lose."""
    record = run.folder.record(next(iter(lost)))
    if record.factors.get("variant"):
        return
    factors = describe(record.experiment).factors
    levels = present(factors, map(record.factors.get, factors))
    point = Result(record.experiment, record.placement, record.device, levels, metric="")
    others = [it for it in goals if it.site == point.site and it.has(dict(point.workload))]
    if others and not point.masked:
        caveat = Caveat(
            "lost-setting",
            f"“{label(point.device)}” has no valid trial with {spell(point.setting)} "
            f"({_commonest(lost)}), which may be its best setting.",
            remedy="Remove that cause.",
            kind="stability",
            trials=tuple(lost),
            bias=TOO_POOR,
        )
        yield at_point(caveat, others[0], others)


def _commonest(reasons: dict[str, str]) -> str:
    ((reason, _),) = Counter(reasons.values()).most_common(1)
    return words.clipped(reason, _LONGEST_REASON).rstrip(".")
