"""The shell that is kept open, on a paramiko transport."""

from collections.abc import Callable

import paramiko

from hosts.ssh import shell
from hosts.ssh.shell import MAX_OUTPUT_BYTES, START_TIMEOUT_S

__all__ = ["MAX_OUTPUT_BYTES", "START_TIMEOUT_S", "Sessions", "Shell"]


class Sessions:
    """What a shell and a host ask of a connection."""

    def __init__(self, transport: paramiko.Transport) -> None:
        self.transport = transport

    @property
    def is_connected(self) -> bool:
        return self.transport.is_active()

    def create_session(self) -> paramiko.Channel:
        try:
            return self.transport.open_session(timeout=START_TIMEOUT_S)
        except (EOFError, paramiko.SSHException) as error:
            raise OSError(str(error)) from None


class Shell(shell.Shell):
    def __init__(
        self,
        host: str,
        transport: paramiko.Transport,
        password: Callable[[bool], str] | None = None,
    ) -> None:
        super().__init__(host, Sessions(transport), password)  # type: ignore[arg-type]
