"""The errors that working with a host can raise."""

from store.errors import UserError


class HostError(UserError):
    """A command failed, hung or was cut off. Another try may work."""

    def __init__(self, *args: object, host: str = "") -> None:
        self.problem = str(Exception(*args))
        self.host = host
        super().__init__(f"{host}: {self.problem}" if host else self.problem)

    def message_under(self, host: str) -> str:
        """Return the message to list under `host`. It names only another host, such as a jump host."""
        return self.problem if host == self.host else str(self)


class Unreachable(HostError):
    """No SSH connection could be made."""


class Refused(Unreachable):
    """The host key, the login or sudo was refused."""


class InUse(UserError):
    """Another run is using the machine."""
