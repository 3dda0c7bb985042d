"""One step of a search: the service in its placement, under an open-loop load at one rate."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from experiments.definition import Experiment, Finding, Inspection, Needs, Offer
from experiments.tools.freeradius import freeradius, generator
from experiments.tools.freeradius import inspection as radius_inspection
from experiments.tools.freeradius import load as requests
from experiments.tools.handshakes import load as handshakes
from experiments.tools.openssl import accelerators
from experiments.tools.openssl.tls import Key, Tls
from experiments.tools.strongswan import inspection as tunnel_inspection
from experiments.tools.strongswan import ipsec, offloading, proposals
from experiments.tools.tunnels import load as datagrams
from experiments.trial import Trial, Unsupported, secret
from hosts.config.fields import Name, Seconds, WholeSeconds
from hosts.config.inventory import HostSpec
from hosts.config.yamlfile import Model
from hosts.errors import Refused
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import PYTHON

#: By workload, the settings that it has, with their usual levels.
_OWN: dict[str, dict[str, str]] = {
    "handshake": {"key": "rsa2048", "workers": "all", "accelerator": "all"},
    "radius": {"workers": "all"},
    "vpn": {"cipher": "aes-256-gcm", "offload": "all"},
}
#: By workload, what the device and the client need for it.
_NEEDS = {
    "handshake": (handshakes.DEVICE, handshakes.CLIENT),
    "radius": (Needs((freeradius.FREERADIUS,), ports=(freeradius.PORT,)), Needs((PYTHON,))),
    "vpn": (ipsec.DEVICE, ipsec.CLIENT),
}
#: One more process of the RADIUS generator for each of these many requests a second.
_PER_PROCESS = 30_000


class Settings(Model):
    workload: Literal["handshake", "radius", "vpn"]
    """Full TLS 1.3 handshakes, RADIUS requests, or UDP through an IPsec tunnel."""
    rate: Annotated[int, Field(ge=1, le=10**12)]
    """A `search`, or a level: so many a second, or bit/s for `vpn`."""
    key: Key | None = None
    """The certificate's, for `handshake`. Default: rsa2048."""
    cipher: proposals.Cipher | None = None
    """For `vpn`. Default: aes-256-gcm."""
    workers: Annotated[int, Field(ge=1, le=256)] | Literal["all"] | None = None
    """Of NGINX or FreeRADIUS, which has either 1 or `all`. Default: `all`, one for each core."""
    accelerator: Name | None = None
    """For `handshake`. Default: `all`, which is software and each of the profile's."""
    offload: Literal["all", "none", "crypto", "packet"] | None = None
    """For `vpn`. Default: `all`, which is software and each mode of the profile's."""
    duration_s: Annotated[WholeSeconds, Field(le=600)]
    """Of one step."""
    timeout_s: Annotated[Seconds, Field(le=60)] = 1
    """A handshake or a request that is not answered within this time is lost."""

    @model_validator(mode="before")
    @classmethod
    def _only_its_own(cls, given: Any) -> Any:
        """So that a setting for one workload can stand above all three."""
        own = _OWN.get(str(given.get("workload")), {})
        others = {name for each in _OWN.values() for name in each} - own.keys()
        return own | {name: at for name, at in given.items() if name not in others}

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.workload == "radius":
            generator.check(self.rate * self.duration_s, self.rate, 1, self.timeout_s, 1)
        return self


def measure(trial: Trial, point: Settings) -> None:
    for host, facts in trial.facts.items():
        if lacks := facts.get("lacks", {}).get(point.workload):
            raise Unsupported(f"{host}: {lacks}")
    if point.workload == "vpn":
        with ipsec.carrying(
            trial, str(point.cipher), offload=str(point.offload), userspace=False
        ) as path:
            datagrams.paced(trial, path, rate=point.rate, duration_s=point.duration_s)
    elif point.workload == "handshake":
        handshakes.measure(
            trial,
            Tls("1.3", str(point.key), accelerator=str(point.accelerator)),
            rate=point.rate,
            duration_s=point.duration_s,
            workers=int(point.workers or 1),
            timeout_s=point.timeout_s,
        )
    else:
        _authenticate(trial, point)


def _authenticate(trial: Trial, point: Settings) -> None:
    if trial.placement == "split":
        raise Unsupported("RADIUS has no application behind it, and so no gateway")
    if point.workers not in (1, trial.facts[trial.spec.name]["cores"]):
        raise Unsupported("FreeRADIUS has either 1 worker or `all`")
    login = freeradius.Login(secret("radius-secret"), "nicbench", secret("radius-password"))
    cores = max(1, (trial.facts["client"]["cores"] or 1) - 1)
    with freeradius.serving(trial, login, threaded=point.workers != 1) as port:
        requests.send(
            trial,
            port,
            login,
            requests=point.rate * point.duration_s,
            rate=point.rate,
            window=1,
            timeout_s=point.timeout_s,
            processes=min(cores, math.ceil(point.rate / _PER_PROCESS)),
        )


def _expand(point: Settings, device: HostSpec, facts: Facts) -> Iterator[Settings]:
    if point.workers == "all":
        point = point.model_copy(update={"workers": facts.get("cores") or 1})
    if point.key:
        yield from accelerators.each(point, device, point.key)
    elif point.cipher and point.offload == "all":
        for mode in offloading.modes(device, point.cipher):
            yield point.model_copy(update={"offload": mode})
    else:
        yield point


def _inspect(host: Host, facts: Facts) -> Inspection:
    """What one workload lacks, such as root for the tunnel, does not keep the others from running."""
    inspections = {"radius": radius_inspection.inspect, "vpn": tunnel_inspection.inspect}
    found: dict[str, Any] = {"lacks": {}}
    findings = []
    for workload, both in _NEEDS.items():
        needed = both[host.spec.role == "client"].programs
        said = Inspection()
        if absent := [each.name for each in needed if each.name not in facts["programs"]]:
            fix = "nicbench provision --experiments capacity"
            said = Inspection(
                findings=(Finding("unsupported", f"not installed: {', '.join(absent)}", fix),)
            )
        elif workload in inspections:
            try:
                said = inspections[workload](host, facts)
            except Refused as error:
                said = Inspection(findings=(Finding("unsupported", error.problem),))
        found |= said.facts
        for each in said.findings:
            if blocks := each.effect != "warning":
                found["lacks"].setdefault(workload, str(each))
            findings.append(
                Finding("warning", f"{workload}: {each.problem}", each.fix, blocks or each.partial)
            )
    return Inspection(found, tuple(findings))


def _any_of(side: int) -> Needs:
    each = [both[side] for both in _NEEDS.values()]
    return Needs(
        optional=tuple(dict.fromkeys(it for own in each for it in (*own.programs, *own.optional))),
        ports=tuple(dict.fromkeys(port for own in each for port in own.ports)),
    )


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.duration_s,
    device=_any_of(0),
    client=_any_of(1),
    setup_s=0.5,
    expand=_expand,
    inspect=_inspect,
    offers=(accelerators.OFFER, Offer("offload", "ipsec_offload", reserved=("none", "all"))),
    on_request=("split",),
)
