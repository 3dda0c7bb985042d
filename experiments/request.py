"""What the user asked the workflow for: the `--config` settings that bear on measuring."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from experiments import stopping
from experiments.reading import describe
from hosts import yamlfile
from hosts.fields import duration_s
from hosts.yamlfile import Model
from store.errors import UserError, unknown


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
    effort: Literal["smoke", "quick", "paper", "adaptive"] | None = None
    results: Words | None = None
    redo: Annotated[tuple[str, ...], BeforeValidator(_experiments)] = ()
    sweeps: Words | None = None
    seed: int | None = None
    precision: Annotated[float, BeforeValidator(_share)] = 0.02
    cap: Annotated[int, Field(ge=stopping.MINIMUM, le=1000)] = stopping.CAP
    budget: Annotated[float, BeforeValidator(duration_s), Field(gt=0)] | None = None


def parse(config: Mapping[str, object], other_keys: Iterable[str] = ()) -> Request:
    """`other_keys` are settings that another part of the workflow reads."""
    known = [*Request.model_fields, *other_keys]
    for key in config:
        if key not in known:
            raise UserError(f"--config: {unknown('setting', key, known)}")
    return yamlfile.validate(
        Request, {k: v for k, v in config.items() if k in Request.model_fields}
    )
