"""What besides the results differs between two runs: their testbeds, and their protocols."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from analysis import words
from analysis.caveats import TOO_GOOD, TOO_POOR
from analysis.checks.crosschecks import (
    is_gcm_benchmark,
    openssl_version,
    times_whole_gcm,
    unlike_labels,
)
from analysis.compare.runs import Match, NamedRun
from analysis.pairing import grouped
from analysis.results import Result
from experiments.registry import describe
from store.caveat import Caveat, Place
from store.conditions import DEFINITION

Pairs = Sequence[tuple[Result, Result]]


@dataclass(frozen=True)
class FactDifference:
    """A row of testbeds.csv."""

    run: str
    device: str
    baseline_device: str
    fact: str
    value: str
    baseline_value: str


def facts(match: Match) -> Iterator[FactDifference]:
    """Yield the facts that differ. One that only one run records has the other's value empty."""
    shared = [name for name in match.new.results if name in match.baseline.results]
    new_facts = [match.new.run.facts(name) for name in shared]
    old_facts = [match.baseline.run.facts(name) for name in shared]
    clients = (each.run.devices("client") for each in (match.new, match.baseline))
    for device, other in [*itertools.zip_longest(*clients, fillvalue=""), *match.devices]:
        new, old = _facts_of(device, new_facts), _facts_of(other, old_facts)
        for fact in sorted(new | old):
            if new.get(fact) != old.get(fact):
                values = new.get(fact, ""), old.get(fact, "")
                yield FactDifference(match.new.name, device, other, fact, *values)


def _facts_of(host: str, by_experiment: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """A host may have changed between two experiments, and then has several values of a fact."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for hosts in by_experiment:
        for fact, value in _flattened(hosts.get(host, {})):
            values[fact][value] = None
    return {fact: " | ".join(seen) for fact, seen in values.items()}


def _flattened(nested: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in nested.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            yield prefix + name, " ".join(map(str, value)) or "none"
        elif value not in (None, ""):
            yield prefix + name, str(value)


def caveats(match: Match) -> Iterator[Caveat]:
    """Yield the reasons why a change may not be the device's."""
    new, old = match.new, match.baseline
    yield from _origins(new, old)
    yield from _own_caveats(old)
    yield from _own_caveats(new)
    for experiment in dict.fromkeys([*new.results, *old.results]):
        pairs = [pair for pair in match.results if pair[0].experiment == experiment]
        if new.run is old.run and not pairs:
            continue  # Levels are compared, and this experiment does not have both.
        if experiment in new.results and experiment in old.results:
            found = [
                *_protocols(new, old, pairs),
                *_gcm_versions(new, old, experiment, pairs),
                *_other_quantities(new, old, experiment),
                *_unpaired(new, old, experiment, pairs),
            ]
        else:
            only = new if experiment in new.results else old
            found = [Caveat("unpaired", f"Only {only.name} has this experiment.")]
        yield from (replace(caveat, place=Place(experiment)) for caveat in found)


def _own_caveats(named: NamedRun) -> Iterator[Caveat]:
    """Yield a line for each kind of caveat in each experiment of one run."""
    found = named.assessment.caveats
    if named.choice:
        chosen = {result for own in named.results.values() for result in own}
        found = [caveat for caveat in found if not chosen.isdisjoint(caveat.results)]
    kinds = grouped(found, lambda it: (it.place.experiment, it.check))
    for (experiment, check), own in kinds.items():
        count = words.counted(len(own), f"{check} warning")
        yield Caveat(check, f"{named.name} has {count}: {own[0].text}", place=Place(experiment))


def _origins(new: NamedRun, old: NamedRun) -> Iterator[Caveat]:
    for one, other in [(new, old)] if new.run is old.run else [(new, old), (old, new)]:
        if one.run.manifest.emulated:
            yield Caveat(
                "emulated",
                f"{one.name} was measured on an emulated testbed, and tells nothing about real cards.",
            )
        if one.run.manifest.imported and not other.run.manifest.imported:
            yield Caveat(
                "imported",
                f"{one.name} was imported from logs, which other scripts made without nicbench's "
                "checks. The method differs, as well as the machines.",
            )


def _protocols(new: NamedRun, old: NamedRun, pairs: Pairs) -> Iterator[Caveat]:
    """Yield a caveat for each parameter, label or factor in which paired results differ."""
    unlike: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    withheld: dict[str, list[tuple[Result, Result]]] = defaultdict(list)
    for result, reference in pairs:
        ours, theirs = _protocol(new, result), _protocol(old, reference)
        for name in ours.keys() & theirs.keys():
            if ours[name] != theirs[name]:
                unlike[name][0].add(ours[name])
                unlike[name][1].add(theirs[name])
                # A parameter, such as a trial's length, does not change what is measured.
                if name in (*unlike_labels(result, reference), *result.description.factors):
                    withheld[name].append((result, reference))
    for name, values in sorted(unlike.items()):
        if name == DEFINITION:  # Its value would confirm a guess at a password in a command.
            yield Caveat(
                "unlike-setup",
                f"The workload's commands may differ between {new.name} and {old.name}. If one of "
                "them is a bundle, that cannot be told.",
            )
            continue
        here, there = (", ".join(sorted(each, key=lambda s: (len(s), s))) for each in values)
        yield Caveat(
            "unlike-setup",
            f"The protocols differ: {name} is {here} in {new.name}, and {there} in {old.name}.",
            results=tuple(result for result, _ in withheld[name]),
            against=tuple(reference for _, reference in withheld[name]),
            voids=True,
        )


def _workload_factors(result: Result) -> list[str]:
    """Return the factors that say what the work is, as opposed to those that an operator tunes."""
    return [name for name in result.description.factors if name not in result.description.settings]


def _protocol(named: NamedRun, result: Result) -> dict[str, str]:
    parameters = named.run.folder.record(result.trials[-1]).parameters
    # In an import, a factor without a level may just not have been logged.
    unset = {} if named.run.manifest.imported else dict.fromkeys(_workload_factors(result), "unset")
    return {
        name: f"{value:.12g}" if isinstance(value, float) else str(value)
        for name, value in {**unset, **parameters, **result.levels, **result.labels}.items()
        if name not in (named.factor, *result.description.apart)
    }


def _gcm_versions(new: NamedRun, old: NamedRun, experiment: str, pairs: Pairs) -> Iterator[Caveat]:
    timed = [pair for pair in pairs if is_gcm_benchmark(pair[0])]
    for (device, other), own in grouped(timed, lambda it: (it[0].device, it[1].device)).items():
        ours = openssl_version(new.run.facts(experiment), device)
        theirs = openssl_version(old.run.facts(experiment), other)
        if {times_whole_gcm(ours), times_whole_gcm(theirs)} == {True, False}:
            yield Caveat(
                "gcm-version",
                f"AES-GCM on {device} is not comparable: the benchmarks of OpenSSL {ours} "
                f"({new.name}) and {theirs} ({old.name}) do different work.",
                results=tuple(result for result, _ in own),
                against=tuple(reference for _, reference in own),
                bias=TOO_POOR if times_whole_gcm(ours) else TOO_GOOD,
            )


def _other_quantities(new: NamedRun, old: NamedRun, experiment: str) -> Iterator[Caveat]:
    for label, metrics in describe(experiment).apart.items():
        ours, theirs = (
            sorted(
                {r.labels.get(label, "") for r in each.results[experiment] if r.metric in metrics}
            )
            for each in (new, old)
        )
        if ours and theirs and ours != theirs:
            yield Caveat(
                "other-quantity",
                f"Results whose {label} differ are other quantities, and are not compared: "
                f"{', '.join(ours)} in {new.name}, and {', '.join(theirs)} in {old.name}.",
            )


def _unpaired(new: NamedRun, old: NamedRun, experiment: str, pairs: Pairs) -> Iterator[Caveat]:
    paired = {result for pair in pairs for result in pair}
    counts = [
        f"{alone} of {len(each.results[experiment])} in {each.name}"
        for each in (new, old)
        if (alone := sum(result not in paired for result in each.results[experiment]))
    ]
    if counts:
        message = f"Results with no valid counterpart are not compared: {', and '.join(counts)}."
        yield Caveat("unpaired", message)
