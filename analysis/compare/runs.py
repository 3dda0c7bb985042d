"""Which devices and results of one run stand against which of another."""

import functools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis import pairing
from analysis.assessment import Assessment
from analysis.results import Result
from analysis.run import Run
from analysis.tables import tidy
from store.errors import UserError, unknown


@dataclass(frozen=True)
class NamedRun:
    name: str
    run: Run

    @functools.cached_property
    def assessment(self) -> Assessment:
        return Assessment(self.run)

    @functools.cached_property
    def results(self) -> dict[str, list[Result]]:
        """By experiment, the results that serve a goal."""
        by_experiment = self.assessment.results.items()
        return {name: [result for result in own if result.goal] for name, own in by_experiment}


@dataclass(frozen=True)
class Match:
    """A later run, matched with the baseline."""

    baseline: NamedRun
    new: NamedRun
    #: Devices and results, each as a pair of the later run's and the baseline's.
    devices: Sequence[tuple[str, str]]
    results: Sequence[tuple[Result, Result]]
    #: The baseline's results that the same device tried again without a valid trial, with the reason.
    lost: Sequence[tuple[Result, str]]


def open_all(folders: Sequence[Path]) -> list[NamedRun]:
    """Open the runs, and name each by as much of its path as tells it from the others."""
    paths = [folder.resolve().parts[1:] for folder in folders]
    names = []
    for number, parts in enumerate(paths, 1):
        others = [other for other in paths if other != parts]
        depth = 1
        while any(other[-depth:] == parts[-depth:] for other in others):
            depth += 1
        name = "/".join(parts[-depth:])
        names.append(f"{name} #{number}" if name in names else name)
    return [NamedRun(name, Run(folder)) for name, folder in zip(names, folders, strict=True)]


def match(baseline: NamedRun, later: Sequence[NamedRun], chosen: Mapping[str, str]) -> list[Match]:
    """Match each later run with the baseline. `chosen` has the user's own pairs of devices."""
    new_devices = dict.fromkeys(
        name for each in later for name in each.run.devices("server", "nic")
    )
    for new, old in chosen.items():
        for name, known in ((new, list(new_devices)), (old, baseline.run.devices("server", "nic"))):
            if name not in known:
                raise UserError(f"--pair {new}={old}: {unknown('device', name, known)}")
    found = []
    for each in later:
        devices = list(_devices(baseline.run, each.run, chosen))
        paired = list(_results(baseline, each, devices))
        lost = list(_lost(baseline, each, devices, paired))
        found.append(Match(baseline, each, devices, paired, lost))
    return found


def _devices(baseline: Run, new: Run, chosen: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    cards = baseline.devices("nic")
    unclaimed = [name for name in cards if name not in new.devices("nic")] or cards
    for role in ("server", "nic"):
        for name in new.devices(role):
            if name in chosen:
                yield name, chosen[name]
            elif name in baseline.devices(role):
                yield name, name
            elif role == "nic":
                yield from ((name, other) for other in unclaimed)


def _all_levels(result: Result) -> Hashable:
    return result.placement == "split", result.quantity, result.unit, result.without()


def _named_levels(result: Result) -> Hashable:
    """Results still meet if they differ in a factor that neither run varies. That gets a caveat."""
    levels = result.without(*result.implied)
    return result.placement == "split", result.quantity, result.unit, levels


def _results(
    baseline: NamedRun, new: NamedRun, devices: Sequence[tuple[str, str]]
) -> Iterator[tuple[Result, Result]]:
    for experiment, own in new.results.items():
        for device, other in devices:
            ours = [result for result in own if result.device == device]
            theirs = [old for old in baseline.results.get(experiment, ()) if old.device == other]
            yield from pairing.matches(ours, theirs, _all_levels, _named_levels)


def _lost(
    baseline: NamedRun,
    new: NamedRun,
    devices: Sequence[tuple[str, str]],
    paired: Sequence[tuple[Result, Result]],
) -> Iterator[tuple[Result, str]]:
    def key(old: Result) -> Hashable:
        return old.experiment, old.device, _all_levels(old)

    measured_again = {key(old) for result, old in paired if result.device == old.device}
    for experiment in new.results:
        rows = tidy.by_concern(new.run.tidy(experiment))
        not_valid = rows[rows["status"] != "ok"]
        for old in baseline.results.get(experiment, ()):
            if (old.device, old.device) not in devices or key(old) in measured_again:
                continue
            tried = not_valid[not_valid["metric"].isin(["", old.metric])]
            for name, level in {
                "placement": old.placement,
                "device": old.device,
                **old.levels,
            }.items():
                tried = tried[tried[name].isin([level])]
            if len(tried):
                yield old, f"{tried['status'].iloc[-1]}: {tried['reason'].iloc[-1]}"
