"""NGINX on the device serves one page; wrk on the client fetches it, a connection a request."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from experiments.definition import Experiment, Needs
from experiments.https.read import KEY, MAX_WARM_UP
from experiments.tools.nginx import nginx, placed
from experiments.tools.openssl import accelerators
from experiments.tools.openssl.tls import Cipher, Curve, Key, Tls, Version
from experiments.tools.wrk import wrk
from experiments.trial import Trial
from hosts.config.fields import Name, Size, WholeSeconds
from hosts.config.yamlfile import Model
from hosts.programs import OPENSSL

#: A trial lasts for at least this many full handshakes on each connection, so that the opening ones
#: take half of the time that they may.
_ROUNDS = 2 / MAX_WARM_UP


class Settings(Model):
    tls: Version
    """The TLS version."""
    handshake: Literal["resumed", "full"]
    """`resumed` has session tickets, as in the original study. `full` has none."""
    size: Size
    """The page's bytes."""
    workers: Annotated[int, Field(ge=1, le=256)] = 1
    """NGINX's workers."""
    accelerator: Name = "all"
    """`none`, one that the profile names, or `all` of those."""
    connections: Annotated[int, Field(ge=1, le=1000)] = 50
    """Held at once."""
    curve: Curve = "X25519"
    """Pinned at both ends, because systems prefer curves that are several times apart in speed."""
    timeout_s: Annotated[WholeSeconds, Field(le=120)] = 30
    """wrk's default of 2 s cuts the latency of large pages short."""
    duration_s: WholeSeconds
    """The length of the load. A device that is too slow for it gets longer, up to a minute."""
    threads: Annotated[int, Field(ge=1, le=256)] = 1
    """wrk's threads. They must share the connections evenly."""
    key: Key = KEY
    """The certificate's key."""
    cipher: Cipher = "aes-256-gcm"
    """With the version and the key, it gives the cipher suite."""

    @model_validator(mode="after")
    def _shared_evenly(self) -> Self:
        wrk.require_even(self.connections, self.threads)
        return self


def measure(trial: Trial, point: Settings) -> None:
    resumed = point.handshake == "resumed"
    tls = Tls(point.tls, point.key, point.curve, resumed, point.accelerator, cipher=point.cipher)
    with placed.serving(
        trial,
        tls,
        sizes=[point.size],
        workers=point.workers,
        connections=point.connections,
        keep=True,
    ) as server:
        wrk.load(
            trial,
            server.url(point.size),
            tls,
            connections=point.connections,
            threads=point.threads,
            duration_s=wrk.warmed(
                trial, server, tls, point.duration_s, _ROUNDS * point.connections
            ),
            timeout_s=point.timeout_s,
        )


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.duration_s,
    device=Needs(programs=(nginx.NGINX,), optional=(OPENSSL,), ports=(nginx.PORT,)),
    client=Needs(programs=(wrk.WRK,)),
    expand=lambda point, device, _: accelerators.each(point, device, point.key),
    offers=(accelerators.OFFER,),
    on_request=("split",),
)
