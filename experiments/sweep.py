"""From `sweep.yaml`, and a user's changes to it, to a list of points.

An effort holds settings and, under `points`, blocks that add to them. A list is swept: a block
stands for every combination of its lists. `like` starts from another effort, and a user's file
starts from the shipped effort of the same name.
"""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from experiments import definition
from experiments.reading import FOLDER, describe, descriptions
from hosts import yamlfile
from hosts.yamlfile import Model, refuse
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


def load(experiment: str, effort: str, folder: Path | None = None) -> list[Point]:
    """The points of one effort. `folder` may hold the user's `<experiment>.yaml`."""
    files = [_read(FOLDER / experiment / "sweep.yaml")]
    for path in sorted(folder.glob("*.y*ml")) if folder else ():
        if path.stem not in descriptions():
            raise UserError(f"{path}: {unknown('experiment', path.stem, descriptions())}")
        if path.stem == experiment:
            files.append(_read(path))
    layer = _resolve(files, effort, ())
    shared = {key: value for key, value in layer.items() if key != "points"}
    blocks = [
        block | {key: shared[key] for key in shared if key not in block} for block in _blocks(layer)
    ]

    count = 0
    for block in blocks:
        count += math.prod(len(_levels(block, key)) for key in block)
        if count > MAX_POINTS:
            longest = max(block, key=lambda key: len(_levels(block, key)))
            refuse(block, [longest], f"the sweep has {count:,} points; the limit is {MAX_POINTS:,}")
    return _points(experiment, blocks)


def _read(path: Path) -> dict[str, Layer]:
    content = yamlfile.load(path)
    for effort, layer in content.items():
        if effort not in EFFORTS:
            refuse(content, [effort], unknown("effort", effort, EFFORTS))
        if not isinstance(layer or {}, dict):
            refuse(content, [effort], f"{effort}: expected `key: value` pairs here")
    return {effort: layer for effort, layer in content.items() if layer}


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
        result["points"] = [_replaced(block, changes) for block in blocks]
    return result


def _replaced(layer: Layer, changes: Layer) -> Layer:
    # The keys are taken from `changes` too, since they carry the line for messages.
    kept = {key: value for key, value in layer.items() if key not in changes}
    return {key: value for key, value in changes.items() if key in layer} | kept


def _blocks(layer: Layer) -> list[Layer]:
    blocks = layer.get("points", [{}])
    if not blocks or not isinstance(blocks, list) or not all(isinstance(b, dict) for b in blocks):
        refuse(layer, ["points"], "points: expected a list of blocks such as `- {size: [1k, 2k]}`")
    return blocks


def _levels(block: Layer, key: str) -> list[Any]:
    if block[key] == []:
        refuse(block, [key], f"{key}: the list is empty")
    return block[key] if isinstance(block[key], list) else [block[key]]


def _points(experiment: str, blocks: list[Layer]) -> list[Point]:
    declared = definition.load(experiment)
    keys = [*declared.settings.model_fields, "repetitions", "points", "like"]
    points: dict[str, Point] = {}
    total_s = 0.0
    for block in blocks:
        for key in sorted(set(block) - set(keys)):
            refuse(block, [key], unknown("key", key, keys))
        for levels in itertools.product(*(_levels(block, key) for key in block)):
            chosen = dict(zip(block, levels, strict=True))
            repeats = {key: chosen.pop(key) for key in block if key == "repetitions"}
            point = Point(
                experiment,
                yamlfile.validate(declared.settings, chosen),
                yamlfile.validate(_Repeats, repeats).repetitions,
            )
            twin = points.setdefault(canonical(point.factors), point)
            if twin.parameters != point.parameters:
                key = next(
                    key for key, old in twin.parameters.items() if old != point.parameters[key]
                )
                refuse(
                    block, [key], f"{key} is no column of the table, so a point can have only one"
                )
            total_s += point.repetitions * declared.measuring_s(point.settings) * (twin is point)
            if total_s > MAX_DAYS * 86_400:
                refuse(
                    block, [], f"the sweep would take over the limit of {MAX_DAYS} days a device"
                )
    return list(points.values())
