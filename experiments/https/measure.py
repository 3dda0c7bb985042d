"""NGINX on the device serves one page; wrk on the clients fetches it, a connection a request."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from experiments.definition import Experiment, Needs, SettingsModel
from experiments.https.read import MAX_WARM_UP_SHARE, Factors
from experiments.tools.nginx import run as nginx
from experiments.tools.openssl import accelerators
from experiments.tools.openssl.tls import Tls
from experiments.tools.wrk import run as wrk
from experiments.trial import Trial
from hosts.config.fields import WholeSeconds
from hosts.config.inventory import HostSpec
from hosts.facts import Facts
from hosts.programs import OPENSSL

#: A trial lasts for at least this many full handshakes on each connection, so that the opening ones
#: take half of the time that they may.
_HANDSHAKES_PER_CONNECTION = 2 / MAX_WARM_UP_SHARE
#: The kernel gives each new connection to a worker at random. With N connections, each of W workers
#: then has work for N / (N + W - 1) of the time. This many for each further worker make that 97%.
_CONNECTIONS_PER_FURTHER_WORKER = 32
#: wrk does not count the download that each connection has under way at the end. A whole device
#: gets a second for this many connections, so that those downloads are few among the rest.
_CONNECTIONS_PER_SECOND_OF_TRIAL = 100
#: More of wrk's threads than this for each worker would only idle.
_MAX_THREADS_PER_WORKER = 4


class Settings(Factors, SettingsModel):
    timeout_s: Annotated[WholeSeconds, Field(le=120)] = 30
    """How long a request may take. wrk's own default, 2 s, is too short for large pages."""
    duration_s: WholeSeconds
    """How long the load lasts. On a slow device, nicbench lengthens it, up to a minute."""

    @model_validator(mode="after")
    def _check_threads(self) -> Self:
        wrk.require_even_share(self.connections, self.threads)
        return self


def expand(point: Settings, device: HostSpec, facts: Facts) -> list[Settings]:
    if point.workers == "all":
        point = _whole_device(point, facts.get("cores") or 1, facts.get("client_cores") or 1)
    return accelerators.expand(point, device, point.key)


def _whole_device(point: Settings, cores: int, client_cores: int) -> Settings:
    """Return the point with a worker on each core, and a load that keeps them all busy."""
    if cores == 1:
        return point.model_copy(update={"workers": 1})
    threads = max(point.threads, min(client_cores, _MAX_THREADS_PER_WORKER * cores))
    needed = max(point.connections, _CONNECTIONS_PER_FURTHER_WORKER * (cores - 1))
    connections = threads * math.ceil(needed / threads)
    duration_s = max(point.duration_s, math.ceil(connections / _CONNECTIONS_PER_SECOND_OF_TRIAL))
    load = {"threads": threads, "connections": connections, "duration_s": duration_s}
    return point.model_copy(update={"workers": cores, **load})


def measure(trial: Trial, point: Settings) -> None:
    assert point.workers != "all"
    resumption = point.handshake == "resumed"
    tls = Tls(point.tls, point.key, point.curve, resumption, point.accelerator, point.cipher)
    with nginx.serve_in_placement(
        trial,
        tls,
        sizes=[point.size],
        workers=point.workers,
        connections=point.connections,
        keep=True,
    ) as server:
        # Workers sign side by side, but two may share a physical core or an accelerator's queue.
        signers = max(1, min(point.workers, trial.facts[trial.spec.name]["cores"] or 1) / 2)
        handshakes = _HANDSHAKES_PER_CONNECTION * point.connections / signers
        duration_s = wrk.warm_up(trial, server, tls, point.duration_s, handshakes)
        wrk.measure(
            trial,
            server.url(point.size),
            tls,
            connections=point.connections,
            threads=point.threads,
            duration_s=duration_s,
            timeout_s=point.timeout_s,
        )


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.duration_s,
    device=Needs(programs=(nginx.NGINX,), optional=(OPENSSL,), ports=(nginx.PORT,)),
    client=Needs(programs=(wrk.WRK,)),
    several_clients=True,
    expand=expand,
    offers=(accelerators.OFFER,),
    on_request=("split",),
)
