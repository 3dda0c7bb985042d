"""`openssl speed`, on the device itself."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from experiments import accelerators
from experiments.definition import Experiment, Facts, Needs
from experiments.speed import tool
from experiments.speed.algorithms import KINDS, OPERATIONS, sized
from experiments.trial import Trial
from hosts.fields import Name, Size, WholeSeconds
from hosts.inventory import HostSpec
from hosts.programs import OPENSSL
from hosts.yamlfile import Model
from store.errors import unknown


class Settings(Model):
    algorithm: str
    operation: Literal["encrypt", "decrypt", "hash", "sign", "derive"]
    size: Size | None = None
    accelerator: Name = "all"
    processes: Annotated[int, Field(ge=1, le=1024)] = 1
    #: For each operation: a signature trial takes twice this.
    duration_s: WholeSeconds

    @model_validator(mode="before")
    @classmethod
    def _default_operation(cls, given: dict[str, Any]) -> dict[str, Any]:
        kind = KINDS.get(str(given.get("algorithm")).lower(), "hash")
        return {"operation": OPERATIONS[kind][0], **given}

    @field_validator("algorithm")
    @classmethod
    def _known(cls, name: str) -> str:
        if name.lower() not in KINDS:
            raise ValueError(unknown("algorithm", name, KINDS))
        return name.lower()

    @model_validator(mode="after")
    def _fits_algorithm(self) -> Self:
        hint = "List your own blocks under `points` to combine them otherwise"
        if self.operation not in OPERATIONS[KINDS[self.algorithm]]:
            raise ValueError(f"{self.algorithm} has no operation {self.operation}. {hint}")
        if sized(self.algorithm) != (self.size is not None):
            raise ValueError(f"{self.algorithm} takes {'no' if self.size else 'a'} size. {hint}")
        if self.size and self.size % 16 and self.algorithm.endswith("cbc"):
            raise ValueError(f"{self.algorithm} needs a multiple of 16 bytes, not {self.size}")
        return self


def measure(trial: Trial, point: Settings) -> None:
    arguments: list[object] = [point.algorithm]
    if point.size:
        direction = ["-decrypt"] if point.operation == "decrypt" else []
        arguments = ["-bytes", point.size, *direction, "-evp", point.algorithm]
    tool.run(
        trial,
        point.algorithm,
        arguments,
        duration_s=point.duration_s,
        operations=_operations(point),
        accelerator=point.accelerator,
        processes=point.processes,
    )


def _operations(point: Settings) -> int:
    return 2 if point.operation == "sign" else 1


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterable[Settings]:
    return accelerators.each(point, device, point.algorithm)


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: _operations(point) * point.duration_s,
    device=Needs(programs=(OPENSSL,)),
    setup_s=0.03,
    expand=_expand,
)
