"""Which devices and results of one run stand against which of another."""

import functools
import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis import pairing
from analysis.assessment import Assessment
from analysis.compare.levels import Choice
from analysis.results import Result
from analysis.run import Run
from analysis.tables import tidy
from experiments.registry import describe
from store.errors import UserError, unknown
from store.placements import qualifier


@dataclass(frozen=True)
class NamedRun:
    """One side of the comparison: a whole run, or its results at one level of a factor."""

    name: str
    assessment: Assessment
    choice: Choice | None = None

    @property
    def run(self) -> Run:
        return self.assessment.run

    @property
    def factor(self) -> str | None:
        """The factor in which the sides are meant to differ."""
        return self.choice.factor if self.choice else None

    @functools.cached_property
    def results(self) -> dict[str, list[Result]]:
        """By experiment, the results that serve a goal. With a choice, the experiment has its factor."""
        return {
            name: [it for it in (self.choice.among(own) if self.choice else own) if it.goal]
            for name, own in self.assessment.results.items()
            if not self.choice or self.factor in describe(name).factors
        }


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


def open_all(folders: Sequence[Path], choices: Sequence[Choice] = ()) -> list[NamedRun]:
    """Open the sides. `choices` are all taken from a single run, or else one from each."""
    names = _names(folders)
    whole = [NamedRun(name, Assessment(Run(it))) for name, it in zip(names, folders, strict=True)]
    if not choices:
        return whole
    if len(whole) not in (1, len(choices)):
        raise UserError(
            f"--levels names {len(choices)} levels. Give one run folder, or one for each level."
        )
    sides = []
    for each, choice in zip(itertools.cycle(whole), choices):
        choice.check(each.name, [result for own in each.results.values() for result in own])
        sides.append(NamedRun(f"{each.name} {choice}", each.assessment, choice))
    return sides


def _names(folders: Sequence[Path]) -> list[str]:
    """Name each run by as much of its path as tells it from the others."""
    paths = [folder.resolve().parts[1:] for folder in folders]
    names = []
    for number, parts in enumerate(paths, 1):
        others = [other for other in paths if other != parts]
        depth = 1
        while any(other[-depth:] == parts[-depth:] for other in others):
            depth += 1
        name = "/".join(parts[-depth:])
        names.append(f"{name} #{number}" if name in names else name)
    return names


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
        # On a device with one core, `workers=1` and `workers=all` are the same result.
        distinct = [(new, old) for new, old in paired if new is not old]
        found.append(Match(baseline, each, devices, distinct, lost))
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


def _all_levels(factor: str | None, result: Result) -> Hashable:
    """Return what two results must share to be compared. They may differ in `factor`."""
    return qualifier(result.placement), result.quantity, result.unit, result.without(factor)


def _named_levels(factor: str | None, result: Result) -> Hashable:
    """Results still meet if they differ in a factor that neither run varies. That gets a caveat."""
    levels = result.without(factor, *result.implied)
    return qualifier(result.placement), result.quantity, result.unit, levels


def _results(
    baseline: NamedRun, new: NamedRun, devices: Sequence[tuple[str, str]]
) -> Iterator[tuple[Result, Result]]:
    keys = [functools.partial(key, new.factor) for key in (_all_levels, _named_levels)]
    for experiment, own in new.results.items():
        for device, other in devices:
            ours = [result for result in own if result.device == device]
            theirs = [old for old in baseline.results.get(experiment, ()) if old.device == other]
            yield from pairing.matches(ours, theirs, *keys)


def _lost(
    baseline: NamedRun,
    new: NamedRun,
    devices: Sequence[tuple[str, str]],
    paired: Sequence[tuple[Result, Result]],
) -> Iterator[tuple[Result, str]]:
    def key(old: Result) -> Hashable:
        return old.experiment, old.device, _all_levels(new.factor, old)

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
                **dict(old.without(new.factor)),
            }.items():
                tried = tried[tried[name].isin([level])]
            if choice := new.choice:
                levels = tried[choice.factor].dropna().unique().tolist()
                chosen = [level for level in levels if choice.takes(level, old.device_cores)]
                tried = tried[tried[choice.factor].isin(chosen)]
            if len(tried):
                yield old, f"{tried['status'].iloc[-1]}: {tried['reason'].iloc[-1]}"
