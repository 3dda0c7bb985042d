"""The settings of one point of the sweep, and what a host's `options` allow."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from experiments.definition import SettingsModel
from experiments.ktls.read import Factors
from experiments.tools.wrk import run as wrk
from hosts.config.fields import Line, PlainPath, WholeSeconds
from hosts.config.inventory import Meter
from hosts.config.yamlfile import Model


class Settings(Factors, SettingsModel):
    timeout_s: Annotated[WholeSeconds, Field(le=120)] = 30
    """How long a download may take."""
    duration_s: WholeSeconds
    """How long the load lasts. On a slow device, nicbench lengthens it, up to a minute."""

    @model_validator(mode="after")
    def _check_threads(self) -> Self:
        wrk.require_even_share(self.connections, self.threads or 1)
        return self


class Options(Model):
    modules: bool = False
    """Whether nicbench may load or unload kernel modules, and turn the card's features on or off,
    for the length of a trial."""
    reboot: bool = False
    """Whether the host may be rebooted, if that is the only way to turn a TLS mode off."""
    reboot_command: Line = "reboot"
    """The shell command that reboots the host. It runs as root."""
    meter: Meter | None = None
    """A meter of power or energy, which is read in place of RAPL."""
    powercap: PlainPath = "/sys/class/powercap"
    """Where RAPL's zones are."""
