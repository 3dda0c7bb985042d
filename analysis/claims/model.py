"""What a file of claims may say, and where such files are found."""

import functools
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from analysis.words import brief
from experiments import registry
from experiments.registry import describe, descriptions
from store.errors import UserError, unknown

ROOT = Path(__file__).resolve().parents[2]
PLACEMENTS = ("host", "nic", "split")

Level = str | int | float


class _Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Other(_Strict):
    """Every level that was measured but this one."""

    but: Level = Field(alias="not")


#: A list names levels that must all have been measured.
Selection = dict[str, Level | list[Level] | Other]


class Part(_Strict):
    """One number that a claim gives or bounds."""

    quantity: str
    """The number, in words."""
    experiment: str
    """The experiment that measures it."""
    metric: str
    """One of that experiment's metrics."""
    or_metric: str | None = None
    """For a ratio: stands in where a run has no result for `metric`, as an import may not."""
    unit: str = "ratio"
    """The metric's unit, for a value or a difference. A percentage is a fraction."""
    statistic: Literal["mean", "p95", "p99"] = "mean"
    """Over repetitions. `p95` needs 20 of them, and `p99` 100."""
    where: Selection = {}
    """Levels that both sides share: one, a list, or `{not: LEVEL}`. One left out is every level."""
    of: Selection = {}
    """This side's own levels. Each side needs one `placement`."""
    against: Selection | None = None
    """The other side's. Without it, the claim is about the value itself."""
    compare: Literal["ratio", "increase", "reduction", "difference"] = "ratio"
    """`increase` is the ratio less 1, and `reduction` 1 less the ratio."""
    take: Literal["every", "min", "max"] = "every"
    """Whether it must hold in every case, or for the extreme one."""
    about: float | None = None
    """The published value. Give this, `above` or `below`."""
    above: float | None = None
    """A strict lower bound."""
    below: float | None = None
    """A strict upper bound."""
    tolerance: float = Field(0, ge=0)
    """Widens what is accepted."""
    margin: float = Field(0, ge=0)
    """By how much a bound must be cleared."""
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
    def _makes_sense(self, info: ValidationInfo) -> Self:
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
            if self.experiment in descriptions() or not info.context:
                _check_levels(self.experiment, side)
        return self


def _check_levels(experiment: str, side: Selection) -> None:
    description = describe(experiment)
    texts = dict.fromkeys(["placement", "metric", *description.labels], str)
    kinds = {**description.factors, **texts}
    for name, choice in side.items():
        if name not in kinds:
            raise ValueError(unknown(f"factor of {experiment}", name, kinds))
        levels = [choice.but if isinstance(choice, Other) else choice]
        for level in choice if isinstance(choice, list) else levels:
            if isinstance(level, str) != (kinds[name] is str):
                wanted = "text, in quotes" if kinds[name] is str else "numbers"
                raise ValueError(f"the levels of {name} are {wanted}, and {level!r} is not")


class Claim(_Strict):
    id: str = Field(coerce_numbers_to_str=True)
    """Unique over all files."""
    statement: str
    """The claim, in one sentence."""
    remark: str = ""
    """Added to the note on every run."""
    on_own_data: str = ""
    """Added to the note where the study's own data give another result."""
    parts: list[Part] = Field(min_length=1)
    """All must hold; the first gives the row its numbers. Keys beside `statement` hold for each."""

    @model_validator(mode="before")
    @classmethod
    def _share(cls, content: Any) -> Any:
        """What stands beside the statement applies to each part; `where` is merged."""
        if not isinstance(content, dict):
            return content
        own = {key: value for key, value in content.items() if key in cls.model_fields}
        shared = {key: value for key, value in content.items() if key not in own}
        try:
            parts = [
                {**shared, **part, "where": {**shared.get("where", {}), **part.get("where", {})}}
                for part in content.get("parts", [{}])
            ]
        except TypeError:
            raise ValueError("parts must be a list of mappings, and where a mapping") from None
        return {**own, "parts": parts}


class Study(_Strict):
    study: str
    """The name that an import of this study's data has in its manifest."""
    citation: str
    """Its authors and title."""
    claims: list[Claim]
    """Its statements."""


def load(paths: Iterable[Path], *, skip_absent: bool = False) -> list[Study]:
    studies = []
    seen: dict[str, Path] = {}
    for path in paths:
        studies.append(_read(path, skip_absent))
        for claim in studies[-1].claims:
            if claim.id in seen:
                raise UserError(f"{path}: claim {claim.id} is in {seen[claim.id]} already.")
            seen[claim.id] = path
    return studies


def files() -> list[Path]:
    folders = filter(None, map(registry.folder, sorted(descriptions())))
    own = [path for folder in folders for path in folder.glob("claims.yaml")]
    return [*sorted(ROOT.glob("data/claims/*.yaml")), *own]


def studies() -> list[Study]:
    """Return all studies, without their claims about experiments that are not known here."""
    return _studies(tuple(files()))


@functools.cache
def _studies(paths: tuple[Path, ...]) -> list[Study]:
    found = load(paths, skip_absent=True)
    for study in found:
        study.claims[:] = [
            claim
            for claim in study.claims
            if all(p.experiment in descriptions() for p in claim.parts)
        ]
    return found


def _read(path: Path, skip_absent: bool) -> Study:
    try:
        return Study.model_validate(yaml.safe_load(path.read_bytes()), context=skip_absent)
    except ValidationError as error:
        raise UserError(f"{path}: " + "; ".join(map(_problem, error.errors()))) from None
    except (yaml.YAMLError, UserError) as error:
        raise UserError(f"{path}: {error}") from None


def _problem(error: Mapping[str, Any]) -> str:
    place = " ".join(f"#{at + 1}" if isinstance(at, int) else at for at in error["loc"])
    return f"{place or 'the file'}: {error['msg'].removeprefix('Value error, ')}"
