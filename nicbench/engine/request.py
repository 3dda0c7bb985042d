"""What the user asked the workflow for: the `--config` settings that bear on measuring."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from experiments.registry import describe
from hosts.config import yamlfile
from hosts.config.fields import duration_s
from hosts.config.yamlfile import Model
from nicbench.engine import stopping
from store.errors import UserError, unknown

#: The targets that stand for a group of experiments.
GROUPS = {"all": "main", "companions": "companion"}


def _share(text: object) -> float:
    written = str(text).strip()
    try:
        share = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise ValueError(f"cannot use {written!r}; write it like 2% or 0.02")
    return share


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


def parse(config: Mapping[str, object], other_keys: Iterable[str] = ()) -> Request:
    """`other_keys` are settings that another part of the workflow reads."""
    known = [*Request.model_fields, *other_keys]
    for key in config:
        if key not in known:
            raise UserError(f"--config: {unknown('setting', key, known)}")
    return yamlfile.validate(
        Request, {k: v for k, v in config.items() if k in Request.model_fields}
    )
