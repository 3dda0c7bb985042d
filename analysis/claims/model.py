"""What a file of claims may say, and where such files are found."""

import difflib
import functools
import math
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from analysis.words import brief
from experiments import registry
from experiments.registry import describe, descriptions
from store import paths, yamlfile
from store.errors import unknown
from store.placements import PLACEMENTS
from store.yamlfile import KeyPath, Model, refuse

ROOT = Path(__file__).resolve().parents[2]

Level = str | int | float


class Other(Model):
    """Every level that was measured but this one."""

    but: Level = Field(alias="not")


#: A list names levels that must all have been measured.
Selection = dict[str, Level | list[Level] | Other]


class Part(Model):
    """One number that a claim gives or bounds."""

    quantity: str
    """What the number is, such as "card/server throughput"."""
    experiment: str
    """The experiment that measures it."""
    metric: str
    """One of that experiment's metrics."""
    or_metric: str | None = None
    """For a ratio, the metric to use if a run has no result for `metric`, as can happen with
    imported logs."""
    unit: str = "ratio"
    """The metric's unit. It is required if the claim is about a value or a difference, rather than
    a ratio. In `about`, `above` and `below`, write a percentage as a fraction, such as 0.05 for 5%."""
    statistic: Literal["mean", "p95", "p99"] = "mean"
    """How the repetitions are summarised. `p95` needs 20 repetitions, and `p99` needs 100."""
    where: Selection = {}
    """A comparison has two sides, `of` and `against`. This key selects the levels that apply to
    both. For each factor, give one level, a list, or `{not: LEVEL}`. If a factor is left out, all
    its levels are used."""
    of: Selection = {}
    """The levels of the side that the claim is about. Each side needs one `placement`."""
    against: Selection | None = None
    """The levels of the side that it is compared with. Without this, the claim is about the value
    itself."""
    compare: Literal["ratio", "increase", "reduction", "difference"] = "ratio"
    """How the two sides are compared. `increase` is `ratio - 1`, and `reduction` is `1 - ratio`."""
    take: Literal["every", "min", "max"] = "every"
    """The selected levels may give several numbers. With `every`, each of them must meet the claim.
    With `min` or `max`, only the smallest or the largest is tested."""
    about: float | None = None
    """The published value. Give exactly one of the keys `about`, `above` and `below`."""
    above: float | None = None
    """A strict lower bound."""
    below: float | None = None
    """A strict upper bound."""
    tolerance: float = Field(0, ge=0)
    """How far the result may lie from `about`, or on the wrong side of a bound."""
    margin: float = Field(0, ge=0)
    """The result must exceed `above`, or stay under `below`, by at least this much."""
    reason: str = ""
    """Why there is a `tolerance` or a `margin`."""

    @property
    def published(self) -> float:
        return next(each for each in (self.about, self.above, self.below) if each is not None)

    @property
    def accepted(self) -> tuple[float, float]:
        slack = self.tolerance - self.margin
        return (
            -math.inf if self.below is not None else self.published - slack,
            math.inf if self.above is not None else self.published + slack,
        )

    @property
    def shown_unit(self) -> str:
        return (
            "%"
            if self.against is not None and self.compare in ("increase", "reduction")
            else self.unit
        )

    def written(self, value: float) -> str:
        """Return a value of this quantity with its unit."""
        if self.shown_unit == "%":
            return f"{100 * value:.1f}".removesuffix(".0") + "%"
        return brief(value, self.unit)

    @property
    def sides(self) -> list[Selection]:
        sides = [self.of] if self.against is None else [self.of, self.against]
        return [{"metric": self.metric, **self.where, **side} for side in sides]

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if [self.about, self.above, self.below].count(None) != 2:
            raise ValueError("give exactly one of about, above and below")
        if self.about is not None and (self.margin or not self.tolerance):
            raise ValueError("about needs a tolerance, and takes no margin")
        if (self.tolerance or self.margin) and not self.reason:
            raise ValueError("a tolerance or margin needs its reason")
        if (self.against is None or self.compare == "difference") and (
            "unit" not in self.model_fields_set
        ):
            raise ValueError("a value or a difference needs its unit")
        if self.or_metric and (self.against is None or self.compare == "difference"):
            raise ValueError("or_metric needs a ratio, in which the two metrics' units cancel")
        for side in self.sides:
            if side.get("placement") not in PLACEMENTS:
                raise ValueError(unknown("placement", side.get("placement"), PLACEMENTS))
        return self


class Claim(Model):
    id: str
    """Unique over all files."""
    statement: str
    """The claim, in one sentence."""
    remark: str = ""
    """Text that is printed with the outcome of this claim, in every run."""
    on_own_data: str = ""
    """Text that is printed with the outcome if the study's own data contradict the claim."""
    parts: list[Part] = Field(min_length=1)
    """The claim's conditions, called parts, which must all hold. `claims.csv` shows one published
    value and one measured value for each claim. Both come from the claim's first part. If all parts
    have the same value for a key, you can write that key once, beside `parts`."""


class Study(Model):
    study: str
    """A short name for the study. If a run was imported from the study's logs, the run's
    `manifest.json` has this name."""
    citation: str
    """Its authors and title."""
    claims: list[Claim]
    """Its statements."""


def load(claim_files: Iterable[Path], *, skip_absent: bool = False) -> list[Study]:
    """Read files of claims. With `skip_absent`, a claim may be about an unknown experiment."""
    studies = []
    seen: dict[str, Path] = {}
    for path in claim_files:
        document = _read(path, skip_absent)
        studies.append(yamlfile.validate(Study, document))
        for index, claim in enumerate(studies[-1].claims):
            if claim.id in seen:
                problem = f"claim {claim.id} is in {seen[claim.id]} already."
                refuse(document, ["claims", index, "id"], problem)
            seen[claim.id] = path
    return studies


def files() -> list[Path]:
    folders = filter(None, map(registry.folder, sorted(descriptions())))
    own = filter(None, (paths.yaml_file(folder, "claims") for folder in folders))
    return [*sorted(ROOT.glob("data/claims/*.yaml")), *own]


def studies() -> list[Study]:
    """Return all studies, without their claims about experiments that are not known here."""
    return _studies(tuple(files()))


@functools.cache
def _studies(claim_files: tuple[Path, ...]) -> list[Study]:
    found = load(claim_files, skip_absent=True)
    for study in found:
        study.claims[:] = [
            claim
            for claim in study.claims
            if all(p.experiment in descriptions() for p in claim.parts)
        ]
    return found


def _read(path: Path, skip_absent: bool) -> dict[str, Any]:
    """Return a file's content with each claim's parts written out, and their levels typed."""
    document = yamlfile.load(path) or {yamlfile.LocatedText.at("study", f"{path}, line 1"): None}
    claims: Any = document.get("claims")
    for index, claim in enumerate(claims if isinstance(claims, list) else ()):
        if not isinstance(claim, dict):
            continue
        own = {key: value for key, value in claim.items() if key in Claim.model_fields}
        claims[index] = own | {"parts": written_out(claim, "parts", Claim.model_fields)}
        for part in claims[index]["parts"]:
            experiment = str(part.get("experiment"))
            if experiment in descriptions():
                type_levels(part, experiment)
            elif part.get("experiment") and (not skip_absent or _is_misspelt(experiment, path)):
                refuse(part, ["experiment"], unknown("experiment", experiment, descriptions()))
    return document


def written_out(entry: dict[str, Any], key: str, own_keys: Collection[str]) -> list[dict[str, Any]]:
    """Return the items under an entry's `key`, each with the entry's keys but for its `own_keys`.

    An item's keys win, and `where` is merged. An entry without `key` is its own single item.
    """
    shared = {name: value for name, value in entry.items() if name not in own_keys}
    parts = entry.get(key) or [{}]
    if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
        refuse(entry, [key], f"{key} must be a list of mappings")
    for holder in (shared, *parts):
        if not isinstance(holder.get("where") or {}, dict):
            refuse(holder, ["where"], "where: expected `key: value` pairs here")
    # A part's own keys come first, since a message about the part gives the first one's line.
    return [
        part | shared | part | {"where": (shared.get("where") or {}) | (part.get("where") or {})}
        for part in parts
    ]


def _is_misspelt(experiment: str, claim_file: Path) -> bool:
    """Tell a slip from the name of a workload that this run has not measured."""
    workload = paths.yaml_file(claim_file.parent.parent.parent / "workloads", experiment)
    return not workload and bool(difflib.get_close_matches(experiment, descriptions(), 1, 0.7))


def type_levels(part: dict[str, Any], experiment: str) -> None:
    """Give the levels in a part's selections the types that the experiment's factors have."""
    description = describe(experiment)
    texts = dict.fromkeys(["placement", "metric", *description.labels], str)
    kinds = {**description.factors, **texts}

    def typed(choice: object, name: str, where: KeyPath) -> object:
        if isinstance(choice, list):
            return [typed(level, name, where) for level in choice]
        if isinstance(choice, dict) and list(choice) == ["not"]:
            return {"not": typed(choice["not"], name, where)}
        if not isinstance(choice, str):
            refuse(part, where, f"{name}: give a level, a list of levels, or {{not: LEVEL}}")
        if kinds[name] is str:
            return str(choice)
        try:
            return int(choice) if choice.isdecimal() else float(choice)
        except ValueError:
            refuse(part, where, f"the levels of {name} are numbers, and {choice!r} is not")

    for key in ("where", "of", "against"):
        if isinstance(selection := part.get(key), dict):
            for name in [name for name in selection if name not in kinds]:
                refuse(part, [key, name], unknown(f"factor of {experiment}", name, kinds))
            part[key] = {name: typed(selection[name], name, [key, name]) for name in selection}
