"""Finds a run's caveats: those that its trials carry, and those that only the whole run shows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from analysis.caveats import at_point, kind
from analysis.checks import crosschecks, failures, scaling, stability
from analysis.loading import present, tuples
from analysis.results import Label, Result
from analysis.run import Run
from analysis.sizing import capacity
from experiments.reading import CAPACITY
from experiments.registry import describe
from store.caveat import SEPARATOR, Caveat


def run_all(run: Run, results: Mapping[str, Sequence[Result]], label: Label = str) -> list[Caveat]:
    """Return every caveat on these results, which are by experiment."""
    facts = {experiment: run.facts(experiment) for experiment in results}
    caveats = list(crosschecks.check(results, facts, label))
    for experiment, own in results.items():
        caveats += scaling.check(own, facts[experiment])
        caveats += stability.busy_hosts(run, experiment, own, label)
        caveats += stability.check(own)
        caveats += failures.check(run, experiment, own, label)
        caveats += _from_trials(run, experiment, own)
        for result in (each for each in own if each.metric == CAPACITY.metric):
            caveats += [at_point(it, result) for it in capacity.doubts(run, result)]
    return caveats


def _from_trials(run: Run, experiment: str, results: Sequence[Result]) -> Iterator[Caveat]:
    """Yield the caveats of parsers and readers: one for each point and kind, in its first words."""
    tidy = run.tidy(experiment)
    marked = tidy[(tidy["warning"] != "") & (tidy["status"] == "ok")]
    if marked.empty:
        return
    results_of = defaultdict(list)
    for result in results:
        for trial in result.trials:
            results_of[trial, result.metric].append(result)

    factors = list(describe(experiment).factors)
    found: dict[tuple[str, int], list[tuple[Result, str, str]]] = defaultdict(list)
    for trial, metric, check, warning, *cells in tuples(
        marked, ["trial", "metric", "check", "warning", *factors]
    ):
        for result in results_of[trial, metric]:
            if result.levels == present(factors, cells):
                for one in (check or "log").split(SEPARATOR):
                    found[one, id(result.same_point)].append((result, trial, warning))
    for (check, _), rows in found.items():
        touched, trials, warnings = zip(*rows, strict=True)
        chief = next((result for result in touched if result.goal), touched[0])
        known = kind(check)
        caveat = Caveat(
            check,
            warnings[0],
            remedy=known.remedy,
            trials=tuple(sorted(set(trials))),
            bias=known.bias,
            max_factor=known.max_factor,
        )
        if check == "software":
            # The device gave this result either way. Only its accelerator's gain is in doubt.
            caveat = replace(caveat, against=tuple(it for it in results if it.site == chief.site))
        yield at_point(caveat, chief, touched)
