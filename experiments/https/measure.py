"""NGINX on the device serves one page; wrk on the client fetches it, a connection a request."""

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
from hosts.programs import OPENSSL

#: A trial lasts for at least this many full handshakes on each connection, so that the opening ones
#: take half of the time that they may.
_HANDSHAKES_PER_CONNECTION = 2 / MAX_WARM_UP_SHARE


class Settings(Factors, SettingsModel):
    timeout_s: Annotated[WholeSeconds, Field(le=120)] = 30
    """wrk's default of 2 s cuts the latency of large pages short."""
    duration_s: WholeSeconds
    """The length of the load. A device that is too slow for it gets longer, up to a minute."""

    @model_validator(mode="after")
    def _check_threads(self) -> Self:
        wrk.require_even_share(self.connections, self.threads)
        return self


def measure(trial: Trial, point: Settings) -> None:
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
        handshakes = _HANDSHAKES_PER_CONNECTION * point.connections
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
    expand=lambda point, device, _: accelerators.expand(point, device, point.key),
    offers=(accelerators.OFFER,),
    on_request=("split",),
)
