"""sudo passwords: asked at the terminal, once a host, and kept only in memory."""

import getpass
import os
import threading

from hosts.errors import Refused


class Passwords:
    def __init__(self) -> None:
        self._known: dict[str, str] = {}
        self._terminal = threading.Lock()

    def get(self, host: str, wrong: bool) -> str:
        """`wrong`: sudo turned down the last answer."""
        with self._terminal:
            if wrong:
                self._known.pop(host, None)
            if host not in self._known:
                prompt = f"{'Wrong password. ' if wrong else ''}sudo password on {host}: "
                try:
                    os.close(os.open("/dev/tty", os.O_RDWR))
                    self._known[host] = getpass.getpass(prompt)
                except (OSError, EOFError):
                    raise Refused(
                        "sudo wants a password, and there is no terminal to ask at. "
                        "Run from a terminal (tmux will do), or give the account NOPASSWD.",
                        host=host,
                    ) from None
            return self._known[host]
