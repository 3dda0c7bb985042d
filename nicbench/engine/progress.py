"""Shows the current trial and the time left: one changing line on a terminal, a few lines in a pipe."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from store import status_line
from store.errors import printable
from store.secrets import Secrets

#: A pipe gets a line of progress after this long, or after a tenth of the time left if that is more.
_PIPE_INTERVAL_S = 60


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
        self._log: TextIO | None = None
        #: The time from which a trial gets a line in a pipe.
        self._next_line = 0.0
        #: These are redacted from every message.
        self.secrets = Secrets()
        #: This is called as each trial begins, with its description and the seconds left.
        self.watcher: Callable[[str, float], None] | None = None

    @contextmanager
    def copied_to(self, path: Path) -> Iterator[None]:
        """Within this context, append every trial and message to a file too."""
        self._next_line = 0.0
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
        line = self.secrets.redact_message(f"[{left} left] {text}")
        if status_line.show(line) or time.monotonic() < self._next_line:
            self.log(line)
        else:
            self._next_line = time.monotonic() + max(_PIPE_INTERVAL_S, left_s / 10)
            self.say(line)

    def say(self, text: str) -> None:
        """Write a message that stays."""
        status_line.say(self.secrets.redact_message(text))
        self.log(text)

    def log(self, text: str) -> None:
        """Write a message to the log alone."""
        if self._log:
            self._log.write(f"{printable_lines(self.secrets.redact_message(text))}\n")
