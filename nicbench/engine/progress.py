"""The current trial and the time left: one line that changes on a terminal, a line each in a log."""

import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from hosts import terminal
from store.secrets import Secrets


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def printable(text: str) -> str:
    """A host's words must not steer the user's terminal."""
    return "\n".join(map(terminal.printable, text.split("\n")))


class Progress:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._showing = False
        self._log: TextIO | None = None
        #: Kept out of all that is said.
        self.secrets = Secrets()
        #: Told each trial as it begins: its words, the seconds left, and the trials planned.
        self.watcher: Callable[[str, float, int | None], None] | None = None

    @contextmanager
    def copied_to(self, path: Path) -> Iterator[None]:
        with path.open("a", buffering=1, encoding="utf-8") as self._log:
            try:
                yield
            finally:
                self._log = None

    def trial(
        self, text: str, left_s: float, *, at_least: bool = False, planned: int | None = None
    ) -> None:
        if watcher := self.watcher:
            watcher(text, left_s, planned)
        self.show(f"[{'at least ' * at_least}{duration(left_s)} left] {text}")

    def show(self, text: str) -> None:
        if sys.stderr.isatty():
            self._write(printable(text)[: shutil.get_terminal_size().columns - 1], stays=False)
        else:
            self.say(text)

    def say(self, text: str) -> None:
        self._write(f"{printable(self.secrets.message(text))}\n", stays=True)

    def _write(self, text: str, *, stays: bool) -> None:
        with self._lock:
            sys.stderr.write(("\r\x1b[K" if self._showing else "") + text)
            sys.stderr.flush()
            self._showing = not stays
            if self._log and stays:
                self._log.write(text)
