"""NGINX on the device serves one page; wrk on the client fetches it, a connection a request."""

from typing import Annotated, Literal

from pydantic import Field

from experiments.definition import Experiment, Needs
from experiments.https.read import KEY
from experiments.tools.nginx import nginx
from experiments.tools.openssl import accelerators
from experiments.tools.openssl.tls import Tls
from experiments.tools.wrk import wrk
from experiments.trial import Trial
from hosts.config.fields import Name, Size, WholeSeconds
from hosts.config.yamlfile import Model
from hosts.programs import OPENSSL


class Settings(Model):
    tls: Literal["1.2", "1.3"]
    handshake: Literal["resumed", "full"]
    size: Size
    workers: Annotated[int, Field(ge=1, le=256)] = 1
    accelerator: Name = "all"
    connections: Annotated[int, Field(ge=1, le=1000)] = 50
    #: Pinned, at both ends, because systems prefer curves that are several times apart in speed.
    curve: Literal["X25519", "prime256v1", "secp384r1"] = "X25519"
    #: wrk's default of 2 s cuts the latency of large pages short.
    timeout_s: Annotated[WholeSeconds, Field(le=120)] = 30
    duration_s: WholeSeconds


def measure(trial: Trial, point: Settings) -> None:
    tls = Tls(point.tls, KEY, point.curve, point.handshake == "resumed", point.accelerator)
    with nginx.serving(
        trial, tls, sizes=[point.size], workers=point.workers, connections=point.connections
    ) as server:
        wrk.load(
            trial,
            server.url(point.size),
            tls,
            connections=point.connections,
            duration_s=point.duration_s,
            timeout_s=point.timeout_s,
        )


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.duration_s,
    device=Needs(programs=(nginx.NGINX,), optional=(OPENSSL,), ports=(nginx.PORT,)),
    client=Needs(programs=(wrk.WRK,)),
    expand=lambda point, device, _: accelerators.each(point, device, KEY),
    offers=(accelerators.OFFER,),
)
