"""The client pings the far end and exchanges a flow with it, in plaintext or through IPsec."""

from typing import Literal

from experiments.definition import Experiment
from experiments.tools.ping import run as ping
from experiments.tools.strongswan import run as strongswan
from experiments.tools.strongswan.inspection import inspect
from experiments.tools.tunnels import run as tunnels
from experiments.trial import Trial
from experiments.vpn.read import Factors
from hosts.config.yamlfile import Model


class Settings(Factors, tunnels.TunnelSettings):
    pass


class Options(Model):
    esp: Literal["auto", "userspace"] = "auto"
    """With `auto` each end takes its kernel's ESP if it has that. `userspace` holds for both."""


def measure(trial: Trial, point: Settings) -> None:
    ends = ("client", trial.spec.name)
    userspace = any(trial.options(Options, end).esp == "userspace" for end in ends)
    with strongswan.serve(
        trial, point.cipher, offload=point.offload, userspace=userspace, ike=point.ike
    ) as destination:
        ping.measure(trial, destination.address, point.pings, point.ping_interval_s)
        strongswan.record_counters_after_pings(trial)
        tunnels.measure(trial, destination, point.flow)


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.measuring_s,
    device=strongswan.DEVICE_NEEDS,
    client=strongswan.CLIENT_NEEDS,
    setup_s=0.4,
    expand=lambda point, device, _: strongswan.expand(point, device, point.cipher),
    inspect=inspect,
    options=Options,
    offers=(strongswan.OFFER,),
    on_request=("split",),
)
