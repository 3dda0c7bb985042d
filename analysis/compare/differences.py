"""What besides the results differs between two runs: their testbeds, and their protocols."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from analysis.compare.pairs import Pairing, Side
from analysis.verdicts.cells import Cell
from analysis.verdicts.crosschecks import whole_gcm
from experiments.registry import describe


@dataclass(frozen=True)
class Difference:
    run: str
    device: str
    baseline_device: str
    fact: str
    value: str
    baseline_value: str


@dataclass(frozen=True)
class Caution:
    run: str
    experiment: str
    warning: str


def testbeds(pairing: Pairing) -> Iterator[Difference]:
    """A fact that only one run records is listed with the other's value empty."""
    facts = [
        [side.run.facts(name) for name in _shared(pairing)] for side in (pairing.new, pairing.base)
    ]
    for device, other in [("client", "client"), *pairing.devices]:
        new, old = _gathered(facts[0], device), _gathered(facts[1], other)
        for fact in sorted(new | old):
            if new.get(fact) != old.get(fact):
                values = new.get(fact, ""), old.get(fact, "")
                yield Difference(pairing.new.name, device, other, fact, *values)


def _shared(pairing: Pairing) -> list[str]:
    return [name for name in pairing.new.cells if name in pairing.base.cells]


def _gathered(facts: Sequence[Mapping[str, Any]], host: str) -> dict[str, str]:
    """A host may have changed between two experiments, and then has several values."""
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for each in facts:
        for fact, value in _flat(each.get(host, {})):
            values[fact][value] = None
    return {fact: " | ".join(seen) for fact, seen in values.items()}


def _flat(facts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in facts.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            yield prefix + name, " ".join(map(str, value)) or "none"
        elif value not in (None, ""):
            yield prefix + name, str(value)


def cautions(pairing: Pairing) -> Iterator[Caution]:
    new, base = pairing.new, pairing.base
    for words in _origins(new, base):
        yield Caution(new.name, "", words)
    for experiment in dict.fromkeys([*new.cells, *base.cells]):
        if experiment not in _shared(pairing):
            only = new if experiment in new.cells else base
            yield Caution(new.name, experiment, f"Only {only.name} has this experiment.")
            continue
        paired = [pair for pair in pairing.cells if pair[0].experiment == experiment]
        for words in (
            *_settings(new, base, paired),
            *_gcm_versions(new, base, experiment, paired),
            *_other_quantities(new, base, experiment),
            *_unpaired(new, base, experiment, paired),
        ):
            yield Caution(new.name, experiment, words)


def _origins(new: Side, base: Side) -> Iterator[str]:
    for side, other in ((new, base), (base, new)):
        if side.run.manifest.emulated:
            yield (
                f"{side.name} is an emulated testbed: it tells nothing about real cards. "
                "It shows function, not speed."
            )
        if side.run.manifest.imported and not other.run.manifest.imported:
            yield (
                f"{side.name} was imported from logs, which other scripts made without nicbench's "
                "checks. The method differs, as well as the machines."
            )


Paired = Sequence[tuple[Cell, Cell]]


def _settings(new: Side, base: Side, paired: Paired) -> Iterator[str]:
    """Parameters and labels are no part of a point, so results that differ in them still meet."""
    unlike: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
    for cell, old in paired:
        ours, theirs = _settings_of(new, cell), _settings_of(base, old)
        for name in ours.keys() & theirs.keys():
            if ours[name] != theirs[name]:
                unlike[name][0].add(ours[name])
                unlike[name][1].add(theirs[name])
    for name, sides in sorted(unlike.items()):
        here, there = (", ".join(sorted(each, key=lambda s: (len(s), s))) for each in sides)
        yield f"The protocols differ: {name} is {here} in {new.name}, and {there} in {base.name}."


def _settings_of(side: Side, cell: Cell) -> dict[str, str]:
    settings = {**side.run.folder.record(cell.trials[-1]).parameters, **cell.levels, **cell.labels}
    apart = describe(cell.experiment).apart
    return {
        name: f"{value:.12g}" if isinstance(value, float) else str(value)
        for name, value in settings.items()
        if name not in apart
    }


def _gcm_versions(new: Side, base: Side, experiment: str, paired: Paired) -> Iterator[str]:
    touched = dict.fromkeys(
        (cell.device, old.device)
        for cell, old in paired
        if cell.unit == "B/s" and "gcm" in str(cell.levels.get("algorithm"))
    )
    for devices in touched:
        ours, theirs = (
            side.run.facts(experiment).get(device, {}).get("versions", {}).get("openssl")
            for side, device in zip((new, base), devices, strict=True)
        )
        if {whole_gcm(ours), whole_gcm(theirs)} == {True, False}:
            yield (
                f"AES-GCM on {devices[0]} is not comparable: the benchmarks of OpenSSL {ours} "
                f"({new.name}) and {theirs} ({base.name}) do different work."
            )


def _other_quantities(new: Side, base: Side, experiment: str) -> Iterator[str]:
    for label, metrics in describe(experiment).apart.items():
        ours, theirs = (
            sorted({c.labels.get(label, "") for c in side.cells[experiment] if c.metric in metrics})
            for side in (new, base)
        )
        if ours and theirs and ours != theirs:
            yield (
                f"Results whose {label} differ are other quantities, and are not compared: "
                f"{', '.join(ours)} in {new.name}, and {', '.join(theirs)} in {base.name}."
            )


def _unpaired(new: Side, base: Side, experiment: str, paired: Paired) -> Iterator[str]:
    met = {cell for pair in paired for cell in pair}
    counts = [
        f"{alone} of {len(side.cells[experiment])} in {side.name}"
        for side in (new, base)
        if (alone := sum(cell not in met for cell in side.cells[experiment]))
    ]
    if counts:
        yield f"Results with no valid counterpart are not compared: {', and '.join(counts)}."
