"""From `sweep.yaml`, and a user's changes to it, to a list of points.

An effort holds settings and, under `points`, blocks that add to them. A list is swept: a block
stands for every combination of its lists. `like` starts from another effort, and a user's file
starts from the shipped effort of the same name. A changed setting goes into the inherited blocks
that it fits, so that `algorithm: sha256` needs no word on the blocks for ciphers or signatures.
"""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from experiments import registry
from experiments.definition import Offer
from experiments.registry import FOLDER, describe, descriptions
from hosts.config import yamlfile
from hosts.config.inventory import Inventory
from hosts.config.yamlfile import Mismatch, Model, refuse
from store.errors import UserError, unknown
from store.records import Level, canonical

EFFORTS = ("smoke", "quick", "paper", "adaptive")
MAX_POINTS = 5_000
MAX_DAYS = 30

Layer = dict[str, Any]


class _Repeats(Model):
    repetitions: Annotated[int, Field(ge=1, le=1000)] = 1


@dataclass(frozen=True)
class Point:
    experiment: str
    settings: Model
    repetitions: int

    @property
    def factors(self) -> dict[str, Level]:
        levels = self.settings.model_dump()
        return {name: levels[name] for name in describe(self.experiment).factors if name in levels}

    @property
    def parameters(self) -> dict[str, Level]:
        return self.settings.model_dump(exclude=set(describe(self.experiment).factors))


class _Block(dict[str, Any]):
    #: The settings that were put into it from outside.
    changed: frozenset[str] = frozenset()


def own_folder(inventory: Inventory) -> Path:
    """Where the user's sweeps are, unless `sweeps=` says otherwise."""
    beside = inventory.folder / "sweeps"
    return beside if beside.is_dir() else Path("sweeps")


def load(
    experiment: str, effort: str, folder: Path | None = None, inventory: Inventory | None = None
) -> list[Point]:
    """The points of one effort. `folder` may hold the user's `<experiment>.yaml`."""
    own = _own_files(folder).get(experiment) if folder else None
    files = [_read(path) for path in (FOLDER / experiment / "sweep.yaml", own) if path]
    layer = _resolve(files, effort, ())
    blocks = _blocks(layer)
    for block in blocks:
        block.update({key: layer[key] for key in layer if key not in (*block, "points")})
        for offer in registry.load(experiment).offers:
            if inventory and offer.factor in block:
                _check_offered(block, offer, inventory)

    count = 0
    for block in blocks:
        count += math.prod(len(_levels(block, key)) for key in block)
        if count > MAX_POINTS:
            longest = max(block, key=lambda key: len(_levels(block, key)))
            refuse(block, [longest], f"the sweep has {count:,} points; the limit is {MAX_POINTS:,}")
    return _points(experiment, blocks)


def _own_files(folder: Path) -> dict[str, Path]:
    """A sweep under a wrong name is refused: left out, it would quietly change nothing."""
    found: dict[str, Path] = {}
    for path in sorted(folder.glob("[!.]*")):
        # Notepad adds the .txt, and Windows hides it.
        if named := re.fullmatch(r"(.*)\.ya?ml(\.txt)?", path.name.lower()):
            if named[1] not in descriptions():
                raise UserError(f"{path}: {unknown('experiment', named[1], descriptions())}")
            if found.setdefault(named[1], path) != path:
                raise UserError(f"{path} and {found[named[1]]} are both for {named[1]}; keep one")
    return found


def _check_offered(block: Layer, offer: Offer, inventory: Inventory) -> None:
    if offer.choices:
        profiles = (host.profile for host in inventory.hosts.values())
        choices = dict.fromkeys(name for each in profiles for name in offer.choices(each))
        for level in _levels(block, offer.factor):
            if level is not None and level not in choices:
                refuse(block, [offer.factor], unknown(offer.factor, level, choices))


def _read(path: Path) -> dict[str, Layer]:
    content = yamlfile.load(path)
    for effort, layer in content.items():
        if effort not in EFFORTS:
            hint = "" if isinstance(layer, dict | None) else ". Settings go under an effort"
            refuse(content, [effort], unknown("effort", effort, EFFORTS) + hint)
        if not isinstance(layer or {}, dict):
            refuse(content, [effort], f"{effort}: expected `key: value` pairs here")
    return {
        effort: {key: value for key, value in layer.items() if value is not None}
        for effort, layer in content.items()
        if layer
    }


def _resolve(files: list[dict[str, Layer]], effort: str, seen: tuple[str, ...]) -> Layer:
    if not files:
        return {}
    layer = dict(files[-1].get(effort, {}))
    if "like" not in layer:
        return _changed(_resolve(files[:-1], effort, ()), layer)
    like = layer["like"]
    if like not in EFFORTS:
        refuse(layer, ["like"], unknown("effort", like, EFFORTS))
    if like in (*seen, effort):
        refuse(layer, ["like"], "`like` goes in a circle")
    del layer["like"]
    return _changed(_resolve(files, like, (*seen, effort)), layer)


def _changed(base: Layer, changes: Layer) -> Layer:
    """A changed setting replaces the old one wherever that stood, inside blocks too."""
    blocks = [] if "points" in changes else _blocks(base)
    in_blocks = {key for block in blocks for key in block} - set(base)
    result = _replaced(base, changes) | {
        key: changes[key] for key in changes if key not in in_blocks
    }
    if blocks:
        result["points"] = [_Block(_replaced(block, changes)) for block in blocks]
        for old, new in zip(blocks, result["points"], strict=True):
            new.changed = old.changed | (changes.keys() & old.keys())
    return result


def _replaced(layer: Layer, changes: Layer) -> Layer:
    # The keys are taken from `changes` too, since they carry the line for messages.
    kept = {key: value for key, value in layer.items() if key not in changes}
    return {key: value for key, value in changes.items() if key in layer} | kept


def _blocks(layer: Layer) -> list[_Block]:
    blocks = layer.get("points", [{}])
    if not blocks or not isinstance(blocks, list) or not all(isinstance(b, dict) for b in blocks):
        refuse(layer, ["points"], "points: expected a list of blocks such as `- {size: [1k, 2k]}`")
    return [block if isinstance(block, _Block) else _Block(block) for block in blocks]


def _levels(block: Layer, key: str) -> list[Any]:
    if block[key] == []:
        refuse(block, [key], f"{key}: the list is empty")
    if key == "repetitions" and isinstance(block[key], list):
        refuse(block, [key], "repetitions: give one number")
    return block[key] if isinstance(block[key], list) else [block[key]]


def _points(experiment: str, blocks: list[_Block]) -> list[Point]:
    measuring_s = registry.load(experiment).measuring_s
    points: dict[str, tuple[_Block, Point]] = {}
    for block, point in _combinations(experiment, blocks):
        origin, twin = points.setdefault(canonical(point.factors), (block, point))
        differing = [key for key, old in twin.parameters.items() if old != point.parameters[key]]
        if differing and (origin is block or not block.changed | origin.changed):
            problem = "is no column of the table, so a point can have only one"
            refuse(block, differing[:1], f"{differing[0]} {problem}")
        # A change has made two inherited blocks meet. The longer trial serves for both.
        if measuring_s(point.settings) > measuring_s(twin.settings):
            points[canonical(point.factors)] = block, point

    times = [point.repetitions * measuring_s(point.settings) for _, point in points.values()]
    if sum(times) > MAX_DAYS * 86_400:
        block, _ = list(points.values())[times.index(max(times))]
        refuse(
            block,
            ["repetitions"],
            f"the sweep would take {sum(times) / 86_400:,.0f} days a device; the limit is {MAX_DAYS}",
        )
    return [point for _, point in points.values()]


def _combinations(experiment: str, blocks: list[_Block]) -> Iterator[tuple[_Block, Point]]:
    model = registry.load(experiment).settings
    keys = [*model.model_fields, "repetitions"]
    used: set[tuple[str, str]] = set()
    misfits: dict[tuple[str, str], Mismatch] = {}
    for block in blocks:
        for key in sorted(set(block) - set(keys)):
            refuse(block, [key], unknown("key", key, [*keys, "points", "like"]))
        for levels in itertools.product(*(_levels(block, key) for key in block)):
            chosen = dict(zip(block, levels, strict=True))
            changes = [(key, str(chosen[key])) for key in sorted(block.changed)]
            repeats = {key: chosen.pop(key) for key in block if key == "repetitions"}
            try:
                settings = yamlfile.validate(model, chosen)
            except Mismatch as error:
                if not changes:
                    raise
                misfits = dict.fromkeys(changes, error) | misfits
                continue
            used.update(changes)
            yield (
                block,
                Point(experiment, settings, yamlfile.validate(_Repeats, repeats).repetitions),
            )
    for change, misfit in misfits.items():
        if change not in used:
            raise misfit
