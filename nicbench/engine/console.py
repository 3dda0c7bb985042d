"""A run and the terminal that it was started from, which it must be able to outlive."""

import io
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

#: In a run that is to detach and has not yet: the pipe on which its starter waits.
_starter: list[int] = []


class _Output(io.FileIO):
    """Once its reader has gone, as `head` does, what is written goes nowhere."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            _redirect(os.devnull, os.O_WRONLY, self.fileno())
            return len(data)


def outlive_readers() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and stream is getattr(sys, f"__{name}__"):
            stream.flush()
            raw = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
            text = io.TextIOWrapper(raw, stream.encoding, stream.errors, line_buffering=True)
            setattr(sys, name, text)


def fork() -> None:
    """Goes on in a child, which keeps the terminal, for errors and passwords, until `detach`.

    The parent then exits with 0, or else as the child does.
    """
    waiting, telling = os.pipe()
    if not (child := os.fork()):
        os.close(waiting)
        _starter.append(telling)
        return
    os.close(telling)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the child too.
    if os.read(waiting, 1):
        sys.exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    sys.exit(status if status >= 0 else 128 - status)


def detaching() -> bool:
    return bool(_starter)


def detach(log: Path, farewell: str) -> None:
    """Leave the terminal and its session, and write to `log` from now on."""
    log.parent.mkdir(parents=True, exist_ok=True)
    log.touch()
    os.setsid()
    print(farewell, flush=True)
    sys.stderr.flush()
    _redirect(os.devnull, os.O_RDONLY, 0)
    _redirect(log, os.O_WRONLY | os.O_APPEND, 1, 2)
    with os.fdopen(_starter.pop(), "wb", buffering=0) as pipe, suppress(BrokenPipeError):
        pipe.write(b".")


def _redirect(path: str | Path, flags: int, *descriptors: int) -> None:
    opened = os.open(path, flags)
    for descriptor in descriptors:
        os.dup2(opened, descriptor)
    os.close(opened)
