"""The locks on a run folder. The kernel releases a lock when its holder dies, however it dies.

These use `flock` directly, since `status` must find the holder without writing to the folder, and
without two such looks excluding each other. Lock libraries offer no shared, read-only probe.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from store.errors import UserError
from store.invocation import command

#: Held while records are written.
MEASURING = ".lock"
#: Held by a workflow that may measure, from its first job to its last.
WORKFLOW = ".workflow.lock"


@contextmanager
def held(path: Path) -> Iterator[None]:
    """Hold the lock at `path`, and write this process's id into it. Refuse if another has it."""
    import tenacity  # Late, since most commands take no lock.

    # `holder` takes the lock for a moment, which must not turn a run away.
    briefly = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(BlockingIOError),
        stop=tenacity.stop_after_attempt(10),
        wait=tenacity.wait_fixed(0.02),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as lock:
        try:
            briefly(fcntl.flock, lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except tenacity.RetryError:
            lock.seek(0)
            raise _in_use(path.parent, lock.read().strip()) from None
        lock.truncate(0)
        os.write(lock.fileno(), str(os.getpid()).encode())
        yield


def holder(path: Path) -> int | None:
    """Return the id of the process that holds the lock, 0 if it has yet to write it, or None."""
    try:
        with path.open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                written = lock.read().strip()
                return int(written) if written.isdecimal() else 0
    except (FileNotFoundError, NotADirectoryError):
        pass
    return None


def _in_use(folder: Path, process: str) -> UserError:
    return UserError(
        f"{folder} is in use by another run (process {process}).\n"
        f"To follow it: {command('status', folder)}\nTo stop it: {command('stop', folder)}\n"
        "Or choose another folder with --config results=DIR."
    )
