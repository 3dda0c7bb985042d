"""Turning the trials of `doctor --try` into findings, each with the trials' reason and a fix."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from analysis import words
from experiments.definition import Finding
from store.errors import reason_key
from store.records import Status

#: Fixes by the system's own words, whichever program passes them on. The first that fits is given.
_FIXES = {
    r"address (already )?in use": "end what holds the port, or choose another under `ports`",
    r"no space left|quota exceeded": "make room, or set `workdir` to another folder",
    r"error while loading shared|cannot open shared object|exec format": (
        "install the program again, or give a working one under `programs`"
    ),
    r"permission denied|not permitted": (
        "see whether AppArmor or SELinux refused it (`sudo dmesg | grep -i denied`), and that "
        "`workdir` is not mounted noexec"
    ),
    r"(unknown|unrecognized|invalid) (option|directive)": (
        "this build of the program lacks that option; name another build under `programs`"
    ),
    r"connection (refused|timed out)|no route to host|unable to connect|no repl|unanswered"
    r"|was answered|did not answer": (
        "open the experiment's ports in any firewall between the client and the device"
    ),
}


@dataclass(frozen=True)
class SmokeTrial:
    """How one trial of a smoke sweep ended."""

    device: str
    #: The point's levels, as `factor=level` words.
    point: str
    status: Status
    reason: str
    #: False if it never started, for a cause that another finding or trial gives.
    started: bool
    #: The command that repeats it and keeps its records.
    rerun_command: str


def findings(trials: Sequence[SmokeTrial]) -> list[Finding]:
    """Return a finding for each cause of failure among one experiment's trials on one device."""
    started = [trial for trial in trials if trial.started]
    by_cause: dict[str, list[SmokeTrial]] = defaultdict(list)
    for trial in started or trials:
        if trial.status != "ok":
            by_cause[reason_key(trial.reason)].append(trial)
    any_ok = any(trial.status == "ok" for trial in trials)
    return [
        Finding(
            "warning" if any_ok else "failed",
            f"{len(alike)} of {words.counted(len(trials), 'trial')} "
            f"{_outcome(alike[0])}: {alike[0].reason}",
            _fix(alike[0]),
            partial=any_ok,
        )
        for alike in by_cause.values()
    ]


def _outcome(trial: SmokeTrial) -> str:
    outcome = "failed" if trial.status == "failed" else f"ended as {trial.status}"
    return f"{outcome}, such as the one with {trial.point}" if trial.point else outcome


def _fix(trial: SmokeTrial) -> str:
    for pattern, fix in _FIXES.items():
        if re.search(pattern, trial.reason, re.IGNORECASE):
            return fix
    if trial.status == "unsupported":
        return "give the device what it lacks, or leave these points out of the sweep"
    return (
        f"remove that cause. To keep the whole output of each command, run: {trial.rerun_command}"
    )
