"""What a run is doing, as another process sees it, and how to stop it.

Whether it runs is told by its locks, and how far it is by its records. The note that it keeps in
logs/ adds only what neither can know: the trial under way, the time left, and why it ended.
"""

import json
import os
import signal
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import psutil

from store import locks, tally
from store.errors import UserError
from store.folder import RunFolder
from store.tally import Tally

State = Literal["running", "finished", "stopped", "failed"]
#: Where a detached run's output goes, within the run folder.
LOG = "logs/run.log"
_NOTE = "logs/status.json"
_STOP_TIMEOUT_S = 120


@dataclass(frozen=True)
class Status:
    state: State
    done: int
    planned: int
    #: Known only while it measures.
    left_s: float | None
    #: The trial now running, or None.
    trial: str | None
    #: What it does between trials, or why it ended.
    message: str
    #: How many trials failed, by experiment, device and reason.
    failures: Mapping[str, int]
    experiments: Mapping[str, Tally]
    process: int | None


def note(folder: RunFolder, state: State, message: str = "", **trial: object) -> None:
    """A full disk must not hide what the run has to say about it, so failing to write is no error."""
    path = folder.path / _NOTE
    partial = path.with_name(f".{path.name}.{threading.get_native_id()}")
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        try:
            partial.write_text(json.dumps({"state": state, "message": message, **trial}))
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def forget(folder: RunFolder) -> None:
    """The records tell all there is to say."""
    with suppress(OSError):
        (folder.path / _NOTE).unlink()


def read(folder: RunFolder) -> Status:
    holders = list(_holders(folder).values())
    noted = _noted(folder)
    tallies = tally.of(folder) if folder.exists() or not (holders or noted) else {}
    state, message = _ending(noted, tallies)
    if holders:
        state, message = "running", ""
    live = noted if holders and noted.get("state") == "running" else {}
    planned = {name: each.planned for name, each in tallies.items()}
    if (now := live.get("experiment")) in tallies and live.get("planned"):
        planned[now] = max(live["planned"], tallies[now].done)
    failures = Counter(
        {f"{name} on {why}": n for name, it in tallies.items() for why, n in it.failures.items()}
    )
    return Status(
        state,
        sum(each.done for each in tallies.values()),
        sum(planned.values()),
        max(0, live["ends"] - time.time()) if "ends" in live else None,
        live.get("trial"),
        message or live.get("message", ""),
        dict(failures.most_common()),
        tallies,
        holders[0] if holders else None,
    )


def _ending(noted: Mapping[str, Any], tallies: Mapping[str, Tally]) -> tuple[State, str]:
    if noted.get("state") == "running":
        return "stopped", "It was killed, or its machine went down."
    if noted.get("state") in ("stopped", "failed"):
        return noted["state"], noted.get("message", "")
    if not all(each.ended for each in tallies.values()):
        return "stopped", ""
    return ("failed" if any(each.failures for each in tallies.values()) else "finished"), ""


def _noted(folder: RunFolder) -> dict[str, Any]:
    try:
        return dict(json.loads((folder.path / _NOTE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _holders(folder: RunFolder) -> dict[Path, int]:
    paths = [folder.path / name for name in (locks.WORKFLOW, locks.MEASURING)]
    return {path: pid for path in paths if (pid := locks.holder(path)) is not None}


def stop(folder: RunFolder) -> bool:
    """As Ctrl-C does. Returns when the run has cleaned its hosts; false if none was running."""
    if not (holders := _holders(folder)):
        return False
    for process in {each for path, pid in holders.items() for each in _interrupted(path, pid)}:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGINT)
            process.resume()  # After Ctrl-Z, it would not hear.
    deadline = time.monotonic() + _STOP_TIMEOUT_S
    while holders := _holders(folder):
        if time.monotonic() > deadline:
            raise UserError(
                f"the run has not ended after {_STOP_TIMEOUT_S} s. It is safe to end it with "
                f"`kill -KILL {max(holders.values())}`: the hosts then clean up by themselves."
            )
        time.sleep(0.05)
    return True


def _interrupted(lock: Path, pid: int) -> list[psutil.Process]:
    """The holder and its jobs. A number alone may be another process's, as on a shared disk."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if str(lock.resolve()) in (file.path for file in process.open_files()):
            group = os.getpgid(pid)
            return [process, *(each for each in process.children(True) if _group(each) == group)]
    if locks.holder(lock) is None:
        return []
    raise UserError(
        f"the run in {lock.parent} is another machine's or another account's (process {pid}). "
        "Stop it from there."
    )


def _group(process: psutil.Process) -> int | None:
    with suppress(OSError):
        return os.getpgid(process.pid)
    return None
