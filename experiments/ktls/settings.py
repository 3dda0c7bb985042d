"""A point of the sweep, and what a host's `options` allow."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from experiments.tools.openssl.tls import Cipher, Version
from experiments.tools.wrk import wrk
from hosts.config.fields import Line, Name, PlainPath, Size, WholeSeconds
from hosts.config.meter import Meter as Meter
from hosts.config.yamlfile import Model


class Settings(Model):
    mode: Name = "all"
    """`userspace`, `software-ktls`, a key of the profile's `tls_offload`, or `all` of them."""
    containers: Annotated[int, Field(ge=0, le=200)] = 0
    """How many stand behind a balancer. 0 is bare metal."""
    connections: Annotated[int, Field(ge=1, le=256)]
    """Held open for the whole trial."""
    size: Size = 1 << 20
    """The file's bytes."""
    tls: Version = "1.2"
    """The TLS version."""
    workers: Annotated[int, Field(ge=1, le=256)] = 1
    """Those of the NGINX that faces the client."""
    timeout_s: Annotated[WholeSeconds, Field(le=120)] = 30
    """How long a download may take."""
    duration_s: WholeSeconds
    """The length of the load. A device that is too slow for it gets longer, up to a minute."""
    cipher: Cipher = "aes-128-gcm"
    """The default is the one cipher that every hardware mode has."""
    threads: Annotated[int, Field(ge=1, le=256)] | None = None
    """wrk's threads. By default, as many of the client's cores as share the connections evenly."""

    @model_validator(mode="after")
    def _shared_evenly(self) -> Self:
        wrk.require_even(self.connections, self.threads or 1)
        return self


class Options(Model):
    modules: bool = False
    """Whether kernel modules and the card's features may be switched for the length of a trial."""
    reboot: bool = False
    """Whether the host may be rebooted, to leave a mode that nothing else leaves."""
    reboot_command: Line = "reboot"
    """Run as root."""
    meter: Meter | None = None
    """Used in place of RAPL."""
    powercap: PlainPath = "/sys/class/powercap"
    """Where RAPL's zones are."""
