"""What the trials of `doctor --try` say about a device: their own words, and the remedy."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from experiments.definition import Finding
from store.records import Status

#: By what the system says, whichever program passes it on. The first that fits is given.
_REMEDIES = {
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
        "this build of the program lacks that; give another under `programs`"
    ),
    r"connection (refused|timed out)|no route to host|unable to connect|no repl|unanswered": (
        "let the client reach the device's data address and ports through any firewall"
    ),
}


@dataclass(frozen=True)
class Tried:
    device: str
    #: The point's levels.
    point: str
    status: Status
    reason: str
    #: False if it was turned away, for a cause that another finding or trial gives.
    ran: bool
    #: The command that repeats it and keeps its records.
    again: str


def findings(trials: Sequence[Tried]) -> list[Finding]:
    """For one experiment on one device, a finding for each cause."""
    causes: dict[str, list[Tried]] = defaultdict(list)
    for each in [each for each in trials if each.ran] or trials:
        if each.status != "ok":
            causes[re.sub(r"`[^`]*`|\S*[\d/]\S*", "", each.reason)].append(each)
    some_work = any(each.status == "ok" for each in trials)
    return [
        Finding(
            "warning" if some_work else "failed",
            f"{len(same)} of {len(trials)} trial(s) {_ending(same[0])}: {same[0].reason}",
            _remedy(same[0]),
            partial=some_work,
        )
        for same in causes.values()
    ]


def _ending(trial: Tried) -> str:
    ended = "failed" if trial.status == "failed" else f"ended {trial.status}"
    return ended + (trial.point and f", such as {trial.point}")


def _remedy(trial: Tried) -> str:
    for words, remedy in _REMEDIES.items():
        if re.search(words, trial.reason, re.IGNORECASE):
            return remedy
    if trial.status == "unsupported":
        return "give the device what it lacks, or leave these points out of the sweep"
    return f"mend what it names. For records with each command's whole output: {trial.again}"
