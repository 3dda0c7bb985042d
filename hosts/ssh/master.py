"""An OpenSSH master: the one `ssh` that logs in to a host, and carries all sessions there."""

import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hosts.ssh.passwords import has_terminal
from hosts.ssh.route import Route, literal
from hosts.ssh.session import Session

#: For a host that has answered. sshd's own limit on a login is shorter, unless it was raised.
LOGIN_TIMEOUT_S = 300

_ASKPASS = Path(__file__).resolve().with_name("askpass.sh")
#: Runs ssh for as long as our end of its input is open, so that it ends with us however we end.
_TETHERED = """exec 3<&0 </dev/null
{ read -r _ <&3; rm -rf "$0"; kill 0; } >/dev/null 2>&1 &
exec "$@" 3<&-"""
#: A socket's path has room for about 100 bytes, of which ssh and we add 50.
_LONGEST_TEMPORARY = 50


class Failed(Exception):
    """ssh did not log in. Holds what it said."""


class Unanswered(Failed):
    def __init__(self, said: str, question: str) -> None:
        super().__init__(said)
        self.question = question


class Master:
    """To Fabric this is the transport."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self._path = ""
        self._folder: Path | None = None
        self._line: socket.socket | None = None
        self._sessions: list[Session] = []
        self._stack = ExitStack()

    def join(self) -> bool:
        """Use the master that the user has open, if there is one. It is never ours to end."""
        return self._attach(self.route.settings.get("controlpath", ""))

    def log_in(self, options: list[str], answer: Callable[[str], str | None]) -> None:
        """Start a master. If `answer` has none for a question, ssh is ended before it guesses."""
        short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY
        folder = Path(tempfile.mkdtemp(prefix="nicbench-ssh.", dir=None if short else "/tmp"))
        self._folder = folder
        self._stack.callback(shutil.rmtree, folder, ignore_errors=True)
        path = str(folder / "s")
        ssh = self.route.command("-N", "-S", literal(path), "-o", "ControlMaster=yes", *options)
        with _fifo(folder / "question") as questions, _fifo(folder / "answer") as answers:
            process = self._start(ssh, folder)
            deadline = time.monotonic() + LOGIN_TIMEOUT_S
            while not self._attach(path):
                if process.poll() is not None:
                    raise Failed(self.said())
                if select.select([questions], [], [], 0.005)[0]:
                    question = os.read(questions, 1 << 16).decode(errors="replace").strip()
                    if (reply := answer(question)) is None:
                        raise Unanswered(self.said(), question)
                    os.write(answers, f"{reply}\n".encode())
                    deadline = time.monotonic() + LOGIN_TIMEOUT_S
                elif time.monotonic() > deadline:
                    raise Failed(f"{self.said()}\nno login after {LOGIN_TIMEOUT_S} s")

    def said(self) -> str:
        with suppress(OSError):
            return (self._folder / "said").read_text(errors="replace") if self._folder else ""
        return ""

    @property
    def active(self) -> bool:
        try:
            while self._line and self._line.recv(4096):
                pass  # Its greeting.
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    @property
    def passenger(self) -> list[str]:
        """An `ssh` that uses this master. Past sshd's MaxSessions, it logs in by itself."""
        quiet = [] if _own_askpass() else ["-o", "BatchMode=yes"]
        if self.route.settings.get("sessiontype", "default") != "default":
            quiet += ["-o", "SessionType=default"]
        return self.route.command("-S", literal(self._path), "-o", "ControlMaster=no", *quiet)

    def open_session(self) -> Session:
        session = Session(self.passenger, os.environ)
        self._sessions = [*(each for each in self._sessions if not each.closed), session]
        return session

    def close(self) -> None:
        if line := self._line:
            line.close()
        for session in self._sessions:
            session.close()
        self._stack.close()

    def _attach(self, path: str) -> bool:
        """A line to the master shows at once when that ends, and keeps it from ending as idle."""
        line = socket.socket(socket.AF_UNIX)
        line.setblocking(False)
        try:
            line.connect(path)
        except OSError:
            line.close()
            return False
        self._path, self._line = path, line
        return True

    def _start(self, ssh: list[str], folder: Path) -> subprocess.Popen[bytes]:
        environment = dict(os.environ)
        if not _own_askpass():
            # Unlike an option, this reaches the ssh of a jump host too.
            environment |= {"SSH_ASKPASS": str(_ASKPASS), "SSH_ASKPASS_REQUIRE": "force"}
            environment["NICBENCH_LOGIN"] = str(folder)
            environment.setdefault("DISPLAY", "none")  # Which OpenSSH before 8.4 goes by.
        with (folder / "said").open("ab") as said:
            process = subprocess.Popen(
                ["sh", "-c", _TETHERED, folder, *ssh],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=said,
                env=environment,
                start_new_session=True,  # Ctrl-C must leave the link up for the clean-up.
            )
        self._stack.callback(_end, process)
        return process


def _own_askpass() -> bool:
    """Whether the user's own ssh would put its questions to a program that they have named."""
    if required := os.environ.get("SSH_ASKPASS_REQUIRE"):
        return required in ("force", "prefer")
    return {"SSH_ASKPASS", "DISPLAY"} <= os.environ.keys() and not has_terminal()


def _end(process: subprocess.Popen[bytes]) -> None:
    """With its proxy commands. The tether is still in the group, so its id is still ours."""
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
