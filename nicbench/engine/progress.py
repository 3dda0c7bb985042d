"""Shows the current trial and the time left: one changing line on a terminal, a line each in a log.

Rich's live displays do not fit here. They hide the cursor until they are stopped, and a run may be
killed, or leave its terminal, at any moment.
"""

import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from store.errors import printable
from store.secrets import Secrets


def duration(seconds: float) -> str:
    """Return a time roughly, in seconds, minutes or hours."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def printable_lines(text: str) -> str:
    """Return lines of text without control characters, so that a host cannot steer the terminal."""
    return "\n".join(map(printable, text.split("\n")))


class Progress:
    """Writes a run's messages to stderr, from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._transient_shown = False
        self._log: TextIO | None = None
        #: These are redacted from every message.
        self.secrets = Secrets()
        #: This is called as each trial begins, with its description and the seconds left.
        self.watcher: Callable[[str, float], None] | None = None

    @contextmanager
    def copied_to(self, path: Path) -> Iterator[None]:
        """Within this context, append every lasting message to a file too."""
        with path.open("a", buffering=1, encoding="utf-8") as self._log:
            try:
                yield
            finally:
                self._log = None

    def trial(self, text: str, left_s: float, *, at_least: bool = False) -> None:
        """Show the trial that is about to begin, and the time that the run has left."""
        if watcher := self.watcher:
            watcher(text, left_s)
        left = f"at least {duration(left_s)}" if at_least else duration(left_s)
        self.show(f"[{left} left] {text}")

    def show(self, text: str) -> None:
        """Write a line that the next one replaces, if stderr is a terminal."""
        if sys.stderr.isatty():
            self._write(
                printable_lines(text)[: shutil.get_terminal_size().columns - 1], stays=False
            )
        else:
            self.say(text)

    def say(self, text: str) -> None:
        """Write a message that stays."""
        self._write(f"{printable_lines(self.secrets.redact_message(text))}\n", stays=True)

    def _write(self, text: str, *, stays: bool) -> None:
        with self._lock:
            sys.stderr.write(("\r\x1b[K" if self._transient_shown else "") + text)
            sys.stderr.flush()
            self._transient_shown = not stays
            if self._log and stays:
                self._log.write(text)
