"""Runs `openssl speed` with a process on each of 1, 2, 4 … all of the device's cores."""

from collections.abc import Iterator
from typing import Self

from pydantic import (
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from experiments.definition import Experiment, Needs, expand_all
from experiments.scaling.read import Factors
from experiments.tools.openssl import accelerators, mask
from experiments.tools.openssl import run as openssl
from experiments.trial import Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.facts import Facts
from hosts.programs import OPENSSL

_RANGES = {"processes": (1, 1024), "async_jobs": (0, 4096)}


class Settings(Factors, openssl.SpeedSettings):
    @field_validator(*_RANGES, mode="wrap")
    @classmethod
    def _check_number_or_all(
        cls, given: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> object:
        """Give one message for the union, where pydantic has one for each of its members."""
        low, high = _RANGES[str(info.field_name)]
        problem = f"give `all` or a whole number from {low} to {high}, not {str(given)[:60]!r}"
        try:
            level = validate(given)
        except ValidationError:
            raise ValueError(problem) from None
        if isinstance(level, int) and not low <= level <= high:
            raise ValueError(problem)
        return level

    @model_validator(mode="after")
    def _check_hardware(self) -> Self:
        if self.instructions and not self.algorithm.startswith("aes"):
            raise ValueError(f"`instructions` is for AES, not for {self.algorithm}")
        if self.accelerator == "none" and self.async_jobs not in ("all", None):
            raise ValueError("`async_jobs` needs an accelerator")
        return self


def measure(trial: Trial, point: Settings) -> None:
    processes, cores = int(point.processes), trial.facts[trial.spec.name]["cores"]
    if cores and processes > cores:
        raise Unsupported(f"{processes} processes need as many cores, and it has {cores}")
    environment = mask.prepare(trial, point.instructions) if point.instructions else {}
    openssl.measure(
        trial,
        point,
        processes=processes,
        async_jobs=int(point.async_jobs or 0),
        environment=environment,
    )


def process_counts(cores: int) -> list[int]:
    """Return the powers of two below the number of cores, and that number."""
    return [*(2**power for power in range((cores - 1).bit_length())), cores]


def _expand(point: Settings, device: HostSpec, facts: Facts) -> Iterator[Settings]:
    counts = process_counts(facts.get("cores") or 1)
    # What an accelerator does is no matter of the CPU's instructions, so once is enough.
    if point.instructions == "masked":
        (point,) = expand_all(point, "accelerator", ["none"])
    for each in accelerators.expand(point, device, point.algorithm):
        for jobs in _async_jobs(each, device):
            yield from expand_all(each.model_copy(update={"async_jobs": jobs}), "processes", counts)


def _async_jobs(point: Settings, device: HostSpec) -> tuple[int | None, ...]:
    """Return the levels of `async_jobs` for a point that names its accelerator."""
    if point.accelerator == "none":
        return (None,)
    if point.async_jobs != "all":
        return (point.async_jobs or 0,)
    accelerator = device.profile.accelerators.get(point.accelerator)
    return (0, *accelerator.async_jobs) if accelerator else (0,)


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=openssl.measuring_s,
    device=Needs(programs=(OPENSSL,)),
    setup_s=0.05,
    expand=_expand,
    inspect=mask.inspect,
    offers=(accelerators.OFFER,),
)
