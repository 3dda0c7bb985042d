"""A command that reads a host's power or energy."""

from typing import Literal

from hosts.config.fields import Line
from store.yamlfile import Model


class Meter(Model):
    command: Line
    """A shell command, run on this host, that prints one number. It is recorded."""
    unit: Literal["W", "J"]
    """W for the power now, J for a count of energy that only grows."""
    root: bool = False
    """The command needs root."""
