"""Runs `openssl speed` on the device itself."""

from collections.abc import Iterator

from experiments.definition import Experiment, Needs, expand_all
from experiments.speed.read import Factors
from experiments.tools.openssl import accelerators
from experiments.tools.openssl import run as openssl
from experiments.trial import Trial
from hosts.config.inventory import HostSpec
from hosts.facts import Facts
from hosts.programs import OPENSSL


class Settings(Factors, openssl.SpeedSettings):
    pass


def measure(trial: Trial, point: Settings) -> None:
    processes, async_jobs = int(point.processes), int(point.async_jobs or 0)
    openssl.measure(trial, point, processes=processes, async_jobs=async_jobs)


def _expand(point: Settings, device: HostSpec, facts: Facts) -> Iterator[Settings]:
    (point,) = expand_all(point, "processes", [facts.get("cores") or 1])
    for each in accelerators.expand(point, device, point.algorithm):
        if accelerator := device.profile.accelerators.get(each.accelerator):
            yield from expand_all(each, "async_jobs", [None, *accelerator.async_jobs])
        else:
            yield each.model_copy(update={"async_jobs": None})


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=openssl.measuring_s,
    device=Needs(programs=(OPENSSL,)),
    setup_s=0.03,
    expand=_expand,
    offers=(accelerators.OFFER,),
)
