"""`openssl speed` with a process on each of 1, 2, 4 … all of the device's cores."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import ValidationError, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from experiments.definition import Experiment, Needs
from experiments.tools.openssl import accelerators, mask, speed
from experiments.trial import Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.facts import Facts
from hosts.programs import OPENSSL


def _or_all(least: int, most: int) -> WrapValidator:
    """One message for a union, where pydantic has one for each of its members."""

    def check(given: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            level = validate(given)
            if not isinstance(level, int) or least <= level <= most:
                return level
        except ValidationError:
            pass
        raise ValueError(
            f"give `all` or a whole number from {least} to {most}, not {str(given)[:60]!r}"
        )

    return WrapValidator(check)


class Settings(speed.Work):
    instructions: Literal["native", "masked"] | None = None
    """For AES: whether OpenSSL sees the CPU's crypto instructions. Without it, as the device is."""
    processes: Annotated[int | Literal["all"], _or_all(1, 1024)] = "all"
    """`all` is 1, 2, 4 and so on, up to the number of cores. More than that is `unsupported`."""
    async_jobs: Annotated[int | Literal["all"] | None, _or_all(0, 4096)] = "all"
    """Jobs in flight in each process; 0 is synchronous. `all` is 0 and the profile's."""

    @model_validator(mode="after")
    def _fits_hardware(self) -> Self:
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
    speed.run(
        trial,
        point,
        processes=processes,
        async_jobs=int(point.async_jobs or 0),
        environment=environment,
    )


def ladder(cores: int) -> list[int]:
    return [*(2**power for power in range((cores - 1).bit_length())), cores]


def _expand(point: Settings, device: HostSpec, facts: Facts) -> Iterator[Settings]:
    counts = ladder(facts.get("cores") or 1) if point.processes == "all" else [point.processes]
    # What an accelerator does is no matter of the CPU's instructions, so once is enough.
    if point.instructions == "masked" and point.accelerator == "all":
        point = point.model_copy(update={"accelerator": "none"})
    for each in accelerators.each(point, device, point.algorithm):
        for jobs in _jobs(each, device):
            for count in counts:
                yield each.model_copy(update={"processes": count, "async_jobs": jobs})


def _jobs(point: Settings, device: HostSpec) -> tuple[int | None, ...]:
    if point.accelerator == "none":
        return (None,)
    if point.async_jobs != "all":
        return (point.async_jobs or 0,)
    accelerator = device.profile.accelerators.get(point.accelerator)
    return (0, *(accelerator.async_jobs if accelerator else ()))


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=speed.measuring_s,
    device=Needs(programs=(OPENSSL,)),
    setup_s=0.05,
    expand=_expand,
    inspect=mask.inspect,
    offers=(accelerators.OFFER,),
)
