"""Runs `openssl speed` on the device itself."""

from experiments.definition import Experiment, Needs
from experiments.speed.read import Factors
from experiments.tools.openssl import accelerators
from experiments.tools.openssl import run as openssl
from experiments.trial import Trial
from hosts.programs import OPENSSL


class Settings(Factors, openssl.SpeedSettings):
    pass


def measure(trial: Trial, point: Settings) -> None:
    openssl.measure(trial, point, processes=point.processes)


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=openssl.measuring_s,
    device=Needs(programs=(OPENSSL,)),
    setup_s=0.03,
    expand=lambda point, device, _: accelerators.expand(point, device, point.algorithm),
    offers=(accelerators.OFFER,),
)
