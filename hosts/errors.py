"""How a host lets us down."""

from store.errors import UserError


class HostError(UserError):
    """A command failed, hung or was cut off. Another try may work."""

    def __init__(self, *args: object, host: str = "") -> None:
        self.problem, self.host = str(Exception(*args)), host
        super().__init__(f"{host}: {self.problem}" if host else self.problem)

    def about(self, host: str) -> str:
        """For a list under that host's name. The fault may be another's, such as a jump host's."""
        return self.problem if host == self.host else str(self)


class Unreachable(HostError):
    """No SSH connection could be made."""


class Refused(Unreachable):
    """The host key, the login or sudo was refused."""


class Held(UserError):
    """Another run is using the machine."""
