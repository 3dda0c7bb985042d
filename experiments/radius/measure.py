"""FreeRADIUS on the device checks passwords; the client sends it a batch or a sustained load."""

from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from experiments.definition import Experiment, Needs, SettingsModel
from experiments.radius.read import Factors
from experiments.tools.freeradius import generator
from experiments.tools.freeradius import run as freeradius
from experiments.trial import Trial
from hosts.config.fields import Seconds
from hosts.programs import PYTHON

#: Requests a second, only to estimate how long a run with batches will take.
_LIKELY_RATE = 10_000


class Settings(Factors, SettingsModel):
    duration_s: Seconds | None = None
    """For a sustained load, it takes the place of `requests`."""
    requests: Annotated[int, Field(ge=1, validate_default=True)] = 1000
    """In one trial."""
    window: Annotated[int, Field(ge=1, le=4096)] = generator.SAFE_BURST
    """How many requests of a batch may be unanswered. More can overflow the server's socket."""
    timeout_s: Annotated[Seconds, Field(ge=0.001, le=60)] = 1
    """A request that is not answered within this time is lost. A batch waits longer on a slow host."""
    processes: Annotated[int, Field(ge=1, le=64)] = 1
    """Of our generator."""

    @field_validator("requests")
    @classmethod
    def _from_duration(cls, requests: int, info: ValidationInfo) -> int:
        rate, duration_s = info.data.get("rate"), info.data.get("duration_s")
        return round(rate * duration_s) if rate and duration_s else requests

    @model_validator(mode="after")
    def _check_load(self) -> Self:
        if (self.rate is None) != (self.workload == "batch"):
            raise ValueError("a sustained workload needs a `rate`, and a batch takes none")
        generator.check(self.requests, self.rate, self.window, self.timeout_s, self.processes)
        return self


def measure(trial: Trial, point: Settings) -> None:
    login = freeradius.random_login()
    load = freeradius.Load(
        point.requests, point.rate, point.timeout_s, point.window, point.processes
    )
    window = point.window if point.workload == "batch" else 0
    with freeradius.serve(trial, login, point.threading == "multi", window) as port:
        freeradius.measure(trial, port, login, load)


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.requests / (point.rate or _LIKELY_RATE),
    device=freeradius.DEVICE_NEEDS,
    client=Needs(programs=(PYTHON,), optional=(freeradius.RADPERF,)),
    setup_s=0.25,
    inspect=freeradius.inspect,
)
