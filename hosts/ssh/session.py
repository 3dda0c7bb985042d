"""One command on a host, run by an `ssh` of its own. Fabric takes it for a channel."""

import os
import selectors
import signal
import socket
import subprocess
from collections.abc import Mapping
from contextlib import suppress


class Session:
    """It has sockets and no pipes, since shutting one down wakes a thread that waits on it."""

    def __init__(self, ssh: list[str], environment: Mapping[str, str]) -> None:
        self._ssh = ssh
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None
        self.closed = False

    def exec_command(self, command: str) -> None:
        (self._in, stdin), (self._out, stdout), (self._err, stderr) = (
            socket.socketpair() for _ in range(3)
        )
        self._output = selectors.DefaultSelector()
        for stream in (self._out, self._err):
            self._output.register(stream, selectors.EVENT_READ)
        with stdin, stdout, stderr:
            self._process = subprocess.Popen(
                [*self._ssh, command],
                stdin=stdin.fileno(),
                stdout=stdout.fileno(),
                stderr=stderr.fileno(),
                env=self._environment,
                start_new_session=True,  # Ctrl-C must leave it up for the clean-up.
            )

    def fileno(self) -> int:
        """Readable when there is output of either kind."""
        return self._output.fileno()

    def sendall(self, data: bytes) -> None:
        self._in.sendall(data)

    def shutdown_write(self) -> None:
        self._in.shutdown(socket.SHUT_WR)

    def recv(self, size: int) -> bytes:
        return self._out.recv(size)

    def recv_stderr(self, size: int) -> bytes:
        return self._err.recv(size)

    def recv_ready(self) -> bool:
        return bool(_peek(self._out))

    def recv_stderr_ready(self) -> bool:
        return bool(_peek(self._err))

    @property
    def eof_received(self) -> bool:
        return _peek(self._out) == b""

    def exit_status_ready(self) -> bool:
        return self._process is not None and self._process.poll() is not None

    def recv_exit_status(self) -> int:
        assert self._process
        return self._process.wait()

    def close(self) -> None:
        closed, self.closed = self.closed, True
        if closed or self._process is None:
            return
        for stream in (self._in, self._out, self._err):
            with stream, suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)
        self._output.close()
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def _peek(stream: socket.socket) -> bytes | None:
    """The next byte, none at the end, or None if it is yet to come."""
    try:
        return stream.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except BlockingIOError:
        return None
    except OSError:
        return b""
