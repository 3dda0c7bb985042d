"""Runs one step of a search: the service in its placement, under an open loop at one rate."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from experiments.capacity.read import Factors
from experiments.definition import (
    Experiment,
    Finding,
    Inspection,
    Needs,
    Placements,
    expand_all,
)
from experiments.tools.findings import PointFinding
from experiments.tools.freeradius import generator as radius_generator
from experiments.tools.freeradius import run as freeradius
from experiments.tools.handover import programs as handover_programs
from experiments.tools.handover import run as handover
from experiments.tools.handover.settings import Sharing, place
from experiments.tools.handshakes import run as handshakes
from experiments.tools.handshakes.read import SMALLEST_PAGE_B
from experiments.tools.iperf3.read import DATAGRAM_B
from experiments.tools.load_generator import run as load_generator
from experiments.tools.nginx import run as nginx
from experiments.tools.openssl import accelerators
from experiments.tools.openssl.tls import Tls
from experiments.tools.strongswan import inspection as strongswan_inspection
from experiments.tools.strongswan import run as strongswan
from experiments.tools.tunnels import run as tunnels
from experiments.trial import Trial, Unsupported
from hosts.config.fields import Seconds, WholeSeconds
from hosts.config.inventory import HostSpec
from hosts.errors import Refused
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import PYTHON
from store.records import Level

#: The RADIUS generator gets a process for each of these many requests a second.
_RADIUS_RATE_PER_PROCESS = 30_000


class Settings(Factors, Sharing):
    duration_s: Annotated[WholeSeconds, Field(le=600)]
    """How long one step of a search lasts."""
    timeout_s: Annotated[Seconds, Field(le=60)] = 1
    """A handshake or a request that is not answered within this time is lost."""

    @model_validator(mode="before")
    @classmethod
    def _drop_other_workloads_factors(cls, given: Any) -> Any:
        """Keep only this workload's factors, so that a setting for one can stand above all three."""
        service = _SERVICES.get(str(given.get("workload")))
        defaults = service.defaults if service else {}
        others = {name for each in _SERVICES.values() for name in each.defaults} - defaults.keys()
        return defaults | {name: level for name, level in given.items() if name not in others}

    @field_validator("resumed_percent", mode="before")
    @classmethod
    def _drop_percent_sign(cls, written: object) -> object:
        return written.removesuffix("%").strip() if isinstance(written, str) else written

    @model_validator(mode="after")
    def _check_radius_load(self) -> Self:
        if self.workload == "radius":
            radius_generator.check(self.rate * self.duration_s, self.rate, 1, self.timeout_s, 1)
        return self


def _measure_handshakes(trial: Trial, point: Settings) -> None:
    size, resumed = point.size or SMALLEST_PAGE_B, point.resumed_percent or 0
    tls = Tls(
        str(point.tls), str(point.key), resumption=resumed > 0, accelerator=str(point.accelerator)
    )
    rate, timeout_s, workers = point.rate, point.timeout_s, int(point.workers or 1)
    serving: AbstractContextManager[nginx.Server]
    if point.policy:
        serving = handover.serve(trial, tls, point, sizes=[size], workers=workers)
    else:
        serving = handshakes.serve(
            trial, tls, rate=rate, timeout_s=timeout_s, workers=workers, size=size
        )
    with serving as server:
        handshakes.measure(
            trial,
            server,
            tls,
            rate=rate,
            duration_s=point.duration_s,
            timeout_s=timeout_s,
            size=size,
            resumed_percent=resumed,
        )


def _measure_radius(trial: Trial, point: Settings) -> None:
    if trial.placement == "split":
        raise Unsupported("RADIUS has no application behind it, and so no gateway")
    if point.workers not in (1, trial.facts[trial.spec.name]["cores"]):
        raise Unsupported("FreeRADIUS has either 1 worker or `all`")
    login = freeradius.random_login()
    load = freeradius.Load(
        requests=point.rate * point.duration_s,
        rate=point.rate,
        timeout_s=point.timeout_s,
        processes=load_generator.processes_for(trial, point.rate, _RADIUS_RATE_PER_PROCESS),
    )
    with freeradius.serve(trial, login, threaded=point.workers != 1) as port:
        freeradius.measure(trial, port, login, load)


def _measure_vpn(trial: Trial, point: Settings) -> None:
    cipher, offload, count = str(point.cipher), str(point.offload), int(point.tunnels or 1)
    with strongswan.serve(trial, cipher, offload=offload, tunnels=count) as destination:
        tunnels.measure_at_rate(trial, destination, point.rate, point.duration_s, point.packet_size)


@dataclass(frozen=True)
class _Service:
    """What one level of `workload` stands for."""

    #: The factors that only some workloads have, with this one's default levels.
    defaults: dict[str, Level]
    measure: Callable[[Trial, Settings], None]
    device: Needs
    client: Needs
    inspect: Callable[[Host, Facts], Inspection] | None = None


_SERVICES = {
    "handshake": _Service(
        {
            "key": "rsa2048",
            "workers": "all",
            "accelerator": "all",
            "tls": "1.3",
            "size": SMALLEST_PAGE_B,
            "resumed_percent": 0,
        },
        _measure_handshakes,
        nginx.DEVICE_NEEDS,
        handshakes.CLIENT_NEEDS,
    ),
    "radius": _Service(
        {"workers": "all"},
        _measure_radius,
        freeradius.DEVICE_NEEDS,
        Needs((PYTHON,)),
        freeradius.inspect,
    ),
    "vpn": _Service(
        {"cipher": "aes-256-gcm", "offload": "all", "tunnels": 1, "packet_size": DATAGRAM_B},
        _measure_vpn,
        strongswan.DEVICE_NEEDS,
        strongswan.CLIENT_NEEDS,
        strongswan_inspection.inspect,
    ),
}


def measure(trial: Trial, point: Settings) -> None:
    for host, facts in trial.facts.items():
        if lacks := facts.get("lacks", {}).get(point.workload):
            raise Unsupported(f"{host}: {lacks}")
    _SERVICES[point.workload].measure(trial, point)


def _expand(point: Settings, device: HostSpec, facts: Facts) -> Iterable[Settings]:
    (point,) = expand_all(point, "workers", [facts.get("cores") or 1])
    if point.key:
        return accelerators.expand(point, device, point.key)
    if point.cipher:
        return strongswan.expand(point, device, point.cipher, facts)
    return [point]


def _place(point: Settings, placements: Placements) -> Iterable[tuple[Settings, Placements]]:
    """Give handshakes a point for each policy of `handover`, which the other workloads lack."""
    if point.workload == "handshake":
        return place(point, placements)
    if placements == ("handover",):
        raise ValueError("only the workload handshake has the placement handover")
    others = tuple(each for each in placements if each != "handover")
    return place(point.model_copy(update={"policy": None}), others)


def _inspect(host: Host, facts: Facts) -> Inspection:
    """Inspect a host for each workload. What one lacks, such as root, does not stop the others."""
    lacks: dict[str, str] = {}
    found: dict[str, Any] = {"lacks": lacks}
    warnings = list(handover_programs.inspect(host, facts).findings)
    for workload, service in _SERVICES.items():
        inspection = _inspect_service(service, host, facts)
        found |= inspection.facts
        for finding in inspection.findings:
            blocks = finding.effect != "warning"
            if blocks:
                lacks.setdefault(workload, str(finding))
            problem = f"{workload}: {finding.problem}"
            partial, levels = blocks or finding.partial, (("workload", workload),)
            warnings.append(PointFinding("warning", problem, finding.fix, partial, levels))
    return Inspection(found, tuple(warnings))


def _inspect_service(service: _Service, host: Host, facts: Facts) -> Inspection:
    needs = service.client if host.spec.role == "client" else service.device
    if missing := [each.name for each in needs.programs if each.name not in facts["programs"]]:
        problem = f"not installed: {', '.join(missing)}"
        fix = "nicbench provision --experiments capacity"
        return Inspection(findings=(Finding("unsupported", problem, fix),))
    try:
        return service.inspect(host, facts) if service.inspect else Inspection()
    except Refused as error:
        return Inspection(findings=(Finding("unsupported", error.problem),))


def _all_optional(all_needs: list[Needs]) -> Needs:
    """Return the union of these needs, with every program optional."""
    programs = [each for needs in all_needs for each in (*needs.programs, *needs.optional)]
    ports = [port for needs in all_needs for port in needs.ports]
    return Needs(optional=tuple(dict.fromkeys(programs)), ports=tuple(dict.fromkeys(ports)))


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.duration_s,
    device=_all_optional(
        [*(service.device for service in _SERVICES.values()), handover_programs.DEVICE_NEEDS]
    ),
    client=_all_optional([service.client for service in _SERVICES.values()]),
    setup_s=0.5,
    expand=_expand,
    inspect=_inspect,
    offers=(accelerators.OFFER, strongswan.OFFER),
    on_request=("split", "handover"),
    place=_place,
    several_clients=True,
)
