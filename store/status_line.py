"""The last line of the terminal, which says what is under way and which the next message replaces.

Rich's live displays do not fit here. They hide the cursor until they are stopped, and a run may be
killed, or leave its terminal, at any moment.
"""

import itertools
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from store.errors import printable

#: Takes the cursor to the start of its line, and erases that line.
ERASE = "\r\x1b[K"
#: A signal's handler may write while its own thread holds this.
_lock = threading.RLock()
_is_shown = False


def show(text: str) -> bool:
    """Put the text on the status line. Return False, and write nothing, if there is no terminal."""
    if on_terminal := sys.stderr.isatty():
        _write(printable(text)[: shutil.get_terminal_size().columns - 1], stays=False)
    return on_terminal


def say(text: str) -> None:
    """Write a message that stays, without the control characters that a host's text may hold."""
    _write("".join(f"{printable(line)}\n" for line in text.split("\n")), stays=True)


def clear() -> None:
    _write("", stays=True)


@contextmanager
def long_step(text: str) -> Iterator[None]:
    """Show the text with the seconds that have passed. In a pipe, say it once."""
    if not show(f"{text}..."):
        say(f"{text}...")
    ended = threading.Event()

    def count() -> None:
        for seconds in itertools.count(1):
            if ended.wait(1) or not show(f"{text}... {seconds} s"):
                return

    counter = threading.Thread(target=count, daemon=True)
    counter.start()
    try:
        yield
    finally:
        ended.set()
        counter.join()
        clear()


def _write(text: str, *, stays: bool) -> None:
    global _is_shown
    with _lock:
        sys.stderr.write((ERASE if _is_shown else "") + text)
        sys.stderr.flush()
        _is_shown = not stays
