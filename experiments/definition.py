"""The measuring half of an experiment: what every `measure.py` declares as `EXPERIMENT`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from pydantic import TypeAdapter, ValidationError, ValidatorFunctionWrapHandler, field_validator

from experiments.trial import Placement, Trial
from hosts.config.fields import Name, size_bytes
from hosts.config.inventory import HostSpec
from hosts.config.profile import Profile
from hosts.config.yamlfile import Model
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import Program

SettingsT = TypeVar("SettingsT", bound=Model)
Placements = tuple[Placement, ...]

_NAME = TypeAdapter(Name)


class SettingsModel(Model):
    """The base of settings that inherit their factors from `read.py`; see `tools/factors.py`.

    It reads sizes and the names of a profile's entries as an inventory does. A reader cannot say
    so in its types, since it imports nothing from `hosts`.
    """

    @field_validator("size", mode="wrap", check_fields=False)
    @classmethod
    def _read_size(cls, written: object, validate: ValidatorFunctionWrapHandler) -> object:
        try:
            return validate(None if written is None else size_bytes(written))
        except ValidationError as error:
            # Raised anew, so that the message quotes the size as it was written.
            raise ValueError(
                f"{error.errors()[0]['msg'].lower()}, not {str(written)[:60]!r}"
            ) from None

    @field_validator("accelerator", "mode", check_fields=False)
    @classmethod
    def _check_name(cls, name: str | None) -> str | None:
        return None if name is None else _NAME.validate_python(name)


def expand_all(point: SettingsT, factor: str, levels: Iterable[object]) -> list[SettingsT]:
    """Return a point for each of `levels` if the point's factor is `all`, and else the point."""
    if getattr(point, factor) != "all":
        return [point]
    return [point.model_copy(update={factor: level}) for level in levels]


@dataclass(frozen=True)
class Port:
    """A port that a daemon listens on, which an inventory may change."""

    #: Its key under `ports` in the inventory.
    name: str
    protocol: Literal["tcp", "udp"]
    default: int

    def on(self, host: HostSpec) -> int:
        """Return the port's number on a host."""
        return host.entry.ports.get(self.name, self.default)


@dataclass(frozen=True)
class Needs:
    """What a host must have to take part in an experiment."""

    programs: tuple[Program, ...] = ()
    #: Looked for and recorded, but the trial decides what their absence means.
    optional: tuple[Program, ...] = ()
    ports: tuple[Port, ...] = ()
    root: bool = False


@dataclass(frozen=True)
class Finding:
    """One problem that the inspection of a host found, and how to fix it."""

    #: `unsupported`: the host lacks something. `failed`: something stands in the way.
    effect: Literal["unsupported", "failed", "warning"]
    problem: str
    fix: str = ""
    #: A warning under which some of the trials can give no result.
    partial: bool = False

    def __str__(self) -> str:
        return f"{self.problem}. Fix: {self.fix}" if self.fix else self.problem


@dataclass(frozen=True)
class Inspection:
    """What an experiment found out about a host: facts to record, and problems."""

    facts: Facts = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class Offer:
    """A factor whose levels come from the device's profile: the names in one of its sections."""

    factor: str
    section: str
    #: The levels that the experiment has of itself. A profile may not use these names.
    reserved: tuple[str, ...]
    #: Returns the levels that a sweep may name for a profile. Without it, the trial refuses others.
    choices: Callable[[Profile], Iterable[str]] | None = None
    #: Returns what `doctor` says of the section's entries on a host.
    check: Callable[[Host], Iterable[Finding]] | None = None


@dataclass(frozen=True)
class Experiment(Generic[SettingsT]):
    """How to run an experiment: its settings, what it needs of the hosts, and one trial."""

    #: One point of the sweep. The fields that `read.py` does not list as factors are parameters.
    settings: type[SettingsT]
    #: Sets up, measures and tears down, once.
    measure: Callable[[Trial, SettingsT], None]
    #: Returns how long the tools of one trial will be asked to measure.
    measuring_s: Callable[[SettingsT], float]
    device: Needs
    #: None where the device works alone. Devices on separate machines then measure side by side.
    client: Needs | None = None
    #: Where the device is a NIC in front of the server, that must meet the device's needs too.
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
    #: The factors whose levels come from a device's profile.
    offers: tuple[Offer, ...] = ()
    #: Further placements, which are measured only where a sweep lists them under `placements`.
    on_request: tuple[Placement, ...] = ()
    #: Whether it spreads its load over all of the inventory's clients. Otherwise it uses the first.
    several_clients: bool = False
    #: For a factor that only one placement has. Turns a point of the sweep and the placements that
    #: it lists, if any, into the points to measure, each with its own. It may raise `ValueError`.
    place: Callable[[SettingsT, Placements], Iterable[tuple[SettingsT, Placements]]] | None = None
