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
#: For the login shell's start-up files, which run before the host's pace can be known.
START_TIMEOUT_S = 300

_FUNCTIONS = (Path(__file__).resolve().parent / "remote.sh").read_text()
_PROMPT = b"nicbench-sudo-prompt"
_STARTED = b"nicbench-shell-started"


class Shell:
    def __init__(
        self,
        host: str,
        link: Connection,
        password: Callable[[bool], str] | None = None,
    ) -> None:
        """With `password`, a root shell by sudo. It is called if sudo asks, with whether again."""
        #: Tells this shell's files on the host from those of our other shells.
        self.id = secrets.token_hex(4)
        self._host = host
        self._link = link
        self._started = False
        self._out = bytearray()
        self._err = bytearray()
        # The quotes keep the words out of any error message that repeats this command.
        start = "sh -c 'echo nicbench-shell-\"started\"; exec sh'"
        with self._dropping():
            self.channel = link.create_session()
            self.channel.exec_command(
                f'sudo -S -p nicbench-sudo-"prompt" {start}' if password else start
            )
        try:
            self._await_start(password)
            self._started = True
            self.run(_FUNCTIONS, START_TIMEOUT_S, "the shell to start")
        except BaseException:
            self.close()
            raise

    def _await_start(self, password: Callable[[bool], str] | None) -> None:
        answered = False
        while True:
            try:
                self.await_output(
                    lambda out, err: _STARTED in out or (bool(password) and _PROMPT in err),
                    START_TIMEOUT_S,
                    "the shell to start",
                )
            except HostError:
                if password and self._link.is_connected:
                    raise Refused(
                        f"sudo does not work{self._last_words()}. "
                        "Check that `sudo sh` works there, or remove `sudo: true`.",
                        host=self._host,
                    ) from None
                raise
            if _STARTED in self._out or password is None:
                return
            self._err.clear()
            self.send(password(answered))
            answered = True

    def send(self, line: str) -> None:
        with self._dropping():
            self.channel.sendall(f"{line}\n".encode())

    def run(self, script: str, timeout_s: float, what: str = "a command") -> Step:
        """Run `script` in this very shell. After a HostError the shell is of no more use."""
        mark = f"\n{secrets.token_hex(8)}".encode()
        word = mark.decode().strip()
        self._out.clear()
        self._err.clear()
        started = time.time()
        self.send(
            f"{{\n{script}\n}} </dev/null; printf '\\n{word} %03d\\n' $?; printf '\\n{word}' >&2"
        )
        self.await_output(
            lambda out, err: mark in out[-4096:-4] and mark in err[-4096:], timeout_s, what
        )
        out, _, status = self._out.rpartition(mark)
        err = self._err.rpartition(mark)[0]
        return Step(
            self._host, script, _text(out), _text(err), int(status[:4]), started, time.time()
        )

    def await_output(
        self,
        done: Callable[[bytearray, bytearray], bool],
        timeout_s: float,
        what: str = "an answer",
    ) -> str:
        """Read until `done(stdout, stderr)`, which is to wait for `what`. Gives stdout so far."""
        deadline = time.monotonic() + timeout_s
        while not done(self._out, self._err):
            if len(self._out) + len(self._err) > MAX_OUTPUT_BYTES:
                raise HostError(f"over {MAX_OUTPUT_BYTES >> 20} MiB of output", host=self._host)
            ended = self.ended
            if self._receive():
                if self._started and not done(self._out, self._err):
                    # sshd holds the rest back until this is acknowledged (Nagle), which TCP
                    # would put off for 40 ms. An empty line carries the acknowledgement.
                    with suppress(HostError):
                        self.send("")
            elif ended:
                lost = "the shell ended" if self._link.is_connected else "the SSH link dropped"
                raise HostError(f"{lost}{self._last_words()}", host=self._host)
            elif (left_s := deadline - time.monotonic()) < 0:
                raise HostError(
                    f"no end after {timeout_s:.0f} s of waiting for {what}{self._last_words()}",
                    host=self._host,
                )
            else:
                with self._dropping(), selectors.PollSelector() as output:
                    output.register(self.channel, selectors.EVENT_READ)
                    output.select(min(left_s, 1))
        return _text(self._out)

    @property
    def ended(self) -> bool:
        return bool(self.channel.closed or self.channel.eof_received)

    def heard(self) -> bool:
        """Whether anything has come since the last look. It is thrown away."""
        self._out.clear()
        self._err.clear()
        return self._receive()

    def finish(self, timeout_s: float) -> None:
        """End its input, wait for it to end, and close it."""
        self._started = False
        with suppress(HostError), self._dropping():
            self.channel.shutdown_write()
            self.await_output(lambda *_: False, timeout_s)
        self.close()

    def _receive(self) -> bool:
        before = len(self._out) + len(self._err)
        with self._dropping():
            if self.channel.recv_ready():
                self._out += self.channel.recv(1 << 20)
            if self.channel.recv_stderr_ready():
                self._err += self.channel.recv_stderr(1 << 20)
        return len(self._out) + len(self._err) > before

    def _last_words(self) -> str:
        words = " ".join(_text(self._err[-300:]).split())
        return f" (it said: {words})" if words else ""

    @contextmanager
    def _dropping(self) -> Iterator[None]:
        try:
            yield
        except (OSError, EOFError, ValueError) as error:
            raise HostError(f"the SSH link dropped ({error})", host=self._host) from None

    def close(self) -> None:
        with suppress(OSError, EOFError):
            self.channel.close()


def _text(raw: bytearray) -> str:
    return raw.decode(errors="replace")
