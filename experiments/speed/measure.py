"""`openssl speed`, on the device itself."""

from typing import Annotated

from pydantic import Field

from experiments.definition import Experiment, Needs
from experiments.tools.openssl import accelerators, speed
from experiments.trial import Trial
from hosts.programs import OPENSSL


class Settings(speed.Work):
    processes: Annotated[int, Field(ge=1, le=1024)] = 1
    """The rates of this many processes are added."""


def measure(trial: Trial, point: Settings) -> None:
    speed.run(trial, point, processes=point.processes)


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=speed.measuring_s,
    device=Needs(programs=(OPENSSL,)),
    setup_s=0.03,
    expand=lambda point, device, _: accelerators.each(point, device, point.algorithm),
    offers=(accelerators.OFFER,),
)
