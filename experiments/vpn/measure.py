"""The client pings the far end and exchanges a flow with it, in plaintext or through IPsec."""

from typing import Literal, Self

from pydantic import model_validator

from experiments.definition import Experiment
from experiments.tools.ping import run as ping
from experiments.tools.strongswan import run as strongswan
from experiments.tools.strongswan.inspection import inspect
from experiments.tools.tunnels import run as tunnels
from experiments.tools.tunnels.read import MAX_TUNNELS
from experiments.trial import Trial
from experiments.vpn.read import Factors
from hosts.config.yamlfile import Model


class Settings(Factors, tunnels.TunnelSettings):
    @model_validator(mode="after")
    def _check_streams(self) -> Self:
        if self.tunnels != "all" and self.tunnels * self.streams > MAX_TUNNELS:
            raise ValueError(
                f"{self.tunnels} tunnels of {self.streams} streams each are more than the "
                f"{MAX_TUNNELS:,} streams that a flow may have"
            )
        return self


class Options(Model):
    esp: Literal["auto", "userspace"] = "auto"
    """Where ESP runs. With `auto`, each end of the tunnel runs it in the kernel if its kernel
    supports ESP, and otherwise in user space. With `userspace` on either end, both ends run ESP in
    user space."""


def measure(trial: Trial, point: Settings) -> None:
    ends = (*(client.name for client in trial.clients), trial.spec.name)
    with strongswan.serve(
        trial,
        point.cipher,
        offload=point.offload,
        userspace=any(trial.options(Options, end).esp == "userspace" for end in ends),
        ike=point.ike,
        tunnels=int(point.tunnels),
        pings=lambda address: ping.measure(trial, address, point.pings, point.ping_interval_s),
    ) as destination:
        tunnels.measure(trial, destination, point.flow)


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.measuring_s,
    device=strongswan.DEVICE_NEEDS,
    client=strongswan.CLIENT_NEEDS,
    setup_s=0.4,
    expand=lambda point, device, facts: strongswan.expand(point, device, point.cipher, facts),
    inspect=inspect,
    options=Options,
    offers=(strongswan.OFFER,),
    on_request=("split",),
    several_clients=True,
)
