"""`openssl speed` on newer algorithms, and a read of the hardware random generator."""

from collections.abc import Iterator
from typing import Self

from pydantic import model_validator

from experiments import accelerators
from experiments.definition import Experiment, Facts, Finding, Inspection, Needs
from experiments.modern import generator
from experiments.modern.read import HWRNG
from experiments.speed import tool
from experiments.trial import Trial
from hosts.host import Host
from hosts.inventory import HostSpec
from hosts.programs import OPENSSL


class Settings(tool.Work):
    @model_validator(mode="after")
    def _only_random(self) -> Self:
        if self.accelerator == HWRNG and self.algorithm != "random":
            raise ValueError(f"{HWRNG} gives random bytes, and cannot do {self.algorithm}")
        return self


def measure(trial: Trial, point: Settings) -> None:
    if point.accelerator == HWRNG:
        generator.read(trial, point)
    else:
        tool.run(trial, point)


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterator[Settings]:
    yield from accelerators.each(point, device, point.algorithm)
    if (point.algorithm, point.accelerator) == ("random", "all"):
        yield point.model_copy(update={"accelerator": HWRNG})


def _inspect(host: Host, facts: Facts) -> Inspection:
    found = generator.inspect(host)
    if old := tool.too_old("ml-kem-768", facts["versions"]["openssl"]):
        lack = Finding("warning", f"post-quantum cryptography {old}", partial=True)
        return Inspection(found.facts, (lack, *found.findings))
    return found


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=tool.measuring_s,
    device=Needs(programs=(OPENSSL,)),
    setup_s=0.03,
    expand=_expand,
    inspect=_inspect,
)
