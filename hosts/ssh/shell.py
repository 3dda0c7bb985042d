"""A POSIX shell kept open on a host.

Opening a session for each command costs 15 ms and runs the login shell's start-up files; a
command here costs about 2 ms. Only the word `sh` ever passes through the login shell, so it does
not matter which that is, and nothing that we send shows in the host's process list by itself.
"""

import secrets
import selectors
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hosts.errors import HostError, Refused
from hosts.ssh.connection import Connection
from store.records import Step

MAX_OUTPUT_BYTES = 16 * 1024 * 1024
#: For the login shell's start-up files, which run before the host's speed can be known.
START_TIMEOUT_S = 300

_FUNCTIONS = (Path(__file__).resolve().parent / "remote.sh").read_text()
_SUDO_PROMPT = b"nicbench-sudo-prompt"
_STARTED = b"nicbench-shell-started"


class Shell:
    """A remote `sh` that has remote.sh's functions, and runs one script at a time."""

    def __init__(
        self,
        host: str,
        connection: Connection,
        password: Callable[[bool], str] | None = None,
    ) -> None:
        """Start the shell. With `password` it is a root shell, by sudo.

        `password` is called whenever sudo asks, with whether the last answer was wrong.
        """
        #: Tells this shell's files on the host from those of our other shells.
        self.id = secrets.token_hex(4)
        self._host = host
        self._connection = connection
        self._started = False
        self._stdout = bytearray()
        self._stderr = bytearray()
        # The quotes keep the words out of any error message that repeats this command.
        start = "sh -c 'echo nicbench-shell-\"started\"; exec sh'"
        with self._link_errors():
            self.channel = connection.create_session()
            self.channel.exec_command(
                f'sudo -S -p nicbench-sudo-"prompt" {start}' if password else start
            )
        try:
            self._wait_for_start(password)
            self._started = True
            self.run(_FUNCTIONS, START_TIMEOUT_S, "the shell to start")
        except BaseException:
            self.close()
            raise

    def _wait_for_start(self, password: Callable[[bool], str] | None) -> None:
        answered = False
        while True:
            try:
                self.read_until(
                    lambda out, err: _STARTED in out or (bool(password) and _SUDO_PROMPT in err),
                    START_TIMEOUT_S,
                    "the shell to start",
                )
            except HostError:
                if password and self._connection.is_connected:
                    raise Refused(
                        f"sudo does not work{self._stderr_remark()}. "
                        "Check that `sudo sh` works there, or remove `sudo: true`.",
                        host=self._host,
                    ) from None
                raise
            if _STARTED in self._stdout or password is None:
                return
            self._stderr.clear()
            self.send(password(answered))
            answered = True

    def send(self, line: str) -> None:
        """Write a line to the shell's input."""
        with self._link_errors():
            self.channel.sendall(f"{line}\n".encode())

    def run(self, script: str, timeout_s: float, what: str = "a command") -> Step:
        """Run `script` in this very shell. After a HostError the shell is of no more use."""
        # A random word on both streams marks the end of the script's output.
        word = secrets.token_hex(8)
        mark = f"\n{word}".encode()
        self._stdout.clear()
        self._stderr.clear()
        started = time.time()
        self.send(
            f"{{\n{script}\n}} </dev/null; printf '\\n{word} %03d\\n' $?; printf '\\n{word}' >&2"
        )
        self.read_until(
            lambda out, err: mark in out[-4096:-4] and mark in err[-4096:], timeout_s, what
        )
        out, _, status = self._stdout.rpartition(mark)
        err = self._stderr.rpartition(mark)[0]
        return Step(
            self._host, script, _decode(out), _decode(err), int(status[:4]), started, time.time()
        )

    def read_until(
        self,
        done: Callable[[bytearray, bytearray], bool],
        timeout_s: float,
        what: str = "an answer",
    ) -> str:
        """Read until `done(stdout, stderr)`, and return stdout so far. A time-out names `what`."""
        deadline = time.monotonic() + timeout_s
        while not done(self._stdout, self._stderr):
            if len(self._stdout) + len(self._stderr) > MAX_OUTPUT_BYTES:
                raise HostError(f"over {MAX_OUTPUT_BYTES >> 20} MiB of output", host=self._host)
            ended = self.ended
            if self._receive():
                if self._started and not done(self._stdout, self._stderr):
                    # sshd holds the rest back until this is acknowledged (Nagle), which TCP
                    # would put off for 40 ms. An empty line carries the acknowledgement.
                    with suppress(HostError):
                        self.send("")
            elif ended:
                lost = (
                    "the shell ended" if self._connection.is_connected else "the SSH link dropped"
                )
                raise HostError(f"{lost}{self._stderr_remark()}", host=self._host)
            elif (left_s := deadline - time.monotonic()) < 0:
                raise HostError(
                    f"no end after {timeout_s:.0f} s of waiting for {what}{self._stderr_remark()}",
                    host=self._host,
                )
            else:
                with self._link_errors(), selectors.PollSelector() as output:
                    output.register(self.channel, selectors.EVENT_READ)
                    output.select(min(left_s, 1))
        return _decode(self._stdout)

    @property
    def ended(self) -> bool:
        return bool(self.channel.closed or self.channel.eof_received)

    def discard_output(self) -> bool:
        """Throw away the output that has come since the last call, and return whether there was any."""
        self._stdout.clear()
        self._stderr.clear()
        return self._receive()

    def finish(self, timeout_s: float) -> None:
        """End the shell's input, wait for it to exit, and close it."""
        self._started = False
        with suppress(HostError), self._link_errors():
            self.channel.shutdown_write()
            self.read_until(lambda *_: False, timeout_s)
        self.close()

    def _receive(self) -> bool:
        """Take in the output that is waiting, and return whether there was any."""
        before = len(self._stdout) + len(self._stderr)
        with self._link_errors():
            if self.channel.recv_ready():
                self._stdout += self.channel.recv(1 << 20)
            if self.channel.recv_stderr_ready():
                self._stderr += self.channel.recv_stderr(1 << 20)
        return len(self._stdout) + len(self._stderr) > before

    def _stderr_remark(self) -> str:
        """Return the end of stderr in brackets, to add to a message."""
        words = " ".join(_decode(self._stderr[-300:]).split())
        return f" (it said: {words})" if words else ""

    @contextmanager
    def _link_errors(self) -> Iterator[None]:
        """Turn the errors of a closed channel into a HostError."""
        try:
            yield
        except (OSError, EOFError, ValueError) as error:
            raise HostError(f"the SSH link dropped ({error})", host=self._host) from None

    def close(self) -> None:
        with suppress(OSError, EOFError):
            self.channel.close()


def _decode(raw: bytearray) -> str:
    return raw.decode(errors="replace")
