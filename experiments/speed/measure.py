"""`openssl speed`, on the device itself."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from experiments import accelerators
from experiments.definition import Experiment, Facts, Needs
from experiments.speed import tool
from experiments.trial import Trial
from hosts.inventory import HostSpec
from hosts.programs import OPENSSL


class Settings(tool.Work):
    processes: Annotated[int, Field(ge=1, le=1024)] = 1


def measure(trial: Trial, point: Settings) -> None:
    tool.run(trial, point, processes=point.processes)


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterable[Settings]:
    return accelerators.each(point, device, point.algorithm)


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=tool.measuring_s,
    device=Needs(programs=(OPENSSL,)),
    setup_s=0.03,
    expand=_expand,
)
