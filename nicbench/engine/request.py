"""The settings of a run, as `--config` gives them. Each is declared here, and nowhere else.

`nicbench run --help` and the manual's reference are made from `Request`, and a run folder stores
what `Request.recorded` returns.
"""

import secrets
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from experiments.registry import describe
from hosts.config import inventory
from hosts.config.fields import duration_s, size_bytes
from hosts.config.yamlfile import Model
from nicbench.engine import stopping
from nicbench.engine.sweep import Effort
from store import yamlfile
from store.errors import UserError, unknown
from store.loads import load, share
from store.paths import abbreviated, expand_home
from store.records import DEFAULT_MARGIN, Level, Manifest
from store.selection import parse_only

#: The targets that stand for a group of experiments.
GROUPS = {"all": "main", "companions": "companion"}


def _parse_path(given: object) -> str:
    """Return a path or a name as text. Snakemake reads one such as `2024` as a number."""
    return str(expand_home(given)) if str(given).startswith("~") else str(given)


_Name = Annotated[str, BeforeValidator(_parse_path)]


def _parse_precision(given: object) -> float:
    precision = share(given)
    if not 0 < precision < 1:
        raise ValueError(f"cannot use {str(given).strip()!r}; write it like 2% or 0.02")
    return precision


def _parse_experiments(given: object) -> tuple[str, ...]:
    names = sorted(set(_entries(given)))
    for name in names:
        describe(name)  # Refuses an unknown name.
    return tuple(names)


def _parse_only(given: object) -> dict[str, list[str]]:
    """Return the levels in `FACTOR=LEVEL,…` by factor, as they were typed."""
    only: dict[str, set[str]] = {}
    for entry in given if isinstance(given, list) else [given]:
        for factor, level in parse_only(str(entry)):
            only.setdefault(factor, set()).add(level)
    return {factor: sorted(only[factor]) for factor in sorted(only)}


def _entries(given: object) -> list[str]:
    """Return the non-empty entries of a list, or of a text with commas between them."""
    listed = given if isinstance(given, list) else str(given).split(",")
    stripped = (str(entry).strip() for entry in listed)
    return [entry for entry in stripped if entry]


class Request(Model):
    """What the user asked to be measured, and how."""

    testbed: _Name | None = None
    """The hosts to use: an inventory file or a study folder. Default: inventory.yaml in this
    folder, or else lab, which emulates the hosts on this machine"""
    effort: Effort = "quick"
    """How much to measure. A 'smoke' run only shows that things work, and a 'quick' run takes
    minutes. A 'paper' run has long trials for publication. An 'adaptive' run repeats each point
    until it is precise. Default: the effort of the existing run, or quick for a new one"""
    results: _Name | None = None
    """The run folder, which gets all results. Default: results/<testbed>-<effort>"""
    redo: Annotated[tuple[str, ...], BeforeValidator(_parse_experiments)] = ()
    """Measure these experiments again, such as vpn,https. The old records are kept, but no longer
    count"""
    sweeps: _Name | None = None
    """The folder of your own sweeps, which say what each experiment measures. Default: sweeps/
    beside the inventory"""
    seed: int = Field(default_factory=lambda: secrets.randbelow(2**32))
    """The seed for the random order of the trials. Default: the run folder's, or else a new one"""
    precision: Annotated[float, BeforeValidator(_parse_precision)] = 0.02
    """Adaptive effort repeats a point until its 95% interval is within this share of its mean.
    Default: 2%"""
    cap: Annotated[int, Field(ge=stopping.MIN_REPETITIONS, le=1000)] = stopping.DEFAULT_CAP
    """The most repetitions that adaptive effort gives a point. Default: 100"""
    budget: Annotated[float, BeforeValidator(duration_s), Field(gt=0)] | None = None
    """Measure for this long, such as 30m, and spend the time where the results are least certain"""
    only: Annotated[dict[str, list[str]], BeforeValidator(_parse_only)] = {}
    """Measure or redo only the points that have these levels. For example,
    only=size=1k,size=8k,device=bf2 selects both sizes on the device bf2"""
    control: bool = False
    """If true, the server is also compared with itself, to show whether noise gives verdicts.
    Default: true for a new run with paper or adaptive effort"""
    profile: bool = False
    """If true, each point gets one more trial under perf, to show where the CPU time goes. That
    trial is left out of the results"""
    margin: Annotated[float, Field(gt=1, le=100)] = DEFAULT_MARGIN
    """The card and the host count as equivalent if they are within this factor of each other.
    Default: 1.25"""

    @property
    def budgeted(self) -> bool:
        """Whether the run goes on until its time is up."""
        return self.budget is not None

    @property
    def adaptive(self) -> bool:
        """Whether the results, and not the sweep, decide how often a point is repeated."""
        return self.effort == "adaptive" or self.budgeted

    def with_default_paths(self) -> Self:
        """Return the request with its `testbed` and its `results` folder named."""
        testbed = self.testbed or inventory.default()
        results = self.results or f"results/{inventory.name(testbed)}-{self._new_folder_effort}"
        return self.model_copy(update={"testbed": testbed, "results": results})

    @property
    def own_paths(self) -> dict[str, str]:
        """The testbed, the sweeps and the run folder, as far as a command has to name them."""
        usual = Request(testbed=self.testbed, effort=self.effort).with_default_paths().results
        defaults = {"testbed": inventory.default(), "sweeps": None, "results": usual}
        own = {key: path for key in defaults if (path := getattr(self, key)) != defaults[key]}
        return {key: abbreviated(path) for key, path in own.items()}

    def with_defaults_from(self, manifest: Manifest | None) -> Self:
        """Return the request with what the user left unsaid taken from the folder's manifest.

        So naming a folder without its effort does not replace long trials with short ones, and a
        finished run measures nothing more.
        """
        effort = self._new_folder_effort
        defaults: dict[str, Any] = {"effort": effort, "control": effort in ("paper", "adaptive")}
        if manifest:
            defaults = {
                "effort": manifest.config.get("effort") or effort,
                "control": bool(manifest.config.get("control")),
                "margin": manifest.config.get("margin") or self.margin,
                "seed": self.seed if manifest.seed is None else manifest.seed,
            }
        unsaid = defaults.keys() - self.model_fields_set
        return self.model_copy(update={name: defaults[name] for name in unsaid})

    @property
    def _new_folder_effort(self) -> Effort:
        if self.budgeted and "effort" not in self.model_fields_set:
            return "adaptive"
        return self.effort

    def recorded(self) -> dict[str, Any]:
        """Return the settings as a launch and the manifest store them."""
        return {
            "effort": self.effort,
            "seed": self.seed,
            "precision": self.precision if self.adaptive else None,
            "cap": self.cap if self.adaptive else None,
            "budget_s": self.budget,
            "control": self.control,
            "margin": self.margin,
        }

    def selects(self, levels: Mapping[str, Level]) -> bool:
        """Return whether `only` lets a point with these levels be measured."""
        return all(
            any(_is_level(levels.get(factor), each) for each in typed)
            for factor, typed in self.only.items()
        )

    def check_only(self, points: Iterable[Mapping[str, Level]]) -> None:
        """Refuse an `only` that names a level which none of these points has, or selects none.

        A mistyped filter would otherwise measure nothing, or less than was meant.
        """
        points = list(points)
        known: dict[str, dict[Level, None]] = {}
        for levels in points:
            for factor, level in levels.items():
                if level is not None:
                    known.setdefault(factor, {})[level] = None
        for factor in self.only:
            if factor not in known:
                raise UserError(f"only: {unknown('factor', factor, known)}")
            for typed in self.only[factor]:
                if not any(_is_level(level, typed) for level in known[factor]):
                    raise UserError(f"only: {unknown(factor, typed, known[factor])}")
        if not any(map(self.selects, points)):
            listed = "; ".join(f"{name}: {', '.join(map(str, known[name]))}" for name in self.only)
            raise UserError(
                f"only: no point has all of these levels at once. The levels are {listed}"
            )


def _is_level(level: Level, typed: str) -> bool:
    """Return whether what the user typed, such as `1k` or `SHA256`, means this level."""
    if isinstance(level, int | float):
        for read in (size_bytes, load):
            with suppress(ValueError):
                if read(typed) == level:
                    return True
    return level is not None and str(level).lower() == typed.lower()


def parse(config: Mapping[str, object], other_keys: Iterable[str] = ()) -> Request:
    """Return the request in Snakemake's `config`. `other_keys` are read elsewhere, and allowed."""
    known = [*Request.model_fields, *other_keys]
    for key in config:
        if key not in known:
            raise UserError(f"--config: {unknown('setting', key, known)}")
    own = {key: value for key, value in config.items() if key in Request.model_fields}
    return yamlfile.validate(Request, own)
