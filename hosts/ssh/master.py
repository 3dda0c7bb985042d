"""An OpenSSH control master, which is the one `ssh` that logs in to a host, and its sessions."""

import os
import select
import selectors
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hosts.ssh.command import SshCommand, escape_percent
from hosts.ssh.prompts import Responder, has_terminal

#: The limit on a login to a host that has answered. sshd's own is shorter, unless it was raised.
LOGIN_TIMEOUT_S = 300

_ASKPASS = Path(__file__).resolve().with_name("askpass.sh")
#: Runs ssh for as long as our end of its input is open, so that it ends with us however we end.
_TETHERED = """exec 3<&0 </dev/null
{ read -r _ <&3; rm -rf "$0"; kill 0; } >/dev/null 2>&1 &
exec "$@" 3<&-"""
#: A socket's path has room for about 100 bytes, of which ssh and we add 50.
_MAX_TEMPDIR_BYTES = 50


class LoginFailed(Exception):
    """ssh did not log in. The message is what it printed."""


class LoginUnanswered(LoginFailed):
    """ssh did not log in, because it asked a question that nobody answered."""

    def __init__(self, stderr: str, question: str) -> None:
        super().__init__(stderr)
        self.question = question


class Session:
    """One command on a host, run by an `ssh` of its own. Its methods are those of a Paramiko channel.

    It has sockets and no pipes, since shutting one down wakes a thread that waits on it.
    """

    def __init__(self, ssh: list[str]) -> None:
        self._ssh = ssh
        self._process: subprocess.Popen[bytes] | None = None
        self.closed = False

    def exec_command(self, command: str) -> None:
        self._in, stdin = socket.socketpair()
        self._out, stdout = socket.socketpair()
        self._err, stderr = socket.socketpair()
        self._output = selectors.DefaultSelector()
        for stream in (self._out, self._err):
            self._output.register(stream, selectors.EVENT_READ)
        with stdin, stdout, stderr:
            self._process = subprocess.Popen(
                [*self._ssh, command],
                stdin=stdin.fileno(),
                stdout=stdout.fileno(),
                stderr=stderr.fileno(),
                start_new_session=True,  # Ctrl-C must leave it up for the clean-up.
            )

    def fileno(self) -> int:
        """Return a descriptor that is readable when there is output of either kind."""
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
        was_closed, self.closed = self.closed, True
        if was_closed or self._process is None:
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
    """Return the next byte without taking it: empty at the end, and None if it is yet to come."""
    try:
        return stream.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except BlockingIOError:
        return None
    except OSError:
        return b""


class Master:
    """A control master, ours or the user's. It stands in for Paramiko's transport in Fabric."""

    def __init__(self, command: SshCommand) -> None:
        self._command = command
        self._control_path = ""
        self._folder: Path | None = None
        self._watch_socket: socket.socket | None = None
        self._sessions: list[Session] = []
        self._stack = ExitStack()

    def join(self) -> bool:
        """Use the master that the user has open, and return whether there is one. We never end it."""
        return self._attach(self._command.settings.get("controlpath", ""))

    def log_in(self, options: list[str], respond: Responder) -> None:
        """Start a master. If `respond` has no answer to a question, ssh is ended before it guesses."""
        short = len(os.fsencode(tempfile.gettempdir())) <= _MAX_TEMPDIR_BYTES
        folder = Path(tempfile.mkdtemp(prefix="nicbench-ssh.", dir=None if short else "/tmp"))
        self._folder = folder
        self._stack.callback(shutil.rmtree, folder, ignore_errors=True)
        path = str(folder / "s")
        ssh = self._command.argv(
            "-N", "-S", escape_percent(path), "-o", "ControlMaster=yes", *options
        )
        with _fifo(folder / "question") as questions, _fifo(folder / "answer") as answers:
            process = self._start(ssh, folder)
            deadline = time.monotonic() + LOGIN_TIMEOUT_S
            while not self._attach(path):
                if process.poll() is not None:
                    raise LoginFailed(self.stderr())
                if select.select([questions], [], [], 0.005)[0]:
                    question = os.read(questions, 1 << 16).decode(errors="replace").strip()
                    if (reply := respond(question)) is None:
                        raise LoginUnanswered(self.stderr(), question)
                    os.write(answers, f"{reply}\n".encode())
                    deadline = time.monotonic() + LOGIN_TIMEOUT_S
                elif time.monotonic() > deadline:
                    raise LoginFailed(f"{self.stderr()}\nno login after {LOGIN_TIMEOUT_S} s")

    def stderr(self) -> str:
        """Return what our master has printed so far."""
        with suppress(OSError):
            return (self._folder / "stderr").read_text(errors="replace") if self._folder else ""
        return ""

    @property
    def active(self) -> bool:
        """Whether the master is still running."""
        try:
            while self._watch_socket and self._watch_socket.recv(4096):
                pass  # Its greeting.
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    @property
    def client_argv(self) -> list[str]:
        """An `ssh` command that uses this master. Past sshd's MaxSessions, it logs in by itself."""
        options = [] if _user_has_askpass() else ["-o", "BatchMode=yes"]
        if self._command.settings.get("sessiontype", "default") != "default":
            options += ["-o", "SessionType=default"]
        return self._command.argv(
            "-S", escape_percent(self._control_path), "-o", "ControlMaster=no", *options
        )

    def open_session(self) -> Session:
        session = Session(self.client_argv)
        self._sessions = [*(each for each in self._sessions if not each.closed), session]
        return session

    def close(self) -> None:
        if self._watch_socket:
            self._watch_socket.close()
        for session in self._sessions:
            session.close()
        self._stack.close()

    def _attach(self, path: str) -> bool:
        """Connect to the control socket at `path`, and return whether that worked.

        The open socket shows at once when the master ends, and keeps it from ending as idle.
        """
        watcher = socket.socket(socket.AF_UNIX)
        watcher.setblocking(False)
        try:
            watcher.connect(path)
        except OSError:
            watcher.close()
            return False
        self._control_path, self._watch_socket = path, watcher
        return True

    def _start(self, ssh: list[str], folder: Path) -> subprocess.Popen[bytes]:
        environment = dict(os.environ)
        if not _user_has_askpass():
            # Unlike an option, this reaches the ssh of a jump host too.
            environment |= {"SSH_ASKPASS": str(_ASKPASS), "SSH_ASKPASS_REQUIRE": "force"}
            environment["NICBENCH_LOGIN"] = str(folder)
            environment.setdefault("DISPLAY", "none")  # Which OpenSSH before 8.4 goes by.
        with (folder / "stderr").open("ab") as stderr:
            process = subprocess.Popen(
                ["sh", "-c", _TETHERED, folder, *ssh],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                env=environment,
                start_new_session=True,  # Ctrl-C must leave the link up for the clean-up.
            )
        self._stack.callback(_terminate, process)
        return process


def _user_has_askpass() -> bool:
    """Return whether the user's own ssh would put its questions to a program that they have named."""
    if required := os.environ.get("SSH_ASKPASS_REQUIRE"):
        return required in ("force", "prefer")
    return {"SSH_ASKPASS", "DISPLAY"} <= os.environ.keys() and not has_terminal()


def _terminate(process: subprocess.Popen[bytes]) -> None:
    """End ssh and its proxy commands. The tether is still in the group, so its id is still ours."""
    with process:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.wait(1)
        process.kill()


@contextmanager
def _fifo(path: Path) -> Iterator[int]:
    os.mkfifo(path, 0o600)
    descriptor = os.open(path, os.O_RDWR)
    try:
        yield descriptor
    finally:
        path.unlink(missing_ok=True)
        os.close(descriptor)
