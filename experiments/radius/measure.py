"""FreeRADIUS on the device checks passwords; the clients send it a batch or a lasting load."""

from typing import Annotated, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from experiments.definition import Experiment, Needs, SettingsModel, expand_all
from experiments.radius.read import Factors
from experiments.tools.freeradius import generator
from experiments.tools.freeradius import run as freeradius
from experiments.trial import Trial
from hosts.config.fields import Seconds
from hosts.config.inventory import HostSpec
from hosts.facts import Facts
from hosts.programs import PYTHON

#: Requests a second, only to estimate how long a run with batches will take.
_LIKELY_RATE = 10_000
#: How long a saturating load lasts if the sweep does not say.
_SATURATE_S = 10
#: A request costs our generator about what it costs a thread of the server. So a saturating load
#: gets two processes for each thread, up to as many as outrun the one thread that receives.
_PROCESSES_PER_THREAD, _MAX_PROCESSES = 2, 16
#: Its window has room for this many requests for each process, and for each thread of the server.
_WINDOW_PER_PROCESS, _WINDOW_PER_THREAD = 4, 2


class Settings(Factors, SettingsModel):
    duration_s: Seconds | None = None
    """How long the load lasts. If it is given, a sustained load ignores `requests`. For a
    saturating load, the default is 10 s."""
    requests: Annotated[int, Field(ge=1, validate_default=True)] = 1000
    """The number of requests in one trial."""
    window: Annotated[int, Field(ge=1, le=4096)] = generator.SAFE_BURST
    """How many requests of a closed loop may be in flight at once. A window above the default can
    overflow the RADIUS server's socket buffer."""
    timeout_s: Annotated[Seconds, Field(ge=0.001, le=60)] = 1
    """A request that is not answered within this time is lost. For a `batch`, nicbench lengthens
    this time on a slow host."""
    processes: Annotated[int, Field(ge=1, le=64)] = 1
    """The number of processes of nicbench's load generator, on all clients together. In the
    workload `saturating`, nicbench may raise this number and `window`, to keep the RADIUS server
    busy."""

    @field_validator("requests")
    @classmethod
    def _from_duration(cls, requests: int, info: ValidationInfo) -> int:
        rate, duration_s = info.data.get("rate"), info.data.get("duration_s")
        return round(rate * duration_s) if rate and duration_s else requests

    @model_validator(mode="after")
    def _check_load(self) -> Self:
        if (self.rate is None) == (self.workload == "sustained"):
            raise ValueError("a sustained workload needs a `rate`, and the others take none")
        generator.check(self.requests, self.rate, self.window, self.timeout_s, self.processes)
        return self


def expand(point: Settings, _device: HostSpec, facts: Facts) -> list[Settings]:
    has_several_cores = (facts.get("cores") or 1) > 1
    return expand_all(point, "threading", ["single", "multi"] if has_several_cores else ["single"])


def measuring_s(point: Settings) -> float:
    if point.workload == "saturating":
        return point.duration_s or _SATURATE_S
    return point.requests / (point.rate or _LIKELY_RATE)


def _load(trial: Trial, point: Settings) -> freeradius.Load:
    """Return the point's load. A saturating one is fitted to the device and the clients."""
    if point.workload != "saturating":
        return freeradius.Load(
            point.requests, point.rate, point.timeout_s, point.window, point.processes
        )
    threads = (trial.facts[trial.spec.name]["cores"] or 1) if point.threading == "multi" else 1
    useful = min(_PROCESSES_PER_THREAD * threads, _MAX_PROCESSES)
    processes = max(point.processes, min(useful, trial.shares()[0].all_processes))
    window = max(point.window, _WINDOW_PER_PROCESS * processes, _WINDOW_PER_THREAD * threads)
    return freeradius.Load(None, None, point.timeout_s, window, processes, measuring_s(point))


def measure(trial: Trial, point: Settings) -> None:
    login, load = freeradius.random_login(), _load(trial, point)
    window = 0 if load.rate else load.window
    with freeradius.serve(trial, login, point.threading == "multi", window) as port:
        freeradius.measure(trial, port, login, load)


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=measuring_s,
    device=freeradius.DEVICE_NEEDS,
    client=Needs(programs=(PYTHON,), optional=(freeradius.RADPERF,)),
    several_clients=True,
    setup_s=0.25,
    expand=expand,
    inspect=freeradius.inspect,
)
