"""What a run is doing, as another process sees it, and how to stop it.

Its locks tell whether it runs, and the ledger tells how far it has come. The note that it keeps in
logs/ adds only what neither can know: the trial under way, the time left, and why it ended.
"""

import json
import os
import signal
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil
import tenacity

from store import files, locks
from store.errors import UserError
from store.folder import RunFolder
from store.ledger import Completion, Ledger

State = Literal["running", "finished", "stopped", "failed"]
#: Where a detached run's output goes, within the run folder.
LOG = "logs/run.log"
_NOTE = "logs/status.json"
_STOP_TIMEOUT_S = 120


@dataclass(frozen=True)
class Status:
    """All that `nicbench status` shows."""

    state: State
    done: int
    planned: int
    #: The time left, which is known only while it measures.
    left_s: float | None
    #: The trial now running, or None.
    trial: str | None
    #: What it does between trials, or why it ended.
    message: str
    #: How many trials failed, by experiment, device and reason.
    failures: Mapping[str, int]
    experiments: Mapping[str, Completion]
    #: The id of the process that holds the folder.
    process: int | None


@dataclass(frozen=True)
class _Note:
    """What a run last said of itself."""

    state: State
    message: str = ""
    trial: str | None = None
    #: When it expects to end, in seconds since the epoch.
    ends: float | None = None


def note(folder: RunFolder, state: State, message: str = "") -> None:
    """Tell other processes what the run is doing, or why it has ended."""
    _write_note(folder, _Note(state, message))


def note_trial(folder: RunFolder, trial: str, left_s: float) -> None:
    """Tell other processes which trial is under way, and how much time the run has left."""
    _write_note(folder, _Note("running", trial=trial, ends=time.time() + left_s))


def forget(folder: RunFolder) -> None:
    """Remove the note, once the records tell all that there is to say."""
    with suppress(OSError):
        (folder.path / _NOTE).unlink()


def _write_note(folder: RunFolder, content: _Note) -> None:
    # A full disk must not hide what the run has to say about it, so failing to write is no error.
    if folder.path.is_dir():
        with suppress(OSError), files.atomic_write(folder.path / _NOTE) as file:
            file.write(json.dumps(vars(content)).encode())


def _read_note(folder: RunFolder) -> _Note | None:
    try:
        content = json.loads((folder.path / _NOTE).read_bytes())
        return _Note(
            content["state"], content["message"], content.get("trial"), content.get("ends")
        )
    except (OSError, ValueError, TypeError, KeyError):
        return None


def read(folder: RunFolder) -> Status:
    """Return a run's status. Refuse a folder in which no run was ever started."""
    holders = list(_lock_holders(folder).values())
    noted = _read_note(folder)
    # A run that has yet to log in to its hosts, or failed to, has no manifest.
    starting = not folder.exists() and (holders or noted)
    experiments = {} if starting else Ledger(folder).progress()
    if not holders:
        now = _ending(noted, experiments)
    elif noted and noted.state == "running":
        now = noted
    else:
        now = _Note("running")
    failures = Counter(
        {
            f"{name} on {cause}": count
            for name, completion in experiments.items()
            for cause, count in completion.failures.items()
        }
    )
    return Status(
        state=now.state,
        done=sum(each.done for each in experiments.values()),
        planned=sum(each.planned for each in experiments.values()),
        left_s=None if now.ends is None else max(0, now.ends - time.time()),
        trial=now.trial,
        message=now.message,
        failures=dict(failures.most_common()),
        experiments=experiments,
        process=holders[0] if holders else None,
    )


def _ending(noted: _Note | None, experiments: Mapping[str, Completion]) -> _Note:
    """Return how a run ended that no process holds."""
    if noted and noted.state == "running":
        return _Note("stopped", "The run was killed, or the machine that it ran on went down.")
    if noted and noted.state in ("stopped", "failed"):
        return noted
    if not all(each.ended for each in experiments.values()):
        return _Note("stopped")
    return _Note("failed" if any(each.failures for each in experiments.values()) else "finished")


def _lock_holders(folder: RunFolder) -> dict[Path, int]:
    """Return the id of the holding process for each of the folder's locks that is held."""
    paths = [folder.path / name for name in (locks.WORKFLOW, locks.MEASURING)]
    return {path: pid for path in paths if (pid := locks.holder(path)) is not None}


def stop(folder: RunFolder) -> bool:
    """End a run as Ctrl-C does, and wait until its hosts are clean. Return whether one was running."""
    holders = _lock_holders(folder)
    if not holders:
        return False
    for process in {each for lock, pid in holders.items() for each in _run_processes(lock, pid)}:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGINT)
            process.resume()  # After Ctrl-Z, it would not hear.
    while_held = tenacity.Retrying(
        retry=tenacity.retry_if_result(bool),
        stop=tenacity.stop_after_delay(_STOP_TIMEOUT_S),
        wait=tenacity.wait_fixed(0.05),
    )
    try:
        while_held(_lock_holders, folder)
    except tenacity.RetryError as error:
        pid = max(error.last_attempt.result().values())
        raise UserError(
            f"the run has not ended after {_STOP_TIMEOUT_S} s. It is safe to end it with "
            f"`kill -KILL {pid}`: the hosts then clean up by themselves."
        ) from None
    return True


def _run_processes(lock: Path, pid: int) -> list[psutil.Process]:
    """Return a lock's holder and its jobs. On a shared disk, `pid` may be another machine's."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if str(lock.resolve()) in (file.path for file in process.open_files()):
            group = os.getpgid(pid)
            children = process.children(recursive=True)
            return [process, *(child for child in children if _process_group(child) == group)]
    if locks.holder(lock) is None:
        return []
    raise UserError(
        f"the run in {lock.parent} is another machine's or another user's process ({pid}). "
        "Stop it from there."
    )


def _process_group(process: psutil.Process) -> int | None:
    with suppress(OSError):
        return os.getpgid(process.pid)
    return None
