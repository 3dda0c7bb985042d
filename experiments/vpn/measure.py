"""The client pings the far end and exchanges a flow with it, in plaintext or through IPsec."""

from collections.abc import Iterator
from typing import Literal

from experiments.definition import Experiment, Offer
from experiments.tools.strongswan import ipsec, offloading, proposals
from experiments.tools.strongswan.inspection import inspect
from experiments.tools.tunnels import load
from experiments.trial import Trial
from hosts.config.inventory import HostSpec
from hosts.config.yamlfile import Model
from hosts.facts import Facts


class Settings(load.ShapedLoad):
    cipher: proposals.Cipher
    """`plaintext`, `aes-256-cbc`, `aes-256-gcm`, `chacha20-poly1305`, or a strongSwan ESP proposal."""
    offload: Literal["all", "none", "crypto", "packet"] = "all"
    """`all` is `none`, and each mode that the device's profile declares for the cipher."""
    ike: proposals.Proposal = proposals.IKE
    """The proposal for IKE, which only sets the tunnel up."""


class Options(Model):
    esp: Literal["auto", "userspace"] = "auto"
    """With `auto` each end takes its kernel's ESP if it has that. `userspace` holds for both."""


def measure(trial: Trial, point: Settings) -> None:
    userspace = any(trial.options(Options, at).esp != "auto" for at in ("client", trial.spec.name))
    with ipsec.carrying(
        trial, point.cipher, offload=point.offload, userspace=userspace, ike=point.ike
    ) as path:
        load.ping(trial, point, path.address)
        ipsec.note_pings(trial)
        load.flow(trial, point, path.address, path.host)


def _expand(point: Settings, device: HostSpec, _: Facts) -> Iterator[Settings]:
    every = offloading.modes(device, point.cipher)
    for offload in every if point.offload == "all" else [point.offload]:
        yield point.model_copy(update={"offload": offload})


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.measuring_s,
    device=ipsec.DEVICE,
    client=ipsec.CLIENT,
    setup_s=0.4,
    expand=_expand,
    inspect=inspect,
    options=Options,
    offers=(Offer("offload", "ipsec_offload", reserved=("none", "all")),),
    on_request=("split",),
)
