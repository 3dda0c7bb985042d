"""What sudo and ssh ask at the terminal: one question at a time, and answers kept only in memory."""

import getpass
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hosts.errors import Refused
from hosts.terminal import printable


class Passwords:
    def __init__(self) -> None:
        self._known: dict[str, str] = {}
        #: By host, the questions and answers of its last login.
        self._logins: dict[str, dict[str, str]] = {}
        self._terminal = threading.Lock()

    def get(self, host: str, wrong: bool) -> str:
        """The password for sudo. `wrong`: it turned down the last answer."""
        with self._terminal:
            if wrong:
                self._known.pop(host, None)
            if host not in self._known:
                answer = _ask(f"{'Wrong password. ' if wrong else ''}sudo password on {host}: ")
                if answer is None:
                    raise Refused(
                        "sudo wants a password, and there is no terminal to ask at. "
                        "Run from a terminal (tmux will do), or give the account NOPASSWD.",
                        host=host,
                    )
                self._known[host] = answer
            return self._known[host]

    @contextmanager
    def login(self, host: str, attended: bool) -> Iterator[Callable[[str], str | None] | None]:
        """Gives what answers ssh during one login, or None if nothing can.

        The answers of a login that worked serve for the next. After one that failed they are
        forgotten, since trying them again and again could lock the account.
        """
        with self._terminal:
            earlier, given = self._logins.pop(host, {}), {}
            attended = attended and has_terminal()

            def answer(question: str) -> str | None:
                reply = earlier.pop(question, None)
                if reply is None and attended:
                    shown = "\n".join(map(printable, question.splitlines()))
                    reply = _ask(f"{host}: {shown} ")
                if reply is not None:
                    given[question] = reply
                return reply

            yield answer if earlier or attended else None
            self._logins[host] = given


def has_terminal() -> bool:
    """One that we may read: a job in the background would be stopped for trying."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _ask(prompt: str) -> str | None:
    try:
        os.close(os.open("/dev/tty", os.O_RDWR))
        return getpass.getpass(prompt)
    except (OSError, EOFError):
        return None
