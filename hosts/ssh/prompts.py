"""Putting the questions of sudo and ssh to the user at the terminal."""

import getpass
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hosts.errors import Refused
from store.errors import printable

#: Takes one of ssh's questions, and returns the answer, or None if it has none.
Responder = Callable[[str], str | None]


class Prompter:
    """Asks one question at a time, and keeps the answers in memory only."""

    def __init__(self) -> None:
        self._sudo_passwords: dict[str, str] = {}
        #: By host, the questions and answers of its last login.
        self._login_answers: dict[str, dict[str, str]] = {}
        self._terminal_lock = threading.Lock()

    def sudo_password(self, host: str, wrong: bool) -> str:
        """Return a host's password for sudo. `wrong` says that sudo turned down the last one."""
        with self._terminal_lock:
            if wrong:
                self._sudo_passwords.pop(host, None)
            if host not in self._sudo_passwords:
                answer = _read_secret(
                    f"{'Wrong password. ' if wrong else ''}sudo password on {host}: "
                )
                if answer is None:
                    raise Refused(
                        "sudo wants a password, and there is no terminal to ask at. "
                        "Run from a terminal (tmux will do), or give the account NOPASSWD.",
                        host=host,
                    )
                self._sudo_passwords[host] = answer
            return self._sudo_passwords[host]

    @contextmanager
    def login(self, host: str, attended: bool) -> Iterator[Responder | None]:
        """Yield a responder for one login, or None if no question could be answered.

        The answers of a login that worked serve for the next. After one that failed they are
        forgotten, since trying them again and again could lock the account.
        """
        with self._terminal_lock:
            earlier = self._login_answers.pop(host, {})
            given = {}
            attended = attended and has_terminal()

            def answer(question: str) -> str | None:
                reply = earlier.pop(question, None)
                if reply is None and attended:
                    shown = "\n".join(map(printable, question.splitlines()))
                    reply = _read_secret(f"{host}: {shown} ")
                if reply is not None:
                    given[question] = reply
                return reply

            yield answer if earlier or attended else None
            self._login_answers[host] = given


def has_terminal() -> bool:
    """Return whether we may read a terminal. A job in the background would be stopped for trying."""
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _read_secret(prompt: str) -> str | None:
    """Ask at the terminal without echo. Return None if there is no terminal."""
    try:
        os.close(os.open("/dev/tty", os.O_RDWR))
        return getpass.getpass(prompt)
    except (OSError, EOFError):
        return None
