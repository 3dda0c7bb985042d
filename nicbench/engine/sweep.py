"""Turns `sweep.yaml`, and a user's changes to it, into a list of points.

An effort holds settings and, under `points`, blocks that add to them. A list is swept: a block
stands for every combination of its lists. `like` starts from another effort, and a user's file
starts from the shipped effort of the same name. A changed setting goes into the inherited blocks
that it fits, so that `algorithm: sha256` needs no word on the blocks for ciphers or signatures.
In place of its levels, one factor may have a `search`.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import Field

from experiments import registry
from experiments.definition import Offer
from experiments.registry import describe, descriptions
from experiments.trial import Placement
from hosts.config.inventory import Inventory
from hosts.config.yamlfile import Model
from nicbench.engine.progress import Progress
from nicbench.engine.search import Search
from store import lists, paths, yamlfile
from store.errors import UserError, unknown
from store.records import Level, canonical
from store.yamlfile import Mismatch, refuse

Effort = Literal["smoke", "quick", "paper", "adaptive"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)
MAX_POINTS = 5_000
MAX_DAYS = 30

#: Blanks and byte order marks.
_BLANK_BYTES = b" \t\r\n\0\xef\xbb\xbf\xff\xfe"

#: The keys and values of one effort, or of one block.
Layer = dict[str, Any]


class Frame(Model):
    """What a block says beside the experiment's own settings."""

    repetitions: Annotated[int, Field(ge=1, le=1000)] = 1
    """How often each point is measured."""
    placements: tuple[Placement, ...] = ()
    """Such as [host, nic, split, handover]. Default: the experiment's usual ones."""


class SearchedFactor(NamedTuple):
    """A factor whose level is searched for."""

    factor: str
    bounds: Search


@dataclass(frozen=True)
class Point:
    """One combination of an experiment's settings, with how often and where to measure it."""

    experiment: str
    settings: Model
    repetitions: int
    placements: tuple[Placement, ...] = ()
    #: For a search, `settings` has the factor at its lowest level.
    search: SearchedFactor | None = None
    #: Further levels, which set the control and the steps of a search apart.
    marks: Mapping[str, Level] = field(default_factory=dict)

    @functools.cached_property
    def factors(self) -> dict[str, Level]:
        """The settings that are columns of the table. A searched factor has no level."""
        levels = self.settings.model_dump()
        if self.search:
            levels[self.search.factor] = None
        names = describe(self.experiment).factors
        return {name: levels[name] for name in names if name in levels} | dict(self.marks)

    @functools.cached_property
    def parameters(self) -> dict[str, Level]:
        """The other settings, and the bounds of any search."""
        parameters = self.settings.model_dump(exclude=set(describe(self.experiment).factors))
        if self.search:
            parameters |= {f"search_{name}": value for name, value in self.search.bounds}
        return parameters

    @property
    def steps(self) -> int:
        """About how many times the experiment runs for one repetition."""
        return self.search.bounds.steps if self.search else 1

    @property
    def measuring_s(self) -> float:
        """How long the tools will be asked to measure for one repetition."""
        return self.steps * registry.load(self.experiment).measuring_s(self.settings)

    def step(self, number: int, load: int) -> "Point":
        """Return one step of its search. A load may come twice, so each is a point of its own."""
        assert self.search
        given = self.settings.model_dump(exclude_unset=True) | {self.search.factor: load}
        settings = yamlfile.validate(type(self.settings), given)
        marks: dict[str, Level] = {"variant": "step", "step": number}
        return replace(self, settings=settings, search=None, marks=marks)


class _Block(dict[str, Any]):
    """One entry under `points`."""

    #: The settings that a later effort or file has changed in it.
    changed: frozenset[str] = frozenset()


def own_folder(inventory: Inventory) -> Path:
    """Return where the user's sweeps are, unless `sweeps=` says otherwise."""
    beside = inventory.folder / "sweeps"
    return beside if beside.is_dir() else Path("sweeps")


def load(
    experiment: str, effort: str, folder: Path | None = None, inventory: Inventory | None = None
) -> list[Point]:
    """Return the points of one effort. `folder` may hold the user's `<experiment>.yaml`."""
    own_file = _own_files(folder).get(experiment) if folder else None
    shipped = registry.efforts(experiment) or yamlfile.load(registry.sweep_file(experiment))
    files = [_efforts(shipped)]
    if own_file:
        files.append(_read_own_file(own_file))
    layer = _resolve(files, effort, ())
    blocks = _blocks(layer)
    for block in blocks:
        block.update({key: layer[key] for key in layer if key not in (*block, "points")})
        for key in block:
            lists.levels(block, key, whole_numbers=registry.is_shipped(experiment))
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


def searched() -> dict[str, str]:
    """Return, by workload, the experiment whose own sweep searches for its capacity."""
    return {
        str(point.factors.get("workload", name)): name
        for name in descriptions()
        for point in load(name, "quick")
        if point.search
    }


def _own_files(folder: Path) -> dict[str, Path]:
    """Return the user's sweeps by experiment. A misnamed one, which would do nothing, is refused."""
    found: dict[str, Path] = {}
    for name, path in paths.yaml_files(folder, one_each=True).items():
        experiment = name.lower()
        if experiment not in descriptions():
            raise UserError(f"{path}: {unknown('experiment', experiment, descriptions())}")
        if found.setdefault(experiment, path) != path:
            raise UserError(f"{path} and {found[experiment]} are both for {experiment}; keep one")
    return found


def _check_key(experiment: str, layer: Layer, key: str) -> None:
    keys = [*registry.load(experiment).settings.model_fields, *Frame.model_fields]
    if key not in keys:
        refuse(layer, [key], unknown("key", key, [*keys, "points", "like"]))


def _check_offered(block: Layer, offer: Offer, inventory: Inventory) -> None:
    """Refuse a level, such as an accelerator's name, that no host's profile offers."""
    if offer.choices:
        profiles = (host.profile for host in inventory.hosts.values())
        choices = dict.fromkeys(name for each in profiles for name in offer.choices(each))
        for level in _levels(block, offer.factor):
            if level is not None and level not in choices:
                refuse(block, [offer.factor], unknown(offer.factor, level, choices))


def _read_own_file(path: Path) -> dict[str, Layer]:
    content = yamlfile.load(path)
    if not content and not path.read_bytes().strip(_BLANK_BYTES):
        _warn_once(f"warning: {path} is empty, so the shipped sweep is used. Was it saved?")
    return _efforts(content)


def _efforts(content: Mapping[str, Any]) -> dict[str, Layer]:
    """Return a file's efforts by name, without those and the settings that are left empty."""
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


@functools.cache
def _warn_once(text: str) -> None:
    Progress().say(text)


def _resolve(files: list[dict[str, Layer]], effort: str, seen: tuple[str, ...]) -> Layer:
    """Return an effort of the last file with all that it inherits. `seen` led here by `like`."""
    if not files:
        return {}
    layer = dict(files[-1].get(effort, {}))
    if "like" not in layer:
        return _apply_changes(_resolve(files[:-1], effort, ()), layer)
    like = layer["like"]
    if like not in EFFORTS:
        refuse(layer, ["like"], unknown("effort", like, EFFORTS))
    if like in (*seen, effort):
        refuse(layer, ["like"], "`like` goes in a circle")
    del layer["like"]
    return _apply_changes(_resolve(files, like, (*seen, effort)), layer)


def _apply_changes(base: Layer, changes: Layer) -> Layer:
    """Return `base` with each changed setting in place of the old one, inside its blocks too."""
    blocks = [] if "points" in changes else _blocks(base)
    in_blocks = {key for block in blocks for key in block} - set(base)
    result = _with_values(base, changes) | {
        key: changes[key] for key in changes if key not in in_blocks
    }
    if blocks:
        result["points"] = [_Block(_with_values(block, changes)) for block in blocks]
        for old, new in zip(blocks, result["points"], strict=True):
            new.changed = old.changed | (changes.keys() & old.keys())
    return result


def _with_values(layer: Layer, changes: Layer) -> Layer:
    """Return the layer with the values of `changes`, for the keys that it has."""
    # The keys are taken from `changes` too, since they carry the line for messages.
    kept = {key: value for key, value in layer.items() if key not in changes}
    return {key: value for key, value in changes.items() if key in layer} | kept


def _blocks(layer: Layer) -> list[_Block]:
    blocks = layer.get("points", [{}])
    if not blocks or not isinstance(blocks, list) or not all(isinstance(b, dict) for b in blocks):
        refuse(layer, ["points"], "points: expected a list of blocks such as `- {size: [1k, 2k]}`")
    return [block if isinstance(block, _Block) else _Block(block) for block in blocks]


def _levels(block: Layer, key: str) -> list[Any]:
    """Return the values that a block sweeps for one key."""
    if block[key] == []:
        refuse(block, [key], f"{key}: the list is empty")
    if key == "repetitions" and isinstance(block[key], list):
        refuse(block, [key], "repetitions: give one number")
    listed = block[key] if isinstance(block[key], list) else [block[key]]
    return [listed] if key == "placements" else listed


def _points(experiment: str, blocks: list[_Block]) -> list[Point]:
    """Return the blocks' distinct points. Refuse a sweep that is ambiguous or far too long."""
    points: dict[str, tuple[_Block, Point]] = {}
    for block, point in _combinations(experiment, blocks):
        name = canonical([point.factors, point.placements])
        first_block, first = points.setdefault(name, (block, point))
        differing = [
            key for key, old in first.parameters.items() if old != point.parameters.get(key)
        ]
        if differing and (first_block is block or not block.changed | first_block.changed):
            problem = "is no column of the table, so a point can have only one"
            refuse(block, differing[:1], f"{differing[0]} {problem}")
        # A change has made two inherited blocks meet. The longer trial serves for both.
        if point.measuring_s > first.measuring_s:
            points[name] = block, point

    times = [point.repetitions * point.measuring_s for _, point in points.values()]
    if sum(times) > MAX_DAYS * 86_400:
        block, _ = list(points.values())[times.index(max(times))]
        refuse(
            block,
            ["repetitions"],
            f"the sweep would take {sum(times) / 86_400:,.0f} days a device; the limit is {MAX_DAYS}",
        )
    return [point for _, point in points.values()]


def _combinations(experiment: str, blocks: list[_Block]) -> Iterator[tuple[_Block, Point]]:
    """Yield each combination of each block's levels as a point, with its block.

    A changed setting is skipped in the blocks that it does not fit, and refused if it fits none.
    """
    declared = registry.load(experiment)
    model, possible = declared.settings, (*declared.placements, *declared.on_request)
    used: set[tuple[str, str]] = set()
    misfits: dict[tuple[str, str], Mismatch] = {}
    for block in blocks:
        for key in sorted(block):
            _check_key(experiment, block, key)
        for levels in itertools.product(*(_levels(block, key) for key in block)):
            chosen = dict(zip(block, levels, strict=True))
            changes = [(key, str(chosen[key])) for key in sorted(block.changed)]
            frame = {key: chosen.pop(key) for key in block if key in Frame.model_fields}
            search = _searched_factor(experiment, chosen)
            try:
                if search:
                    yamlfile.validate(model, chosen | {search.factor: round(search.bounds.high)})
                    chosen[search.factor] = round(search.bounds.low)
                settings = yamlfile.validate(model, chosen)
            except Mismatch as error:
                if not changes:
                    raise
                misfits = dict.fromkeys(changes, error) | misfits
                continue
            used.update(changes)
            validated = yamlfile.validate(Frame, frame)
            for placement in validated.placements:
                if placement not in possible:
                    refuse(
                        block,
                        ["placements"],
                        f"{experiment}: {unknown('placement', placement, possible)}",
                    )
            placed = [(settings, validated.placements)]
            if declared.place:
                try:
                    placed = list(declared.place(settings, validated.placements))
                except ValueError as error:
                    refuse(block, ["placements"], f"{experiment}: {error}")
            for own, placements in placed:
                yield block, Point(experiment, own, validated.repetitions, placements, search)
    for change, misfit in misfits.items():
        if change not in used:
            raise misfit


def _searched_factor(experiment: str, chosen: Layer) -> SearchedFactor | None:
    """Return the factor that has a `search` in place of a level, if there is one."""
    searched = [
        key for key, level in chosen.items() if isinstance(level, dict) and "search" in level
    ]
    for key in searched:
        if len(searched) > 1 or describe(experiment).factors.get(key) not in (int, float):
            refuse(chosen, [key], f"{key}: a point can search for one factor, which is a number")
        for other in chosen[key].keys() - {"search"}:
            refuse(chosen, [key, other], f"{key}: put `{other}` under `search`")
        return SearchedFactor(key, yamlfile.validate(Search, chosen, [key, "search"]))
    return None
