"""A point of the sweep, and what a host's `options` allow."""

from typing import Annotated, Literal

from pydantic import Field

from hosts.config.fields import Line, Name, PlainPath, Size, WholeSeconds
from hosts.config.yamlfile import Model


class Settings(Model):
    #: `userspace`, `software-ktls`, a key of the profile's `tls_offload`, or `all` of them.
    mode: Name = "all"
    #: 0 is bare metal.
    containers: Annotated[int, Field(ge=0, le=200)] = 0
    connections: Annotated[int, Field(ge=1, le=256)]
    size: Size = 1 << 20
    tls: Literal["1.2", "1.3"] = "1.2"
    workers: Annotated[int, Field(ge=1, le=256)] = 1
    timeout_s: Annotated[WholeSeconds, Field(le=120)] = 30
    duration_s: WholeSeconds


class Meter(Model):
    command: Line
    """A shell command, run on this host, that prints one number. It is recorded."""
    unit: Literal["W", "J"]
    """W for the power now, J for a count of energy that only grows."""
    root: bool = False
    """The command needs root."""


class Options(Model):
    modules: bool = False
    """Whether kernel modules and the card's features may be switched for the length of a trial."""
    reboot: bool = False
    """Whether the host may be rebooted, to leave a mode that nothing else leaves."""
    reboot_command: Line = "reboot"
    meter: Meter | None = None
    """Used in place of RAPL."""
    powercap: PlainPath = "/sys/class/powercap"
    """Where RAPL's zones are."""
