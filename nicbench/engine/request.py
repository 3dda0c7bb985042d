"""What the user asked the workflow for: the `--config` settings that bear on measuring."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from experiments.registry import describe
from hosts.config import yamlfile
from hosts.config.fields import duration_s
from hosts.config.yamlfile import Model
from nicbench.engine import narrowing, stopping
from store.errors import UserError, unknown
from store.loads import share

#: The targets that stand for a group of experiments.
GROUPS = {"all": "main", "companions": "companion"}


def _share(text: object) -> float:
    if not 0 < (found := share(text)) < 1:
        raise ValueError(f"cannot use {str(text).strip()!r}; write it like 2% or 0.02")
    return found


def _experiments(text: object) -> tuple[str, ...]:
    listed = text if isinstance(text, list) else str(text).split(",")
    names = sorted({str(name).strip() for name in listed} - {""})
    for name in names:
        describe(name)
    return tuple(names)


Words = Annotated[str, BeforeValidator(str)]


class Request(Model):
    testbed: Words | None = None
    """An inventory, or a study folder. Default: inventory.yaml, or else lab"""
    effort: Literal["smoke", "quick", "paper", "adaptive"] | None = None
    """smoke, quick, paper or adaptive. Default: the folder's, or else quick"""
    results: Words | None = None
    """The run folder. Default: results/<testbed>-<effort>"""
    redo: Annotated[tuple[str, ...], BeforeValidator(_experiments)] = ()
    """Experiments to measure again, with commas between"""
    sweeps: Words | None = None
    """The folder of your own sweeps. Default: sweeps/ beside the inventory"""
    seed: int | None = None
    """Sets the order of trials. Default: random, then kept by the folder"""
    precision: Annotated[float, BeforeValidator(_share)] = 0.02
    """Adaptive effort repeats a point until it is this precise. Default: 2%"""
    cap: Annotated[int, Field(ge=stopping.MINIMUM, le=1000)] = stopping.CAP
    """The most repetitions that adaptive effort gives a point. Default: 100"""
    budget: Annotated[float, BeforeValidator(duration_s), Field(gt=0)] | None = None
    """A time to spend, such as 30m. It implies adaptive effort"""
    only: Annotated[dict[str, list[str]], BeforeValidator(narrowing.parse)] = {}
    """Measure or redo just some points, such as size=1k,size=8k,device=bf2"""
    control: bool | None = None
    """Measure the server against itself too. Default: in new folders at paper and adaptive effort"""
    margin: Annotated[float, Field(gt=1, le=100)] = 1.25
    """Sides within this factor of each other count as equivalent. Default: 1.25"""


def parse(config: Mapping[str, object], other_keys: Iterable[str] = ()) -> Request:
    """`other_keys` are settings that another part of the workflow reads."""
    known = [*Request.model_fields, *other_keys]
    for key in config:
        if key not in known:
            raise UserError(f"--config: {unknown('setting', key, known)}")
    return yamlfile.validate(
        Request, {k: v for k, v in config.items() if k in Request.model_fields}
    )
