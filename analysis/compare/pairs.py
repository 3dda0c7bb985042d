"""Which result of one run stands against which of another."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from analysis.run import Run
from analysis.tables import tidy
from analysis.verdicts import cells
from analysis.verdicts.cells import Cell
from store.errors import UserError, unknown


@dataclass(frozen=True)
class Side:
    name: str
    run: Run

    @functools.cached_property
    def cells(self) -> dict[str, list[Cell]]:
        """By experiment, the results that a goal attends to."""
        return {name: [c for c in own if c.goal] for name, own in cells.load(self.run).items()}


@dataclass(frozen=True)
class Pairing:
    base: Side
    new: Side
    #: Devices, and their results, each as (new, baseline).
    devices: Sequence[tuple[str, str]]
    cells: Sequence[tuple[Cell, Cell]]
    #: The baseline's results that the same device tried again and failed, each with the reason.
    lost: Sequence[tuple[Cell, str]]


def sides(folders: Sequence[Path]) -> list[Side]:
    """Each is named by as much of its path as tells it from the others."""
    paths = [folder.resolve().parts[1:] for folder in folders]
    names = []
    for number, parts in enumerate(paths, 1):
        others = [other for other in paths if other != parts]
        depth = 1
        while any(other[-depth:] == parts[-depth:] for other in others):
            depth += 1
        name = "/".join(parts[-depth:])
        names.append(f"{name} #{number}" if name in names else name)
    return [Side(name, Run(folder)) for name, folder in zip(names, folders, strict=True)]


def pairings(base: Side, others: Sequence[Side], chosen: Mapping[str, str]) -> list[Pairing]:
    later = dict.fromkeys(name for side in others for name in side.run.devices("server", "nic"))
    for new, old in chosen.items():
        for name, names in ((new, list(later)), (old, base.run.devices("server", "nic"))):
            if name not in names:
                raise UserError(f"--pair {new}={old}: {unknown('device', name, names)}")
    found = []
    for side in others:
        devices = list(_devices(base.run, side.run, chosen))
        paired = list(_cells(base, side, devices))
        found.append(Pairing(base, side, devices, paired, list(_lost(base, side, devices, paired))))
    return found


def _devices(base: Run, new: Run, chosen: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """A device meets its namesake. A card without one meets the baseline's cards."""
    cards = base.devices("nic")
    unclaimed = [name for name in cards if name not in new.devices("nic")] or cards
    for role in ("server", "nic"):
        for name in new.devices(role):
            if name in chosen:
                yield name, chosen[name]
            elif name in base.devices(role):
                yield name, name
            elif role == "nic":
                yield from ((name, other) for other in unclaimed)


def _key(cell: Cell, device: str, *, loose: bool = False) -> tuple[object, ...]:
    """`loose` leaves out the gained factors that a run does not vary: those were parameters once."""
    levels = cell.without(*(cell.unsaid if loose else ()))
    return device, cell.placement == "split", cell.quantity, cell.unit, levels, loose


def _cells(
    base: Side, new: Side, devices: Sequence[tuple[str, str]]
) -> Iterator[tuple[Cell, Cell]]:
    for experiment, results in new.cells.items():
        earlier = defaultdict(list)
        for cell in base.cells.get(experiment, ()):
            for loose in (False, True):
                earlier[_key(cell, cell.device, loose=loose)].append(cell)
        for device, other in devices:
            for cell in (each for each in results if each.device == device):
                same = earlier[_key(cell, other)] or earlier[_key(cell, other, loose=True)]
                yield from ((cell, old) for old in cells.alike(cell, same))


def _lost(
    base: Side, new: Side, devices: Sequence[tuple[str, str]], paired: Sequence[tuple[Cell, Cell]]
) -> Iterator[tuple[Cell, str]]:
    met = {(old.experiment, _key(old, old.device)) for c, old in paired if c.device == old.device}
    for experiment in new.cells:
        rows = tidy.by_concern(new.run.tidy(experiment))
        bad = rows[rows["status"] != "ok"]
        for cell in base.cells.get(experiment, ()):
            namesake = (cell.device, cell.device) in devices
            if not namesake or (experiment, _key(cell, cell.device)) in met:
                continue
            tried = bad[bad["metric"].isin(["", cell.metric])]
            where = {"placement": cell.placement, "device": cell.device, **cell.levels}
            for name, level in where.items():
                tried = tried[tried[name].isin([level])]
            if len(tried):
                yield cell, f"{tried['status'].iloc[-1]}: {tried['reason'].iloc[-1]}"
