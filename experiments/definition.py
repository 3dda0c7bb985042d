"""The measuring half of an experiment: what every `measure.py` declares as `EXPERIMENT`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from experiments.trial import Placement, Trial
from hosts.config.inventory import HostSpec
from hosts.config.profile import Profile
from hosts.config.yamlfile import Model
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import Program

SettingsT = TypeVar("SettingsT", bound=Model)


@dataclass(frozen=True)
class Port:
    #: Its key under `ports` in the inventory.
    name: str
    protocol: Literal["tcp", "udp"]
    default: int

    def on(self, host: HostSpec) -> int:
        return host.entry.ports.get(self.name, self.default)


@dataclass(frozen=True)
class Needs:
    programs: tuple[Program, ...] = ()
    #: Looked for and recorded, but the trial decides what their absence means.
    optional: tuple[Program, ...] = ()
    ports: tuple[Port, ...] = ()
    root: bool = False


@dataclass(frozen=True)
class Finding:
    """`unsupported`: the host lacks something. `failed`: something stands in the way."""

    effect: Literal["unsupported", "failed", "warning"]
    problem: str
    fix: str = ""
    #: A warning under which some of the trials can give no result.
    partial: bool = False

    def __str__(self) -> str:
        return self.problem + (self.fix and f". Fix: {self.fix}")


@dataclass(frozen=True)
class Inspection:
    facts: Facts = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Offer:
    """A factor whose levels come from the device's profile: the names in one of its sections."""

    factor: str
    section: str
    #: The levels that the experiment has of itself. A profile may not use these names.
    reserved: tuple[str, ...]
    #: The levels that a sweep may name, given a profile. Without it, the trial refuses the others.
    choices: Callable[[Profile], Iterable[str]] | None = None
    #: What `doctor` says of the section's entries on a host.
    check: Callable[[Host], Iterable[Finding]] | None = None


@dataclass(frozen=True)
class Experiment(Generic[SettingsT]):
    #: One point of the sweep. The fields that `read.py` does not list as factors are parameters.
    settings: type[SettingsT]
    #: Sets up, measures and tears down, once.
    measure: Callable[[Trial, SettingsT], None]
    #: How long the tools of one trial will be asked to measure.
    measuring_s: Callable[[SettingsT], float]
    device: Needs
    #: None where the device works alone. Devices on separate machines then measure side by side.
    client: Needs | None = None
    #: In `split`, the device is the NIC, and the server must meet the device's needs too.
    placements: tuple[Placement, ...] = ("host", "nic")
    #: Roughly what a trial costs beyond measuring; only for estimates.
    setup_s: float = 0.2
    #: Turns a point of the sweep into this device's points, such as one for each accelerator.
    #: The facts are empty for an estimate made before any connection, or if the device is down.
    expand: Callable[[SettingsT, HostSpec, Facts], Iterable[SettingsT]] | None = None
    #: More facts and readiness checks for a host that has the needed programs. Changes nothing.
    inspect: Callable[[Host, Facts], Inspection] | None = None
    #: The model of this experiment's entry under a host's `options` in the inventory.
    options: type[Model] = Model
    #: Whether it can measure an `external` device, which has an address and no SSH.
    external: bool = False
    #: What a device's profile may give it.
    offers: tuple[Offer, ...] = ()
    #: Further placements, which are measured only where a sweep lists them under `placements`.
    on_request: tuple[Placement, ...] = ()
