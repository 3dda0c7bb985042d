"""How a host lets us down."""

from store.errors import UserError


class HostError(UserError):
    """A command failed, hung or was cut off. Another try may work."""


class Unreachable(HostError):
    """No SSH connection could be made."""


class Refused(Unreachable):
    """The host key, the login or sudo was refused."""


class Held(UserError):
    """Another run is using the machine."""
