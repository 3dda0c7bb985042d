"""`openssl speed` on newer algorithms, and a read of the hardware random generator."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

from pydantic import model_validator

from experiments.definition import Experiment, Finding, Inspection, Needs
from experiments.modern import generator
from experiments.modern.read import HWRNG
from experiments.tools.openssl import accelerators, speed
from experiments.trial import Trial
from hosts.config.inventory import HostSpec
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import OPENSSL


class Settings(speed.Work):
    @model_validator(mode="after")
    def _only_random(self) -> Self:
        if self.accelerator == HWRNG and self.algorithm != "random":
            raise ValueError(f"{HWRNG} gives random bytes, and cannot do {self.algorithm}")
        return self


def measure(trial: Trial, point: Settings) -> None:
    if point.accelerator == HWRNG:
        generator.read(trial, point)
    else:
        speed.run(trial, point)


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterator[Settings]:
    yield from accelerators.each(point, device, point.algorithm)
    if (point.algorithm, point.accelerator) == ("random", "all"):
        yield point.model_copy(update={"accelerator": HWRNG})


def _inspect(host: Host, facts: Facts) -> Inspection:
    found = generator.inspect(host)
    if old := speed.too_old("ml-kem-768", facts["versions"]["openssl"]):
        lack = Finding("warning", f"post-quantum cryptography {old}", partial=True)
        return Inspection(found.facts, (lack, *found.findings))
    return found


_OFFER = replace(
    accelerators.OFFER,
    reserved=(*accelerators.OFFER.reserved, HWRNG),
    choices=lambda profile: [
        *accelerators.choices(profile),
        *[HWRNG] * bool(profile.hardware_random),
    ],
)
EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=speed.measuring_s,
    device=Needs(programs=(OPENSSL,)),
    setup_s=0.03,
    expand=_expand,
    inspect=_inspect,
    offers=(_OFFER,),
)
