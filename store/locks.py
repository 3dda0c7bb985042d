"""Who is at work in a run folder. The kernel lets go of a lock when its holder dies, however it dies."""

import fcntl
import os
import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from store.errors import UserError

#: Held while records are written.
MEASURING = ".lock"
#: Held by a workflow that may measure, from its first job to its last.
WORKFLOW = ".workflow.lock"
#: `holder` has a lock for a moment, which must not turn a run away.
_TRIES, _PAUSE_S = 10, 0.02


@contextmanager
def held(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as lock:
        for _ in range(_TRIES):
            if _takes(lock.fileno(), fcntl.LOCK_EX):
                break
            time.sleep(_PAUSE_S)
        else:
            lock.seek(0)
            raise in_use(path.parent, lock.read().strip())
        lock.truncate(0)
        os.write(lock.fileno(), str(os.getpid()).encode())
        yield


def holder(path: Path) -> int | None:
    """The process id that the holder wrote down, or 0 before it has. None if nobody holds it."""
    try:
        with path.open() as lock:
            if _takes(lock.fileno(), fcntl.LOCK_SH):
                return None
            return int(said) if (said := lock.read().strip()).isdecimal() else 0
    except (FileNotFoundError, NotADirectoryError):
        return None


def in_use(folder: Path, process: object) -> UserError:
    name = shlex.quote(str(folder))
    return UserError(
        f"{folder} is in use by process {process}. See `nicbench status {name}`, and end it with "
        f"`nicbench stop {name}`, or choose another folder with --config results=DIR."
    )


def _takes(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
