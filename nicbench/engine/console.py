"""Lets a run outlive the terminal that it was started from."""

import io
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

#: Between `fork` and `detach`, the descriptor of the pipe on which the parent waits.
_pipe_to_parent: int | None = None


class _UnbreakableOutput(io.FileIO):
    """An output that discards what is written once its reader has gone, as `head` does."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            _redirect(os.devnull, os.O_WRONLY, self.fileno())
            return len(data)


def outlive_readers() -> None:
    """Make writing to a closed standard output or error harmless."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and stream is getattr(sys, f"__{name}__"):
            stream.flush()
            buffer = io.BufferedWriter(_UnbreakableOutput(stream.fileno(), "w", closefd=False))
            text = io.TextIOWrapper(buffer, stream.encoding, stream.errors, line_buffering=True)
            setattr(sys, name, text)


def fork() -> None:
    """Go on in a child process, which keeps the terminal for errors and passwords until `detach`.

    The parent exits with 0 once the child has detached, or else with the child's status.
    """
    global _pipe_to_parent
    read_end, write_end = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(read_end)
        _pipe_to_parent = write_end
        return
    os.close(write_end)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the child too.
    if os.read(read_end, 1):
        sys.exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    sys.exit(status if status >= 0 else 128 - status)


def is_detaching() -> bool:
    return _pipe_to_parent is not None


def detach(log: Path, last_message: str) -> None:
    """Leave the terminal and its session, let the parent exit, and write to `log` from now on."""
    global _pipe_to_parent
    assert _pipe_to_parent is not None, "fork() comes first"
    log.parent.mkdir(parents=True, exist_ok=True)
    log.touch()
    os.setsid()
    print(last_message, flush=True)
    sys.stderr.flush()
    _redirect(os.devnull, os.O_RDONLY, 0)
    _redirect(log, os.O_WRONLY | os.O_APPEND, 1, 2)
    with os.fdopen(_pipe_to_parent, "wb", buffering=0) as pipe, suppress(BrokenPipeError):
        pipe.write(b".")
    _pipe_to_parent = None


def _redirect(path: str | Path, flags: int, *descriptors: int) -> None:
    opened = os.open(path, flags)
    for descriptor in descriptors:
        os.dup2(opened, descriptor)
    os.close(opened)
